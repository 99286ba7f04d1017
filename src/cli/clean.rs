//! `loopcraft clean` removes what finished runs have left behind.

use clap::Args;
use serde::Serialize;

use super::exit::Exit;
use crate::journal::RunFolder;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::Result;
use crate::util::files;
use crate::workspace::CleanCheckout;
use crate::workspace::Removal;
use crate::workspace::saved_refs_prefix;
use crate::{engine, view};

#[derive(Args)]
pub struct CleanCommand {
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

/// What `clean` did, or would do. This is what `clean --json` prints.
#[derive(Default, Serialize)]
struct CleanReport {
    removed: Vec<String>,
    kept: Vec<KeptWorktree>,
}

#[derive(Serialize)]
struct KeptWorktree {
    path: String,
    reason: String,
}

struct StoredRun {
    folder: RunFolder,
    snapshot: RunSnapshot,
    status: RunStatus,
}

impl CleanCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let runs = read_runs(&project)?;
        let mut report = CleanReport::default();
        self.remove_worktrees(&project, &runs, &mut report)?;
        if let Ok(worktrees) = project.worktrees() {
            let removed = CleanCheckout::remove_all(&worktrees, self.dry_run)?;
            report
                .removed
                .extend(removed.iter().map(|path| path.display().to_string()));
        }
        if self.history {
            self.remove_history(&project, &runs, &mut report)?;
        }
        self.print(&report);
        Ok(Exit::Done)
    }

    fn remove_worktrees(
        &self,
        project: &Project,
        runs: &[StoredRun],
        report: &mut CleanReport,
    ) -> Result<()> {
        let mut worktrees: Vec<_> = runs
            .iter()
            .filter_map(|run| Some((run.snapshot.start.worktree.as_ref()?, run)))
            .filter(|(worktree, _)| worktree.path.exists())
            .collect();
        // The runs are newest first and the sort is stable, so each worktree keeps its latest run.
        worktrees.sort_by_key(|(worktree, _)| &worktree.path);
        worktrees.dedup_by_key(|(worktree, _)| &worktree.path);
        for (worktree, latest_run) in worktrees {
            let unfinished_run = runs.iter().find(|run| {
                !run.status.is_finished() && run.snapshot.start.workdir.starts_with(&worktree.path)
            });
            let removal = match unfinished_run {
                Some(run) => Removal::Kept(format!("run {} is {}", run.folder.id(), run.status)),
                None => {
                    let work = &latest_run.snapshot.workspace;
                    engine::remove_if_saved(project, worktree, work, self.dry_run)?
                }
            };
            let path = worktree.path.display().to_string();
            match removal {
                Removal::Kept(reason) => report.kept.push(KeptWorktree { path, reason }),
                Removal::Removed => report.removed.push(path),
            }
        }
        Ok(())
    }

    fn remove_history(
        &self,
        project: &Project,
        runs: &[StoredRun],
        report: &mut CleanReport,
    ) -> Result<()> {
        for run in runs.iter().filter(|run| run.status == RunStatus::Done) {
            // A worktree that is kept can be found again only through its run's journal.
            let workdir = &run.snapshot.start.workdir;
            let mut kept = report.kept.iter();
            if kept.any(|worktree| workdir.starts_with(&worktree.path)) {
                continue;
            }
            if !self.dry_run {
                delete_run(project, &run.folder)?;
            }
            report.removed.push(run.folder.path().display().to_string());
        }
        Ok(())
    }

    fn print(&self, report: &CleanReport) {
        if self.json {
            view::print_json(report);
            return;
        }
        let verb = if self.dry_run {
            "would remove"
        } else {
            "removed"
        };
        for path in &report.removed {
            view::print(format!("{verb} {path}"));
        }
        for worktree in &report.kept {
            view::print(format!("kept {}: {}", worktree.path, worktree.reason));
        }
        if report.removed.is_empty() && report.kept.is_empty() {
            view::print("nothing to remove");
        }
    }
}

/// Reads every run. One damaged run is an error, since nobody can tell which worktree it needs.
fn read_runs(project: &Project) -> Result<Vec<StoredRun>> {
    let mut runs = Vec::new();
    for listed in project.store.list() {
        let (snapshot, status) = RunSnapshot::with_status(&listed.folder)?;
        runs.push(StoredRun {
            folder: listed.folder,
            snapshot,
            status,
        });
    }
    Ok(runs)
}

/// Deletes a run's folder, and the refs of its saved attempts.
fn delete_run(project: &Project, folder: &RunFolder) -> Result<()> {
    rescue_files_left_by_items(project, folder)?;
    if let Some(repo) = &project.repo {
        repo.git()
            .delete_refs(&[&saved_refs_prefix(&folder.id())])?;
    }
    files::remove_if_present(folder.path())
}

/// Moves away the files from items' worktrees that no ref could hold. They may be someone's only
/// copy, so they do not count as history.
fn rescue_files_left_by_items(project: &Project, folder: &RunFolder) -> Result<()> {
    for step in files::list_folder(&folder.file("items")) {
        for item in files::list_folder(&step) {
            let left = item.join("left");
            if left.exists() {
                let item_name = item.file_name().unwrap_or_default().display();
                let name = format!("{}-{item_name}", folder.id());
                files::move_without_overwriting(&left, &project.store.file("cleaned").join(name))?;
            }
        }
    }
    Ok(())
}
