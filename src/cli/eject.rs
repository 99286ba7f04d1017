//! `loopcraft eject` copies a built-in workflow into the project.

use clap::Args;
use serde::Serialize;

use super::exit::Exit;
use crate::config::WORKFLOWS_FOLDER;
use crate::language::definition::{
    self, WorkflowLibrary, WorkflowOrigin, WorkflowSource, builtin_path, test_file_key,
};
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use crate::view;

#[derive(Args)]
pub struct EjectCommand {
    /// A built-in workflow
    name: String,
    /// Print the files as JSON
    #[arg(long)]
    json: bool,
}

/// The paths of a workflow's files, from the project's root. This is what `eject --json` prints.
#[derive(Default, Serialize)]
struct EjectedFiles {
    created: Vec<String>,
    /// The files that were there already, and were not touched.
    kept: Vec<String>,
}

impl EjectCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let built_in = WorkflowLibrary::built_in();
        let key = built_in.find_by_name(&self.name)?;
        self.refuse_if_already_ejected(&project)?;
        let ejected = copy_files(&key, &built_in, &project)?;
        if self.json {
            view::print_json(&ejected);
            return Ok(Exit::Done);
        }
        for path in &ejected.created {
            view::print(format!("created {path}"));
        }
        for path in &ejected.kept {
            view::print(format!("kept    {path}, which was there"));
        }
        let name = &self.name;
        view::print(format!(
            "This copy is now `{name}` everywhere in the project. \
             After an edit: loopcraft test {name}"
        ));
        Ok(Exit::Done)
    }

    fn refuse_if_already_ejected(&self, project: &Project) -> Result<()> {
        for (name, origin, file) in WorkflowLibrary::for_project(&project.root).all() {
            if name == self.name && origin == WorkflowOrigin::Project {
                let message = format!("{} is there already", view::relative_path(file));
                let hint = "Move it away to get a fresh copy.";
                return Err(Error::new(ErrorKind::Usage, message).hint(hint));
            }
        }
        Ok(())
    }
}

/// Copies the workflow that has this `key`, with the files that belong to it and their tests.
fn copy_files(key: &str, built_in: &WorkflowLibrary, project: &Project) -> Result<EjectedFiles> {
    let bundle = definition::load(key, built_in)?.bundle;
    let keys: Vec<String> = WorkflowLibrary::own_files(&bundle)
        .into_iter()
        .flat_map(|key| [key.to_owned(), test_file_key(key)])
        .filter(|key| built_in.has_file(key))
        .collect();
    let mut ejected = EjectedFiles::default();
    // The workflow's main file is written last. Until it is there, ejecting again finishes the job.
    for key in keys.iter().rev() {
        let path = format!("{WORKFLOWS_FOLDER}/{}", builtin_path(key).unwrap_or(key));
        let file = project.root.join(&path);
        if file.symlink_metadata().is_ok() {
            ejected.kept.insert(0, path);
        } else {
            files::write_atomic(&file, built_in.read(key)?)?;
            ejected.created.insert(0, path);
        }
    }
    Ok(ejected)
}
