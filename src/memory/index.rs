//! Writing to INDEX.md, which has a line for each note and a line of statistics.

use std::collections::HashMap;

use super::layout::{INDEX_FILE, VaultLanguage};
use super::lines::add_to_section;
use super::note::{Note, link_targets};
use super::vault::LockedVault;
use crate::util::error::Result;

/// Ends the line of a note that has not been verified.
const HYPOTHESIS_MARK: &str = " (hypothesis)";

impl LockedVault<'_> {
    /// Lists a note under its category, marks the hypotheses, and computes the statistics again. If
    /// a line already links to the note, its words stay as its author wrote them.
    pub(super) fn add_to_index(&self, slug: &str, title: &str, category: &str) -> Result<()> {
        let notes = self.vault.read_notes();
        self.edit_file(INDEX_FILE, |lines| {
            if !link_targets(&lines.join("\n")).contains(&slug.to_lowercase()) {
                add_to_section(lines, &[category], format_entry(slug, title));
            }
            mark_hypotheses(lines, &notes);
            set_statistics(lines, &notes, &self.today);
        })
    }

    /// Gives the note's line a new title, if it still reads as the engine wrote it.
    pub(super) fn retitle_in_index(&self, note: &Note, title: &str) -> Result<()> {
        let old_entry = format_entry(&note.slug, &note.title());
        self.edit_file(INDEX_FILE, |lines| {
            for line in lines {
                if line.trim_end_matches(HYPOTHESIS_MARK) == old_entry {
                    *line = format_entry(&note.slug, title);
                }
            }
        })
    }
}

fn format_entry(slug: &str, title: &str) -> String {
    format!("- [[{slug}]] — {title}")
}

/// Adds or removes the mark on each item of a list that links to one note.
fn mark_hypotheses(lines: &mut [String], notes: &[Note]) {
    let by_slug: HashMap<String, &Note> = notes
        .iter()
        .map(|note| (note.slug.to_lowercase(), note))
        .collect();
    for line in lines.iter_mut().filter(|line| line.starts_with(['-', '*'])) {
        if let [target] = link_targets(line).as_slice()
            && let Some(note) = by_slug.get(target)
        {
            line.truncate(line.trim_end_matches(HYPOTHESIS_MARK).len());
            if !note.is_verified() {
                line.push_str(HYPOTHESIS_MARK);
            }
        }
    }
}

/// Replaces the line of statistics, or adds one above the first section.
fn set_statistics(lines: &mut Vec<String>, notes: &[Note], today: &str) {
    // A merge of two branches leaves the line of each.
    lines.dedup_by(|line, previous| {
        statistics_language(line).is_some() && statistics_language(previous).is_some()
    });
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
