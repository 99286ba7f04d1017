//! Writing to a vault what an item has written to its copy.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::journal::{Event, JournalRecord, RunEvent};
use crate::memory::{Vault, VaultEdit};
use crate::util::error::Result;
use crate::util::files;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The last line of the journal that has been dealt with.
    seq: u64,
    /// A note may get another name here, or be merged into one.
    slugs: HashMap<String, String>,
}

/// Each edit is made once: `bookmark` is a file that keeps how far this has come.
pub fn relearn(journal: &str, home: &Path, bookmark: &Path) -> Result<()> {
    let Some(vault) = Vault::find(home) else {
        return Ok(());
    };
    let mut progress: Progress = std::fs::read(bookmark)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();
    for line in journal
        .lines()
        .skip(progress.seq as usize)
        .filter(|line| line.contains("\"learned\""))
    {
        let Ok(JournalRecord {
            seq,
            event: Event::Run(RunEvent::Learned { mut edit, slug }),
            ..
        }) = serde_json::from_str(line)
        else {
            continue;
        };
        if let VaultEdit::Ledger {
            note: Some(note), ..
        } = &mut edit
        {
            *note = progress.slugs.get(note).unwrap_or(note).clone();
        }
        progress
            .slugs
            .insert(slug, vault.lock()?.apply(&edit)?.unwrap_or_default());
        progress.seq = seq;
        files::write_atomic(bookmark, serde_json::to_vec(&progress).unwrap_or_default())?;
    }
    Ok(())
}
