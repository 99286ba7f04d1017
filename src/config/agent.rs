//! How a config, a workflow or a flag names the agents for a role.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::provider::Provider;
use crate::util::decode;
use crate::util::json::{self, Json};
use crate::util::text;

/// Names one agent. It is written as `NAME`, `NAME:MODEL`, `acp:COMMAND` or `cmd:COMMAND`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum AgentSpec {
    /// A CLI that loopcraft knows. Without a model, the CLI chooses one.
    Cli {
        provider: Provider,
        model: Option<String>,
    },
    /// A shell command that speaks the Agent Client Protocol. Only a flag can give it a model.
    Acp {
        command: String,
        model: Option<String>,
    },
    /// A shell command that reads the prompt and prints the reply.
    Command(String),
}

impl AgentSpec {
    /// Lists the ways to write an agent, for messages and help.
    pub fn syntax() -> String {
        let mut forms: Vec<String> = Provider::all()
            .iter()
            .map(|provider| format!("{provider}[:MODEL]"))
            .collect();
        forms.extend(["acp:COMMAND".into(), "cmd:COMMAND".into()]);
        text::series(&forms, "or")
    }

    /// Returns the agent's CLI, or `None` for a command.
    pub fn provider(&self) -> Option<Provider> {
        match self {
            Self::Cli { provider, .. } => Some(*provider),
            Self::Acp { .. } | Self::Command(_) => None,
        }
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::Cli { model, .. } | Self::Acp { model, .. } => model.as_deref(),
            Self::Command(_) => None,
        }
    }

    /// Returns the shell command of an `acp:` or a `cmd:` agent.
    pub fn command(&self) -> Option<&str> {
        match self {
            Self::Cli { .. } => None,
            Self::Acp { command, .. } | Self::Command(command) => Some(command),
        }
    }
}

impl From<Provider> for AgentSpec {
    fn from(provider: Provider) -> Self {
        Self::Cli {
            provider,
            model: None,
        }
    }
}

impl FromStr for AgentSpec {
    type Err = String;

    fn from_str(spec: &str) -> Result<Self, String> {
        let (name, rest) = spec.split_once(':').unwrap_or((spec, ""));
        let name = name.trim();
        let rest = rest.trim();
        match name {
            "acp" | "cmd" if rest.is_empty() => {
                Err(format!("`{name}:` needs a shell command after the colon"))
            }
            "acp" => Ok(Self::Acp {
                command: rest.into(),
                model: None,
            }),
            "cmd" => Ok(Self::Command(rest.into())),
            _ => Ok(Self::Cli {
                provider: Provider::named(name).ok_or_else(|| unknown_agent_message(name))?,
                model: (!rest.is_empty()).then(|| rest.into()),
            }),
        }
    }
}

fn unknown_agent_message(name: &str) -> String {
    let suggestion = match text::closest_match(name, Provider::names()) {
        Some(nearest) => format!(" (did you mean `{nearest}`?)"),
        None => String::new(),
    };
    let syntax = AgentSpec::syntax();
    format!("`{name}` is not an agent{suggestion}; write {syntax}")
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cli { provider, model } => match model {
                Some(model) => write!(formatter, "{provider}:{model}"),
                None => write!(formatter, "{provider}"),
            },
            Self::Acp { command, .. } => write!(formatter, "acp:{command}"),
            Self::Command(command) => write!(formatter, "cmd:{command}"),
        }
    }
}

impl TryFrom<String> for AgentSpec {
    type Error = String;

    fn try_from(spec: String) -> Result<Self, String> {
        spec.parse()
    }
}

impl From<AgentSpec> for String {
    fn from(spec: AgentSpec) -> Self {
        spec.to_string()
    }
}

/// An agent, with the extra arguments that it is started with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    #[serde(rename = "agent")]
    pub spec: AgentSpec,
    /// The arguments that are passed to the CLI after loopcraft's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
}

impl AgentConfig {
    /// Reads either an [`AgentSpec`] or an object with `agent` and `args`.
    fn from_json<E: de::Error>(value: Json) -> Result<Self, E> {
        if value.is_object() {
            return decode::nested(value);
        }
        let spec: AgentSpec = json::to_text(&value).parse().map_err(E::custom)?;
        Ok(spec.into())
    }
}

impl From<AgentSpec> for AgentConfig {
    fn from(spec: AgentSpec) -> Self {
        Self {
            spec,
            args: Vec::new(),
        }
    }
}

/// The agents for one role. When one is not available, the next one takes over.
///
/// A chain is written as one agent, or as a list of agents.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AgentChain(pub Vec<AgentConfig>);

impl<'de> Deserialize<'de> for AgentChain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = match Json::deserialize(deserializer)? {
            Json::Array(entries) => entries,
            single => vec![single],
        };
        if entries.is_empty() {
            return Err(de::Error::custom("the list of agents is empty"));
        }
        let agents = entries.into_iter().map(AgentConfig::from_json);
        Ok(Self(agents.collect::<Result<_, _>>()?))
    }
}

#[cfg(test)]
impl schemars::JsonSchema for AgentChain {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Chain".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        use serde_json::json;

        let names = Provider::names().join("|");
        let spec = json!({
            "type": "string",
            "pattern": format!("^(({names})(:.*)?|(acp|cmd):[\\s\\S]+)$"),
            "description": format!("{}.", AgentSpec::syntax()),
        });
        let args = json!({
            "type": "array",
            "items": {"type": "string"},
            "description": "Passed to the CLI after loopcraft's own arguments.",
        });
        let spec_with_args = json!({
            "type": "object",
            "required": ["agent"],
            "additionalProperties": false,
            "properties": {"agent": spec, "args": args},
        });
        let agent = json!({"anyOf": [spec, spec_with_args]});
        schemars::json_schema!({"anyOf": [agent, {"type": "array", "minItems": 1, "items": agent}]})
    }
}
