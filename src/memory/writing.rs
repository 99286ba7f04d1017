//! Turning a lesson into a note, or into a new section of the note that it belongs to.

use super::note::Note;
use super::search::{are_alike, terms};
use super::{CATEGORIES, Locked};
use crate::language::definition::{self, NodeValue};
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::{files, text};

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Lesson {
    pub title: String,
    pub category: String,
    pub tags: Vec<String>,
    pub symptom: String,
    pub body: String,
    pub is_verified: bool,
    pub sources: Vec<String>,
    /// The slug of the note that its author would add it to.
    pub into: String,
    pub related: Vec<String>,
}

impl Lesson {
    fn symptom_line(&self) -> String {
        format!("**Symptom:** {}", text::one_line(&self.symptom))
    }

    fn belongs_in(&self, note: &Note) -> bool {
        note.slug == text::slug(&self.title)
            || are_alike(&terms(&note.title()), &terms(&self.title))
            || note.text.lines().any(|line| line == self.symptom_line())
    }
}

impl Locked<'_> {
    /// Gives the note's slug. Learning the same lesson twice changes nothing.
    pub fn learn(&self, lesson: &Lesson) -> Result<String> {
        let notes = self.vault.notes();
        let title = text::clip(&text::one_line(&lesson.title), 160);
        let category = CATEGORIES
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(lesson.category.trim()))
            .unwrap_or(CATEGORIES[0]);
        let named = notes
            .iter()
            .find(|note| note.slug == lesson.into.trim_matches(['[', ']', ' ']));
        let existing = named.or_else(|| notes.iter().find(|note| lesson.belongs_in(note)));
        let fresh = || {
            Some(text::slug(&title))
                .filter(|slug| !slug.is_empty())
                .unwrap_or_else(|| {
                    format!("note-{:08x}", crc32fast::hash(lesson.symptom.as_bytes()))
                })
        };
        let slug = existing.map_or_else(fresh, |note| note.slug.clone());

        let is_new_link = |other: &&String| {
            **other != slug
                && notes.iter().any(|note| note.slug == **other)
                && existing.is_none_or(|note| !note.text.contains(&format!("[[{other}]]")))
        };
        let links: Vec<String> = lesson
            .related
            .iter()
            .filter(is_new_link)
            .map(|other| format!("[[{other}]]"))
            .collect();
        let related = if links.is_empty() {
            String::new()
        } else {
            format!("Related: {}", links.join(", "))
        };
        let finding = text::paragraphs([lesson.symptom_line().as_str(), lesson.body.trim()]);
        let content = text::paragraphs([finding.as_str(), &related]);
        match existing {
            Some(note) if note.text.contains(&finding) => {}
            Some(note) => self.edit(&note.name, |lines| {
                self.merge(lines, note, lesson, &title, &content)
            })?,
            None => {
                let tags: Vec<String> = lesson
                    .tags
                    .iter()
                    .map(|tag| text::slug(tag))
                    .filter(|tag| !tag.is_empty())
                    .collect();
                let (today, confidence) =
                    (&self.today, if lesson.is_verified { "high" } else { "low" });
                let front = format!(
                    "title: {}\ntags: {}\ncategory: {category}\nconfidence: {confidence}\nverified: {}\ncreated: {today}\nupdated: {today}\nsources: {}",
                    Json::from(title.as_str()),
                    Json::from(tags),
                    lesson.is_verified,
                    Json::from(lesson.sources.clone()),
                );
                files::write_atomic(
                    &self.vault.file(&format!("notes/{slug}.md")),
                    format!("---\n{front}\n---\n\n{content}\n"),
                )?;
            }
        }
        self.index(&slug, &existing.map_or(title, Note::title), category)?;
        Ok(slug)
    }

    fn merge(
        &self,
        lines: &mut Vec<String>,
        note: &Note,
        lesson: &Lesson,
        title: &str,
        content: &str,
    ) {
        if note.parts().0.is_empty() {
            lines.splice(
                0..0,
                [
                    "---".into(),
                    format!("title: {}", Json::from(note.title())),
                    "verified: false".into(),
                    "---".into(),
                ],
            );
        }
        set_field(lines, "updated", &self.today);
        // Unreadable sources stay as they are, rather than be replaced.
        if let Ok(NodeValue::Map(entries)) =
            definition::parse_yaml(note.parts().0).map(|front| front.value)
        {
            let mut sources = entries
                .iter()
                .find(|(key, _)| key.value == "sources")
                .map(|(_, node)| json::to_texts(&node.to_json()))
                .unwrap_or_default();
            let new: Vec<String> = lesson
                .sources
                .iter()
                .filter(|source| !sources.contains(source))
                .cloned()
                .collect();
            // A list written item by item grows the same way, and so keeps its comments.
            let first_item = lines
                .iter()
                .position(|line| line.starts_with("sources:"))
                .map(|key| key + 1);
            match first_item.and_then(|at| {
                Some((
                    at,
                    lines
                        .get(at)?
                        .split_once("- ")
                        .filter(|(indent, _)| indent.trim().is_empty())?
                        .0
                        .to_owned(),
                ))
            }) {
                Some((at, indent)) => drop(
                    lines.splice(
                        at..at,
                        new.iter()
                            .map(|source| format!("{indent}- {}", Json::from(source.as_str()))),
                    ),
                ),
                None => {
                    sources.extend(new);
                    set_field(lines, "sources", &Json::from(sources).to_string());
                }
            }
        }
        let standing = match (lesson.is_verified, note.is_verified()) {
            (true, false) => "Verified; what stands above was a hypothesis",
            (true, true) => "Verified",
            (false, _) => "Hypothesis",
        };
        if lesson.is_verified {
            set_field(lines, "verified", "true");
            set_field(lines, "confidence", "high");
        }
        lines.push(format!(
            "\n## {} · {standing}: {title}\n\n{content}",
            self.today
        ));
    }
}

/// Replaces a key's value in the front matter, keeping a trailing comment.
fn set_field(lines: &mut Vec<String>, key: &str, value: &str) {
    let Some((close, _)) = lines
        .iter()
        .enumerate()
        .filter(|(_, line)| line.trim_end() == "---")
        .nth(1)
    else {
        return;
    };
    let Some(at) = lines[..close]
        .iter()
        .position(|line| line.starts_with(&format!("{key}:")))
    else {
        return lines.insert(close, format!("{key}: {value}"));
    };
    let comment = lines[at]
        .rfind(" #")
        .filter(|hash| !lines[at][*hash..].contains(['"', ']']))
        .map_or("", |hash| &lines[at][lines[at][..hash].trim_end().len()..]);
    let line = format!("{key}: {value}{comment}");
    let continued = lines[at + 1..close]
        .iter()
        .take_while(|line| line.starts_with([' ', '-', ']']))
        .count();
    lines.splice(at..=at + continued, [line]);
}
