//! `loopcraft say`.

use clap::Args;
use serde_json::json;

use super::Exit;
use super::select::select;
use crate::error::Result;
use crate::runner::{self, Project};
use crate::view;

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Say {
    /// An id, the start of one, or a name [default: the latest that has not ended]
    run: Option<String>,
    /// What to say, in quotes; put `--` before it if it starts with a dash
    text: String,
    /// Add it to the task or plan for good, so that judges see it too
    #[arg(long)]
    amend: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Say {
    pub fn execute(self) -> Result<Exit> {
        let folder = select(&Project::here()?, self.run.as_deref(), |_, status| !status.is_finished())?;
        let file = runner::say(&folder, &self.text, self.amend)?;
        match (self.json, self.amend) {
            (true, _) => view::out_json(&json!({"id": folder.id(), "file": file, "amended": self.amend})),
            (false, true) => view::out(format!(
                "added to {}; the next worker and judge of run {} get it",
                view::near(&file.to_string_lossy()),
                folder.id()
            )),
            (false, false) => view::out(format!("the next worker of run {} gets this note", folder.id())),
        }
        Ok(Exit::Done)
    }
}
