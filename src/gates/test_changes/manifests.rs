//! Files that hold test settings among other things. Only those settings go back; a new dependency stays.

use std::collections::BTreeSet;

use super::Edit;
use crate::util::json::{self, Json};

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

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_manifest(path: &str) -> bool {
    ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg"].contains(&file_name(path))
}

/// Whether a new manifest would steer tests that are already there.
pub fn configures_tests(edit: &Edit) -> bool {
    ["pyproject.toml", "setup.cfg"].contains(&file_name(edit.path))
        && ["[tool.pytest", "[tool:pytest"]
            .iter()
            .any(|section| edit.new.contains(section))
}

/// The new text with the old test settings, or `None` if those did not change.
pub fn with_original_test_settings(edit: &Edit, scripts_run: &BTreeSet<String>) -> Option<String> {
    let toml = |text: &str| toml::from_str::<Json>(text).ok();
    let dotted = |keys: &[&'static str]| {
        keys.iter()
            .map(|key| key.split('.').collect())
            .collect::<Vec<Vec<&str>>>()
    };
    match file_name(edit.path) {
        "package.json" => {
            let scripts = scripts_run.iter().map(|script| vec!["scripts", script]);
            merge(
                edit,
                |text| json::parse(text.trim_start_matches('\u{feff}')).ok(),
                dotted(&PACKAGE_KEYS).into_iter().chain(scripts),
                |value| serde_json::to_string_pretty(value).ok(),
            )
        }
        "pyproject.toml" => merge(edit, toml, dotted(&PYPROJECT_KEYS), |value| {
            toml::to_string(value).ok()
        }),
        "Cargo.toml" => merge(edit, toml, dotted(&CARGO_KEYS), |value| {
            toml::to_string(value).ok()
        }),
        _ => {
            let section = |text: &'_ str| {
                text.split_once("[tool:pytest]")
                    .map(|(_, rest)| rest.split("\n[").next().unwrap_or(rest).to_owned())
            };
            (section(edit.old) != section(edit.new)).then(|| edit.old.to_owned())
        }
    }
}

/// A file that cannot be read or written again goes back whole.
fn merge<'a>(
    edit: &Edit,
    parse: impl Fn(&str) -> Option<Json>,
    keys: impl IntoIterator<Item = Vec<&'a str>>,
    print: impl Fn(&Json) -> Option<String>,
) -> Option<String> {
    let old = parse(edit.old)?;
    let Some(new) = parse(edit.new) else {
        return Some(edit.old.to_owned());
    };
    let mut merged = new.clone();
    for key in keys {
        let find = |value: &Json| {
            key.iter()
                .try_fold(value, |value, part| value.get(part))
                .cloned()
        };
        if find(&old) != find(&new) && put(&mut merged, &key, find(&old)).is_none() {
            return Some(edit.old.to_owned());
        }
    }
    (merged != new).then(|| print(&merged).unwrap_or_else(|| edit.old.to_owned()))
}

fn put(root: &mut Json, key: &[&str], value: Option<Json>) -> Option<()> {
    let (last, parents) = key.split_last()?;
    let parent = parents
        .iter()
        .try_fold(root, |at, part| {
            Some(
                at.as_object_mut()?
                    .entry(*part)
                    .or_insert_with(|| json::JsonMap::new().into()),
            )
        })?
        .as_object_mut()?;
    match value {
        Some(value) => parent.insert((*last).to_owned(), value),
        None => parent.remove(*last),
    };
    Some(())
}
