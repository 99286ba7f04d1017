//! Leaves a state: records its result, chooses its route, and ends the workflow if that is next.

use super::effect::Effect;
use super::fact::{Fact, StepResult, WorkflowResult};
use super::frame::{FramePhase, WorkflowFrame};
use super::stepper::{ObservationLevel, RequirementStatus, Stepper, no_running_step, stale_reason};
use crate::language::check::{Routing, routing};
use crate::language::definition::{Ending, Node, Outcome, Route, RouteTarget, StateKind};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::JsonMap;
use crate::util::text;

impl Stepper<'_> {
    /// Records the result of the running step. An `error` that nothing routes is not recorded. It
    /// is returned, and so pauses the run.
    pub(super) fn finish(&mut self, mut result: StepResult) -> Result<()> {
        if result.outcome == Outcome::Error && !self.is_error_routed() {
            let kind = result.error_kind.unwrap_or(ErrorKind::Unknown);
            return Err(Error::new(kind, result.reason));
        }
        let frame = self.running_frame()?;
        let name = &frame.current_state;
        let state = self.current_state_of(frame).ok_or_else(|| {
            let message = format!("the definition no longer has the state `{name}`");
            Error::new(ErrorKind::Workflow, message)
        })?;
        // The work may have changed while a question waited for its answer.
        if let (StateKind::Ask { .. }, Some(tree)) = (&state.kind, &result.work)
            && let Err(unmet) = frame.prove(&state.requires, tree)
        {
            result.outcome = Outcome::Stale;
            result.reason = stale_reason(unmet);
        }
        if let Some(expect) = &state.expect
            && self.expects_failure(frame, expect)?
        {
            swap_ok_and_fail(&mut result, name);
        }
        self.emit(Fact::Finished {
            state: name.clone(),
            result: Box::new(result),
        });
        Ok(())
    }

    /// Returns the frame of the running step. That is the innermost frame, or its caller if the
    /// innermost has closed.
    fn running_frame(&self) -> Result<&WorkflowFrame> {
        let mut frames = self.machine.frames().iter();
        frames
            .rfind(|frame| !frame.is_closed())
            .filter(|frame| matches!(frame.phase, FramePhase::Running(_)))
            .ok_or_else(no_running_step)
    }

    /// Returns whether a state's `expect` gives `fail`.
    fn expects_failure(&self, frame: &WorkflowFrame, expect: &Node) -> Result<bool> {
        let word = self.renderer_for(frame)?.text(expect)?;
        if word == "fail" {
            return Ok(true);
        }
        // These words probably mean `fail`. Taking them for `ok` would pass a check that had to
        // fail.
        if word == "true" || word.to_lowercase().trim().starts_with("fail") {
            let message = format!("the `expect` of `{}` gave `{word}`", frame.current_state);
            return Err(Error::new(ErrorKind::Workflow, message)
                .hint("It must give `ok` or `fail`. Fix it, and resume with --reload."));
        }
        Ok(false)
    }

    /// Finishes a `call` state with the result of the workflow that it called.
    pub(super) fn finish_call(&mut self, called: WorkflowResult) -> Result<()> {
        let outcome = match called.ending {
            Some(Ending::Done) => Outcome::Ok,
            Some(Ending::Failed) => Outcome::Fail,
            Some(Ending::Blocked) => Outcome::Blocked,
            None => Outcome::Error,
        };
        let mut result = StepResult::new(outcome, called.reason).with_data(called.outputs.into());
        result.error_kind = called.error_kind;
        if let Some(proof) = called.proof {
            result.work = Some(proof.tree);
            result.details = proof.details;
        }
        self.finish(result)
    }

    /// Chooses the route out of a state that has an outcome.
    pub(super) fn route(&mut self, name: &str) -> Result<()> {
        if let Some(decision) = &self.frame()?.decision {
            return self.leave_final_state(name, decision.ending);
        }
        let history = self.frame()?.history.get(name);
        let outcome = history.and_then(|history| history.outcome.as_ref());
        let workflow = &self.current_workflow()?.workflow;
        let position = self.position(name)?;
        let fact = match routing(workflow, position, outcome.unwrap_or(&Outcome::Error)) {
            Routing::Default(to) => Fact::Routed { to, guard: None },
            Routing::Written(routes) => {
                let route = self
                    .first_open_route(routes)
                    .map_err(|error| error.in_context(format!("leaving `{name}`")))?;
                Fact::Routed {
                    to: route.to.value.clone(),
                    guard: route.guard.as_ref().map(|guard| guard.value.clone()),
                }
            }
            // An `error` that this state does not route goes up to the caller.
            Routing::None => Fact::Closed(WorkflowResult {
                ending: None,
                reason: history.map_or_else(String::new, |history| history.reason.clone()),
                error_kind: history.and_then(|history| history.error_kind),
                outputs: JsonMap::new(),
                proof: None,
            }),
        };
        self.emit(fact);
        Ok(())
    }

    /// Goes on to the next state under `finally` whatever the outcome, or else to `ending`.
    fn leave_final_state(&mut self, name: &str, ending: Ending) -> Result<()> {
        let workflow = &self.current_workflow()?.workflow;
        let to = match routing(workflow, self.position(name)?, &Outcome::Ok) {
            Routing::Default(to) if self.state(name)?.is_final => to,
            _ => RouteTarget::End(ending),
        };
        if let Some(history) = self.frame()?.history.get(name)
            && matches!(
                history.outcome,
                Some(Outcome::Fail | Outcome::Blocked | Outcome::Stale | Outcome::Error)
            )
        {
            self.emit(Fact::Overlooked {
                state: name.to_owned(),
                reason: history.reason.clone(),
            });
        }
        self.emit(Fact::Routed { to, guard: None });
        Ok(())
    }

    /// Returns the first route whose guard holds.
    fn first_open_route<'r>(&self, routes: &'r [Route]) -> Result<&'r Route> {
        let renderer = self.renderer()?;
        for route in routes {
            if renderer.holds(route.guard.as_ref())? {
                return Ok(route);
            }
        }
        Err(Error::new(ErrorKind::Workflow, "no route applies"))
    }

    /// Closes the innermost workflow, or starts its states under `finally`. Its `requires` is checked
    /// before those and again after them. Returns an effect if the work has to be observed first.
    pub(super) fn end(&mut self, ending: Ending) -> Result<Option<Effect>> {
        let requirements = match ending {
            Ending::Done => self.current_workflow()?.workflow.requires.as_slice(),
            Ending::Failed | Ending::Blocked => &[],
        };
        if !requirements.is_empty()
            && let Some(effect) = self.request_observation(ObservationLevel::InputsAndWork)
        {
            return Ok(Some(effect));
        }
        let frame = self.frame()?;
        let intended = ending;
        let (ending, reason, proof) = match self.check_requirements(requirements)? {
            RequirementStatus::Met(proof) => (ending, ending_reason(frame, ending), proof),
            RequirementStatus::Unmet { reason } => (Ending::Failed, reason, None),
        };
        let first_final = self.current_workflow()?.workflow.first_final_state();
        let fact = match first_final.filter(|_| frame.decision.is_none()) {
            Some(state) => Fact::Decided {
                ending,
                reason,
                state: state.name.value.clone(),
            },
            None => Fact::Closed(WorkflowResult {
                ending: Some(ending),
                reason,
                error_kind: None,
                outputs: self.outputs(intended)?,
                proof,
            }),
        };
        self.emit(fact);
        Ok(None)
    }

    fn outputs(&self, ending: Ending) -> Result<JsonMap> {
        let outputs = &self.current_workflow()?.workflow.outputs;
        let renderer = self.renderer()?;
        if ending == Ending::Done {
            return renderer
                .map(outputs)
                .map_err(|error| error.in_context("`outputs`"));
        }
        // The workflow ended early, so what an output reads may never have been set.
        Ok(outputs
            .iter()
            .map(|(name, node)| (name.value.clone(), renderer.value(node).unwrap_or_default()))
            .collect())
    }
}

/// Applies `expect: fail` to the result of `state`.
fn swap_ok_and_fail(result: &mut StepResult, state: &str) {
    match result.outcome {
        Outcome::Ok => {
            result.outcome = Outcome::Fail;
            result.reason = format!("`{state}` passed, but it was expected to fail");
        }
        Outcome::Fail if !result.is_inconclusive => result.outcome = Outcome::Ok,
        _ => {}
    }
}

/// Says why a workflow has this ending. `done` needs no reason.
fn ending_reason(frame: &WorkflowFrame, ending: Ending) -> String {
    if let Some(decision) = &frame.decision {
        return decision.reason.clone();
    }
    if ending == Ending::Done {
        return String::new();
    }
    let failure = frame.failure_text().unwrap_or_default();
    let stuck = frame.stuck.as_ref().map_or("", |stuck| stuck.text.as_str());
    if stuck.is_empty() && failure.is_empty() {
        format!("`{}` led to `{ending}`", frame.current_state)
    } else if stuck == failure {
        text::paragraphs([stuck])
    } else {
        text::paragraphs([stuck, failure])
    }
}
