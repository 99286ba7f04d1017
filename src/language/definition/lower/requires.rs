//! Reads `requires`, which both a workflow and a state can have.

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::Requirement;
use crate::language::definition::node::{Node, NodeValue};

/// The limit on the states in one `any`. It keeps the checker's search for a path without evidence
/// small, and lets that search hold a set of them in a `u8`.
const MAX_ALTERNATIVES: usize = 8;

impl NodeReader {
    pub fn take_requirements(&mut self, fields: &mut MapFields) -> Vec<Requirement> {
        let Some(node) = fields.take("requires") else {
            return Vec::new();
        };
        node.items()
            .iter()
            .map(|item| self.read_requirement(item))
            .collect()
    }

    /// Reads the name of a state, or `{ any: [a, b] }`.
    fn read_requirement(&mut self, node: &Node) -> Requirement {
        if !matches!(node.value, NodeValue::Map(_)) {
            return Requirement {
                alternatives: vec![self.read_text(node, "a required state")],
            };
        }
        let mut fields = self.read_fields(Some(node.clone()), "a requirement");
        let alternatives = self.read_texts(fields.take("any"), "a required state");
        if !(1..=MAX_ALTERNATIVES).contains(&alternatives.len()) {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`any` must list 1 to {MAX_ALTERNATIVES} states"),
                "write `{ any: [a, b] }`",
            );
        }
        self.report_unknown_keys(fields, "a requirement");
        Requirement { alternatives }
    }
}
