//! Finds the names that a template takes from other files, and those that a file offers.

use super::analysis::TemplateAnalysis;
use super::tags::{TemplateSource, include_tags};
use super::tokens::{string_contents, tokenize};
use crate::util::text::is_identifier;

/// A macro or a variable that a template expects another file to define.
#[derive(Debug, PartialEq)]
pub struct ImportedName<'a> {
    pub file: &'a str,
    pub name: &'a str,
}

/// Returns the names in each `{% from FILE import … %}`, and the fields that are looked up in the
/// name of each `{% import FILE as NAME %}`.
pub fn imported_names(source: &str) -> Vec<ImportedName<'_>> {
    if !source.contains("import") {
        return Vec::new();
    }
    let code = TemplateSource::Template(source).code();
    let tags: Vec<Vec<&str>> = code.into_iter().map(tokenize).collect();
    let mut found = Vec::new();
    for tokens in &tags {
        let start = tokens.iter().position(|token| is_identifier(token));
        let (file, names): (&str, Vec<&str>) = match &tokens[start.unwrap_or(0)..] {
            ["from", file, "import", list @ ..] => {
                let entries = list.split(|token| *token == ",");
                (
                    file,
                    entries.filter_map(|entry| entry.first().copied()).collect(),
                )
            }
            ["import", file, "as", module, ..] => (file, fields_of(module, &tags)),
            _ => continue,
        };
        if let Some(file) = string_contents(file) {
            let names = names.into_iter().filter(|name| is_identifier(name));
            found.extend(names.map(|name| ImportedName { file, name }));
        }
    }
    found
}

fn fields_of<'a>(module: &str, tags: &[Vec<&'a str>]) -> Vec<&'a str> {
    let windows = tags.iter().flat_map(|tokens| tokens.windows(4));
    windows
        .filter_map(|window| match *window {
            [before, name, ".", field] if name == module && before != "." => Some(field),
            _ => None,
        })
        .collect()
}

/// Returns the names that a file may define, or `None` if it may take some from yet another file.
pub fn defined_names(source: &str) -> Option<Vec<&str>> {
    let analysis = TemplateAnalysis::of(TemplateSource::Template(source));
    let is_self_contained = include_tags(source).is_empty();
    is_self_contained.then(|| analysis.set_and_macro_names())
}
