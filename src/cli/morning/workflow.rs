//! Starts the workflow behind `take`, `reject` or `redo`.

use clap::Args;

use crate::cli::exit::Exit;
use crate::cli::run::run_workflow;
use crate::language::definition::WorkflowLibrary;
use crate::run::Project;
use crate::run::items::ItemTable;
use crate::util::error::{Error, ErrorKind, Result};

/// The flags of `loopcraft run` that these commands pass on.
#[derive(Args)]
pub struct RunFlags {
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Print nothing before the summary
    #[arg(long)]
    quiet: bool,
    /// More flags for `loopcraft run`, after `--`, such as --detach or --worker SPEC
    #[arg(last = true, value_name = "FLAG")]
    more: Vec<String>,
}

impl RunFlags {
    pub fn and_if(mut self, is_wanted: bool, flag: &str) -> Self {
        self.more.extend(is_wanted.then(|| flag.to_owned()));
        self
    }

    /// Runs the workflow `name` on items of `table`. `inputs` holds its other inputs by their flags.
    pub fn run(
        self,
        project: Project,
        name: &str,
        table: &ItemTable,
        inputs: Vec<(&str, String)>,
    ) -> Result<Exit> {
        if std::env::var_os("LOOPCRAFT_RUN").is_some_and(|id| {
            project
                .store
                .list()
                .iter()
                .any(|run| id == run.folder.id().as_str())
        }) {
            let message = format!("`{name}` is a person's decision, and a run has called it");
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("Leave the items for the user to review."));
        }
        let mut words = vec![format!("--run={}", table.start.id)];
        words.extend(
            inputs
                .iter()
                .map(|(flag, value)| format!("--{flag}={value}")),
        );
        words.extend(self.json.then(|| "--json".into()));
        words.extend(self.quiet.then(|| "--quiet".into()));
        words.extend(self.more);
        let library = WorkflowLibrary::for_project(&project.root);
        run_workflow(project, &library, &library.find(name)?, words)
    }
}
