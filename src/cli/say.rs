//! `loopcraft say`.

use clap::Args;
use serde_json::json;

use super::Exit;
use super::select::{run_and_word, select};
use crate::engine;
use crate::run::Project;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
#[command(override_usage = "loopcraft say [OPTIONS] [RUN] <TEXT>")]
pub struct Say {
    /// What to say, in quotes, after `--` if it starts with a dash. RUN defaults to the latest that has not ended
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,
    /// Add it to the task or plan for good, so that judges see it too
    #[arg(long)]
    amend: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Say {
    pub fn execute(self) -> Result<Exit> {
        let (run, text) = run_and_word(&self.words)?;
        let folder = select(&Project::here()?, run, |_, status| !status.is_finished())?;
        let file = engine::say(&folder, text, self.amend)?;
        match (self.json, self.amend) {
            (true, _) => {
                view::out_json(&json!({"id": folder.id(), "file": file, "amended": self.amend}))
            }
            (false, true) => view::out(format!(
                "added to {}; the next worker and judge of run {} get it",
                view::near(&file.to_string_lossy()),
                folder.id()
            )),
            (false, false) => view::out(format!(
                "the next worker of run {} gets this note",
                folder.id()
            )),
        }
        Ok(Exit::Done)
    }
}
