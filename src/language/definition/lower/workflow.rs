//! Reads the top-level keys of a workflow.

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::config::AgentChain;
use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::model::{
    BUDGET_KEYS, InputDefinition, Precondition, WhenEvent, Workflow, WorkflowDefaults,
};
use crate::language::definition::node::{Node, SpannedString};
use crate::language::definition::span::Span;
use crate::language::definition::value_type::ValueType;

const LANGUAGE_VERSION: &str = "1";
const AGENT_ERRORS_KEYS: [(&str, ValueType); 2] =
    [("max", ValueType::Int), ("wait", ValueType::Duration)];
const WHEN_KEYS: [(&str, WhenEvent); 2] = [
    ("paused", WhenEvent::Paused),
    ("agent_error", WhenEvent::AgentError),
];

/// Reads a workflow from its tree. A workflow with no `name` is named `file_stem`.
pub fn lower(root: Node, file_stem: &str) -> (Workflow, Vec<Diagnostic>) {
    let mut reader = NodeReader::default();
    let workflow = reader.read_workflow(root, file_stem);
    (workflow, reader.diagnostics)
}

impl NodeReader {
    fn read_workflow(&mut self, root: Node, file_stem: &str) -> Workflow {
        let mut fields = self.read_fields(Some(root), "a workflow");
        self.check_version(fields.take("version"));
        let name = self.take_text(&mut fields, "name");
        let description = self.take_text(&mut fields, "description");
        let states = self.take_state_list(&mut fields);
        let workflow = Workflow {
            name: name.map_or_else(|| file_stem.to_owned(), |name| name.value),
            description: description.map(|text| text.value).unwrap_or_default(),
            inputs: self
                .read_entries(fields.take("inputs"), "`inputs`")
                .into_iter()
                .map(|(name, node)| self.read_input(name, node))
                .collect(),
            inputs_from: self.take_typed(&mut fields, "inputs_from", ValueType::String),
            defaults: self.read_defaults(fields.take("defaults")),
            outputs: self.read_entries(fields.take("outputs"), "`outputs`"),
            named_values: self.read_entries(fields.take("let"), "`let`"),
            preconditions: self.read_preconditions(fields.take("refuse")),
            states: self.read_all_states(states, fields.take("finally")),
            requires: self.take_requirements(&mut fields),
            protect: self.take_globs(&mut fields, "protect"),
            records: self.take_globs(&mut fields, "records"),
            scratch: self.take_globs(&mut fields, "scratch"),
            budget: self.read_settings(fields.take("budget"), "`budget`", &BUDGET_KEYS),
            when: self.read_when(fields.take("when")),
        };
        self.report_unknown_keys(fields, "a workflow");
        workflow
    }

    fn check_version(&mut self, version: Option<Node>) {
        if let Some(version) = version
            && version.as_text() != Some(LANGUAGE_VERSION)
        {
            self.report(
                DiagnosticCode::Version,
                version.span,
                "this loopcraft reads language version 1",
                "write `version: 1`, or upgrade loopcraft",
            );
        }
    }

    /// Takes the value of `states`, and reports it if it is missing or empty.
    fn take_state_list(&mut self, fields: &mut MapFields) -> Option<Node> {
        let states = fields.take("states");
        let is_missing = match &states {
            Some(states) => states.items().is_empty(),
            // A misnamed key is reported as unknown, and one mistake should give one diagnostic.
            None => !fields.has_misnamed("states"),
        };
        if is_missing {
            self.report(
                DiagnosticCode::MissingKey,
                Span::default(),
                "the workflow has no states",
                "add one, as in `states: [{name: test, run: make test}]`",
            );
        }
        states
    }

    /// Reads an input, which is written as a map or as only its description.
    fn read_input(&mut self, name: SpannedString, node: Node) -> InputDefinition {
        self.check_identifier(&name, "an input");
        if let Some(description) = node.as_text() {
            return InputDefinition {
                name,
                description: description.to_owned(),
                value_type: ValueType::String,
                default: None,
                choices: None,
                is_live: false,
            };
        }
        let mut fields = self.read_fields(Some(node), "an input");
        let description = self.take_text(&mut fields, "description");
        let value_type = match fields.take("type") {
            Some(node) => self.read_value_type(&node),
            None => ValueType::String,
        };
        let input = InputDefinition {
            name,
            description: description.map(|text| text.value).unwrap_or_default(),
            value_type,
            default: self.take_typed(&mut fields, "default", value_type),
            choices: fields.take("choices"),
            is_live: self.take_live(&mut fields, value_type),
        };
        self.report_unknown_keys(fields, "an input");
        input
    }

    fn take_live(&mut self, fields: &mut MapFields, value_type: ValueType) -> bool {
        let Some(node) = fields.take("live") else {
            return false;
        };
        let Some(is_live) = node.to_json().as_bool() else {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                "`live` must be true or false",
                "write `live: true`",
            );
            return false;
        };
        if is_live && value_type != ValueType::String {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                "only a string input can be live",
                "remove `live` or `type`",
            );
            return false;
        }
        is_live
    }

    fn read_defaults(&mut self, node: Option<Node>) -> WorkflowDefaults {
        let mut fields = self.read_fields(node, "`defaults`");
        let defaults = WorkflowDefaults {
            agents: self.read_entries(fields.take("agents"), "`agents`"),
            worktree: fields.take("worktree"),
            branch: self.take_typed(&mut fields, "branch", ValueType::String),
            setup: self.take_typed(&mut fields, "setup", ValueType::Bool),
            temporary: self.take_typed(&mut fields, "temporary", ValueType::Bool),
            dir: self.take_typed(&mut fields, "dir", ValueType::String),
            thinking: self.take_typed(&mut fields, "thinking", ValueType::String),
            agent_errors: self.read_settings(
                fields.take("agent_errors"),
                "`agent_errors`",
                &AGENT_ERRORS_KEYS,
            ),
        };
        for (_, chain) in &defaults.agents {
            if let Some(value) = chain.literal_value()
                && let Err(error) = serde_json::from_value::<AgentChain>(value)
            {
                self.report(
                    DiagnosticCode::BadValue,
                    chain.span,
                    error.to_string(),
                    "name an agent, or a list of agents to fall back through",
                );
            }
        }
        self.report_unknown_keys(fields, "`defaults`");
        defaults
    }

    /// Reads `refuse`, which is one precondition or a list of them.
    fn read_preconditions(&mut self, node: Option<Node>) -> Vec<Precondition> {
        let mut preconditions = Vec::new();
        for entry in node.iter().flat_map(Node::items) {
            let mut fields = self.read_fields(Some(entry.clone()), "an entry of `refuse`");
            let guard = self.take_text(&mut fields, "if");
            let reason = self.take_typed(&mut fields, "reason", ValueType::String);
            match guard.zip(reason) {
                Some((guard, reason)) => preconditions.push(Precondition { guard, reason }),
                None => self.report(
                    DiagnosticCode::MissingKey,
                    entry.span,
                    "an entry of `refuse` needs `if` and `reason`",
                    "write it as in `refuse: { if: not run.git, reason: it needs git }`",
                ),
            }
            self.report_unknown_keys(fields, "an entry of `refuse`");
        }
        preconditions
    }

    fn read_when(&mut self, node: Option<Node>) -> Vec<(WhenEvent, Node)> {
        let mut fields = self.read_fields(node, "`when`");
        let mut commands = Vec::new();
        for (key, event) in WHEN_KEYS {
            if let Some(command) = self.take_typed(&mut fields, key, ValueType::String) {
                commands.push((event, command));
            }
        }
        self.report_unknown_keys(fields, "`when`");
        commands
    }
}
