//! Finds out what the gates show without the work.

use super::launch::{GateMode, GateRun};
use super::other_files::{OtherFiles, run_on_other_files};
use super::records::{self, RecordKind};
use super::site::GateSite;
use super::turns::Concurrency;
use crate::config::{Gate, KnownFailurePolicy};
use crate::gates::descriptions::quoted;
use crate::gates::{GateOutcome, GateStatus};
use crate::steps::context::StepContext;
use crate::steps::halt::{Halt, OrHalt};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;

/// Returns what is known of a gate on `tree` without running it: from this run, or else from an
/// earlier one.
pub fn known(
    context: &mut StepContext,
    site: &GateSite,
    tree: &TreeId,
    gate: &Gate,
) -> Result<Option<GateOutcome>> {
    if let Some(outcome) = records::recorded(context, RecordKind::Base, tree, &gate.run)? {
        return Ok(Some(outcome));
    }
    let remembered = records::remembered(context, site, gate);
    let trees = remembered.trees();
    if trees.contains(tree) {
        return Ok(remembered.get(tree));
    }
    // The work that was last checked becomes the base with a tick in a list, or a note, added.
    let workspace = context.workspace()?;
    let is_same_code = |other: &&TreeId| {
        let changes = workspace.git().diff_trees(other, tree);
        changes.is_ok_and(|changes| {
            let mut paths = changes.iter().map(|change| &change.path);
            paths.all(|path| workspace.rules().is_record_or_vault(path))
        })
    };
    let latest = trees.first().filter(is_same_code);
    Ok(latest.and_then(|latest| remembered.get(latest)))
}

/// Returns a gate's outcome on the base, and runs it there unless a known one `will_do`.
pub fn outcome(
    context: &mut StepContext,
    site: &GateSite,
    gate: &Gate,
    will_do: impl Fn(&GateOutcome) -> bool,
) -> OrHalt<GateOutcome> {
    let tree = context.workspace()?.baseline().require_tree()?.clone();
    let earlier = known(context, site, &tree, gate)?;
    let was_red = earlier
        .as_ref()
        .is_some_and(|earlier| !earlier.has_passed());
    if let Some(outcome) = earlier.filter(will_do) {
        return Ok(outcome);
    }
    let command = quoted(&gate.run);
    context.notice(format!(
        "running {command} without the work, to compare the two"
    ))?;
    let run = measure(context, site, &tree, gate, was_red)?;
    records::record(
        context,
        RecordKind::Base,
        &tree,
        &[(&gate.run, &run.outcome)],
    )?;
    Ok(run.outcome)
}

/// Runs a gate on `tree`, and remembers the outcome. A gate that fails is run once more, unless it
/// `was_red` before. A failure beside other gates never counts.
pub fn measure(
    context: &mut StepContext,
    site: &GateSite,
    tree: &TreeId,
    gate: &Gate,
    was_red: bool,
) -> OrHalt<GateRun> {
    let site = site.without_work();
    let files = OtherFiles::of_tree(context.workspace()?, tree)?;
    // Only a user who may accept known failures has asked for a gate to go on past them.
    let second_mode = match context.config.tests.known_failures {
        KnownFailurePolicy::Forbid => GateMode::Plain,
        KnownFailurePolicy::Judge | KnownFailurePolicy::Allow => GateMode::PastFailingTests,
    };
    let mut mode = if was_red {
        second_mode
    } else {
        GateMode::Plain
    };
    let mut runs_left = gate.retries.max(u32::from(!was_red));
    let mut earlier: Option<GateOutcome> = None;
    let mut concurrency = Concurrency::BesideOthers;
    loop {
        // Each run starts from the same files, or a formatter's first run would make the next pass.
        let (mut run, _) = run_on_other_files(context, &files, |context| {
            site.run_as(context, gate, mode, concurrency)
        })?;
        if let Some(earlier) = &earlier {
            warn_if_flaky(context, gate, earlier, &run.outcome)?;
            // A test that can pass on the base is not a known failure.
            if let (Some(results), Some(earlier)) = (&mut run.outcome.results, &earlier.results) {
                results.keep_passes_of(earlier);
            }
        }
        if let Some(error) = run.report_error {
            return Err(Halt::Error(
                error.in_context(format!("{}, before any work", quoted(&gate.run))),
            ));
        }
        // A time-out says nothing, and a second one would double the wait.
        if run.result.is_inconclusive {
            return Ok(run);
        }
        if run.outcome.has_passed() || (runs_left == 0 && !run.was_beside_others) {
            records::remembered(context, &site, gate).put(tree, &run.outcome);
            return Ok(run);
        }
        if run.was_beside_others {
            concurrency = Concurrency::Alone;
        }
        earlier = Some(run.outcome);
        mode = second_mode;
        runs_left = runs_left.saturating_sub(1);
    }
}

/// Names the tests that failed in one run of a gate and passed in the next, and returns them.
pub fn warn_if_flaky(
    context: &StepContext,
    gate: &Gate,
    earlier: &GateOutcome,
    later: &GateOutcome,
) -> Result<Vec<String>> {
    let flaky = later.flaky_since(earlier);
    let command = quoted(&gate.run);
    if !flaky.is_empty() {
        let names = text::list(&flaky, 10);
        context.warn(format!(
            "{command} has flaky tests, which failed and then passed on the same files: {names}"
        ))?;
    } else if earlier.status == GateStatus::Failed && later.has_passed() {
        context.warn(format!(
            "{command} is flaky: it failed and then passed on the same files"
        ))?;
    }
    Ok(flaky)
}
