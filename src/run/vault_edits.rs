//! Repeats in one vault the edits that a run has made to another copy of it.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::journal::{Event, JournalRecord, RunEvent};
use crate::memory::{Vault, VaultEdit};
use crate::util::error::Result;
use crate::util::files;

const PROGRESS_FILE: &str = "learned.json";

/// How many of a journal's edits have been repeated. It is stored, so that each is made only once.
#[derive(Default, Serialize, Deserialize)]
struct RepeatProgress {
    /// The number of the last line of the journal whose edit has been repeated.
    seq: u64,
    /// The slug in this vault for each slug in the item's copy. A note may get another name here,
    /// or be merged into a note that exists.
    slugs: HashMap<String, String>,
}

/// Which of a journal's edits are repeated.
#[derive(Clone, Copy, PartialEq)]
pub enum RepeatedEdits {
    #[cfg(feature = "temporal")]
    All,
    /// The notes and the ledger. The hand-off is left out, since it describes another branch.
    Lessons,
}

/// Makes the edits that the text `journal` records, in the vault of the project at `vault_home`.
/// A file in `progress_folder` records which of them have been made already.
pub fn repeat_vault_edits(
    journal: &str,
    wanted: RepeatedEdits,
    vault_home: &Path,
    progress_folder: &Path,
) -> Result<()> {
    let Some(vault) = Vault::find(vault_home) else {
        return Ok(());
    };
    let progress_file = progress_folder.join(PROGRESS_FILE);
    let mut progress: RepeatProgress = std::fs::read(&progress_file)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();
    let new_lines = journal.lines().skip(progress.seq as usize);
    // Few lines hold an edit, and the search saves parsing the others.
    for line in new_lines.filter(|line| line.contains("\"learned\"")) {
        let Ok(record) = serde_json::from_str::<JournalRecord>(line) else {
            continue;
        };
        let Event::Run(RunEvent::Learned { mut edit, slug }) = record.event else {
            continue;
        };
        if wanted == RepeatedEdits::Lessons && matches!(edit, VaultEdit::State { .. }) {
            continue;
        }
        if let VaultEdit::Ledger {
            note: Some(note), ..
        } = &mut edit
            && let Some(slug_here) = progress.slugs.get(note)
        {
            note.clone_from(slug_here);
        }
        let slug_here = vault.lock()?.apply(&edit)?;
        if let (Some(slug), Some(slug_here)) = (slug, slug_here) {
            progress.slugs.insert(slug, slug_here);
        }
        progress.seq = record.seq;
        let json = serde_json::to_vec(&progress).unwrap_or_default();
        files::write_atomic(&progress_file, json)?;
    }
    Ok(())
}
