//! The format of a workflow's test file. The doc comments here are the descriptions in its schema.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::util::decode;
use crate::util::json::{self, Json, JsonMap};

/// The entry of a case's `path` that stands for any number of states.
pub(super) const ANY_STATES: &str = "...";

/// The tests of the workflow with the same name. `loopcraft test` runs them and starts no process.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Cases"))]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    /// What every case starts from and expects. A case overrides it key by key.
    #[serde(default)]
    pub defaults: TestCase,
    /// The test cases. Each is one run of the workflow.
    pub cases: Vec<TestCase>,
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Case"))]
#[serde(default, deny_unknown_fields)]
pub struct TestCase {
    /// What the case shows.
    pub name: String,
    /// The workflow's inputs.
    pub inputs: JsonMap,
    /// The config to use in place of .loop/config.json, which a test never reads.
    pub config: JsonMap,
    /// The `item`, for a workflow that is called with `each`.
    pub item: Json,
    /// Facts about the run.
    pub run: TestEnvironment,
    /// A lower `max` for a state, to reach its `exhausted` route quickly.
    pub max: BTreeMap<String, u64>,
    /// The result of each visit, by state. The last result repeats, and any other step is `ok`.
    /// A `call` that is not listed is followed, and its states are named `CALL.STATE`.
    pub outcomes: BTreeMap<String, OneOrMany<VisitOrOutcome>>,
    /// The states that must be entered, in order, without the skipped ones.
    /// `...` stands for any number of states.
    pub path: Option<Vec<String>>,
    /// How the run must end.
    pub ending: Option<CaseEnding>,
    /// Texts that a state's prompt, command, question, message or arguments must contain, by state.
    /// `STATE#2` means the second visit.
    pub prompts: BTreeMap<String, OneOrMany<ScalarText>>,
    /// Texts that must not be there, written in the same way as `prompts`.
    pub prompts_lack: BTreeMap<String, OneOrMany<ScalarText>>,
    /// Values that the workflow's outputs must have.
    pub outputs: JsonMap,
    /// The keys of `outcomes` that the case has itself, and not from the defaults.
    #[serde(skip)]
    pub own_outcomes: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Surroundings"))]
#[serde(default, deny_unknown_fields)]
pub struct TestEnvironment {
    /// Whether there is a repository. The default is true.
    pub git: Option<bool>,
    /// Whether a person could answer at once. The default is false.
    pub terminal: Option<bool>,
    /// The names of the project's rubrics.
    pub rubrics: Option<Vec<String>>,
}

/// How the run of a case ends.
#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "End"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CaseEnding {
    Done,
    Failed,
    Blocked,
    /// A step gave an `error` that has no route.
    Paused,
}

/// The result of one visit to a state.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Visit"))]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedVisit {
    /// The outcome before any `expect`, such as `ok`, `fail`, `blocked` or `error`.
    /// For an `ask`, it is the answer.
    /// If it is left out, it is `fail` when `exit` or `data.criteria_met` says so.
    pub outcome: Option<ScalarText>,
    /// The reason for the outcome. `failure` starts with it.
    pub reason: Option<String>,
    /// What the step printed.
    pub output: String,
    /// The step's exit code.
    pub exit: Option<i32>,
    /// Fields of the state's `data`.
    pub data: Json,
    /// Whether the step changes the work. By default, only an agent that is not `readonly` does.
    pub changes: Option<bool>,
}

/// A visit that is written either in full or as only its outcome.
#[derive(Clone)]
pub struct VisitOrOutcome(pub ScriptedVisit);

/// One value, or a list of values that is not empty.
#[derive(Clone)]
pub struct OneOrMany<T>(pub Vec<T>);

/// A string, a number or a boolean, as text.
#[derive(Clone)]
pub struct ScalarText(pub String);

impl<'de> Deserialize<'de> for ScalarText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Array(_) | Json::Object(_) | Json::Null => {
                Err(D::Error::custom("expected text; put it in quotes"))
            }
            value => Ok(Self(json::to_text(&value))),
        }
    }
}

impl<'de> Deserialize<'de> for VisitOrOutcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Json::deserialize(deserializer)?;
        if value.is_object() {
            return decode::nested(value).map(Self);
        }
        Ok(Self(ScriptedVisit {
            outcome: Some(decode::nested::<_, D::Error>(value)?),
            ..ScriptedVisit::default()
        }))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Json::deserialize(deserializer)? {
            Json::Array(values) => values,
            one => vec![one],
        };
        if values.is_empty() {
            return Err(D::Error::custom("the list is empty"));
        }
        decode::nested(Json::Array(values)).map(Self)
    }
}

impl ScriptedVisit {
    /// Returns the outcome as it is written, if it is.
    pub fn written_outcome(&self) -> Option<&str> {
        self.outcome.as_ref().map(|text| text.0.as_str())
    }

    /// Returns whether the exit code, or else the verdict, means failure. It is `None` if the visit
    /// has neither.
    pub fn implies_failure(&self) -> Option<bool> {
        match self.exit {
            Some(exit) => Some(exit != 0),
            None => self.data["criteria_met"].as_bool().map(|is_met| !is_met),
        }
    }
}

impl TestCase {
    /// Fills in what the case leaves out from `defaults`. Maps are merged key by key.
    pub fn with_defaults(self, defaults: &Self) -> Self {
        Self {
            name: self.name,
            own_outcomes: self.outcomes.keys().cloned().collect(),
            inputs: merge(&defaults.inputs, self.inputs),
            config: merge(&defaults.config, self.config),
            item: match self.item {
                Json::Null => defaults.item.clone(),
                item => item,
            },
            run: TestEnvironment {
                git: self.run.git.or(defaults.run.git),
                terminal: self.run.terminal.or(defaults.run.terminal),
                rubrics: self.run.rubrics.or_else(|| defaults.run.rubrics.clone()),
            },
            max: merge(&defaults.max, self.max),
            outcomes: merge(&defaults.outcomes, self.outcomes),
            path: self.path.or_else(|| defaults.path.clone()),
            ending: self.ending.or(defaults.ending),
            prompts: merge(&defaults.prompts, self.prompts),
            prompts_lack: merge(&defaults.prompts_lack, self.prompts_lack),
            outputs: merge(&defaults.outputs, self.outputs),
        }
    }

    /// Returns whether the case expects anything that a run could fail to do.
    pub fn expects_something(&self) -> bool {
        let expects_path = self
            .path
            .as_ref()
            .is_some_and(|path| path.is_empty() || path.iter().any(|name| name != ANY_STATES));
        let expects_text = self
            .prompts
            .values()
            .chain(self.prompts_lack.values())
            .flat_map(|texts| &texts.0)
            .any(|text| !text.0.is_empty());
        expects_path || expects_text || self.ending.is_some() || !self.outputs.is_empty()
    }
}

fn merge<M: Clone + IntoIterator + Extend<M::Item>>(defaults: &M, overrides: M) -> M {
    let mut merged = defaults.clone();
    merged.extend(overrides);
    merged
}

/// Splits a key of `prompts`, such as `STATE#2`, into the state's path and the number of the visit.
pub(super) fn split_visit_number(key: &str) -> (&str, Option<usize>) {
    if let Some((state_path, number)) = key.split_once('#')
        && let Ok(number) = number.parse()
    {
        return (state_path, Some(number));
    }
    (key, None)
}

#[cfg(test)]
mod schema {
    use std::borrow::Cow;

    use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

    use super::{OneOrMany, ScalarText, ScriptedVisit, VisitOrOutcome};

    impl JsonSchema for ScalarText {
        fn schema_name() -> Cow<'static, str> {
            "Text".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            json_schema!({"type": ["string", "number", "boolean"]})
        }
    }

    impl JsonSchema for VisitOrOutcome {
        fn schema_name() -> Cow<'static, str> {
            "Scripted".into()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            let outcome = generator.subschema_for::<ScalarText>();
            let visit = generator.subschema_for::<ScriptedVisit>();
            json_schema!({"anyOf": [outcome, visit]})
        }
    }

    impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
        fn schema_name() -> Cow<'static, str> {
            format!("Several{}", T::schema_name()).into()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            let one = generator.subschema_for::<T>();
            json_schema!({"anyOf": [one, {"type": "array", "minItems": 1, "items": one}]})
        }
    }
}
