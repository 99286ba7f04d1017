//! A gate in the config: a command alone, or a command with options.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::util::decode;
use crate::util::json::{self, Json};

/// A shell command that must exit 0, with its options.
///
/// Templates and actions name a gate by its command alone, so that is what it serializes to.
/// [`Config::gate`](super::Config::gate) finds the options again.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Gate {
    pub run: String,
    /// The globs of the files whose change makes the gate run. With none, it always runs.
    pub paths: Vec<String>,
    /// The globs of the JUnit XML files that the gate writes.
    pub reports: Vec<String>,
    /// How many more times a failing gate is run.
    pub retries: u32,
}

impl Gate {
    /// Makes a gate with no options.
    pub fn plain(command: impl Into<String>) -> Self {
        Self {
            run: command.into(),
            ..Self::default()
        }
    }
}

/// A shell command that must exit 0, with options.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct GateWithOptions {
    /// The command.
    run: String,
    /// The gate runs only if a changed file matches one of these globs.
    #[serde(default, deserialize_with = "one_or_more_texts")]
    #[cfg_attr(test, schemars(schema_with = "one_or_more_texts_schema"))]
    paths: Vec<String>,
    /// The JUnit XML files that the command writes, as paths or globs.
    #[serde(default, deserialize_with = "one_or_more_texts")]
    #[cfg_attr(test, schemars(schema_with = "one_or_more_texts_schema"))]
    report: Vec<String>,
    /// How many more times the gate is run if it fails.
    #[serde(default)]
    retries: u32,
}

fn one_or_more_texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Json::deserialize(deserializer)? {
        value @ Json::String(_) => Ok(json::to_texts(&value)),
        value => decode::nested(value),
    }
}

impl<'de> Deserialize<'de> for Gate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(command) => Ok(Self::plain(command)),
            value @ Json::Object(_) => {
                let written: GateWithOptions = decode::nested(value)?;
                Ok(Self {
                    run: written.run,
                    paths: written.paths,
                    reports: written.report,
                    retries: written.retries,
                })
            }
            _ => Err(de::Error::custom(
                r#"expected a command as a string, or a map such as {"run": "make test"}"#,
            )),
        }
    }
}

impl Serialize for Gate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.run)
    }
}

#[cfg(test)]
fn one_or_more_texts_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
}

#[cfg(test)]
impl schemars::JsonSchema for Gate {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Gate".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let with_options = generator.subschema_for::<GateWithOptions>();
        schemars::json_schema!({"anyOf": [{"type": "string"}, with_options]})
    }
}
