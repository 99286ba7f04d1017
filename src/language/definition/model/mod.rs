//! A workflow as it was written. The names in it are not yet known to exist.
//!
//! A field that is a `Node` may be a template, and is evaluated during the run. A field of any
//! other type is fixed once the file has been parsed.

mod each;
mod judge;
mod route;
mod state;
mod workflow;

pub use each::{BUDGET_KEYS, EachOptions};
pub use judge::{JudgeOptions, PassesNeeded, VERDICT_FIELDS};
pub use route::{Ending, Outcome, Route, RouteTarget};
pub use state::{
    CommitScope, FileAccess, ITEM_TRAILER, JUDGE_ROLE, Requirement, State, StateKind,
    StateKindName, WORKER_ROLE,
};
pub use workflow::{InputDefinition, Precondition, WhenEvent, Workflow, WorkflowDefaults};
