//! The events that the journal keeps about a work tree, so that any crash can be repaired.

use std::collections::BTreeSet;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::policy::WritePolicy;
use super::unseen::PathSet;
use crate::git::{FileChange, Head};
use crate::machine::{PathGlobs, StepResult};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, TreeId};
use crate::util::json;

/// Something that happened to the work tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum WorkEvent {
    /// From here on, the work is measured against this baseline.
    Baseline(Baseline),
    /// A step begins whose changes will be examined.
    #[serde(rename = "watching")]
    WatchStarted(StepWatch),
    /// The files are now this tree. If a step was being watched, that watch is over.
    #[serde(rename = "settled")]
    FilesRecorded { files: TreeId },
    /// The run paused with the files as this tree, so the user made any later change.
    #[serde(rename = "left")]
    Paused { files: TreeId, has_work: bool },
    /// The branch is about to move to this commit.
    Landing(Box<PendingCommit>),
}

/// What the work is measured against: the base, and the paths that are exceptions to the rules.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Baseline {
    pub head: Head,
    /// The base, which is the files without the work: HEAD, plus whatever the user had not
    /// committed. There is none before the run begins.
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub tree: Option<TreeId>,
    /// The time at which the run took its first snapshot.
    #[cfg_attr(test, schemars(with = "String"))]
    pub(super) began: Timestamp,
    /// The files that are not work although the base lacks them. Checks left them behind, or they
    /// were ignored before.
    pub(super) leftovers: BTreeSet<String>,
    /// The files that the user changed while the run was paused. They are checked and committed
    /// with the work, and are never undone.
    #[serde(rename = "by_user")]
    pub(super) user_edits: BTreeSet<String>,
    /// The ignored files that count as work all the same.
    #[serde(rename = "exposed")]
    pub(super) ignored_work: BTreeSet<String>,
    /// The nested repositories and dirty submodules that were there at the start.
    #[serde(rename = "opaque")]
    pub(super) nested_repositories: BTreeSet<String>,
    /// The files that agents made and that snapshots left out. A folder ends in `/`.
    #[serde(skip_serializing_if = "PathSet::is_empty")]
    pub(super) hidden: PathSet,
    /// Those of `hidden` that a warning has named.
    #[serde(skip_serializing_if = "PathSet::is_empty")]
    pub(super) reported_hidden: PathSet,
    /// The base without the changes that are not the user's: accepted work, and what
    /// `worktree.setup` wrote. There is none if it is the same as the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) users_tree: Option<TreeId>,
    /// The tracked files that differ from HEAD only because `worktree.setup` rewrote them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) setup_rewrites: BTreeSet<String>,
    /// With `core.ignorecase`, the files whose case on disk already differed from git's at the
    /// start. Without that setting, there is no list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) respelt: Option<BTreeSet<String>>,
}

impl Baseline {
    /// Returns the commit that the base builds on, if the repository has a commit.
    pub fn commit(&self) -> Option<&CommitId> {
        self.head.commit.as_ref()
    }

    pub fn require_commit(&self) -> Result<&CommitId> {
        self.head.require_commit()
    }

    /// Returns the base. Every workspace has one once it has been through recovery.
    pub fn require_tree(&self) -> Result<&TreeId> {
        self.tree
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::Internal, "the run has not recorded its base"))
    }

    pub(super) fn start_time(&self) -> SystemTime {
        to_system_time(self.began)
    }

    /// Stops treating the changed files as leftovers.
    pub(super) fn forget_leftovers<'a>(
        &mut self,
        changes: impl IntoIterator<Item = &'a FileChange>,
    ) {
        for change in changes {
            self.leftovers.remove(&change.path);
        }
    }
}

/// What is needed to tell afterwards what a step changed, and whether it was allowed to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Watch"))]
pub struct StepWatch {
    /// The name of the step in refs and notices.
    #[serde(rename = "name")]
    pub(super) step: String,
    #[serde(rename = "stance")]
    pub(super) policy: WritePolicy,
    /// The files when the step began.
    pub(super) before: TreeId,
    /// The time at which the step began, by the file system's clock.
    #[cfg_attr(test, schemars(with = "String"))]
    pub(super) since: Timestamp,
    /// The globs in force, which include those of the state itself.
    pub(super) paths: PathGlobs,
    /// Whether items write to the vault meanwhile, so that a change there is not the step's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) shares_vault: bool,
}

impl StepWatch {
    pub(super) fn start_time(&self) -> SystemTime {
        to_system_time(self.since)
    }
}

/// A commit that has been made, and that the branch is about to move to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Landing"))]
pub struct PendingCommit {
    /// The name of the step that made the commit.
    #[serde(rename = "name")]
    pub step: String,
    pub commit: CommitId,
    /// The base once the commit has landed.
    #[serde(rename = "tree")]
    pub next_base: TreeId,
    /// The result of the step, for a run that is resumed after the branch has moved.
    pub result: StepResult,
}

fn to_system_time(timestamp: Timestamp) -> SystemTime {
    timestamp.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
}
