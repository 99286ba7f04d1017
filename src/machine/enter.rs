//! Entering a state: its `max`, `patience`, `if` and `requires`, in that order.

use super::fact::{Fact, Proof, RunningStep, StepResult};
use super::job::Plan;
use super::state::{AttemptCounter, Frame, Interrupted};
use super::{Effect, Machine, Seen, patience};
use crate::language::definition::{Action, Outcome, Requirement, State, StateKind};
use crate::util::error::{Error, Result};
use crate::util::text;

impl Machine<'_> {
    pub(super) fn enter(
        &mut self,
        name: &str,
        interrupted: Option<Interrupted>,
    ) -> Result<Option<Effect>> {
        let state = &self.checked()?.workflow.states[self.position(name)?];
        if let Some(effect) = self.look(self.needs(state)?) {
            return Ok(Some(effect));
        }
        let in_state = |problem: Error| problem.in_context(format!("state `{name}`"));
        let Some(mut entry) = self
            .admit(state, interrupted.map(|earlier| earlier.step))
            .map_err(in_state)?
        else {
            return Ok(None);
        };
        let plan = self
            .plan(
                state,
                &mut entry,
                interrupted.is_some_and(|earlier| earlier.had_begun),
            )
            .map_err(in_state);
        entry.begun = matches!(plan, Ok(Plan::Perform(_) | Plan::Open(_)));
        self.emit(Fact::Entered(entry));
        match plan {
            Ok(Plan::Perform(job)) => return Ok(Some(Effect::Perform(job))),
            Ok(Plan::Open(opening)) => self.emit(Fact::Opened(opening)),
            Ok(Plan::Settled(result)) => self.finish(*result)?,
            Err(problem) => self.finish(StepResult::new(Outcome::Error, problem.full_text()))?,
        }
        Ok(None)
    }

    fn needs(&self, state: &State) -> Result<Seen> {
        let has_live_input = || {
            self.state
                .frames()
                .first()
                .and_then(|root| self.program.get(&root.workflow))
                .is_some_and(|root| root.workflow.inputs.iter().any(|input| input.live))
        };
        Ok(match &state.kind {
            _ if !state.requires.is_empty() => Seen::InputsAndWork,
            StateKind::Agent { .. } | StateKind::Judge { .. } | StateKind::Commit { .. } => {
                Seen::InputsAndWork
            }
            StateKind::Use { action, .. }
                if action
                    .value
                    .parse()
                    .is_ok_and(|action: Action| action.signature().reads_work) =>
            {
                Seen::InputsAndWork
            }
            StateKind::Call { .. } if has_live_input() => Seen::Inputs,
            _ => Seen::Nothing,
        })
    }

    /// The entry, unless the state's attempts or patience have run out.
    fn admit(&mut self, state: &State, interrupted: Option<u64>) -> Result<Option<RunningStep>> {
        let name = &state.name.value;
        let fresh = AttemptCounter::default();
        let allowance = |frame: &Frame| {
            frame.records.get(name).map_or((0, None), |record| {
                (record.allowance.spent, record.allowance.max)
            })
        };
        let (spent, max) = match (&state.max, allowance(self.frame()?)) {
            (None, (spent, _)) => (spent, None),
            // Not yet for good: the expression may rest on states that have yet to run.
            (Some(node), (0, None)) => {
                let is_settled = node
                    .texts()
                    .iter()
                    .all(|text| !text.value.contains("states") && !text.value.contains("vars"));
                (
                    0,
                    self.renderer()?
                        .count(node, "max")
                        .ok()
                        .filter(|max| *max > 0 || is_settled),
                )
            }
            (Some(node), (spent, None)) => {
                let max = self.renderer()?.count(node, "max")?;
                self.emit(Fact::Capped {
                    state: name.clone(),
                    max,
                });
                (spent, Some(max))
            }
            (Some(_), capped) => capped,
        };
        if let Some(max) = max.filter(|max| spent >= *max) {
            let reason = format!(
                "`{name}` has used its {}",
                text::count(max as usize, "attempt")
            );
            self.emit(Fact::Refused {
                state: name.clone(),
                outcome: Outcome::Exhausted,
                reason,
            });
            return Ok(None);
        }

        let frame = self.frame()?;
        let record = frame.records.get(name);
        let visits = record.map_or(0, |record| record.visits);
        let mut streak = None;
        if let StateKind::Agent {
            patience: Some(node),
            ..
        } = &state.kind
        {
            let allowance = record.map_or(&fresh, |record| &record.allowance);
            let counted = *streak.insert(patience::streak(
                allowance,
                frame.failure.as_ref().map(|failure| failure.text.as_str()),
            ));
            let limit = self.renderer()?.count(node, "patience")?;
            if let Some(why) = patience::lost(allowance, counted, limit) {
                self.emit(Fact::Refused {
                    state: name.clone(),
                    outcome: Outcome::Blocked,
                    reason: format!("`{name}` {why}"),
                });
                return Ok(None);
            }
        }
        let step = interrupted.unwrap_or(self.state.steps + 1);
        // After a retry, visits go on counting while the allowance starts again.
        let max = max.map(|max| max.saturating_add(visits).saturating_sub(spent));
        Ok(Some(RunningStep {
            state: name.clone(),
            kind: state.kind.name(),
            step,
            visit: visits + 1,
            max,
            label: None,
            once: false,
            begun: false,
            streak,
        }))
    }

    /// `Ok(None)` where nothing is required; otherwise the proof, or why there is none.
    pub(super) fn prove(
        &self,
        requirements: &[Requirement],
    ) -> Result<Result<Option<Proof>, String>> {
        if requirements.is_empty() {
            return Ok(Ok(None));
        }
        let tree = self
            .state
            .work()
            .ok_or_else(|| Error::untyped("the work has not been snapshotted"))?;
        Ok(self
            .frame()?
            .prove(requirements, tree)
            .map(Some)
            .map_err(|unmet| format!("the work has changed since {unmet} passed")))
    }
}
