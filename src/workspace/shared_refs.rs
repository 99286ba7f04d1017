//! Lists the branches, the tags and the stash, which all work trees of a repository share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file_times::{FileVersion, version_of};
use super::layout::WorkspaceLayout;
use super::trees::apply_to_revision;
use super::untracked_backup::BACKUP_FOLDER;
use crate::git::{Git, Head};
use crate::util::error::Result;
use crate::util::files::{self, FileStamp};

const STASH_REF: &str = "refs/stash";
/// The file, among a watch's copies, that holds the refs from before the step.
const LIST_FILE: &str = "refs.json";
/// This many branches, and as many tags, get a second ref, which keeps them even from `git gc`.
const MAX_REFS_HELD: usize = 100;
/// One of these changes whenever a shared ref does, in either of git's formats for refs.
const REF_FILES: [&str; 6] = [
    "refs/heads",
    "refs/tags",
    STASH_REF,
    "logs/refs/stash",
    "packed-refs",
    "reftable/tables.list",
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SharedRefs {
    /// The object that each branch and tag points to, by the ref's full name.
    pub tips: BTreeMap<String, String>,
    /// The stash, newest first.
    pub stash: Vec<StashEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StashEntry {
    pub id: String,
    pub message: String,
}

impl SharedRefs {
    fn read(git: &Git) -> Result<Self> {
        let format = "--format=%(refname) %(objectname)";
        let listing = git.run(&["for-each-ref", format, "refs/heads", "refs/tags", STASH_REF])?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        let mut refs = Self {
            tips: pairs.map(|(name, id)| (name.into(), id.into())).collect(),
            stash: Vec::new(),
        };
        if refs.tips.remove(STASH_REF).is_some() {
            let log = [
                "log",
                "-g",
                "--no-show-signature",
                "--format=%H %gs",
                STASH_REF,
                "--",
            ];
            let listing = git.try_run(&log)?.unwrap_or_default();
            for (id, message) in listing.lines().filter_map(|line| line.split_once(' ')) {
                refs.stash.push(StashEntry {
                    id: id.into(),
                    message: message.into(),
                });
            }
        }
        Ok(refs)
    }

    /// Returns the refs that [`SharedRefsCache::record`] stored before the open watch.
    pub fn recorded(layout: &WorkspaceLayout) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(list_file(layout)).ok()?).ok()
    }

    fn ids_to_hold(&self) -> impl Iterator<Item = &str> {
        let last_under = |prefix: &'static str| {
            let tips = self.tips.iter().rev();
            let matching = tips.filter(move |(name, _)| name.starts_with(prefix));
            matching.take(MAX_REFS_HELD).map(|(_, id)| id.as_str())
        };
        let stash = self.stash.iter().map(|entry| entry.id.as_str());
        stash
            .chain(last_under("refs/heads/"))
            .chain(last_under("refs/tags/"))
    }
}

fn list_file(layout: &WorkspaceLayout) -> PathBuf {
    layout.run_file(BACKUP_FOLDER).join(LIST_FILE)
}

/// Asks git for the refs only when one of their files has changed.
#[derive(Default)]
pub(super) struct SharedRefsCache {
    stamps: Vec<(PathBuf, Option<FileStamp>)>,
    refs: SharedRefs,
    /// The version of the user's index whose staged files have a ref.
    held_index: Option<FileVersion>,
}

impl SharedRefsCache {
    pub fn current(&mut self, layout: &WorkspaceLayout) -> Result<&SharedRefs> {
        let stamps: Vec<_> = REF_FILES
            .iter()
            .flat_map(|name| files::walk(&layout.common_dir().join(name)))
            .map(|file| (file.clone(), files::stamp(&file)))
            .collect();
        if stamps != self.stamps {
            self.refs = SharedRefs::read(layout.git())?;
            self.stamps = stamps;
        }
        Ok(&self.refs)
    }

    /// Stores the refs before a step, and keeps their objects and the user's staged files, so that
    /// they can be put back even if the step also runs `git gc`.
    pub fn record(&mut self, layout: &WorkspaceLayout, head: &Head) -> Result<()> {
        let (Some(index), Some(commit)) = (layout.user_index(), &head.commit) else {
            return Ok(());
        };
        let refs = self.current(layout)?;
        let others = refs.ids_to_hold().filter(|id| *id != commit.as_str());
        layout.objects.hold_reachable(others)?;
        files::write(
            &list_file(layout),
            serde_json::to_vec(refs).unwrap_or_default(),
        )?;

        // A watch makes a link to the index, which would change its stamp.
        let version = version_of(&index);
        if version != self.held_index {
            let staged = layout.git().diff_index(commit)?;
            if !staged.is_empty() {
                apply_to_revision(layout, commit, &staged)?;
            }
            self.held_index = version;
        }
        Ok(())
    }
}
