//! Workflows that have passed the checker: every name in them exists.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::language::definition::{
    Action, Bundle, LoadedBundle, ParsedWorkflow, State, StateKind, ValueType, Workflow,
};
use crate::language::template::Templates;
use crate::util::json::{Json, JsonMap};

pub struct Program {
    bundle: Bundle,
    workflows: BTreeMap<String, Arc<CheckedWorkflow>>,
}

pub struct CheckedWorkflow {
    pub key: String,
    pub workflow: Workflow,
    pub templates: Templates,
    index: HashMap<String, usize>,
    required: HashSet<String>,
    /// For each state, its `data` before it has run.
    blank_data: Vec<Json>,
}

impl Program {
    pub(super) fn new(loaded: LoadedBundle) -> Self {
        let blank_data = |(key, parsed): (&String, &ParsedWorkflow)| {
            let fields = |state| {
                data_fields(state, |reference| {
                    Some(super::callee(&loaded, key, reference)?.1)
                })
            };
            parsed
                .workflow
                .states
                .iter()
                .map(|state| fields(state).unwrap_or_default().into())
                .collect()
        };
        let blank_data: Vec<Vec<Json>> = loaded.workflows.iter().map(blank_data).collect();
        let LoadedBundle {
            bundle, workflows, ..
        } = loaded;
        let check = |((key, parsed), blank_data): ((String, ParsedWorkflow), _)| {
            (
                key.clone(),
                Arc::new(CheckedWorkflow::new(key, parsed, &bundle, blank_data)),
            )
        };
        Self {
            workflows: workflows.into_iter().zip(blank_data).map(check).collect(),
            bundle,
        }
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn root(&self) -> &Arc<CheckedWorkflow> {
        &self.workflows[&self.bundle.root]
    }

    /// A journal may name a workflow that a reloaded program no longer has.
    pub fn get(&self, key: &str) -> Option<&Arc<CheckedWorkflow>> {
        self.workflows.get(key)
    }

    pub fn callee(&self, caller: &CheckedWorkflow, reference: &str) -> &Arc<CheckedWorkflow> {
        &self.workflows[&self.bundle.links[&caller.key][reference]]
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Arc<CheckedWorkflow>> {
        self.workflows.values()
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.workflows()
            .flat_map(|checked| &checked.workflow.states)
    }
}

impl CheckedWorkflow {
    fn new(
        key: String,
        ParsedWorkflow {
            workflow, includes, ..
        }: ParsedWorkflow,
        bundle: &Bundle,
        blank_data: Vec<Json>,
    ) -> Self {
        let requirements = workflow
            .requires
            .iter()
            .chain(workflow.states.iter().flat_map(|state| &state.requires));
        Self {
            key,
            templates: Templates::new(
                includes
                    .into_iter()
                    .map(|(name, key)| (name, bundle.files[&key].clone()))
                    .collect(),
            ),
            index: workflow
                .states
                .iter()
                .enumerate()
                .map(|(index, state)| (state.name.value.clone(), index))
                .collect(),
            required: requirements
                .flat_map(|requirement| &requirement.any)
                .map(|name| name.value.clone())
                .collect(),
            blank_data,
            workflow,
        }
    }
    pub fn position(&self, state: &str) -> Option<usize> {
        self.index.get(state).copied()
    }

    /// Some `requires` names this state, so its result is bound to a tree.
    pub fn is_required(&self, state: &str) -> bool {
        self.required.contains(state)
    }

    pub fn blank_data(&self, position: usize) -> &Json {
        &self.blank_data[position]
    }
}

/// The fields of a state's `data` with their empty values, or `None` where only the run can tell.
pub fn data_fields<'a>(
    state: &State,
    callee: impl Fn(&str) -> Option<&'a Workflow>,
) -> Option<JsonMap> {
    use ValueType::{Bool, List, String as Text};
    let fields = |fields: &[(&str, ValueType)]| {
        Some(
            fields
                .iter()
                .map(|(name, value_type)| (name.to_string(), value_type.empty()))
                .collect(),
        )
    };
    match &state.kind {
        StateKind::Run {
            output: Some(_), ..
        } => None,
        StateKind::Run { .. } | StateKind::Set { .. } => fields(&[]),
        StateKind::Agent { returns, .. } => Some(
            returns
                .iter()
                .map(|(name, value_type)| (name.value.clone(), value_type.empty()))
                .collect(),
        ),
        StateKind::Judge { .. } => fields(&[
            ("criteria_met", Bool),
            ("reason", Text),
            ("criteria", List),
            ("score", Text),
        ]),
        StateKind::Commit { .. } => fields(&[("sha", Text), ("verified", Text), ("refused", Text)]),
        StateKind::Ask { .. } => fields(&[("choice", Text)]),
        StateKind::Call { each: Some(_), .. } => fields(&[("items", List)]),
        StateKind::Call { workflow, .. } => Some(
            callee(&workflow.value)?
                .outputs
                .iter()
                .map(|(name, _)| (name.value.clone(), Json::Null))
                .collect(),
        ),
        StateKind::Use { action, .. } => {
            fields(action.value.parse::<Action>().ok()?.signature().data)
        }
    }
}
