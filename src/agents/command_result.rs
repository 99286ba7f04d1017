//! The file at `$LOOPCRAFT_RESULT`, in which a `cmd:` agent can say what happened.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use tempfile::TempDir;

use super::markers::{BLOCKED_MARKER, blocked_reason_in_fields};
use super::reply::{AgentFault, AgentReply, AgentUsage, last_printed_line};
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::{IoContext, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::{files, limits, secrets, text};

/// What the file holds. Every field may be left out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CommandResult {
    /// The reply, as a text or as the JSON answer itself.
    reply: Option<Json>,
    cost_usd: Option<f64>,
    tokens: Option<u64>,
    outage: Option<OutageKind>,
    resets: Option<ResetTime>,
    #[serde(flatten)]
    unknown: JsonMap,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OutageKind {
    Login,
    Limit,
    Transient,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "give a time in RFC 3339, or in seconds since 1970"
)]
enum ResetTime {
    Text(Timestamp),
    Seconds(f64),
}

/// The place of the file, which does not exist until the agent writes it.
pub(super) struct ResultFile {
    /// Each call has a folder of its own, which is writable in the sandbox too.
    folder: TempDir,
}

impl ResultFile {
    /// Tells the agent where it may write the file.
    pub fn offer(launch: &mut LaunchSpec) -> Result<Self> {
        let folder =
            TempDir::with_prefix("loopcraft-result-").cannot("create", "a temporary folder")?;
        launch.adjust_sandbox(|confinement| confinement.allow_writing(folder.path()));
        let file = Self { folder };
        launch.push_env("LOOPCRAFT_RESULT", file.path());
        Ok(file)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("result.json")
    }

    /// Adds what the file says to the reply. A file that cannot be read is a fault, since it may
    /// have told of an outage.
    pub fn add_to(self, reply: &mut AgentReply, process: &ProcessResult) {
        let result = match self.read() {
            Ok(result) => result,
            Err(cause) => {
                reply.fault = Some(AgentFault::Setup {
                    message: format!("the agent's $LOOPCRAFT_RESULT cannot be used: {cause}"),
                    fix: "Write one JSON object there, with any of `reply`, `cost_usd`, `tokens`, \
                          `outage` and `resets`."
                        .into(),
                });
                return;
            }
        };
        if let Some(text) = result.reply_text() {
            reply.text = secrets::mask(&text);
        }
        reply.warnings = result.warnings();
        reply.usage = AgentUsage {
            cost_usd: result.cost_usd,
            tokens: result.tokens,
        };
        reply.fault = result.fault(last_printed_line(process, &reply.text));
        reply.fault_if_timed_out = reply.fault.clone();
    }

    fn read(&self) -> Result<CommandResult, String> {
        let path = self.path();
        // In the sandbox, a link could lead the engine to a file that is hidden from the agent.
        match path.symlink_metadata() {
            Err(_) => return Ok(CommandResult::default()),
            Ok(metadata) if !metadata.is_file() => return Err("it is not a file".into()),
            Ok(metadata) if metadata.len() > limits::PARSED_BYTES as u64 => {
                return Err(format!(
                    "it is larger than {} MiB",
                    limits::PARSED_BYTES >> 20
                ));
            }
            Ok(_) => {}
        }
        let text = files::read_text(&path).map_err(|error| error.message)?;
        if text.trim().is_empty() {
            return Ok(CommandResult::default());
        }
        let value = json::parse(&text).map_err(|error| error.to_string())?;
        if !value.is_object() {
            return Err("it is not a JSON object".into());
        }
        let result: CommandResult =
            serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        if result.cost_usd.is_some_and(|cost| cost < 0.0) {
            return Err("`cost_usd` is negative".into());
        }
        Ok(result)
    }
}

impl CommandResult {
    /// Returns the reply, unless it is absent or blank.
    fn reply_text(&self) -> Option<String> {
        let reply = self.reply.as_ref()?;
        let text = match blocked_reason_in_fields(reply) {
            Some(reason) => format!("{BLOCKED_MARKER} {reason}"),
            None => json::to_text(reply),
        };
        (!text.trim().is_empty()).then_some(text)
    }

    /// Returns the time in `resets`, if it is still to come.
    fn reset_time(&self) -> Option<Timestamp> {
        let time = match *self.resets.as_ref()? {
            ResetTime::Text(time) => time,
            ResetTime::Seconds(second) => Timestamp::from_second(second.ceil() as i64).ok()?,
        };
        (time > Timestamp::now()).then_some(time)
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.unknown.is_empty() {
            warnings.push(format!(
                "$LOOPCRAFT_RESULT has keys that mean nothing to loopcraft: {}",
                text::list(self.unknown.keys(), 8)
            ));
        }
        if self.resets.is_some() && self.reset_time().is_none() {
            warnings.push(
                "`resets` in $LOOPCRAFT_RESULT is not a time to come, in RFC 3339 or in seconds \
                 since 1970"
                    .into(),
            );
        }
        warnings
    }

    fn fault(&self, last_line: Option<String>) -> Option<AgentFault> {
        let describe = |what: &str| match &last_line {
            Some(line) => format!("the agent {what}: {line}"),
            None => format!("the agent {what}"),
        };
        Some(match self.outage.as_ref()? {
            OutageKind::Login => AgentFault::Setup {
                message: describe("is not logged in"),
                fix: "Log it in, or set its key.".into(),
            },
            OutageKind::Limit => AgentFault::UsageLimit {
                message: describe("has reached a usage limit"),
                resets: self.reset_time(),
            },
            OutageKind::Transient => AgentFault::Transient(describe("reported an outage")),
        })
    }
}
