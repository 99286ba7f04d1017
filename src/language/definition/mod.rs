//! Workflow files, in YAML or KDL, as one model with source spans.

mod action;
mod diagnostic;
mod kdl;
mod kdl_guard;
mod library;
mod load;
mod lower;
mod model;
mod node;
mod value_type;
mod yaml;

pub use action::Action;
pub use diagnostic::{Diagnostic, DiagnosticCode, LocatedDiagnostic, Severity};
pub use library::{Library, TEST_SUFFIX, WorkflowOrigin, builtin_path, engine_prompt, tests_of};
pub use load::{Bundle, LoadedBundle, ParsedWorkflow, Sources, load};
pub use model::{
    Access, CommitScope, Defaults, EachOptions, Ending, InputDefinition, JUDGE_ROLE, Outcome,
    Requirement, Route, RouteTarget, State, StateKind, StateKindName, WORKER_ROLE, WhenEvent,
    Workflow,
};
pub use node::{Entries, Name, Node, NodeValue, Span, Spanned};
pub use value_type::ValueType;
pub use yaml::parse as parse_yaml;

use crate::util::limits;

/// The file's name picks the format. A workflow that comes with diagnostics may be incomplete.
pub fn parse(file: &str, source: &str) -> (Option<Workflow>, Vec<Diagnostic>) {
    let path = std::path::Path::new(file.trim_start_matches(library::BUILTIN_PREFIX));
    let is_kdl = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("kdl"));
    match if is_kdl {
        kdl::parse(source)
    } else {
        yaml::parse(source)
    } {
        Err(diagnostic) => (None, vec![diagnostic]),
        Ok(root) if root.depth() > limits::NESTING => (
            None,
            vec![Diagnostic::new(
                DiagnosticCode::TooLarge,
                root.span,
                format!("values are nested more than {} deep", limits::NESTING),
                "flatten them",
            )],
        ),
        Ok(root) => {
            let (workflow, diagnostics) = lower::lower(
                root,
                &path.file_stem().unwrap_or_default().to_string_lossy(),
            );
            (Some(workflow), diagnostics)
        }
    }
}
