//! `loopcraft diff` shows the work of a run's items.

use clap::Args;

use super::select::split_run;
use crate::cli::exit::Exit;
use crate::git::Git;
use crate::run::Project;
use crate::run::items::{RunItem, TreeChange};
use crate::util::error::{Error, ErrorKind, Result};
use crate::view;
use crate::workspace::git_for_snapshots;

#[derive(Args)]
#[command(override_usage = "loopcraft diff [OPTIONS] [RUN] [ITEM]")]
pub struct DiffCommand {
    /// An item's number in `loopcraft items`, or its id [default: every item]
    #[arg(value_name = "ITEM", num_args = 0..=2)]
    words: Vec<String>,
    /// Show the work as this attempt of the worker left it
    #[arg(long, value_name = "N")]
    attempt: Option<usize>,
    /// Show only which files change, and by how much
    #[arg(long)]
    stat: bool,
}

impl DiffCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let (table, names) = split_run(&project, &self.words)?;
        let git = git_for_snapshots(table.folder.path(), &project.root);
        if names.len() > 1 {
            table.find(&names[0])?;
            return Err(Error::new(
                ErrorKind::Usage,
                "`diff` shows one item, or all of them",
            ));
        }
        if names.is_empty() && self.attempt.is_none() && table.items.len() > 1 {
            // One pager for each item would have to be closed as often.
            let git = git.with_env("GIT_PAGER", "cat");
            for item in &table.items {
                if let Some(work) = &item.work {
                    view::print(format!("# {}: {}", item.name(), item.result));
                    self.show(&git, item, work)?;
                }
            }
            return Ok(Exit::Done);
        }
        let item = table.find_or_only(names.first().map(String::as_str))?;
        let work = match self.attempt {
            Some(number) => Some(item.attempt(number)?),
            None => item.work.as_ref(),
        };
        match work.filter(|work| work.base != work.tree) {
            Some(work) => self.show(&git, item, work)?,
            None => view::eprint(format!("{} has changed nothing", item.name())),
        }
        Ok(Exit::Done)
    }

    fn show(&self, git: &Git, item: &RunItem, work: &TreeChange) -> Result<()> {
        for revision in [&work.base, &work.tree] {
            if git.try_run(&["cat-file", "-e", revision])?.is_none() {
                let message = format!("git no longer has that work of {}", item.name());
                return Err(Error::new(ErrorKind::NotFound, message).hint(
                    "`git gc` removes the earlier attempts of a finished run after a while.",
                ));
            }
        }
        let form = if self.stat { "--stat" } else { "--patch" };
        git.run_for_user(&["diff", form, "-M", &work.base, &work.tree, "--"])
    }
}
