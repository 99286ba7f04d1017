//! Reads the files of a fetched commit back, as a `StateCommit` wrote them.

use std::path::{Component, Path, PathBuf};

use super::state_commit::{JOURNAL_FILE, RUN_PATH, SPEC_PATH, VAULT_PATH, is_shared};
use crate::engine::ItemSpec;
use crate::git::{self, Git};
use crate::journal::RunFolder;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;
use crate::util::{files, limits};

/// A file that is larger than this is unpacked empty.
const MAX_FILE_BYTES: u64 = 8 * limits::BACKLOG_BYTES as u64;

/// Returns the item's spec, with the paths of the coordinator's machine.
pub fn read_spec(git: &Git, order: &CommitId) -> Result<ItemSpec> {
    let texts = git.read_blobs(&[&format!("{order}:{SPEC_PATH}")], u64::MAX)?;
    serde_json::from_str(&texts.concat()).map_err(|error| {
        let message = format!("the description of the item cannot be read: {error}");
        Error::new(ErrorKind::Damaged, message)
    })
}

/// Writes the vault's notes from an order to `folder`.
pub fn unpack_vault(git: &Git, order: &CommitId, folder: &Path) -> Result<()> {
    for file in changed_files(git, VAULT_PATH, None, order)? {
        files::write(&folder.join(file.relative_path()?), file.text)?;
    }
    Ok(())
}

/// Writes the run's files from `commit` to `folder`. With `since`, it writes only those that differ
/// from that commit's.
///
/// Journals come last, so that a reader finds every file that they name. `before_journal` gets the
/// text of the run's own journal, just before that is written.
pub fn unpack_run(
    git: &Git,
    since: Option<&CommitId>,
    commit: &CommitId,
    folder: &RunFolder,
    before_journal: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    let mut changed = changed_files(git, RUN_PATH, since, commit)?;
    changed.sort_by_key(|file| (file.is_own_journal(), file.is_journal()));
    for file in changed {
        let relative = file.relative_path()?;
        if !is_shared(&relative) {
            return Err(file.refusal());
        }
        if file.is_own_journal() {
            before_journal(&file.text)?;
        }
        if file.is_journal() {
            files::write_atomic(&folder.file(relative), file.text)?;
        } else {
            files::write(&folder.file(relative), file.text)?;
        }
    }
    Ok(())
}

/// A file in a commit that came from the remote.
struct FetchedFile {
    /// The path from the folder that is being unpacked, as git gives it.
    path: String,
    text: String,
}

impl FetchedFile {
    /// Returns whether this is the journal of the run or of one of its child runs.
    fn is_journal(&self) -> bool {
        self.path.ends_with(JOURNAL_FILE)
    }

    fn is_own_journal(&self) -> bool {
        self.path == JOURNAL_FILE
    }

    /// Returns the path for the file system, or fails if it could lead out of the folder.
    fn relative_path(&self) -> Result<PathBuf> {
        let relative = git::to_os_path(&self.path);
        let is_name = |part| matches!(part, Component::Normal(_));
        if !relative.components().all(is_name) {
            return Err(self.refusal());
        }
        Ok(relative)
    }

    fn refusal(&self) -> Error {
        let path = &self.path;
        let message = format!("the remote holds `{path}` for this item, which is not a run's file");
        Error::new(ErrorKind::Damaged, message)
    }
}

/// Returns the files in the folder `path` of `commit` that are new or changed after `since`.
fn changed_files(
    git: &Git,
    path: &str,
    since: Option<&CommitId>,
    commit: &CommitId,
) -> Result<Vec<FetchedFile>> {
    let empty_tree = git.run_mutation(&["mktree"])?;
    let tree_in = |commit: &CommitId| {
        let name = format!("{commit}:{path}");
        git.try_run(&["rev-parse", "--verify", "--quiet", &name])
    };
    let Some(new_tree) = tree_in(commit)? else {
        return Ok(Vec::new());
    };
    let old_tree = match since {
        Some(since) => tree_in(since)?,
        None => None,
    };
    let mut changes = git.diff_trees(&old_tree.unwrap_or(empty_tree), &new_tree)?;
    changes.retain(|change| !change.is_deletion());
    let blobs = changes.iter().flat_map(|change| &change.new);
    let ids: Vec<&str> = blobs.map(|blob| blob.id.as_str()).collect();
    let texts = git.read_blobs(&ids, MAX_FILE_BYTES)?;
    let paths = changes.into_iter().map(|change| change.path);
    let fetched = paths
        .zip(texts)
        .map(|(path, text)| FetchedFile { path, text });
    Ok(fetched.collect())
}
