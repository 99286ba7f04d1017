//! Saves a file that someone edits in the moment between its snapshot and its being replaced.
//!
//! Git replaces a file by a new one. So a hard link to the old one holds every write that it got.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::file_times::{FileVersion, version_of};
use super::saved_refs::quote;
use super::tracker::WorkTracker;
use crate::git::{self, FileChange};
use crate::util::error::Result;
use crate::util::files;

const LINKS_FOLDER: &str = "replaced";
/// With more paths than this, git is asked about all files.
const MAX_PATHS_IN_COMMAND: usize = 100;

/// The files that are about to be replaced or removed.
pub(super) struct ReplacedFiles(Vec<ReplacedFile>);

struct ReplacedFile {
    path: String,
    link: PathBuf,
    version: Option<FileVersion>,
    differs_from_snapshot: bool,
}

impl ReplacedFiles {
    /// Call this just before `changes` are applied, and [`Self::save_edited`] just after.
    pub fn link(tracker: &WorkTracker, changes: &[FileChange]) -> Result<Self> {
        let layout = &tracker.layout;
        let folder = layout.run_file(LINKS_FOLDER);
        files::remove_if_present(&folder)?;
        let mut replaced = Vec::new();
        for change in changes.iter().filter(|change| !change.is_addition()) {
            let file = layout.file(&change.path);
            let link = folder.join(replaced.len().to_string());
            files::create_parent(&link)?;
            // A link cannot cross file systems. A copy is as good, up to the moment it is made.
            if file.is_file()
                && (fs::hard_link(&file, &link).is_ok() || fs::copy(&file, &link).is_ok())
            {
                replaced.push(ReplacedFile {
                    path: change.path.clone(),
                    version: version_of(&link),
                    link,
                    differs_from_snapshot: false,
                });
            }
        }
        if replaced.is_empty() {
            return Ok(Self(replaced));
        }
        let mut arguments = vec!["--literal-pathspecs", "ls-files", "-z", "--modified", "--"];
        if replaced.len() <= MAX_PATHS_IN_COMMAND {
            arguments.extend(replaced.iter().map(|file| file.path.as_str()));
        }
        let modified = BTreeSet::from_iter(tracker.snapshots.git().run_for_list(&arguments)?);
        for file in &mut replaced {
            file.differs_from_snapshot = modified.contains(&file.path);
        }
        Ok(Self(replaced))
    }

    pub fn save_edited(self, tracker: &WorkTracker) -> Result<()> {
        let layout = &tracker.layout;
        for file in self.0 {
            if !file.differs_from_snapshot && version_of(&file.link) == file.version {
                continue;
            }
            let place = layout
                .run_file("saved/displaced")
                .join(git::to_os_path(&file.path));
            let saved = files::move_without_overwriting(&file.link, &place)?;
            tracker.journal.warn(format!(
                "{} was edited just as it was being replaced; `cp {} {}` gets that version back",
                file.path,
                quote(&saved.to_string_lossy()),
                quote(&layout.file(&file.path).to_string_lossy())
            ))?;
        }
        files::remove_if_present(&layout.run_file(LINKS_FOLDER))
    }
}
