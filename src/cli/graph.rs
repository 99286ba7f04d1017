//! `loopcraft graph` draws a workflow.

use clap::{Args, ValueEnum};

use super::check;
use super::exit::Exit;
use crate::language::definition::WorkflowLibrary;
use crate::run::Project;
use crate::util::error::Result;
use crate::view::{self, graph};

#[derive(Args)]
pub struct GraphCommand {
    /// A path or a name
    workflow: String,
    #[arg(long, default_value = "mermaid")]
    format: GraphFormat,
    /// Print the states and transitions as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphFormat {
    Mermaid,
    Dot,
    Svg,
}

impl GraphCommand {
    pub fn execute(self) -> Result<Exit> {
        let library = WorkflowLibrary::for_project(&Project::root_here()?);
        let key = library.find(&self.workflow)?;
        let Some(program) = check::compile_and_print_findings(&key, &library)? else {
            return Ok(Exit::Usage);
        };
        let workflow = &program.root().workflow;
        if self.json {
            view::print_json(&graph::json(workflow));
            return Ok(Exit::Done);
        }
        let drawing = match self.format {
            GraphFormat::Mermaid => graph::mermaid(workflow),
            GraphFormat::Dot => graph::dot(workflow),
            GraphFormat::Svg => graph::svg(workflow),
        };
        view::print(drawing.trim_end());
        Ok(Exit::Done)
    }
}
