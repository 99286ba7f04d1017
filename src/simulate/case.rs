//! The file format of a workflow's tests. The comments here are the descriptions in its schema.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::util::json::{self, Json, JsonMap};

/// The tests of the workflow with the same name, which `loopcraft test` runs with no process started.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Cases {
    /// What every case starts from and expects. A case overrides it key by key.
    #[serde(default)]
    pub defaults: Case,
    /// Each is one run of the workflow.
    pub cases: Vec<Case>,
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// What it shows.
    pub name: String,
    /// The workflow's inputs.
    pub inputs: JsonMap,
    /// Stands in for .loop/config.json, which a test never reads.
    pub config: JsonMap,
    /// The `item`, for a workflow that is called with `each`.
    pub item: Json,
    /// Facts about the run.
    pub run: Surroundings,
    /// A lower `max` for a state, to reach its `exhausted` route quickly.
    pub max: BTreeMap<String, u64>,
    /// By state, what each visit gives; the last repeats. Any other step is `ok`. A `call` that is not scripted is followed, and its states are `CALL.STATE`.
    pub outcomes: BTreeMap<String, Several<Scripted>>,
    /// The states that must be entered, in order, without the skipped ones. `...` stands for any number of them.
    pub path: Option<Vec<String>>,
    /// How the run must end.
    pub ending: Option<End>,
    /// By state, texts that a prompt, command, question, message or argument of it must hold. `STATE#2` is its second visit.
    pub prompts: BTreeMap<String, Several<Text>>,
    /// The same, for texts that none may hold.
    pub prompts_lack: BTreeMap<String, Several<Text>>,
    /// Values that the workflow's outputs must have.
    pub outputs: JsonMap,
    /// The states that it scripts itself, and not through the defaults.
    #[serde(skip)]
    pub own_outcomes: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Surroundings {
    /// There is a repository; true if left out.
    pub git: Option<bool>,
    /// A person could answer at once; false if left out.
    pub terminal: Option<bool>,
    /// The names of the project's rubrics.
    pub rubrics: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum End {
    Done,
    Failed,
    Blocked,
    /// An `error` that nothing routes.
    Paused,
}

/// What one visit gives.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Visit {
    /// Such as `ok`, `fail`, `blocked` or `error`, before any `expect`; for an `ask`, the answer. Left out, it is `fail` if `exit` or `data.criteria_met` says so.
    pub outcome: Option<Text>,
    /// Why; `failure` starts with it.
    pub reason: Option<String>,
    /// What it printed.
    pub output: String,
    /// Its exit code.
    pub exit: Option<i32>,
    /// Fields of its `data`.
    pub data: Json,
    /// It changes the work. An agent that is not `readonly` does, unless this says otherwise.
    pub changes: Option<bool>,
}

/// An outcome, or a visit in full.
#[derive(Clone)]
pub struct Scripted(pub Visit);

/// One value, or a list of them.
#[derive(Clone)]
pub struct Several<T>(pub Vec<T>);

/// Any single value, as it is written.
#[derive(Clone)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Array(_) | Json::Object(_) | Json::Null => {
                Err(serde::de::Error::custom("expected text; put it in quotes"))
            }
            value => Ok(Self(json::to_text(&value))),
        }
    }
}

impl<'de> Deserialize<'de> for Scripted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visit = match Json::deserialize(deserializer)? {
            full @ Json::Object(_) => Visit::deserialize(full),
            word => Text::deserialize(word).map(|word| Visit {
                outcome: Some(word),
                ..Visit::default()
            }),
        };
        visit.map(Self).map_err(serde::de::Error::custom)
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Json::deserialize(deserializer)? {
            Json::Array(values) if values.is_empty() => {
                return Err(serde::de::Error::custom("the list is empty"));
            }
            Json::Array(values) => values,
            one => vec![one],
        };
        values
            .into_iter()
            .map(T::deserialize)
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

impl Visit {
    /// What its exit code or its verdict says, if it has one.
    pub fn has_failed(&self) -> Option<bool> {
        self.exit
            .map(|exit| exit != 0)
            .or(self.data["criteria_met"].as_bool().map(|is_met| !is_met))
    }
}

impl Case {
    pub fn over(self, defaults: &Self) -> Self {
        fn merged<M: Clone + IntoIterator + Extend<M::Item>>(defaults: &M, own: M) -> M {
            let mut all = defaults.clone();
            all.extend(own);
            all
        }
        let Surroundings {
            git,
            terminal,
            rubrics,
        } = defaults.run.clone();
        Self {
            own_outcomes: self.outcomes.keys().cloned().collect(),
            inputs: merged(&defaults.inputs, self.inputs),
            config: merged(&defaults.config, self.config),
            max: merged(&defaults.max, self.max),
            outcomes: merged(&defaults.outcomes, self.outcomes),
            item: if self.item.is_null() {
                defaults.item.clone()
            } else {
                self.item
            },
            run: Surroundings {
                git: self.run.git.or(git),
                terminal: self.run.terminal.or(terminal),
                rubrics: self.run.rubrics.or(rubrics),
            },
            ending: self.ending.or(defaults.ending),
            path: self.path.or_else(|| defaults.path.clone()),
            prompts: merged(&defaults.prompts, self.prompts),
            prompts_lack: merged(&defaults.prompts_lack, self.prompts_lack),
            outputs: merged(&defaults.outputs, self.outputs),
            ..self
        }
    }

    pub fn expects_something(&self) -> bool {
        let mut texts = self
            .prompts
            .values()
            .chain(self.prompts_lack.values())
            .flat_map(|texts| &texts.0);
        self.path.as_ref().is_some_and(|path| {
            path.is_empty() || path.iter().any(|name| name != super::lint::ANY_STATES)
        }) || self.ending.is_some()
            || texts.any(|text| !text.0.is_empty())
            || !self.outputs.is_empty()
    }
}

#[cfg(test)]
mod schema {
    use std::borrow::Cow;

    use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

    use super::{Scripted, Several, Text, Visit};

    impl JsonSchema for Text {
        fn schema_name() -> Cow<'static, str> {
            "Text".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            json_schema!({"type": ["string", "number", "boolean"]})
        }
    }

    impl JsonSchema for Scripted {
        fn schema_name() -> Cow<'static, str> {
            "Scripted".into()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            json_schema!({"anyOf": [generator.subschema_for::<Text>(), generator.subschema_for::<Visit>()]})
        }
    }

    impl<T: JsonSchema> JsonSchema for Several<T> {
        fn schema_name() -> Cow<'static, str> {
            format!("Several{}", T::schema_name()).into()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "array", "minItems": 1, "items": generator.subschema_for::<T>()}]})
        }
    }
}
