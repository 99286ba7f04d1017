//! A workflow and its top-level settings.

use strum::Display;

use super::state::{Requirement, State};
use crate::language::definition::node::{MapEntries, Node, SpannedString, entry_values};
use crate::language::definition::value_type::ValueType;

/// The contents of one workflow file. The fields are named after the file's top-level keys.
///
/// It may still have mistakes. Only a workflow inside a `Program` has passed the checker.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Workflow {
    pub name: String,
    pub description: String,
    pub inputs: Vec<InputDefinition>,
    /// The path of a file that supplies inputs when the workflow is run directly.
    pub inputs_from: Option<Node>,
    pub defaults: WorkflowDefaults,
    /// The values that the caller receives when the workflow ends.
    pub outputs: MapEntries,
    /// The expressions under `let`, which templates read as `vars`.
    pub named_values: MapEntries,
    /// The entries of `refuse`.
    pub preconditions: Vec<Precondition>,
    /// The states in the order of the file, followed by those under `finally`. The workflow starts
    /// at the first.
    pub states: Vec<State>,
    /// The evidence that the ending `done` needs.
    pub requires: Vec<Requirement>,
    /// The globs of files that agents may not change.
    pub protect: Option<Node>,
    /// The globs of files that the workflow itself writes, which are not part of the work.
    pub records: Option<Node>,
    /// The globs of files that are neither snapshotted nor committed.
    pub scratch: Option<Node>,
    pub budget: MapEntries,
    /// The shell commands to run when these events happen.
    pub when: Vec<(WhenEvent, Node)>,
}

/// A case in which a workflow refuses to start.
#[derive(Debug, Clone, PartialEq)]
pub struct Precondition {
    /// The expression under `if`. The workflow refuses when it is true.
    pub guard: SpannedString,
    pub reason: Node,
}

/// An input that a workflow declares.
#[derive(Debug, Clone, PartialEq)]
pub struct InputDefinition {
    pub name: SpannedString,
    pub description: String,
    pub value_type: ValueType,
    /// The value to use if none is given. An input with no default is required.
    pub default: Option<Node>,
    /// The only values that the input may have.
    pub choices: Option<Node>,
    /// Whether the input is kept in a file that is read again before each agent and judge.
    pub is_live: bool,
}

/// The settings under `defaults`, which flags and the config can override.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct WorkflowDefaults {
    /// The agent, or list of agents, for each role.
    pub agents: MapEntries,
    /// Either `true` or a name, if the run should have a worktree of its own.
    pub worktree: Option<Node>,
    /// The branch of a new worktree.
    pub branch: Option<Node>,
    /// Whether `worktree.setup` runs in the run's worktree.
    pub setup: Option<Node>,
    /// Whether a fresh worktree and its branch are removed when the run is done or has failed.
    pub temporary: Option<Node>,
    /// The project's folder.
    pub dir: Option<Node>,
    pub thinking: Option<Node>,
    /// The `max` and `wait` for retrying an agent after an error.
    pub agent_errors: MapEntries,
}

/// An event that a workflow can run a command for, under `when`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum WhenEvent {
    Paused,
    AgentError,
}

impl Workflow {
    /// Returns every value that may hold a template, including those of the states.
    pub fn template_values(&self) -> Vec<&Node> {
        let optional = [
            &self.inputs_from,
            &self.defaults.worktree,
            &self.defaults.branch,
            &self.defaults.setup,
            &self.defaults.temporary,
            &self.defaults.dir,
            &self.defaults.thinking,
            &self.protect,
            &self.records,
            &self.scratch,
        ];
        let mut nodes: Vec<&Node> = optional.into_iter().flatten().collect();
        for input in &self.inputs {
            nodes.extend(&input.default);
            nodes.extend(&input.choices);
        }
        nodes.extend(entry_values(&self.defaults.agents));
        nodes.extend(entry_values(&self.defaults.agent_errors));
        nodes.extend(entry_values(&self.outputs));
        nodes.extend(entry_values(&self.named_values));
        nodes.extend(self.preconditions.iter().map(|entry| &entry.reason));
        nodes.extend(entry_values(&self.budget));
        nodes.extend(self.when.iter().map(|(_, command)| command));
        nodes.extend(self.states.iter().flat_map(State::template_values));
        nodes
    }

    /// Returns the guards of the preconditions, of the states and of their routes.
    pub fn guards(&self) -> impl Iterator<Item = &SpannedString> {
        let of_preconditions = self.preconditions.iter().map(|entry| &entry.guard);
        of_preconditions.chain(self.states.iter().flat_map(State::guards))
    }

    /// Returns the states, and the members of those that have any.
    pub fn all_states(&self) -> impl Iterator<Item = &State> {
        self.states.iter().flat_map(State::and_members)
    }

    /// Returns the first state under `finally`.
    pub fn first_final_state(&self) -> Option<&State> {
        let position = self.states.partition_point(|state| !state.is_final);
        self.states.get(position)
    }

    /// Returns the roles that the workflow names. If it computes a role, the keys of
    /// `defaults.agents` are among them.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        let computes_role = self
            .all_states()
            .any(|state| state.kind.has_computed_role());
        let preferred = self.defaults.agents.iter().filter(move |_| computes_role);
        let named = self.all_states().filter_map(|state| state.kind.role());
        named.chain(preferred.map(|(role, _)| role.value.as_str()))
    }

    pub fn input(&self, name: &str) -> Option<&InputDefinition> {
        self.inputs.iter().find(|input| input.name.value == name)
    }

    pub fn state_names(&self) -> impl Iterator<Item = &str> {
        self.states.iter().map(|state| state.name.value.as_str())
    }

    /// Returns the names and paths of the workflows that this one calls directly.
    pub fn called_workflows(&self) -> impl Iterator<Item = &SpannedString> {
        self.states
            .iter()
            .flat_map(|state| state.kind.called_workflows())
    }

    /// Returns every state name in a `requires`, whether of the workflow or of one of its states.
    pub fn required_states(&self) -> impl Iterator<Item = &SpannedString> {
        let of_states = self.states.iter().flat_map(|state| &state.requires);
        self.requires
            .iter()
            .chain(of_states)
            .flat_map(|requirement| &requirement.alternatives)
    }
}
