//! Which agent plays a role.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::util::json::{self, Json};
use crate::util::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    Claude,
    Codex,
    Gemini,
}

impl Provider {
    /// In the order they are taken when nothing is configured.
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum AgentSpec {
    Cli {
        provider: Provider,
        model: Option<String>,
    },
    Command(String),
}

impl FromStr for AgentSpec {
    type Err = String;

    fn from_str(spec: &str) -> Result<Self, String> {
        let (kind, rest) = spec.split_once(':').unwrap_or((spec, ""));
        let (kind, rest) = (kind.trim(), rest.trim());
        if kind == "cmd" {
            return if rest.is_empty() {
                Err("`cmd:` needs a shell command after the colon".into())
            } else {
                Ok(Self::Command(rest.into()))
            };
        }
        let provider = kind.parse().map_err(|_| {
            let nearest = text::nearest(kind, Provider::VARIANTS.iter().copied())
                .map(|name| format!(" (did you mean `{name}`?)"));
            format!(
                "`{kind}` is not an agent{}; write claude[:MODEL], codex[:MODEL], gemini[:MODEL] or cmd:COMMAND",
                nearest.unwrap_or_default()
            )
        })?;
        Ok(Self::Cli {
            provider,
            model: (!rest.is_empty()).then(|| rest.into()),
        })
    }
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cli {
                provider,
                model: None,
            } => write!(formatter, "{provider}"),
            Self::Cli {
                provider,
                model: Some(model),
            } => write!(formatter, "{provider}:{model}"),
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

#[cfg(test)]
impl schemars::JsonSchema for AgentChain {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Chain".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let spec = serde_json::json!({"type": "string", "pattern": format!("^(({})(:.*)?|cmd:[\\s\\S]+)$", Provider::VARIANTS.join("|")), "description": "claude[:MODEL], codex[:MODEL], gemini[:MODEL] or cmd:COMMAND."});
        let args = serde_json::json!({"type": "array", "items": {"type": "string"}, "description": "Passed to the CLI after loopcraft's own arguments."});
        let one = serde_json::json!({"anyOf": [spec, {"type": "object", "required": ["agent"], "additionalProperties": false, "properties": {"agent": spec, "args": args}}]});
        schemars::json_schema!({"anyOf": [one, {"type": "array", "minItems": 1, "items": one}]})
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    #[serde(rename = "agent")]
    pub spec: AgentSpec,
    /// Passed to the CLI after loopcraft's own arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
}

impl From<AgentSpec> for AgentConfig {
    fn from(spec: AgentSpec) -> Self {
        Self {
            spec,
            args: Vec::new(),
        }
    }
}

/// Agents to try in order. Written as one agent or a list; each is a spec or `{agent, args}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Json")]
pub struct AgentChain(pub Vec<AgentConfig>);

impl TryFrom<Json> for AgentChain {
    type Error = String;

    fn try_from(value: Json) -> Result<Self, String> {
        let agent = |entry: &Json| match entry {
            Json::Object(_) => AgentConfig::deserialize(entry).map_err(|error| error.to_string()),
            other => json::to_text(other)
                .parse::<AgentSpec>()
                .map(AgentConfig::from),
        };
        match &value {
            Json::Array(entries) if entries.is_empty() => Err("the list of agents is empty".into()),
            Json::Array(entries) => entries
                .iter()
                .map(agent)
                .collect::<Result<_, _>>()
                .map(Self),
            one => Ok(Self(vec![agent(one)?])),
        }
    }
}
