//! Drives the machine in memory, with a `Simulator` in place of every step.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::step::{SimulatedResult, SimulatedStep};
use crate::language::check::Program;
use crate::language::definition::{Outcome, RouteTarget};
use crate::machine::{
    self, Effect, Fact, Job, JobKind, MachineInput, MachineState, MemberResult, Observation,
    RunContext, StepResult, WorkflowResult, count_passes,
};
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::TreeId;
use crate::util::json::{self, JsonMap};

/// The checker proves that a workflow ends, but not that it ends soon.
const MAX_MACHINE_STEPS: usize = 20_000;

/// Decides the result of each step of a simulated run.
pub trait Simulator {
    /// Returns the step's result. `None` ends the simulation.
    fn perform(&mut self, step: &SimulatedStep) -> Option<SimulatedResult>;

    /// Returns the names of states of the top workflow, each with a lower `max` to use for it.
    fn max_overrides(&self) -> Vec<(String, u64)> {
        Vec::new()
    }
}

/// The reason why a simulated run went no further.
pub enum SimulationEnd {
    /// The workflow reached an ending.
    Ended(WorkflowResult),
    /// The workflow refused to run, with this reason.
    Refused(String),
    /// A real run would pause here, or the simulation reached its limit of steps.
    Paused(Error),
    /// The simulator ended the run before it was finished.
    Unfinished,
}

/// What happened in a simulated run. The states of called workflows are left out.
pub struct SimulatedRun {
    pub end: SimulationEnd,
    /// The names of the states that were entered and not skipped.
    pub path: Vec<String>,
    pub routes_taken: Vec<TakenRoute>,
}

/// A route that a simulated run took.
pub struct TakenRoute {
    pub from: String,
    pub outcome: Outcome,
    pub guard: Option<String>,
    pub to: RouteTarget,
}

/// Runs the workflow with this key on these inputs. The time stays at `now` throughout.
pub fn simulate_run(
    program: &Program,
    context: &Arc<RunContext>,
    workflow: &str,
    inputs: JsonMap,
    now: &str,
    simulator: &mut dyn Simulator,
) -> SimulatedRun {
    let mut driver = SimulationDriver {
        simulator,
        context,
        change_count: 0,
        call_depth: 0,
        last_outcome: None,
        path: Vec::new(),
        routes_taken: Vec::new(),
    };
    let start = MachineInput::Start {
        workflow: workflow.to_owned(),
        inputs,
    };
    SimulatedRun {
        end: driver.run(program, start, now),
        path: driver.path,
        routes_taken: driver.routes_taken,
    }
}

/// Does for a simulated run what the engine does for a real one.
struct SimulationDriver<'a> {
    simulator: &'a mut dyn Simulator,
    context: &'a Arc<RunContext>,
    /// The number of steps that have changed the work. It serves as the id of the work's tree.
    change_count: u64,
    /// The number of workflows that are open, which is 1 in the top workflow.
    call_depth: usize,
    /// The state of the top workflow that most recently had an outcome, and that outcome.
    last_outcome: Option<(String, Outcome)>,
    path: Vec<String>,
    routes_taken: Vec<TakenRoute>,
}

impl SimulationDriver<'_> {
    fn run(&mut self, program: &Program, mut input: MachineInput, now: &str) -> SimulationEnd {
        let mut state = MachineState::default();
        for _ in 0..MAX_MACHINE_STEPS {
            let (next_state, output) = machine::step(program, self.context, state, input, now);
            state = next_state;
            for fact in output.facts {
                self.record(fact, &mut state);
            }
            match self.handle_effect(output.effect, &state) {
                Continue(next_input) => input = next_input,
                Break(stop) => return stop,
            }
        }
        let message = format!("it has not ended after {} states", self.path.len());
        let error = Error::new(ErrorKind::Workflow, message);
        SimulationEnd::Paused(error.hint("Script a way out, or lower a `max`."))
    }

    fn record(&mut self, fact: Fact, machine_state: &mut MachineState) {
        match fact {
            Fact::Opened(_) => {
                self.call_depth += 1;
                if self.call_depth == 1 {
                    for (state, max) in self.simulator.max_overrides() {
                        machine_state.apply(&Fact::Capped { state, max });
                    }
                }
            }
            Fact::Closed(_) => self.call_depth -= 1,
            _ if self.call_depth > 1 => {}
            Fact::Entered(step) => self.path.push(step.state),
            Fact::Finished { state, result } => {
                if result.outcome == Outcome::Skipped {
                    self.path.pop();
                }
                self.last_outcome = Some((state, result.outcome));
            }
            Fact::Refused { state, outcome, .. } => self.last_outcome = Some((state, outcome)),
            Fact::Routed { to, guard } => {
                if let Some((from, outcome)) = self.last_outcome.clone() {
                    self.routes_taken.push(TakenRoute {
                        from,
                        outcome,
                        guard,
                        to,
                    });
                }
            }
            _ => {}
        }
    }

    fn handle_effect(
        &mut self,
        effect: Effect,
        state: &MachineState,
    ) -> ControlFlow<SimulationEnd, MachineInput> {
        match effect {
            Effect::End => match state.result() {
                Some(result) => Break(SimulationEnd::Ended(result.clone())),
                None => Break(SimulationEnd::Unfinished),
            },
            Effect::Pause(error) => Break(SimulationEnd::Paused(error)),
            Effect::Refuse(reason) => Break(SimulationEnd::Refused(reason)),
            Effect::Continue => Continue(MachineInput::Continue),
            Effect::Observe { .. } => Continue(MachineInput::Observed(Observation {
                work: Some(self.work_tree()),
                ..Observation::default()
            })),
            Effect::Perform(job) => {
                let result = self.perform(&job, &state.state_path())?;
                Continue(MachineInput::Performed(Box::new(result)))
            }
        }
    }

    fn perform(&mut self, job: &Job, state_path: &str) -> ControlFlow<SimulationEnd, StepResult> {
        if let JobKind::Together(together) = &job.kind {
            let callers = state_path.strip_suffix(&job.state).unwrap_or_default();
            let mut members = Vec::new();
            for member in &together.members {
                members.push(MemberResult {
                    state: member.state.clone(),
                    result: self.perform(member, &format!("{callers}{}", member.state))?,
                });
            }
            return Continue(count_passes(together.need, members, self.work_tree()));
        }
        let step = SimulatedStep {
            state_path,
            job,
            context: self.context,
        };
        let Some(SimulatedResult {
            mut result,
            changes_work,
        }) = self.simulator.perform(&step)
        else {
            return Break(SimulationEnd::Unfinished);
        };
        if let JobKind::Action { action, arguments } = &job.kind
            && action.signature().refuses_run
            && result.outcome == Outcome::Ok
        {
            return Break(SimulationEnd::Refused(json::to_text(&arguments["reason"])));
        }
        if changes_work {
            self.change_count += 1;
        }
        result.work = Some(self.work_tree());
        Continue(result)
    }

    fn work_tree(&self) -> TreeId {
        TreeId::new(self.change_count.to_string())
    }
}
