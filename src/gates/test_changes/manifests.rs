//! Puts back the test settings in files that hold other things too, such as `package.json`.
//!
//! Only those settings go back, so that a new dependency, for example, stays.

use std::collections::BTreeSet;

use super::edit::{TextEdit, file_name};
use crate::util::json::{self, Json, JsonMap};

const PACKAGE_KEYS: [&str; 6] = ["jest", "mocha", "ava", "vitest", "nyc", "c8"];
const PYPROJECT_KEYS: [&str; 5] = [
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.poe.tasks",
    "project.entry-points.pytest11",
];
const CARGO_KEYS: [&str; 7] = [
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "workspace.default-members",
    "workspace.exclude",
];

/// The keys that lead from the top of a manifest to one setting.
type KeyPath<'a> = Vec<&'a str>;

#[derive(Clone, Copy)]
enum ManifestFormat {
    Json,
    Toml,
}

impl ManifestFormat {
    fn parse(self, text: &str) -> Option<Json> {
        match self {
            Self::Json => json::parse(text.trim_start_matches('\u{feff}')).ok(),
            Self::Toml => toml::from_str(text).ok(),
        }
    }

    fn print(self, value: &Json) -> Option<String> {
        match self {
            Self::Json => serde_json::to_string_pretty(value).ok(),
            Self::Toml => toml::to_string(value).ok(),
        }
    }
}

pub(super) fn is_manifest(path: &str) -> bool {
    ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg"].contains(&file_name(path))
}

/// Returns whether a new manifest has settings that would apply to tests that are already there.
pub(super) fn configures_tests(edit: &TextEdit) -> bool {
    matches!(file_name(edit.path), "pyproject.toml" | "setup.cfg")
        && (edit.new.contains("[tool.pytest") || edit.new.contains("[tool:pytest"))
}

/// Returns the new text with the old test settings, or `None` if those did not change.
/// `package_scripts` names the scripts in `package.json` that a gate runs.
pub(super) fn with_original_test_settings(
    edit: &TextEdit,
    package_scripts: &BTreeSet<String>,
) -> Option<String> {
    match file_name(edit.path) {
        "package.json" => {
            let mut keys = split_keys(&PACKAGE_KEYS);
            keys.extend(package_scripts.iter().map(|name| vec!["scripts", name]));
            restore_keys(edit, ManifestFormat::Json, &keys)
        }
        "pyproject.toml" => restore_keys(edit, ManifestFormat::Toml, &split_keys(&PYPROJECT_KEYS)),
        "Cargo.toml" => restore_keys(edit, ManifestFormat::Toml, &split_keys(&CARGO_KEYS)),
        // A `setup.cfg` is not parsed, so it goes back whole.
        _ if pytest_section(edit.old) != pytest_section(edit.new) => Some(edit.old.to_owned()),
        _ => None,
    }
}

fn split_keys<'a>(keys: &[&'a str]) -> Vec<KeyPath<'a>> {
    keys.iter().map(|key| key.split('.').collect()).collect()
}

fn pytest_section(setup_cfg: &str) -> Option<&str> {
    let (_, rest) = setup_cfg.split_once("[tool:pytest]")?;
    rest.split("\n[").next()
}

/// Returns the new text with the old values of `keys`, or `None` if those did not change. A new
/// text that cannot be parsed or printed again is replaced by the whole old text.
fn restore_keys(edit: &TextEdit, format: ManifestFormat, keys: &[KeyPath]) -> Option<String> {
    let whole_old_text = || Some(edit.old.to_owned());
    let old = format.parse(edit.old)?;
    let Some(new) = format.parse(edit.new) else {
        return whole_old_text();
    };
    let mut merged = new.clone();
    for key in keys {
        let old_value = value_at(&old, key);
        if old_value == value_at(&new, key) {
            continue;
        }
        let (name, parents) = key.split_last()?;
        let Some(table) = table_at(&mut merged, parents) else {
            return whole_old_text();
        };
        match old_value {
            Some(value) => table.insert((*name).to_owned(), value.clone()),
            None => table.remove(*name),
        };
    }
    if merged == new {
        return None;
    }
    format.print(&merged).or_else(whole_old_text)
}

fn value_at<'a>(root: &'a Json, key: &[&str]) -> Option<&'a Json> {
    key.iter().try_fold(root, |value, part| value.get(part))
}

/// Returns the table at `key`, and makes it if it is missing. Returns `None` if something that is
/// not a table is in the way.
fn table_at<'a>(root: &'a mut Json, key: &[&str]) -> Option<&'a mut JsonMap> {
    let mut table = root.as_object_mut()?;
    for part in key {
        let inner = table.entry(*part).or_insert_with(|| JsonMap::new().into());
        table = inner.as_object_mut()?;
    }
    Some(table)
}
