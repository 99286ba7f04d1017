//! The `sandbox` setting: `true`, `false`, or a map of options.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::util::decode;
use crate::util::json::Json;

/// Says whether a run's processes are confined, and how.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SandboxConfig {
    pub is_on: bool,
    pub options: SandboxOptions,
}

/// The exceptions to what the sandbox allows by default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SandboxOptions {
    /// More files and folders that may be written.
    pub write: Vec<String>,
    /// More files, folders and `$VARIABLES` to hide. `!` before one shows it after all.
    pub hide: Vec<String>,
    /// Whether commands may use the network. Agents always may.
    pub network: bool,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            write: Vec::new(),
            hide: Vec::new(),
            network: true,
        }
    }
}

impl<'de> Deserialize<'de> for SandboxConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Bool(is_on) => Ok(Self {
                is_on,
                options: SandboxOptions::default(),
            }),
            value @ Json::Object(_) => Ok(Self {
                is_on: true,
                options: decode::nested(value)?,
            }),
            _ => Err(de::Error::custom(
                r#"expected true, false, or a map such as {"network": false}"#,
            )),
        }
    }
}

impl Serialize for SandboxConfig {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_on {
            self.options.serialize(serializer)
        } else {
            serializer.serialize_bool(false)
        }
    }
}

#[cfg(test)]
impl schemars::JsonSchema for SandboxConfig {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sandbox".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let options = generator.subschema_for::<SandboxOptions>();
        schemars::json_schema!({"anyOf": [{"type": "boolean"}, options]})
    }
}
