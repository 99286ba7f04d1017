//! Turning a lesson into a note, or into a new section of the note that it belongs to.

use serde::{Deserialize, Serialize};

use super::front_matter::{extend_list, set_field, without_repeated_keys};
use super::layout::{CATEGORIES, NOTES_FOLDER};
use super::note::Note;
use super::terms::TermSet;
use super::vault::LockedVault;
use crate::language::definition::{NodeValue, parse_yaml};
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::{files, text};

const MAX_TITLE_CHARS: usize = 160;

/// Something that a run has learnt, to be kept in a note of the vault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Lesson {
    pub title: String,
    /// The section of the index that lists the note. An unknown category counts as `debugging`.
    pub category: String,
    pub tags: Vec<String>,
    /// The failure that led to the lesson.
    pub symptom: String,
    pub body: String,
    /// Whether the lesson was confirmed. If not, it is kept as a hypothesis.
    pub is_verified: bool,
    pub sources: Vec<String>,
    /// The slug of the note that the lesson's author wants to add it to, if there is one.
    #[serde(rename = "into", with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub target_note: Option<String>,
    /// The slugs of other notes to link to.
    pub related: Vec<String>,
    /// The paths of the files that the lesson concerns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl LockedVault<'_> {
    /// Writes the lesson and lists its note in the index. Returns the note's slug. Writing the
    /// same lesson twice changes nothing.
    pub(super) fn write_lesson(&self, lesson: &Lesson) -> Result<String> {
        let notes = self.vault.read_notes();
        match lesson.find_note(&notes) {
            Some(note) => {
                self.extend_note(note, lesson, &notes)?;
                let title = if lesson.confirms(note) {
                    self.retitle_in_index(note, &lesson.short_title())?;
                    lesson.short_title()
                } else {
                    note.title()
                };
                self.add_to_index(&note.slug, &title, lesson.known_category())?;
                Ok(note.slug.clone())
            }
            None => {
                let slug = lesson.new_slug(&notes);
                self.create_note(&slug, lesson, &notes)?;
                self.add_to_index(&slug, &lesson.short_title(), lesson.known_category())?;
                Ok(slug)
            }
        }
    }

    fn create_note(&self, slug: &str, lesson: &Lesson, notes: &[Note]) -> Result<()> {
        let front_matter = lesson.front_matter(&self.today);
        let content = lesson.text_with_links(lesson.related_slugs(slug, notes));
        files::write_atomic(
            &self.vault.path_of(&format!("{NOTES_FOLDER}/{slug}.md")),
            format!("---\n{front_matter}\n---\n\n{content}\n"),
        )
    }

    /// Adds the lesson to `note` as a new section, unless the note holds it already.
    fn extend_note(&self, note: &Note, lesson: &Lesson, notes: &[Note]) -> Result<()> {
        if note.text.contains(&lesson.text()) && !lesson.confirms(note) {
            return Ok(());
        }
        let new_links = lesson
            .related_slugs(&note.slug, notes)
            .filter(|slug| !note.text.contains(&wiki_link(slug)));
        let mut content = lesson.text_with_links(new_links);
        if lesson.confirms(note) && note.title() != lesson.short_title() {
            content += &format!("\n\nThe title of the hypothesis was: {}", note.title());
        }
        let status = match (lesson.is_verified, note.is_verified()) {
            (true, false) => "Verified; what stands above was a hypothesis",
            (true, true) => "Verified",
            (false, _) => "Hypothesis",
        };
        let heading = format!("## {} · {status}: {}", self.today, lesson.short_title());
        self.edit_file(&note.path, |lines| {
            update_front_matter(lines, note, lesson, &self.today);
            lines.push(format!("\n{heading}\n\n{content}"));
        })
    }
}

impl Lesson {
    /// Returns the note that holds the lesson already, or else the one that the lesson's author
    /// named, or else the first on the same subject.
    fn find_note<'a>(&self, notes: &'a [Note]) -> Option<&'a Note> {
        let text = self.text();
        let named = self
            .target_note
            .as_deref()
            .map(|name| name.trim_matches(['[', ']', ' ']));
        let slug = text::slug(&self.title);
        let title_terms = TermSet::from_text(&self.title);
        let symptom_line = symptom_line(&self.symptom);
        let has_same_subject = |note: &Note| {
            note.slug == slug
                || TermSet::from_text(&note.title()).is_similar_to(&title_terms)
                // One symptom can have many causes, so it does not confirm a hypothesis.
                || (!self.confirms(note) && note.text.lines().any(|line| line == symptom_line))
        };
        let open = || {
            notes
                .iter()
                .filter(|note| self.may_join(note, &title_terms))
        };
        open()
            .find(|note| note.text.contains(&text))
            .or_else(|| open().find(|note| Some(note.slug.as_str()) == named))
            .or_else(|| open().find(|note| has_same_subject(note)))
    }

    /// Returns whether adding this lesson would make a hypothesis a verified note. The note then
    /// takes the lesson's title, since that is the claim which was confirmed.
    fn confirms(&self, note: &Note) -> bool {
        self.is_verified && !note.is_verified()
    }

    /// A note cannot take another title if its file is named for the old one, because links and
    /// the index would go on showing the claim that was never confirmed.
    fn may_join(&self, note: &Note, title_terms: &TermSet) -> bool {
        if !self.confirms(note) {
            return true;
        }
        let title = note.title();
        !note.slug.starts_with(&text::slug(&title)) || TermSet::from_text(&title) == *title_terms
    }

    fn short_title(&self) -> String {
        text::truncate(&text::one_line(&self.title), MAX_TITLE_CHARS)
    }

    fn known_category(&self) -> &'static str {
        CATEGORIES
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(self.category.trim()))
            .unwrap_or(CATEGORIES[0])
    }

    /// Makes the slug of a new note from the title, or from the symptom if the title has no word.
    fn new_slug(&self, notes: &[Note]) -> String {
        let mut stem = text::slug(&self.short_title());
        if stem.is_empty() {
            stem = format!("note-{:08x}", crc32fast::hash(self.symptom.as_bytes()));
        }
        let mut slug = stem.clone();
        let mut number = 1;
        while notes.iter().any(|note| note.slug == slug) {
            number += 1;
            slug = format!("{stem}-{number}");
        }
        slug
    }

    /// Returns the symptom and the body, as they stand in a note.
    fn text(&self) -> String {
        text::paragraphs([symptom_line(&self.symptom).as_str(), self.body.trim()])
    }

    fn text_with_links<'a>(&self, slugs: impl Iterator<Item = &'a str>) -> String {
        let links: Vec<String> = slugs.map(wiki_link).collect();
        if links.is_empty() {
            self.text()
        } else {
            format!("{}\n\nRelated: {}", self.text(), links.join(", "))
        }
    }

    /// Returns the slugs of the related notes that exist, other than the lesson's own note.
    fn related_slugs(&self, own_slug: &str, notes: &[Note]) -> impl Iterator<Item = &str> {
        self.related
            .iter()
            .map(String::as_str)
            .filter(move |slug| *slug != own_slug && notes.iter().any(|note| note.slug == *slug))
    }

    /// Returns the front matter of a new note. Its values are written as JSON, which is valid YAML.
    fn front_matter(&self, today: &str) -> String {
        let tags: Json = self
            .tags
            .iter()
            .map(|tag| text::slug(tag))
            .filter(|tag| !tag.is_empty())
            .collect();
        let files = match self.files.as_slice() {
            [] => String::new(),
            files => format!("\nfiles: {}", Json::from(files)),
        };
        format!(
            "title: {title}\n\
             tags: {tags}\n\
             category: {category}\n\
             confidence: {confidence}\n\
             verified: {verified}\n\
             created: {today}\n\
             updated: {today}\n\
             sources: {sources}{files}",
            title = Json::from(self.short_title()),
            category = self.known_category(),
            confidence = if self.is_verified { "high" } else { "low" },
            verified = self.is_verified,
            sources = Json::from(self.sources.as_slice()),
        )
    }
}

/// Returns the line with which a note gives the failure that led to it.
pub fn symptom_line(symptom: &str) -> String {
    format!("**Symptom:** {}", text::one_line(symptom))
}

fn wiki_link(slug: &str) -> String {
    format!("[[{slug}]]")
}

/// Records in the lines of `note` that `lesson` is being added to it.
fn update_front_matter(lines: &mut Vec<String>, note: &Note, lesson: &Lesson, today: &str) {
    if note.front_matter().is_empty() {
        let title = format!("title: {}", Json::from(note.title()));
        let front_matter = ["---", &title, "verified: false", "---"];
        lines.splice(0..0, front_matter.map(str::to_owned));
    }
    set_field(lines, "updated", today);
    for (key, added) in [("sources", &lesson.sources), ("files", &lesson.files)] {
        // A list that cannot be read stays as it is, so that it is not lost.
        if let Some(current) = read_list(note, key).filter(|_| !added.is_empty()) {
            extend_list(lines, key, &current, added);
        }
    }
    if lesson.confirms(note) && note.title() != lesson.short_title() {
        set_field(
            lines,
            "title",
            &Json::from(lesson.short_title()).to_string(),
        );
    }
    if lesson.is_verified {
        set_field(lines, "verified", "true");
        set_field(lines, "confidence", "high");
    }
}

/// Returns a list of the note's front matter, or `None` if that is not a YAML map.
fn read_list(note: &Note, wanted: &str) -> Option<Vec<String>> {
    let NodeValue::Map(entries) = parse_yaml(&without_repeated_keys(note.front_matter()))
        .ok()?
        .value
    else {
        return None;
    };
    let list = entries.iter().find(|(key, _)| key.value == wanted);
    Some(list.map_or_else(Vec::new, |(_, node)| json::to_texts(&node.to_json())))
}
