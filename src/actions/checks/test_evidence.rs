//! Gathers what each gate shows on the base, on the work, and with the original tests put back.

use crate::config::Gate;
use crate::gates::descriptions::{self, quoted};
use crate::gates::test_changes::{GateComparison, TestChanges};
use crate::gates::{GateOutcome, GateStatus};
use crate::steps::gates::records::{self, RecordKind};
use crate::steps::gates::{GateMode, GateRun, GateSite, OtherFiles, base, run_on_other_files};
use crate::steps::{OrHalt, StepContext};
use crate::util::ids::TreeId;
use crate::util::text;

/// The runs of one gate that are compared.
pub(super) struct GateEvidence {
    pub gate: Gate,
    base: Option<GateOutcome>,
    work: Option<GateOutcome>,
    /// Whether `gates` ran it on this work, and so without the files that the commit would lack.
    was_gated: bool,
    replay: Option<GateRun>,
}

impl GateEvidence {
    /// Finds the gate's outcomes on the work and on the tree `since`, or else on the base. It runs
    /// the gate only where one of the two is known and the other is needed.
    pub fn gather(
        context: &mut StepContext,
        site: &GateSite,
        gate: Gate,
        since: Option<&TreeId>,
    ) -> OrHalt<Self> {
        let workspace = context.workspace()?;
        let work_tree = workspace.work()?.tree;
        let base_tree = workspace.baseline().require_tree()?.clone();
        let mut work = records::recorded(context, RecordKind::Work, &work_tree, &gate.run)?;
        let base = match (since, &work) {
            _ if !context.config.tests.baseline => None,
            (Some(tree), _) => records::recorded(context, RecordKind::Work, tree, &gate.run)?,
            (None, Some(work)) if work.follows_changes => None,
            (None, Some(work)) => {
                // An earlier run may have lacked the runner, and seen no test for that reason.
                let will_do = |known: &GateOutcome| {
                    !known.is_remembered || known.results.is_some() || work.results.is_none()
                };
                Some(base::outcome(context, site, &gate, will_do)?)
            }
            (None, None) => records::recorded(context, RecordKind::Base, &base_tree, &gate.run)?,
        };
        let was_gated = work.is_some();
        if !was_gated && base.as_ref().is_some_and(|base| base.results.is_some()) {
            work = Some(run_on_work(context, site, &gate)?);
        }
        Ok(Self {
            gate,
            base,
            work,
            was_gated,
            replay: None,
        })
    }

    pub fn comparison(&self) -> GateComparison<'_> {
        GateComparison {
            base: self.base.as_ref(),
            work: self.work.as_ref(),
            replay: self.replay.as_ref().map(|run| &run.outcome),
        }
    }

    pub fn was_replayed(&self) -> bool {
        self.replay.is_some()
    }

    /// Returns the mode in which the gate ends as it did on the work.
    pub fn mode(&self) -> GateMode {
        match self.work.as_ref().map(|work| work.status) {
            Some(GateStatus::OnlyTestsFailed) => GateMode::PastFailingTests,
            _ => GateMode::Plain,
        }
    }

    fn run_replay(&mut self, context: &StepContext, site: &GateSite) -> OrHalt<()> {
        for _ in 0..=self.gate.retries {
            let has_failed = |outcome: &GateOutcome| outcome.status == GateStatus::Failed;
            let run = site.run_until_it_counts(context, &self.gate, self.mode(), has_failed)?;
            self.replay = Some(run);
            if !self.has_replay_failed() {
                return Ok(());
            }
        }
        // A linter that stands before the tests may have refused the original files.
        if self.comparison().replay_saw_nothing() && self.gate.run.contains("&&") {
            self.replay = Some(site.run(context, &self.gate, GateMode::EveryPart)?);
        }
        Ok(())
    }

    fn has_replay_failed(&self) -> bool {
        self.replay
            .as_ref()
            .is_some_and(|run| run.outcome.status == GateStatus::Failed)
    }
}

fn run_on_work(context: &mut StepContext, site: &GateSite, gate: &Gate) -> OrHalt<GateOutcome> {
    let run = |context: &mut StepContext| site.run(context, gate, GateMode::Plain);
    let (run, _) = run_on_other_files(context, &OtherFiles::default(), run)?;
    Ok(run.outcome)
}

/// A run of the gates on the work with its original tests.
pub(super) struct Replay<'a> {
    pub site: &'a GateSite,
    pub files: &'a OtherFiles,
    pub changes: &'a TestChanges,
}

/// Why a replay shows that the tests were changed.
pub(super) struct ReplayFailure {
    pub reason: String,
    pub output: String,
    pub may_need_hidden_files: bool,
}

impl Replay<'_> {
    /// Replays each gate that might end differently. Each of the `checks` that passes on the work
    /// is added to the `evidence`, and replayed too.
    pub fn run(
        &self,
        context: &mut StepContext,
        evidence: &mut Vec<GateEvidence>,
        checks: &[String],
    ) -> OrHalt<()> {
        if self.files.changes.is_empty() && self.files.hidden.is_empty() {
            return Ok(());
        }
        for check in checks {
            let gate = context.config.gate(check);
            let work = run_on_work(context, self.site, &gate)?;
            // A check that fails on the work as it is says nothing about the edits to the tests.
            if work.has_passed() {
                evidence.push(GateEvidence {
                    gate,
                    base: None,
                    work: Some(work),
                    was_gated: false,
                    replay: None,
                });
            }
        }
        let may_differ =
            |gate: &&mut GateEvidence| !self.files.changes.is_empty() || !gate.was_gated;
        let gates: Vec<&mut GateEvidence> = evidence.iter_mut().filter(may_differ).collect();
        if gates.is_empty() {
            return Ok(());
        }
        run_on_other_files(context, self.files, |context| {
            gates
                .into_iter()
                .try_for_each(|gate| gate.run_replay(context, self.site))
        })?;
        Ok(())
    }

    /// Judges each replay by its tests. Its exit code counts too, unless the tests that were seen
    /// account for every file that was put back.
    pub fn first_failure(&self, evidence: &[GateEvidence]) -> Option<ReplayFailure> {
        let outcomes = evidence
            .iter()
            .flat_map(|gate| [&gate.base, &gate.work])
            .flatten();
        let replays = evidence.iter().filter_map(|gate| gate.comparison().replay);
        let results = outcomes
            .chain(replays)
            .filter_map(|outcome| outcome.results.as_ref());
        let is_covered = self
            .changes
            .are_edits_covered_by(&self.changes.seen_in(results));
        evidence.iter().find_map(|gate| {
            let run = gate.replay.as_ref()?;
            let comparison = gate.comparison();
            let may_need_hidden_files = !gate.was_gated && !self.files.hidden.is_empty();
            let exit_counts = !is_covered
                || may_need_hidden_files
                || run.result.is_inconclusive
                || comparison.replay_saw_nothing();
            let failures = comparison.replay_failures();
            let reason = if !failures.is_empty() {
                let names = text::list(failures.iter().map(ToString::to_string), 20);
                format!("these do not pass in {}: {names}", quoted(&gate.gate.run))
            } else if gate.has_replay_failed() && exit_counts {
                run.result.reason.clone()
            } else {
                return None;
            };
            Some(ReplayFailure {
                reason,
                output: descriptions::failure_output(&run.outcome, None, &run.result.output),
                may_need_hidden_files,
            })
        })
    }
}
