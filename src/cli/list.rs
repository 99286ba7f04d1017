//! `loopcraft list`.

use clap::Args;
use serde::Serialize;

use super::Exit;
use crate::language::definition::{self, Library, Sources, WorkflowOrigin};
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;

#[derive(Args)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    origin: WorkflowOrigin,
    file: &'a str,
    description: String,
}

impl List {
    pub fn execute(self) -> Result<Exit> {
        let library = Library::of(&Project::root_here()?);
        let describe = |key: &str| {
            library
                .read(key)
                .ok()
                .and_then(|source| definition::parse(key, &source).0)
                .map(|workflow| workflow.description)
        };
        let listed = |(name, origin, file)| Listed {
            name,
            origin,
            file,
            description: describe(file)
                .unwrap_or_else(|| "(unreadable; `loopcraft check` says why)".into()),
        };
        let workflows: Vec<Listed> = library.all().map(listed).collect();
        if self.json {
            view::out_json(&workflows);
        } else {
            view::out(view::table(
                &workflows
                    .iter()
                    .map(|listed| {
                        vec![
                            listed.name.to_owned(),
                            listed.origin.to_string(),
                            text::one_line(&listed.description),
                        ]
                    })
                    .collect::<Vec<_>>(),
            ));
        }
        Ok(Exit::Done)
    }
}
