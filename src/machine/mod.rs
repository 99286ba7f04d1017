//! The state machine that runs a checked workflow. It touches no clock, file or process.
//!
//! The engine calls [`step`] with a [`MachineInput`], and gets back some [`Fact`]s and one
//! [`Effect`]. It writes the facts to the journal, carries out the effect, and calls `step` again
//! with the answer. Facts are decisions that have been made, so [`MachineState::apply`] can rebuild
//! a run's state from them without its definition.

mod batch;
mod context;
mod effect;
mod enter;
mod fact;
mod frame;
mod item_order;
mod leave;
mod patience;
mod plan;
#[cfg(test)]
mod property_tests;
mod renderer;
mod rubric_selection;
mod scope;
mod settings;
mod state;
mod step;
mod stepper;
#[cfg(test)]
mod tests;
mod together;
mod vars_size;
mod when_commands;

pub use context::RunContext;
pub use effect::{
    AgentJob, Batch, BatchItem, CommandLine, CommitRequest, Effect, InheritedOptions, Job, JobKind,
    JudgeJob, StepTimeouts, TogetherJob,
};
pub use fact::{
    CheckDetails, Fact, JudgeScore, MemberResult, PathGlobs, RefreshedData, RunningStep,
    StepResult, WorkflowResult,
};
pub use item_order::{dependency_order, item_id, resolve_dependencies};
pub use rubric_selection::{rubric_selections, selects_rubrics};
pub use settings::{RankedSettings, WorkflowSettings, bind_inputs, bind_inputs_with_reported};
pub use state::MachineState;
pub use step::{MachineInput, Observation, StateRef, step};
pub use together::count_passes;
pub use when_commands::render_when_commands;
