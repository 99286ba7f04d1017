//! Steering a run from outside. This goes through files, since only the engine writes the journal.

use std::path::{Path, PathBuf};

use super::setup::PinnedFiles;
use crate::journal::{LockAttempt, RunFolder, try_lock};
use crate::run::items::{ItemState, ItemTable, RunItem};
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, json, secrets, text};

/// Leaves a note for the next worker or, with `amend`, adds to the workflow's first live input.
/// Returns the file that was written.
pub fn say(folder: &RunFolder, words: &str, amend: bool) -> Result<PathBuf> {
    let (run, status) = RunSnapshot::with_status(folder)?;
    if matches!(status, RunStatus::Done | RunStatus::Failed) {
        let message = format!("run {} has ended, so no worker would get this", folder.id());
        return Err(Error::new(ErrorKind::Usage, message).hint("Start a new run."));
    }
    let words = as_note(words)?;
    if amend {
        amend_live_input(folder, &run, &words)
    } else {
        leave_note(&folder.notes(), &words)
    }
}

/// Leaves a note that only the next worker of this item gets. Returns the file that was written.
pub fn say_to_item(table: &ItemTable, item: &RunItem, words: &str) -> Result<PathBuf> {
    let may_start = item.result == ItemState::NotStarted && !table.status.is_finished();
    if !may_start && !item.result.is_in_progress() {
        let message = format!(
            "no worker would get this, since {} is not being worked on",
            item.name()
        );
        return Err(Error::new(ErrorKind::Usage, message).hint(format!(
            "`loopcraft redo {} {} NOTE` goes on with it.",
            table.start.id, item.number
        )));
    }
    let notes = match &item.current_redo {
        // That run has only this item.
        Some(run) => run.notes(),
        None if item.item.is_null() => table.folder.notes(),
        None => RunFolder::notes_of_item(&table.folder.notes(), &item.id),
    };
    leave_note(&notes, &as_note(words)?)
}

fn as_note(words: &str) -> Result<String> {
    if words.trim().is_empty() {
        let message = "there is nothing to say";
        return Err(Error::new(ErrorKind::Usage, message).hint("Give the text in quotes."));
    }
    Ok(secrets::mask(words))
}

fn leave_note(notes: &Path, words: &str) -> Result<PathBuf> {
    // The names sort in the order in which the notes were left.
    let time = jiff::Timestamp::now().as_nanosecond();
    let note = notes.join(format!("{time:020}-{}.md", std::process::id()));
    files::write_atomic(&note, words)?;
    Ok(note)
}

fn amend_live_input(folder: &RunFolder, run: &RunSnapshot, words: &str) -> Result<PathBuf> {
    let program = PinnedFiles::read(folder, run)?
        .parse_stored(folder)?
        .program;
    let Some(input) = program
        .root()
        .workflow
        .inputs
        .iter()
        .find(|input| input.is_live)
    else {
        let message = format!("`{}` has no live input to amend", run.start.workflow);
        return Err(Error::new(ErrorKind::Usage, message)
            .hint("Leave out --amend to send the next worker a note."));
    };
    let LockAttempt::Acquired(_lock) = try_lock(&folder.file("say.lock"), "")? else {
        let message = "another `say --amend` is running";
        return Err(Error::new(ErrorKind::Busy, message).hint("Try again."));
    };
    let name = &input.name.value;
    let file = folder.live_input(name);
    let old_text = files::read_text_if_present(&file)?.unwrap_or_else(|| {
        let inputs = run.machine.inputs().unwrap_or(&run.start.inputs);
        inputs.get(name).map(json::to_text).unwrap_or_default()
    });
    files::write_atomic(&file, text::paragraphs([old_text.as_str(), words]) + "\n")?;
    Ok(file)
}
