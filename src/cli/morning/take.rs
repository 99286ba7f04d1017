//! `loopcraft take` brings items onto the user's branch.

use clap::Args;

use super::select::split_run;
use super::workflow::RunFlags;
use crate::cli::exit::Exit;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};

#[derive(Args)]
#[command(override_usage = "loopcraft take [OPTIONS] [RUN] <ITEM>... [-- <FLAG>...]")]
pub struct TakeCommand {
    /// An item's number in `loopcraft items`, or its id. A run with one item needs none
    #[arg(value_name = "ITEM")]
    words: Vec<String>,
    /// Take every item that is done, unless a prerequisite of it is not
    #[arg(long)]
    all: bool,
    /// If an item does not fit on your branch, have an agent resolve that without asking
    #[arg(long)]
    resolve: bool,
    #[command(flatten)]
    flags: RunFlags,
}

impl TakeCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let head = project
            .require_repo("`take` moves a branch")?
            .git()
            .head()?;
        let (table, names) = split_run(&project, &self.words)?;
        let table = table.compare_with(&project.root);
        let mut items = Vec::new();
        for name in names {
            items.push(table.find(name)?);
        }
        if self.all {
            items.extend(table.ready_to_take());
            if items.is_empty() {
                let run = &table.start.id;
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("no item of run {run} is ready to take"),
                )
                .hint(format!("`loopcraft items {run}` says why.")));
            }
        } else if items.is_empty() {
            items.push(table.find_or_only(None)?);
        }
        let mut inputs = Vec::from_iter(items.iter().map(|item| ("item", item.number.to_string())));
        inputs.push(("onto", head.branch.unwrap_or_default()));
        let flags = self.flags.and_if(self.resolve, "--resolve");
        flags.run(project, "take", &table, inputs)
    }
}
