//! The item's end of the pipes to its parent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use super::protocol::{ItemMessage, ItemSpec, ParentMessage, send};
use crate::agents::AgentUsage;
use crate::engine::recorder::RecordSource;
use crate::journal::JournalRecord;
use crate::process;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;

/// Lets an item's engine talk to its parent, through this process's stdin and stdout.
pub struct ParentConnection {
    /// The lock also keeps a second question from being asked before the first is answered.
    answers: Mutex<Receiver<Result<()>>>,
    was_told_to_pause: Arc<AtomicBool>,
}

impl ParentConnection {
    /// Reads the item's spec, and starts a thread that reads the parent's later messages.
    pub fn open() -> Result<(ItemSpec, Self)> {
        let first_line = std::io::stdin().lines().next().and_then(Result::ok);
        let spec = serde_json::from_str(&first_line.unwrap_or_default()).map_err(|error| {
            let message = format!("the description of the item cannot be read: {error}");
            Error::new(ErrorKind::Internal, message)
        })?;
        let (sender, answers) = channel();
        let connection = Self {
            answers: Mutex::new(answers),
            was_told_to_pause: Arc::default(),
        };
        let was_told_to_pause = Arc::clone(&connection.was_told_to_pause);
        std::thread::spawn(move || read_messages(&sender, &was_told_to_pause));
        Ok((spec, connection))
    }

    /// Sends a record to the parent. This is the observer of an item's engine.
    pub fn show(source: RecordSource, record: &JournalRecord) {
        tell_parent(&ItemMessage::Record {
            inner: source.item.cloned(),
            folder: source.folder.to_owned(),
            record: Box::new(record.clone()),
        });
    }

    pub fn was_told_to_pause(&self) -> bool {
        self.was_told_to_pause.load(Ordering::Relaxed)
    }

    pub fn approve_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()> {
        self.ask(&ItemMessage::ApproveCall {
            inner: inner.cloned(),
            agent: agent.to_owned(),
        })
    }

    pub fn push_progress(&self) -> Result<()> {
        self.ask(&ItemMessage::PushProgress)
    }

    pub fn report_usage(&self, inner: Option<&ItemPath>, usage: AgentUsage) {
        tell_parent(&ItemMessage::Usage {
            inner: inner.cloned(),
            usage,
        });
    }

    fn ask(&self, question: &ItemMessage) -> Result<()> {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        tell_parent(question);
        answers.recv().unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::Signal,
                "the item's parent run has stopped",
            ))
        })
    }
}

fn tell_parent(message: &ItemMessage) {
    send(std::io::stdout().lock(), message);
}

fn read_messages(answers: &Sender<Result<()>>, was_told_to_pause: &AtomicBool) {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(ParentMessage::Answer(answer)) => {
                // The receiver is gone only when the engine is already exiting.
                let _ = answers.send(answer);
            }
            Ok(ParentMessage::Pause) | Err(_) => was_told_to_pause.store(true, Ordering::Relaxed),
        }
    }
    process::request_termination();
}
