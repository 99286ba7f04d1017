//! Finding what is wrong in a vault, for `loopcraft memory check`.

use std::collections::HashSet;

use serde::Serialize;

use super::front_matter::without_repeated_keys;
use super::layout::{CATEGORIES, INDEX_FILE, LEDGER_FILE, STATE_FILE};
use super::ledger::LedgerEntry;
use super::note::{Note, link_targets};
use super::terms::TermSet;
use super::vault::Vault;
use crate::config::VAULT_FOLDER;
use crate::language::definition::parse_yaml;
use crate::util::files;
use crate::util::json::{self, Json};

/// The fields of a note's front matter that are checked, in the order in which they are reported.
const CHECKED_FIELDS: [&str; 9] = [
    "title",
    "tags",
    "category",
    "confidence",
    "verified",
    "created",
    "updated",
    "sources",
    "files",
];
const REQUIRED_FIELDS: [&str; 3] = ["title", "category", "verified"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum VaultDiagnosticKind {
    /// A note's front matter is missing or not valid.
    FrontMatter,
    /// A link names a file that is not in the vault.
    DanglingLink,
    /// A note has nearly the same title or body as another.
    NearDuplicate,
    /// The index does not link to a note.
    Unindexed,
    /// A failure in the ledger has not been distilled.
    OpenFailure,
}

/// One thing that is wrong in a vault.
#[derive(Serialize)]
pub struct VaultDiagnostic {
    pub kind: VaultDiagnosticKind,
    /// The file's path from the project's root.
    pub file: String,
    pub message: String,
}

/// The diagnostics that have been found so far.
#[derive(Default)]
struct VaultChecker {
    diagnostics: Vec<VaultDiagnostic>,
}

impl Vault {
    /// Returns what is wrong: first with links, then with each note, then in the ledger.
    pub fn check(&self) -> Vec<VaultDiagnostic> {
        let notes = self.read_notes();
        let mut checker = VaultChecker::default();
        checker.check_links(self, &notes);
        checker.check_notes(self, &notes);
        checker.check_ledger(self);
        checker.diagnostics
    }

    /// Returns the name by which a link would name each file of the vault.
    fn linkable_names(&self) -> HashSet<String> {
        files::walk(&self.folder)
            .iter()
            .filter_map(|path| path.file_name()?.to_str())
            .map(|name| name.trim_end_matches(".md").to_lowercase())
            .collect()
    }
}

impl VaultChecker {
    fn report(&mut self, kind: VaultDiagnosticKind, path: &str, message: String) {
        self.diagnostics.push(VaultDiagnostic {
            kind,
            file: format!("{VAULT_FOLDER}/{path}"),
            message,
        });
    }

    fn check_links(&mut self, vault: &Vault, notes: &[Note]) {
        let names = vault.linkable_names();
        let mut check_file = |path: &str, text: &str| {
            for target in link_targets(text) {
                if !names.contains(&target) {
                    let message = format!("there is no note `{target}`");
                    self.report(VaultDiagnosticKind::DanglingLink, path, message);
                }
            }
        };
        for path in [INDEX_FILE, STATE_FILE, LEDGER_FILE] {
            check_file(path, &vault.read_file(path).unwrap_or_default());
        }
        for note in notes {
            check_file(&note.path, note.body());
        }
    }

    fn check_notes(&mut self, vault: &Vault, notes: &[Note]) {
        let index = vault.read_file(INDEX_FILE).unwrap_or_default();
        let indexed: HashSet<String> = link_targets(&index).into_iter().collect();
        let mut earlier: Vec<NoteTerms> = Vec::new();
        for note in notes {
            for message in front_matter_errors(note) {
                self.report(VaultDiagnosticKind::FrontMatter, &note.path, message);
            }
            if !indexed.contains(&note.slug.to_lowercase()) {
                let message = format!("{INDEX_FILE} has no `[[{}]]`", note.slug);
                self.report(VaultDiagnosticKind::Unindexed, &note.path, message);
            }
            let terms = NoteTerms::new(note);
            if let Some(similar) = earlier.iter().find(|other| terms.is_similar_to(other)) {
                let message = format!("it says much the same as `{}`; merge them", similar.slug);
                self.report(VaultDiagnosticKind::NearDuplicate, &note.path, message);
            }
            earlier.push(terms);
        }
    }

    fn check_ledger(&mut self, vault: &Vault) {
        for LedgerEntry { symptom, stage } in vault.open_failures() {
            let message = format!(
                "\"{symptom}\" is at `{stage}`; `loopcraft run distill` with that symptom closes it"
            );
            self.report(VaultDiagnosticKind::OpenFailure, LEDGER_FILE, message);
        }
    }
}

/// The terms by which a note is compared with other notes.
struct NoteTerms<'a> {
    slug: &'a str,
    title: TermSet,
    body: TermSet,
}

impl<'a> NoteTerms<'a> {
    fn new(note: &'a Note) -> Self {
        Self {
            slug: &note.slug,
            title: TermSet::from_text(&note.title()),
            body: TermSet::from_text(note.body()),
        }
    }

    fn is_similar_to(&self, other: &Self) -> bool {
        self.title.is_similar_to(&other.title) || self.body.is_similar_to(&other.body)
    }
}

fn front_matter_errors(note: &Note) -> Vec<String> {
    let fields =
        match parse_yaml(&without_repeated_keys(note.front_matter())).map(|root| root.to_json()) {
            Ok(Json::Object(fields)) => fields,
            Ok(_) => return vec!["it has no front matter between two `---` lines".into()],
            Err(diagnostic) => {
                let cause = diagnostic.message;
                return vec![format!("its front matter is not YAML: {cause}")];
            }
        };
    CHECKED_FIELDS
        .into_iter()
        .filter_map(|key| match fields.get(key) {
            Some(value) => value_error(key, value),
            None if REQUIRED_FIELDS.contains(&key) => Some(format!("`{key}` is missing")),
            None => None,
        })
        .collect()
}

fn value_error(key: &str, value: &Json) -> Option<String> {
    let is_date = || json::to_text(value).parse::<jiff::civil::Date>().is_ok();
    let is_one_of = |words: &[&str]| value.as_str().is_some_and(|word| words.contains(&word));
    let expected = match key {
        "title" if !value.is_string() => "text",
        "category" if !is_one_of(&CATEGORIES) => "debugging, pattern, environment or decision",
        "confidence" if !is_one_of(&["high", "medium", "low"]) => "high, medium or low",
        "verified" if !value.is_boolean() => "true or false",
        "created" | "updated" if !is_date() => "a date such as 2026-01-31",
        "tags" | "sources" | "files" if !value.is_array() && !value.is_null() => "a list",
        _ => return None,
    };
    Some(format!("`{key}` must be {expected}"))
}
