//! `loopcraft test` runs the cases of workflows in the simulator.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::exit::Exit;
use crate::config::WORKFLOWS_FOLDER;
use crate::language::definition::{
    self, LocatedDiagnostic, TEST_FILE_SUFFIX, WorkflowLibrary, WorkflowOrigin, WorkflowSource,
    test_file_key,
};
use crate::run::Project;
use crate::simulate::SuiteResult;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, text};
use crate::{engine, view};

/// Likely misspellings of [`TEST_FILE_SUFFIX`].
const WRONG_TEST_SUFFIXES: [&str; 4] = [".test.yml", ".tests.yaml", "_test.yaml", ".test.kdl"];

#[derive(Args)]
pub struct TestCommand {
    /// Workflows, by path or name, or their NAME.test.yaml files [default: all of the project's]
    files: Vec<String>,
    /// Also fail if a transition is taken by no case
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl TestCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let library = WorkflowLibrary::for_project(&project.root);
        let mut suites = Vec::new();
        let mut findings: Vec<LocatedDiagnostic> = Vec::new();
        for file in self.test_files(&project, &library)? {
            let report = engine::compile(&library.workflow_of_test_file(&file)?, &library)?;
            let Some(program) = report.program else {
                findings.extend(report.diagnostics);
                continue;
            };
            match SuiteResult::run(&program, &file, &library.read(&file)?) {
                Ok(suite) => suites.push(suite),
                Err(mistakes) => findings.extend(mistakes),
            }
        }

        let cases = suites.iter().flat_map(|suite| &suite.cases);
        let passed = cases.clone().filter(|case| case.failures.is_empty());
        let passed = passed.count();
        let failed = cases.count() - passed;
        let untaken: usize = suites.iter().map(|suite| suite.untaken.len()).sum();
        let exit = if !findings.is_empty() {
            Exit::Usage
        } else if failed > 0 || (self.strict && untaken > 0) {
            Exit::Failed
        } else {
            Exit::Done
        };

        if self.json {
            let ok = exit == Exit::Done;
            view::print_json(&json!({"ok": ok, "suites": suites, "findings": findings}));
            return Ok(exit);
        }
        view::findings::print(&findings);
        for suite in &suites {
            print_suite(suite);
        }
        if !suites.is_empty() {
            view::print(format!(
                "{} passed, {failed} failed; {} not taken",
                text::count(passed, "case"),
                text::count(untaken, "transition")
            ));
        }
        Ok(exit)
    }

    /// Returns the keys of the test files to run, in order.
    fn test_files(&self, project: &Project, library: &WorkflowLibrary) -> Result<Vec<String>> {
        let project_files = files::walk(&project.root.join(WORKFLOWS_FOLDER));
        if let Some(file) = project_files.iter().find(|file| is_misnamed_test(file)) {
            let file = view::relative_path(&file.to_string_lossy());
            let message = format!("the cases in {file} would not be run");
            let hint = format!("Name the file NAME{TEST_FILE_SUFFIX}.");
            return Err(Error::new(ErrorKind::Config, message).hint(hint));
        }
        let mut tests = if self.files.is_empty() {
            default_test_files(&project_files, library)?
        } else {
            named_test_files(&self.files, library)?
        };
        tests.sort();
        tests.dedup();
        Ok(tests)
    }
}

/// A workflow may have such a name too, so a file that does not mention cases is let through.
fn is_misnamed_test(file: &Path) -> bool {
    let name = file.to_string_lossy();
    let has_wrong_suffix = WRONG_TEST_SUFFIXES.iter().any(|end| name.ends_with(end));
    has_wrong_suffix && !files::read_text(file).is_ok_and(|text| !text.contains("cases"))
}

fn named_test_files(names: &[String], library: &WorkflowLibrary) -> Result<Vec<String>> {
    let mut tests = Vec::new();
    for name in names {
        let key = library.find(name)?;
        if key.ends_with(TEST_FILE_SUFFIX) {
            tests.push(key);
            continue;
        }
        let of_workflow = test_files_of_workflow(&key, library)?;
        if of_workflow.is_empty() {
            return Err(no_tests_error(name));
        }
        tests.extend(of_workflow);
    }
    Ok(tests)
}

/// Returns the project's test files. For a project with no workflow, it returns the library's.
fn default_test_files(project_files: &[PathBuf], library: &WorkflowLibrary) -> Result<Vec<String>> {
    let mut tests: Vec<String> = project_files
        .iter()
        .map(|file| file.display().to_string())
        .filter(|file| file.ends_with(TEST_FILE_SUFFIX))
        .collect();
    if !tests.is_empty() {
        return Ok(tests);
    }
    let mut origins = library.all().map(|(_, origin, _)| origin);
    if origins.any(|origin| origin == WorkflowOrigin::Project) {
        return Err(no_tests_error(WORKFLOWS_FOLDER));
    }
    for (_, _, key) in library.all() {
        tests.extend(test_files_of_workflow(key, library)?);
    }
    Ok(tests)
}

/// Returns the test files of a workflow, and of the files that it calls and that belong to it.
fn test_files_of_workflow(key: &str, library: &WorkflowLibrary) -> Result<Vec<String>> {
    let bundle = definition::load(key, library)?.bundle;
    let is_built_in = |key: &str| definition::builtin_path(key).is_some();
    Ok(WorkflowLibrary::own_files(&bundle)
        .into_iter()
        .filter(|file| is_built_in(file) == is_built_in(key))
        .map(test_file_key)
        .filter(|tests| library.has_file(tests))
        .collect())
}

fn no_tests_error(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("{name} has no tests")).hint(format!(
        "Write NAME{TEST_FILE_SUFFIX} beside the workflow, \
         with `cases: [{{ inputs: {{}}, ending: done }}]`."
    ))
}

fn print_suite(suite: &SuiteResult) {
    let file = view::relative_path(&suite.file);
    view::print(format!(
        "{file}: {} of {} taken",
        suite.transitions - suite.untaken.len(),
        text::count(suite.transitions, "transition")
    ));
    for case in &suite.cases {
        let name = &case.name;
        if case.failures.is_empty() {
            view::print(format!("  ✓ {name}"));
        } else {
            let failures = text::indent(&case.failures.join("\n"), "      ");
            view::print(format!("  ✗ {name} ({file}:{})\n{failures}", case.line));
        }
    }
    for transition in &suite.untaken {
        view::print(format!("  not taken: {transition}"));
    }
}
