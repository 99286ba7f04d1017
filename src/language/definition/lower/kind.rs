//! Reads what a state does, and the keys that only that kind of state has.

use strum::VariantNames;

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::config::AgentSpec;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::{
    CommitScope, FileAccess, ITEM_TRAILER, JudgeOptions, Outcome, PassesNeeded, StateKind,
    StateKindName, VERDICT_FIELDS,
};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::{Span, Spanned};
use crate::language::definition::value_type::ValueType;
use crate::language::template;
use crate::util::text;

impl NodeReader {
    /// Takes the key that says what the state does, and the keys that go with it. Returns `None`
    /// unless there is exactly one such key and it has a value.
    pub fn take_kind(
        &mut self,
        fields: &mut MapFields,
        state_name: &SpannedString,
    ) -> Option<StateKind> {
        let key = self.find_kind_key(fields, state_name)?;
        let what = format!("`{}`", key.value);
        let value = fields.take(key.value.into());
        let Some(value) = value.filter(|value| value.as_text() != Some("")) else {
            self.report(
                DiagnosticCode::BadValue,
                key.span,
                format!("{what} is empty"),
                "give it a value",
            );
            return None;
        };
        Some(match key.value {
            StateKindName::Run => StateKind::Run {
                command: self.read_command(&value),
                output: self.take_one_of(fields, "output", ["text", "json"]),
                is_sandboxed: self.take_keyword(fields, "sandbox", ["true", "false"])
                    != Some("false"),
                access: self.take_access(fields),
            },
            StateKindName::Agent => StateKind::Agent {
                prompt: self.read_template(&value, &what),
                role: self.take_role(fields),
                returns: self.take_returns(fields, &[]),
                patience: self.take_count(fields, "patience"),
                is_optional: self.take_keyword(fields, "optional", ["false", "true"])
                    == Some("true"),
                consult: self.take_queries(fields),
                access: self.take_access(fields),
            },
            StateKindName::Judge => StateKind::Judge(JudgeOptions {
                prompt: self.read_template(&value, &what),
                role: self.take_role(fields),
                rubric: fields.take("rubric"),
                since: self.take_typed(fields, "since", ValueType::String),
                commits: self.take_commits(fields),
                returns: self.take_returns(fields, &VERDICT_FIELDS),
            }),
            StateKindName::Together => StateKind::Together {
                members: self.read_members(value),
                need: self.take_need(fields),
            },
            StateKindName::Commit => self.take_commit(fields, &value, key.span),
            StateKindName::Ask => {
                let answer = self.take_keyword(fields, "answer", ["choice", "text"]);
                let is_open = answer == Some("text");
                StateKind::Ask {
                    question: self.read_template(&value, &what),
                    choices: if is_open {
                        Vec::new()
                    } else {
                        self.take_choices(fields, key.span)
                    },
                    is_open,
                }
            }
            StateKindName::Call => StateKind::Call {
                workflow: self.read_text(&value, &what),
                with: self.read_entries(fields.take("with"), "`with`"),
                each: self.take_each_options(fields),
                agents: self.take_agents(fields),
            },
            StateKindName::Use => StateKind::Use {
                action: self.read_text(&value, &what),
                with: self.read_entries(fields.take("with"), "`with`"),
            },
            StateKindName::Set => StateKind::Set {
                vars: self.read_entries(Some(value), &what),
            },
        })
    }

    fn find_kind_key(
        &mut self,
        fields: &MapFields,
        state_name: &SpannedString,
    ) -> Option<Spanned<StateKindName>> {
        let mut kinds = fields
            .remaining_keys()
            .filter_map(|key| Some(Spanned::new(key.value.parse().ok()?, key.span)));
        let Some(first) = kinds.next() else {
            self.report_missing_kind(fields, state_name);
            return None;
        };
        if let Some(second) = kinds.next() {
            let name = &state_name.value;
            self.report(
                DiagnosticCode::StateKind,
                second.span,
                format!("`{name}` is both `{}` and `{}`", first.value, second.value),
                "a state does one thing: split it in two",
            );
            return None;
        }
        Some(first)
    }

    fn report_missing_kind(&mut self, fields: &MapFields, state_name: &SpannedString) {
        let message = format!("`{}` does not say what it does", state_name.value);
        let kinds = StateKindName::VARIANTS;
        for key in fields.remaining_keys() {
            if let Some(kind) = text::closest_match(&key.value, kinds.iter().copied()) {
                let hint = format!("did you mean `{kind}`?");
                self.report(DiagnosticCode::StateKind, key.span, message, hint);
                return;
            }
        }
        let hint = format!("give it one of: {}", kinds.join(", "));
        self.report(DiagnosticCode::StateKind, state_name.span, message, hint);
    }

    /// Reads a shell script, or a list of a program and its arguments.
    fn read_command(&mut self, node: &Node) -> Node {
        let NodeValue::List(words) = &node.value else {
            return self.read_template(node, "`run`");
        };
        if words.is_empty() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                "`run` is empty",
                "name a program",
            );
        }
        let words = words
            .iter()
            .map(|word| self.read_template(word, "an argument"))
            .collect();
        Node::new(NodeValue::List(words), node.span)
    }

    /// Takes the keys of a `commit` state, whose own key is at `span`.
    fn take_commit(&mut self, fields: &mut MapFields, message: &Node, span: Span) -> StateKind {
        let message = self.read_template(message, "`commit`");
        let trailers = self.take_trailers(fields);
        let scope = match self.take_keyword(fields, "only", ["work", "vault"]) {
            Some("vault") => CommitScope::Vault,
            _ => CommitScope::Work,
        };
        let is_deferred = self.take_keyword(fields, "defer", ["false", "true"]) == Some("true");
        if is_deferred && (scope == CommitScope::Work || !trailers.is_empty()) {
            self.report(
                DiagnosticCode::BadValue,
                span,
                "only a commit of the vault, with no trailers, can be deferred",
                "give it `only: vault` and no `trailers`, or remove `defer`",
            );
        }
        StateKind::Commit {
            message,
            trailers,
            scope,
            is_deferred,
        }
    }

    /// Takes `consult`, which is one text or a list of them.
    fn take_queries(&mut self, fields: &mut MapFields) -> Option<Node> {
        let node = fields.take("consult")?;
        let queries = node
            .items()
            .iter()
            .map(|query| self.read_template(query, "a text to search for"))
            .collect();
        Some(Node::new(NodeValue::List(queries), node.span))
    }

    fn take_access(&mut self, fields: &mut MapFields) -> FileAccess {
        FileAccess {
            protect: self.take_globs(fields, "protect"),
            readonly: self.take_typed(fields, "readonly", ValueType::Bool),
        }
    }

    fn take_role(&mut self, fields: &mut MapFields) -> Option<Node> {
        let role = self.take_text(fields, "role")?;
        if !template::is_template(&role.value) {
            self.check_identifier(&role, "a role");
        }
        Some(Node::new(NodeValue::Text(role.value), role.span))
    }

    /// Takes a judge's `commits`, which is one commit or a list of them.
    fn take_commits(&mut self, fields: &mut MapFields) -> Option<Node> {
        let node = fields.take("commits")?;
        // KDL writes an empty list and an empty map in the same way.
        let is_empty = matches!(&node.value, NodeValue::Map(entries) if entries.is_empty());
        let items = if is_empty { &[] } else { node.items() };
        let commits = items
            .iter()
            .map(|item| self.read_template(item, "a commit"));
        Some(Node::new(NodeValue::List(commits.collect()), node.span))
    }

    fn take_need(&mut self, fields: &mut MapFields) -> PassesNeeded {
        let Some(word) = self.take_text(fields, "need") else {
            return PassesNeeded::All;
        };
        word.value.parse().unwrap_or_else(|_| {
            self.report(
                DiagnosticCode::BadValue,
                word.span,
                format!("`need` cannot be `{}`", word.value),
                text::suggest(&word.value, PassesNeeded::VARIANTS.iter().copied()),
            );
            PassesNeeded::All
        })
    }

    /// Takes the `agents` of a `call`, which names one agent for each of some roles.
    fn take_agents(&mut self, fields: &mut MapFields) -> MapEntries {
        let agents = self.read_template_entries(fields.take("agents"), "`agents`");
        for (role, agent) in &agents {
            self.check_identifier(role, "a role");
            if let Some(spec) = agent.as_text().filter(|spec| !template::is_template(spec))
                && let Err(error) = spec.parse::<AgentSpec>()
            {
                let hint = format!("write {}", AgentSpec::syntax());
                self.report(DiagnosticCode::BadValue, agent.span, error, hint);
            }
        }
        agents
    }

    fn take_trailers(&mut self, fields: &mut MapFields) -> MapEntries {
        let trailers = self.read_template_entries(fields.take("trailers"), "`trailers`");
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        for (key, _) in &trailers {
            if key.value.to_lowercase().starts_with("loop-") && key.value != ITEM_TRAILER {
                self.report(
                    DiagnosticCode::BadName,
                    key.span,
                    "only the engine writes `Loop-*` trailers",
                    "remove it; list the checks under `requires` instead",
                );
            } else if key.value.is_empty() || !key.value.chars().all(is_allowed) {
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

    /// Takes the choices of an `ask`. If it lists none, they are `yes` and `no`, at `ask_span`.
    fn take_choices(&mut self, fields: &mut MapFields, ask_span: Span) -> Vec<SpannedString> {
        let choices = self.read_texts(fields.take("choices"), "a choice");
        if choices.is_empty() {
            return vec![
                SpannedString::new("yes".into(), ask_span),
                SpannedString::new("no".into(), ask_span),
            ];
        }
        for choice in &choices {
            let outcome = Outcome::from(choice.value.as_str());
            if !matches!(outcome, Outcome::Choice(_) | Outcome::Ok | Outcome::Fail) {
                self.report(
                    DiagnosticCode::BadName,
                    choice.span,
                    format!("`{}` is one of the engine's own outcomes", choice.value),
                    "rename the choice",
                );
            }
        }
        choices
    }
}
