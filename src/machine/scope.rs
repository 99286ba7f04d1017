//! The variables that a workflow's templates can read.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde_json::json;

use super::context::RunContext;
use super::frame::{EndingDecision, StateHistory, WorkflowFrame};
use super::state::MachineState;
use crate::language::check::CheckedWorkflow;
use crate::language::template::to_template_value;
use crate::util::ids::CommitId;
use crate::util::json::{Json, JsonMap};

/// The object in which MiniJinja looks up a template's variables.
///
/// It converts only what a template asks for, so a step costs the same in a workflow of any size.
#[derive(Clone)]
pub(super) struct TemplateScope {
    pub checked: Arc<CheckedWorkflow>,
    context: Arc<RunContext>,
    inputs: Arc<JsonMap>,
    vars: Arc<JsonMap>,
    history: Arc<BTreeMap<String, StateHistory>>,
    failure: Option<String>,
    recent_failures: Arc<Vec<String>>,
    /// The base, if it has been seen since the run started.
    base: Option<CommitId>,
    retry_reason: Option<String>,
    decision: Option<EndingDecision>,
    now: String,
    /// The value of each entry of `let` that templates may read, once one has read it. An entry
    /// itself sees only those above it, so none can depend on itself.
    named_values: Vec<Arc<OnceLock<Value>>>,
    /// The item that a `call` with `each` renders its `with` for. It hides the run's own item.
    item: Option<Json>,
    /// The event that a `when` command is rendered for.
    pub event: Option<Json>,
}

impl TemplateScope {
    /// Makes the scope of a workflow in which no state has run.
    pub fn before_start(
        checked: &Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        inputs: &JsonMap,
        now: &str,
    ) -> Self {
        Self {
            checked: Arc::clone(checked),
            context: Arc::clone(context),
            inputs: Arc::new(inputs.clone()),
            vars: Arc::default(),
            history: Arc::default(),
            failure: None,
            recent_failures: Arc::default(),
            base: None,
            retry_reason: None,
            decision: None,
            named_values: unread_values(checked),
            now: now.to_owned(),
            item: None,
            event: None,
        }
    }

    /// Makes the scope of an open workflow. Drop it before the frame changes, or that change has to
    /// copy the data that they share.
    pub fn of_frame(
        checked: &Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        frame: &WorkflowFrame,
        machine: &MachineState,
        now: &str,
    ) -> Self {
        Self {
            checked: Arc::clone(checked),
            context: Arc::clone(context),
            inputs: Arc::clone(&frame.inputs),
            vars: Arc::clone(&frame.vars),
            history: Arc::clone(&frame.history),
            failure: frame.failure_text().map(str::to_owned),
            recent_failures: Arc::clone(&frame.recent_failures),
            base: machine.base().cloned(),
            retry_reason: machine.retry_reason().map(str::to_owned),
            decision: frame.decision.clone(),
            named_values: unread_values(checked),
            now: now.to_owned(),
            item: None,
            event: None,
        }
    }

    pub fn with_item(&self, item: &Json) -> Self {
        Self {
            item: Some(item.clone()),
            named_values: unread_values(&self.checked),
            ..self.clone()
        }
    }

    /// Returns the entry of `let` with this name. If it cannot be rendered, the value is one that
    /// fails the template that reads it.
    fn named_value(&self, name: &str) -> Option<Value> {
        let entries = &self.checked.workflow.named_values;
        let position = entries.iter().position(|(key, _)| key.value == name)?;
        let value = self.named_values.get(position)?.get_or_init(|| {
            let mut scope = self.clone();
            scope.named_values.truncate(position);
            let scope = Value::from_object(scope);
            let templates = &self.checked.templates;
            match entries[position]
                .1
                .map_texts(&mut |text| templates.value(text, &scope))
            {
                Ok(value) => to_template_value(&value),
                Err(error) => {
                    let message = format!("`vars.{name}`: {}", error.message);
                    minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message).into()
                }
            }
        });
        Some(value.clone())
    }

    /// Returns the variable `run`.
    fn run_variable(&self) -> Json {
        let context = &self.context;
        let decision = self.decision.as_ref();
        let base = self.base.as_deref().or(context.base.as_deref());
        json!({
            "id": context.id.as_deref().unwrap_or_default(),
            "name": context.name,
            "dir": context.dir,
            "home": context.home,
            "git": context.is_git,
            "terminal": context.has_terminal,
            "rubrics": context.rubrics,
            "base": base.unwrap_or_default(),
            "now": self.now,
            "checkout": context.checkout,
            "branch": context.branch.as_deref().unwrap_or_default(),
            "awaited": context.awaited,
            "ahead": context.ahead,
            "tried": context.tried,
            "retried": self.retry_reason.as_deref().unwrap_or_default(),
            "ending": decision.map(|it| it.ending.to_string()).unwrap_or_default(),
            "reason": decision.map_or("", |it| it.reason.as_str()),
        })
    }

    /// Returns the variable `states.NAME`. A state that has not run has empty values.
    fn state_variable(&self, name: &str) -> Option<Value> {
        let initial_data = self.checked.initial_data(name)?;
        let blank = StateHistory::default();
        let history = self.history.get(name).unwrap_or(&blank);
        let outcome = history.outcome.as_ref().map(ToString::to_string);
        let data = state_data(initial_data, &history.data);
        Some(Value::from_pairs([
            ("outcome", Value::from(outcome.unwrap_or_default())),
            ("visits", history.visits.into()),
            ("output", history.output.as_str().into()),
            ("exit", history.exit.map(i64::from).into()),
            ("reason", history.reason.as_str().into()),
            ("data", to_template_value(&data)),
        ]))
    }
}

fn unread_values(checked: &CheckedWorkflow) -> Vec<Arc<OnceLock<Value>>> {
    let entries = checked.workflow.named_values.iter();
    entries.map(|_| Arc::default()).collect()
}

/// Returns a state's `data`, with an empty value for each field that its result lacks.
fn state_data(initial: &Json, result: &Json) -> Json {
    let mut data = initial.clone();
    match (&mut data, result) {
        (Json::Object(fields), Json::Object(given)) => fields.extend(given.clone()),
        (_, Json::Null) => {}
        // A command's output can be any JSON, such as a list.
        _ => return result.clone(),
    }
    data
}

impl Object for TemplateScope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "inputs" => to_template_value(&self.inputs),
            "config" => to_template_value(&self.context.config),
            "vars" => Value::from_object(VarsVariable(Arc::clone(self))),
            "item" => to_template_value(self.item.as_ref().unwrap_or(&self.context.item)),
            "event" => to_template_value(self.event.as_ref()?),
            "failure" => self.failure.as_deref().unwrap_or_default().into(),
            "failures" => to_template_value(&self.recent_failures),
            "states" => Value::from_object(StatesVariable(Arc::clone(self))),
            "run" => to_template_value(&self.run_variable()),
            _ => return None,
        })
    }
}

impl std::fmt::Debug for TemplateScope {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("scope")
    }
}

/// The variable `states`, which converts a state only when a template asks for it.
#[derive(Debug)]
struct StatesVariable(Arc<TemplateScope>);

impl Object for StatesVariable {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.state_variable(key.as_str()?)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let states = self.0.checked.workflow.all_states();
        let names = states.map(|state| state.name.value.as_str().into());
        Enumerator::Values(names.collect())
    }
}

/// The variable `vars`. Taken as a whole, it has only what `set` states have assigned.
#[derive(Debug)]
struct VarsVariable(Arc<TemplateScope>);

impl Object for VarsVariable {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let named = self.0.named_value(name);
        named.or_else(|| self.0.vars.get(name).map(to_template_value))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.0.vars.keys().map(|name| name.as_str().into());
        Enumerator::Values(names.collect())
    }
}
