//! Reads workflow files, in YAML or KDL, into one model that remembers where each value came from.
//!
//! A file goes through three stages. `yaml` or `kdl` turns its text into a tree of [`Node`]s,
//! `lower` turns the tree into a [`Workflow`], and [`load()`] repeats both for every workflow that
//! it calls. `language::check` then decides whether the result may run.

mod action;
mod builtin;
mod bundle;
mod diagnostic;
mod field_shape;
mod file_key;
mod kdl;
mod kdl_hints;
mod library;
mod load;
mod lower;
mod model;
mod node;
mod parse;
mod span;
mod value_type;
mod yaml;

pub use action::{Action, ActionArgument, ActionDataField, ActionSignature};
pub use builtin::engine_prompt;
pub use bundle::{SourceBundle, WorkflowSource};
pub use diagnostic::{Diagnostic, DiagnosticCode, LocatedDiagnostic, Severity};
pub use field_shape::{FieldShape, ReturnedFields, read_returned_fields};
pub use file_key::{TEST_FILE_SUFFIX, builtin_path, test_file_key};
pub use library::{WorkflowLibrary, WorkflowOrigin};
pub use load::{LoadedBundle, ParsedWorkflow, load};
pub use model::{
    BUDGET_KEYS, CommitScope, EachOptions, Ending, ITEM_TRAILER, InputDefinition, JUDGE_ROLE,
    JudgeOptions, Outcome, PassesNeeded, Requirement, Route, RouteTarget, State, StateKind,
    StateKindName, VERDICT_FIELDS, WORKER_ROLE, WhenEvent, Workflow,
};
pub use node::{MapEntries, Node, NodeValue, SpannedString};
pub use parse::parse;
pub use span::Span;
pub use value_type::ValueType;
pub use yaml::parse as parse_yaml;
