//! What is worked out before a workflow's first state: its inputs and its settings.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::fact::{PathGlobs, WorkflowStarted};
use super::scope::{Renderer, RunContext};
use crate::language::check::{CheckedWorkflow, Program};
use crate::language::definition::{Entries, InputDefinition, Name, Node, State, StateKind};
use crate::language::template::Names;
use crate::util::error::{Error, Result};
use crate::util::globs::Globs;
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// Types what was given and fills in defaults. A default may use the inputs declared before it.
pub fn bind_inputs(
    checked: &Arc<CheckedWorkflow>,
    context: &Arc<RunContext>,
    given: &JsonMap,
    now: &str,
) -> Result<JsonMap> {
    bind_reported(checked, context, given, &[], now)
}

/// The `reported` inputs come from the engine, so an empty one is not a missing one.
pub fn bind_reported(
    checked: &Arc<CheckedWorkflow>,
    context: &Arc<RunContext>,
    given: &JsonMap,
    reported: &[&str],
    now: &str,
) -> Result<JsonMap> {
    let mut bound = JsonMap::new();
    for input in &checked.workflow.inputs {
        let name = &input.name.value;
        if let Some(value) = given
            .get(name)
            .filter(|_| reported.contains(&name.as_str()))
        {
            bound.insert(name.clone(), value.clone());
            continue;
        }
        let value = WorkflowSettings::new(checked, context, &bound, now)
            .bind(input, given.get(name))
            .map_err(|problem| problem.in_context(format!("input `{name}`")))?;
        bound.insert(name.clone(), value);
    }
    Ok(bound)
}

pub struct WorkflowSettings<'a> {
    checked: &'a Arc<CheckedWorkflow>,
    inputs: JsonMap,
    renderer: Renderer,
}

impl<'a> WorkflowSettings<'a> {
    pub fn new(
        checked: &'a Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        inputs: &JsonMap,
        now: &str,
    ) -> Self {
        Self {
            checked,
            inputs: inputs.clone(),
            renderer: Renderer::before_start(checked, context, inputs, now),
        }
    }

    pub fn bind(&self, input: &InputDefinition, given: Option<&Json>) -> Result<Json> {
        let is_blank = |value: &Json| {
            value.is_null()
                || (input.default.is_none()
                    && value.as_str().is_some_and(|text| text.trim().is_empty()))
        };
        let Some(given) = given.filter(|value| !is_blank(value)) else {
            let default = input
                .default
                .as_ref()
                .ok_or_else(|| Error::untyped("it is required, and is missing or empty"))?;
            return self.renderer.typed(default, input.value_type, "default");
        };
        let value = input
            .value_type
            .coerce(given.clone())
            .map_err(Error::untyped)?;
        if input.choices.is_some() {
            let choices = self.renderer.texts(input.choices.as_ref())?;
            if let Some(stranger) = json::to_texts(&value)
                .iter()
                .find(|word| !choices.contains(word))
            {
                return Err(Error::untyped(format!("it cannot be `{stranger}`"))
                    .hint(text::suggest(stranger, choices.iter().map(String::as_str))));
            }
        }
        Ok(value)
    }

    pub fn paths(&self) -> Result<PathGlobs> {
        let workflow = &self.checked.workflow;
        let globs = |node: &Option<_>| {
            self.renderer
                .texts(node.as_ref())
                .and_then(|globs| Globs::new(&globs).map(|_| globs))
        };
        Ok(PathGlobs {
            protect: globs(&workflow.protect)?,
            records: globs(&workflow.records)?,
            scratch: globs(&workflow.scratch)?,
        })
    }

    pub(super) fn opening(&self, inputs: JsonMap) -> Result<WorkflowStarted> {
        Ok(WorkflowStarted {
            workflow: self.checked.key.clone(),
            start: self.checked.workflow.states[0].name.value.clone(),
            inputs,
            paths: self.paths()?,
        })
    }

    pub fn inputs_file(&self) -> Result<Option<String>> {
        self.checked
            .workflow
            .inputs_from
            .as_ref()
            .map(|node| self.renderer.text(node))
            .transpose()
    }

    pub fn dir(&self) -> Result<Option<String>> {
        self.checked
            .workflow
            .defaults
            .dir
            .as_ref()
            .map(|node| self.renderer.text(node))
            .transpose()
    }

    pub fn branch(&self) -> Result<Option<String>> {
        Ok(self
            .renderer
            .texts(self.checked.workflow.defaults.branch.as_ref())?
            .pop())
    }

    /// The value, if it is the same throughout the run.
    pub fn settled(&self, node: &Node) -> Option<Json> {
        self.names(node)
            .iter()
            .all(|name| self.is_fixed(name))
            .then(|| self.renderer.value(node).ok())
            .flatten()
    }

    /// The most items that this workflow runs at once, where that is known before it starts.
    pub fn width(&self) -> u64 {
        let width = |state: &State| match &state.kind {
            StateKind::Call { each, .. } => self
                .renderer
                .count(each.as_ref()?.parallel.as_ref()?, "parallel")
                .ok(),
            _ => None,
        };
        self.checked
            .workflow
            .states
            .iter()
            .filter_map(width)
            .max()
            .unwrap_or(1)
    }

    pub fn thinking(&self) -> Result<Option<String>> {
        self.checked
            .workflow
            .defaults
            .thinking
            .as_ref()
            .map(|node| self.renderer.text(node))
            .transpose()
    }

    /// `true` for a fresh worktree, a name, or nothing.
    pub fn worktree(&self) -> Result<Json> {
        self.checked
            .workflow
            .defaults
            .worktree
            .as_ref()
            .map_or(Ok(Json::Null), |node| self.renderer.value(node))
    }

    /// A map of the workflow's settings, without those that render empty.
    pub fn preference<T: DeserializeOwned>(
        &self,
        entries: &Entries,
        given: &JsonMap,
        what: &str,
    ) -> Result<Preference<T>> {
        let (mut asked, mut own) = (JsonMap::new(), JsonMap::new());
        for (key, node) in entries {
            let value = self.renderer.value(node)?;
            let is_given = |name: &String| {
                name.strip_prefix("inputs.")
                    .is_some_and(|input| given.contains_key(input))
            };
            if !json::to_texts(&value).is_empty() {
                let number = value
                    .as_str()
                    .and_then(|text| json::parse(text).ok())
                    .filter(Json::is_number);
                if self.names(node).iter().any(is_given) {
                    &mut asked
                } else {
                    &mut own
                }
                .insert(key.value.clone(), number.unwrap_or(value));
            }
        }
        let read = |map: JsonMap| {
            serde_json::from_value(map.into())
                .map_err(|error| Error::untyped(format!("`{what}`: {error}")))
        };
        Ok(Preference {
            asked: read(asked)?,
            own: read(own)?,
        })
    }

    fn names(&self, node: &Node) -> Vec<String> {
        node.texts()
            .iter()
            .flat_map(|text| {
                self.checked
                    .templates
                    .names_in_template(text.value, Names::All)
                    .unwrap_or_default()
            })
            .collect()
    }

    /// Its value is the same throughout the run.
    fn is_fixed(&self, name: &str) -> bool {
        let is_known_input = |input: &str| {
            self.inputs.contains_key(input)
                && self
                    .checked
                    .workflow
                    .input(input)
                    .is_some_and(|input| !input.live)
        };
        let mut parts = name.split('.');
        match (parts.next(), parts.next()) {
            (Some("config"), _) | (Some("run"), Some("git")) => true,
            (Some("inputs"), Some(input)) => is_known_input(input),
            _ => false,
        }
    }

    /// The states that this run might carry out, callees' included, each with its workflow.
    /// Only a guard that is false whatever happens rules one out.
    pub fn possible_states(
        &self,
        program: &'a Program,
        context: &Arc<RunContext>,
    ) -> Vec<(&'a CheckedWorkflow, &'a State)> {
        let (mut found, mut seen) = (Vec::new(), Vec::new());
        let mut pending = vec![(self.checked, self.inputs.clone())];
        while let Some((checked, inputs)) = pending.pop() {
            let setup = WorkflowSettings::new(checked, context, &inputs, "");
            for state in checked
                .workflow
                .states
                .iter()
                .filter(|state| !setup.is_ruled_out(state))
            {
                found.push((checked.as_ref(), state));
                let StateKind::Call { with, .. } = &state.kind else {
                    continue;
                };
                for callee in state
                    .kind
                    .calls()
                    .into_iter()
                    .map(|name| program.callee(checked, &name.value))
                {
                    let fixed = with.iter().filter(|(_, node)| {
                        setup.names(node).iter().all(|name| setup.is_fixed(name))
                    });
                    let typed = |(name, node): &(Name, Node)| {
                        Some((
                            name.value.clone(),
                            setup
                                .renderer
                                .typed(node, callee.workflow.input(&name.value)?.value_type, "")
                                .ok()?,
                        ))
                    };
                    let call = (&callee.key, fixed.filter_map(typed).collect::<JsonMap>());
                    if !seen.contains(&call) {
                        pending.push((callee, call.1.clone()));
                        seen.push(call);
                    }
                }
            }
        }
        found
    }

    fn is_ruled_out(&self, state: &State) -> bool {
        let is_decided = |guard: &Name| {
            self.checked
                .templates
                .names_in_guard(&guard.value, Names::All)
                .is_ok_and(|names| names.iter().all(|name| self.is_fixed(name)))
        };
        state.guard.as_ref().is_some_and(is_decided)
            && self.renderer.holds(state.guard.as_ref()) == Ok(false)
    }
}

/// A workflow's settings of one kind, by rank.
pub struct Preference<T> {
    /// Worked out from an input that the user gave, and so above the config.
    pub asked: T,
    pub own: T,
}
