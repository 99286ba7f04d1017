//! From a spanned tree to a `Workflow`, reporting every problem of shape.

mod fields;
mod state;

use fields::{Fields, Reader};

use super::{
    Defaults, Diagnostic, DiagnosticCode, InputDefinition, Name, Node, NodeValue, Requirement,
    Span, ValueType, WhenEvent, Workflow,
};
use crate::config::AgentChain;

const LANGUAGE_VERSION: &str = "1";
const BUDGET: [(&str, ValueType); 4] = [
    ("time", ValueType::Duration),
    ("cost", ValueType::Float),
    ("tokens", ValueType::Int),
    ("agent_calls", ValueType::Int),
];
/// Keeps the search for a path without evidence small.
const MOST_ALTERNATIVES: usize = 8;

pub fn lower(root: Node, file_stem: &str) -> (Workflow, Vec<Diagnostic>) {
    let mut reader = Reader::default();
    let workflow = reader.workflow(root, file_stem);
    (workflow, reader.diagnostics)
}

impl Reader {
    fn workflow(&mut self, root: Node, file_stem: &str) -> Workflow {
        let mut fields = self.fields(Some(root), "a workflow");
        if let Some(version) = fields
            .take("version")
            .filter(|version| version.as_text() != Some(LANGUAGE_VERSION))
        {
            self.report(
                DiagnosticCode::Version,
                version.span,
                "this loopcraft reads language version 1",
                "write `version: 1`, or upgrade loopcraft",
            );
        }
        let mut text = |key| {
            fields
                .take(key)
                .map(|node| self.text(&node, &format!("`{key}`")).value)
        };
        let (name, description) = (text("name"), text("description"));
        let states = fields.take("states");
        if states
            .as_ref()
            .map_or(!fields.has_misnamed("states"), |states| {
                states.items().is_empty()
            })
        {
            self.report(
                DiagnosticCode::MissingKey,
                Span::default(),
                "the workflow has no states",
                "add `states:`, a list of entries such as `- {name: test, run: make test}`",
            );
        }
        let workflow = Workflow {
            name: name.unwrap_or_else(|| file_stem.to_owned()),
            description: description.unwrap_or_default(),
            inputs: self
                .entries(fields.take("inputs"), "`inputs`")
                .into_iter()
                .map(|(name, node)| self.input(name, node))
                .collect(),
            inputs_from: self.take_typed(&mut fields, "inputs_from", ValueType::String),
            defaults: self.defaults(fields.take("defaults")),
            outputs: self.entries(fields.take("outputs"), "`outputs`"),
            states: states.map(|node| self.states(node)).unwrap_or_default(),
            requires: self.requires(&mut fields),
            protect: self.take_globs(&mut fields, "protect"),
            records: self.take_globs(&mut fields, "records"),
            scratch: self.take_globs(&mut fields, "scratch"),
            budget: self.settings(fields.take("budget"), "`budget`", &BUDGET),
            when: self.when(fields.take("when")),
        };
        self.finish(fields, "a workflow");
        workflow
    }

    fn input(&mut self, name: Name, node: Node) -> InputDefinition {
        self.identifier(&name, "an input");
        let mut input = InputDefinition {
            name,
            description: String::new(),
            value_type: ValueType::String,
            default: None,
            choices: None,
            live: false,
        };
        if let Some(description) = node.as_text() {
            return InputDefinition {
                description: description.to_owned(),
                ..input
            };
        }
        let mut fields = self.fields(Some(node), "an input");
        input.description = fields
            .take("description")
            .map(|node| self.text(&node, "`description`").value)
            .unwrap_or_default();
        input.value_type = fields
            .take("type")
            .map_or(ValueType::String, |node| self.value_type(&node));
        input.default = self.take_typed(&mut fields, "default", input.value_type);
        input.choices = fields.take("choices");
        if let Some(live) = fields.take("live") {
            match live.to_json().as_bool() {
                Some(true) if input.value_type != ValueType::String => self.report(
                    DiagnosticCode::BadValue,
                    live.span,
                    "only a string input can be live",
                    "remove `live` or `type`",
                ),
                Some(is_live) => input.live = is_live,
                None => self.report(
                    DiagnosticCode::BadValue,
                    live.span,
                    "`live` must be true or false",
                    "write `live: true`",
                ),
            }
        }
        self.finish(fields, "an input");
        input
    }

    fn defaults(&mut self, node: Option<Node>) -> Defaults {
        let mut fields = self.fields(node, "`defaults`");
        let defaults = Defaults {
            agents: self.entries(fields.take("agents"), "`agents`"),
            worktree: fields.take("worktree"),
            branch: self.take_typed(&mut fields, "branch", ValueType::String),
            dir: self.take_typed(&mut fields, "dir", ValueType::String),
            thinking: self.take_typed(&mut fields, "thinking", ValueType::String),
            agent_errors: self.settings(
                fields.take("agent_errors"),
                "`agent_errors`",
                &[("max", ValueType::Int), ("wait", ValueType::Duration)],
            ),
        };
        for (_, chain) in &defaults.agents {
            if let Some(Err(message)) = chain.literal().map(AgentChain::try_from) {
                self.report(
                    DiagnosticCode::BadValue,
                    chain.span,
                    message,
                    "name an agent, or a list of agents to fall back through",
                );
            }
        }
        self.finish(fields, "`defaults`");
        defaults
    }

    /// A map whose keys are all optional, each with its type.
    fn settings(
        &mut self,
        node: Option<Node>,
        what: &str,
        keys: &[(&'static str, ValueType)],
    ) -> super::Entries {
        let mut fields = self.fields(node, what);
        let setting = |&(key, value_type): &(&'static str, ValueType)| {
            self.take_typed(&mut fields, key, value_type)
                .map(|node| (Name::new(key.to_owned(), node.span), node))
        };
        let settings = keys.iter().filter_map(setting).collect();
        self.finish(fields, what);
        settings
    }

    fn when(&mut self, node: Option<Node>) -> Vec<(WhenEvent, Node)> {
        let mut fields = self.fields(node, "`when`");
        let command = |(occasion, key)| {
            self.take_typed(&mut fields, key, ValueType::String)
                .map(|node| (occasion, node))
        };
        let when = [
            (WhenEvent::Paused, "paused"),
            (WhenEvent::AgentError, "agent_error"),
        ]
        .into_iter()
        .filter_map(command)
        .collect();
        self.finish(fields, "`when`");
        when
    }

    fn requires(&mut self, fields: &mut Fields) -> Vec<Requirement> {
        let Some(node) = fields.take("requires") else {
            return Vec::new();
        };
        node.items()
            .iter()
            .map(|item| self.requirement(item))
            .collect()
    }

    fn requirement(&mut self, item: &Node) -> Requirement {
        if !matches!(item.value, NodeValue::Map(_)) {
            return Requirement {
                any: vec![self.text(item, "a required state")],
            };
        }
        let mut fields = self.fields(Some(item.clone()), "a requirement");
        let any: Vec<Name> = fields
            .take("any")
            .iter()
            .flat_map(Node::items)
            .map(|name| self.text(name, "a required state"))
            .collect();
        if !(1..=MOST_ALTERNATIVES).contains(&any.len()) {
            self.report(
                DiagnosticCode::BadValue,
                item.span,
                format!("`any` must list 1 to {MOST_ALTERNATIVES} states"),
                "write `{ any: [a, b] }`",
            );
        }
        self.finish(fields, "a requirement");
        Requirement { any }
    }
}
