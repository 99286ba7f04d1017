//! The files of one run.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::lock::{LockAttempt, try_lock};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::ids::RunId;
use crate::util::{files, secrets};

/// The size of a file that is deleted when the engine stops, so that a pause can still be recorded
/// on a full disk.
const RESERVE_BYTES: usize = 32 * 1024;

const LOCK_FILE: &str = "lock";
const RESERVE_FILE: &str = "reserve";
const ENGINE_ERROR_FILE: &str = "engine-error.json";

/// The name of the file that [`RunFolder::user_message`] returns, in the folder of the notes.
pub const USER_MESSAGE_FILE: &str = "user-message";
/// The ending of the name of an item's `then` run.
pub const THEN_SUFFIX: &str = ".then";
/// The ending of the name of an item's `while` run.
pub const WHILE_SUFFIX: &str = ".while";
/// What follows an item's name, before a number, in the name of one of its `queue` runs.
pub const QUEUE_MARK: &str = ".queue";

/// Returns the name of a step within its run, such as `0003-verify`.
pub fn step_file_stem(step: u64, state: &str) -> String {
    format!("{step:04}-{state}")
}

/// Returns the path of a step's files from the run's folder, without an extension.
pub fn step_path_prefix(step: u64, state: &str) -> String {
    format!("steps/{}", step_file_stem(step, state))
}

/// Returns the path, from the run's folder, of the folder that holds a step's child runs.
pub fn item_folder(step: u64) -> String {
    format!("items/{step}")
}

/// The folder that holds one run's journal, pinned files, prompts and logs.
///
/// This is only a path: making one reads and writes nothing. A child run's folder is inside its
/// parent's.
#[derive(Debug, Clone, PartialEq)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns the folder's name, which is the id of a top-level run. A child run's id is only in
    /// its journal.
    pub fn id(&self) -> RunId {
        RunId::new(self.0.file_name().unwrap_or_default().to_string_lossy())
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn journal(&self) -> PathBuf {
        self.file("journal.jsonl")
    }

    pub(super) fn journal_backup(&self) -> PathBuf {
        self.backup("journal")
    }

    /// Returns the path of a second copy of one of the run's files.
    pub(super) fn backup(&self, name: &str) -> PathBuf {
        self.file("backup").join(name)
    }

    /// Returns whether there is a journal, or a backup from which it can be put back.
    pub fn has_journal(&self) -> bool {
        self.journal().exists() || self.journal_backup().exists()
    }

    pub(super) fn checkpoint(&self) -> PathBuf {
        self.file("checkpoint.json")
    }

    /// Returns the file that holds the pinned files with this number.
    pub fn pinned(&self, number: u32) -> PathBuf {
        self.file(format!("pinned-{number}.json"))
    }

    /// Returns the file that an engine in the background prints to.
    pub fn engine_log(&self) -> PathBuf {
        self.file("engine.log")
    }

    /// Leaves the error that ends an engine in the background, for the process that waits for it.
    pub fn record_engine_error(&self, error: &Error) {
        let mut json = serde_json::to_value(error).unwrap_or_default();
        secrets::mask_json(&mut json);
        // The engine prints the error to its log as well.
        let _ = std::fs::write(self.file(ENGINE_ERROR_FILE), json.to_string());
    }

    /// Returns and removes the error that [`Self::record_engine_error`] left.
    pub fn take_engine_error(&self) -> Option<Error> {
        let file = self.file(ENGINE_ERROR_FILE);
        let bytes = std::fs::read(&file).ok()?;
        // A file that stays is overwritten by the next error.
        let _ = std::fs::remove_file(&file);
        serde_json::from_slice(&bytes).ok()
    }

    /// Returns the file through which a person can edit the live input `name` during the run.
    pub fn live_input(&self, name: &str) -> PathBuf {
        self.file(format!("{name}.md"))
    }

    /// Returns the folder in which notes wait for the next worker.
    pub fn notes(&self) -> PathBuf {
        self.file("notes")
    }

    /// Returns the folder, inside `notes`, in which notes wait for the worker of one item.
    pub fn notes_of_item(notes: &Path, item_id: &str) -> PathBuf {
        notes.join(format!("item-{:08x}", crc32fast::hash(item_id.as_bytes())))
    }

    /// Returns the file that exists from a message of the user's to the run's live session, until
    /// the worker says that its work is finished.
    pub fn user_message(&self) -> PathBuf {
        self.notes().join(USER_MESSAGE_FILE)
    }

    /// Returns the file that, while it exists, makes the run pause before its next step.
    pub fn stop_request(&self) -> PathBuf {
        self.file("stop")
    }

    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(self.file("steps")).cannot("create", &self.0)
    }

    /// Sets disk space aside. The bytes are random, so that no file system can compress them.
    pub fn reserve_disk_space(&self) -> Result<()> {
        let mut bytes = vec![0; RESERVE_BYTES];
        fastrand::fill(&mut bytes);
        files::write(&self.file(RESERVE_FILE), bytes)
    }

    pub fn release_disk_space(&self) {
        // The file is missing if the disk was already full.
        let _ = std::fs::remove_file(self.file(RESERVE_FILE));
    }

    /// Takes the lock that an engine holds for as long as it drives the run.
    pub fn lock(&self) -> Result<File> {
        match try_lock(&self.file(LOCK_FILE), &std::process::id().to_string())? {
            LockAttempt::Acquired(lock) => Ok(lock),
            LockAttempt::HeldBy(pid) => {
                let id = self.id();
                let message = format!("run {id} is already running, as process {pid}");
                Err(Error::new(ErrorKind::Busy, message).hint(format!(
                    "Follow it with `loopcraft logs {id} -f`, or stop it with \
                     `loopcraft stop {id}`."
                )))
            }
        }
    }

    /// Returns the process id of the engine that is driving the run, if one is. The id is 0 in the
    /// instant between the engine taking the lock and writing its id.
    pub fn engine_pid(&self) -> Option<i32> {
        let lock = File::open(self.file(LOCK_FILE)).ok()?;
        if lock.try_lock_shared().is_ok() {
            return None;
        }
        let text = std::io::read_to_string(&lock).unwrap_or_default();
        Some(text.parse().unwrap_or(0))
    }
}
