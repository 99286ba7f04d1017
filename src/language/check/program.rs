//! Workflows that have passed the checker, so that every name in them is known to exist.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::routing::action_of;
use crate::language::definition::{
    LoadedBundle, ParsedWorkflow, ReturnedFields, SourceBundle, State, StateKind, VERDICT_FIELDS,
    ValueType, Workflow,
};
use crate::language::template::{NamedValue, Templates};
use crate::util::json::{Json, JsonMap};

const AGENT_DATA: [(&str, ValueType); 6] = [
    ("caveats", ValueType::List),
    ("subject", ValueType::String),
    ("summary", ValueType::String),
    ("question", ValueType::String),
    ("unchanged", ValueType::String),
    ("dispute", ValueType::String),
];
const TOGETHER_DATA: [(&str, ValueType); 2] =
    [("passed", ValueType::List), ("failed", ValueType::List)];
const COMMIT_DATA: [(&str, ValueType); 3] = [
    ("sha", ValueType::String),
    ("verified", ValueType::String),
    ("refused", ValueType::String),
];
const ASK_DATA: [(&str, ValueType); 1] = [("choice", ValueType::String)];
const EACH_DATA: [(&str, ValueType); 3] = [
    ("items", ValueType::List),
    ("not_started", ValueType::List),
    ("winner", ValueType::Map),
];

/// A workflow and all that it calls, checked and ready to run.
///
/// The only way to get one is from `check`, so the machine can rely on what the checker proved:
/// every route leads somewhere, every call has a workflow, and every run ends. Start from
/// [`Program::root`], and follow calls with [`Program::callee`].
pub struct Program {
    bundle: SourceBundle,
    workflows: BTreeMap<String, Arc<CheckedWorkflow>>,
}

/// One workflow of a [`Program`], with the tables that the machine looks things up in.
pub struct CheckedWorkflow {
    /// The key of the workflow's file.
    pub key: String,
    pub workflow: Workflow,
    /// The renderer for the workflow's templates, which knows the files that they include.
    pub templates: Templates,
    /// The position of each state, by name.
    positions: HashMap<String, usize>,
    /// The names of the states that some `requires` lists.
    required_states: HashSet<String>,
    /// For each state and member, by name, the `data` that it has before it has run.
    initial_data: HashMap<String, Json>,
}

impl Program {
    pub(super) fn new(loaded: LoadedBundle) -> Self {
        // This looks at called workflows, so it is done before any workflow is moved.
        let initial_data: Vec<HashMap<String, Json>> = loaded
            .workflows
            .iter()
            .map(|(key, parsed)| initial_data_of(&loaded, key, &parsed.workflow))
            .collect();
        let bundle = loaded.bundle;
        let mut workflows = BTreeMap::new();
        for ((key, parsed), initial_data) in loaded.workflows.into_iter().zip(initial_data) {
            let checked = CheckedWorkflow::new(key.clone(), parsed, &bundle, initial_data);
            workflows.insert(key, Arc::new(checked));
        }
        Self { bundle, workflows }
    }

    /// Returns the source files that the program was made from.
    pub fn bundle(&self) -> &SourceBundle {
        &self.bundle
    }

    /// Returns the workflow that the program starts with.
    pub fn root(&self) -> &Arc<CheckedWorkflow> {
        &self.workflows[&self.bundle.root]
    }

    /// Returns the workflow with this key. A journal may name one that a reload has removed.
    pub fn get(&self, key: &str) -> Option<&Arc<CheckedWorkflow>> {
        self.workflows.get(key)
    }

    /// Returns the workflow that `caller` names as `reference` in a `call` or a `then`.
    pub fn callee(&self, caller: &CheckedWorkflow, reference: &str) -> &Arc<CheckedWorkflow> {
        &self.workflows[&self.bundle.links[&caller.key][reference]]
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Arc<CheckedWorkflow>> {
        self.workflows.values()
    }

    /// Returns the roles that the workflows name.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.workflows()
            .flat_map(|checked| checked.workflow.roles())
    }
}

impl CheckedWorkflow {
    fn new(
        key: String,
        parsed: ParsedWorkflow,
        bundle: &SourceBundle,
        initial_data: HashMap<String, Json>,
    ) -> Self {
        let workflow = parsed.workflow;
        let included_texts = parsed
            .includes
            .into_iter()
            .map(|(name, key)| (name, bundle.files[&key].clone()))
            .collect();
        let named_values = workflow.named_values.iter().map(|(name, node)| NamedValue {
            name: name.value.clone(),
            written: node.to_json().to_string(),
            templates: node
                .texts()
                .iter()
                .map(|text| text.value.to_owned())
                .collect(),
        });
        Self {
            key,
            templates: Templates::new(included_texts).with_named_values(named_values.collect()),
            positions: workflow.state_names().map(str::to_owned).zip(0..).collect(),
            required_states: workflow
                .required_states()
                .map(|name| name.value.clone())
                .collect(),
            initial_data,
            workflow,
        }
    }

    /// Returns the position in `workflow.states` of the state with this name.
    pub fn position(&self, state: &str) -> Option<usize> {
        self.positions.get(state).copied()
    }

    /// Returns whether some `requires` names this state, so that its result is bound to a tree.
    pub fn is_required(&self, state: &str) -> bool {
        self.required_states.contains(state)
    }

    /// Returns the `data` that a state or a member has before it has run, or `None` if there is
    /// none of this name.
    pub fn initial_data(&self, state: &str) -> Option<&Json> {
        self.initial_data.get(state)
    }
}

fn initial_data_of(loaded: &LoadedBundle, key: &str, workflow: &Workflow) -> HashMap<String, Json> {
    let find_callee = |reference: &str| loaded.callee(key, reference).map(|(_, callee)| callee);
    workflow
        .all_states()
        .map(|state| {
            let data = data_fields(state, find_callee).unwrap_or_default();
            (state.name.value.clone(), data.into())
        })
        .collect()
}

/// Returns the fields of a state's `data`, each with its empty value, or `None` if they are not
/// known before the run.
pub fn data_fields<'a>(
    state: &State,
    find_callee: impl Fn(&str) -> Option<&'a Workflow>,
) -> Option<JsonMap> {
    Some(match &state.kind {
        StateKind::Run {
            output: Some(_), ..
        } => return None,
        StateKind::Run { .. } | StateKind::Set { .. } => JsonMap::new(),
        StateKind::Agent { returns, .. } if returns.is_empty() => empty_fields(&AGENT_DATA),
        StateKind::Agent { returns, .. } => empty_returned_fields(returns),
        StateKind::Judge(judge) => {
            let mut fields = empty_fields(&VERDICT_FIELDS);
            fields.extend(empty_returned_fields(&judge.returns));
            fields
        }
        StateKind::Together { .. } => empty_fields(&TOGETHER_DATA),
        StateKind::Commit { .. } => empty_fields(&COMMIT_DATA),
        StateKind::Ask { .. } => empty_fields(&ASK_DATA),
        StateKind::Call { each: Some(_), .. } => empty_fields(&EACH_DATA),
        StateKind::Call { workflow, .. } => find_callee(&workflow.value)?
            .outputs
            .iter()
            .map(|(name, _)| (name.value.clone(), Json::Null))
            .collect(),
        StateKind::Use { .. } => {
            let fields = action_of(state)?.signature().data.iter();
            fields
                .map(|field| (field.name.to_owned(), field.value_type.empty_value()))
                .collect()
        }
    })
}

fn empty_fields(fields: &[(&str, ValueType)]) -> JsonMap {
    fields
        .iter()
        .map(|(name, value_type)| (name.to_string(), value_type.empty_value()))
        .collect()
}

fn empty_returned_fields(fields: &ReturnedFields) -> JsonMap {
    fields
        .iter()
        .map(|(name, shape)| (name.clone(), shape.empty_value()))
        .collect()
}
