//! Loads a workflow together with every workflow that it calls and every file that it includes.

use std::collections::{BTreeMap, BTreeSet};

use super::bundle::{SourceBundle, WorkflowSource};
use super::diagnostic::{Diagnostic, DiagnosticCode, LocatedDiagnostic};
use super::model::Workflow;
use super::parse::parse;
use super::span::Span;
use super::{file_key, kdl_hints};
use crate::language::template;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits;

/// A workflow that has been parsed but not yet checked.
pub struct ParsedWorkflow {
    pub workflow: Workflow,
    /// The key of each included file, by the name that the `{% include %}` gives.
    pub includes: BTreeMap<String, String>,
    /// Whether parsing found no mistake. If it found one, parts of `workflow` may be missing.
    pub is_complete: bool,
}

/// The result of [`load`], and the input of the checker.
#[derive(Default)]
pub struct LoadedBundle {
    pub bundle: SourceBundle,
    /// The workflows by key. A file with a syntax error is not among them.
    pub workflows: BTreeMap<String, ParsedWorkflow>,
    pub diagnostics: Vec<LocatedDiagnostic>,
}

impl LoadedBundle {
    /// Returns the key and the contents of the workflow that `caller` calls as `reference`, or
    /// `None` if that workflow could not be loaded.
    pub fn callee(&self, caller: &str, reference: &str) -> Option<(&str, &Workflow)> {
        let key = self.bundle.linked_key(caller, reference)?;
        Some((key, &self.workflows.get(key)?.workflow))
    }

    /// Returns `start` and the key of every workflow that it calls, directly or not.
    pub fn reachable_workflows<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(caller) = pending.pop() {
            for call in self.workflows[caller].workflow.called_workflows() {
                if let Some((callee, _)) = self.callee(caller, &call.value)
                    && reached.insert(callee)
                {
                    pending.push(callee);
                }
            }
        }
        reached
    }

    /// Adds a diagnostic about the file with the key `file`.
    pub fn report(&mut self, file: &str, mut diagnostic: Diagnostic) {
        if file_key::is_kdl(file) {
            diagnostic.hint = kdl_hints::in_kdl(&diagnostic.hint);
        }
        let source = self.bundle.files.get(file).map_or("", String::as_str);
        self.diagnostics.push(diagnostic.locate(file, source));
    }
}

/// Loads the workflow with the key `root`.
///
/// This fails only if `root` cannot be read. Every other mistake becomes a diagnostic.
pub fn load(root: &str, sources: &dyn WorkflowSource) -> Result<LoadedBundle> {
    let bundle = SourceBundle {
        root: root.to_owned(),
        files: BTreeMap::from([(root.to_owned(), sources.read(root)?)]),
        links: BTreeMap::new(),
    };
    let mut loader = BundleLoader {
        sources,
        loaded: LoadedBundle {
            bundle,
            ..LoadedBundle::default()
        },
    };
    let mut seen = vec![root.to_owned()];
    let mut pending = vec![root.to_owned()];
    while let Some(key) = pending.pop() {
        for callee in loader.load_workflow(key) {
            if !seen.contains(&callee) {
                seen.push(callee.clone());
                pending.push(callee);
            }
        }
    }
    Ok(loader.loaded)
}

struct BundleLoader<'a> {
    sources: &'a dyn WorkflowSource,
    loaded: LoadedBundle,
}

/// A template that has yet to be searched for `{% include %}` tags.
struct PendingTemplate {
    /// The key of the file that the template is in.
    file: String,
    text: String,
    span: Span,
}

impl BundleLoader<'_> {
    /// Parses a workflow that is in the bundle, and adds the files that it refers to. Returns the
    /// keys of the workflows that it calls.
    fn load_workflow(&mut self, key: String) -> Vec<String> {
        let (workflow, diagnostics) = parse(&key, &self.loaded.bundle.files[&key]);
        let is_complete = diagnostics.is_empty();
        for diagnostic in diagnostics {
            self.loaded.report(&key, diagnostic);
        }
        let Some(workflow) = workflow else {
            return Vec::new();
        };
        let callees = self.add_callees(&key, &workflow);
        let parsed = ParsedWorkflow {
            includes: self.add_includes(&key, &workflow),
            workflow,
            is_complete,
        };
        self.loaded.workflows.insert(key, parsed);
        callees
    }

    fn add_callees(&mut self, key: &str, workflow: &Workflow) -> Vec<String> {
        let mut callees = Vec::new();
        for call in workflow.called_workflows() {
            let resolved = self.sources.resolve_workflow(key, &call.value);
            match resolved.and_then(|callee| self.add_link(key, &call.value, callee)) {
                Ok(callee) => callees.push(callee),
                Err(error) => self.report(key, DiagnosticCode::UnknownWorkflow, call.span, error),
            }
        }
        callees
    }

    /// Adds the files that a workflow includes, directly or through other included files. Returns
    /// their keys by name.
    fn add_includes(&mut self, key: &str, workflow: &Workflow) -> BTreeMap<String, String> {
        let mut includes = BTreeMap::new();
        let mut pending = templates_with_statements(key, workflow);
        while let Some(PendingTemplate { file, text, span }) = pending.pop() {
            for (name, tag) in template::included_files(&text) {
                let source = &self.loaded.bundle.files[&file];
                let span = span.narrow_to(source, name.unwrap_or(&text[tag]));
                let Some(name) = name else {
                    self.loaded.report(&file, computed_include_name(span));
                    continue;
                };
                if includes.contains_key(name) {
                    continue;
                }
                let resolved = self.sources.resolve_include(key, name);
                match resolved.and_then(|included| self.add_link(key, name, included)) {
                    Ok(included) => {
                        let text = self.loaded.bundle.files[&included].clone();
                        pending.push(PendingTemplate {
                            file: included.clone(),
                            span: Span::new(0, text.len()),
                            text,
                        });
                        includes.insert(name.to_owned(), included);
                    }
                    Err(error) => self.report(&file, DiagnosticCode::MissingFile, span, error),
                }
            }
        }
        includes
    }

    /// Records that `reference` in the workflow `from` means the file `key`, and reads that file if
    /// it is new. Returns `key`.
    fn add_link(&mut self, from: &str, reference: &str, key: String) -> Result<String> {
        let bundle = &mut self.loaded.bundle;
        if let Some(other) = bundle.linked_key(from, reference)
            && *other != key
        {
            let message =
                format!("`{reference}` names both a called workflow and an included file");
            let hint = format!("include it as `./{reference}`");
            return Err(Error::new(ErrorKind::Workflow, message).hint(hint));
        }
        if !bundle.files.contains_key(&key) {
            if bundle.files.len() >= limits::SOURCE_FILES {
                let message = format!("a run may load at most {} files", limits::SOURCE_FILES);
                return Err(Error::new(ErrorKind::TooLarge, message).hint("merge some of them"));
            }
            bundle.files.insert(key.clone(), self.sources.read(&key)?);
        }
        let links = bundle.links.entry(from.to_owned()).or_default();
        links.insert(reference.to_owned(), key.clone());
        Ok(key)
    }

    fn report(&mut self, file: &str, code: DiagnosticCode, span: Span, error: Error) {
        let hint = error.hint.unwrap_or_else(|| "check the path".into());
        let diagnostic = Diagnostic::new(code, span, error.message, hint);
        self.loaded.report(file, diagnostic);
    }
}

/// Returns the workflow's templates that have a `{% %}` tag, since only those can include a file.
fn templates_with_statements(key: &str, workflow: &Workflow) -> Vec<PendingTemplate> {
    workflow
        .template_values()
        .into_iter()
        .flat_map(|node| node.texts())
        .filter(|text| text.value.contains("{%"))
        .map(|text| PendingTemplate {
            file: key.to_owned(),
            text: text.value.to_owned(),
            span: text.span,
        })
        .collect()
}

fn computed_include_name(span: Span) -> Diagnostic {
    Diagnostic::new(
        DiagnosticCode::Template,
        span,
        "an included file's name cannot be computed",
        "write it in quotes, and choose between files with `{% if %}`",
    )
}
