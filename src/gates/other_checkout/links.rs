//! Refuses symbolic links that lead from this work tree to another checkout's tracked files.

use std::fs;
use std::path::Path;

use crate::gates::tracked::{OtherCheckouts, index_entries};
use crate::git::{self, Git};
use crate::util::error::{Error, ErrorKind, Result};

/// Package managers put their links at most this deep, as in `node_modules/@scope/name`.
const LINK_DEPTH: usize = 2;
const LINK_MODE: &str = "120000";

pub(super) fn refuse_links(top: &Path, others: &mut OtherCheckouts) -> Result<()> {
    // This lists ignored paths too, and a folder with no tracked file in it as one entry.
    let untracked = Git::at(top).run_for_list(&["ls-files", "-z", "--others", "--directory"])?;
    let tracked = index_entries(top)?.into_iter();
    let tracked_links = tracked.filter_map(|(mode, path)| (mode == LINK_MODE).then_some(path));
    for path in untracked.into_iter().chain(tracked_links) {
        let path = top.join(git::to_os_path(path.trim_end_matches('/')));
        if let Ok(metadata) = path.symlink_metadata() {
            inspect(top, &path, metadata.file_type(), LINK_DEPTH, others)?;
        }
    }
    Ok(())
}

fn inspect(
    top: &Path,
    path: &Path,
    file_type: fs::FileType,
    depth: usize,
    others: &mut OtherCheckouts,
) -> Result<()> {
    let mut may_hold_links = file_type.is_dir();
    if file_type.is_symlink()
        && let Ok(target) = path.canonicalize()
    {
        if others.tracked_path(&target)?.is_some() {
            return Err(leads_away(path.strip_prefix(top).unwrap_or(path), &target));
        }
        may_hold_links = others.top_of(&target).is_some();
    }
    if depth == 0 || !may_hold_links {
        return Ok(());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if let Ok(file_type) = entry.file_type() {
            inspect(top, &entry.path(), file_type, depth - 1, others)?;
        }
    }
    Ok(())
}

fn leads_away(link: &Path, target: &Path) -> Error {
    let message = format!(
        "{} is a link to {} in another checkout, so the gates would not test this run's work",
        link.display(),
        target.display()
    );
    Error::new(ErrorKind::Config, message).hint(
        "Remove the link from this work tree, and install the dependencies there, as `npm ci` \
         does. If `worktree.setup` in .loop/config.json made the link, change that too. Then \
         resume with --reload.",
    )
}
