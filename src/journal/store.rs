//! Where runs are kept, and the files of one run.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Event, JournalPosition, RunEvent, replay};
use crate::git::Repo;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::util::ids::RunId;

/// Someone who only looks at a lock holds it for an instant.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);
/// Given back when the disk fills, so that the pause can still be recorded.
const RESERVE_BYTES: usize = 32 * 1024;
const RUNS: &str = "runs";
/// Ends the name of the run that follows an item up.
pub const FOLLOW_UP: &str = ".then";

pub struct RunStore {
    root: PathBuf,
}

/// Enough to choose between runs without reading them.
pub struct ListedRun {
    pub folder: RunFolder,
    pub name: String,
    started: Timestamp,
}

impl RunStore {
    pub fn of(project: &Path, repo: Option<&Repo>) -> Self {
        Self {
            root: repo.map_or_else(
                || project.join(".loop/state"),
                |repo| repo.common_dir.join("loopcraft"),
            ),
        }
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn run(&self, id: &RunId) -> RunFolder {
        RunFolder(self.root.join(RUNS).join(id.as_str()))
    }

    /// Names a new run; nothing is written yet.
    pub fn fresh(&self) -> RunFolder {
        self.run(&RunId::random())
    }

    /// Newest first. A run whose first line is damaged is listed, so that the damage is reported.
    pub fn list(&self) -> Vec<ListedRun> {
        let read = |path: PathBuf| {
            let folder = RunFolder(path);
            let modified = folder
                .journal()
                .metadata()
                .ok()?
                .modified()
                .ok()?
                .try_into()
                .ok()?;
            let mut listed = ListedRun {
                folder: folder.clone(),
                name: String::new(),
                started: modified,
            };
            let first = replay(&folder.journal(), JournalPosition::default(), |record| {
                if let Event::Run(RunEvent::Started(start)) = record.event {
                    (listed.name, listed.started) = (start.name, record.at);
                }
                Ok(false)
            });
            (first != Ok(JournalPosition::default())).then_some(listed)
        };
        let mut runs: Vec<ListedRun> = files::entries(&self.root.join(RUNS))
            .into_iter()
            .filter_map(read)
            .collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started));
        runs
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn id(&self) -> RunId {
        RunId::new(self.0.file_name().unwrap_or_default().to_string_lossy())
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn journal(&self) -> PathBuf {
        self.file("journal.jsonl")
    }

    /// What an engine that runs in the background prints.
    pub fn engine_log(&self) -> PathBuf {
        self.file("engine.log")
    }

    pub fn why_engine_failed(&self) -> String {
        let log = format!(
            "\n{}",
            String::from_utf8_lossy(&std::fs::read(self.engine_log()).unwrap_or_default())
        );
        log.rsplit_once("\nerror: ")
            .map_or("its engine was killed", |(_, error)| error.trim())
            .to_owned()
    }

    pub fn live_input(&self, name: &str) -> PathBuf {
        self.file(format!("{name}.md"))
    }

    /// Where notes for the next worker wait.
    pub fn notes(&self) -> PathBuf {
        self.file("notes")
    }

    /// While this exists, the run pauses before its next step.
    pub fn stop_request(&self) -> PathBuf {
        self.file("stop")
    }

    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(self.file("steps")).cannot("create", &self.0)
    }

    pub fn keep_reserve(&self) -> Result<()> {
        files::write(
            &self.file("reserve"),
            std::iter::repeat_with(|| fastrand::u8(..))
                .take(RESERVE_BYTES)
                .collect::<Vec<_>>(),
        )
    }

    pub fn release_reserve(&self) {
        let _already_gone = std::fs::remove_file(self.file("reserve"));
    }

    /// Held for as long as an engine drives the run.
    pub fn lock(&self) -> Result<File> {
        try_lock(&self.file("lock"), &std::process::id().to_string())?.map_err(|pid| {
            Error::untyped(format!(
                "run {} is already running, as process {pid}",
                self.id()
            ))
            .hint(format!(
                "Follow it with `loopcraft logs {} -f`, or stop it with `loopcraft stop {0}`.",
                self.id()
            ))
        })
    }

    /// The process id of the engine that is driving the run, if one is.
    pub fn engine(&self) -> Option<i32> {
        let lock = File::open(self.file("lock")).ok()?;
        lock.try_lock_shared().is_err().then(|| {
            std::io::read_to_string(&lock)
                .ok()
                .and_then(|pid| pid.parse().ok())
                .unwrap_or(0)
        })
    }
}

/// The lock, or else what its holder wrote in it.
pub fn try_lock(path: &Path, holder: &str) -> Result<Result<File, String>> {
    files::create_parent(path)?;
    let mut file = OpenOptions::new()
        .create(true)
        .truncate(false)
        .write(true)
        .open(path)
        .cannot("open", path)?;
    let started = Instant::now();
    while file.try_lock().is_err() {
        if started.elapsed() > LOCK_PATIENCE {
            return Ok(Err(std::fs::read_to_string(path).unwrap_or_default()));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    file.set_len(0)
        .and_then(|()| file.write_all(holder.as_bytes()))
        .cannot("write", path)?;
    Ok(Ok(file))
}
