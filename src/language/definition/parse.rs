//! Turns the text of one workflow file into a `Workflow`.

use super::diagnostic::{Diagnostic, DiagnosticCode};
use super::model::Workflow;
use super::node::Node;
use super::{file_key, kdl, lower, yaml};
use crate::util::limits;

/// Parses `source` as KDL if the name `file` ends in `.kdl`, and as YAML otherwise.
///
/// There is no workflow if the text cannot be read at all. A workflow that comes with diagnostics
/// may be incomplete.
pub fn parse(file: &str, source: &str) -> (Option<Workflow>, Vec<Diagnostic>) {
    let path = file_key::path_of(file);
    match parse_tree(file, source) {
        Ok(root) => {
            let file_stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let (workflow, diagnostics) = lower::lower(root, &file_stem);
            (Some(workflow), diagnostics)
        }
        Err(diagnostic) => (None, vec![diagnostic]),
    }
}

fn parse_tree(file: &str, source: &str) -> Result<Node, Diagnostic> {
    let root = if file_key::is_kdl(file) {
        kdl::parse(source)?
    } else {
        yaml::parse(source)?
    };
    if root.depth() > limits::NESTING_DEPTH {
        return Err(Diagnostic::new(
            DiagnosticCode::TooLarge,
            root.span,
            format!("values are nested more than {} deep", limits::NESTING_DEPTH),
            "flatten them",
        ));
    }
    Ok(root)
}
