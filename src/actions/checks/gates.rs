//! The `gates` action.

use super::arguments::gates_for;
use super::gate_sequence::{PlannedGate, SequenceRun};
use crate::actions::prelude::*;
use crate::config::KnownFailurePolicy;
use crate::gates::descriptions::{self, quoted};
use crate::gates::results::TestStatus;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::command::distinct_commands;
use crate::steps::gates::records::{self, RecordKind};
use crate::steps::gates::{GateSite, OtherFiles, run_on_other_files};
use crate::steps::{OrHalt, watching};
use crate::util::{json, text};

/// The data and the commit name at most this many tests.
const MAX_NAMES: usize = 100;

action_arguments! {
    struct RunGates {
        /// The commands to run. The default is the config's gates.
        commands: Option<Vec<String>>,
        /// More commands, which run first and whose failures are never accepted as known.
        checks: Option<Vec<String>>,
        /// Whether to undo whatever the commands change.
        readonly: Option<bool>,
        /// The policy for `commands`. The default is the config's for its own gates, and `forbid`
        /// for any other command.
        known_failures: Option<KnownFailurePolicy>,
        /// Whether a gate that fails beside those of other items is run again alone. The default
        /// is true.
        confirm: Option<bool>,
    }
}

action_data! {
    struct RunGatesData {
        /// The command that failed.
        #[serde(with = "json::empty_as_none")]
        failed: Option<String>,
        /// The names of the failing tests.
        failing: Vec<String>,
        /// The same names, if they failed on the base too and nothing else is wrong.
        known: Vec<String>,
        /// The names of the tests that failed and then passed.
        flaky: Vec<String>,
        /// The number of tests that passed.
        passed: usize,
        /// A line for each gate that ran.
        summary: String,
        /// The path of the whole output.
        log: String,
    }
}

impl ActionDefinition for RunGates {
    type Data = RunGatesData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        command_arguments: &["commands", "checks"],
        ..signature::<Self>(
            "gates",
            "Runs the config's gates, or these commands, until one fails.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let checks = distinct_commands(self.checks.unwrap_or_default());
        let commands = self
            .commands
            .unwrap_or_else(|| context.config.gate_commands());
        let commands = distinct_commands([checks.as_slice(), &commands].concat());
        if commands.is_empty() {
            let reason = "no gates are configured, so nothing was run";
            return Ok(ActionResult::ok().with_reason(reason));
        }
        let site = GateSite::of_work(context)?;
        let is_readonly = self.readonly == Some(true);
        let mut plan = Vec::new();
        for gate in gates_for(context, &site, &commands, &checks)? {
            let policy = match self.known_failures {
                _ if is_readonly || checks.contains(&gate.run) => KnownFailurePolicy::Forbid,
                Some(policy) => policy,
                None if context.config.gates.contains(&gate) => context.config.tests.known_failures,
                None => KnownFailurePolicy::Forbid,
            };
            plan.push(PlannedGate {
                confirms_failure: self.confirm != Some(false),
                ..PlannedGate::new(context, &site, gate, policy)?
            });
        }
        if plan.is_empty() {
            let reason = "no gate's `paths` match the changed files, so nothing was run";
            context.warn(reason)?;
            return Ok(ActionResult::ok().with_reason(reason));
        }

        let (mut result, ran) = run_watched(context, &site, &plan, is_readonly)?;
        if let Some(tree) = &result.work {
            // Read-only gates on the untouched files are how a workflow looks at its base.
            let is_base = is_readonly && site.changed.is_empty();
            let kind = if is_base {
                RecordKind::Base
            } else {
                RecordKind::Work
            };
            records::record(context, kind, tree, &ran.outcomes(&plan))?;
            ran.remember(context, &site, &plan, tree);
        }
        let data = describe(context, &plan, &ran, &result);
        if !data.known.is_empty() {
            accept_known_failures(&plan, &ran, &mut result);
        }
        Ok(ActionResult::from(result).with_data(data))
    }
}

register_action!(RunGates);

/// Runs the gates under the watch that they call for. The result is `ok` if all of them pass or
/// have only known failures.
fn run_watched(
    context: &mut StepContext,
    site: &GateSite,
    plan: &[PlannedGate],
    is_readonly: bool,
) -> OrHalt<(StepResult, SequenceRun)> {
    let mut ran = SequenceRun::default();
    let mut run = |context: &mut StepContext| {
        ran = SequenceRun::run(context, site, plan)?;
        Ok(ran.result(plan))
    };
    let result = if context.workspace.is_none() {
        run(context)?
    } else if is_readonly {
        watching::run_readonly(context, run)?
    } else {
        let as_committed = OtherFiles::without_hidden(context.workspace()?)?;
        if !as_committed.hidden.is_empty() {
            return run_without_hidden_files(context, site, plan, &as_committed);
        }
        // The files that gates leave behind are not work, even if no state requires this one.
        watching::run_as_check(context, run)?
    };
    Ok((result, ran))
}

/// Runs the gates without the files that an agent made and the commit would lack. If they fail, or
/// rewrite the work, they run with those files too, which shows the cause and keeps the rewrite.
fn run_without_hidden_files(
    context: &mut StepContext,
    site: &GateSite,
    plan: &[PlannedGate],
    as_committed: &OtherFiles,
) -> OrHalt<(StepResult, SequenceRun)> {
    let run = |context: &mut StepContext| SequenceRun::run(context, site, plan);
    let first_work = context.workspace()?.work()?.tree;
    let (mut without, has_rewritten) = run_on_other_files(context, as_committed, run)?;
    let mut work = first_work.clone();
    if has_rewritten || without.failure(plan).is_some() {
        let mut with = SequenceRun::default();
        let result = watching::run_as_check(context, |context| {
            with = run(context)?;
            Ok(with.result(plan))
        })?;
        if result.outcome != Outcome::Ok {
            return Ok((result, with));
        }
        work = context.workspace()?.work()?.tree;
        if work != first_work {
            (without, _) = run_on_other_files(context, as_committed, run)?;
        }
    }
    let mut result = without.result(plan);
    if result.outcome != Outcome::Ok {
        result.reason = format!(
            "the gates need {}, which git ignores, so the commit would lack it (a `!PATH` line in \
             .gitignore lets in a file, or the ignored folder that holds it{}): without it, {}",
            text::list(&as_committed.hidden, 20),
            if context.config.scratch.is_empty() {
                ""
            } else {
                "; what `scratch` in .loop/config.json matches stays out too"
            },
            result.reason
        );
    }
    result.work = Some(work);
    Ok((result, without))
}

/// Names the known failures in the result. Under `judge` it fails, so that a judge can be asked.
fn accept_known_failures(plan: &[PlannedGate], ran: &SequenceRun, result: &mut StepResult) {
    let mut names = ran.failing();
    result.reason = format!(
        "only tests that failed before the work still fail: {}",
        text::list(&names, 10)
    );
    if let Some((gate, run)) = ran
        .red(plan)
        .find(|(gate, _)| gate.policy == KnownFailurePolicy::Judge)
    {
        result.outcome = Outcome::Fail;
        result.exit = run.result.exit;
        result.output = gate.failure_output(run);
    }
    if names.len() > MAX_NAMES {
        let more = names.split_off(MAX_NAMES).len();
        names.push(format!("and {more} more"));
    }
    result.details.known_failures = names;
}

fn describe(
    context: &StepContext,
    plan: &[PlannedGate],
    ran: &SequenceRun,
    result: &StepResult,
) -> RunGatesData {
    let outcomes = ran.outcomes(plan);
    let lines: Vec<String> = outcomes
        .iter()
        .take(MAX_NAMES)
        .map(|&(command, outcome)| {
            let verb = if outcome.has_passed() {
                "passed"
            } else {
                "failed"
            };
            let tests = match outcome.results {
                Some(_) => descriptions::summary([(command, outcome)]),
                None => "by its exit code; no test results could be seen".into(),
            };
            format!("{} {verb} ({tests})", quoted(command))
        })
        .collect();
    let results = outcomes
        .iter()
        .filter_map(|(_, outcome)| outcome.results.as_ref());
    let mut failing = ran.failing();
    failing.truncate(MAX_NAMES);
    let has_only_known = result.outcome == Outcome::Ok && ran.red(plan).next().is_some();
    let judged = ran
        .red(plan)
        .find(|(gate, _)| gate.policy == KnownFailurePolicy::Judge);
    RunGatesData {
        failed: ran
            .failure(plan)
            .or(judged)
            .map(|(planned, _)| planned.gate.run.clone()),
        known: if has_only_known {
            failing.clone()
        } else {
            Vec::new()
        },
        failing,
        flaky: ran.flaky.iter().take(MAX_NAMES).cloned().collect(),
        passed: results
            .map(|results| results.count(TestStatus::Passed))
            .sum(),
        summary: lines.join("\n"),
        log: context.step_file("log").display().to_string(),
    }
}
