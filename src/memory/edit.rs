//! A write to the vault as a value, which can be stored and applied again.

use serde::{Deserialize, Serialize};

use super::layout::{ATTRIBUTES_FILE, HandoffSection};
use super::ledger::FailureStage;
use super::lesson::Lesson;
use super::vault::LockedVault;
use crate::util::error::Result;
use crate::util::json;

/// One write to the vault. The journal records it, so that what an item learns on another machine
/// can also be written to the vault of the project itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Edit"))]
#[serde(rename_all = "snake_case")]
pub enum VaultEdit {
    /// Sets the stage of a failure in LEDGER.md.
    Ledger {
        symptom: String,
        stage: FailureStage,
        /// The slug of a note to link to, if there is one.
        #[serde(with = "json::empty_as_none")]
        #[cfg_attr(test, schemars(with = "String"))]
        note: Option<String>,
    },
    /// Writes the line of STATE.md that has this key. An empty text removes the line.
    State {
        section: HandoffSection,
        key: String,
        text: String,
    },
    /// Writes a lesson as a new note, or adds it to a note that exists.
    Note(Lesson),
}

impl LockedVault<'_> {
    /// Makes the edit. If the edit is a lesson, this returns the slug of the note that holds it.
    pub fn apply(&self, edit: &VaultEdit) -> Result<Option<String>> {
        // This creates the file if it is missing, and leaves the user's own alone.
        self.edit_file(ATTRIBUTES_FILE, |_| {})?;
        match edit {
            VaultEdit::Ledger {
                symptom,
                stage,
                note,
            } => {
                self.set_failure_stage(symptom, *stage, note.as_deref())?;
                Ok(None)
            }
            VaultEdit::State { section, key, text } => {
                self.set_handoff_entry(*section, key, text)?;
                Ok(None)
            }
            VaultEdit::Note(lesson) => self.write_lesson(lesson).map(Some),
        }
    }
}
