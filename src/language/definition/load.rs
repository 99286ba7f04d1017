//! Gathers a workflow with all that it calls and includes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Diagnostic, DiagnosticCode, LocatedDiagnostic, Span, Workflow};
use crate::language::template;
use crate::util::error::{Error, Result};
use crate::util::limits;

pub trait Sources {
    /// The key of the workflow that `from` calls as `reference`.
    fn resolve(&self, from: &str, reference: &str) -> Result<String>;
    fn resolve_file(&self, from: &str, path: &str) -> Result<String>;
    fn read(&self, key: &str) -> Result<String>;
}

/// Everything that loading read, so that a run can load the same again whatever happens to the files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    pub root: String,
    pub files: BTreeMap<String, String>,
    /// For each workflow, the key that each of its references led to.
    pub links: BTreeMap<String, BTreeMap<String, String>>,
}

impl Bundle {
    /// The key of the file that the workflow `from` calls or includes as `reference`.
    pub fn linked(&self, from: &str, reference: &str) -> Option<&String> {
        self.links.get(from)?.get(reference)
    }
    pub fn linked_text(&self, from: &str, reference: &str) -> Option<&str> {
        self.files
            .get(self.linked(from, reference)?)
            .map(String::as_str)
    }
}

impl Sources for Bundle {
    fn resolve(&self, from: &str, reference: &str) -> Result<String> {
        self.linked(from, reference)
            .cloned()
            .ok_or_else(|| Error::untyped(format!("`{reference}` was not pinned")))
    }

    fn resolve_file(&self, from: &str, path: &str) -> Result<String> {
        self.resolve(from, path)
    }

    fn read(&self, key: &str) -> Result<String> {
        self.files
            .get(key)
            .cloned()
            .ok_or_else(|| Error::untyped(format!("{key} was not pinned")))
    }
}

pub struct ParsedWorkflow {
    pub workflow: Workflow,
    /// Include name to key.
    pub includes: BTreeMap<String, String>,
    /// It had no problem of shape, so nothing is missing from it.
    pub is_whole: bool,
}

#[derive(Default)]
pub struct LoadedBundle {
    pub bundle: Bundle,
    pub workflows: BTreeMap<String, ParsedWorkflow>,
    pub findings: Vec<LocatedDiagnostic>,
}

/// Fails only if the root cannot be read; every other problem is a finding.
pub fn load(root: &str, sources: &dyn Sources) -> Result<LoadedBundle> {
    let mut loaded = LoadedBundle::default();
    loaded.bundle.root = root.to_owned();
    loaded
        .bundle
        .files
        .insert(root.to_owned(), sources.read(root)?);
    let (mut pending, mut seen) = (vec![root.to_owned()], vec![root.to_owned()]);
    while let Some(key) = pending.pop() {
        let (workflow, diagnostics) = super::parse(&key, &loaded.bundle.files[&key]);
        let is_whole = diagnostics.is_empty();
        diagnostics
            .into_iter()
            .for_each(|diagnostic| loaded.report(&key, diagnostic));
        let Some(workflow) = workflow else { continue };
        for call in workflow.calls() {
            match loaded.link(
                &key,
                &call.value,
                sources.resolve(&key, &call.value),
                sources,
            ) {
                Ok(callee) if seen.contains(&callee) => {}
                Ok(callee) => {
                    seen.push(callee.clone());
                    pending.push(callee);
                }
                Err(problem) => loaded.report(
                    &key,
                    diagnose(DiagnosticCode::UnknownWorkflow, call.span, problem),
                ),
            }
        }
        let includes = loaded.includes(&key, &workflow, sources);
        loaded.workflows.insert(
            key,
            ParsedWorkflow {
                workflow,
                includes,
                is_whole,
            },
        );
    }
    Ok(loaded)
}

fn diagnose(code: DiagnosticCode, span: Span, problem: Error) -> Diagnostic {
    Diagnostic::new(
        code,
        span,
        problem.message,
        problem.hint.unwrap_or_else(|| "check the path".into()),
    )
}

impl LoadedBundle {
    pub fn report(&mut self, file: &str, diagnostic: Diagnostic) {
        self.findings
            .push(diagnostic.locate(file, self.bundle.files.get(file).map_or("", String::as_str)));
    }

    fn link(
        &mut self,
        from: &str,
        reference: &str,
        key: Result<String>,
        sources: &dyn Sources,
    ) -> Result<String> {
        let key = key?;
        if self
            .bundle
            .linked(from, reference)
            .is_some_and(|other| *other != key)
        {
            return Err(Error::untyped(format!(
                "`{reference}` names both a called workflow and an included file"
            ))
            .hint(format!("include it as `./{reference}`")));
        }
        if !self.bundle.files.contains_key(&key) {
            if self.bundle.files.len() >= limits::SOURCE_FILES {
                return Err(Error::untyped(format!(
                    "a run may load at most {} files",
                    limits::SOURCE_FILES
                ))
                .hint("merge some of them"));
            }
            self.bundle.files.insert(key.clone(), sources.read(&key)?);
        }
        self.bundle
            .links
            .entry(from.to_owned())
            .or_default()
            .insert(reference.to_owned(), key.clone());
        Ok(key)
    }

    fn includes(
        &mut self,
        key: &str,
        workflow: &Workflow,
        sources: &dyn Sources,
    ) -> BTreeMap<String, String> {
        let mut includes = BTreeMap::new();
        let texts = workflow
            .values()
            .into_iter()
            .flat_map(|node| node.texts())
            .filter(|text| text.value.contains("{%"));
        let mut pending: Vec<(String, String, Span)> = texts
            .map(|text| (key.to_owned(), text.value.to_owned(), text.span))
            .collect();
        while let Some((file, text, span)) = pending.pop() {
            for (name, tag) in template::included_files(&text) {
                let span = span.narrow(&self.bundle.files[&file], name.unwrap_or(&text[tag]));
                let Some(name) = name else {
                    self.report(
                        &file,
                        Diagnostic::new(
                            DiagnosticCode::Template,
                            span,
                            "an included file's name cannot be computed",
                            "write it in quotes, and choose between files with `{% if %}`",
                        ),
                    );
                    continue;
                };
                if includes.contains_key(name) {
                    continue;
                }
                match self.link(key, name, sources.resolve_file(key, name), sources) {
                    Ok(included) => {
                        let source = self.bundle.files[&included].clone();
                        let whole = Span::new(0, source.len());
                        pending.push((included.clone(), source, whole));
                        includes.insert(name.to_owned(), included);
                    }
                    Err(problem) => {
                        self.report(&file, diagnose(DiagnosticCode::MissingFile, span, problem))
                    }
                }
            }
        }
        includes
    }
}
