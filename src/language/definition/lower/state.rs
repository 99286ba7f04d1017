//! Reads the list of states, and the keys that every kind of state has.

use std::collections::HashSet;

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::{Ending, State, StateKind};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::Span;
use crate::language::definition::value_type::ValueType;

/// The most checks that one `together` state may run at once.
const MAX_MEMBERS: usize = 16;

/// Where a state is written, which decides the keys that it may have.
#[derive(Clone, Copy, PartialEq)]
enum StatePlace {
    States,
    Finally,
    Together,
}

impl StatePlace {
    fn key(self) -> &'static str {
        match self {
            Self::States => "states",
            Self::Finally => "finally",
            Self::Together => "together",
        }
    }

    /// Returns the keys that a state may not have here, and what to do instead.
    fn forbidden_keys(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::States => (&[], ""),
            Self::Finally => (
                &["on", "max", "requires", "patience"],
                "these states run once and in order; choose among them with `if`",
            ),
            Self::Together => (
                &[
                    "on", "max", "requires", "if", "once", "label", "expect", "protect", "readonly",
                ],
                "each of these checks runs, and may change no file; put `on`, `max` and the like \
                 beside `together`",
            ),
        }
    }
}

impl NodeReader {
    /// Reads `states` and `finally` as one list.
    pub fn read_all_states(&mut self, states: Option<Node>, finals: Option<Node>) -> Vec<State> {
        let mut all = Vec::new();
        for (node, place) in [(states, StatePlace::States), (finals, StatePlace::Finally)] {
            all.extend(
                node.into_iter()
                    .flat_map(|node| self.read_states(node, place)),
            );
        }
        let mut seen = HashSet::new();
        for State { name, .. } in all.iter().flat_map(State::and_members) {
            if !seen.insert(&name.value) {
                self.report(
                    DiagnosticCode::RepeatedKey,
                    name.span,
                    format!("there is already a state named `{}`", name.value),
                    "rename one of them",
                );
            }
        }
        all
    }

    /// Reads the checks of a `together` state.
    pub fn read_members(&mut self, node: Node) -> Vec<State> {
        let span = node.span;
        let earlier_mistakes = self.diagnostics.len();
        let members = self.read_states(node, StatePlace::Together);
        if self.diagnostics.len() > earlier_mistakes {
            return members;
        }
        if !(1..=MAX_MEMBERS).contains(&members.len()) {
            self.report(
                DiagnosticCode::BadValue,
                span,
                format!("`together` must list 1 to {MAX_MEMBERS} states"),
                "list the `judge` and `run` states that are to run at once",
            );
        }
        for member in &members {
            if !matches!(member.kind, StateKind::Judge(_) | StateKind::Run { .. }) {
                self.report(
                    DiagnosticCode::StateKind,
                    member.span(),
                    format!("`{}` cannot run beside others", member.name.value),
                    "only `judge` and `run` states can; for other work, use `each` and `parallel`",
                );
            }
        }
        members
    }

    fn read_states(&mut self, node: Node, place: StatePlace) -> Vec<State> {
        let NodeValue::List(items) = node.value else {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{}` must be a list", place.key()),
                "start each state with `- name: NAME`",
            );
            return Vec::new();
        };
        items
            .into_iter()
            .filter_map(|item| self.read_state(item, place))
            .collect()
    }

    fn report_forbidden_keys(&mut self, fields: &MapFields, place: StatePlace) {
        let (forbidden, hint) = place.forbidden_keys();
        for key in fields.remaining_keys() {
            if forbidden.contains(&key.value.as_str()) {
                let message = format!("a state under `{}` has no `{}`", place.key(), key.value);
                self.report(DiagnosticCode::UnknownKey, key.span, message, hint);
            }
        }
    }

    /// Reads one state. Returns `None` if it has no name.
    fn read_state(&mut self, node: Node, place: StatePlace) -> Option<State> {
        let span = node.span;
        let mut fields = self.read_fields(Some(node), "a state");
        let name = self.take_state_name(&mut fields, span)?;
        self.report_forbidden_keys(&fields, place);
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
            is_final: place == StatePlace::Finally,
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
