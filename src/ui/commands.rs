//! Carries out what a page asks for, by starting the command that a user would type.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::run_cache::checkout_commit;
use super::site::Site;
use crate::process;
use crate::run::items::RunItem;
use crate::run::{RunSnapshot, budget_flag};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::util::sync::lock;
use crate::view::sanitize;

/// For this long after a command has succeeded, the same request gets the same answer.
const REPEAT_WINDOW: Duration = Duration::from_secs(5);
const OUTPUT_TAIL_BYTES: u64 = 4000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Stop,
    Interrupt,
    Resume,
    Retry,
    Answer,
    Say,
    Take,
    Reject,
    Redo,
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct CommandRequest {
    verb: Verb,
    run: String,
    item: Option<usize>,
    #[serde(default)]
    text: String,
    /// The [`run_version`] or [`item_version`] that the page showed.
    version: String,
}

#[derive(Clone, Serialize)]
pub struct CommandResult {
    ok: bool,
    output: String,
}

/// Holds a command's result and the time of it, once the command has finished.
type ResultSlot = OnceLock<(CommandResult, Instant)>;

/// The requests that are being carried out, or just have been.
#[derive(Default)]
pub struct CommandRunner {
    recent: Mutex<HashMap<CommandRequest, Arc<ResultSlot>>>,
}

/// Returns a text that changes when the run goes on from a pause or a question.
pub fn run_version(run: &RunSnapshot) -> String {
    run.resumes.to_string()
}

/// Returns a text that changes with the item's work, and with each decision about it.
pub fn item_version(item: &RunItem) -> String {
    let work = item.work.as_ref().map_or("", |work| &work.tree);
    format!("{} {} {work}", item.result, item.redone_by.len())
}

impl Verb {
    /// Returns the words for success, where the command only prints a status that the page shows too.
    fn confirmation(self) -> Option<&'static str> {
        match self {
            Self::Stop => Some("It will pause after its current step."),
            Self::Interrupt => Some("It has stopped. The step runs again when you resume."),
            Self::Resume | Self::Retry => Some("It has been resumed."),
            Self::Answer => Some("It has your answer."),
            Self::Redo => Some("The item has been sent back."),
            Self::Say | Self::Take | Self::Reject => None,
        }
    }
}

impl CommandRunner {
    /// Waits for the command. A request that is repeated meanwhile starts no second one.
    pub fn perform(&self, site: &Site, request: &CommandRequest) -> CommandResult {
        let slot = {
            let mut recent = lock(&self.recent);
            recent.retain(|_, slot| {
                slot.get()
                    .is_none_or(|(result, at)| result.ok && at.elapsed() < REPEAT_WINDOW)
            });
            Arc::clone(recent.entry(request.clone()).or_default())
        };
        let (result, _) = slot.get_or_init(|| {
            let result = request
                .words(site)
                .and_then(|words| run_command(site, &words));
            let mut result = result.unwrap_or_else(|error| CommandResult {
                ok: false,
                output: sanitize(&format!(
                    "{}\n{}",
                    error.message,
                    error.hint.unwrap_or_default()
                )),
            });
            if let Some(words) = request.verb.confirmation().filter(|_| result.ok) {
                result.output = words.into();
            }
            (result, Instant::now())
        });
        result.clone()
    }
}

impl CommandRequest {
    /// Returns the command's arguments. It fails if the page showed something that is no longer so.
    fn words(&self, site: &Site) -> Result<Vec<String>> {
        let folder = site.run_folder(&self.run)?;
        let run = RunSnapshot::read(&folder)?;
        let number = self.item.unwrap_or(0).to_string();
        let version = match self.verb {
            Verb::Stop | Verb::Interrupt | Verb::Say => self.version.clone(),
            Verb::Resume | Verb::Retry | Verb::Answer => run_version(&run),
            Verb::Take | Verb::Reject | Verb::Redo => {
                let head = checkout_commit(&site.project);
                item_version(
                    site.cache
                        .table(&site.project, &folder, head.as_ref())?
                        .find(&number)?,
                )
            }
        };
        if version != self.version {
            return Err(Error::new(
                ErrorKind::Usage,
                "This has changed since the page showed it, so nothing was done.",
            )
            .hint("Look at it again."));
        }
        let (id, text) = (self.run.as_str(), self.text.as_str());
        let limit = run
            .pause_kind()
            .and_then(budget_flag)
            .map(|flag| format!("{flag}={text}"));
        // After `--`, `reject` and `redo` take flags. So a space keeps their text from being one.
        let note = if text.starts_with('-') {
            format!(" {text}")
        } else {
            text.to_owned()
        };
        let note = Some(note.as_str()).filter(|note| !note.trim().is_empty());
        let words = match self.verb {
            Verb::Stop => vec!["stop", id],
            Verb::Interrupt => vec!["stop", "--now", id],
            Verb::Resume => ["resume", id, "--detach"]
                .into_iter()
                .chain(limit.as_deref())
                .collect(),
            Verb::Retry => vec!["resume", id, "--retry", "--detach"],
            Verb::Answer => vec!["answer", "--detach", id, "--", text],
            Verb::Say if self.item.is_some() => vec!["say", "--item", &number, id, "--", text],
            Verb::Say => vec!["say", id, "--", text],
            Verb::Take => vec!["take", "--quiet", id, &number],
            Verb::Reject => ["reject", "--quiet", id, &number]
                .into_iter()
                .chain(note)
                .collect(),
            Verb::Redo => ["redo", "--detach", id, &number]
                .into_iter()
                .chain(note)
                .collect(),
        };
        Ok(words.into_iter().map(str::to_owned).collect())
    }
}

/// The command gets a session of its own and prints to a file, so it outlives the server.
fn run_command(site: &Site, words: &[String]) -> Result<CommandResult> {
    let log = tempfile::NamedTempFile::new().cannot("create", "a temporary file")?;
    let arguments = Vec::from_iter(words.iter().map(OsString::from));
    let status = process::start_self_detached(&arguments, &site.project.root, log.path())
        .and_then(|mut child| child.wait())
        .cannot("run", "the command")?;
    let (output, _) = files::read_last_lines(log.path(), OUTPUT_TAIL_BYTES)?;
    Ok(CommandResult {
        ok: status.success(),
        output: sanitize(output.trim()),
    })
}
