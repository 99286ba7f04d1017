//! Runs `git status` and parses its output.

use super::command::Git;
use super::head::Head;
use crate::util::error::Result;
use crate::util::ids::CommitId;

/// Where HEAD is, and how the files differ from the index. Paths start at the top of the work tree.
#[derive(Debug, Default)]
pub struct GitStatus {
    pub head: Head,
    /// The paths at which the index differs from HEAD.
    pub staged: Vec<String>,
    /// The tracked files that differ from the index, or were deleted.
    pub modified: Vec<String>,
    /// The untracked files. A folder with nothing tracked in it is one entry, which ends in `/`.
    pub untracked: Vec<String>,
    /// The ignored files. An ignored folder is one entry, which ends in `/`.
    pub ignored: Vec<String>,
    /// The submodules that have uncommitted changes.
    pub dirty_submodules: Vec<String>,
}

impl Git {
    /// Returns the status of the whole work tree, with the ignored files.
    pub fn status(&self) -> Result<GitStatus> {
        self.status_with(&[
            "--untracked-files=normal",
            "--ignored=matching",
            "--ignore-submodules=none",
        ])
    }

    /// Returns the status of the folder that git runs in, and names every untracked file in it.
    pub fn status_of_folder(&self) -> Result<GitStatus> {
        self.status_with(&["--untracked-files=all", "--", "."])
    }

    /// Returns the tracked files that differ from HEAD, in order.
    pub fn uncommitted_paths(&self) -> Result<Vec<String>> {
        let status = self.status_with(&["--untracked-files=no"])?;
        let mut paths = status.staged;
        paths.extend(status.modified);
        paths.extend(status.dirty_submodules);
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn status_with(&self, options: &[&str]) -> Result<GitStatus> {
        let command = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
        ];
        let listing = self.run(&[&command, options].concat())?;
        Ok(GitStatus::parse(&listing))
    }
}

impl GitStatus {
    fn parse(listing: &str) -> Self {
        let mut status = Self::default();
        for entry in listing.split('\0') {
            match entry.split_once(' ') {
                Some(("#", header)) => status.add_header(header),
                Some(("?", path)) => status.untracked.push(path.into()),
                Some(("!", path)) => status.ignored.push(path.into()),
                Some(("u", fields)) => status.add_unmerged(fields),
                Some(("1", fields)) => status.add_tracked(fields),
                _ => {}
            }
        }
        status
    }

    fn add_header(&mut self, header: &str) {
        match header.split_once(' ') {
            Some(("branch.oid", commit)) if commit != "(initial)" => {
                self.head.commit = Some(CommitId::new(commit));
            }
            Some(("branch.head", branch)) if branch != "(detached)" => {
                self.head.branch = Some(branch.into());
            }
            _ => {}
        }
    }

    fn add_unmerged(&mut self, fields: &str) {
        if let Some(path) = fields.splitn(10, ' ').nth(9) {
            self.modified.push(path.into());
        }
    }

    fn add_tracked(&mut self, fields: &str) {
        let fields: Vec<&str> = fields.splitn(8, ' ').collect();
        // `columns` has one letter for the index and one for the file. A dot means "unchanged".
        let [columns, submodule, .., path] = fields[..] else {
            return;
        };
        let has_dirty_content = submodule.contains(['M', 'U']);
        let has_other_commit = submodule.contains('C');
        if !columns.starts_with('.') {
            self.staged.push(path.into());
        }
        if !columns.ends_with('.') && (!has_dirty_content || has_other_commit) {
            self.modified.push(path.into());
        }
        if has_dirty_content {
            self.dirty_submodules.push(path.into());
        }
    }
}
