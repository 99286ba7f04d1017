//! A write to the vault as a value, so that what an item learns on another machine can be written again at home.

use serde::{Deserialize, Serialize};

use super::ledger::Stage;
use super::{Lesson, Locked, Section};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Ledger { symptom: String, stage: Stage, note: String },
    State { section: Section, key: String, text: String },
    Note(Lesson),
}

impl Locked<'_> {
    /// Gives the slug of the note that it wrote, or nothing.
    pub fn apply(&self, edit: &Edit) -> Result<String> {
        match edit {
            Edit::Ledger { symptom, stage, note } => self.set_stage(symptom, *stage, note).map(|()| String::new()),
            Edit::State { section, key, text } => self.hand_off(*section, key, text).map(|()| String::new()),
            Edit::Note(lesson) => self.learn(lesson),
        }
    }
}
