//! Evaluates what is known before a workflow's first state: its inputs and its settings.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::context::RunContext;
use super::fact::{PathGlobs, WorkflowStarted};
use super::renderer::ValueRenderer;
use super::scope::TemplateScope;
use crate::language::check::{CheckedWorkflow, Program};
use crate::language::definition::{InputDefinition, MapEntries, Node, State, StateKind};
use crate::language::template::{TemplateReads, TemplateSource};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// Returns all of a workflow's inputs: the `given` ones converted to their types, and defaults for
/// the others. A default may read the inputs that are declared before it.
pub fn bind_inputs(
    checked: &Arc<CheckedWorkflow>,
    context: &Arc<RunContext>,
    given: &JsonMap,
    now: &str,
) -> Result<JsonMap> {
    bind_inputs_with_reported(checked, context, given, &[], now)
}

/// Binds inputs like [`bind_inputs`], but takes those named in `reported` as they are given. They
/// come from the engine, so an empty one is not a missing one.
pub fn bind_inputs_with_reported(
    checked: &Arc<CheckedWorkflow>,
    context: &Arc<RunContext>,
    given: &JsonMap,
    reported: &[&str],
    now: &str,
) -> Result<JsonMap> {
    let mut bound = JsonMap::new();
    for input in &checked.workflow.inputs {
        let name = &input.name.value;
        let value = match given.get(name) {
            Some(value) if reported.contains(&name.as_str()) => value.clone(),
            value => WorkflowSettings::new(checked, context, &bound, now)
                .bind_input(input, value)
                .map_err(|error| error.in_context(format!("input `{name}`")))?,
        };
        bound.insert(name.clone(), value);
    }
    Ok(bound)
}

/// Evaluates the parts of a workflow that do not depend on its states, such as its `defaults`.
///
/// Make one with the inputs that are known so far, and ask it for each setting.
pub struct WorkflowSettings<'a> {
    checked: &'a Arc<CheckedWorkflow>,
    inputs: JsonMap,
    renderer: ValueRenderer,
}

/// One map of a workflow's settings, such as its `budget`, split by how it ranks with the config.
pub struct RankedSettings<T> {
    /// The settings that read an input which the user gave. They override the config.
    pub from_given_inputs: T,
    /// The other settings. The config overrides them.
    pub from_workflow: T,
}

impl<'a> WorkflowSettings<'a> {
    pub fn new(
        checked: &'a Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        inputs: &JsonMap,
        now: &str,
    ) -> Self {
        let scope = TemplateScope::before_start(checked, context, inputs, now);
        Self {
            checked,
            inputs: inputs.clone(),
            renderer: ValueRenderer::new(scope),
        }
    }

    /// Returns the values that a workflow starts with, given all of its inputs.
    pub(super) fn start(
        checked: &'a Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        inputs: JsonMap,
        now: &str,
    ) -> Result<WorkflowStarted> {
        let paths = Self::new(checked, context, &inputs, now).paths()?;
        Ok(WorkflowStarted {
            workflow: checked.key.clone(),
            start: checked.workflow.states[0].name.value.clone(),
            inputs,
            paths,
        })
    }

    /// Returns the value of one input: the `given` one converted to its type, or else its default.
    pub fn bind_input(&self, input: &InputDefinition, given: Option<&Json>) -> Result<Json> {
        let is_missing = |value: &Json| {
            let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
            value.is_null() || (is_blank && input.default.is_none())
        };
        let Some(given) = given.filter(|value| !is_missing(value)) else {
            let Some(default) = &input.default else {
                let message = "it is required, and is missing or empty";
                return Err(Error::new(ErrorKind::Usage, message));
            };
            return self.renderer.typed(default, input.value_type, "default");
        };
        let value = input
            .value_type
            .coerce(given.clone())
            .map_err(|message| Error::new(ErrorKind::Usage, message))?;
        if let Some(choices) = &input.choices {
            self.check_choices(&value, choices)?;
        }
        Ok(value)
    }

    fn check_choices(&self, value: &Json, choices: &Node) -> Result<()> {
        let choices = self.renderer.texts(Some(choices))?;
        let words = json::to_texts(value);
        let Some(invalid) = words.iter().find(|word| !choices.contains(word)) else {
            return Ok(());
        };
        let hint = text::suggest(invalid, choices.iter().map(String::as_str));
        Err(Error::new(ErrorKind::Usage, format!("it cannot be `{invalid}`")).hint(hint))
    }

    pub fn paths(&self) -> Result<PathGlobs> {
        let workflow = &self.checked.workflow;
        Ok(PathGlobs {
            protect: self.renderer.globs(workflow.protect.as_ref())?,
            records: self.renderer.globs(workflow.records.as_ref())?,
            scratch: self.renderer.globs(workflow.scratch.as_ref())?,
        })
    }

    /// Returns the path that the workflow's `inputs_from` names.
    pub fn inputs_file(&self) -> Result<Option<String>> {
        let node = self.checked.workflow.inputs_from.as_ref();
        self.renderer.optional_text(node)
    }

    /// Returns the project's folder, if the workflow names one.
    pub fn dir(&self) -> Result<Option<String>> {
        let node = self.checked.workflow.defaults.dir.as_ref();
        self.renderer.optional_text(node)
    }

    /// Returns the name that the workflow prefers for the branch of a fresh worktree.
    pub fn branch(&self) -> Result<Option<String>> {
        let node = self.checked.workflow.defaults.branch.as_ref();
        Ok(self.renderer.texts(node)?.pop())
    }

    /// Returns whether the run's worktree is to be set up.
    pub fn needs_setup(&self) -> Result<bool> {
        match &self.checked.workflow.defaults.setup {
            Some(node) => self.renderer.flag(Some(node), "setup"),
            None => Ok(true),
        }
    }

    /// Returns whether a fresh worktree is to be removed at the run's end, with its branch.
    pub fn is_worktree_temporary(&self) -> Result<bool> {
        let node = self.checked.workflow.defaults.temporary.as_ref();
        self.renderer.flag(node, "temporary")
    }

    pub fn thinking(&self) -> Result<Option<String>> {
        let node = self.checked.workflow.defaults.thinking.as_ref();
        self.renderer.optional_text(node)
    }

    /// Returns `true` for a fresh worktree, a name for a named one, or null if it is not set.
    pub fn worktree(&self) -> Result<Json> {
        match &self.checked.workflow.defaults.worktree {
            Some(node) => self.renderer.value(node),
            None => Ok(Json::Null),
        }
    }

    /// Returns the most items that the workflow runs at once, as far as that is known yet.
    pub fn max_parallel(&self) -> u64 {
        let parallel = |state: &State| {
            let StateKind::Call { each, .. } = &state.kind else {
                return None;
            };
            let node = each.as_ref()?.parallel.as_ref()?;
            self.renderer.count(node, "parallel").ok()
        };
        let states = &self.checked.workflow.states;
        states.iter().filter_map(parallel).max().unwrap_or(1)
    }

    /// Renders the map of settings called `name`, and leaves out those that are empty. `given` has
    /// the inputs that the user gave.
    pub fn ranked_settings<T: DeserializeOwned>(
        &self,
        entries: &MapEntries,
        given: &JsonMap,
        name: &str,
    ) -> Result<RankedSettings<T>> {
        let mut from_given_inputs = JsonMap::new();
        let mut from_workflow = JsonMap::new();
        for (key, node) in entries {
            let value = self.renderer.value(node)?;
            if json::to_texts(&value).is_empty() {
                continue;
            }
            let reads = self.renderer.reads(node);
            let settings = if given.keys().any(|input| reads.may_read(&["inputs", input])) {
                &mut from_given_inputs
            } else {
                &mut from_workflow
            };
            settings.insert(key.value.clone(), number_if_numeric(value));
        }
        let parse = |settings: JsonMap| {
            serde_json::from_value(settings.into())
                .map_err(|error| Error::new(ErrorKind::Workflow, format!("`{name}`: {error}")))
        };
        Ok(RankedSettings {
            from_given_inputs: parse(from_given_inputs)?,
            from_workflow: parse(from_workflow)?,
        })
    }

    /// Returns the value of `node`, if it is the same throughout the run.
    pub fn fixed_value(&self, node: &Node) -> Option<Json> {
        if !self.is_fixed(&self.renderer.reads(node)) {
            return None;
        }
        self.renderer.value(node).ok()
    }

    /// Returns whether everything in `reads` is known now, and stays the same throughout the run.
    fn is_fixed(&self, reads: &TemplateReads) -> bool {
        reads.paths().all(|path| match path {
            ["config", ..] | ["run", "git", ..] => true,
            ["inputs", name, ..] => {
                let input = self.checked.workflow.input(name);
                self.inputs.contains_key(*name) && input.is_some_and(|input| !input.is_live)
            }
            _ => false,
        })
    }

    /// Returns the states that the run might carry out, each with its workflow. That includes the
    /// states of called workflows. Only a guard that is false whatever happens rules a state out.
    pub fn possible_states(
        &self,
        program: &'a Program,
        context: &Arc<RunContext>,
    ) -> Vec<(&'a CheckedWorkflow, &'a State)> {
        let mut found = Vec::new();
        let mut seen_calls = Vec::new();
        let mut pending = vec![(self.checked, self.inputs.clone())];
        while let Some((checked, inputs)) = pending.pop() {
            // Only fixed values are rendered here, and the time is not one of them.
            let settings = WorkflowSettings::new(checked, context, &inputs, "");
            for state in &checked.workflow.states {
                if settings.is_ruled_out(state) {
                    continue;
                }
                found.extend(state.and_members().map(|state| (checked.as_ref(), state)));
                let StateKind::Call { with, .. } = &state.kind else {
                    continue;
                };
                for reference in state.kind.called_workflows() {
                    let callee = program.callee(checked, &reference.value);
                    let inputs = settings.fixed_inputs(callee, with);
                    let call = (&callee.key, inputs.clone());
                    if !seen_calls.contains(&call) {
                        seen_calls.push(call);
                        pending.push((callee, inputs));
                    }
                }
            }
        }
        found
    }

    /// Returns the inputs of `callee` to which `with` gives a value that is known now.
    fn fixed_inputs(&self, callee: &CheckedWorkflow, with: &MapEntries) -> JsonMap {
        let mut inputs = JsonMap::new();
        for (name, node) in with {
            if let Some(input) = callee.workflow.input(&name.value)
                && self.is_fixed(&self.renderer.reads(node))
                && let Ok(value) = self.renderer.typed(node, input.value_type, &name.value)
            {
                inputs.insert(name.value.clone(), value);
            }
        }
        inputs
    }

    fn is_ruled_out(&self, state: &State) -> bool {
        let Some(guard) = &state.guard else {
            return false;
        };
        let source = TemplateSource::Guard(&guard.value);
        self.is_fixed(&self.checked.templates.reads([source]))
            && self.renderer.holds(Some(guard)) == Ok(false)
    }
}

/// Converts a text such as `"30"` to a number. Any other value stays as it is.
fn number_if_numeric(value: Json) -> Json {
    let parsed = value.as_str().and_then(|text| json::parse(text).ok());
    parsed.filter(Json::is_number).unwrap_or(value)
}
