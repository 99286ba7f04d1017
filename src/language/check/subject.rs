//! The workflow that is being checked, as each of the checks sees it.

use std::collections::BTreeMap;

use crate::language::definition::{LoadedBundle, Workflow};

/// One workflow that is being checked, together with the bundle that holds those that it calls.
pub(super) struct WorkflowUnderCheck<'a> {
    pub loaded: &'a LoadedBundle,
    pub key: &'a str,
    pub workflow: &'a Workflow,
    /// The position of each state in the workflow, by name.
    pub positions: BTreeMap<&'a str, usize>,
}

impl<'a> WorkflowUnderCheck<'a> {
    pub fn new(loaded: &'a LoadedBundle, key: &'a str) -> Self {
        let workflow = &loaded.workflows[key].workflow;
        Self {
            loaded,
            key,
            workflow,
            positions: workflow.state_names().zip(0..).collect(),
        }
    }

    /// Returns the key and the contents of the workflow that this one calls as `reference`.
    pub fn callee(&self, reference: &str) -> Option<(&'a str, &'a Workflow)> {
        self.loaded.callee(self.key, reference)
    }

    pub fn state_names(&self) -> impl Iterator<Item = &'a str> {
        self.workflow.state_names()
    }
}
