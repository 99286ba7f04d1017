//! `loopcraft reject` drops an item's work, and remembers why.

use clap::Args;

use super::select::{item_and_text, split_run};
use super::workflow::RunFlags;
use crate::cli::exit::Exit;
use crate::run::Project;
use crate::util::error::Result;

#[derive(Args)]
#[command(override_usage = "loopcraft reject [OPTIONS] [RUN] <ITEM> [REASON]")]
pub struct RejectCommand {
    /// An item's number in `loopcraft items`, or its id. REASON, in quotes, is told to the next
    /// worker on it
    #[arg(value_name = "ITEM")]
    words: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl RejectCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let (table, words) = split_run(&project, &self.words)?;
        let (number, reason) = item_and_text(&table, words)?;
        let mut inputs = vec![("item", number.to_string())];
        inputs.extend(reason.map(|reason| ("reason", reason.to_owned())));
        self.flags.run(project, "reject", &table, inputs)
    }
}
