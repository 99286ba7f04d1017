//! Keeps a command that a model wrote from running past the permissions of a live session.
//!
//! The engine's processes do not go through the session's permission rules. So outside the sandbox,
//! a command that holds text which an agent returned runs only if the user says so.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::resume_options::ResumeOptions;
use crate::config::AgentSpec;
use crate::journal::{self, Event, JournalPosition};
use crate::language::definition::{StateKindName, VERDICT_FIELDS};
use crate::machine::{CommandLine, Fact, Job, JobKind, StepResult};
use crate::run::timeline::Timeline;
use crate::steps::{Halt, JudgeData, OrHalt, StepData};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::json::{self, Json};

/// The answer that lets the command run.
pub const ALLOW: &str = "yes";
/// The answer that gives the command's step the outcome `error`.
pub const REFUSE: &str = "no";

/// Halts with a question if the job needs the user's consent, unless this engine was started with
/// the answer. An answer holds for one step.
pub fn require_if_needed(
    engine: &Engine,
    options: &mut ResumeOptions,
    run: &ActiveRun,
    job: &Job,
) -> OrHalt<()> {
    let in_session = engine.settings.roles.in_session;
    let can_ask = in_session || engine.top.read(|top| top.has_had_session);
    // A headless run that a session has started is under that session's rules too.
    let is_under_session = in_session || SessionId::of_shell().is_some();
    if !can_ask && !is_under_session {
        return Ok(());
    }
    let mut commands = unconfined_commands(engine, job);
    if commands.is_empty() {
        return Ok(());
    }
    let mut returned = Vec::new();
    for run in run.and_parents() {
        returned.extend(returned_texts(run, is_under_session)?);
    }
    commands.retain(|command| returned.iter().any(|text| command.contains(text)));
    if commands.is_empty() {
        return Ok(());
    }
    if !can_ask {
        let message = "a session started this run, so a command that the model wrote was not run";
        let hint = "Turn the sandbox on, or start or resume the run from your own terminal.";
        return Err(Halt::Error(
            Error::new(ErrorKind::NoConsent, message).hint(hint),
        ));
    }
    match options.answer.take().as_deref() {
        Some(ALLOW) => Ok(()),
        Some(_) => {
            let message = "you did not allow the command that the model wrote";
            Err(Halt::Error(Error::new(ErrorKind::NoConsent, message)))
        }
        None => Err(Halt::Consent {
            question: format!(
                "May loopcraft run this command? The model wrote it, and the session's permission \
                 rules would not apply to it.\n\n{}",
                commands.join("\n")
            ),
        }),
    }
}

/// Returns the job's commands that templates have supplied, if they would run outside the sandbox.
/// The gates of the config are the user's own.
fn unconfined_commands(engine: &Engine, job: &Job) -> Vec<String> {
    let has_sandbox = engine.pinned.sandbox().is_some();
    let mut commands = match &job.kind {
        JobKind::Run { is_sandboxed, .. } if has_sandbox && *is_sandboxed => Vec::new(),
        JobKind::Run { command, .. } => match command {
            CommandLine::Shell(script) if script.has_inserted_code => {
                vec![script.display_text(usize::MAX)]
            }
            CommandLine::Argv {
                words,
                is_templated: true,
            } => vec![words.join(" ")],
            _ => Vec::new(),
        },
        JobKind::Together(together) => {
            let members = together.members.iter();
            members
                .flat_map(|member| unconfined_commands(engine, member))
                .collect()
        }
        // An agent that a call names may be any command.
        JobKind::Agent(_) | JobKind::Judge(_) if !has_sandbox => {
            let specs = job.agents.iter().map(|(_, spec)| spec);
            let is_command = |spec: &&String| {
                spec.parse::<AgentSpec>()
                    .is_ok_and(|it| it.command().is_some())
            };
            specs.filter(is_command).cloned().collect()
        }
        JobKind::Action { action, arguments } if !has_sandbox => {
            let names = action.signature().command_arguments.iter();
            let values = names.filter_map(|name| arguments.get(*name));
            values.flat_map(json::to_texts).collect()
        }
        _ => Vec::new(),
    };
    let gates = &engine.pinned.config.gates;
    commands.retain(|command| !gates.iter().any(|gate| gate.run == command.trim()));
    commands
}

/// Returns the texts that the run's agents have returned. Once the run has left its session, only
/// those count that the session returned.
fn returned_texts(run: &ActiveRun, is_under_session: bool) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    let mut timeline = Timeline::default();
    let file = run.recorder.folder.journal();
    journal::replay(&file, JournalPosition::default(), |record| {
        if let Some(step) = timeline.apply(&record)
            && let Event::Fact(Fact::Finished { result, .. }) = &record.event
            && (is_under_session || step.calls.is_empty())
        {
            texts.extend(texts_of(step.entry.kind, result));
        }
        Ok(true)
    })?;
    Ok(texts)
}

/// Returns an agent's whole reply, and each line of each text in the fields that an agent or a
/// judge has returned.
fn texts_of(kind: StateKindName, result: &StepResult) -> Vec<String> {
    let mut texts = Vec::new();
    let mut values = Vec::new();
    if kind == StateKindName::Agent {
        texts.push(result.output.trim());
        values.push(&result.data);
    }
    let members = result.members.iter().map(|member| &member.result);
    let own = (kind == StateKindName::Judge).then_some(result);
    for verdict in members
        .chain(own)
        .filter(|it| JudgeData::from_result(it).is_some())
    {
        let fields = verdict.data.as_object().into_iter().flatten();
        let returned =
            fields.filter(|(name, _)| VERDICT_FIELDS.iter().all(|(known, _)| known != name));
        values.extend(returned.map(|(_, value)| value));
    }
    while let Some(value) = values.pop() {
        match value {
            Json::String(text) => texts.extend(text.lines().map(str::trim)),
            Json::Array(items) => values.extend(items),
            Json::Object(fields) => values.extend(fields.values()),
            _ => {}
        }
    }
    texts.retain(|text| !text.is_empty());
    texts.into_iter().map(str::to_owned).collect()
}
