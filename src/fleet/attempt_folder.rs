//! The folder and the worktree that an attempt has in the worker's clone.

use std::fs::File;

use super::exchange::MessageCommit;
use super::messages::{Claim, OrderMessage};
use super::unpack::{read_spec, unpack_run, unpack_vault};
use crate::config::VAULT_FOLDER;
use crate::engine::ItemSpec;
use crate::git::Git;
use crate::journal::{LockAttempt, RunFolder, WorkerLocation, try_lock};
use crate::run::{Project, RunSnapshot};
use crate::run::{RepeatedEdits, repeat_vault_edits};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use crate::util::ids::{CommitId, RunId};

/// The folder in the clone's store that holds a folder for each attempt.
const ATTEMPTS_FOLDER: &str = "fleet";
/// This file is locked for as long as a worker is making the attempt.
const LOCK_FILE: &str = "job.lock";

/// The run folder of one attempt. It is locked for as long as this value lives.
pub struct AttemptFolder<'a> {
    clone: &'a Project,
    folder: RunFolder,
    _lock: File,
}

impl<'a> AttemptFolder<'a> {
    /// Creates and locks the folder for this attempt at `item`.
    pub fn lock(clone: &'a Project, item: &RunId, claim: Claim) -> Result<Self> {
        // The id comes from the task queue, and becomes part of paths and of the names of refs.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-.".contains(c);
        if !item.chars().all(is_allowed) || item.contains("..") {
            let message = "the item's id is not valid";
            return Err(Error::new(ErrorKind::Damaged, message));
        }
        // The name includes the claim, since an older attempt may still be working in this clone.
        let name = format!("{item}-at-{}-{}", claim.generation, claim.attempt);
        let folder = RunFolder::at(clone.store.file(ATTEMPTS_FOLDER).join(name));
        Self::try_lock(clone, folder)?
            .ok_or_else(|| Error::new(ErrorKind::Busy, "this attempt is already running"))
    }

    fn try_lock(clone: &'a Project, folder: RunFolder) -> Result<Option<Self>> {
        match try_lock(&folder.file(LOCK_FILE), "")? {
            LockAttempt::Acquired(lock) => Ok(Some(Self {
                clone,
                folder,
                _lock: lock,
            })),
            LockAttempt::HeldBy(_) => Ok(None),
        }
    }

    pub fn run_folder(&self) -> &RunFolder {
        &self.folder
    }

    /// Fills the folder from the order and from the latest `state`, if a worker has pushed one.
    /// Returns the item's spec, with the paths of this machine.
    pub fn unpack(
        &self,
        git: &Git,
        order: &MessageCommit<OrderMessage>,
        state: Option<&CommitId>,
        worker_name: &str,
    ) -> Result<ItemSpec> {
        let folder = &self.folder;
        let mut spec = read_spec(git, &order.id)?;
        let project = Project::at(&self.clone.top().join(&order.message.project))?;
        folder.create()?;

        // The item gets a copy of the vault, with the edits that earlier attempts made to theirs.
        let vault_home = folder.file("home");
        unpack_vault(git, &order.id, &vault_home.join(VAULT_FOLDER))?;
        unpack_run(git, None, state.unwrap_or(&order.id), folder, |journal| {
            repeat_vault_edits(journal, RepeatedEdits::All, &vault_home, &vault_home)
        })?;

        let worktree = project.worktrees()?.of_item(&folder.id())?;
        let workdir = project.root_in(&worktree.path);
        spec.context.dir = folder.path().display().to_string();
        spec.context.home = workdir.display().to_string();
        spec.context.checkout = project.root.display().to_string();
        spec.notes = folder.notes();
        spec.vault_home = vault_home;
        spec.worker_location = Some(WorkerLocation {
            worker: worker_name.to_owned(),
            checkout: project.root,
            workdir,
            worktree,
        });
        Ok(spec)
    }

    /// Removes the attempt's worktree and folder, except for files that have no other copy.
    pub fn remove(&self) -> Result<()> {
        let folder = &self.folder;
        let items_project = self.items_project();
        let worktrees = items_project.as_ref().unwrap_or(self.clone).worktrees()?;
        let worktree = self.clone.worktrees()?.of_item(&folder.id())?;
        worktrees.remove_item(&worktree, &folder.file("left"))?;
        for entry in files::list_folder(folder.path()) {
            if !entry.ends_with("left") && !entry.ends_with("saved") {
                files::remove_if_present(&entry)?;
            }
        }
        // This fails if one of those two folders was kept.
        let _ = std::fs::remove_dir(folder.path());
        Ok(())
    }

    /// Returns the project in this clone that the item worked for, if its journal names one.
    fn items_project(&self) -> Option<Project> {
        let checkout = RunSnapshot::read(&self.folder).ok()?.start.checkout;
        if !checkout.starts_with(self.clone.top()) {
            return None;
        }
        Project::at(&checkout).ok()
    }
}

/// Removes the attempts of workers in this clone that were killed.
pub fn remove_abandoned(clone: &Project) -> Result<()> {
    for path in files::list_folder(&clone.store.file(ATTEMPTS_FOLDER)) {
        let folder = RunFolder::at(path);
        if folder.file(LOCK_FILE).exists()
            && folder.engine_pid().is_none()
            && let Some(abandoned) = AttemptFolder::try_lock(clone, folder)?
        {
            abandoned.remove()?;
        }
    }
    Ok(())
}
