//! Reads the list of states, and the keys that every kind of state has.

use std::collections::HashSet;

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::{Ending, State, StateKind};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::Span;
use crate::language::definition::value_type::ValueType;

impl NodeReader {
    pub fn read_states(&mut self, node: Node) -> Vec<State> {
        let NodeValue::List(items) = node.value else {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                "`states` must be a list",
                "start each state with `- name: NAME`",
            );
            return Vec::new();
        };
        let states: Vec<State> = items
            .into_iter()
            .filter_map(|item| self.read_state(item))
            .collect();
        let mut seen = HashSet::new();
        for State { name, .. } in &states {
            if !seen.insert(&name.value) {
                self.report(
                    DiagnosticCode::RepeatedKey,
                    name.span,
                    format!("there is already a state named `{}`", name.value),
                    "rename one of them",
                );
            }
        }
        states
    }

    /// Reads one state. Returns `None` if it has no name.
    fn read_state(&mut self, node: Node) -> Option<State> {
        let span = node.span;
        let mut fields = self.read_fields(Some(node), "a state");
        let name = self.take_state_name(&mut fields, span)?;
        let kind = self.take_kind(&mut fields, &name);
        let kind_name = kind.as_ref().map(StateKind::name);
        let state = State {
            name,
            // A state of unknown kind is kept as an empty `set`. Otherwise every route to it would
            // be reported as a second mistake.
            kind: kind.unwrap_or(StateKind::Set {
                vars: MapEntries::new(),
            }),
            on: self.take_routes(&mut fields, kind_name),
            max: self.take_count(&mut fields, "max"),
            guard: self.take_text(&mut fields, "if"),
            requires: self.take_requirements(&mut fields),
            timeout: self.take_typed(&mut fields, "timeout", ValueType::Duration),
            idle: self.take_typed(&mut fields, "idle", ValueType::Duration),
            env: self.read_template_entries(fields.take("env"), "`env`"),
            once: self.take_typed(&mut fields, "once", ValueType::Bool),
            label: self.take_typed(&mut fields, "label", ValueType::String),
            expect: self.take_one_of(&mut fields, "expect", ["ok", "fail"]),
        };
        for (variable, _) in &state.env {
            self.check_identifier(variable, "an environment variable");
        }
        // The kind decides which other keys are valid.
        if let Some(kind_name) = kind_name {
            self.report_unknown_keys(fields, &format!("this `{kind_name}` state"));
        }
        Some(state)
    }

    fn take_state_name(
        &mut self,
        fields: &mut MapFields,
        state_span: Span,
    ) -> Option<SpannedString> {
        let Some(name) = self.take_text(fields, "name") else {
            let hint = if fields.has_misnamed("name") {
                "its key is `name`"
            } else {
                "add `name: NAME`"
            };
            self.report(
                DiagnosticCode::MissingKey,
                state_span,
                "this state has no name",
                hint,
            );
            return None;
        };
        self.check_identifier(&name, "a state");
        if name.value.parse::<Ending>().is_ok() {
            self.report(
                DiagnosticCode::BadName,
                name.span,
                format!("`{}` is an ending, so it cannot name a state", name.value),
                "rename the state",
            );
        }
        Some(name)
    }
}
