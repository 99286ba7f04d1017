//! The workflow that is being checked, as each of the checks sees it.

use std::collections::BTreeMap;

use crate::language::definition::{LoadedBundle, State, Workflow};

/// One workflow that is being checked, together with the bundle that holds those that it calls.
pub(super) struct WorkflowUnderCheck<'a> {
    pub loaded: &'a LoadedBundle,
    pub key: &'a str,
    pub workflow: &'a Workflow,
    /// The position of each state in the workflow, by name.
    pub positions: BTreeMap<&'a str, usize>,
    /// The members of `together` states, by name.
    members: BTreeMap<&'a str, &'a State>,
}

impl<'a> WorkflowUnderCheck<'a> {
    pub fn new(loaded: &'a LoadedBundle, key: &'a str) -> Self {
        let workflow = &loaded.workflows[key].workflow;
        Self {
            loaded,
            key,
            workflow,
            positions: workflow.state_names().zip(0..).collect(),
            members: workflow
                .states
                .iter()
                .flat_map(|state| state.kind.members())
                .map(|member| (member.name.value.as_str(), member))
                .collect(),
        }
    }

    /// Returns the state or the member with this name.
    pub fn state(&self, name: &str) -> Option<&'a State> {
        match self.positions.get(name) {
            Some(position) => Some(&self.workflow.states[*position]),
            None => self.members.get(name).copied(),
        }
    }

    /// Returns the key and the contents of the workflow that this one calls as `reference`.
    pub fn callee(&self, reference: &str) -> Option<(&'a str, &'a Workflow)> {
        self.loaded.callee(self.key, reference)
    }

    /// Returns the names of the states and of their members.
    pub fn state_names(&self) -> impl Iterator<Item = &'a str> {
        self.workflow
            .all_states()
            .map(|state| state.name.value.as_str())
    }
}
