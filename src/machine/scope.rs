//! What templates can see, and rendering a definition's values against it.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde_json::json;

use super::effect::InheritedOptions;
use super::state::{Frame, StateRecord};
use crate::language::check::CheckedWorkflow;
use crate::language::definition::{Entries, Name, Node, StateKind, ValueType};
use crate::language::template::{ShellScript, scope_of};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, Result};
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{self, Json, JsonMap};

/// What stays the same throughout a run.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct RunContext {
    /// `None` before the run has an id, and in a test case.
    #[serde(with = "json::empty_as_none")]
    pub id: Option<RunId>,
    pub name: String,
    pub dir: String,
    pub home: String,
    pub checkout: String,
    /// The branch of the top-level run's worktree.
    #[serde(with = "json::empty_as_none")]
    pub branch: Option<String>,
    pub is_git: bool,
    /// A person could answer a question at once.
    pub has_terminal: bool,
    /// The commit that the run started from.
    #[serde(with = "json::empty_as_none")]
    pub base: Option<CommitId>,
    pub config: Json,
    pub rubrics: Vec<String>,
    /// The item that a child run is for.
    pub item: Json,
    /// A caller in a parent run routes `error`.
    pub errors_routed: bool,
    pub terms: InheritedOptions,
    /// In a rehearsal, the calls that are jobs like any other, each as the states that lead to it joined by dots.
    #[serde(skip)]
    pub scripted_calls: Vec<String>,
}

/// Converts only what a template asks for, so a step costs the same however large the workflow is.
#[derive(Clone)]
struct Scope {
    checked: Arc<CheckedWorkflow>,
    context: Arc<RunContext>,
    inputs: Arc<JsonMap>,
    vars: Arc<JsonMap>,
    records: Arc<BTreeMap<String, StateRecord>>,
    failure: String,
    failures: Arc<Vec<String>>,
    base: String,
    now: String,
    item: Option<Json>,
    event: Option<Json>,
}

struct States(Arc<Scope>);

impl std::fmt::Debug for Scope {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("scope")
    }
}

impl std::fmt::Debug for States {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("states")
    }
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let context = &self.context;
        Some(match key.as_str()? {
            "inputs" => scope_of(&self.inputs),
            "config" => scope_of(&context.config),
            "vars" => scope_of(&self.vars),
            "item" => scope_of(self.item.as_ref().unwrap_or(&context.item)),
            "event" => scope_of(self.event.as_ref()?),
            "failure" => self.failure.as_str().into(),
            "failures" => scope_of(&self.failures),
            "states" => Value::from_object(States(Arc::clone(self))),
            "run" => scope_of(&json!({
                "id": context.id.as_deref().unwrap_or_default(), "name": context.name, "dir": context.dir, "home": context.home,
                "git": context.is_git, "terminal": context.has_terminal, "rubrics": context.rubrics, "base": self.base, "now": self.now,
                "checkout": context.checkout, "branch": context.branch.as_deref().unwrap_or_default(),
            })),
            _ => return None,
        })
    }
}

impl Object for States {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let (
            Scope {
                checked, records, ..
            },
            name,
        ) = (self.0.as_ref(), key.as_str()?);
        let position = checked.position(name)?;
        let blank = StateRecord::default();
        let record = records.get(name).unwrap_or(&blank);
        let mut data = checked.blank_data(position).clone();
        match (&mut data, &record.data) {
            (Json::Object(fields), Json::Object(given)) => fields.extend(given.clone()),
            (_, Json::Null) => {}
            (_, given)
                if matches!(
                    checked.workflow.states[position].kind,
                    StateKind::Run { .. }
                ) =>
            {
                data = given.clone()
            }
            _ => {}
        }
        let outcome = record
            .outcome
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        Some(scope_of(&json!({
            "outcome": outcome, "visits": record.visits, "output": record.output,
            "exit": record.exit, "reason": record.reason, "data": data,
        })))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(
            self.0
                .checked
                .workflow
                .states
                .iter()
                .map(|state| state.name.value.as_str().into())
                .collect(),
        )
    }
}

pub struct Renderer {
    scope: Arc<Scope>,
}

impl Renderer {
    pub fn before_start(
        checked: &Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        inputs: &JsonMap,
        now: &str,
    ) -> Self {
        let scope = Scope {
            checked: Arc::clone(checked),
            context: Arc::clone(context),
            inputs: Arc::new(inputs.clone()),
            vars: Arc::default(),
            records: Arc::default(),
            failure: String::new(),
            failures: Arc::default(),
            base: context.base.as_deref().unwrap_or_default().to_owned(),
            now: now.to_owned(),
            item: None,
            event: None,
        };
        Self {
            scope: Arc::new(scope),
        }
    }

    /// Drop it before the frame changes, or the change has to copy what it shares.
    pub fn of_frame(
        checked: &Arc<CheckedWorkflow>,
        context: &Arc<RunContext>,
        frame: &Frame,
        base: Option<&str>,
        now: &str,
    ) -> Self {
        let scope = Scope {
            checked: Arc::clone(checked),
            context: Arc::clone(context),
            inputs: Arc::clone(&frame.inputs),
            vars: Arc::clone(&frame.vars),
            records: Arc::clone(&frame.records),
            failure: frame
                .failure
                .as_ref()
                .map(|failure| failure.text.clone())
                .unwrap_or_default(),
            failures: Arc::clone(&frame.failures),
            base: base
                .or(context.base.as_deref())
                .unwrap_or_default()
                .to_owned(),
            now: now.to_owned(),
            item: None,
            event: None,
        };
        Self {
            scope: Arc::new(scope),
        }
    }

    pub fn with_item(&self, item: &Json) -> Self {
        Self {
            scope: Arc::new(Scope {
                item: Some(item.clone()),
                ..Scope::clone(&self.scope)
            }),
        }
    }

    pub fn with_event(&self, event: &Json) -> Self {
        Self {
            scope: Arc::new(Scope {
                event: Some(event.clone()),
                ..Scope::clone(&self.scope)
            }),
        }
    }

    fn root(&self) -> Value {
        Value::from_dyn_object(Arc::clone(&self.scope))
    }

    pub fn value(&self, node: &Node) -> Result<Json> {
        node.map_texts(&mut |text| self.scope.checked.templates.value(text, &self.root()))
    }

    pub fn text(&self, node: &Node) -> Result<String> {
        self.scope
            .checked
            .templates
            .text(node.as_text().unwrap_or_default(), &self.root())
    }

    pub fn script(&self, source: &str) -> Result<ShellScript> {
        self.scope.checked.templates.script(source, &self.root())
    }

    /// An absent guard holds.
    pub fn holds(&self, guard: Option<&Name>) -> Result<bool> {
        guard.map_or(Ok(true), |guard| {
            self.scope
                .checked
                .templates
                .guard(&guard.value, &self.root())
        })
    }

    pub fn typed(&self, node: &Node, value_type: ValueType, key: &str) -> Result<Json> {
        let value = match (value_type, node.as_text()) {
            (ValueType::String, Some(_)) => self.text(node)?.into(),
            _ => self.value(node)?,
        };
        value_type
            .coerce(value)
            .map_err(|message| Error::untyped(format!("`{key}`: {message}")))
    }

    pub fn flag(&self, node: Option<&Node>, key: &str) -> Result<bool> {
        node.map_or(Ok(false), |node| {
            Ok(self.typed(node, ValueType::Bool, key)? == true)
        })
    }

    pub fn count(&self, node: &Node, key: &str) -> Result<u64> {
        Ok(self.typed(node, ValueType::Int, key)?.as_u64().unwrap_or(0))
    }

    pub fn period(&self, node: Option<&Node>, key: &str) -> Result<Option<HumanDuration>> {
        node.map(|node| {
            json::to_text(&self.typed(node, ValueType::Duration, key)?)
                .parse()
                .map_err(Error::untyped)
        })
        .transpose()
    }

    /// Nested lists are flattened and empty items dropped, so a template can add none or many.
    pub fn texts(&self, node: Option<&Node>) -> Result<Vec<String>> {
        node.map_or(Ok(Vec::new()), |node| {
            Ok(json::to_texts(&self.value(node)?))
        })
    }

    pub fn map(&self, entries: &Entries) -> Result<JsonMap> {
        entries
            .iter()
            .map(|(name, node)| Ok((name.value.clone(), self.value(node)?)))
            .collect()
    }

    pub fn pairs(&self, entries: &Entries) -> Result<Vec<(String, String)>> {
        entries
            .iter()
            .map(|(name, node)| Ok((name.value.clone(), self.text(node)?)))
            .collect()
    }
}
