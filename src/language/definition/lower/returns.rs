//! Reads `returns`, which names the fields that an agent or a judge must answer with.

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::field_shape::{FieldShape, ReturnedFields};
use crate::language::definition::node::{Node, NodeValue};
use crate::language::definition::value_type::ValueType;

impl NodeReader {
    /// Takes `returns`. `taken` has the fields that the state's `data` has anyway.
    pub fn take_returns(
        &mut self,
        fields: &mut MapFields,
        taken: &[(&str, ValueType)],
    ) -> ReturnedFields {
        let mut returned = ReturnedFields::new();
        for (name, node) in self.read_entries(fields.take("returns"), "`returns`") {
            if taken.iter().any(|(known, _)| *known == name.value) {
                self.report(
                    DiagnosticCode::BadName,
                    name.span,
                    format!("every verdict has `{}` already", name.value),
                    "rename the field, or remove it",
                );
            }
            returned.push((name.value, self.read_shape(node)));
        }
        returned
    }

    /// Reads the name of a type, which may end in `?`, a list of one shape, or a map of fields.
    fn read_shape(&mut self, node: Node) -> FieldShape {
        match &node.value {
            NodeValue::List(items) => {
                if let [item] = items.as_slice() {
                    return FieldShape::List(Box::new(self.read_shape(item.clone())));
                }
                self.report(
                    DiagnosticCode::BadValue,
                    node.span,
                    "this list must have one entry, which describes every item",
                    "write it as in `findings: [{ file: string, line: int }]`",
                );
                FieldShape::Value(ValueType::List)
            }
            NodeValue::Map(_) => FieldShape::Object(
                self.read_entries(Some(node), "an object")
                    .into_iter()
                    .map(|(name, node)| (name.value, self.read_shape(node)))
                    .collect(),
            ),
            _ => {
                let optional = node.as_text().and_then(|name| name.strip_suffix('?'));
                match optional.and_then(|name| name.parse().ok()) {
                    Some(value_type) => FieldShape::Optional(value_type),
                    None => FieldShape::Value(self.read_value_type(&node)),
                }
            }
        }
    }
}
