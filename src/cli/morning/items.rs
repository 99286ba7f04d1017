//! `loopcraft items` lists a run's items.

use clap::Args;

use super::select::read_table;
use crate::cli::exit::Exit;
use crate::run::Project;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
pub struct ItemsCommand {
    /// An id, the start of one, or a name [default: the latest in which an agent has worked]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ItemsCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let table = read_table(&project, self.run.as_deref())?.compare_with(&project.root);
        if self.json {
            view::print_json(&table.items);
        } else {
            view::print(view::items::render_table(&table));
        }
        Ok(Exit::Done)
    }
}
