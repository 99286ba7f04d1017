//! Enters a state. Its `max`, `patience`, `if` and `requires` are checked in that order.

use super::effect::Effect;
use super::fact::{Fact, RunningStep, StepResult};
use super::frame::{AttemptCounter, InterruptedStep};
use super::patience;
use super::plan::{StepPlan, StepStart};
use super::stepper::{ObservationLevel, Stepper};
use crate::language::definition::{Action, Node, Outcome, State, StateKind};
use crate::util::error::{Error, Result};
use crate::util::text;

/// Whether a state's `max` and `patience` let it be entered.
enum Admission {
    Admitted(RunningStep),
    Refused { outcome: Outcome, reason: String },
}

impl Stepper<'_> {
    /// Returns the effect that the state needs, or `None` if the run can advance without one.
    pub(super) fn enter(
        &mut self,
        name: &str,
        interrupted: Option<InterruptedStep>,
    ) -> Result<Option<Effect>> {
        if let Some(reason) = self.reason_to_refuse()? {
            return Ok(Some(Effect::Refuse(reason)));
        }
        let state = self.state(name)?;
        if let Some(effect) = self.request_observation(self.observation_needed(state)) {
            return Ok(Some(effect));
        }
        let in_state = |error: Error| error.in_context(format!("state `{name}`"));
        let mut step = match self.admit(state, interrupted).map_err(in_state)? {
            Admission::Admitted(step) => step,
            Admission::Refused { outcome, reason } => {
                self.emit(Fact::Refused {
                    state: name.to_owned(),
                    outcome,
                    reason,
                });
                return Ok(None);
            }
        };
        let start = match interrupted {
            Some(earlier) if earlier.had_begun => StepStart::Resumed,
            _ => StepStart::Fresh,
        };
        let plan = self
            .plan(state, &mut step, start)
            .unwrap_or_else(|error| StepPlan::finish(StepResult::error(&in_state(error))));
        step.has_begun = matches!(plan, StepPlan::Perform(_) | StepPlan::Open(_));
        self.emit(Fact::Entered(step));
        match plan {
            StepPlan::Perform(job) => return Ok(Some(Effect::Perform(job))),
            StepPlan::Open(started) => self.emit(Fact::Opened(started)),
            StepPlan::Finish(result) => self.finish(*result)?,
        }
        Ok(None)
    }

    /// Returns the reason of the first entry of `refuse` that applies, if no state has run yet.
    fn reason_to_refuse(&self) -> Result<Option<String>> {
        if !self.frame()?.history.is_empty() {
            return Ok(None);
        }
        let renderer = self.renderer()?;
        let in_refuse = |error: Error| error.in_context("`refuse`");
        for entry in &self.current_workflow()?.workflow.preconditions {
            if renderer.holds(Some(&entry.guard)).map_err(in_refuse)? {
                return renderer.text(&entry.reason).map(Some).map_err(in_refuse);
            }
        }
        Ok(None)
    }

    /// Returns what the engine has to look at before the state can be entered.
    fn observation_needed(&self, state: &State) -> ObservationLevel {
        if !state.requires.is_empty() || needs_work(&state.kind) {
            ObservationLevel::InputsAndWork
        } else if matches!(state.kind, StateKind::Call { .. }) && self.has_live_input() {
            ObservationLevel::Inputs
        } else {
            ObservationLevel::Nothing
        }
    }

    fn has_live_input(&self) -> bool {
        let root_frame = self.machine.frames().first();
        root_frame
            .and_then(|frame| self.program.get(&frame.workflow))
            .is_some_and(|root| root.workflow.inputs.iter().any(|input| input.is_live))
    }

    fn admit(&mut self, state: &State, interrupted: Option<InterruptedStep>) -> Result<Admission> {
        let name = &state.name.value;
        let max = self.max_attempts(state)?;
        let frame = self.frame()?;
        let history = frame.history.get(name);
        let no_attempts = AttemptCounter::default();
        let attempts = history.map_or(&no_attempts, |history| &history.attempts);
        if let Some(max) = max
            && attempts.used >= max
        {
            let allowed = text::count(max as usize, "attempt");
            return Ok(Admission::Refused {
                outcome: Outcome::Exhausted,
                reason: format!("`{name}` has used its {allowed}"),
            });
        }

        let mut streak = None;
        if let Some(node) = patience_of(state) {
            let next = patience::next_streak(attempts, frame.failure_text());
            let limit = self.renderer()?.count(node, "patience")?;
            if let Some(reason) = patience::reason_to_block(attempts, next, limit) {
                return Ok(Admission::Refused {
                    outcome: Outcome::Blocked,
                    reason: format!("`{name}` {reason}"),
                });
            }
            streak = Some(next);
        }

        let visits = history.map_or(0, |history| history.visits);
        // After a retry, visits go on counting while the attempts start again.
        let last_visit = max.map(|max| max.saturating_add(visits).saturating_sub(attempts.used));
        Ok(Admission::Admitted(RunningStep {
            state: name.clone(),
            kind: state.kind.name(),
            step: interrupted.map_or(self.machine.next_step_number(), |earlier| earlier.step),
            visit: visits + 1,
            max: last_visit,
            label: None,
            once: false,
            has_begun: false,
            streak,
        }))
    }

    /// Returns the state's `max`, or `None` if no limit applies to this entry. The value becomes
    /// final when the state is entered for the second time.
    fn max_attempts(&mut self, state: &State) -> Result<Option<u64>> {
        let Some(node) = &state.max else {
            return Ok(None);
        };
        let name = &state.name.value;
        let history = self.frame()?.history.get(name);
        match history.map(|history| &history.attempts) {
            Some(AttemptCounter { max: Some(max), .. }) => Ok(Some(*max)),
            None | Some(AttemptCounter { used: 0, .. }) => self.max_at_first_entry(node),
            Some(_) => {
                let max = self.renderer()?.count(node, "max")?;
                self.emit(Fact::Capped {
                    state: name.clone(),
                    max,
                });
                Ok(Some(max))
            }
        }
    }

    /// A `max` may read states that have not run yet, or variables that they set. So an error does
    /// not count at the first entry, and 0 counts only if the expression reads neither of them.
    fn max_at_first_entry(&self, node: &Node) -> Result<Option<u64>> {
        let renderer = self.renderer()?;
        let max = renderer.count(node, "max").ok();
        // Only this rare case analyses the template, so other steps do not pay for that.
        if max == Some(0) {
            let reads = renderer.reads(node);
            if reads.may_read(&["states"]) || reads.may_read(&["vars"]) {
                return Ok(None);
            }
        }
        Ok(max)
    }
}

fn needs_work(kind: &StateKind) -> bool {
    match kind {
        StateKind::Agent { .. }
        | StateKind::Judge(_)
        | StateKind::Together { .. }
        | StateKind::Commit { .. } => true,
        StateKind::Use { action, .. } => action
            .value
            .parse()
            .is_ok_and(|action: Action| action.signature().reads_work),
        _ => false,
    }
}

fn patience_of(state: &State) -> Option<&Node> {
    match &state.kind {
        StateKind::Agent { patience, .. } => patience.as_ref(),
        _ => None,
    }
}
