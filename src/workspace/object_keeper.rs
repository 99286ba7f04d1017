//! Keeps every tree and commit of a run reachable from a ref, so that `git gc` cannot remove it.
//!
//! A `git gc --prune=now` that is already running also removes objects that get their ref later.
//! So each new object is checked once any such gc has ended, and is made again if it is not whole.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, test_kill_process};

use crate::git::Git;
use crate::process;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::{self, FileStamp};

/// How often an object is made before a failure counts.
pub const OBJECT_TRIES: u32 = 4;
/// The id in `gc.pid` may by now be another program's, so the wait has a limit.
const LONGEST_GC: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Returns how the names of the refs start that only keep a run's objects, and are not for people.
pub fn kept_objects_prefix(run_id: &str) -> String {
    format!("refs/loopcraft-objects/{}/", run_id.replace('-', "/"))
}

/// Gives a run's objects their refs. Pass whatever writes a tree to [`ObjectKeeper::keep`].
pub(super) struct ObjectKeeper {
    git: Git,
    prefix: String,
    /// The file in which a running `git gc` names its process.
    gc_file: PathBuf,
    /// The version of that file that was waited for in vain.
    stale_gc_file: Cell<Option<FileStamp>>,
    kept: RefCell<HashSet<String>>,
}

impl ObjectKeeper {
    pub fn new(git: &Git, common_dir: &Path, run_id: &str) -> Self {
        Self {
            git: git.clone(),
            prefix: kept_objects_prefix(run_id),
            gc_file: common_dir.join("gc.pid"),
            stale_gc_file: Cell::new(None),
            kept: RefCell::default(),
        }
    }

    /// Calls `write` until the object that it returns is whole and has a ref.
    pub fn keep<Id: Deref<Target = str>>(
        &self,
        mut write: impl FnMut() -> Result<Id>,
    ) -> Result<Id> {
        self.retry(|| {
            let id = write()?;
            self.hold(&id)?;
            Ok(id)
        })
    }

    /// Calls `attempt` again if git fails in it, as it does when a gc removes an object.
    pub fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        for _ in 1..OBJECT_TRIES {
            match attempt() {
                Err(error) if error.kind == ErrorKind::Git => self.wait_for_gc(),
                result => return result,
            }
        }
        attempt()
    }

    /// Gives the object a ref, and fails unless it is whole.
    pub fn hold(&self, id: &str) -> Result<()> {
        if !self.kept.borrow().contains(id) {
            self.point(&format!("{}{id}", self.prefix), id)?;
        }
        Ok(())
    }

    /// Gives refs to objects that have other refs now, in case a step deletes those.
    pub fn hold_reachable<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let mut updates = String::new();
        for id in ids {
            if self.kept.borrow_mut().insert(id.to_owned()) {
                updates += &format!("update {}{id} {id}\n", self.prefix);
            }
        }
        if !updates.is_empty() {
            let command = ["update-ref", "--stdin"];
            self.retry(|| self.git.run_mutation_with_input(&command, &updates))?;
        }
        Ok(())
    }

    /// Points `reference` at the object. If that is not whole, it deletes the ref again and fails.
    pub fn point(&self, reference: &str, id: &str) -> Result<()> {
        // A ref that is made during a gc can lead to nothing, and a kill would then leave it so.
        if self.is_gc_running() {
            self.wait_for_gc();
            if !self.is_whole(id)? {
                return Err(partly_lost(id));
            }
        }
        self.git.run_mutation(&["update-ref", reference, id])?;
        self.wait_for_gc();
        if !self.is_whole(id)? {
            self.git.run_mutation(&["update-ref", "-d", reference])?;
            return Err(partly_lost(id));
        }
        if reference.starts_with(&self.prefix) {
            self.kept.borrow_mut().insert(id.to_owned());
        }
        Ok(())
    }

    fn is_whole(&self, id: &str) -> Result<bool> {
        let list = [
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=allow-promisor",
            id,
        ];
        // Leaving out what HEAD has is much faster, but there may be no HEAD.
        let beyond_head = [&list[..], &["^HEAD", "^HEAD^{tree}", "--"]].concat();
        Ok(self.git.try_run(&beyond_head)?.is_some() || self.git.try_run(&list)?.is_some())
    }

    fn wait_for_gc(&self) {
        let started = Instant::now();
        while self.is_gc_running() && process::received_signal().is_none() {
            if started.elapsed() > LONGEST_GC {
                self.stale_gc_file.set(files::stamp(&self.gc_file));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn is_gc_running(&self) -> bool {
        let text = std::fs::read_to_string(&self.gc_file).unwrap_or_default();
        let number = text
            .split(' ')
            .next()
            .and_then(|word| word.parse::<u32>().ok());
        let pid = number.and_then(|number| Pid::from_raw(number.try_into().ok()?));
        pid.is_some_and(|pid| test_kill_process(pid).is_ok())
            && files::stamp(&self.gc_file) != self.stale_gc_file.get()
    }

    /// Deletes the refs, once the run has ended for good.
    pub fn release(&self) -> Result<()> {
        self.kept.borrow_mut().clear();
        self.git.delete_refs(&[&self.prefix])
    }
}

fn partly_lost(id: &str) -> Error {
    let message = format!("git has lost a part of the object {id}");
    Error::new(ErrorKind::Git, message)
        .hint("Wait for any `git gc` to end, and see what `git fsck` says.")
}
