//! `loopcraft eject`.

use clap::Args;
use serde_json::json;

use super::Exit;
use crate::config::WORKFLOWS_FOLDER;
use crate::language::definition::{self, Library, Sources, WorkflowOrigin, builtin_path, tests_of};
use crate::run::Project;
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::view;

#[derive(Args)]
pub struct Eject {
    /// A built-in workflow
    name: String,
    /// Print the files as JSON
    #[arg(long)]
    json: bool,
}

impl Eject {
    pub fn execute(self) -> Result<Exit> {
        let (project, built_in) = (Project::here()?, Library::built_in());
        let key = built_in.by_name(&self.name)?;
        if let Some((.., own)) = Library::of(&project.root)
            .all()
            .find(|(name, origin, _)| *name == self.name && *origin == WorkflowOrigin::Project)
        {
            return Err(
                Error::untyped(format!("{} is there already", view::near(own)))
                    .hint("Move it away to get a fresh copy."),
            );
        }
        let bundle = definition::load(&key, &built_in)?.bundle;
        let keys = Library::own_files(&bundle)
            .into_iter()
            .flat_map(|key| [key.to_owned(), tests_of(key)])
            .filter(|key| built_in.has(key));
        let (mut created, mut kept) = (Vec::new(), Vec::new());
        // The workflow goes last: until it is there, ejecting again finishes the job.
        for key in keys.collect::<Vec<_>>().iter().rev() {
            let name = format!("{WORKFLOWS_FOLDER}/{}", builtin_path(key).unwrap_or(key));
            let file = project.root.join(&name);
            if file.symlink_metadata().is_ok() {
                kept.insert(0, name);
            } else {
                files::write_atomic(&file, built_in.read(key)?)?;
                created.insert(0, name);
            }
        }
        if self.json {
            view::out_json(&json!({"created": created, "kept": kept}));
        } else {
            created
                .iter()
                .for_each(|name| view::out(format!("created {name}")));
            kept.iter()
                .for_each(|name| view::out(format!("kept    {name}, which was there")));
            view::out(format!(
                "This copy is now `{0}` everywhere in the project. After an edit: loopcraft test {0}",
                self.name
            ));
        }
        Ok(Exit::Done)
    }
}
