//! What an `agent` state asks for, and how the reply is read. Called agents and live sessions both
//! use this.

use serde_json::json;

use super::account::read_account;
use super::agent_call::json_answer;
use super::answer_schema::field_descriptions;
use super::command::excerpt;
use super::consult::{ConsultedMemory, consult_vault};
use super::context::StepContext;
use super::halt::OrHalt;
use super::prompt::render_engine_prompt;
use crate::agents::{self, AgentReply, AnswerKeys};
use crate::journal::RunFolder;
use crate::language::definition::{Outcome, ReturnedFields, WORKER_ROLE, read_returned_fields};
use crate::machine::{AgentJob, StepResult, item_id};
use crate::run::step_data::{AgentData, StepData};
use crate::util::error::{IoContext, Result};
use crate::util::json::JsonMap;
use crate::util::{files, text};
use crate::workspace::StepChanges;

/// The task that an `agent` state gives to its agent.
pub struct AgentAssignment<'a> {
    /// The workflow's prompt.
    prompt: &'a str,
    /// The notes from `loopcraft say` that this step has taken.
    notes: Vec<String>,
    /// Whether any of the notes arrived since the step was last performed.
    pub has_new_notes: bool,
    /// What the vault holds that bears on the task.
    memory: ConsultedMemory,
    /// The names and types of the fields that the agent must answer with.
    pub returns: &'a ReturnedFields,
    /// Whether the task goes to a live session.
    pub is_for_session: bool,
    /// Whether a live session may finish the task without changing a file.
    pub is_optional: bool,
}

impl<'a> AgentAssignment<'a> {
    /// Makes the assignment for a role. The worker's assignment takes the notes that are waiting.
    pub fn new(context: &StepContext, job: &'a AgentJob) -> Result<Self> {
        let is_worker = job.role == WORKER_ROLE;
        let has_new_notes = is_worker && take_waiting_notes(context)?;
        let notes = files::list_folder(&context.step_file("notes"))
            .iter()
            .map(|note| files::read_text(note))
            .collect::<Result<_>>()?;
        Ok(Self {
            prompt: &job.prompt,
            notes,
            has_new_notes,
            memory: consult_vault(context, job),
            returns: &job.returns,
            is_for_session: is_worker
                && context.roles.in_session
                && context.named_agent(&job.role).is_none(),
            is_optional: job.is_optional,
        })
    }

    /// Renders the whole prompt. `complaint` says what was wrong with the previous reply.
    pub fn render_prompt(&self, context: &StepContext, complaint: Option<&str>) -> OrHalt<String> {
        let session = self
            .is_for_session
            .then(|| json!({"run": context.run_id, "folder": context.root.to_string_lossy()}));
        let is_confined = context.confinement.is_some() && !self.is_for_session;
        let sandbox = is_confined.then_some(&context.config.sandbox.options);
        let values = json!({
            "prompt": self.prompt.trim(),
            "notes": self.notes,
            "memory": self.memory,
            "fields": field_descriptions(self.returns),
            "readonly": context.job.readonly,
            "complaint": complaint.unwrap_or_default(),
            "session": session,
            "sandbox": sandbox,
        });
        render_engine_prompt("agent", &values)
    }

    /// Turns a reply into the step's result. If the reply lacks the fields that were asked for,
    /// returns a complaint for the next prompt.
    pub fn read_reply(
        &self,
        reply: &AgentReply,
        prompt: &str,
        changes: &StepChanges,
    ) -> Result<StepResult, String> {
        let gave_up = |reason: &str| {
            StepResult::new(
                Outcome::Blocked,
                format!("the agent gave up: {}", excerpt(reason)),
            )
        };
        let with_account = |result: StepResult| {
            let account = read_account(&reply.text, prompt);
            if account == AgentData::default() || !self.returns.is_empty() {
                return result;
            }
            result.with_data(account.to_json())
        };
        let result = if let Some(reason) = agents::blocked_reason(&reply.text, prompt) {
            with_account(gave_up(&reason))
        } else if !changes.tampered.is_empty() {
            // A step that changed a protected file fails later, whatever the reply holds.
            StepResult::ok()
        } else if self.returns.is_empty() {
            with_account(StepResult::ok())
        } else {
            let fields = self.returned_fields(reply, prompt)?.into();
            match agents::blocked_reason_in_fields(&fields) {
                Some(reason) => gave_up(&reason),
                None => StepResult::ok().with_data(fields),
            }
        };
        Ok(StepResult {
            output: excerpt(&reply.text),
            ..result
        })
    }

    fn returned_fields(&self, reply: &AgentReply, prompt: &str) -> Result<JsonMap, String> {
        let names: Vec<&str> = self.returns.iter().map(|(name, _)| name.as_str()).collect();
        let answer = json_answer(reply, prompt, AnswerKeys::Exact(&names))?;
        read_returned_fields(self.returns, &answer)
    }
}

/// Moves the waiting notes to this step's own folder, and returns whether there were any.
///
/// The step then sees them again if it is performed again, and no later step sees them.
fn take_waiting_notes(context: &StepContext) -> Result<bool> {
    let notes = context.host.notes_folder();
    let mut waiting = files::list_folder(&notes);
    let item = &context.host.run_context().item;
    if !item.is_null() {
        waiting.extend(files::list_folder(&RunFolder::notes_of_item(
            &notes,
            &item_id(item),
        )));
    }
    waiting.retain(|note| note.extension().is_some_and(|extension| extension == "md"));
    let mut has_taken = false;
    for note in &waiting {
        let name = note.file_name().unwrap_or_default();
        let destination = context.step_file("notes").join(name);
        files::create_parent(&destination)?;
        match std::fs::rename(note, &destination) {
            // The worker of another item took the note first.
            Err(_) if !note.exists() => continue,
            moved => moved.cannot("move", note)?,
        }
        has_taken = true;
        let subject = text::subject_line(&files::read_text(&destination)?);
        context.notice(format!("the worker is told: {subject}"))?;
    }
    Ok(has_taken)
}
