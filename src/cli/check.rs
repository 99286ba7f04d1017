//! `loopcraft check`.

use clap::Args;
use serde_json::json;

use super::Exit;
use crate::engine::{self, Overrides, PinnedFiles};
use crate::language::check::{self, CheckReport, Program};
use crate::language::definition::{
    Bundle, Library, LocatedDiagnostic, Severity, TEST_SUFFIX, WorkflowOrigin,
};
use crate::run::Project;
use crate::util::error::Result;
use crate::util::json::JsonMap;
use crate::util::text;
use crate::view;
use crate::view::dry_run::{bound_as_json, bound_in_words};

#[derive(Args)]
pub struct Check {
    /// Paths or names [default: the project's workflows, config and rubrics]
    files: Vec<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also print them as GitHub annotations [default: when GITHUB_ACTIONS is true]
    #[arg(long, conflicts_with = "json")]
    github: bool,
}

impl Check {
    pub fn execute(self) -> Result<Exit> {
        let root = Project::root_here()?;
        let library = Library::of(&root);
        let mut keys: Vec<String> = self
            .files
            .iter()
            .map(|file| library.find(file))
            .collect::<Result<_>>()?;
        for key in keys.iter_mut().filter(|key| key.ends_with(TEST_SUFFIX)) {
            *key = library.tested_by(key)?;
        }
        keys.dedup();
        if keys.is_empty() {
            PinnedFiles::gather(&root, Bundle::default(), Overrides::default())?.check_setup()?;
            let has_own = library
                .all()
                .any(|(_, origin, _)| origin != WorkflowOrigin::BuiltIn);
            keys.extend(
                library
                    .all()
                    .filter(|(_, origin, _)| *origin != WorkflowOrigin::BuiltIn || !has_own)
                    .map(|(_, _, key)| key.to_owned()),
            );
        }
        let (mut findings, mut bounds) = (Vec::<LocatedDiagnostic>::new(), Vec::new());
        for key in &keys {
            let report = engine::compile(key, &library)?;
            bounds.extend(
                report
                    .program
                    .map(|program| (key, check::agent_calls(&program, &|_| None))),
            );
            // A workflow that several others call is reported once.
            let new: Vec<LocatedDiagnostic> = report
                .findings
                .into_iter()
                .filter(|finding| !findings.contains(finding))
                .collect();
            findings.extend(new);
        }
        let errors = findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .count();
        if self.json {
            let bounds: JsonMap = bounds
                .iter()
                .map(|(key, bound)| (key.to_string(), bound_as_json(bound)))
                .collect();
            view::out_json(
                &json!({"ok": errors == 0, "files": keys, "findings": findings, "agent_calls": bounds}),
            );
        } else {
            if self.github
                || std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
            {
                let project = Project::here()?;
                findings.iter().for_each(|finding| {
                    view::out(view::findings::annotation(finding, project.top()))
                });
            }
            findings
                .iter()
                .for_each(|finding| view::err(view::findings::render(finding)));
            bounds.iter().for_each(|(key, bound)| {
                view::out(format!("{}: {}", view::near(key), bound_in_words(bound)))
            });
            view::out(format!(
                "checked {}: {}, {}",
                text::count(keys.len(), "workflow"),
                text::count(errors, "error"),
                text::count(findings.len() - errors, "warning")
            ));
        }
        Ok(if errors == 0 { Exit::Done } else { Exit::Usage })
    }
}

/// Prints the findings, and gives the program unless one of them is an error.
pub fn show(report: CheckReport) -> Option<Program> {
    report
        .findings
        .iter()
        .for_each(|finding| view::err(view::findings::render(finding)));
    report.program
}
