//! The vault, `.loop/memory/`: plain Markdown that people edit too, so a write changes only its own lines.

mod check;
mod edit;
mod handoff;
mod index;
mod ledger;
mod note;
mod search;
mod writing;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

pub use edit::VaultEdit;
pub use handoff::Section;
pub use writing::Lesson;

use crate::config::VAULT_FOLDER;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::{self, TextFile};

pub const INDEX: &str = "INDEX.md";
pub const STATE: &str = "STATE.md";
pub const LEDGER: &str = "LEDGER.md";
const CATEGORIES: [&str; 4] = ["debugging", "pattern", "environment", "decision"];
/// What stands in a section with nothing in it.
const PLACEHOLDERS: [&str; 2] = ["- (none)", "- (없음)"];

pub struct Vault {
    folder: PathBuf,
}

/// The vault, held against other writers.
pub struct Locked<'a> {
    vault: &'a Vault,
    today: String,
    _lock: File,
}

/// A file of a new vault.
pub fn blank(name: &str, today: &str) -> String {
    let sections =
        |names: [&str; 4], body: &str| names.map(|name| format!("\n## {name}\n{body}")).concat();
    match name {
        INDEX => format!("# Memory Index\n\n> notes 0 · verified 0% · updated: {today}\n{}", sections(CATEGORIES, "")),
        STATE => format!("# STATE — session handoff\n\n> updated: {today}\n{}", sections(Section::ALL.map(|section| section.headings()[0]), "- (none)\n")),
        _ => "# LEDGER — failure ledger\n\n> stages: fail → investigate → verify → distilled\n\n| date | symptom | stage | note |\n| --- | --- | --- | --- |\n".into(),
    }
}

impl Vault {
    pub fn of(project: &Path) -> Option<Self> {
        Some(project.join(VAULT_FOLDER))
            .filter(|folder| folder.is_dir())
            .map(|folder| Self { folder })
    }

    pub fn require(project: &Path) -> Result<Self> {
        Self::of(project).ok_or_else(|| {
            Error::untyped(format!("there is no vault at {VAULT_FOLDER}"))
                .hint("`loopcraft init` makes one.")
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// For reading only: a stray byte does not hide the rest of a file.
    pub fn text(&self, name: &str) -> Option<String> {
        read_lossy(&self.file(name))
    }

    /// Keeps writers out while it lives. Where no lock can be had, no writer gets one either.
    pub fn hold_still(&self) -> Option<File> {
        File::open(&self.folder)
            .ok()
            .filter(|folder| folder.lock_shared().is_ok())
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        let lock = File::open(&self.folder)
            .and_then(|folder| folder.lock().map(|()| folder))
            .cannot("lock", &self.folder)?;
        Ok(Locked {
            vault: self,
            today: jiff::ZonedDateTime::now().date().to_string(),
            _lock: lock,
        })
    }
}

fn read_lossy(path: &Path) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Some(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}

impl Locked<'_> {
    /// Changes a file's lines, keeping its encoding and line ends. A missing file starts as `blank`.
    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<String>)) -> Result<()> {
        let path = self.vault.file(name);
        if !path.exists() {
            files::write_atomic(&path, blank(name, &self.today))?;
        }
        let mut document = TextFile::read(&path)?;
        let separator = if document.text.contains('\n') || !document.text.contains('\r') {
            '\n'
        } else {
            '\r'
        };
        let split = |line| {
            let body = str::trim_end_matches(line, ['\r', '\n']);
            (body, &line[body.len()..])
        };
        let old: Vec<(&str, &str)> = document
            .text
            .split_inclusive(separator)
            .map(split)
            .collect();
        let mut lines: Vec<String> = old.iter().map(|(line, _)| line.to_string()).collect();
        change(&mut lines);
        if lines.iter().eq(old.iter().map(|(line, _)| line)) {
            return Ok(());
        }
        let ends: HashMap<&str, &str> = old
            .iter()
            .copied()
            .filter(|(line, end)| !line.is_empty() && !end.is_empty())
            .collect();
        let usual = old
            .first()
            .map(|(_, end)| *end)
            .filter(|end| !end.is_empty())
            .unwrap_or("\n");
        document.text = lines
            .iter()
            .flat_map(|line| line.split('\n'))
            .map(|line| format!("{line}{}", ends.get(line).unwrap_or(&usual)))
            .collect();
        document.write(&path)
    }
}

/// The lines under the first of these headings; the heading is added if there is none.
fn section(lines: &mut Vec<String>, headings: &[&str]) -> std::ops::Range<usize> {
    let is_it = |line: &String| {
        line.strip_prefix("## ").is_some_and(|title| {
            headings
                .iter()
                .any(|heading| title.trim().eq_ignore_ascii_case(heading))
        })
    };
    let start = 1 + lines.iter().position(is_it).unwrap_or_else(|| {
        lines.extend([String::new(), format!("## {}", headings[0])]);
        lines.len() - 1
    });
    start
        ..lines[start..]
            .iter()
            .position(|line| line.starts_with("## ") || line.starts_with("# "))
            .map_or(lines.len(), |length| start + length)
}

fn add_to_section(lines: &mut Vec<String>, headings: &[&str], entry: String) {
    let range = section(lines, headings);
    match range.clone().rfind(|at| !lines[*at].trim().is_empty()) {
        Some(last) if PLACEHOLDERS.contains(&lines[last].trim()) => lines[last] = entry,
        last => lines.insert(last.map_or(range.start, |last| last + 1), entry),
    }
}
