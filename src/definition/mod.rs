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
pub use diagnostic::{Code, Diagnostic, Finding, Severity};
pub use library::{Library, Origin, TEST_SUFFIX, builtin_path, engine_prompt, tests_of};
pub use load::{Bundle, Loaded, Parsed, Sources, load};
pub use model::{
    Access, CommitScope, Defaults, Each, Ending, Input, JUDGE_ROLE, Kind, KindName, Occasion, Outcome, Requirement,
    Route, State, Target, WORKER_ROLE, Workflow,
};
pub use node::{Entries, Name, Node, Shape, Span, Spanned};
pub use value_type::ValueType;
pub use yaml::parse as parse_yaml;

use crate::limits;

/// The file's name picks the format. A workflow that comes with diagnostics may be incomplete.
pub fn parse(file: &str, source: &str) -> (Option<Workflow>, Vec<Diagnostic>) {
    let path = std::path::Path::new(file.trim_start_matches(library::BUILTIN_PREFIX));
    let is_kdl = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("kdl"));
    match if is_kdl { kdl::parse(source) } else { yaml::parse(source) } {
        Err(diagnostic) => (None, vec![diagnostic]),
        Ok(root) if root.depth() > limits::NESTING => (
            None,
            vec![Diagnostic::new(
                Code::TooLarge,
                root.span,
                format!("values are nested more than {} deep", limits::NESTING),
                "flatten them",
            )],
        ),
        Ok(root) => {
            let (workflow, diagnostics) = lower::lower(root, &path.file_stem().unwrap_or_default().to_string_lossy());
            (Some(workflow), diagnostics)
        }
    }
}
