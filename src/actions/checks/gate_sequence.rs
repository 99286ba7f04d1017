//! Runs gates in order until one fails, with their retries and their known failures.

use crate::config::{Gate, KnownFailurePolicy};
use crate::gates::descriptions::{self, quoted};
use crate::gates::{GateOutcome, GateStatus};
use crate::machine::StepResult;
use crate::steps::gates::records::{self, RecordKind};
use crate::steps::gates::{GateMode, GateRun, GateSite, base};
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::ids::TreeId;

/// A gate that is about to run, with what is known of it on the base.
pub(super) struct PlannedGate {
    pub gate: Gate,
    pub policy: KnownFailurePolicy,
    pub base: Option<GateOutcome>,
    /// Whether the gate is run again alone if it fails beside others.
    pub confirms_failure: bool,
}

impl PlannedGate {
    /// Looks the base up. If the policy may accept failures, they must have been seen in this run.
    pub fn new(
        context: &mut StepContext,
        site: &GateSite,
        gate: Gate,
        policy: KnownFailurePolicy,
    ) -> OrHalt<Self> {
        let base = if context.workspace.is_none() || !context.config.tests.baseline {
            None
        } else if policy == KnownFailurePolicy::Forbid {
            let tree = context.workspace()?.baseline().require_tree()?.clone();
            records::recorded(context, RecordKind::Base, &tree, &gate.run)?
        } else {
            let will_do = |known: &GateOutcome| known.has_passed() || !known.is_remembered;
            Some(base::outcome(context, site, &gate, will_do)?)
        };
        Ok(Self {
            gate,
            policy,
            base,
            confirms_failure: true,
        })
    }

    /// Returns the base if it has failures that the policy may accept.
    fn base_with_known_failures(&self) -> Option<&GateOutcome> {
        self.base.as_ref().filter(|base| {
            self.policy != KnownFailurePolicy::Forbid
                && !base.has_passed()
                && base.failures().next().is_some()
        })
    }

    /// Returns whether the gate passed on the base, or had only failures that are accepted.
    pub fn is_acceptable_on_base(&self) -> bool {
        let status = self.base.as_ref().map(|base| base.status);
        status == Some(GateStatus::Passed)
            || (status == Some(GateStatus::OnlyTestsFailed)
                && self.policy != KnownFailurePolicy::Forbid)
    }

    fn accepts(&self, outcome: &GateOutcome, site: &GateSite) -> bool {
        let base = self.base_with_known_failures();
        outcome.has_passed() || base.is_some_and(|base| outcome.fails_only_as(base, &site.changed))
    }

    pub fn failure_output(&self, run: &GateRun) -> String {
        descriptions::failure_output(&run.outcome, self.base.as_ref(), &run.result.output)
    }

    /// Says why a run of this gate failed, and whether it was failing before the work.
    fn failure_reason(&self, run: &GateRun) -> String {
        let reason = &run.result.reason;
        let Some(base) = self.base.as_ref().filter(|base| !base.has_passed()) else {
            return reason.clone();
        };
        let is_new = |id| !base.status_of(id).is_some_and(|status| status.is_failure());
        if run.outcome.failures().any(is_new) {
            return reason.clone();
        }
        if base.status == GateStatus::OnlyTestsFailed && run.outcome.status == GateStatus::Failed {
            return format!("{reason} (some other part than the tests that were already failing)");
        }
        format!("{reason} (it was already failing before the work)")
    }
}

/// The runs of the gates of a plan, in its order. It ends early with a run that is not accepted.
#[derive(Default)]
pub(super) struct SequenceRun {
    runs: Vec<GateRun>,
    has_failed: bool,
    pub flaky: Vec<String>,
}

type PlannedRun<'a> = (&'a PlannedGate, &'a GateRun);

impl SequenceRun {
    pub fn run(context: &StepContext, site: &GateSite, plan: &[PlannedGate]) -> OrHalt<Self> {
        let mut sequence = Self::default();
        for planned in plan {
            let run = sequence.run_with_retries(context, site, planned)?;
            sequence.has_failed = !planned.accepts(&run.outcome, site);
            sequence.runs.push(run);
            if sequence.has_failed {
                break;
            }
        }
        Ok(sequence)
    }

    fn run_with_retries(
        &mut self,
        context: &StepContext,
        site: &GateSite,
        planned: &PlannedGate,
    ) -> OrHalt<GateRun> {
        let gate = &planned.gate;
        let mode = match planned.base_with_known_failures() {
            Some(_) => GateMode::PastFailingTests,
            None => GateMode::Plain,
        };
        let has_failed =
            |outcome: &GateOutcome| planned.confirms_failure && !planned.accepts(outcome, site);
        let run_gate = || site.run_until_it_counts(context, gate, mode, has_failed);
        let mut run = run_gate()?;
        for _ in 0..gate.retries {
            if planned.accepts(&run.outcome, site) || run.report_error.is_some() {
                break;
            }
            context.notice(format!("{}, so it is tried again", run.result.reason))?;
            let earlier = std::mem::replace(&mut run, run_gate()?).outcome;
            self.flaky
                .extend(base::warn_if_flaky(context, gate, &earlier, &run.outcome)?);
        }
        // If the base wrote its report, the work has broken it. Otherwise it may be the config.
        let base_had_report = planned
            .base
            .as_ref()
            .is_some_and(|base| base.results.is_some());
        match run.report_error {
            Some(error) if !base_had_report => {
                Err(Halt::Error(error.in_context(quoted(&gate.run))))
            }
            _ => Ok(run),
        }
    }

    fn with_plan<'a>(&'a self, plan: &'a [PlannedGate]) -> impl Iterator<Item = PlannedRun<'a>> {
        plan.iter().zip(&self.runs)
    }

    /// Returns the gate that ended the sequence, if one did.
    pub fn failure<'a>(&'a self, plan: &'a [PlannedGate]) -> Option<PlannedRun<'a>> {
        self.with_plan(plan).last().filter(|_| self.has_failed)
    }

    pub fn failed_position(&self) -> Option<usize> {
        self.runs.len().checked_sub(1).filter(|_| self.has_failed)
    }

    /// Returns the gates that did not pass, including those with only known failures.
    pub fn red<'a>(&'a self, plan: &'a [PlannedGate]) -> impl Iterator<Item = PlannedRun<'a>> {
        self.with_plan(plan)
            .filter(|(_, run)| !run.outcome.has_passed())
    }

    /// Returns the names of the failing tests of the gates that did not pass.
    pub fn failing(&self) -> Vec<String> {
        let red = self.runs.iter().filter(|run| !run.outcome.has_passed());
        red.flat_map(|run| run.outcome.failure_names()).collect()
    }

    pub fn outcomes<'a>(&'a self, plan: &'a [PlannedGate]) -> Vec<(&'a str, &'a GateOutcome)> {
        let runs = self.with_plan(plan);
        runs.map(|(planned, run)| (planned.gate.run.as_str(), &run.outcome))
            .collect()
    }

    /// Returns `ok` if every gate passed or has only known failures.
    pub fn result(&self, plan: &[PlannedGate]) -> StepResult {
        match self.failure(plan) {
            Some((planned, run)) => StepResult {
                reason: planned.failure_reason(run),
                output: planned.failure_output(run),
                ..run.result.clone()
            },
            None => StepResult {
                exit: Some(0),
                ..StepResult::ok()
            },
        }
    }

    /// Remembers the outcomes of work that may be committed, since it is then the next base.
    pub fn remember(
        &self,
        context: &StepContext,
        site: &GateSite,
        plan: &[PlannedGate],
        tree: &TreeId,
    ) {
        if self.has_failed || !context.config.tests.baseline {
            return;
        }
        for (planned, run) in self.with_plan(plan) {
            if run.outcome.status != GateStatus::Failed {
                records::remembered(context, site, &planned.gate).put(tree, &run.outcome);
            }
        }
    }
}
