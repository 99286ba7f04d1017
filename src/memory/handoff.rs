//! STATE.md, the hand-off between sessions. The engine's lines carry a key; every other line is someone's own.

use super::{Locked, PLACEHOLDERS, STATE, add_to_section, section};
use crate::util::error::Result;
use crate::util::text;

#[derive(
    Debug, Clone, Copy, PartialEq, strum::EnumString, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    Working,
    Next,
    Questions,
    Decisions,
}

impl Section {
    pub(super) const ALL: [Self; 4] = [Self::Working, Self::Next, Self::Questions, Self::Decisions];

    pub(super) fn headings(self) -> [&'static str; 2] {
        match self {
            Self::Working => ["Working on", "지금 하던 것"],
            Self::Next => ["Next steps", "다음 단계"],
            Self::Questions => ["Open questions", "열린 질문"],
            Self::Decisions => ["Recent decisions", "최근 결정"],
        }
    }
}

impl Locked<'_> {
    /// Writes the line with this key, or with no text removes it. One that a person has edited is theirs, and stays.
    pub fn hand_off(&self, place: Section, key: &str, words: &str) -> Result<()> {
        let words = text::clip(&text::one_line(words), 400).replace("<!--", "<! --");
        let entry = |words: &str| {
            format!(
                "- {words} <!-- loop:{}:{:04x} -->",
                text::slug(key),
                crc32fast::hash(words.as_bytes()) & 0xffff
            )
        };
        let is_ours = |line: &String| {
            line.strip_prefix("- ")
                .and_then(|line| line.split_once(" <!-- loop:"))
                .is_some_and(|(words, _)| entry(words) == *line)
        };
        self.edit(STATE, |lines| {
            let is_korean = lines.iter().any(|line| {
                Section::ALL
                    .iter()
                    .any(|section| line.strip_prefix("## ") == Some(section.headings()[1]))
            });
            let mut headings = place.headings();
            headings.rotate_left(usize::from(is_korean));
            match (lines.iter().position(is_ours), words.is_empty()) {
                (None, true) => return,
                (None, false) => add_to_section(lines, &headings, entry(&words)),
                (Some(at), false) => lines[at] = entry(&words),
                (Some(at), true) => {
                    lines.remove(at);
                    if section(lines, &headings).all(|at| lines[at].trim().is_empty()) {
                        add_to_section(
                            lines,
                            &headings,
                            PLACEHOLDERS[usize::from(is_korean)].into(),
                        );
                    }
                }
            }
            for line in lines.iter_mut().take_while(|line| !line.starts_with("## ")) {
                if let Some((label, date)) = ["> updated: ", "> 갱신: "]
                    .iter()
                    .find_map(|label| Some((label, line.strip_prefix(label)?)))
                {
                    *line = format!(
                        "{label}{}{}",
                        self.today,
                        date.find(' ').map_or("", |rest| &date[rest..])
                    );
                }
            }
        })
    }
}
