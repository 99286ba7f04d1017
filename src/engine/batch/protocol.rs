//! What an item's engine and the run above it say to each other: JSON Lines on the engine's stdin and stdout.

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::Usage;
use crate::engine::runner::ResumeOptions;
use crate::engine::{PinnedFiles, RecordSource};
use crate::journal::{JournalRecord, WorkerLocation};
use crate::machine::{PathGlobs, RunContext};
use crate::process;
use crate::util::error::{Error, Result};
use crate::util::json::JsonMap;

/// What an item needs besides its journal. It is the first line, and is made afresh for each engine.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemSpec {
    pub pin: PinnedFiles,
    /// Of the top run, whose workflow has a say in who plays each role.
    pub run_inputs: JsonMap,
    pub context: RunContext,
    pub inherited: PathGlobs,
    pub in_session: bool,
    pub time_left: Duration,
    pub notes: PathBuf,
    /// The project whose vault it uses.
    pub vault_home: PathBuf,
    pub opening: ResumeOptions,
    /// Set by the worker of a fleet: the item works here, and may be taken over elsewhere.
    pub whereabouts: Option<WorkerLocation>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemMessage {
    Record {
        by: String,
        folder: PathBuf,
        record: Box<JournalRecord>,
    },
    /// The engine waits for `Down::Answer`.
    Call {
        by: String,
        agent: String,
    },
    /// Nothing changes in the item's folder until `Down::Answer`.
    HandIn,
    Returned {
        by: String,
        usage: Usage,
    },
}

/// The end of the input interrupts the engine, so it never outlives the run above.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParentMessage {
    Answer(Result<()>),
    /// Pause before the next step.
    Stop,
}

pub fn send(mut pipe: impl Write, message: &impl Serialize) {
    // The other side has gone, and the reader of its pipe deals with that.
    let _ = pipe.write_all((serde_json::to_string(message).unwrap_or_default() + "\n").as_bytes());
}

/// The item's end.
pub struct ParentConnection {
    answers: Mutex<Receiver<Result<()>>>,
    is_stopping: Arc<AtomicBool>,
}

impl ParentConnection {
    pub fn open() -> Result<(ItemSpec, Self)> {
        let first = std::io::stdin()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default();
        let order = serde_json::from_str(&first)
            .map_err(|error| Error::untyped(format!("the item's order is unreadable: {error}")))?;
        let ((sender, answers), is_stopping) = (channel(), Arc::new(AtomicBool::new(false)));
        let stop = Arc::clone(&is_stopping);
        std::thread::spawn(move || {
            for line in std::io::stdin().lock().lines().map_while(Result::ok) {
                match serde_json::from_str(&line) {
                    Ok(ParentMessage::Answer(answer)) => drop(sender.send(answer)),
                    Ok(ParentMessage::Stop) | Err(_) => stop.store(true, Ordering::Relaxed),
                }
            }
            process::interrupt();
        });
        Ok((
            order,
            Self {
                answers: Mutex::new(answers),
                is_stopping,
            },
        ))
    }

    pub fn show(origin: RecordSource, record: &JournalRecord) {
        send(
            std::io::stdout().lock(),
            &ItemMessage::Record {
                by: origin.item.into(),
                folder: origin.folder.into(),
                record: Box::new(record.clone()),
            },
        );
    }

    pub fn was_told_to_stop(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    pub fn ask_to_call(&self, by: &str, agent: &str) -> Result<()> {
        self.ask(&ItemMessage::Call {
            by: by.into(),
            agent: agent.into(),
        })
    }

    pub fn push_progress(&self) -> Result<()> {
        self.ask(&ItemMessage::HandIn)
    }

    fn ask(&self, question: &ItemMessage) -> Result<()> {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        send(std::io::stdout().lock(), question);
        answers
            .recv()
            .unwrap_or_else(|_| Err(Error::untyped("the run above this item has gone")))
    }

    pub fn returned(&self, by: &str, usage: Usage) {
        send(
            std::io::stdout().lock(),
            &ItemMessage::Returned {
                by: by.into(),
                usage,
            },
        );
    }
}
