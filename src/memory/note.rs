//! Reading notes. This is on the path of every search, so front matter is skimmed, not parsed.

use std::path::PathBuf;

use super::{Vault, read_lossy};
use crate::gates::rubric::split_front_matter;
use crate::util::files;

pub struct Note {
    /// The file's stem, which is what links name.
    pub slug: String,
    /// From the vault's folder.
    pub name: String,
    pub text: String,
}

impl Vault {
    pub(super) fn notes(&self) -> Vec<Note> {
        let read = |path: PathBuf| {
            let name = path.strip_prefix(&self.folder).ok()?.to_str()?.to_owned();
            let slug = name
                .rsplit('/')
                .next()?
                .strip_suffix(".md")
                .filter(|_| !name.contains("/."))?
                .to_owned();
            Some(Note {
                slug,
                name,
                text: read_lossy(&path)?,
            })
        };
        files::walk(&self.file("notes"))
            .into_iter()
            .filter_map(read)
            .collect()
    }
}

impl Note {
    /// Its front matter and its body.
    pub fn parts(&self) -> (&str, &str) {
        split_front_matter(&self.text).unwrap_or(("", &self.text))
    }

    /// A value that is on its key's own line, without quotes or a trailing comment.
    pub fn field(&self, key: &str) -> Option<String> {
        let value = self
            .parts()
            .0
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?
            .trim();
        let quoted = || {
            serde_json::Deserializer::from_str(value)
                .into_iter::<String>()
                .next()?
                .ok()
        };
        Some(quoted().unwrap_or_else(|| {
            value
                .split(" #")
                .next()
                .unwrap_or(value)
                .trim()
                .trim_matches(['"', '\''])
                .to_owned()
        }))
    }

    pub fn title(&self) -> String {
        let heading = || {
            self.parts()
                .1
                .lines()
                .find_map(|line| line.strip_prefix("# "))
                .map(str::to_owned)
        };
        self.field("title")
            .filter(|title| !title.is_empty())
            .or_else(heading)
            .unwrap_or_else(|| self.slug.clone())
    }

    pub fn is_verified(&self) -> bool {
        self.field("verified")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// The lower-case stem that each `[[link]]` or `](link.md)` outside code names.
pub fn links(text: &str) -> Vec<String> {
    use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
    let target = |event| match event {
        Event::Start(Tag::Link {
            link_type,
            dest_url,
            ..
        }) if matches!(link_type, LinkType::WikiLink { .. })
            || dest_url.ends_with(".md") && !dest_url.contains(':') =>
        {
            let name = dest_url
                .split(['#', '^'])
                .next()?
                .rsplit('/')
                .next()?
                .trim()
                .trim_end_matches('\\')
                .trim_end_matches(".md")
                .replace("%20", " ");
            Some(name.to_lowercase()).filter(|name| !name.is_empty())
        }
        _ => None,
    };
    Parser::new_ext(text, Options::ENABLE_WIKILINKS)
        .filter_map(target)
        .collect()
}
