//! What is wrong with a vault.

use std::collections::HashSet;

use serde::Serialize;

use super::note::{Note, links};
use super::search::{are_alike, terms};
use super::{CATEGORIES, INDEX, LEDGER, STATE, Vault};
use crate::config::VAULT_FOLDER;
use crate::language::definition::parse_yaml;
use crate::util::files;
use crate::util::json::{self, Json};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    FrontMatter,
    DanglingLink,
    NearDuplicate,
    Unindexed,
    OpenFailure,
}

#[derive(Serialize)]
pub struct Flaw {
    pub kind: Kind,
    pub file: String,
    pub message: String,
}

impl Vault {
    pub fn check(&self) -> Vec<Flaw> {
        let (notes, mut flaws) = (self.notes(), Vec::new());
        let mut report = |kind, name: &str, message| {
            flaws.push(Flaw {
                kind,
                file: format!("{VAULT_FOLDER}/{name}"),
                message,
            })
        };
        let name_of = |path: &std::path::PathBuf| {
            Some(
                path.file_name()?
                    .to_str()?
                    .trim_end_matches(".md")
                    .to_lowercase(),
            )
        };
        let targets: HashSet<String> = files::walk(&self.folder)
            .iter()
            .filter_map(name_of)
            .collect();
        let indexed: HashSet<String> = links(&self.text(INDEX).unwrap_or_default())
            .into_iter()
            .collect();

        let pages = [INDEX, STATE, LEDGER].map(|name| (name, self.text(name).unwrap_or_default()));
        for (name, text) in pages
            .iter()
            .map(|(name, text)| (*name, text.as_str()))
            .chain(
                notes
                    .iter()
                    .map(|note| (note.name.as_str(), note.parts().1)),
            )
        {
            for link in links(text)
                .into_iter()
                .filter(|link| !targets.contains(link))
            {
                report(
                    Kind::DanglingLink,
                    name,
                    format!("there is no note `{link}`"),
                );
            }
        }
        let words: Vec<_> = notes
            .iter()
            .map(|note| (terms(&note.title()), terms(note.parts().1)))
            .collect();
        for (position, note) in notes.iter().enumerate() {
            front_matter_flaws(note)
                .into_iter()
                .for_each(|message| report(Kind::FrontMatter, &note.name, message));
            if !indexed.contains(&note.slug.to_lowercase()) {
                report(
                    Kind::Unindexed,
                    &note.name,
                    format!("{INDEX} has no `[[{}]]`", note.slug),
                );
            }
            let (title, body) = &words[position];
            if let Some(twin) = words[..position]
                .iter()
                .position(|other| are_alike(title, &other.0) || are_alike(body, &other.1))
            {
                report(
                    Kind::NearDuplicate,
                    &note.name,
                    format!(
                        "it says much the same as `{}`; merge them",
                        notes[twin].slug
                    ),
                );
            }
        }
        for (symptom, stage) in self.open_failures() {
            report(
                Kind::OpenFailure,
                LEDGER,
                format!(
                    "\"{symptom}\" is at `{stage}`; `loopcraft run distill` with that symptom closes it"
                ),
            );
        }
        flaws
    }
}

fn front_matter_flaws(note: &Note) -> Vec<String> {
    let front = match parse_yaml(note.parts().0).map(|front| front.to_json()) {
        Ok(Json::Object(front)) => front,
        Ok(_) => return vec!["it has no front matter between two `---` lines".into()],
        Err(diagnostic) => {
            return vec![format!(
                "its front matter is not YAML: {}",
                diagnostic.message
            )];
        }
    };
    let is_date = |value: &Json| json::to_text(value).parse::<jiff::civil::Date>().is_ok();
    let is_among =
        |value: &Json, words: &[&str]| value.as_str().is_some_and(|word| words.contains(&word));
    let flaw = |key: &str| {
        let (is_valid, wanted) = match (key, front.get(key)) {
            ("title" | "category" | "verified", None) => {
                return Some(format!("`{key}` is missing"));
            }
            (_, None) => return None,
            ("title", Some(value)) => (value.is_string(), "text"),
            ("category", Some(value)) => (
                is_among(value, &CATEGORIES),
                "debugging, pattern, environment or decision",
            ),
            ("confidence", Some(value)) => (
                is_among(value, &["high", "medium", "low"]),
                "high, medium or low",
            ),
            ("verified", Some(value)) => (value.is_boolean(), "true or false"),
            ("created" | "updated", Some(value)) => (is_date(value), "a date such as 2026-01-31"),
            (_, Some(value)) => (value.is_array() || value.is_null(), "a list"),
        };
        (!is_valid).then(|| format!("`{key}` must be {wanted}"))
    };
    [
        "title",
        "tags",
        "category",
        "confidence",
        "verified",
        "created",
        "updated",
        "sources",
    ]
    .into_iter()
    .filter_map(flaw)
    .collect()
}
