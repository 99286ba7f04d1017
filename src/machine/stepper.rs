//! The working state of one call of `step`, and the look-ups that all of its parts need.

use std::sync::Arc;

use super::context::RunContext;
use super::effect::Effect;
use super::fact::{Fact, Proof};
use super::frame::WorkflowFrame;
use super::renderer::ValueRenderer;
use super::scope::TemplateScope;
use super::state::MachineState;
use crate::language::check::{CheckedWorkflow, Program};
use crate::language::definition::{Outcome, Requirement, State};
use crate::util::error::{Error, ErrorKind, Result};

/// Advances a run until it needs an effect. One is made for each call of `step`.
///
/// It changes the run's state only through [`Stepper::emit`]. Its methods are in a file for each
/// part of a state's life: `enter.rs`, `plan.rs` and `leave.rs`. The loop is in `step.rs`.
pub(super) struct Stepper<'a> {
    pub program: &'a Program,
    pub context: &'a Arc<RunContext>,
    pub now: &'a str,
    pub machine: MachineState,
    /// The facts that have been emitted so far.
    pub facts: Vec<Fact>,
    pub observed: ObservationLevel,
}

/// How much the engine has looked at since the last effect. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum ObservationLevel {
    Nothing,
    Inputs,
    InputsAndWork,
}

/// Whether the `requires` of a state or a workflow holds on the current work.
pub(super) enum RequirementStatus {
    /// It holds. There is no proof if nothing is required.
    Met(Option<Proof>),
    Unmet {
        reason: String,
    },
}

impl<'a> Stepper<'a> {
    /// Records a decision, and applies it to the run's state.
    pub fn emit(&mut self, fact: Fact) {
        self.machine.apply(&fact);
        self.facts.push(fact);
    }

    /// Returns the effect that observes what is `needed`, unless that has been observed already.
    pub fn request_observation(&self, needed: ObservationLevel) -> Option<Effect> {
        (self.observed < needed).then_some(Effect::Observe {
            work: needed == ObservationLevel::InputsAndWork,
        })
    }

    /// Returns the frame of the innermost open workflow.
    pub fn frame(&self) -> Result<&WorkflowFrame> {
        self.machine
            .frames()
            .last()
            .ok_or_else(|| Error::new(ErrorKind::Internal, "the run has not opened a workflow"))
    }

    pub fn workflow(&self, key: &str) -> Result<&'a Arc<CheckedWorkflow>> {
        self.program.get(key).ok_or_else(|| {
            let message = format!("the definition no longer has {key}, which the run is in");
            Error::new(ErrorKind::Workflow, message)
        })
    }

    /// Returns the innermost open workflow.
    pub fn current_workflow(&self) -> Result<&'a Arc<CheckedWorkflow>> {
        self.workflow(&self.frame()?.workflow)
    }

    /// Returns the position of a state in the innermost open workflow.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.current_workflow()?.position(name).ok_or_else(|| {
            let message =
                format!("the definition no longer has the state `{name}`, which the run is in");
            Error::new(ErrorKind::Workflow, message)
        })
    }

    /// Returns a state of the innermost open workflow.
    pub fn state(&self, name: &str) -> Result<&'a State> {
        Ok(&self.current_workflow()?.workflow.states[self.position(name)?])
    }

    /// Returns the state that a frame is at, unless a reload has removed it.
    pub fn current_state_of(&self, frame: &WorkflowFrame) -> Option<&'a State> {
        let checked = self.program.get(&frame.workflow)?;
        let position = checked.position(&frame.current_state)?;
        checked.workflow.states.get(position)
    }

    /// Returns whether the current state, or any of its callers, has a route for `error`. A state
    /// under `finally` goes on after any outcome.
    pub fn is_error_routed(&self) -> bool {
        let frames = self.machine.frames().iter();
        let mut states = frames.filter_map(|frame| self.current_state_of(frame));
        self.context.is_error_routed
            || states.any(|state| state.is_final || state.routes_for(&Outcome::Error).is_some())
    }

    /// Returns a renderer for the innermost open workflow.
    pub fn renderer(&self) -> Result<ValueRenderer> {
        self.renderer_for(self.frame()?)
    }

    pub fn renderer_for(&self, frame: &WorkflowFrame) -> Result<ValueRenderer> {
        let checked = self.workflow(&frame.workflow)?;
        let scope = TemplateScope::of_frame(checked, self.context, frame, &self.machine, self.now);
        Ok(ValueRenderer::new(scope))
    }

    /// Checks requirements of the innermost open workflow against the work as it was last seen.
    pub fn check_requirements(&self, requirements: &[Requirement]) -> Result<RequirementStatus> {
        if requirements.is_empty() {
            return Ok(RequirementStatus::Met(None));
        }
        let Some(tree) = self.machine.work() else {
            let message = "the work has not been snapshotted";
            return Err(Error::new(ErrorKind::Internal, message));
        };
        Ok(match self.frame()?.prove(requirements, tree) {
            Ok(proof) => RequirementStatus::Met(Some(proof)),
            Err(unmet) => RequirementStatus::Unmet {
                reason: stale_reason(unmet),
            },
        })
    }
}

pub(super) fn stale_reason(unmet: &Requirement) -> String {
    format!("the work has changed since {unmet} passed")
}

pub(super) fn no_running_step() -> Error {
    Error::new(ErrorKind::Internal, "no step is running")
}
