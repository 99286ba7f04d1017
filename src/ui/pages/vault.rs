//! The pages of the vault: its notes and open failures, and one note with its links.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Deserialize;
use serde_json::json;

use crate::memory::{Note, Vault, link_target, link_targets};
use crate::ui::site::Site;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;
use crate::util::url::url_encode;
use crate::view::sanitize;

/// A list has at most this many notes. The search finds the others.
const MAX_LISTED: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VaultQuery {
    search: String,
}

pub fn render_list(site: &Site, query: &VaultQuery) -> Result<String> {
    let Some(vault) = Vault::find(&site.project.root) else {
        return site.render("vault.html", &json!({"exists": false}));
    };
    let notes = match query.search.trim() {
        "" => Vec::from_iter(vault.read_notes().iter().map(heading)),
        search => Vec::from_iter(
            vault
                .search(search, MAX_LISTED)
                .iter()
                .map(|hit| json!(hit)),
        ),
    };
    let (facts, hypotheses): (Vec<_>, Vec<_>) =
        notes.iter().partition(|note| note["verified"] == true);
    let list = |notes: Vec<&Json>| json!({"count": notes.len(), "notes": notes[..notes.len().min(MAX_LISTED)]});
    let failures = vault.open_failures().into_iter();
    let values = json!({
        "exists": true,
        "search": query.search,
        "facts": list(facts),
        "hypotheses": list(hypotheses),
        "failures": Vec::from_iter(failures.map(|entry| json!({"symptom": entry.symptom, "stage": entry.stage}))),
    });
    site.render("vault.html", &values)
}

pub fn render_note(site: &Site, slug: &str) -> Result<String> {
    let notes = Vault::require(&site.project.root)?.read_notes();
    let slug = slug.to_lowercase();
    let note = notes
        .iter()
        .find(|note| note.slug.to_lowercase() == slug)
        .ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("the vault has no note `{slug}`"),
            )
            .hint("`loopcraft memory check` lists the links that lead nowhere.")
        })?;
    let targets = link_targets(&note.text);
    let is_target = |other: &&Note| targets.contains(&other.slug.to_lowercase());
    let links_here = |other: &&Note| {
        other.text.to_lowercase().contains(&slug) && link_targets(&other.text).contains(&slug)
    };
    let values = json!({
        "note": note.quoted(),
        "files": Vec::from_iter(note.files()),
        "html": to_html(note.body(), &site.base_path),
        "links": Vec::from_iter(notes.iter().filter(is_target).take(MAX_LISTED).map(heading)),
        "backlinks": Vec::from_iter(notes.iter().filter(links_here).take(MAX_LISTED).map(heading)),
    });
    site.render("note.html", &values)
}

fn heading(note: &Note) -> Json {
    json!({"slug": note.slug, "title": note.title(), "verified": note.is_verified()})
}

/// Renders Markdown. Its HTML stays text, an image is only its description, and a link leads only to
/// a note or to a web page.
fn to_html(markdown: &str, base_path: &str) -> String {
    let markdown = sanitize(markdown);
    let mut is_link_kept = false;
    let events = Parser::new_ext(
        &markdown,
        Options::ENABLE_WIKILINKS | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES,
    );
    let events = events.filter_map(|event| {
        let slug = link_target(&event);
        match event {
            Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }) => {
                is_link_kept = slug.is_some()
                    || dest_url.starts_with("https://")
                    || dest_url.starts_with("http://");
                let dest_url = slug.map_or(dest_url, |slug| {
                    format!("{base_path}/vault/{}", url_encode(&slug)).into()
                });
                is_link_kept.then_some(Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }))
            }
            Event::End(TagEnd::Link) => is_link_kept.then_some(event),
            other => Some(other),
        }
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_can_link_and_can_do_nothing_else() {
        let markdown = "[[Other]] [a](javascript:x) ![b](https://host.invalid/b) <img src=x> [c](//host.invalid)";
        assert_eq!(
            to_html(markdown, "/s"),
            "<p><a href=\"/s/vault/other\">Other</a> a b &lt;img src=x&gt; c</p>\n"
        );
    }
}
