//! INDEX.md: a line for each note, and statistics that are always computed.

use super::note::{Note, links};
use super::{INDEX, Locked, add_to_section};
use crate::util::error::Result;

/// The words for "notes" and "updated" in each language that vaults are written in.
const WORDS: [(&str, &str); 2] = [("notes", "updated"), ("노트", "갱신")];

impl Locked<'_> {
    /// A line that already links to the note is left as its author wrote it.
    pub(super) fn index(&self, slug: &str, title: &str, category: &str) -> Result<()> {
        let notes = self.vault.notes();
        let percent = (notes.iter().filter(|note| Note::is_verified(note)).count() * 100
            + notes.len() / 2)
            .checked_div(notes.len())
            .unwrap_or(0);
        self.edit(INDEX, |lines| {
            if !links(&lines.join("\n")).contains(&slug.to_lowercase()) {
                add_to_section(lines, &[category], format!("- [[{slug}]] — {title}"));
            }
            let language = |line: &str| {
                WORDS.into_iter().find(|(notes, _)| {
                    line.strip_prefix('>').is_some_and(|rest| {
                        rest.trim_start().starts_with(notes) && rest.contains("verified")
                    })
                })
            };
            let statistics = |(count, updated): (&str, &str)| {
                format!(
                    "> {count} {} · verified {percent}% · {updated}: {}",
                    notes.len(),
                    self.today
                )
            };
            match lines
                .iter()
                .enumerate()
                .find_map(|(at, line)| Some((at, language(line)?)))
            {
                Some((at, words)) => lines[at] = statistics(words),
                None => lines.insert(
                    lines
                        .iter()
                        .position(|line| line.starts_with("## "))
                        .unwrap_or(lines.len()),
                    statistics(WORDS[0]) + "\n",
                ),
            }
        })
    }
}
