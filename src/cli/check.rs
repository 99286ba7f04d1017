//! `loopcraft check`.

use clap::Args;
use serde_json::json;

use super::Exit;
use crate::check::{Program, Report};
use crate::definition::{Bundle, Finding, Library, Origin, Severity};
use crate::error::Result;
use crate::runner::{self, Overrides, Pin, Project};
use crate::{text, view};

#[derive(Args)]
pub struct Check {
    /// Paths or names [default: the project's workflows, config and rubrics]
    files: Vec<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let library = Library::of(&project.root);
        let mut keys: Vec<String> = self.files.iter().map(|file| library.find(file)).collect::<Result<_>>()?;
        if keys.is_empty() {
            Pin::gather(&project.root, Bundle::default(), Overrides::default())?.check_setup()?;
            let has_own = library.all().any(|(_, origin, _)| origin != Origin::BuiltIn);
            keys.extend(
                library
                    .all()
                    .filter(|(_, origin, _)| *origin != Origin::BuiltIn || !has_own)
                    .map(|(_, _, key)| key.to_owned()),
            );
        }
        let mut findings: Vec<Finding> = Vec::new();
        for key in &keys {
            // A workflow that several others call is reported once.
            let new: Vec<Finding> = runner::compile(key, &library)?
                .findings
                .into_iter()
                .filter(|finding| !findings.contains(finding))
                .collect();
            findings.extend(new);
        }
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        if self.json {
            view::out_json(&json!({"ok": errors == 0, "files": keys, "findings": findings}));
        } else {
            findings.iter().for_each(|finding| view::err(view::findings::render(finding)));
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
pub fn show(report: Report) -> Option<Program> {
    report.findings.iter().for_each(|finding| view::err(view::findings::render(finding)));
    report.program
}
