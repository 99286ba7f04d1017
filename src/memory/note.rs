//! Reading the vault's notes, and the links between them.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

use super::front_matter;
use super::layout::NOTES_FOLDER;
use super::vault::{Vault, read_lossy};
use crate::config::VAULT_FOLDER;
use crate::util::markdown::split_front_matter;
use crate::util::{files, text};

/// Of a long note, an agent gets this many bytes from each end.
const QUOTED_END_BYTES: usize = 2000;

/// A Markdown file in the vault's `notes/` folder.
pub struct Note {
    /// The file's name without `.md`. Links name the note by it.
    pub slug: String,
    /// The file's path from the vault's folder.
    pub path: String,
    pub text: String,
    /// Where in the text its front matter is, without the lines of dashes.
    front_matter: Range<usize>,
    body_start: usize,
}

/// A note as prompts and templates get it.
#[derive(Serialize)]
pub struct QuotedNote {
    pub slug: String,
    pub title: String,
    /// The note's path from the project's root.
    pub path: String,
    pub verified: bool,
    /// The note's text, without its middle if it is long.
    pub body: String,
    /// How far the note can be trusted, in words.
    pub status: &'static str,
}

impl Vault {
    pub fn has_notes(&self) -> bool {
        std::fs::read_dir(self.path_of(NOTES_FOLDER))
            .is_ok_and(|mut entries| entries.next().is_some())
    }

    /// Reads the notes in the order of their paths. It skips hidden and unreadable files.
    pub fn read_notes(&self) -> Vec<Note> {
        files::walk(&self.path_of(NOTES_FOLDER))
            .iter()
            .filter_map(|file| self.read_note(file))
            .collect()
    }

    fn read_note(&self, file: &Path) -> Option<Note> {
        let path = file.strip_prefix(&self.folder).ok()?.to_str()?;
        if path.contains("/.") {
            return None;
        }
        let slug = path.rsplit('/').next()?.strip_suffix(".md")?;
        Some(Note::new(slug, path, read_lossy(file)?))
    }
}

impl Note {
    /// Splits the note. Front matter that is never closed counts as part of the body.
    fn new(slug: &str, path: &str, text: String) -> Self {
        let (front_matter, body_start) = match split_front_matter(&text) {
            Some(parts) => {
                let start = text.find(parts.front_matter).unwrap_or(0);
                (
                    start..start + parts.front_matter.len(),
                    text.len() - parts.body.len(),
                )
            }
            None => (0..0, 0),
        };
        Self {
            slug: slug.to_owned(),
            path: path.to_owned(),
            text,
            front_matter,
            body_start,
        }
    }

    pub fn front_matter(&self) -> &str {
        &self.text[self.front_matter.clone()]
    }

    pub fn body(&self) -> &str {
        &self.text[self.body_start..]
    }

    /// Returns the text of a list in the front matter, with whatever brackets or dashes it has.
    pub fn list_text(&self, key: &str) -> &str {
        front_matter::value_text(self.front_matter(), key)
    }

    /// Returns the paths of the files that the note concerns.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.list_text("files")
            .split([',', '\n', '[', ']'])
            .map(|file| {
                file.trim()
                    .trim_start_matches("- ")
                    .trim_matches(['"', '\''])
            })
            .filter(|file| !file.is_empty())
    }

    pub fn quoted(&self) -> QuotedNote {
        let body = self.body().trim();
        let status = if !self.is_verified() {
            "hypothesis"
        } else if body.contains(" · Hypothesis: ") || body.contains("was a hypothesis: ") {
            "partly hypothesis: see its headings"
        } else {
            "verified"
        };
        QuotedNote {
            slug: self.slug.clone(),
            title: self.title(),
            path: format!("{VAULT_FOLDER}/{}", self.path),
            verified: self.is_verified(),
            body: text::head_and_tail(body, QUOTED_END_BYTES, QUOTED_END_BYTES),
            status,
        }
    }

    /// Returns a value of the front matter, if it is on the same line as its key.
    pub fn field(&self, key: &str) -> Option<String> {
        front_matter::read_field(self.front_matter(), key)
    }

    /// Returns the `title` field, or else the first top-level heading, or else the slug.
    pub fn title(&self) -> String {
        if let Some(title) = self.field("title").filter(|title| !title.is_empty()) {
            return title;
        }
        let heading = self.body().lines().find_map(|line| line.strip_prefix("# "));
        heading.unwrap_or(&self.slug).to_owned()
    }

    pub fn is_verified(&self) -> bool {
        self.field("verified")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// Returns, in lower case, the slug that each `[[link]]` or `[text](link.md)` outside code names.
pub fn link_targets(text: &str) -> Vec<String> {
    Parser::new_ext(text, Options::ENABLE_WIKILINKS)
        .filter_map(|event| link_target(&event))
        .collect()
}

/// Returns the slug that the event names, if it starts a link to a note.
pub fn link_target(event: &Event) -> Option<String> {
    let Event::Start(Tag::Link {
        link_type,
        dest_url,
        ..
    }) = event
    else {
        return None;
    };
    let is_wiki_link = matches!(link_type, LinkType::WikiLink { .. });
    let is_local_file = dest_url.ends_with(".md") && !dest_url.contains(':');
    if !is_wiki_link && !is_local_file {
        return None;
    }
    // A `#` or a `^` starts the name of a place inside the note.
    let path = dest_url.split(['#', '^']).next()?;
    let file_name = path.rsplit('/').next()?.trim();
    // In a table, `[[slug\|label]]` leaves a backslash after the slug.
    let slug = file_name.trim_end_matches('\\').trim_end_matches(".md");
    (!slug.is_empty()).then(|| slug.replace("%20", " ").to_lowercase())
}
