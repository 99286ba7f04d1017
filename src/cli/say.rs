//! `loopcraft say` sends a note to a run's next worker, or amends its task.

use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::morning::read_table;
use super::select::{select_run_preferring, split_run_and_text};
use crate::run::Project;
use crate::util::error::Result;
use crate::{engine, view};

#[derive(Args)]
#[command(override_usage = "loopcraft say [OPTIONS] [RUN] <TEXT>")]
pub struct SayCommand {
    /// What to say, in quotes, after `--` if it starts with a dash. RUN defaults to the latest that
    /// has not ended
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,
    /// Add it to the task or plan for good, so that judges see it too
    #[arg(long)]
    amend: bool,
    /// Send it to one item's worker, by its number in `loopcraft items` or its id
    #[arg(long, value_name = "ITEM", conflicts_with = "amend")]
    item: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl SayCommand {
    pub fn execute(self) -> Result<Exit> {
        let (named_run, text) = split_run_and_text(&self.words)?;
        let project = Project::here()?;
        let folder = select_run_preferring(&project, named_run, |_, status| !status.is_finished())?;
        let id = folder.id();
        let mut recipient = format!("run {id}");
        let file = match &self.item {
            Some(name) => {
                let table = read_table(&project, Some(&id))?;
                let item = table.find(name)?;
                recipient = item.name();
                engine::say_to_item(&table, item, text)?
            }
            None => engine::say(&folder, text, self.amend)?,
        };
        if self.json {
            view::print_json(&json!({"id": id, "file": file, "amended": self.amend}));
        } else if self.amend {
            let file = view::relative_path(&file.to_string_lossy());
            view::print(format!(
                "added to {file}; the next worker and judge of run {id} get it"
            ));
        } else {
            view::print(format!("the next worker of {recipient} gets this note"));
        }
        Ok(Exit::Done)
    }
}
