//! `loopcraft graph`.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{Exit, check};
use crate::engine;
use crate::language::check::transitions;
use crate::language::definition::Library;
use crate::run::Project;
use crate::util::error::Result;
use crate::view::{self, graph};

#[derive(Args)]
pub struct Graph {
    /// A path or a name
    workflow: String,
    #[arg(long, default_value = "mermaid")]
    format: Format,
    /// Print the states and transitions as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
    Svg,
}

impl Graph {
    pub fn execute(self) -> Result<Exit> {
        let library = Library::of(&Project::root_here()?);
        let Some(program) = check::show(engine::compile(&library.find(&self.workflow)?, &library)?)
        else {
            return Ok(Exit::Usage);
        };
        let workflow = &program.root().workflow;
        if self.json {
            let states: Vec<_> = workflow
                .states
                .iter()
                .map(|state| json!({"name": state.name.value, "kind": state.kind.name()}))
                .collect();
            let ways = transitions(workflow).into_iter().map(|way| json!({"from": workflow.states[way.from].name.value, "outcomes": way.outcomes, "if": way.guard, "to": way.to}));
            view::out_json(
                &json!({"name": workflow.name, "states": states, "transitions": ways.collect::<Vec<_>>()}),
            );
        } else {
            let drawn = match self.format {
                Format::Mermaid => graph::mermaid(workflow),
                Format::Dot => graph::dot(workflow),
                Format::Svg => graph::svg(workflow, &graph::Trail::default(), graph::STYLE),
            };
            view::out(drawn.trim_end());
        }
        Ok(Exit::Done)
    }
}
