//! The files of a vault, the sections in them, and what they hold when they are new.

use serde::{Deserialize, Serialize};

/// The file that links to every note.
pub const INDEX_FILE: &str = "INDEX.md";
/// The file that tells the next session where the last one stopped.
pub const STATE_FILE: &str = "STATE.md";
/// The file that tracks each failure until a note explains it.
pub const LEDGER_FILE: &str = "LEDGER.md";

/// The file that tells git how to merge the others.
pub const ATTRIBUTES_FILE: &str = ".gitattributes";

const ATTRIBUTES: &str = "# Runs on different branches add lines to these files, so a merge keeps the lines of both.\n\
                          *.md merge=union\n";

pub(super) const NOTES_FOLDER: &str = "notes";

/// The categories of notes. The index has a section for each, and the first is the default.
pub(super) const CATEGORIES: [&str; 4] = ["debugging", "pattern", "environment", "decision"];

/// The lines that start the ledger's table.
pub(super) const LEDGER_HEADER: [&str; 2] = [
    "| date | symptom | stage | note |",
    "| --- | --- | --- | --- |",
];

/// A language in which the headings and labels of a vault may be written.
#[derive(Clone, Copy)]
pub(super) enum VaultLanguage {
    English,
    Korean,
}

impl VaultLanguage {
    pub const ALL: [Self; 2] = [Self::English, Self::Korean];

    /// Returns the line that stands in a section that has no entry.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::English => "- (none)",
            Self::Korean => "- (없음)",
        }
    }

    /// Returns the label of the number of notes.
    pub fn notes_label(self) -> &'static str {
        match self {
            Self::English => "notes",
            Self::Korean => "노트",
        }
    }

    /// Returns the label of the date on which a file was last changed.
    pub fn updated_label(self) -> &'static str {
        match self {
            Self::English => "updated",
            Self::Korean => "갱신",
        }
    }
}

/// A section of the vault's STATE.md.
#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Section"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HandoffSection {
    Working,
    Next,
    Questions,
    Decisions,
}

impl HandoffSection {
    pub(super) const ALL: [Self; 4] = [Self::Working, Self::Next, Self::Questions, Self::Decisions];

    pub(super) fn heading(self, language: VaultLanguage) -> &'static str {
        let (english, korean) = match self {
            Self::Working => ("Working on", "지금 하던 것"),
            Self::Next => ("Next steps", "다음 단계"),
            Self::Questions => ("Open questions", "열린 질문"),
            Self::Decisions => ("Recent decisions", "최근 결정"),
        };
        match language {
            VaultLanguage::English => english,
            VaultLanguage::Korean => korean,
        }
    }
}

/// Returns what one of the files beside `notes/` holds in a new vault.
pub fn initial_contents(name: &str, today: &str) -> String {
    match name {
        INDEX_FILE => initial_index(today),
        STATE_FILE => initial_handoff(today),
        ATTRIBUTES_FILE => ATTRIBUTES.to_owned(),
        _ => initial_ledger(),
    }
}

fn initial_index(today: &str) -> String {
    let sections = CATEGORIES.map(|name| format!("\n## {name}\n")).concat();
    format!("# Memory Index\n\n> notes 0 · verified 0% · updated: {today}\n{sections}")
}

fn initial_handoff(today: &str) -> String {
    let language = VaultLanguage::English;
    let placeholder = language.placeholder();
    let sections = HandoffSection::ALL
        .map(|section| format!("\n## {}\n{placeholder}\n", section.heading(language)))
        .concat();
    format!("# STATE — session handoff\n\n> updated: {today}\n{sections}")
}

fn initial_ledger() -> String {
    let header = LEDGER_HEADER.join("\n");
    format!(
        "# LEDGER — failure ledger\n\n\
         > stages: fail → investigate → verify → distilled\n\n\
         {header}\n"
    )
}
