//! Writing to STATE.md, the hand-off between sessions.
//!
//! A line that the engine wrote ends in a comment with a key and a checksum of its text. Every
//! other line belongs to a person, and so does a line whose checksum no longer matches.

use super::layout::{HandoffSection, STATE_FILE, VaultLanguage};
use super::lines::{add_to_section, find_or_add_section, is_placeholder};
use super::vault::{LockedVault, Vault};
use crate::util::error::Result;
use crate::util::text;

/// This is room for the whole reason of a worker that gave up.
const MAX_ENTRY_CHARS: usize = 4000;
/// Of a long list of decisions, an agent gets this many bytes from each end.
const DECISIONS_END_BYTES: usize = 3000;

impl Vault {
    /// Returns the text under STATE.md's heading for decisions, if there is any.
    pub fn decisions(&self) -> Option<String> {
        let text = self.read_file(STATE_FILE)?;
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let headings = headings_of(HandoffSection::Decisions, VaultLanguage::English);
        let section = find_or_add_section(&mut lines, &headings);
        let entries: Vec<&str> = lines[section]
            .iter()
            .filter(|line| !is_placeholder(line))
            .map(|line| {
                line.split_once(" <!-- loop:")
                    .map_or(line.as_str(), |(entry, _)| entry)
            })
            .collect();
        let text = entries.join("\n");
        let text = text::head_and_tail(text.trim(), DECISIONS_END_BYTES, DECISIONS_END_BYTES);
        (!text.is_empty()).then_some(text)
    }
}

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
            // A merge of two branches leaves the line of each.
            let mut count = 0;
            lines.retain(|line| {
                let is_entry = is_engine_entry(line, key);
                count += usize::from(is_entry);
                !is_entry || count == 1
            });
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
fn set_updated_date(lines: &mut Vec<String>, today: &str) {
    let labels = VaultLanguage::ALL.map(|language| format!("> {}: ", language.updated_label()));
    let is_date_line = |line: &str| labels.iter().any(|label| line.starts_with(label));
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
    lines.dedup_by(|line, previous| line == previous && is_date_line(line));
}
