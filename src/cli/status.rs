//! `loopcraft status` shows where one run stands.

use clap::Args;

use super::exit::Exit;
use super::morning::read_table;
use super::select::select_run;
use crate::run::{Project, RunSnapshot};
use crate::tasks::auto_loop::{AutoLoopCheckpoint, CHECKPOINT_FILE};
use crate::util::error::Result;
use crate::view::status_line::status_line;
use crate::view::summary::RunSummary;
use crate::view::{self, OutputFormat};

#[derive(Args)]
pub struct StatusCommand {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print one short line for a status line or a prompt, or nothing if there is no run
    #[arg(long, conflicts_with = "json")]
    line: bool,
    /// Show one item, by its number in `loopcraft items` or its id
    #[arg(long, value_name = "ITEM", conflicts_with = "line")]
    item: Option<String>,
}

impl StatusCommand {
    pub fn execute(self) -> Result<Exit> {
        if self.line {
            // A prompt is drawn in any folder, and is no place for an error.
            if let Ok(line) = self.read_line() {
                view::print(line);
            }
            return Ok(Exit::Done);
        }
        let project = Project::here()?;
        if let Some(name) = &self.item {
            let table = read_table(&project, self.run.as_deref())?.compare_with(&project.root);
            let item = table.find(name)?;
            if self.json {
                view::print_json(item);
            } else {
                view::print(view::items::render_item(&table, item));
            }
            return Ok(Exit::Done);
        }
        let selected = select_run(&project, self.run.as_deref());
        if self.run.is_none()
            && !self.json
            && let Some(checkpoint) = AutoLoopCheckpoint::read(&project.root)
        {
            let Ok(folder) = &selected else {
                view::print(checkpoint.describe());
                return Ok(Exit::Done);
            };
            // A run that writes the checkpoint shows it in its own summary.
            let run = RunSnapshot::read(folder)?;
            if checkpoint.is_unfinished() && !run.kept_files.contains_key(CHECKPOINT_FILE) {
                view::print(checkpoint.describe() + "\n");
            }
        }
        RunSummary::read(&selected?)?.print(OutputFormat::json_if(self.json));
        Ok(Exit::Done)
    }

    fn read_line(&self) -> Result<String> {
        let folder = select_run(&Project::here()?, self.run.as_deref())?;
        let (run, status) = RunSnapshot::with_status(&folder)?;
        Ok(status_line(&run, status))
    }
}
