//! The folder in which a project's runs are kept.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::event::{Event, RunEvent};
use super::folder::RunFolder;
use super::position::JournalPosition;
use super::read::replay;
use crate::git::Repo;
use crate::util::files;
use crate::util::ids::RunId;

const RUNS_FOLDER: &str = "runs";

/// Holds every run of a repository, and the files that runs share. It is `.git/loopcraft/`, or
/// `.loop/state/` outside git.
pub struct RunStore {
    root: PathBuf,
}

/// Enough of a run to choose it from a list. Only its first record has been read.
pub struct ListedRun {
    pub folder: RunFolder,
    /// This is `None` if the first record cannot be read.
    pub name: Option<String>,
    started: Timestamp,
}

impl RunStore {
    pub fn of(project: &Path, repo: Option<&Repo>) -> Self {
        let root = match repo {
            Some(repo) => repo.common_dir.join("loopcraft"),
            None => project.join(".loop/state"),
        };
        Self { root }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn run(&self, id: &RunId) -> RunFolder {
        RunFolder::at(self.root.join(RUNS_FOLDER).join(id.as_str()))
    }

    /// Chooses the id and the folder of a new run. Nothing is written yet.
    pub fn new_run(&self) -> RunFolder {
        self.run(&RunId::random())
    }

    /// Returns the folder of each run, and reads nothing in them.
    pub fn folders(&self) -> impl Iterator<Item = RunFolder> {
        files::list_folder(&self.root.join(RUNS_FOLDER))
            .into_iter()
            .map(RunFolder::at)
    }

    /// Lists the runs, newest first. A run whose first line cannot be read is listed too, so that
    /// the cause gets reported.
    pub fn list(&self) -> Vec<ListedRun> {
        let mut runs = Vec::from_iter(self.folders().filter_map(ListedRun::read));
        runs.sort_by_key(|run| std::cmp::Reverse(run.started));
        runs
    }
}

impl ListedRun {
    /// Returns `None` if the run never wrote a whole line.
    fn read(folder: RunFolder) -> Option<Self> {
        let journal = folder.journal();
        let modified = journal.metadata().ok()?.modified().ok()?;
        let mut listed = Self {
            folder,
            name: None,
            started: modified.try_into().ok()?,
        };
        let reached = replay(&journal, JournalPosition::default(), |record| {
            if let Event::Run(RunEvent::Started(start)) = record.event {
                listed.name = Some(start.name);
                listed.started = record.at;
            }
            Ok(false)
        });
        (reached != Ok(JournalPosition::default())).then_some(listed)
    }
}
