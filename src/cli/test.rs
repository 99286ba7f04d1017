//! `loopcraft test`.

use clap::Args;
use serde_json::json;

use super::Exit;
use crate::config::WORKFLOWS_FOLDER;
use crate::engine;
use crate::language::definition::{
    self, Library, LocatedDiagnostic, Sources, TEST_SUFFIX, WorkflowOrigin, tests_of,
};
use crate::run::Project;
use crate::simulate::Suite;
use crate::util::error::{Error, Result};
use crate::util::{files, text};
use crate::view;

#[derive(Args)]
pub struct Test {
    /// Workflows, by path or name, or their NAME.test.yaml files [default: all of the project's]
    files: Vec<String>,
    /// Also fail if a transition is taken by no case
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Of a workflow, and of the files that are its own.
fn tests_under(key: &str, library: &Library) -> Result<Vec<String>> {
    let bundle = definition::load(key, library)?.bundle;
    let is_built_in = |key: &str| definition::builtin_path(key).is_some();
    let own = Library::own_files(&bundle)
        .into_iter()
        .filter(|own| is_built_in(own) == is_built_in(key));
    Ok(own
        .map(tests_of)
        .filter(|tests| library.has(tests))
        .collect())
}

fn no_tests(what: &str) -> Error {
    Error::untyped(format!("{what} has no tests"))
        .hint(format!("Write NAME{TEST_SUFFIX} beside the workflow, with `cases: [{{ inputs: {{}}, ending: done }}]`."))
}

impl Test {
    fn find(&self, project: &Project, library: &Library) -> Result<Vec<String>> {
        let (mut found, in_project) = (
            Vec::new(),
            files::walk(&project.root.join(WORKFLOWS_FOLDER)),
        );
        let is_misnamed = |file: &&std::path::PathBuf| {
            [".test.yml", ".tests.yaml", "_test.yaml", ".test.kdl"]
                .iter()
                .any(|end| file.to_string_lossy().ends_with(end))
        };
        let is_workflow = |file: &&std::path::PathBuf| {
            files::read_text(file).is_ok_and(|text| !text.contains("cases"))
        };
        if let Some(file) = in_project
            .iter()
            .filter(is_misnamed)
            .find(|file| !is_workflow(file))
        {
            return Err(Error::untyped(format!(
                "the cases in {} would not be run",
                view::near(&file.to_string_lossy())
            ))
            .hint(format!("Name the file NAME{TEST_SUFFIX}.")));
        }
        for file in &self.files {
            let key = library.find(file)?;
            let tests = if key.ends_with(TEST_SUFFIX) {
                vec![key]
            } else {
                tests_under(&key, library)?
            };
            found.extend(
                Some(tests)
                    .filter(|tests| !tests.is_empty())
                    .ok_or_else(|| no_tests(file))?,
            );
        }
        if self.files.is_empty() {
            let own = in_project.iter().map(|file| file.display().to_string());
            found.extend(own.filter(|file| file.ends_with(TEST_SUFFIX)));
            if found.is_empty()
                && library
                    .all()
                    .any(|(_, origin, _)| origin == WorkflowOrigin::Project)
            {
                return Err(no_tests(WORKFLOWS_FOLDER));
            }
        }
        if found.is_empty() {
            found = library
                .all()
                .map(|(_, _, key)| tests_under(key, library))
                .collect::<Result<Vec<_>>>()?
                .concat();
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let library = Library::of(&project.root);
        let (mut suites, mut findings) = (Vec::new(), Vec::<LocatedDiagnostic>::new());
        for file in self.find(&project, &library)? {
            let report = engine::compile(&library.tested_by(&file)?, &library)?;
            match report
                .program
                .map(|program| Ok(Suite::run(&program, &file, &library.read(&file)?)))
                .transpose()?
            {
                None => findings.extend(report.findings),
                Some(Err(mistakes)) => findings.extend(mistakes),
                Some(Ok(suite)) => suites.push(suite),
            }
        }
        let cases = || suites.iter().flat_map(|suite| &suite.cases);
        let (failed, untaken) = (
            cases().filter(|case| !case.failures.is_empty()).count(),
            suites.iter().map(|suite| suite.untaken.len()).sum(),
        );
        let exit = match () {
            () if !findings.is_empty() => Exit::Usage,
            () if failed > 0 || (self.strict && untaken > 0) => Exit::Failed,
            () => Exit::Done,
        };
        if self.json {
            view::out_json(
                &json!({"ok": exit == Exit::Done, "suites": suites, "findings": findings}),
            );
            return Ok(exit);
        }
        findings
            .iter()
            .for_each(|finding| view::err(view::findings::render(finding)));
        suites.iter().for_each(print);
        if !suites.is_empty() {
            view::out(format!(
                "{} passed, {failed} failed; {} not taken",
                text::count(cases().count() - failed, "case"),
                text::count(untaken, "transition")
            ));
        }
        Ok(exit)
    }
}

fn print(suite: &Suite) {
    let file = view::near(&suite.file);
    view::out(format!(
        "{file}: {} of {} taken",
        suite.transitions - suite.untaken.len(),
        text::count(suite.transitions, "transition")
    ));
    for case in &suite.cases {
        view::out(match case.failures.as_slice() {
            [] => format!("  ✓ {}", case.name),
            failures => {
                format!(
                    "  ✗ {} ({file}:{})\n{}",
                    case.name,
                    case.line,
                    text::indent(&failures.join("\n"), "      ")
                )
            }
        });
    }
    suite
        .untaken
        .iter()
        .for_each(|way| view::out(format!("  not taken: {way}")));
}
