//! A write to the vault as a value, so that what an item learns on another machine can be written again at home.

use serde::{Deserialize, Serialize};

use super::ledger::FailureStage;
use super::{Lesson, Locked, Section};
use crate::util::error::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Edit"))]
#[serde(rename_all = "snake_case")]
pub enum VaultEdit {
    Ledger {
        symptom: String,
        stage: FailureStage,
        note: String,
    },
    State {
        section: Section,
        key: String,
        text: String,
    },
    Note(Lesson),
}

impl Locked<'_> {
    /// Gives the slug of the note that it wrote, or nothing.
    pub fn apply(&self, edit: &VaultEdit) -> Result<String> {
        match edit {
            VaultEdit::Ledger {
                symptom,
                stage,
                note,
            } => self
                .set_stage(symptom, *stage, note)
                .map(|()| String::new()),
            VaultEdit::State { section, key, text } => {
                self.hand_off(*section, key, text).map(|()| String::new())
            }
            VaultEdit::Note(lesson) => self.learn(lesson),
        }
    }
}
