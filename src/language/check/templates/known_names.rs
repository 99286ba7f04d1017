//! The variables and fields that a workflow's templates can read, as far as the checker can tell.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::config::Config;
use crate::language::check::program::data_fields;
use crate::language::check::subject::WorkflowUnderCheck;
use crate::language::definition::{Action, Outcome, StateKind, ValueType};
use crate::language::template::ROOTS;
use crate::util::json::Json;
use crate::util::text;

const STATE_FIELDS: [&str; 6] = ["outcome", "visits", "output", "exit", "reason", "data"];
const EVENT_FIELDS: [&str; 4] = ["reason", "count", "exit", "output"];
const RUN_FIELDS: [&str; 17] = [
    "id", "name", "dir", "base", "now", "home", "checkout", "branch", "git", "rubrics", "terminal",
    "retried", "ending", "reason", "awaited", "ahead", "tried",
];

static DEFAULT_CONFIG: LazyLock<Json> =
    LazyLock::new(|| serde_json::to_value(Config::default()).unwrap_or_default());

/// Tells which paths, such as `states.test.exit`, exist in one workflow.
pub(super) struct KnownNames<'a> {
    subject: &'a WorkflowUnderCheck<'a>,
    /// The names that the workflow's `let` defines, or that its `set` states assign.
    vars: BTreeSet<&'a str>,
    /// Whether all of the workflow could be read. If not, a state's kind may be wrong.
    is_whole: bool,
}

/// A variable or a field that does not exist.
pub(super) struct UnknownName<'a> {
    /// The path up to and including the first part that does not exist.
    pub path: &'a [&'a str],
    /// The names that could stand in the place of that part.
    alternatives: Vec<String>,
}

impl<'a> KnownNames<'a> {
    pub fn of(subject: &'a WorkflowUnderCheck<'a>, is_whole: bool) -> Self {
        let named = subject.workflow.named_values.iter();
        let mut assigned = BTreeSet::from_iter(named.map(|(name, _)| name.value.as_str()));
        for state in &subject.workflow.states {
            if let StateKind::Set { vars } = &state.kind {
                assigned.extend(vars.iter().map(|(name, _)| name.value.as_str()));
            }
        }
        Self {
            subject,
            vars: assigned,
            is_whole,
        }
    }

    /// Returns the first part of `path` that is known not to exist.
    pub fn find_unknown<'p>(&self, path: &'p [&'p str]) -> Option<UnknownName<'p>> {
        for (depth, part) in path.iter().enumerate() {
            if self.surely_exists(&path[..=depth]) {
                continue;
            }
            if let Some(fields) = self.fields(&path[..depth])
                && !fields.iter().any(|field| field == part)
            {
                return Some(UnknownName {
                    path: &path[..=depth],
                    alternatives: fields,
                });
            }
        }
        None
    }

    /// Says what the user may have meant.
    pub fn hint(&self, unknown: &UnknownName) -> String {
        let depth = unknown.path.len() - 1;
        let name = unknown.path[depth];
        if depth == 0 {
            if !matches!(Outcome::from(name), Outcome::Choice(_)) {
                return format!("an outcome is text: write '{name}'");
            }
            let missing_root = ["inputs", "states", "vars"]
                .into_iter()
                .find(|root| self.find_unknown(&[root, name]).is_none());
            if let Some(root) = missing_root {
                return format!("did you mean `{root}.{name}`?");
            }
        }
        if unknown.alternatives.is_empty() && depth > 1 {
            return format!("`{}` has no fields", unknown.path[..depth].join("."));
        }
        text::suggest(name, unknown.alternatives.iter().map(String::as_str))
    }

    /// Recognises the usual paths without listing any fields, which is slow.
    fn surely_exists(&self, path: &[&str]) -> bool {
        match *path {
            [root] => ROOTS.contains(&root),
            ["states", state] => self.subject.state(state).is_some(),
            ["states", _, field] => STATE_FIELDS.contains(&field),
            ["inputs", input] => self.subject.workflow.input(input).is_some(),
            ["vars", name] => self.vars.contains(name),
            _ => false,
        }
    }

    /// Returns the fields of the value at `path`, or `None` if only a run can tell.
    fn fields(&self, path: &[&str]) -> Option<Vec<String>> {
        let workflow = self.subject.workflow;
        match path {
            [] => Some(owned(ROOTS)),
            // The key `inputs` is misspelt or has the wrong shape, and that is reported already.
            ["inputs"] if !self.is_whole && workflow.inputs.is_empty() => None,
            ["inputs"] => Some(owned(workflow.inputs.iter().map(|input| &input.name.value))),
            ["inputs", input] => match workflow.input(input)?.value_type {
                ValueType::List | ValueType::Map => None,
                _ => Some(Vec::new()),
            },
            ["vars"] => Some(owned(&self.vars)),
            ["event"] => Some(owned(EVENT_FIELDS)),
            ["run"] => Some(owned(RUN_FIELDS)),
            ["states"] => Some(owned(self.subject.state_names())),
            ["states", _] => Some(owned(STATE_FIELDS)),
            ["states", _, "data", ..] if !self.is_whole => None,
            ["states", state, "data"] => {
                let callee = |reference: &str| Some(self.subject.callee(reference)?.1);
                Some(owned(
                    data_fields(self.subject.state(state)?, callee)?.keys(),
                ))
            }
            ["states", state, "data", field] => {
                let StateKind::Use { action, .. } = &self.subject.state(state)?.kind else {
                    return None;
                };
                let action: Action = action.value.parse().ok()?;
                Some(owned(action.data_field_keys(field)?))
            }
            ["config", "agents", ..] => None,
            ["config", keys @ ..] => {
                let setting = keys
                    .iter()
                    .try_fold(&*DEFAULT_CONFIG, |value, key| value.get(key))?;
                Some(owned(setting.as_object()?.keys()))
            }
            _ => None,
        }
    }
}

fn owned(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names
        .into_iter()
        .map(|name| name.as_ref().to_owned())
        .collect()
}
