//! Renders what a `call` gives to the workflow that it calls, once or for each item of a list.

use std::sync::Arc;

use super::effect::{Batch, BatchItem};
use super::item_order::{item_id, resolve_dependencies};
use super::renderer::ValueRenderer;
use super::settings::bind_inputs;
use super::stepper::Stepper;
use crate::config::Budget;
use crate::language::check::CheckedWorkflow;
use crate::language::definition::{
    BUDGET_KEYS, EachOptions, MapEntries, Node, SpannedString, ValueType,
};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, JsonMap};

const DEFAULT_EVERY: HumanDuration = HumanDuration::seconds(60);

impl Stepper<'_> {
    /// Returns all inputs of `callee`, from a call's `with` and from their defaults.
    pub(super) fn bind_call(
        &self,
        callee: &Arc<CheckedWorkflow>,
        with: &MapEntries,
        renderer: &ValueRenderer,
    ) -> Result<JsonMap> {
        let given = given_inputs(callee, with, renderer)?;
        // A bad value is the fault of the calling workflow here, and not of the command line.
        bind_inputs(callee, self.context, &given, self.now)
            .map_err(|error| error.with_kind(ErrorKind::Workflow))
    }

    pub(super) fn batch(
        &self,
        workflow: &SpannedString,
        with: &MapEntries,
        each: &EachOptions,
        agents: &MapEntries,
        renderer: &ValueRenderer,
    ) -> Result<Batch> {
        let caller = self.current_workflow()?;
        let callee_named = |name: &SpannedString| self.program.callee(caller, &name.value);
        let callee = callee_named(workflow);
        let then = each.then.as_ref().map(callee_named);
        let queue = each.queue.as_ref().map(callee_named);
        let condition = each.condition.as_ref().map(callee_named);
        let every = match &each.every {
            Some(node) => {
                serde_json::from_value(renderer.typed(node, ValueType::Duration, "every")?)
                    .map_err(|error| Error::new(ErrorKind::Workflow, format!("`every`: {error}")))?
            }
            None => DEFAULT_EVERY,
        };
        let list = each.items.with_numbers_as_written();
        let list = renderer.typed(&list, ValueType::List, "each")?;
        let mut items = Vec::new();
        let mut awaited_ids = Vec::new();
        for item in list.as_array().into_iter().flatten() {
            let renderer = renderer.with_item(item);
            awaited_ids.push(renderer.texts(each.after.as_ref())?);
            let inputs_of = |workflow: Option<&Arc<CheckedWorkflow>>| match workflow {
                Some(workflow) => given_inputs(workflow, with, &renderer),
                None => Ok(JsonMap::new()),
            };
            items.push(BatchItem {
                after: Vec::new(),
                agents: named_agents(agents, &renderer)?,
                budget: item_budget(&each.budget, &renderer)?,
                item: item.clone(),
                inputs: self.bind_call(callee, with, &renderer)?,
                then_inputs: inputs_of(then)?,
                queue_inputs: inputs_of(queue)?,
                condition_inputs: match condition {
                    Some(condition) => self.bind_call(condition, with, &renderer)?,
                    None => JsonMap::new(),
                },
                from: renderer.texts(each.from.as_ref())?.pop(),
            });
        }
        if each.after.is_some() {
            add_dependencies(&mut items, &awaited_ids)?;
        }
        let count = |node: &Option<Node>, key| renderer.optional_count(node.as_ref(), key);
        Ok(Batch {
            workflow: callee.key.clone(),
            items,
            stop_after: count(&each.stop_after, "stop_after")?,
            is_error_routed: self.is_error_routed(),
            parallel: count(&each.parallel, "parallel")?.map(|parallel| parallel.max(1)),
            then: then.map(|then| then.key.clone()),
            queue: queue.map(|queue| queue.key.clone()),
            condition: condition.map(|condition| (condition.key.clone(), every)),
            tries: count(&each.tries, "tries")?.unwrap_or(1),
            stops_at_first: renderer.flag(each.first.as_ref(), "first")?,
            keeps_work: each.keeps_work,
        })
    }
}

/// Renders the entries of `with` that are inputs of `callee`.
fn given_inputs(
    callee: &CheckedWorkflow,
    with: &MapEntries,
    renderer: &ValueRenderer,
) -> Result<JsonMap> {
    let mut given = JsonMap::new();
    for (name, node) in with {
        let Some(input) = callee.workflow.input(&name.value) else {
            continue;
        };
        let value = match input.value_type {
            ValueType::String => renderer.typed(node, ValueType::String, &name.value)?,
            _ => renderer.value(node)?,
        };
        given.insert(name.value.clone(), value);
    }
    Ok(given)
}

/// Renders the `agents` of a call. An empty value names no agent.
pub(super) fn named_agents(
    agents: &MapEntries,
    renderer: &ValueRenderer,
) -> Result<Vec<(String, String)>> {
    let mut named = renderer.pairs(agents)?;
    named.retain(|(_, agent)| !agent.trim().is_empty());
    Ok(named)
}

/// Renders an item's `budget`. An empty value sets no limit.
fn item_budget(entries: &MapEntries, renderer: &ValueRenderer) -> Result<Budget> {
    let mut limits = JsonMap::new();
    for (key, value_type) in BUDGET_KEYS {
        if let Some((_, node)) = entries.iter().find(|(name, _)| name.value == key)
            && !json::to_texts(&renderer.value(node)?).is_empty()
        {
            limits.insert(key.to_owned(), renderer.typed(node, value_type, key)?);
        }
    }
    serde_json::from_value(limits.into())
        .map_err(|error| Error::new(ErrorKind::Workflow, format!("`budget`: {error}")))
}

fn add_dependencies(items: &mut [BatchItem], awaited_ids: &[Vec<String>]) -> Result<()> {
    let ids: Vec<String> = items.iter().map(|entry| item_id(&entry.item)).collect();
    let dependencies = resolve_dependencies(&ids, awaited_ids).map_err(|message| {
        Error::new(ErrorKind::Workflow, message)
            .hint("No item was started. Fix the list, or `after`.")
    })?;
    for (entry, after) in items.iter_mut().zip(dependencies) {
        entry.after = after;
    }
    Ok(())
}
