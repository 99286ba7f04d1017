//! `loopcraft list` shows the workflows that can be run by name.

use clap::Args;
use serde::Serialize;

use super::exit::Exit;
use crate::language::definition::{self, WorkflowLibrary, WorkflowOrigin, WorkflowSource};
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;

#[derive(Args)]
pub struct ListCommand {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// One entry of `list --json`.
#[derive(Serialize)]
struct ListedWorkflow<'a> {
    name: &'a str,
    origin: WorkflowOrigin,
    file: &'a str,
    description: String,
}

impl ListCommand {
    pub fn execute(self) -> Result<Exit> {
        let library = WorkflowLibrary::for_project(&Project::root_here()?);
        let workflows: Vec<ListedWorkflow> = library
            .all()
            .map(|(name, origin, file)| ListedWorkflow {
                name,
                origin,
                file,
                description: description(file, &library)
                    .unwrap_or_else(|| "(unreadable; `loopcraft check` says why)".into()),
            })
            .collect();
        if self.json {
            view::print_json(&workflows);
        } else {
            let rows: Vec<Vec<String>> = workflows.iter().map(row).collect();
            view::print(view::table(&rows));
        }
        Ok(Exit::Done)
    }
}

/// Returns `None` if the file cannot be read or parsed.
fn description(key: &str, library: &WorkflowLibrary) -> Option<String> {
    let source = library.read(key).ok()?;
    let workflow = definition::parse(key, &source).0?;
    Some(workflow.description)
}

fn row(workflow: &ListedWorkflow) -> Vec<String> {
    vec![
        workflow.name.to_owned(),
        workflow.origin.to_string(),
        text::one_line(&workflow.description),
    ]
}
