//! What the journal keeps about a work tree, so that a crash in the middle of anything can be put right.

use std::collections::BTreeSet;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::watch::WritePolicy;
use crate::git::{FileChange, Head};
use crate::machine::{PathGlobs, StepResult};
use crate::util::error::Result;
use crate::util::ids::CommitId;

pub trait WorkLog {
    /// Durable when it returns, except `Settled`, which the next intent syncs.
    fn record(&self, event: WorkEvent) -> Result<()>;
    fn notice(&self, text: String) -> Result<()>;
    /// A notice that must still be seen in the morning.
    fn warn(&self, text: String) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum WorkEvent {
    /// What the work is measured against from here on.
    Baseline(Baseline),
    /// A step begins whose changes will be looked at.
    Watching(Watch),
    /// The watched step has been dealt with, and left the files as this tree.
    Settled { files: String },
    /// The run paused with the files as this tree, so whatever differs later is the user's doing.
    Left { files: String, has_work: bool },
    /// The branch is about to move to this commit.
    Landing(Box<PendingCommit>),
}

/// What the work is measured against.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Baseline {
    pub head: Head,
    /// The files without the work: HEAD, plus whatever the user had not committed.
    pub tree: String,
    #[cfg_attr(test, schemars(with = "String"))]
    pub began: Timestamp,
    /// Files that are not work though the base lacks them: what checks left behind, and what was ignored before.
    pub leftovers: BTreeSet<String>,
    /// Work that the user did while the run was paused. It is checked and committed, and never undone.
    pub by_user: BTreeSet<String>,
    /// Ignored files that count as work all the same.
    pub exposed: BTreeSet<String>,
    /// Nested repositories and dirty submodules that were there at the start.
    pub opaque: BTreeSet<String>,
}

impl Baseline {
    pub fn began(&self) -> SystemTime {
        self.began.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
    }
    pub fn forget_leftovers<'a>(&mut self, changes: impl IntoIterator<Item = &'a FileChange>) {
        for change in changes {
            self.leftovers.remove(&change.path);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Watch {
    /// Names the step in refs and notices.
    pub name: String,
    pub stance: WritePolicy,
    /// The files when the step began.
    pub before: String,
    #[cfg_attr(test, schemars(with = "String"))]
    pub since: Timestamp,
    /// The globs in force, the state's own included.
    pub paths: PathGlobs,
    /// Items write to the vault meanwhile, so what changes there is not the step's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_vault: bool,
}

impl Watch {
    pub fn began(&self) -> SystemTime {
        self.since.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Landing"))]
pub struct PendingCommit {
    /// The step that made the commit.
    pub name: String,
    pub commit: CommitId,
    /// The base once it has landed.
    pub tree: String,
    pub result: StepResult,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceState {
    pub baseline: Baseline,
    /// The latest watch, and whether it is still open.
    pub watch: Option<Watch>,
    pub is_watching: bool,
    pub landing: Option<Box<PendingCommit>>,
    pub is_landing: bool,
    /// The name of the latest watched step, and the files before its first try.
    pub step_start: Option<(String, String)>,
    /// The files as last recorded.
    pub files: String,
    pub left: Option<(String, bool)>,
    pub commits: Vec<CommitId>,
}

impl WorkspaceState {
    pub fn apply(&mut self, event: &WorkEvent) {
        match event {
            WorkEvent::Baseline(baseline) => {
                if baseline.tree != self.baseline.tree {
                    self.files = baseline.tree.clone();
                }
                let landed = self.landing.iter().filter(|landing| {
                    self.is_landing && baseline.head.commit.as_ref() == Some(&landing.commit)
                });
                self.commits
                    .extend(landed.map(|landing| landing.commit.clone()));
                (self.baseline, self.is_landing) = (baseline.clone(), false);
            }
            WorkEvent::Watching(watch) => {
                if self
                    .step_start
                    .as_ref()
                    .is_none_or(|(name, _)| *name != watch.name)
                {
                    self.step_start = Some((watch.name.clone(), watch.before.clone()));
                }
                (self.files, self.watch, self.is_watching) =
                    (watch.before.clone(), Some(watch.clone()), true);
            }
            WorkEvent::Settled { files } => {
                (self.files, self.is_watching, self.left) = (files.clone(), false, None)
            }
            WorkEvent::Left { files, has_work } => {
                (self.files, self.left) = (files.clone(), Some((files.clone(), *has_work)))
            }
            WorkEvent::Landing(landing) => {
                (self.landing, self.is_landing) = (Some(landing.clone()), true)
            }
        }
    }

    /// A check left it behind.
    pub fn is_leftover(&self, path: &str) -> bool {
        self.baseline.leftovers.contains(path)
    }

    pub fn head(&self) -> Option<&CommitId> {
        self.baseline.head.commit.as_ref()
    }

    /// What another work tree needs, besides `head`, to go on from here.
    #[cfg(feature = "temporal")]
    pub fn trees(&self) -> BTreeSet<&str> {
        [
            self.step_start.as_ref().map(|(_, files)| files),
            self.left.as_ref().map(|(files, _)| files),
        ]
        .into_iter()
        .flatten()
        .chain([&self.baseline.tree, &self.files])
        .map(String::as_str)
        .filter(|tree| !tree.is_empty())
        .collect()
    }

    pub fn has_begun(&self) -> bool {
        !self.baseline.tree.is_empty()
    }

    /// A crash would leave something to put right.
    pub fn is_unsettled(&self) -> bool {
        self.is_watching || self.is_landing
    }
}
