//! A workflow as it was written. Names in it are not yet known to exist.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::node::{Entries, Name, Node, Span, Spanned};
use super::value_type::ValueType;

pub const WORKER_ROLE: &str = "worker";
pub const JUDGE_ROLE: &str = "judge";

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Workflow {
    pub name: String,
    pub description: String,
    pub inputs: Vec<InputDefinition>,
    pub inputs_from: Option<Node>,
    pub defaults: Defaults,
    pub outputs: Entries,
    pub states: Vec<State>,
    pub requires: Vec<Requirement>,
    pub protect: Option<Node>,
    pub records: Option<Node>,
    pub scratch: Option<Node>,
    pub budget: Entries,
    pub when: Vec<(WhenEvent, Node)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InputDefinition {
    pub name: Name,
    pub description: String,
    pub value_type: ValueType,
    pub default: Option<Node>,
    pub choices: Option<Node>,
    pub live: bool,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Defaults {
    pub agents: Entries,
    pub worktree: Option<Node>,
    pub branch: Option<Node>,
    pub dir: Option<Node>,
    pub thinking: Option<Node>,
    pub agent_errors: Entries,
}

/// Something that happens between a workflow's states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum WhenEvent {
    Paused,
    AgentError,
}

/// Holds when any one of these states has passed on the present work.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    pub any: Vec<Name>,
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<String> = self
            .any
            .iter()
            .map(|name| format!("`{}`", name.value))
            .collect();
        formatter.write_str(&names.join(" or "))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub name: Name,
    pub kind: StateKind,
    pub on: Vec<(Spanned<Outcome>, Vec<Route>)>,
    pub max: Option<Node>,
    pub guard: Option<Name>,
    pub requires: Vec<Requirement>,
    pub timeout: Option<Node>,
    pub idle: Option<Node>,
    pub env: Entries,
    pub once: Option<Node>,
    pub label: Option<Node>,
    pub expect: Option<Node>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum StateKind {
    Run {
        command: Node,
        output: Option<Node>,
        access: Access,
    },
    Agent {
        prompt: Node,
        role: Option<Name>,
        returns: Vec<(Name, ValueType)>,
        patience: Option<Node>,
        /// Changing nothing is an answer, so a live session is not reminded.
        is_optional: bool,
        access: Access,
    },
    Judge {
        prompt: Node,
        role: Option<Name>,
        rubric: Option<Node>,
    },
    Commit {
        message: Node,
        trailers: Entries,
        scope: CommitScope,
    },
    /// An open question takes any text.
    Ask {
        question: Node,
        choices: Vec<Name>,
        is_open: bool,
    },
    Call {
        workflow: Name,
        with: Entries,
        each: Option<EachOptions>,
    },
    Use {
        action: Name,
        with: Entries,
    },
    Set {
        vars: Entries,
    },
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "KindName"))]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum StateKindName {
    Run,
    Agent,
    Judge,
    Commit,
    Ask,
    Call,
    Use,
    Set,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitScope {
    /// With the records.
    Work,
    Vault,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub protect: Option<Node>,
    pub readonly: Option<Node>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct EachOptions {
    pub items: Node,
    pub stop_after: Option<Node>,
    /// With it, each item has a worktree of its own, which starts at `from`.
    pub parallel: Option<Node>,
    pub from: Option<Node>,
    pub then: Option<Name>,
    pub tries: Option<Node>,
}

impl EachOptions {
    /// The inputs that the engine gives a `then` workflow, where it declares them.
    pub const REPORTED: [&str; 9] = [
        "number", "try", "earlier", "ending", "reason", "outputs", "base", "commit", "saved",
    ];

    fn values(&self) -> impl Iterator<Item = &Node> {
        [&self.stop_after, &self.parallel, &self.from, &self.tries]
            .into_iter()
            .flatten()
            .chain([&self.items])
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    pub guard: Option<Name>,
    pub to: Spanned<RouteTarget>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[serde(from = "String", into = "String")]
pub enum Outcome {
    Ok,
    Fail,
    Skipped,
    Stale,
    Exhausted,
    Blocked,
    Error,
    /// An answer to an `ask`.
    #[strum(default)]
    Choice(String),
}

impl Outcome {
    pub fn of_choice(choice: &str) -> Self {
        match choice {
            "yes" => Self::Ok,
            "no" => Self::Fail,
            other => other.to_owned().into(),
        }
    }
}

impl From<String> for Outcome {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl From<Outcome> for String {
    fn from(outcome: Outcome) -> Self {
        outcome.to_string()
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Failed,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Target"))]
#[serde(untagged)]
pub enum RouteTarget {
    End(Ending),
    State(String),
}

impl fmt::Display for RouteTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::End(ending) => ending.fmt(formatter),
            Self::State(name) => formatter.write_str(name),
        }
    }
}

impl StateKind {
    pub fn name(&self) -> StateKindName {
        match self {
            Self::Run { .. } => StateKindName::Run,
            Self::Agent { .. } => StateKindName::Agent,
            Self::Judge { .. } => StateKindName::Judge,
            Self::Commit { .. } => StateKindName::Commit,
            Self::Ask { .. } => StateKindName::Ask,
            Self::Call { .. } => StateKindName::Call,
            Self::Use { .. } => StateKindName::Use,
            Self::Set { .. } => StateKindName::Set,
        }
    }

    /// The called workflow, then the one that follows each item.
    pub fn calls(&self) -> Vec<&Name> {
        let Self::Call { workflow, each, .. } = self else {
            return Vec::new();
        };
        [workflow]
            .into_iter()
            .chain(each.iter().flat_map(|each| &each.then))
            .collect()
    }

    pub fn role(&self) -> Option<&str> {
        match self {
            Self::Agent { role, .. } => Some(role.as_ref().map_or(WORKER_ROLE, |role| &role.value)),
            Self::Judge { role, .. } => Some(role.as_ref().map_or(JUDGE_ROLE, |role| &role.value)),
            _ => None,
        }
    }
}

fn values(entries: &Entries) -> impl Iterator<Item = &Node> {
    entries.iter().map(|(_, node)| node)
}

impl State {
    pub fn span(&self) -> Span {
        self.name.span
    }

    pub fn routes(&self, outcome: &Outcome) -> Option<&[Route]> {
        self.on
            .iter()
            .find(|(routed, _)| routed.value == *outcome)
            .map(|(_, routes)| routes.as_slice())
    }

    pub fn guards(&self) -> impl Iterator<Item = &Name> {
        self.guard.iter().chain(
            self.on
                .iter()
                .flat_map(|(_, routes)| routes)
                .filter_map(|route| route.guard.as_ref()),
        )
    }

    /// Every value that may hold a template.
    pub fn values(&self) -> Vec<&Node> {
        let mut nodes: Vec<&Node> = [
            &self.max,
            &self.timeout,
            &self.idle,
            &self.once,
            &self.label,
            &self.expect,
        ]
        .into_iter()
        .flatten()
        .collect();
        nodes.extend(values(&self.env));
        match &self.kind {
            StateKind::Run {
                command: main,
                output: extra,
                access,
            }
            | StateKind::Agent {
                prompt: main,
                patience: extra,
                access,
                ..
            } => {
                nodes.push(main);
                nodes.extend(
                    [extra, &access.protect, &access.readonly]
                        .into_iter()
                        .flatten(),
                );
            }
            StateKind::Judge { prompt, rubric, .. } => {
                nodes.extend([prompt].into_iter().chain(rubric))
            }
            StateKind::Commit {
                message, trailers, ..
            } => nodes.extend([message].into_iter().chain(values(trailers))),
            StateKind::Ask { question, .. } => nodes.push(question),
            StateKind::Call { with, each, .. } => {
                nodes.extend(values(with).chain(each.iter().flat_map(EachOptions::values)))
            }
            StateKind::Use { with: entries, .. } | StateKind::Set { vars: entries } => {
                nodes.extend(values(entries))
            }
        }
        nodes
    }
}

impl Workflow {
    /// Every value that may hold a template, the states' included.
    pub fn values(&self) -> Vec<&Node> {
        let singles = [
            &self.inputs_from,
            &self.defaults.worktree,
            &self.defaults.branch,
            &self.defaults.dir,
            &self.defaults.thinking,
            &self.protect,
            &self.records,
            &self.scratch,
        ];
        let inputs = self
            .inputs
            .iter()
            .flat_map(|input| [&input.default, &input.choices]);
        let maps = [
            &self.defaults.agents,
            &self.defaults.agent_errors,
            &self.outputs,
            &self.budget,
        ]
        .into_iter()
        .flat_map(values)
        .chain(self.when.iter().map(|(_, command)| command));
        singles
            .into_iter()
            .chain(inputs)
            .flatten()
            .chain(maps)
            .chain(self.states.iter().flat_map(State::values))
            .collect()
    }

    pub fn input(&self, name: &str) -> Option<&InputDefinition> {
        self.inputs.iter().find(|input| input.name.value == name)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Name> {
        self.states.iter().flat_map(|state| state.kind.calls())
    }
}
