//! `loopcraft check` finds the mistakes in workflows without running them.

use std::path::Path;

use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::json_error;
use crate::engine::{self, Overrides, PinnedFiles};
use crate::language::check::{self, CallBound, Program};
use crate::language::definition::{
    LocatedDiagnostic, Severity, SourceBundle, TEST_FILE_SUFFIX, WorkflowLibrary, WorkflowOrigin,
};
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::JsonMap;
use crate::util::text;
use crate::view::{self, call_bound};

#[derive(Args)]
pub struct CheckCommand {
    /// Paths or names [default: the project's workflows, config and rubrics]
    files: Vec<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also print them as GitHub annotations [default: when GITHUB_ACTIONS is true]
    #[arg(long, conflicts_with = "json")]
    github: bool,
}

/// What the checker found in a list of workflows.
struct CheckedFiles {
    keys: Vec<String>,
    findings: Vec<LocatedDiagnostic>,
    /// The key of each workflow that has no error, and the most agent calls that it can make.
    call_bounds: Vec<(String, CallBound)>,
}

impl CheckCommand {
    pub fn execute(self) -> Result<Exit> {
        let root = Project::root_here()?;
        let library = WorkflowLibrary::for_project(&root);
        let keys = if self.files.is_empty() {
            check_config_and_rubrics(&root)?;
            default_workflows(&library)
        } else {
            named_workflows(&self.files, &library)?
        };
        let checked = CheckedFiles::check(keys, &library)?;

        if self.json {
            checked.print_json();
        } else {
            if self.github || is_in_github_actions() {
                checked.print_annotations(Project::here()?.top());
            }
            checked.print_text();
        }
        Ok(if checked.error_count() == 0 {
            Exit::Done
        } else {
            Exit::Usage
        })
    }
}

impl CheckedFiles {
    fn check(keys: Vec<String>, library: &WorkflowLibrary) -> Result<Self> {
        let mut findings = Vec::new();
        let mut call_bounds = Vec::new();
        for key in &keys {
            let mut report = engine::compile(key, library)?;
            if let Some(program) = &report.program {
                call_bounds.push((key.clone(), check::most_agent_calls(program, &|_| None)));
            }
            // A workflow that several others call is reported only once.
            report.diagnostics.retain(|new| !findings.contains(new));
            findings.extend(report.diagnostics);
        }
        Ok(Self {
            keys,
            findings,
            call_bounds,
        })
    }

    fn error_count(&self) -> usize {
        self.findings.iter().filter(|found| is_error(found)).count()
    }

    fn print_json(&self) {
        let call_bounds: JsonMap = self
            .call_bounds
            .iter()
            .map(|(key, bound)| (key.clone(), call_bound::to_json(bound)))
            .collect();
        view::print_json(&json!({
            "ok": self.error_count() == 0,
            "files": self.keys,
            "findings": self.findings,
            "agent_calls": call_bounds,
        }));
    }

    fn print_annotations(&self, repository_root: &Path) {
        for finding in &self.findings {
            view::print(view::findings::github_annotation(finding, repository_root));
        }
    }

    fn print_text(&self) {
        view::findings::print(&self.findings);
        for (key, bound) in &self.call_bounds {
            let bound = call_bound::to_words(bound);
            view::print(format!("{}: {bound}", view::relative_path(key)));
        }
        let errors = self.error_count();
        view::print(format!(
            "checked {}: {}, {}",
            text::count(self.keys.len(), "workflow"),
            text::count(errors, "error"),
            text::count(self.findings.len() - errors, "warning")
        ));
    }
}

fn is_error(finding: &LocatedDiagnostic) -> bool {
    finding.severity == Severity::Error
}

fn is_in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

fn check_config_and_rubrics(root: &Path) -> Result<()> {
    PinnedFiles::gather(root, SourceBundle::default(), Overrides::default())?.check_setup()?;
    Ok(())
}

/// Returns the keys of the user's own workflows, or of the built-in ones if the user has none.
fn default_workflows(library: &WorkflowLibrary) -> Vec<String> {
    let is_own = |origin: WorkflowOrigin| origin != WorkflowOrigin::BuiltIn;
    let has_own = library.all().any(|(_, origin, _)| is_own(origin));
    library
        .all()
        .filter(|(_, origin, _)| is_own(*origin) || !has_own)
        .map(|(_, _, key)| key.to_owned())
        .collect()
}

/// Returns the keys of the named workflows. A test file stands for the workflow that it tests.
fn named_workflows(names: &[String], library: &WorkflowLibrary) -> Result<Vec<String>> {
    let keys = names.iter().map(|name| library.find(name));
    let mut keys = keys.collect::<Result<Vec<String>>>()?;
    for key in &mut keys {
        if key.ends_with(TEST_FILE_SUFFIX) {
            *key = library.workflow_of_test_file(key)?;
        }
    }
    keys.dedup();
    Ok(keys)
}

/// Compiles a workflow for a command that needs its program, and prints the checker's findings.
///
/// Returns `None` if a finding is an error. With `--json`, the first such is the command's error.
pub fn compile_and_print_findings(key: &str, library: &WorkflowLibrary) -> Result<Option<Program>> {
    let report = engine::compile(key, library)?;
    view::findings::print(&report.diagnostics);
    if let Some(finding) = report.diagnostics.iter().find(|found| is_error(found)) {
        let message = format!("{}: {}", view::findings::location(finding), finding.message);
        let error = Error::new(ErrorKind::Workflow, message).hint(&finding.hint);
        json_error::print_if_requested(&error);
    }
    Ok(report.program)
}
