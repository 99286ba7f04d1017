//! The state machine. It touches no clock, file or process: `step` turns an input into facts and the next effect.
//!
//! Facts are decisions already made, so `RunState::apply` rebuilds a run from them without its definition.

mod effect;
mod enter;
mod fact;
mod inputs;
mod job;
mod leave;
mod patience;
mod reaction;
mod scope;
mod selection;
mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use effect::{Batch, CommandLine, CommitRequest, Effect, InheritedOptions, Job, JobKind};
pub use fact::{CheckDetails, Fact, PathGlobs, RefreshedData, Score, StepResult, WorkflowResult};
pub use inputs::{Preference, WorkflowSettings, bind_inputs, bind_reported};
pub use reaction::reactions;
pub use scope::RunContext;
pub use selection::{Selection, selections};
pub use state::{Flight, MachineState};

use crate::language::check::{CheckedWorkflow, Program};
use crate::util::error::{Error, Result};
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::JsonMap;
use fact::WorkflowStarted;
use scope::Renderer;
use state::{Cursor, Frame};

/// A long stretch of states with no effect is journaled in pieces of this many facts.
const BATCH: usize = 256;

pub enum MachineInput {
    /// Opens the run's own workflow with inputs that are already bound.
    Start {
        workflow: String,
        inputs: JsonMap,
    },
    /// Binds the run's own workflow again, after its definition was reloaded.
    Reload {
        workflow: String,
        inputs: JsonMap,
        changed: Vec<(String, String)>,
        refreshed: Vec<RefreshedData>,
    },
    /// Gives a blocked run fresh attempts.
    Retry,
    /// Asks for the job of the step in flight again.
    Rejoin,
    Continue,
    Observed(Observation),
    Performed(Box<StepResult>),
    /// The step in flight did not finish. It gets its visit back and is entered again.
    Interrupted,
}

#[derive(Default)]
pub struct Observation {
    /// The present work, if a tree was asked for.
    pub work: Option<TreeId>,
    pub base: Option<CommitId>,
    pub live: BTreeMap<String, String>,
    /// The run keeps no snapshots, as every state that needs the work is ruled out by its `if`.
    pub is_unwatched: bool,
}

pub struct MachineOutput {
    pub facts: Vec<Fact>,
    pub effect: Effect,
}

/// What has been looked at since the last effect.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Seen {
    Nothing,
    Inputs,
    InputsAndWork,
}

struct Machine<'a> {
    program: &'a Program,
    context: &'a Arc<RunContext>,
    now: &'a str,
    state: MachineState,
    facts: Vec<Fact>,
    seen: Seen,
}

/// `now` is the local time in RFC 3339. The facts are already applied to the state that comes back.
pub fn step(
    program: &Program,
    context: &Arc<RunContext>,
    state: MachineState,
    input: MachineInput,
    now: &str,
) -> (MachineState, MachineOutput) {
    let mut machine = Machine {
        program,
        context,
        now,
        state,
        facts: Vec::new(),
        seen: Seen::Nothing,
    };
    let effect = machine.run(input).unwrap_or_else(|problem| {
        // A `once` step that was carried out stays in flight, for a person to decide on.
        if !machine.state.in_flight().is_some_and(|flight| flight.once) {
            machine.suspend();
        }
        Effect::Pause(problem)
    });
    (
        machine.state,
        MachineOutput {
            facts: machine.facts,
            effect,
        },
    )
}

impl<'a> Machine<'a> {
    fn run(&mut self, input: MachineInput) -> Result<Effect> {
        // Whoever drives the machine gets the chance to stop between one step and the next.
        let yields = !matches!(input, MachineInput::Continue | MachineInput::Observed(_));
        match input {
            MachineInput::Reload {
                workflow,
                inputs,
                changed,
                refreshed,
            } => {
                let opening = self.open(self.workflow(&workflow)?, inputs)?;
                changed
                    .into_iter()
                    .for_each(|(workflow, state)| self.emit(Fact::Revoked { workflow, state }));
                refreshed
                    .into_iter()
                    .for_each(|refresh| self.emit(Fact::Refreshed(refresh)));
                self.emit(Fact::Reloaded(opening));
                return Ok(Effect::Continue);
            }
            MachineInput::Retry => self
                .state
                .retry()
                .into_iter()
                .for_each(|fact| self.emit(fact)),
            MachineInput::Start { workflow, inputs } => {
                let opening = self.open(self.workflow(&workflow)?, inputs)?;
                self.emit(Fact::Opened(opening));
            }
            MachineInput::Rejoin => {
                if let job::Plan::Perform(job) = self.rejoin()? {
                    return Ok(Effect::Perform(job));
                }
            }
            MachineInput::Continue => {}
            MachineInput::Observed(observation) => self.observe(observation),
            MachineInput::Performed(result) => self.finish(*result)?,
            MachineInput::Interrupted => self.suspend(),
        }
        while self.facts.len() < BATCH {
            let effect = match self.frame()?.cursor.clone() {
                Cursor::Entering { .. } if yields => Some(Effect::Continue),
                Cursor::Entering { state, interrupted } => self.enter(&state, interrupted)?,
                Cursor::Running(_) => {
                    self.suspend();
                    None
                }
                Cursor::Leaving { state } => self.route(&state).map(|()| None)?,
                Cursor::Ending(ending) => self.end(ending)?,
                Cursor::Closed(_) if self.state.depth() == 1 => Some(Effect::End),
                Cursor::Closed(conclusion) => self.finish_call(conclusion).map(|()| None)?,
            };
            if let Some(effect) = effect {
                return Ok(effect);
            }
        }
        Ok(Effect::Continue)
    }

    fn emit(&mut self, fact: Fact) {
        self.state.apply(&fact);
        self.facts.push(fact);
    }

    fn suspend(&mut self) {
        if self.state.in_flight().is_some() {
            self.emit(Fact::Suspended);
        }
    }

    fn observe(
        &mut self,
        Observation {
            work,
            base,
            mut live,
            is_unwatched,
        }: Observation,
    ) {
        self.seen = if work.is_some() || is_unwatched {
            Seen::InputsAndWork
        } else {
            Seen::Inputs
        };
        let inputs = self.state.frames().first().map(|root| &root.inputs);
        live.retain(|name, text| {
            inputs
                .and_then(|inputs| inputs.get(name))
                .is_none_or(|old| old != text)
        });
        let (work, base) = (
            work.filter(|work| Some(work) != self.state.work()),
            base.filter(|base| Some(base) != self.state.base.as_ref()),
        );
        if work.is_some() || base.is_some() || !live.is_empty() {
            self.emit(Fact::Observed { work, base, live });
        }
    }

    /// The effect that must come first, unless enough has been seen.
    fn look(&self, needed: Seen) -> Option<Effect> {
        (self.seen < needed).then_some(Effect::Observe {
            work: needed == Seen::InputsAndWork,
        })
    }

    fn frame(&self) -> Result<&Frame> {
        self.state
            .frames()
            .last()
            .ok_or_else(|| Error::untyped("the run has not opened a workflow"))
    }

    fn workflow(&self, key: &str) -> Result<&'a Arc<CheckedWorkflow>> {
        self.program.get(key).ok_or_else(|| {
            Error::untyped(format!(
                "the definition no longer has {key}, which the run is in"
            ))
        })
    }

    fn checked(&self) -> Result<&'a Arc<CheckedWorkflow>> {
        self.workflow(&self.frame()?.workflow)
    }

    fn position(&self, state: &str) -> Result<usize> {
        self.checked()?.position(state).ok_or_else(|| {
            Error::untyped(format!(
                "the definition no longer has the state `{state}`, which the run is in"
            ))
        })
    }

    fn renderer(&self) -> Result<Renderer> {
        Ok(Renderer::of_frame(
            self.checked()?,
            self.context,
            self.frame()?,
            self.state.base.as_deref(),
            self.now,
        ))
    }

    fn open(&self, checked: &Arc<CheckedWorkflow>, inputs: JsonMap) -> Result<WorkflowStarted> {
        WorkflowSettings::new(checked, self.context, &inputs, self.now).opening(inputs)
    }
}
