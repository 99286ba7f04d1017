//! A state of a workflow, and the kinds of thing that a state can do.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::each::EachOptions;
use super::judge::{JudgeOptions, PassesNeeded};
use super::route::{Outcome, Route};
use crate::language::definition::field_shape::ReturnedFields;
use crate::language::definition::node::{MapEntries, Node, SpannedString, entry_values};
use crate::language::definition::span::{Span, Spanned};
use crate::language::template;

/// The role of an `agent` state that names none.
pub const WORKER_ROLE: &str = "worker";
/// The one `Loop-*` trailer that a workflow gives. It names the item that the commit finishes.
pub const ITEM_TRAILER: &str = "Loop-Item";
/// The role of a `judge` state that names none.
pub const JUDGE_ROLE: &str = "judge";

/// One entry of a workflow's `states`: what it does, when it may be entered, and what follows.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub name: SpannedString,
    pub kind: StateKind,
    /// The routes that are written for each outcome. `check::routing` adds the default ones.
    pub on: Vec<(Spanned<Outcome>, Vec<Route>)>,
    /// The number of times that the state may be entered in one call of the workflow.
    pub max: Option<Node>,
    /// The expression under `if`. The state is skipped when it is false.
    pub guard: Option<SpannedString>,
    /// The evidence that is needed to enter the state.
    pub requires: Vec<Requirement>,
    /// The longest time that each of the state's processes may run.
    pub timeout: Option<Node>,
    /// The longest time that each of the state's processes may print nothing.
    pub idle: Option<Node>,
    pub env: MapEntries,
    /// Whether a person has to decide before an interrupted step runs again.
    pub once: Option<Node>,
    /// The state's name on screen. An empty label hides the step.
    pub label: Option<Node>,
    /// The outcome that counts as success. `expect: fail` swaps `ok` and `fail`.
    pub expect: Option<Node>,
    /// Whether the state is under `finally`, so that it runs once the ending has been decided.
    pub is_final: bool,
}

/// What a state does, with the keys that only this kind of state has.
#[derive(Debug, Clone, PartialEq)]
pub enum StateKind {
    /// Runs a command.
    Run {
        /// A shell script, or a list of a program and its arguments.
        command: Node,
        /// The format of what the command prints: `text` or `json`.
        output: Option<Node>,
        /// Whether the command is confined, in a run that has a sandbox.
        is_sandboxed: bool,
        access: FileAccess,
    },
    /// Gives a prompt to an agent, which may edit files.
    Agent {
        prompt: Node,
        role: Option<Node>,
        /// The fields that the agent must return, which become the state's `data`.
        returns: ReturnedFields,
        /// The number of visits without progress after which the state is `blocked`.
        patience: Option<Node>,
        /// Whether changing nothing is a valid answer, so that a live session is not reminded.
        is_optional: bool,
        /// The texts for which the vault is searched, so that the agent gets what it holds.
        consult: Option<Node>,
        access: FileAccess,
    },
    /// Asks a fresh agent for a verdict on the work.
    Judge(JudgeOptions),
    /// Runs several judges and read-only commands at once, on the same work.
    Together {
        /// The checks. Each has a result of its own, but no route leads into or out of one.
        members: Vec<State>,
        need: PassesNeeded,
    },
    /// Makes a git commit.
    Commit {
        message: Node,
        trailers: MapEntries,
        scope: CommitScope,
        /// Whether the commit waits for the end of the run. Only one of the vault can.
        is_deferred: bool,
    },
    /// Asks a person a question.
    Ask {
        question: Node,
        choices: Vec<SpannedString>,
        /// Whether any text is an answer. An open question has no choices.
        is_open: bool,
    },
    /// Runs another workflow, either once or for each item of a list.
    Call {
        workflow: SpannedString,
        with: MapEntries,
        each: Option<Box<EachOptions>>,
        /// The agent that plays each of these roles in the called workflow.
        agents: MapEntries,
    },
    /// Performs an action.
    Use {
        action: SpannedString,
        with: MapEntries,
    },
    /// Assigns variables.
    Set { vars: MapEntries },
}

/// The key that says what a state does.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
    Deserialize,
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
    Together,
}

/// The files that a `commit` state commits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitScope {
    /// The commit holds the work and the records.
    Work,
    /// The commit holds only the vault.
    Vault,
}

/// The limits on which files a command or an agent may change.
#[derive(Debug, Clone, PartialEq)]
pub struct FileAccess {
    /// The globs of files that the state may not change.
    pub protect: Option<Node>,
    /// Whether everything that the state changes is undone.
    pub readonly: Option<Node>,
}

/// One entry of a `requires`. It is met when any of these states has passed on the current work.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    pub alternatives: Vec<SpannedString>,
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<String> = self
            .alternatives
            .iter()
            .map(|name| format!("`{}`", name.value))
            .collect();
        formatter.write_str(&names.join(" or "))
    }
}

impl State {
    /// Returns the span that diagnostics about the whole state point at, which is its name.
    pub fn span(&self) -> Span {
        self.name.span
    }

    /// Returns this state, followed by its members if it has any.
    pub fn and_members(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.kind.members())
    }

    /// Returns the routes that are written for `outcome`, or `None` if it takes its default route.
    pub fn routes_for(&self, outcome: &Outcome) -> Option<&[Route]> {
        self.on
            .iter()
            .find(|(routed, _)| routed.value == *outcome)
            .map(|(_, routes)| routes.as_slice())
    }

    /// Returns the routes that are written for any outcome.
    pub fn written_routes(&self) -> impl Iterator<Item = &Route> {
        self.on.iter().flat_map(|(_, routes)| routes)
    }

    /// Returns the state's own guard, followed by the guards of its routes.
    pub fn guards(&self) -> impl Iterator<Item = &SpannedString> {
        let of_routes = self.written_routes().flat_map(|route| &route.guard);
        self.guard.iter().chain(of_routes)
    }

    /// Returns every value that may hold a template.
    pub fn template_values(&self) -> Vec<&Node> {
        let optional = [
            &self.max,
            &self.timeout,
            &self.idle,
            &self.once,
            &self.label,
            &self.expect,
        ];
        let mut nodes: Vec<&Node> = optional.into_iter().flatten().collect();
        nodes.extend(entry_values(&self.env));
        self.kind.add_template_values(&mut nodes);
        nodes
    }
}

impl StateKind {
    pub fn name(&self) -> StateKindName {
        match self {
            Self::Run { .. } => StateKindName::Run,
            Self::Agent { .. } => StateKindName::Agent,
            Self::Judge(_) => StateKindName::Judge,
            Self::Together { .. } => StateKindName::Together,
            Self::Commit { .. } => StateKindName::Commit,
            Self::Ask { .. } => StateKindName::Ask,
            Self::Call { .. } => StateKindName::Call,
            Self::Use { .. } => StateKindName::Use,
            Self::Set { .. } => StateKindName::Set,
        }
    }

    /// Returns the workflow that a `call` names, followed by any `then`, `queue` and `while`.
    pub fn called_workflows(&self) -> Vec<&SpannedString> {
        let Self::Call { workflow, each, .. } = self else {
            return Vec::new();
        };
        let others = each
            .iter()
            .flat_map(|each| [&each.then, &each.queue, &each.condition]);
        std::iter::once(workflow).chain(others.flatten()).collect()
    }

    /// Returns the checks of a `together` state. Any other kind has none.
    pub fn members(&self) -> &[State] {
        match self {
            Self::Together { members, .. } => members,
            _ => &[],
        }
    }

    /// Returns the `role` of an `agent` or `judge` state as it is written, which may be a template.
    pub fn written_role(&self) -> Option<&Node> {
        match self {
            Self::Agent { role, .. } | Self::Judge(JudgeOptions { role, .. }) => role.as_ref(),
            _ => None,
        }
    }

    pub fn has_computed_role(&self) -> bool {
        let role = self.written_role().and_then(Node::as_text);
        role.is_some_and(template::is_template)
    }

    /// Returns the role of an `agent` or `judge` state, and `None` for the other kinds. If the role
    /// is computed, this is the kind's default role.
    pub fn role(&self) -> Option<&str> {
        let default = match self {
            Self::Agent { .. } => WORKER_ROLE,
            Self::Judge(_) => JUDGE_ROLE,
            _ => return None,
        };
        let written = self.written_role().and_then(Node::as_text);
        Some(
            written
                .filter(|_| !self.has_computed_role())
                .unwrap_or(default),
        )
    }

    fn add_template_values<'a>(&'a self, nodes: &mut Vec<&'a Node>) {
        match self {
            Self::Run {
                command,
                output,
                access,
                ..
            } => {
                nodes.push(command);
                nodes.extend(output);
                nodes.extend(&access.protect);
                nodes.extend(&access.readonly);
            }
            Self::Agent {
                prompt,
                role,
                patience,
                consult,
                access,
                ..
            } => {
                nodes.push(prompt);
                nodes.extend(role);
                nodes.extend(consult);
                nodes.extend(patience);
                nodes.extend(&access.protect);
                nodes.extend(&access.readonly);
            }
            Self::Judge(judge) => nodes.extend(judge.template_values()),
            Self::Together { members, .. } => {
                nodes.extend(members.iter().flat_map(State::template_values));
            }
            Self::Commit {
                message, trailers, ..
            } => {
                nodes.push(message);
                nodes.extend(entry_values(trailers));
            }
            Self::Ask { question, .. } => nodes.push(question),
            Self::Call {
                with, each, agents, ..
            } => {
                nodes.extend(entry_values(with));
                nodes.extend(entry_values(agents));
                nodes.extend(each.iter().flat_map(|each| each.template_values()));
            }
            Self::Use { with, .. } => nodes.extend(entry_values(with)),
            Self::Set { vars } => nodes.extend(entry_values(vars)),
        }
    }
}
