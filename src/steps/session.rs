//! An `agent` state whose worker is a live session: hand over the prompt, and later take the session's turn as the reply.

use serde_json::json;

use super::agent::{Assignment, Reading};
use super::agent_call::ASKS;
use super::watching::conclude;
use super::{Halt, OrHalt, StepContext, frame};
use crate::agents::{self, AgentReply};
use crate::journal::Handover;
use crate::machine::StepResult;
use crate::util::error::Error;
use crate::util::{files, secrets};
use crate::workspace::{StepChanges, WritePolicy};

/// What the session did and said before it stopped.
pub struct SessionTurn {
    pub reply: String,
    pub aftermath: StepChanges,
}

pub fn perform(
    stage: &mut StepContext,
    assignment: &Assignment,
    is_optional: bool,
) -> OrHalt<StepResult> {
    let prompt = secrets::mask(&assignment.prompt(stage, "")?);
    let Some(SessionTurn { reply, aftermath }) = stage.turn.take() else {
        return hand_over(stage, Some(prompt.clone()), prompt);
    };
    let (name, job) = (stage.name.clone(), stage.job);
    if let Some(saved) = aftermath.saved_as.as_ref().filter(|_| aftermath.was_undone) {
        let text = format!(
            "`{}` may change nothing, so what changed during it was undone; it is saved in {saved}",
            job.state
        );
        stage.warn(text)?;
    }
    let is_over = !aftermath.tampered.is_empty() || agents::giving_up(&reply, &prompt).is_some();
    if !is_over && agents::marked(agents::QUESTION, &reply, &prompt).is_some() {
        return hand_over(stage, None, prompt);
    }
    if !is_over && assignment.has_new_notes {
        return hand_over(stage, Some(prompt.clone()), prompt);
    }
    let must_change = !is_over
        && !is_optional
        && !job.readonly
        && assignment.returns.is_empty()
        && agents::marked(agents::UNCHANGED, &reply, &prompt).is_none();
    let is_idle = must_change && !stage.workspace()?.has_changed_since(&name)?;
    let complaint = match assignment.read(
        &AgentReply {
            text: reply,
            ..AgentReply::default()
        },
        &prompt,
        &aftermath,
    ) {
        Reading::Result(_) if is_idle => String::new(),
        Reading::Result(result) => return Ok(conclude(*result, &aftermath)),
        Reading::Unusable(why) => why,
    };
    let record = stage.file("reminders");
    let given = std::fs::metadata(&record).map_or(0, |record| record.len() as usize);
    match complaint.as_str() {
        // The user is probably talking to it.
        "" if given > 0 => hand_over(stage, None, prompt),
        _ if given + 1 >= ASKS => {
            files::remove_if_present(&record)?;
            Err(Halt::Error(Error::untyped(format!(
                "the session gave no usable answer in {ASKS} tries: {complaint}"
            ))))
        }
        _ => {
            files::write(&record, "x".repeat(given + 1))?;
            hand_over(
                stage,
                Some(frame(
                    "reminder",
                    &json!({"prompt": prompt, "complaint": complaint}),
                )?),
                prompt,
            )
        }
    }
}

/// The watch stays open while no engine runs. With nothing to `say`, the session stops and the user has the floor.
fn hand_over(stage: &mut StepContext, say: Option<String>, prompt: String) -> OrHalt<StepResult> {
    let (name, job) = (stage.name.clone(), stage.job);
    let stance = match say {
        None => WritePolicy::Shared,
        Some(_) if job.readonly => WritePolicy::Readonly,
        Some(_) => WritePolicy::Session,
    };
    stage
        .workspace()?
        .start_watch(&name, stance, &job.protect)?;
    Err(Halt::Session(Handover { prompt, say }))
}
