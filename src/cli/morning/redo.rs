//! `loopcraft redo` goes on with an item from its saved work.

use clap::Args;

use super::select::{item_and_text, split_run};
use super::workflow::RunFlags;
use crate::cli::exit::Exit;
use crate::run::Project;
use crate::util::error::Result;

#[derive(Args)]
#[command(override_usage = "loopcraft redo [OPTIONS] [RUN] <ITEM> [NOTE] [-- <FLAG>...]")]
pub struct RedoCommand {
    /// An item's number in `loopcraft items`, or its id. NOTE, in quotes, answers its question or
    /// corrects it
    #[arg(value_name = "ITEM")]
    words: Vec<String>,
    /// Go on from the work as this attempt left it, and not from the latest
    #[arg(long, value_name = "N")]
    from_attempt: Option<usize>,
    /// Go on in the background
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl RedoCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let (table, words) = split_run(&project, &self.words)?;
        let (number, note) = item_and_text(&table, words)?;
        let mut inputs = vec![("item", number.to_string())];
        inputs.extend(note.map(|note| ("note", note.to_owned())));
        if let Some(attempt) = self.from_attempt {
            table.items[number - 1].attempt(attempt)?;
            inputs.push(("from-attempt", attempt.to_string()));
        }
        let flags = self.flags.and_if(self.detach, "--detach");
        flags.run(project, "redo", &table, inputs)
    }
}
