//! An `agent` state whose worker is a live session: hand over the prompt, and later take the session's turn as the reply.

use serde_json::json;

use super::agent::{Assignment, Reading};
use super::watching::{conclude, refuse_unattributed};
use super::{Halt, Performed, Stage, frame};
use crate::agents::{self, Reply};
use crate::evidence::{Aftermath, Stance};
use crate::journal::Handover;
use crate::machine::StepResult;
use crate::{files, secrets};

/// What the session did and said before it stopped.
pub struct Turn {
    pub reply: String,
    pub aftermath: Aftermath,
}

pub fn perform(stage: &mut Stage, assignment: &Assignment, is_optional: bool) -> Performed<StepResult> {
    let prompt = secrets::mask(&assignment.prompt(stage, "")?);
    let Some(Turn { reply, aftermath }) = stage.turn.take() else {
        return hand_over(stage, Some(prompt.clone()), prompt);
    };
    refuse_unattributed(&aftermath)?;
    let must_change = !is_optional
        && !stage.job.readonly
        && assignment.returns.is_empty()
        && agents::marked("UNCHANGED:", &reply, &prompt).is_none();
    let is_idle = must_change
        && aftermath.changed.is_empty()
        && aftermath.tampered.is_empty()
        && agents::giving_up(&reply, &prompt).is_none();
    let (complaint, most_reminders) =
        match assignment.read(&Reply { text: reply, ..Reply::default() }, &prompt, &aftermath) {
            Reading::Result(_) if is_idle => (String::new(), 1),
            Reading::Result(result) => return Ok(conclude(*result, &aftermath)),
            Reading::Unusable(why) => (why, 2),
        };
    // After that the session may stop: the user is probably talking to it.
    let record = stage.file("reminders");
    let given = std::fs::metadata(&record).map_or(0, |record| record.len());
    if given >= most_reminders {
        return hand_over(stage, None, prompt);
    }
    files::write(&record, "x".repeat(given as usize + 1))?;
    hand_over(stage, Some(frame("reminder", &json!({"prompt": prompt, "complaint": complaint}))?), prompt)
}

/// The watch stays open while no engine runs.
fn hand_over(stage: &mut Stage, say: Option<String>, prompt: String) -> Performed<StepResult> {
    let (name, job) = (stage.name.clone(), stage.job);
    stage.workspace()?.watch(&name, if job.readonly { Stance::Readonly } else { Stance::Session }, &job.protect)?;
    Err(Halt::Session(Handover { prompt, say }))
}
