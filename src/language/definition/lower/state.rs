//! One state: its kind, its keys and its routes.

use std::collections::HashSet;

use strum::VariantNames;

use super::{Fields, Reader};
use crate::language::definition::{
    Access, CommitScope, DiagnosticCode, EachOptions, Ending, Entries, Name, Node, NodeValue,
    Outcome, Route, RouteTarget, Spanned, State, StateKind, StateKindName, ValueType,
};
use crate::util::text;

impl Reader {
    pub(super) fn states(&mut self, node: Node) -> Vec<State> {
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
            .filter_map(|item| self.state(item))
            .collect();
        let mut seen = HashSet::new();
        for name in states
            .iter()
            .map(|state| &state.name)
            .filter(|name| !seen.insert(&name.value))
        {
            self.report(
                DiagnosticCode::RepeatedKey,
                name.span,
                format!("there is already a state named `{}`", name.value),
                "rename one of them",
            );
        }
        states
    }

    fn state(&mut self, node: Node) -> Option<State> {
        let span = node.span;
        let mut fields = self.fields(Some(node), "a state");
        let Some(name) = fields.take("name").map(|name| self.text(&name, "`name`")) else {
            let hint = if fields.has_misnamed("name") {
                "its key is `name`"
            } else {
                "add `name: NAME`"
            };
            self.report(
                DiagnosticCode::MissingKey,
                span,
                "this state has no name",
                hint,
            );
            return None;
        };
        self.identifier(&name, "a state");
        if name.value.parse::<Ending>().is_ok() {
            self.report(
                DiagnosticCode::BadName,
                name.span,
                format!("`{}` is an ending, so it cannot name a state", name.value),
                "rename the state",
            );
        }
        let kind = self.kind(&name, &mut fields);
        let state = State {
            on: self
                .entries(fields.take("on"), "`on`")
                .into_iter()
                .map(|(outcome, node)| self.routes(outcome, &node, kind.as_ref()))
                .collect(),
            max: self.take_count(&mut fields, "max"),
            guard: fields.take("if").map(|guard| self.text(&guard, "`if`")),
            requires: self.requires(&mut fields),
            timeout: self.take_typed(&mut fields, "timeout", ValueType::Duration),
            idle: self.take_typed(&mut fields, "idle", ValueType::Duration),
            env: self.text_entries(fields.take("env"), "`env`"),
            once: self.take_typed(&mut fields, "once", ValueType::Bool),
            label: self.take_typed(&mut fields, "label", ValueType::String),
            expect: self.take_one_of(&mut fields, "expect", ["ok", "fail"]),
            // Keeping the name spares a second error at each route to it.
            kind: kind.clone().unwrap_or(StateKind::Set {
                vars: Entries::new(),
            }),
            name,
        };
        for (variable, _) in &state.env {
            self.identifier(variable, "an environment variable");
        }
        if let Some(kind) = kind {
            self.finish(fields, &format!("this `{}` state", kind.name()));
        }
        Some(state)
    }

    fn kind(&mut self, state: &Name, fields: &mut Fields) -> Option<StateKind> {
        let kinds: Vec<&Name> = fields
            .keys()
            .filter(|key| StateKindName::VARIANTS.contains(&key.value.as_str()))
            .collect();
        let key = match kinds[..] {
            [only] => only.clone(),
            [first, second, ..] => {
                let message = format!(
                    "`{}` is both `{}` and `{}`",
                    state.value, first.value, second.value
                );
                self.report(
                    DiagnosticCode::StateKind,
                    second.span,
                    message,
                    "a state does one thing: split it in two",
                );
                return None;
            }
            [] => {
                let misspelt = fields.keys().find_map(|key| {
                    Some((
                        key.span,
                        text::nearest(&key.value, StateKindName::VARIANTS.iter().copied())?,
                    ))
                });
                let (span, hint) = match misspelt {
                    Some((span, kind)) => (span, format!("did you mean `{kind}`?")),
                    None => (
                        state.span,
                        format!("give it one of: {}", StateKindName::VARIANTS.join(", ")),
                    ),
                };
                self.report(
                    DiagnosticCode::StateKind,
                    span,
                    format!("`{}` does not say what it does", state.value),
                    hint,
                );
                return None;
            }
        };
        let what = format!("`{}`", key.value);
        let Some(main) = fields
            .take(
                StateKindName::VARIANTS
                    .iter()
                    .find(|kind| **kind == key.value)?,
            )
            .filter(|main| main.as_text() != Some(""))
        else {
            self.report(
                DiagnosticCode::BadValue,
                key.span,
                format!("{what} is empty"),
                "give it a value",
            );
            return None;
        };
        Some(match key.value.parse().ok()? {
            StateKindName::Run => StateKind::Run {
                command: self.command(&main),
                output: self.take_one_of(fields, "output", ["text", "json"]),
                access: self.access(fields),
            },
            StateKindName::Agent => StateKind::Agent {
                prompt: self.text_node(&main, &what),
                role: self.role(fields),
                returns: self
                    .entries(fields.take("returns"), "`returns`")
                    .into_iter()
                    .map(|(field, node)| (field, self.value_type(&node)))
                    .collect(),
                patience: self.take_count(fields, "patience"),
                is_optional: self.says(fields, "optional", ["false", "true"]),
                access: self.access(fields),
            },
            StateKindName::Judge => StateKind::Judge {
                prompt: self.text_node(&main, &what),
                role: self.role(fields),
                rubric: fields.take("rubric"),
            },
            StateKindName::Commit => StateKind::Commit {
                message: self.text_node(&main, &what),
                trailers: self.trailers(fields),
                scope: if self.says(fields, "only", ["work", "vault"]) {
                    CommitScope::Vault
                } else {
                    CommitScope::Work
                },
            },
            StateKindName::Ask => {
                let is_open = self.says(fields, "answer", ["choice", "text"]);
                StateKind::Ask {
                    question: self.text_node(&main, &what),
                    choices: if is_open {
                        Vec::new()
                    } else {
                        self.choices(fields, &key)
                    },
                    is_open,
                }
            }
            StateKindName::Call => StateKind::Call {
                workflow: self.text(&main, &what),
                with: self.entries(fields.take("with"), "`with`"),
                each: self.each(fields),
            },
            StateKindName::Use => StateKind::Use {
                action: self.text(&main, &what),
                with: self.entries(fields.take("with"), "`with`"),
            },
            StateKindName::Set => StateKind::Set {
                vars: self.entries(Some(main), &what),
            },
        })
    }

    fn command(&mut self, node: &Node) -> Node {
        let NodeValue::List(words) = &node.value else {
            return self.text_node(node, "`run`");
        };
        if words.is_empty() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                "`run` is empty",
                "name a program",
            );
        }
        Node::new(
            NodeValue::List(
                words
                    .iter()
                    .map(|word| self.text_node(word, "an argument"))
                    .collect(),
            ),
            node.span,
        )
    }

    fn access(&mut self, fields: &mut Fields) -> Access {
        Access {
            protect: self.take_globs(fields, "protect"),
            readonly: self.take_typed(fields, "readonly", ValueType::Bool),
        }
    }

    fn role(&mut self, fields: &mut Fields) -> Option<Name> {
        let role = self.text(&fields.take("role")?, "`role`");
        self.identifier(&role, "a role");
        Some(role)
    }

    fn text_entries(&mut self, node: Option<Node>, what: &str) -> Entries {
        self.entries(node, what)
            .into_iter()
            .map(|(key, node)| (key, self.text_node(&node, "this value")))
            .collect()
    }

    fn trailers(&mut self, fields: &mut Fields) -> Entries {
        let trailers = self.text_entries(fields.take("trailers"), "`trailers`");
        for (key, _) in &trailers {
            if key.value.to_lowercase().starts_with("loop-") {
                self.report(
                    DiagnosticCode::BadName,
                    key.span,
                    "only the engine writes `Loop-*` trailers",
                    "remove it; list the checks under `requires` instead",
                );
            } else if key.value.is_empty()
                || !key
                    .value
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-')
            {
                self.report(
                    DiagnosticCode::BadName,
                    key.span,
                    format!("`{}` cannot name a trailer", key.value),
                    "use letters, digits and `-`",
                );
            }
        }
        trailers
    }

    fn choices(&mut self, fields: &mut Fields, key: &Name) -> Vec<Name> {
        let choices: Vec<Name> = fields
            .take("choices")
            .iter()
            .flat_map(Node::items)
            .map(|choice| self.text(choice, "a choice"))
            .collect();
        for choice in choices.iter().filter(|choice| {
            !matches!(
                Outcome::from(choice.value.clone()),
                Outcome::Choice(_) | Outcome::Ok | Outcome::Fail
            )
        }) {
            self.report(
                DiagnosticCode::BadName,
                choice.span,
                format!("`{}` is one of the engine's own outcomes", choice.value),
                "rename the choice",
            );
        }
        if choices.is_empty() {
            ["yes", "no"]
                .map(|choice| Name::new(choice.into(), key.span))
                .into()
        } else {
            choices
        }
    }

    fn each(&mut self, fields: &mut Fields) -> Option<EachOptions> {
        let items = fields.take("each");
        let each = EachOptions {
            stop_after: self.take_count(fields, "stop_after"),
            parallel: self.take_count(fields, "parallel"),
            from: self.take_typed(fields, "from", ValueType::String),
            then: fields.take("then").map(|then| self.text(&then, "`then`")),
            tries: self.take_count(fields, "tries"),
            items: items.clone().unwrap_or(Node::null(Default::default())),
        };
        let span = |node: &Option<Node>| node.as_ref().map(|node| node.span);
        for (key, place, needed, is_there) in [
            (
                "stop_after",
                span(&each.stop_after),
                "each",
                items.is_some(),
            ),
            ("parallel", span(&each.parallel), "each", items.is_some()),
            (
                "then",
                each.then.as_ref().map(|then| then.span),
                "each",
                items.is_some(),
            ),
            (
                "from",
                span(&each.from),
                "parallel",
                each.parallel.is_some(),
            ),
            ("tries", span(&each.tries), "then", each.then.is_some()),
        ] {
            if let Some(place) = place.filter(|_| !is_there) {
                self.report(
                    DiagnosticCode::MissingKey,
                    place,
                    format!("`{key}` needs `{needed}`"),
                    format!("add `{needed}`, or remove `{key}`"),
                );
            }
        }
        items.map(|_| each)
    }

    fn routes(
        &mut self,
        outcome: Name,
        node: &Node,
        kind: Option<&StateKind>,
    ) -> (Spanned<Outcome>, Vec<Route>) {
        let routes: Vec<Route> = node
            .items()
            .iter()
            .filter_map(|item| self.route(item))
            .collect();
        if routes.len() == node.items().len() {
            match routes
                .iter()
                .position(|route| route.guard.is_none())
                .map(|unguarded| routes.get(unguarded + 1))
            {
                None => self.report(
                    DiagnosticCode::MissingRoute,
                    outcome.span,
                    format!("`{}` may lead nowhere", outcome.value),
                    if outcome.value.contains(':') {
                        "put a space after the colon"
                    } else {
                        "end with a target that has no `if`"
                    },
                ),
                Some(Some(dead)) => self.report(
                    DiagnosticCode::Unreachable,
                    dead.to.span,
                    "this route is never tried",
                    "put the one without `if` last",
                ),
                Some(None) => {}
            }
        }
        let named = if matches!(kind, Some(StateKind::Ask { .. })) {
            Outcome::of_choice(&outcome.value)
        } else {
            outcome.value.into()
        };
        (Spanned::new(named, outcome.span), routes)
    }

    fn route(&mut self, node: &Node) -> Option<Route> {
        let (guard, to) = match node.value {
            NodeValue::Map(_) => {
                let mut fields = self.fields(Some(node.clone()), "a route");
                let taken = (
                    fields.take("if").map(|guard| self.text(&guard, "`if`")),
                    fields.take("to"),
                );
                if taken.1.is_none() && fields.keys().next().is_none() {
                    self.report(
                        DiagnosticCode::MissingKey,
                        node.span,
                        "this route has no target",
                        "add `to: STATE`",
                    );
                }
                self.finish(fields, "a route");
                taken
            }
            _ => (None, Some(node.clone())),
        };
        let to = self.text(&to?, "a target");
        let target = to
            .value
            .parse()
            .map_or(RouteTarget::State(to.value), RouteTarget::End);
        Some(Route {
            guard,
            to: Spanned::new(target, to.span),
        })
    }
}
