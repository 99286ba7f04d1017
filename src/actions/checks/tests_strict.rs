//! The `tests.strict` action.

use super::arguments::gates_for;
use super::gate_sequence::{PlannedGate, SequenceRun};
use super::new_tests;
use super::test_evidence::GateEvidence;
use crate::actions::prelude::*;
use crate::config::KnownFailurePolicy;

use crate::git::Repo;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::OrHalt;
use crate::steps::command::distinct_commands;
use crate::steps::gates::{GateMode, GateSite, clean};
use crate::steps::watching::run_watched;
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::TreeId;
use crate::util::text;
use crate::workspace::{self, CleanCheckout, Worktrees, WritePolicy};

action_arguments! {
    struct TestsStrict {
        /// The commands to run. The default is the config's gates.
        commands: Option<Vec<String>>,
    }
}

action_data! {
    struct TestsStrictData {
        /// What was found, in a few lines.
        summary: String,
        /// The path of the whole output.
        log: String,
    }
}

impl ActionDefinition for TestsStrict {
    type Data = TestsStrictData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        starts_processes: true,
        command_arguments: &["commands"],
        ..signature::<Self>(
            "tests.strict",
            "With `tests.strict`, runs the gates in a clean checkout, and tries the new tests \
             without the change.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let config = context.config;
        let commands = distinct_commands(self.commands.unwrap_or_else(|| config.gate_commands()));
        if !config.tests.strict || commands.is_empty() {
            return Ok(ActionResult::ok());
        }
        let site = GateSite::of_work(context)?;
        let mut evidence = Vec::new();
        for gate in gates_for(context, &site, &commands, &[])? {
            evidence.push(GateEvidence::gather(context, &site, gate, None)?);
        }
        let log = context.step_file("log").display().to_string();

        let mut lines = Vec::new();
        match Repo::discover(context.root)?.filter(|_| site.base_commit.is_some()) {
            Some(repo) => {
                let result = run_in_clean_checkout(context, &repo, &site, &evidence)?;
                if result.outcome != Outcome::Ok {
                    let summary = result.reason.clone();
                    return Ok(
                        ActionResult::from(result).with_data(TestsStrictData { summary, log })
                    );
                }
                lines.push("the gates pass in a clean checkout".into());
            }
            None => context.warn(
                "`tests.strict` needs a git commit to make a clean checkout, so none was made",
            )?,
        }
        lines.extend(new_tests::try_without_change(
            context, &site, &commands, &evidence,
        )?);
        let summary = lines.join("\n");
        let result = ActionResult::ok().with_reason(lines.join("; "));
        Ok(result.with_data(TestsStrictData { summary, log }))
    }
}

register_action!(TestsStrict);

/// Runs the gates on what would be committed. It pauses the run if they cannot pass in a clean
/// checkout even without the work, since no attempt could change that.
fn run_in_clean_checkout(
    context: &mut StepContext,
    repo: &Repo,
    site: &GateSite,
    evidence: &[GateEvidence],
) -> OrHalt<StepResult> {
    let mut plan = Vec::new();
    for gate in evidence {
        // The known failures that were accepted on the work are accepted here too.
        let policy = match gate.mode() {
            GateMode::PastFailingTests => KnownFailurePolicy::Allow,
            _ => KnownFailurePolicy::Forbid,
        };
        plan.push(PlannedGate::new(context, site, gate.gate.clone(), policy)?);
    }
    let workspace = context.workspace()?;
    let tree = workspace::tree_to_commit(workspace)?;
    let head = workspace.baseline().require_commit()?.clone();
    let head_tree = TreeId::new(
        workspace
            .git()
            .run(&["rev-parse", &format!("{head}^{{tree}}")])?,
    );
    let worktrees = Worktrees {
        repo,
        project_root: context.checkout,
        store: context.store.path(),
    };
    let mut checkout = CleanCheckout::acquire(&worktrees, &head)?;
    let clean_site = site.moved_to(checkout.top());
    let mut run_on =
        |context: &mut StepContext, site: &GateSite, tree: &TreeId, plan: &[PlannedGate]| {
            // The gates run an agent's code, which can reach the run's own work tree and git's settings.
            let (ran, _) = run_watched(context, WritePolicy::Readonly, |context| {
                if let Some(result) = clean::prepare(context, &mut checkout, site, &head, tree)? {
                    return Ok((result, None));
                }
                let ran = SequenceRun::run(context, site, plan)?;
                Ok((ran.result(plan), ran.failed_position()))
            })?;
            OrHalt::Ok(ran)
        };

    let (mut result, failed_position) = run_on(context, &clean_site, &tree, &plan)?;
    if result.outcome != Outcome::Ok {
        // Only a gate that could pass on the base shows whether the checkout itself is at fault.
        let suspects = failed_position.map_or(&[][..], |position| &plan[position..=position]);
        if suspects.iter().all(PlannedGate::is_acceptable_on_base) {
            let (on_head, _) = run_on(context, &clean_site.without_work(), &head_tree, suspects)?;
            if on_head.outcome != Outcome::Ok {
                return Err(Halt::Pause(unusable_checkout(&on_head)));
            }
        }
        result.reason = format!(
            "the work passes here but not in a clean checkout, so it depends on something that \
             the commit would lack: {}",
            result.reason
        );
    }
    checkout.release()?;
    Ok(result)
}

fn unusable_checkout(result: &StepResult) -> Error {
    let heading = format!(
        "`tests.strict` cannot work, since a clean checkout fails even without the work: {}",
        result.reason
    );
    let message = text::paragraphs([heading.as_str(), &result.output]);
    Error::new(ErrorKind::Command, message).hint(
        "Set `worktree.setup` in .loop/config.json to what installs the dependencies, or turn \
         `tests.strict` off, and resume with --reload.",
    )
}
