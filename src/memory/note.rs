//! Reading the vault's notes, and the links between them.

use std::path::Path;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::front_matter;
use super::layout::NOTES_FOLDER;
use super::vault::{Vault, read_lossy};
use crate::util::files;
use crate::util::markdown::{MarkdownParts, split_front_matter};

/// A Markdown file in the vault's `notes/` folder.
pub struct Note {
    /// The file's name without `.md`. Links name the note by it.
    pub slug: String,
    /// The file's path from the vault's folder.
    pub path: String,
    pub text: String,
}

impl Vault {
    /// Reads the notes in the order of their paths. It skips hidden and unreadable files.
    pub(super) fn read_notes(&self) -> Vec<Note> {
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
        Some(Note {
            slug: slug.to_owned(),
            path: path.to_owned(),
            text: read_lossy(file)?,
        })
    }
}

impl Note {
    /// Splits the note. Front matter that is never closed counts as part of the body.
    fn parts(&self) -> MarkdownParts<'_> {
        split_front_matter(&self.text).unwrap_or(MarkdownParts {
            front_matter: "",
            body: &self.text,
        })
    }

    pub fn front_matter(&self) -> &str {
        self.parts().front_matter
    }

    pub fn body(&self) -> &str {
        self.parts().body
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
        .filter_map(link_target)
        .collect()
}

fn link_target(event: Event) -> Option<String> {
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
