//! Driving agent CLIs. Each one's exit code lies in its own way, so each has a reader for its result.

mod activity;
mod claude;
mod codex;
mod command;
mod gemini;
mod login;
mod mentions;
mod reply;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use activity::activity;
pub use login::login;
pub use reply::{QUESTION, UNCHANGED, giving_up, marked, sole_object};

use crate::config::{AgentConfig, AgentSpec, Provider};
use crate::process::{LaunchSpec, Launcher, LineReader, OutputReader, ProcessEnd, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::{files, text};

pub struct AgentRequest<'a> {
    pub prompt: &'a str,
    /// The JSON Schema of the answer that is wanted.
    pub schema: Option<&'a Json>,
    /// A judge is isolated from project memory.
    pub is_judge: bool,
    pub thinking: Option<&'a str>,
    /// The files of this call are this path plus an extension. The caller has written `prompt.md`.
    pub stem: &'a Path,
}

impl AgentRequest<'_> {
    pub fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }

    fn write_schema(&self) -> Result<Option<PathBuf>> {
        let file = self.file("schema.json");
        self.schema
            .map(|schema| files::write(&file, schema.to_string()).map(|()| file))
            .transpose()
    }
}

/// `None` is unknown, which is never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Usage {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
}

/// Why a call says nothing about the work.
#[derive(Debug, Clone, PartialEq)]
pub enum AgentFault {
    /// Trying again cannot help until a person does `fix`.
    Setup {
        message: String,
        fix: String,
    },
    Limit {
        message: String,
        resets: Option<Timestamp>,
    },
    Transient(String),
}

#[derive(Debug, Default)]
pub struct AgentReply {
    pub text: String,
    /// An answer that the CLI itself held to the schema.
    pub structured: Option<Json>,
    pub usage: Usage,
    pub fault: Option<AgentFault>,
    /// What went wrong in a call that counts only if it changed the work.
    pub error_if_unchanged: Option<AgentFault>,
}

/// One CLI's command line and event stream.
trait Cli {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()>;
    /// Returns whether the CLI should go on.
    fn event(&mut self, event: Json) -> bool;
    fn reply(self: Box<Self>, finished: &ProcessResult) -> AgentReply;
}

pub fn is_installed(spec: &AgentSpec) -> bool {
    match spec {
        AgentSpec::Cli { provider, .. } => files::on_path(&provider.to_string()),
        AgentSpec::Command(_) => true,
    }
}

pub fn reports_cost(spec: &AgentSpec) -> bool {
    matches!(
        spec,
        AgentSpec::Cli {
            provider: Provider::Claude,
            ..
        }
    )
}

pub fn install_hint(provider: Provider) -> String {
    let package = match provider {
        Provider::Claude => "@anthropic-ai/claude-code",
        Provider::Codex => "@openai/codex",
        Provider::Gemini => "@google/gemini-cli",
    };
    format!("npm install -g {package}")
}

/// `launch` brings the folder, environment, time-outs and log.
pub fn call(
    supervisor: &dyn Launcher,
    agent: &AgentConfig,
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    launch.stdin = Some(request.file("prompt.md"));
    launch.env.push(("LOOP_DISABLE".into(), "1".into()));
    let (provider, model) = match &agent.spec {
        AgentSpec::Command(script) => {
            return command::call(supervisor, script, &agent.args, request, launch);
        }
        AgentSpec::Cli { provider, model } => (provider, model),
    };
    let mut cli: Box<dyn Cli> = match provider {
        Provider::Claude => Box::<claude::Claude>::default(),
        Provider::Codex => Box::<codex::Codex>::default(),
        Provider::Gemini => Box::<gemini::Gemini>::default(),
    };
    launch.argv = vec![provider.to_string().into()];
    cli.prepare(model.as_deref(), request, &mut launch)?;
    launch.argv.extend(agent.args.iter().map(OsString::from));
    let mut lines = LineReader::new(|line| {
        serde_json::from_slice(line)
            .ok()
            .is_none_or(|event| cli.event(event))
    });
    let finished = supervisor.run(&launch, Some(&mut lines))?;
    lines.read(b"\n");
    drop(lines);
    let reply = cli.reply(&finished);
    Ok((finished, reply))
}

/// The last line that a call printed, on stderr or else in its reply, short enough for a log.
pub fn last_line(finished: &ProcessResult, reply: &str) -> Option<String> {
    let line = [finished.output.as_str(), reply]
        .into_iter()
        .find_map(|output| output.lines().rfind(|line| !line.trim().is_empty()))?;
    Some(text::clip(&text::printable(line), 200))
}

fn extend(launch: &mut LaunchSpec, arguments: &[&str]) {
    launch.argv.extend(arguments.iter().map(OsString::from));
}

fn string(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// For a CLI that ended without a result.
fn no_result(provider: Provider, finished: &ProcessResult) -> String {
    let exit = if let ProcessEnd::Exited(code) = finished.end {
        format!(" (exit {code})")
    } else {
        String::new()
    };
    text::paragraphs([
        format!("{provider} ended without a result{exit}").as_str(),
        &text::head_and_tail(&finished.output, 500, 1000),
    ])
}

fn login_fault(provider: Provider, message: String) -> AgentFault {
    AgentFault::Setup {
        message: format!("{provider} is not logged in: {message}"),
        fix: login::how_to_log_in(provider).into(),
    }
}

/// For CLIs that report an API error only as text.
fn classify(provider: Provider, message: String) -> AgentFault {
    let lower = message.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let has_status = |status: &str| {
        lower
            .split(|c: char| !c.is_alphanumeric() && !"-./".contains(c))
            .any(|word| word.trim_end_matches('.') == status)
    };
    if has(&[
        "usage limit",
        "hit your limit",
        "quota",
        "resource_exhausted",
    ]) {
        AgentFault::Limit {
            resets: reply::reset_time(&message, &jiff::ZonedDateTime::now()),
            message,
        }
    } else if has_status("401")
        || has(&[
            "unauthorized",
            "not logged in",
            "/login",
            "api key",
            "api_key",
            "sign in again",
            "auth method",
        ])
    {
        login_fault(provider, message)
    } else if has(&[
        "unknown option",
        "unexpected argument",
        "unknown argument",
        "invalid value",
        "model_not_found",
    ]) || has_status("404")
    {
        AgentFault::Setup {
            message,
            fix: format!(
                "Check the model and the extra arguments, and that {provider} is up to date."
            ),
        }
    } else {
        AgentFault::Transient(message)
    }
}
