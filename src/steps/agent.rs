//! `agent` states.

use serde_json::json;

use super::agent_call::{self, ASKS, Answered, Call};
use super::command::excerpt;
use super::watching::conclude;
use super::{Halt, OrHalt, StepContext, frame};
use crate::agents::{self, AgentReply};
use crate::language::definition::{Outcome, ValueType, WORKER_ROLE};
use crate::machine::StepResult;
use crate::util::error::{Error, IoContext, Result};
use crate::util::json::{Json, JsonMap};
use crate::util::{files, text};
use crate::workspace::{StepChanges, WritePolicy};

type Fields = [(String, ValueType)];

/// What an `agent` state asks for.
pub struct Assignment<'a> {
    prompt: &'a str,
    notes: Vec<String>,
    pub has_new_notes: bool,
    pub returns: &'a Fields,
    in_session: bool,
}

pub enum Reading {
    Result(Box<StepResult>),
    /// The reply lacks the fields that were asked for, in this way.
    Unusable(String),
}

impl Assignment<'_> {
    pub fn prompt(&self, stage: &StepContext, complaint: &str) -> OrHalt<String> {
        let fields: Vec<Json> = self
            .returns
            .iter()
            .map(|(name, value_type)| json!({"name": name, "type": value_type.noun()}))
            .collect();
        let session = self
            .in_session
            .then(|| json!({"run": stage.run_id, "folder": stage.root.to_string_lossy()}));
        frame(
            "agent",
            &json!({"prompt": self.prompt.trim(), "notes": self.notes, "fields": fields, "readonly": stage.job.readonly, "complaint": complaint, "session": session}),
        )
    }

    pub fn read(&self, reply: &AgentReply, prompt: &str, aftermath: &StepChanges) -> Reading {
        let result = match agents::giving_up(&reply.text, prompt) {
            Some(why) => StepResult::new(
                Outcome::Blocked,
                format!(
                    "the agent gave up: {}",
                    text::clip(&text::printable(&why), 1000)
                ),
            ),
            None if self.returns.is_empty() || !aftermath.tampered.is_empty() => StepResult::ok(),
            None => {
                let keys: Vec<&str> = self.returns.iter().map(|(name, _)| name.as_str()).collect();
                match agent_call::answer(reply, prompt, &keys)
                    .and_then(|answer| data(&answer, self.returns))
                {
                    Ok(data) => StepResult::ok().with_data(data.into()),
                    Err(why) => return Reading::Unusable(why),
                }
            }
        };
        Reading::Result(Box::new(StepResult {
            output: excerpt(&reply.text),
            ..result
        }))
    }
}

pub fn perform(
    stage: &mut StepContext,
    prompt: &str,
    role: &str,
    returns: &Fields,
    is_optional: bool,
) -> OrHalt<StepResult> {
    let has_new_notes = role == WORKER_ROLE && take_notes(stage)?;
    let notes = files::entries(&stage.file("notes"))
        .iter()
        .map(|note| files::read_text(note))
        .collect::<Result<_>>()?;
    let assignment = Assignment {
        prompt,
        notes,
        has_new_notes,
        returns,
        in_session: stage.roles.in_session && role == WORKER_ROLE,
    };
    if assignment.in_session {
        return super::session::perform(stage, &assignment, is_optional);
    }
    let schema = (!returns.is_empty()).then(|| schema(returns));
    let stance = if stage.job.readonly {
        WritePolicy::Readonly
    } else {
        WritePolicy::Edit
    };
    let mut complaint = String::new();
    for _ in 0..ASKS {
        let prompt = assignment.prompt(stage, &complaint)?;
        let Answered {
            reply,
            aftermath,
            overran,
            exit,
            ..
        } = agent_call::call(
            stage,
            &Call {
                role,
                prompt: &prompt,
                schema: schema.as_ref(),
                stance,
            },
        )?;
        let result = match (overran, assignment.read(&reply, &prompt, &aftermath)) {
            (Some(why), _) => StepResult {
                is_void: true,
                output: excerpt(&reply.text),
                ..StepResult::fail(format!("the agent {why}; its edits so far are kept"))
            },
            (None, Reading::Result(result)) => *result,
            (None, Reading::Unusable(why)) => {
                complaint = why;
                continue;
            }
        };
        return Ok(conclude(
            StepResult {
                exit: Some(exit),
                ..result
            },
            &aftermath,
        ));
    }
    Err(Halt::Error(
        Error::untyped(format!(
            "the {role} gave no usable answer in {ASKS} tries: {complaint}"
        ))
        .hint("`loopcraft logs` shows its replies."),
    ))
}

/// Notes move to this step's own folder, so that it sees them again if it runs again, and no later step does.
fn take_notes(stage: &StepContext) -> Result<bool> {
    let mut waiting = files::entries(&stage.host.notes_folder());
    waiting.retain(|note| note.extension().is_some_and(|extension| extension == "md"));
    let mut has_taken = false;
    for note in &waiting {
        let place = stage
            .file("notes")
            .join(note.file_name().unwrap_or_default());
        files::create_parent(&place)?;
        match std::fs::rename(note, &place) {
            // The worker of another item was quicker.
            Err(_) if !note.exists() => continue,
            moved => moved.cannot("move", note)?,
        }
        has_taken = true;
        stage.notice(format!(
            "the worker is told: {}",
            text::subject(&files::read_text(&place)?)
        ))?;
    }
    Ok(has_taken)
}

fn schema(returns: &Fields) -> Json {
    let property = |(name, value_type): &(String, ValueType)| {
        let json_type = match value_type {
            ValueType::String | ValueType::Duration => "string",
            ValueType::Int => "integer",
            ValueType::Float => "number",
            ValueType::Bool => "boolean",
            ValueType::List => "array",
            ValueType::Map => "object",
        };
        (name.clone(), json!({"type": json_type}))
    };
    closed_object(returns.iter().map(property).collect())
}

/// Every property required and no other allowed, as the strictest API wants it.
pub(super) fn closed_object(properties: JsonMap) -> Json {
    json!({"type": "object", "required": properties.keys().collect::<Vec<_>>(), "properties": properties, "additionalProperties": false})
}

fn data(answer: &Json, returns: &Fields) -> Result<JsonMap, String> {
    let field = |(name, value_type): &(String, ValueType)| match answer.get(name) {
        Some(value) if value_type.holds(value) => Ok((name.clone(), value.clone())),
        Some(_) => Err(format!("`{name}` is not {}", value_type.noun())),
        None => Err(format!("`{name}` is missing")),
    };
    returns.iter().map(field).collect()
}
