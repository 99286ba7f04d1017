//! `loopcraft logs` shows what a run sent to agents and commands, and what came back.

use std::time::Duration;

use clap::Args;

use super::exit::Exit;
use super::select::select_run;
use crate::run::Project;
use crate::util::error::Result;
use crate::view::logs::LogPrinter;
use crate::view::summary::RunSummary;
use crate::view::{self, OutputFormat};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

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
}

impl LogsCommand {
    pub fn execute(self) -> Result<Exit> {
        let folder = select_run(&Project::here()?, self.run.as_deref())?;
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
}
