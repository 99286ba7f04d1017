//! Performs an `agent` state whose worker is a live session.
//!
//! Such a step is performed more than once. The first time, it hands the prompt to the session and
//! halts. Each time that the session stops, the step is performed again with the session's turn,
//! and either takes the turn as the reply or hands over again.

use serde_json::json;

use super::agent_call::MAX_ASKS;
use super::assignment::AgentAssignment;
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::prompt::render_engine_prompt;
use super::watching::bind_to_work;
use crate::agents::{self, AgentReply};
use crate::journal::Handover;
use crate::machine::StepResult;
use crate::util::error::{Error, ErrorKind};
use crate::util::{files, secrets};
use crate::workspace::WritePolicy;

pub fn perform(context: &mut StepContext, assignment: &AgentAssignment) -> OrHalt<StepResult> {
    let prompt = secrets::mask(&assignment.render_prompt(context, None)?);
    let Some(turn) = context.session_turn.take() else {
        return hand_over(context, Some(prompt.clone()), prompt);
    };
    let changes = turn.changes;
    let reply = AgentReply {
        text: turn.reply,
        ..AgentReply::default()
    };

    let must_end =
        !changes.tampered.is_empty() || agents::blocked_reason(&reply.text, &prompt).is_some();
    if !must_end
        && agents::text_after_marker(agents::QUESTION_MARKER, &reply.text, &prompt).is_some()
    {
        return hand_over(context, None, prompt);
    }
    if !must_end && assignment.has_new_notes {
        return hand_over(context, Some(prompt.clone()), prompt);
    }
    // After a message of the user's, the turn may have been about anything. The Stop hook removes
    // the file if the worker says that it has finished, and the fields that were asked for say so too.
    let result = assignment.read_reply(&reply, &prompt, &changes);
    let has_answered = !assignment.returns.is_empty() && result.is_ok();
    if has_answered {
        files::remove_if_present(&context.user_message_file())?;
    } else if !must_end && context.user_message_file().exists() {
        return hand_over(context, None, prompt);
    }

    let must_change_files = !must_end
        && !assignment.is_optional
        && !context.job.readonly
        && assignment.returns.is_empty()
        && agents::text_after_marker(agents::UNCHANGED_MARKER, &reply.text, &prompt).is_none();
    let step_name = context.step_name.clone();
    let is_idle = must_change_files
        && !context
            .workspace()?
            .watcher()
            .has_changed_since(&step_name)?;
    match result {
        Ok(_) if is_idle => remind(context, prompt, None),
        Ok(result) => Ok(bind_to_work(result, &changes)),
        Err(complaint) => remind(context, prompt, Some(&complaint)),
    }
}

/// Reminds the session of its task. `complaint` says what was wrong with its reply, and is absent
/// if the session only stopped without changing anything.
fn remind(
    context: &mut StepContext,
    prompt: String,
    complaint: Option<&str>,
) -> OrHalt<StepResult> {
    // The size of this file is the number of reminders that were given.
    let count_file = context.step_file("reminders");
    let reminders = std::fs::metadata(&count_file).map_or(0, |file| file.len() as usize);
    if complaint.is_none() && reminders > 0 {
        // The user is probably talking to the session.
        return hand_over(context, None, prompt);
    }
    let complaint = complaint.unwrap_or_default();
    if reminders + 1 >= MAX_ASKS {
        files::remove_if_present(&count_file)?;
        let message = format!("the session gave no usable answer in {MAX_ASKS} tries: {complaint}");
        return Err(Halt::Error(Error::new(ErrorKind::AgentReply, message)));
    }
    files::write(&count_file, "x".repeat(reminders + 1))?;
    let values = json!({"prompt": prompt, "complaint": complaint});
    let reminder = render_engine_prompt("reminder", &values)?;
    hand_over(context, Some(reminder), prompt)
}

/// Halts so that the session can go on, and leaves a watch open while no engine runs.
///
/// With nothing to `say`, the session is allowed to stop, and it is the user's turn.
fn hand_over(context: &mut StepContext, say: Option<String>, prompt: String) -> OrHalt<StepResult> {
    let step_name = context.step_name.clone();
    let job = context.job;
    let policy = match say {
        None => WritePolicy::Shared,
        Some(_) if job.readonly => WritePolicy::Readonly,
        Some(_) => WritePolicy::Session,
    };
    let workspace = context.workspace()?;
    workspace
        .watcher()
        .start(&step_name, policy, &job.protect)?;
    Err(Halt::Session(Handover { prompt, say }))
}
