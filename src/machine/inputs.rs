//! What is worked out before a workflow's first state: its inputs and its settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fact::{Opening, Paths};
use super::scope::{Context, Renderer};
use crate::check::{Checked, Program};
use crate::config::{Budget, Chain};
use crate::definition::{Input, Kind, State, ValueType};
use crate::error::{Problem, Result};
use crate::globs::Globs;
use crate::json::{self, Json, Map};
use crate::text;

/// Types what was given and fills in defaults. A default may use the inputs declared before it.
pub fn bind_inputs(checked: &Arc<Checked>, context: &Arc<Context>, given: &Map, now: &str) -> Result<Map> {
    let mut bound = Map::new();
    for input in &checked.workflow.inputs {
        let name = &input.name.value;
        let value = Setup::new(checked, context, &bound, now)
            .bind(input, given.get(name))
            .map_err(|problem| problem.within(format!("input `{name}`")))?;
        bound.insert(name.clone(), value);
    }
    Ok(bound)
}

pub struct Setup<'a> {
    checked: &'a Arc<Checked>,
    renderer: Renderer,
}

impl<'a> Setup<'a> {
    pub fn new(checked: &'a Arc<Checked>, context: &Arc<Context>, inputs: &Map, now: &str) -> Self {
        Self { checked, renderer: Renderer::before_start(checked, context, inputs, now) }
    }

    pub fn bind(&self, input: &Input, given: Option<&Json>) -> Result<Json> {
        let is_blank = |value: &Json| {
            value.is_null() || (input.default.is_none() && value.as_str().is_some_and(|text| text.trim().is_empty()))
        };
        let Some(given) = given.filter(|value| !is_blank(value)) else {
            let default =
                input.default.as_ref().ok_or_else(|| Problem::new("it is required, and is missing or empty"))?;
            return self.renderer.typed(default, input.value_type, "default");
        };
        let value = input.value_type.coerce(given.clone()).map_err(Problem::new)?;
        if input.choices.is_some() {
            let choices = self.renderer.texts(input.choices.as_ref())?;
            if let Some(stranger) = json::to_texts(&value).iter().find(|word| !choices.contains(word)) {
                return Err(Problem::new(format!("it cannot be `{stranger}`"))
                    .hint(text::suggest(stranger, choices.iter().map(String::as_str))));
            }
        }
        Ok(value)
    }

    pub fn paths(&self) -> Result<Paths> {
        let workflow = &self.checked.workflow;
        let globs =
            |node: &Option<_>| self.renderer.texts(node.as_ref()).and_then(|globs| Globs::new(&globs).map(|_| globs));
        Ok(Paths {
            protect: globs(&workflow.protect)?,
            records: globs(&workflow.records)?,
            scratch: globs(&workflow.scratch)?,
        })
    }

    pub(super) fn opening(&self, inputs: Map) -> Result<Opening> {
        Ok(Opening {
            workflow: self.checked.key.clone(),
            start: self.checked.workflow.states[0].name.value.clone(),
            inputs,
            paths: self.paths()?,
        })
    }

    pub fn inputs_file(&self) -> Result<Option<String>> {
        self.checked.workflow.inputs_from.as_ref().map(|node| self.renderer.text(node)).transpose()
    }

    /// A role whose value renders empty has no preference.
    pub fn agents(&self) -> Result<BTreeMap<String, Chain>> {
        let chain = |(role, value): (String, Json)| {
            Chain::try_from(value)
                .map(|chain| (role, chain))
                .map_err(|message| Problem::new(message).within("`defaults.agents`"))
        };
        self.renderer
            .map(&self.checked.workflow.defaults.agents)?
            .into_iter()
            .filter(|(_, value)| !json::to_texts(value).is_empty())
            .map(chain)
            .collect()
    }

    /// `true` for a fresh worktree, a name, or nothing.
    pub fn worktree(&self) -> Result<Json> {
        self.checked.workflow.defaults.worktree.as_ref().map_or(Ok(Json::Null), |node| self.renderer.value(node))
    }

    pub fn budget(&self) -> Result<Budget> {
        let mut limits = self.renderer.map(&self.checked.workflow.budget)?;
        for (_, value) in limits.iter_mut().filter(|(key, value)| *key != "time" && value.is_string()) {
            *value = json::parse(&json::to_text(value))
                .unwrap_or_else(|_| ValueType::String.coerce(value.take()).unwrap_or_default());
        }
        serde_json::from_value(limits.into()).map_err(|error| Problem::new(format!("`budget`: {error}")))
    }

    /// The states that this run might carry out, callees' included. Only a guard that is false whatever happens rules one out.
    pub fn possible_states(&self, program: &'a Program, context: &Arc<Context>) -> Vec<&'a State> {
        let mut found = self.own_possible_states(&["config", "run.git", "inputs"]);
        let mut pending: Vec<(&Arc<Checked>, &State)> = found.iter().map(|state| (self.checked, *state)).collect();
        let mut seen = Vec::new();
        while let Some((caller, state)) = pending.pop() {
            let Kind::Call { workflow, .. } = &state.kind else { continue };
            let callee = program.callee(caller, &workflow.value);
            if !seen.contains(&&callee.key) {
                seen.push(&callee.key);
                let states = Setup::new(callee, context, &Map::new(), "").own_possible_states(&["config", "run.git"]);
                pending.extend(states.iter().map(|state| (callee, *state)));
                found.extend(states);
            }
        }
        found
    }

    fn own_possible_states(&self, fixed: &[&str]) -> Vec<&'a State> {
        let workflow = &self.checked.workflow;
        let is_live = |name: &str| {
            workflow.inputs.iter().any(|input| input.live && name.split('.').nth(1) == Some(&input.name.value))
        };
        let is_fixed = |name: &String| fixed.iter().any(|prefix| name.starts_with(prefix)) && !is_live(name);
        let is_ruled_out = |state: &State| {
            let is_decided = state.guard.as_ref().is_some_and(|guard| {
                self.checked.templates.names_in_guard(&guard.value).is_ok_and(|names| names.iter().all(is_fixed))
            });
            is_decided && self.renderer.holds(state.guard.as_ref()) == Ok(false)
        };
        workflow.states.iter().filter(|state| !is_ruled_out(state)).collect()
    }
}
