//! Steering a run from outside. It goes through files, since only the engine writes the journal.

use std::path::PathBuf;

use super::PinnedFiles;
use crate::journal::{RunFolder, try_lock};
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::{Error, Result};
use crate::util::{files, json, secrets, text};

/// Leaves a note for the next worker, or adds to the first live input. Gives the file that it wrote.
pub fn say(folder: &RunFolder, words: &str, amend: bool) -> Result<PathBuf> {
    let (ledger, status) = RunSnapshot::with_status(folder)?;
    if matches!(status, RunStatus::Done | RunStatus::Failed) {
        return Err(Error::untyped(format!(
            "run {} has ended, so no worker will hear this",
            folder.id()
        ))
        .hint("Start a new run."));
    }
    if words.trim().is_empty() {
        return Err(Error::untyped("there is nothing to say").hint("Give the text in quotes."));
    }
    let words = secrets::mask(words);
    if !amend {
        let note = folder.notes().join(format!(
            "{:020}-{}.md",
            jiff::Timestamp::now().as_nanosecond(),
            std::process::id()
        ));
        return files::write_atomic(&note, words).map(|()| note);
    }
    let program = PinnedFiles::read(folder, ledger.pin)?.parse(None)?.program;
    let input = program
        .root()
        .workflow
        .inputs
        .iter()
        .find(|input| input.live)
        .map(|input| &input.name.value)
        .ok_or_else(|| {
            Error::untyped(format!(
                "`{}` has no live input to amend",
                ledger.start.workflow
            ))
            .hint("Leave out --amend to send the next worker a note.")
        })?;
    let _alone = try_lock(&folder.file("say.lock"), "")?
        .map_err(|_| Error::untyped("another `say --amend` is at work").hint("Try again."))?;
    let file = folder.live_input(input);
    let known = || {
        ledger
            .machine
            .inputs()
            .unwrap_or(&ledger.start.inputs)
            .get(input)
            .map(json::to_text)
            .unwrap_or_default()
    };
    let old = files::read_text_if_present(&file)?.unwrap_or_else(known);
    files::write_atomic(&file, text::paragraphs([old.as_str(), &words]) + "\n").map(|()| file)
}
