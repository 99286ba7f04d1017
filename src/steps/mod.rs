//! How each kind of state is performed. Steps never print: they return a result and record events.

mod account;
pub mod agent;
mod agent_call;
mod answer_schema;
mod assignment;
pub mod command;
pub mod commit;
mod commit_hooks;
mod commit_settings;
mod consult;
mod context;
pub mod diff;
pub mod gates;
pub mod git_process;
mod halt;
mod host;
pub mod judge;
mod judged_diff;
mod prompt;
mod roles;
mod session;
pub mod together;
pub mod verdict;
mod verdict_spelling;
pub mod watching;

pub use crate::run::step_data::{
    AskData, CommitData, CriterionData, Grade, JudgeData, NoteData, StepData,
};
pub use context::{SessionTurn, StepContext};
pub use halt::{Halt, OrHalt};
pub use host::StepHost;
pub use roles::{RoleAssignments, RoleKey, named_agent};
