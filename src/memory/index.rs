//! Writing to INDEX.md, which has a line for each note and a line of statistics.

use super::layout::{INDEX_FILE, VaultLanguage};
use super::lines::add_to_section;
use super::note::{Note, link_targets};
use super::vault::LockedVault;
use crate::util::error::Result;

impl LockedVault<'_> {
    /// Lists a note under its category, and computes the statistics again. If a line already links
    /// to the note, it stays as its author wrote it.
    pub(super) fn add_to_index(&self, slug: &str, title: &str, category: &str) -> Result<()> {
        let notes = self.vault.read_notes();
        self.edit_file(INDEX_FILE, |lines| {
            if !link_targets(&lines.join("\n")).contains(&slug.to_lowercase()) {
                add_to_section(lines, &[category], format!("- [[{slug}]] — {title}"));
            }
            set_statistics(lines, &notes, &self.today);
        })
    }
}

/// Replaces the line of statistics, or adds one above the first section.
fn set_statistics(lines: &mut Vec<String>, notes: &[Note], today: &str) {
    for line in lines.iter_mut() {
        if let Some(language) = statistics_language(line) {
            *line = format_statistics(notes, language, today);
            return;
        }
    }
    let first_section = lines.iter().position(|line| line.starts_with("## "));
    let statistics = format_statistics(notes, VaultLanguage::English, today);
    lines.insert(first_section.unwrap_or(lines.len()), statistics + "\n");
}

/// Returns the language of `line` if it is a line of statistics.
fn statistics_language(line: &str) -> Option<VaultLanguage> {
    let quote = line.strip_prefix('>')?.trim_start();
    VaultLanguage::ALL
        .into_iter()
        .find(|language| quote.starts_with(language.notes_label()) && quote.contains("verified"))
}

fn format_statistics(notes: &[Note], language: VaultLanguage, today: &str) -> String {
    let total = notes.len();
    let verified = notes.iter().filter(|note| note.is_verified()).count();
    let rounded_percent = (verified * 100 + total / 2).checked_div(total).unwrap_or(0);
    format!(
        "> {} {total} · verified {rounded_percent}% · {}: {today}",
        language.notes_label(),
        language.updated_label(),
    )
}
