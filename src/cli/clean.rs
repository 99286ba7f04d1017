//! `loopcraft clean` removes what finished runs have left behind.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::exit::Exit;
use crate::journal::RunFolder;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::Result;
use crate::util::files;
use crate::workspace::{CleanCheckout, Removal, delete_saved_refs, saved_refs_prefix};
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
    /// The refs and folders that stay because they may hold the user's only copy of something.
    saved: Vec<String>,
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
                Removal::Removed => {
                    report.removed.push(path);
                    let leftovers = project.worktrees()?.leftovers_folder(worktree);
                    let is_record =
                        |file: &PathBuf| file.ancestors().any(|it| it.ends_with(".loop/journal"));
                    if !files::walk(&leftovers).iter().all(is_record) {
                        report.saved.push(leftovers.display().to_string());
                    }
                }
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
            let warnings = &run.snapshot.warnings;
            let id = run.folder.id();
            if let Some(repo) = &project.repo {
                report
                    .saved
                    .extend(delete_saved_refs(repo, &id, warnings, self.dry_run)?);
            } else if warnings
                .iter()
                .any(|it| it.contains(&saved_refs_prefix(&id)))
            {
                // Outside git, the refs are in the run's own folder.
                report.saved.push(run.folder.path().display().to_string());
                continue;
            }
            if !self.dry_run {
                report.saved.extend(rescue_files(project, &run.folder)?);
                files::remove_if_present(run.folder.path())?;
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
        for place in &report.saved {
            view::print(format!(
                "kept {place}: it may hold your only copy of something"
            ));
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

/// Moves away the files that the run saved because no ref could hold them, and returns where they
/// now are. They may be someone's only copy, so they do not count as history.
fn rescue_files(project: &Project, folder: &RunFolder) -> Result<Vec<String>> {
    let mut sources = vec![(folder.file("saved"), "saved".to_owned())];
    for step in files::list_folder(&folder.file("items")) {
        for item in files::list_folder(&step) {
            let name = item.file_name().unwrap_or_default().display().to_string();
            sources.push((item.join("saved"), format!("{name}-saved")));
            sources.push((item.join("left"), name));
        }
    }
    let mut rescued = Vec::new();
    for (source, name) in sources.iter().filter(|(source, _)| source.exists()) {
        let target = project
            .store
            .file(format!("cleaned/{}-{name}", folder.id()));
        let moved = files::move_without_overwriting(source, &target)?;
        rescued.push(moved.display().to_string());
    }
    Ok(rescued)
}
