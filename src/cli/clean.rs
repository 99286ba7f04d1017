//! `loopcraft clean`.

use clap::Args;
use serde::Serialize;

use super::Exit;
use crate::engine;
use crate::journal::RunFolder;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::Result;
use crate::util::files;
use crate::view;
use crate::workspace::saved_refs;

#[derive(Args)]
pub struct Clean {
    /// Also delete the journals, logs and saved attempts of runs that ended done
    #[arg(long)]
    history: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Cleaned {
    removed: Vec<String>,
    kept: Vec<Kept>,
}

#[derive(Serialize)]
struct Kept {
    path: String,
    reason: String,
}

impl Clean {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        // A damaged run stops everything: nobody can tell which worktree it still needs.
        let runs: Vec<(RunFolder, (RunSnapshot, RunStatus))> = project
            .store
            .list()
            .into_iter()
            .map(|run| RunSnapshot::with_status(&run.folder).map(|read| (run.folder, read)))
            .collect::<Result<_>>()?;
        let mut worktrees: Vec<_> = runs
            .iter()
            .filter_map(|(_, (ledger, _))| Some((ledger.start.worktree.as_ref()?, &ledger.work)))
            .filter(|(worktree, _)| worktree.path.exists())
            .collect();
        worktrees.sort_by_key(|(worktree, _)| &worktree.path);
        worktrees.dedup_by_key(|(worktree, _)| &worktree.path);
        let mut cleaned = Cleaned::default();
        for (worktree, last) in worktrees {
            let user = runs.iter().find(|(_, (ledger, status))| {
                !status.is_finished() && ledger.start.workdir.starts_with(&worktree.path)
            });
            let reason = match user {
                Some((folder, (_, status))) => Some(format!("run {} is {status}", folder.id())),
                None => engine::remove_if_saved(&project, worktree, last, self.dry_run)?,
            };
            let path = worktree.path.display().to_string();
            match reason {
                Some(reason) => cleaned.kept.push(Kept { path, reason }),
                None => cleaned.removed.push(path),
            }
        }
        for (folder, (ledger, _)) in runs
            .iter()
            .filter(|(_, (_, status))| self.history && *status == RunStatus::Done)
        {
            // Its journal is how a worktree that stays is found again.
            if cleaned
                .kept
                .iter()
                .all(|kept| !ledger.start.workdir.starts_with(&kept.path))
            {
                if !self.dry_run {
                    forget(&project, folder)?;
                }
                cleaned.removed.push(folder.path().display().to_string());
            }
        }
        self.print(&cleaned);
        Ok(Exit::Done)
    }

    fn print(&self, cleaned: &Cleaned) {
        if self.json {
            return view::out_json(cleaned);
        }
        cleaned.removed.iter().for_each(|path| {
            view::out(format!(
                "{} {path}",
                if self.dry_run {
                    "would remove"
                } else {
                    "removed"
                }
            ))
        });
        cleaned
            .kept
            .iter()
            .for_each(|kept| view::out(format!("kept {}: {}", kept.path, kept.reason)));
        if cleaned.removed.is_empty() && cleaned.kept.is_empty() {
            view::out("nothing to remove");
        }
    }
}

fn forget(project: &Project, folder: &RunFolder) -> Result<()> {
    // What an item's worktree held that no ref could is not history: it may be someone's only copy.
    for item in files::entries(&folder.file("items"))
        .iter()
        .flat_map(|step| files::entries(step))
    {
        if item.join("left").exists() {
            let name = format!(
                "{}-{}",
                folder.id(),
                item.file_name().unwrap_or_default().display()
            );
            files::move_aside(
                &item.join("left"),
                &project.store.file("cleaned").join(name),
            )?;
        }
    }
    project
        .repo
        .iter()
        .try_for_each(|repo| repo.git().delete_refs(&[&saved_refs(&folder.id())]))?;
    files::remove_if_present(folder.path())
}
