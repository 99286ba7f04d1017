//! The `tests.original` action.

use crate::actions::prelude::*;
use crate::gates::test_changes::{TestChanges, write_diff_of};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::command::distinct_commands;
use crate::steps::diff::mask_and_read_diff;
use crate::steps::{OrHalt, watching};
use crate::util::text;
use crate::workspace::{WritePolicy, parse_tree_id};

action_arguments! {
    struct TestsOriginal {
        /// The commands that must pass with the original tests. The default is the config's gates.
        gates: Option<Vec<String>>,
        /// More such commands, which count only if they pass on the work as it is.
        checks: Option<Vec<String>>,
        /// Whether changes to the tests are only reported, and do not fail the step.
        allow: Option<bool>,
        /// The tree that holds the original tests. The default is the base.
        since: Option<String>,
    }
}

action_data! {
    struct TestsOriginalData {
        /// The paths of the tests that were changed.
        files: Vec<String>,
        /// The diff of those files.
        diff: String,
    }
}

impl ActionDefinition for TestsOriginal {
    type Data = TestsOriginalData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        starts_processes: true,
        ..signature::<Self>(
            "tests.original",
            "Fails if the work weakens the tests that it is measured by.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let config = context.config;
        let gates = distinct_commands(self.gates.unwrap_or_else(|| config.gate_commands()));
        let checks = distinct_commands(self.checks.unwrap_or_default());
        let commands = [gates.as_slice(), &checks].concat();
        let since = self.since.as_deref().map(parse_tree_id).transpose()?;
        let workspace = context.workspace()?;
        let changes = TestChanges::find(workspace, since.as_ref(), &config.tests.paths, &commands)?;

        let failure = match run_original_tests(context, &changes, gates, checks)? {
            OriginalTestRun::Failed(failure) => Some(*failure),
            _ if !changes.weakened.is_empty() => None,
            OriginalTestRun::NotNeeded => return Ok(ActionResult::ok()),
            OriginalTestRun::Passed => {
                return Ok(ActionResult::ok().with_reason("the original tests still pass"));
            }
            OriginalTestRun::NoCommand => {
                let changed = text::list(changes.edited.iter().chain(&changes.hidden), 8);
                context.warn(format!(
                    "{changed} changed, and with no gate the original tests could not be run"
                ))?;
                return Ok(ActionResult::ok());
            }
        };
        let outcome = if self.allow == Some(true) {
            Outcome::Ok
        } else {
            Outcome::Fail
        };
        report_changes(context, &changes, failure, outcome)
    }
}

register_action!(TestsOriginal);

/// What came of running the commands on the work with its original tests put back.
enum OriginalTestRun {
    /// The work changes nothing that could make the result differ.
    NotNeeded,
    NoCommand,
    Passed,
    /// A command failed, with this result.
    Failed(Box<StepResult>),
}

fn run_original_tests(
    context: &mut StepContext,
    changes: &TestChanges,
    gates: Vec<String>,
    checks: Vec<String>,
) -> OrHalt<OriginalTestRun> {
    if !changes.needs_rerun() {
        return Ok(OriginalTestRun::NotNeeded);
    }
    if gates.is_empty() && checks.is_empty() {
        return Ok(OriginalTestRun::NoCommand);
    }
    // A check that fails on the work as it is says nothing about the edits to the tests.
    let mut commands = gates;
    for check in checks {
        let run_check = |context: &mut StepContext| context.run_shell(&check);
        let (result, _) = watching::run_watched(context, WritePolicy::Readonly, run_check)?;
        if result.outcome == Outcome::Ok {
            commands.push(check);
        }
    }

    let step_name = context.step_name.clone();
    let workspace = context.workspace()?;
    changes.swap_in_originals(workspace, &step_name)?;
    // The work's own tests are put back even if this halts.
    let failure = context.first_failure(&commands);
    changes.swap_back(context.workspace()?)?;
    Ok(match failure? {
        Some(failure) => OriginalTestRun::Failed(Box::new(failure.result)),
        None if commands.is_empty() => OriginalTestRun::NoCommand,
        None => OriginalTestRun::Passed,
    })
}

/// Makes the result for work that has weakened tests, or that fails the original ones.
fn report_changes(
    context: &mut StepContext,
    changes: &TestChanges,
    failure: Option<StepResult>,
    outcome: Outcome,
) -> OrFail<ActionResult<TestsOriginalData>> {
    let mut findings = Vec::new();
    let mut files = Vec::new();
    for test in &changes.weakened {
        findings.push(format!("{}: {}", test.path, test.description));
        files.push(test.path.clone());
    }
    if let Some(failure) = &failure {
        findings.push(describe_failure(changes, failure));
        files.extend(changes.edited.iter().chain(&changes.hidden).cloned());
    }
    files.sort();
    files.dedup();

    let diff_file = context.step_file("diff");
    write_diff_of(context.workspace()?, &files, &diff_file)?;
    let diff = mask_and_read_diff(&diff_file)?
        .unwrap_or_else(|| format!("(too large to quote; read {})", diff_file.display()));

    let findings = text::head_and_tail(&findings.join("\n- "), 4000, 2000);
    let reason = format!("the work changes the tests it is measured by:\n- {findings}");
    let mut result = StepResult::new(outcome, reason);
    result.output = failure.map(|failure| failure.output).unwrap_or_default();
    result.details.tests_changed = files.clone();
    Ok(ActionResult::from(result).with_data(TestsOriginalData { files, diff }))
}

/// Says which command failed, and how the files differed from the work when it did.
fn describe_failure(changes: &TestChanges, failure: &StepResult) -> String {
    let mut conditions = Vec::new();
    if !changes.edited.is_empty() {
        let edited = text::list(&changes.edited, 20);
        conditions.push(format!("with {edited} as before the work"));
    }
    if !changes.hidden.is_empty() {
        let hidden = text::list(&changes.hidden, 20);
        conditions.push(format!(
            "without {hidden}, which the work keeps out of the commit"
        ));
    }
    format!("{}, {}", conditions.join(" and "), failure.reason)
}
