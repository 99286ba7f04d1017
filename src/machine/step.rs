//! The machine's entry point: it takes one input, and advances the run to its next effect.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::RunContext;
use super::effect::Effect;
use super::fact::{Fact, RefreshedData, StepResult};
use super::frame::FramePhase;
use super::plan::StepPlan;
use super::settings::WorkflowSettings;
use super::state::MachineState;
use super::stepper::{ObservationLevel, Stepper};
use crate::language::check::Program;
use crate::language::definition::StateKind;
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::JsonMap;

/// `step` returns after about this many facts, so that a long stretch of states that need no effect
/// is written to the journal in pieces.
const MAX_FACTS_PER_STEP: usize = 256;

/// What the engine tells the machine. Most inputs are the answer to an [`Effect`].
pub enum MachineInput {
    /// Opens the run's own workflow, by its key, with inputs that are already bound.
    Start {
        workflow: String,
        inputs: JsonMap,
    },
    /// Gives the run's own workflow its inputs again, after the definition was reloaded.
    Reload {
        workflow: String,
        inputs: JsonMap,
        /// The checks whose passes are no longer evidence.
        changed: Vec<StateRef>,
        refreshed: Vec<RefreshedData>,
    },
    /// Gives a blocked run fresh attempts.
    Retry,
    /// Asks again for the job of the running step.
    Rejoin,
    Continue,
    Observed(Observation),
    Performed(Box<StepResult>),
    /// The running step did not finish. Its visit does not count, and its state is entered again.
    Interrupted,
}

/// Names one state of one workflow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateRef {
    /// The workflow's key.
    pub workflow: String,
    pub state: String,
}

/// The answer to [`Effect::Observe`].
#[derive(Default)]
pub struct Observation {
    /// The current work, if the machine asked for it.
    pub work: Option<TreeId>,
    pub base: Option<CommitId>,
    /// The current text of each live input, by its name.
    pub live: BTreeMap<String, String>,
    /// Whether the run takes no snapshots. That is so if every state that needs the work is ruled
    /// out by its `if`.
    pub is_unwatched: bool,
}

pub struct MachineOutput {
    /// The facts to write to the journal before the effect is carried out.
    pub facts: Vec<Fact>,
    pub effect: Effect,
}

/// Advances a run from `input` to its next effect. `now` is the local time in RFC 3339.
///
/// The facts in the output have already been applied to the state that is returned.
pub fn step(
    program: &Program,
    context: &Arc<RunContext>,
    state: MachineState,
    input: MachineInput,
    now: &str,
) -> (MachineState, MachineOutput) {
    let mut stepper = Stepper {
        program,
        context,
        now,
        machine: state,
        facts: Vec::new(),
        observed: ObservationLevel::Nothing,
    };
    let effect = match stepper.run(input) {
        Ok(effect) => effect,
        Err(error) => {
            // A `once` step that was carried out stays running, for a person to decide on.
            let running = stepper.machine.running_step();
            if !running.is_some_and(|running| running.once) {
                stepper.suspend();
            }
            Effect::Pause(error)
        }
    };
    let output = MachineOutput {
        facts: stepper.facts,
        effect,
    };
    (stepper.machine, output)
}

impl Stepper<'_> {
    fn run(&mut self, input: MachineInput) -> Result<Effect> {
        // The engine gets a chance to stop between one step and the next.
        let may_enter = matches!(input, MachineInput::Continue | MachineInput::Observed(_));
        if let Some(effect) = self.take_input(input)? {
            return Ok(effect);
        }
        while self.facts.len() < MAX_FACTS_PER_STEP {
            match self.frame()?.phase.clone() {
                FramePhase::Entering { .. } if !may_enter => break,
                FramePhase::Entering { state, interrupted } => {
                    if let Some(effect) = self.enter(&state, interrupted)? {
                        return Ok(effect);
                    }
                }
                // The input did not bring the step's result, so the step was interrupted.
                FramePhase::Running(_) => self.suspend(),
                FramePhase::Leaving { state } => self.route(&state)?,
                FramePhase::Ending(ending) => {
                    if let Some(effect) = self.end(ending)? {
                        return Ok(effect);
                    }
                }
                FramePhase::Closed(_) if self.machine.depth() == 1 => return Ok(Effect::End),
                FramePhase::Closed(result) => self.finish_call(result)?,
            }
        }
        Ok(Effect::Continue)
    }

    /// Emits the facts that an input brings. Returns an effect if the run should not advance.
    fn take_input(&mut self, input: MachineInput) -> Result<Option<Effect>> {
        match input {
            MachineInput::Start { workflow, inputs } => {
                let checked = self.workflow(&workflow)?;
                let started = WorkflowSettings::start(checked, self.context, inputs, self.now)?;
                self.emit(Fact::Opened(started));
            }
            MachineInput::Reload {
                workflow,
                inputs,
                changed,
                refreshed,
            } => {
                let checked = self.workflow(&workflow)?;
                let started = WorkflowSettings::start(checked, self.context, inputs, self.now)?;
                for StateRef { workflow, state } in changed {
                    self.emit(Fact::Revoked { workflow, state });
                }
                for data in refreshed {
                    self.emit(Fact::Refreshed(data));
                }
                self.emit(Fact::Reloaded(started));
                return Ok(Some(Effect::Continue));
            }
            MachineInput::Retry => {
                if let Some(state) = self.machine.state_to_retry().map(str::to_owned) {
                    self.emit(Fact::Retried { state });
                }
            }
            MachineInput::Rejoin => {
                if let StepPlan::Perform(job) = self.plan_running_step()? {
                    return Ok(Some(Effect::Perform(job)));
                }
            }
            MachineInput::Continue => {}
            MachineInput::Observed(observation) => self.observe(observation),
            MachineInput::Performed(result) => self.finish(*result)?,
            MachineInput::Interrupted => self.suspend(),
        }
        Ok(None)
    }

    fn suspend(&mut self) {
        if self.machine.running_step().is_some() {
            self.emit(Fact::Suspended);
        }
    }

    /// Records those parts of an observation that are new.
    fn observe(&mut self, observation: Observation) {
        self.observed = if observation.work.is_some() || observation.is_unwatched {
            ObservationLevel::InputsAndWork
        } else {
            ObservationLevel::Inputs
        };
        let machine = &self.machine;
        let work = observation.work.filter(|work| Some(work) != machine.work());
        let base = observation.base.filter(|base| Some(base) != machine.base());
        let mut live = observation.live;
        live.retain(|name, text| {
            let old = machine.inputs().and_then(|inputs| inputs.get(name));
            old.is_none_or(|old| old != text)
        });
        if !live.is_empty() {
            self.revoke_verdicts();
        }
        if work.is_some() || base.is_some() || !live.is_empty() {
            self.emit(Fact::Observed { work, base, live });
        }
    }

    /// Withdraws every judge's pass, since it was given for a task that no longer applies.
    fn revoke_verdicts(&mut self) {
        let mut revoked = Vec::new();
        for frame in self.machine.frames() {
            let checked = self.program.get(&frame.workflow);
            for state in checked
                .iter()
                .flat_map(|checked| checked.workflow.all_states())
            {
                let history = frame.history.get(&state.name.value);
                if state
                    .and_members()
                    .any(|it| matches!(it.kind, StateKind::Judge(_)))
                    && history.is_some_and(|history| history.evidence.is_some())
                {
                    revoked.push(Fact::Revoked {
                        workflow: frame.workflow.clone(),
                        state: state.name.value.clone(),
                    });
                }
            }
        }
        for fact in revoked {
            self.emit(fact);
        }
    }
}
