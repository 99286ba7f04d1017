//! The Stop hook of a session that is a run's worker. It ends the worker's step, and tells the
//! session what comes next.
//!
//! The checks run in an engine with a process of its own, which goes on if the hook is timed out.

use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::json;

use super::last_prompt;
use super::protocol::{HookPayload, HookResponse};
use crate::journal::{self, RunFolder};
use crate::language::definition::engine_prompt;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::ids::SessionId;
use crate::util::{files, secrets};
use crate::view::summary::RunSummary;
use crate::view::turn_report::TurnReport;
use crate::{agents, process};

/// The hidden command that takes a session's reply, and resumes its run.
pub const TURN_COMMAND: &str = "__turn";
/// How long the hook waits for the engine. It is less than the ten minutes that the plugin allows.
const ENGINE_TIMEOUT: Duration = Duration::from_secs(540);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Hands the session's reply to its run, and waits for the result. Returns `None` if the session
/// has no run, or if there is nothing new to tell it about its run.
pub fn end_turn(session: &SessionId, payload: &HookPayload) -> Result<Option<HookResponse>> {
    let Some(folder) = session.bound_run() else {
        return Ok(None);
    };
    // The engine puts back a journal that the session has edited, and fails the session's step.
    let before_edit = turn_with_edited_journal(&folder);
    let was_edited = before_edit.is_some();
    let (before, status) = match before_edit {
        Some(run) => (run, RunStatus::Waiting),
        None => RunSnapshot::with_status(&folder)?,
    };
    if before.session.as_ref() != Some(session) {
        session.unbind()?;
        return Ok(None);
    }
    let is_up_to_date = was_edited || session.was_told(&before);
    let reply = payload.last_reply();
    let says = |marker| agents::text_after_marker(marker, reply, "").is_some();
    let asks_user = says(agents::QUESTION_MARKER);
    let says_finished = says(agents::FINISHED_MARKER) || says(agents::UNCHANGED_MARKER);
    let is_held = before.pause_kind() == Some(ErrorKind::UserMessage);
    let follows_unseen_input = last_prompt::take_unseen(session, payload)?;
    if says_finished && !asks_user {
        files::remove_if_present(&folder.user_message())?;
    } else if follows_unseen_input && before.handover.is_some() {
        // The model has not been told that such a turn does not end its step.
        files::write_atomic(&folder.user_message(), "")?;
        let prompt = engine_prompt("still-open", &json!({"run": folder.id()}))?;
        return Ok(Some(HookResponse::tell_model(prompt)));
    }
    let follows_user_message = || folder.user_message().exists();
    let since = session.told_up_to().unwrap_or(before.started);
    let mut own_engine = match status {
        RunStatus::Running if asks_user => return Ok(Some(HookResponse::default())),
        RunStatus::Running | RunStatus::Interrupted if follows_user_message() => {
            return Ok(Some(still_waiting(&folder)));
        }
        RunStatus::Running => None,
        RunStatus::Waiting if before.handover.is_some() && is_up_to_date => {
            Some(start_engine(&folder, Some(reply))?)
        }
        RunStatus::Interrupted => Some(start_engine(&folder, None)?),
        RunStatus::Paused if is_held && !follows_user_message() => {
            Some(start_engine(&folder, None)?)
        }
        _ if is_up_to_date && status.is_finished() => return Ok(None),
        // The changes in the files are the run's, so the session owes no hand-off for them.
        _ if is_up_to_date => return Ok(Some(HookResponse::default())),
        _ => None,
    };
    if let Some(response) = wait_for_engine(&folder, own_engine.as_mut())? {
        return Ok(Some(response));
    }

    let after = RunSnapshot::read(&folder)?;
    let engine_did_nothing = own_engine.is_some() && after.updated == before.updated;
    if after.status(false) == RunStatus::Interrupted || engine_did_nothing {
        return Err(engine_failure(&folder));
    }
    let prompt = after.handover.as_ref().and_then(|it| it.say.clone());
    if prompt.is_some() && follows_user_message() {
        // The user has the word. The model gets this prompt with their next message.
        return Ok(Some(still_waiting(&folder)));
    }
    session.record_told(&folder, &after)?;
    Ok(Some(match prompt {
        Some(prompt) => HookResponse {
            pointer: point_to_copy(&folder, payload, &prompt),
            for_model: Some(prompt),
            for_user: Some(TurnReport::read(&folder, since)?.line()),
        },
        None if after.handover.is_none() => {
            let results = TurnReport::read(&folder, after.started)?.results();
            HookResponse::tell_user(RunSummary::read(&folder)?.render_for_session(&results))
        }
        None if asks_user => HookResponse::default(),
        None => still_waiting(&folder),
    }))
}

/// Writes the prompt to a file, and returns the text that sends the model there. Returns `None` if
/// the file is outside the session's folder, where reading it would need the user's permission.
fn point_to_copy(folder: &RunFolder, payload: &HookPayload, prompt: &str) -> Option<String> {
    let file = folder.file("session/assignment.md");
    if !file.starts_with(payload.folder()?) {
        return None;
    }
    files::write_atomic(&file, prompt).ok()?;
    let from_here = payload
        .current_folder()
        .and_then(|here| file.strip_prefix(here).ok());
    engine_prompt(
        "read-assignment",
        &json!({"file": from_here.unwrap_or(&file)}),
    )
    .ok()
}

/// Lets the session stop although its step has not ended.
fn still_waiting(folder: &RunFolder) -> HookResponse {
    HookResponse::tell_user(format!(
        "run {} is still waiting for this session's work. Say \"continue\", or \"stop the run\".",
        folder.id()
    ))
}

/// Returns the run as it truly is, if it waits for its session and its journal has been edited.
fn turn_with_edited_journal(folder: &RunFolder) -> Option<RunSnapshot> {
    if folder.engine_pid().is_some() {
        return None;
    }
    journal::fold_before_edit::<RunSnapshot>(folder).filter(|run| run.handover.is_some())
}

fn start_engine(folder: &RunFolder, reply: Option<&str>) -> Result<Child> {
    let mut arguments = vec![TURN_COMMAND.into(), folder.path().as_os_str().to_owned()];
    if let Some(reply) = reply {
        let file = folder.file("reply.md");
        files::write(&file, secrets::mask(reply))?;
        arguments.push(file.into());
    }
    // The log and the saved error must be about this turn, so those of earlier turns are discarded.
    files::remove_if_present(&folder.engine_log())?;
    folder.take_engine_error();
    process::start_self_detached(&arguments, Path::new("."), &folder.engine_log())
        .cannot("start", "the engine")
}

/// Waits until the run has no engine. `own_engine` is the one that this hook started, which may not
/// hold the run's lock yet. Returns a response if the hook has to answer before that.
fn wait_for_engine(
    folder: &RunFolder,
    mut own_engine: Option<&mut Child>,
) -> Result<Option<HookResponse>> {
    let timeout = engine_timeout();
    let started = Instant::now();
    while own_engine.as_deref_mut().is_some_and(is_running) || folder.engine_pid().is_some() {
        if own_engine.is_none() && folder.stop_request().exists() {
            let text = format!("run {} will pause after its current step.", folder.id());
            return Ok(Some(HookResponse::tell_user(text)));
        }
        if started.elapsed() >= timeout {
            return Ok(Some(timeout_response(folder)?));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(None)
}

fn is_running(process: &mut Child) -> bool {
    matches!(process.try_wait(), Ok(None))
}

fn engine_timeout() -> Duration {
    match std::env::var("LOOPCRAFT_HOOK_WAIT").map(|text| text.parse()) {
        Ok(Ok(HumanDuration(timeout))) => timeout,
        _ => ENGINE_TIMEOUT,
    }
}

/// Has the model end another turn, so that the hook can wait again. A run that waits for a usage
/// limit to lift may take hours, which is not worth a model's turns, so then the user is told.
fn timeout_response(folder: &RunFolder) -> Result<HookResponse> {
    let id = folder.id();
    if let Ok(run) = RunSnapshot::read(folder)
        && run.is_idle()
    {
        return Ok(HookResponse::tell_user(format!(
            "run {id} is {}. It goes on by itself; send any message later to pick it up.",
            run.reason
        )));
    }
    let prompt = engine_prompt("still-checking", &json!({ "run": id }))?;
    Ok(HookResponse::tell_model(prompt))
}

/// Returns the error that the engine saved. An engine that saved none was killed.
fn engine_failure(folder: &RunFolder) -> Error {
    folder
        .take_engine_error()
        .unwrap_or_else(|| Error::new(ErrorKind::Signal, "its engine was killed"))
        .in_context(format!("run {} could not go on", folder.id()))
}
