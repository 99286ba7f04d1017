//! `loopcraft status` shows where one run stands.

use clap::Args;

use super::exit::Exit;
use super::select::select_run;
use crate::run::Project;
use crate::util::error::Result;
use crate::view::OutputFormat;
use crate::view::summary::RunSummary;

#[derive(Args)]
pub struct StatusCommand {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl StatusCommand {
    pub fn execute(self) -> Result<Exit> {
        let folder = select_run(&Project::here()?, self.run.as_deref())?;
        RunSummary::read(&folder)?.print(OutputFormat::json_if(self.json));
        Ok(Exit::Done)
    }
}
