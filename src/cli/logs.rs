//! `loopcraft logs` shows what a run sent to agents and commands, and what came back.

use std::time::Duration;

use clap::Args;

use super::exit::Exit;
use super::morning::read_table;
use super::select::select_run;
use crate::run::items::{ItemState, ItemTable};
use crate::run::{Project, RunStatus};
use crate::util::error::Result;
use crate::view::logs::LogPrinter;
use crate::view::summary::RunSummary;
use crate::view::{self, OutputFormat};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
/// Finding an item's runs reads every journal of the run, so it is done less often.
const ITEM_FOLLOW_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct LogsCommand {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Keep printing until the run stops
    #[arg(short, long)]
    follow: bool,
    /// Print the journal's events, one JSON object a line
    #[arg(long)]
    json: bool,
    /// Show only one item, by its number in `loopcraft items` or its id
    #[arg(long, value_name = "ITEM")]
    item: Option<String>,
}

impl LogsCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        if let Some(name) = &self.item {
            return self.print_item(&project, name);
        }
        let folder = select_run(&project, self.run.as_deref())?;
        let mut printer = LogPrinter::new(folder.clone(), OutputFormat::json_if(self.json));
        while self.follow && folder.engine_pid().is_some() {
            printer.print_new_records()?;
            printer.print_new_output();
            std::thread::sleep(FOLLOW_INTERVAL);
        }
        printer.print_new_records()?;
        printer.finish();
        if self.follow && !self.json {
            // A killed engine writes no last event, so the journal may not say why the run stopped.
            view::eprint(RunSummary::read(&folder)?.render());
        }
        Ok(Exit::Done)
    }

    /// Prints each run of one item. While it follows the item, more runs may be added.
    fn print_item(&self, project: &Project, name: &str) -> Result<Exit> {
        let run = read_table(project, self.run.as_deref())?.folder;
        let mut printers: Vec<LogPrinter> = Vec::new();
        loop {
            let table = ItemTable::read(&run)?;
            let item = table.find(name)?;
            for folder in item.folders.iter().skip(printers.len()) {
                printers.push(LogPrinter::new(
                    folder.clone(),
                    OutputFormat::json_if(self.json),
                ));
            }
            for printer in &mut printers {
                printer.print_new_records()?;
            }
            let may_start =
                item.result == ItemState::NotStarted && table.status == RunStatus::Running;
            if !self.follow || !(may_start || item.result == ItemState::Running) {
                printers.iter_mut().for_each(LogPrinter::finish);
                if !self.json && (self.follow || printers.is_empty()) {
                    view::eprint(view::items::render_item(&table, item));
                }
                return Ok(Exit::Done);
            }
            printers.iter_mut().for_each(LogPrinter::print_new_output);
            std::thread::sleep(ITEM_FOLLOW_INTERVAL);
        }
    }
}
