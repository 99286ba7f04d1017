//! Writing to STATE.md, the hand-off between sessions.
//!
//! A line that the engine wrote ends in a comment with a key and a checksum of its text. Every
//! other line belongs to a person, and so does a line whose checksum no longer matches.

use super::layout::{HandoffSection, STATE_FILE, VaultLanguage};
use super::lines::{add_to_section, find_or_add_section};
use super::vault::LockedVault;
use crate::util::error::Result;
use crate::util::text;

const MAX_ENTRY_CHARS: usize = 400;

impl LockedVault<'_> {
    /// Writes the engine's line with this key, or removes it if `message` is blank.
    pub(super) fn set_handoff_entry(
        &self,
        section: HandoffSection,
        key: &str,
        message: &str,
    ) -> Result<()> {
        let message = text::truncate(&text::one_line(message), MAX_ENTRY_CHARS);
        let message = message.replace("<!--", "<! --");
        self.edit_file(STATE_FILE, |lines| {
            let language = language_of(lines);
            let headings = headings_of(section, language);
            let existing = lines.iter().position(|line| is_engine_entry(line, key));
            match existing {
                None if message.is_empty() => return,
                None => add_to_section(lines, &headings, format_entry(key, &message)),
                Some(index) if message.is_empty() => {
                    lines.remove(index);
                    add_placeholder_if_empty(lines, &headings, language);
                }
                Some(index) => lines[index] = format_entry(key, &message),
            }
            set_updated_date(lines, &self.today);
        })
    }
}

fn format_entry(key: &str, message: &str) -> String {
    let checksum = crc32fast::hash(message.as_bytes()) & 0xffff;
    let key = text::slug(key);
    format!("- {message} <!-- loop:{key}:{checksum:04x} -->")
}

/// Returns whether the engine wrote `line` with this key, and nobody has edited it since.
fn is_engine_entry(line: &str, key: &str) -> bool {
    line.strip_prefix("- ")
        .and_then(|entry| entry.split_once(" <!-- loop:"))
        .is_some_and(|(message, _)| format_entry(key, message) == line)
}

fn language_of(lines: &[String]) -> VaultLanguage {
    let korean_headings = HandoffSection::ALL.map(|section| section.heading(VaultLanguage::Korean));
    let mut headings = lines.iter().filter_map(|line| line.strip_prefix("## "));
    if headings.any(|heading| korean_headings.contains(&heading)) {
        VaultLanguage::Korean
    } else {
        VaultLanguage::English
    }
}

/// Returns the section's heading in each language, with the one in `preferred` first.
fn headings_of(section: HandoffSection, preferred: VaultLanguage) -> [&'static str; 2] {
    let other = match preferred {
        VaultLanguage::English => VaultLanguage::Korean,
        VaultLanguage::Korean => VaultLanguage::English,
    };
    [section.heading(preferred), section.heading(other)]
}

fn add_placeholder_if_empty(lines: &mut Vec<String>, headings: &[&str], language: VaultLanguage) {
    let section = find_or_add_section(lines, headings);
    if lines[section].iter().all(|line| line.trim().is_empty()) {
        add_to_section(lines, headings, language.placeholder().into());
    }
}

/// Replaces the date in the `> updated:` line above the first section, and keeps what follows it.
fn set_updated_date(lines: &mut [String], today: &str) {
    let labels = VaultLanguage::ALL.map(|language| format!("> {}: ", language.updated_label()));
    for line in lines.iter_mut().take_while(|line| !line.starts_with("## ")) {
        let Some(label) = labels.iter().find(|label| line.starts_with(*label)) else {
            continue;
        };
        let start = label.len();
        let end = line[start..]
            .find(' ')
            .map_or(line.len(), |length| start + length);
        line.replace_range(start..end, today);
    }
}
