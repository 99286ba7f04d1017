//! One `git status`: where HEAD is, and how the files differ from the index.

use super::{Git, Head};
use crate::util::error::Result;
use crate::util::ids::CommitId;

#[derive(Debug, Default)]
pub struct GitStatus {
    pub head: Head,
    pub staged: Vec<String>,
    /// Tracked, and changed or deleted since the index.
    pub modified: Vec<String>,
    /// A folder with nothing tracked in it is one entry, ending in `/`. The same goes for `ignored`.
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
    /// Submodules with changes that no commit of theirs holds.
    pub dirty_submodules: Vec<String>,
}

impl Git {
    pub fn status(&self) -> Result<GitStatus> {
        self.status_with(&[
            "--untracked-files=normal",
            "--ignored=matching",
            "--ignore-submodules=none",
        ])
    }

    /// Of the current folder, with every untracked file named.
    pub fn status_here(&self) -> Result<GitStatus> {
        self.status_with(&["--untracked-files=all", "--", "."])
    }

    /// Tracked files that differ from HEAD.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let GitStatus {
            mut staged,
            modified,
            dirty_submodules,
            ..
        } = self.status_with(&["--untracked-files=no"])?;
        staged.extend(modified.into_iter().chain(dirty_submodules));
        staged.sort();
        staged.dedup();
        Ok(staged)
    }

    fn status_with(&self, options: &[&str]) -> Result<GitStatus> {
        let listing = self.read(
            &[
                &[
                    "status",
                    "--porcelain=v2",
                    "-z",
                    "--branch",
                    "--no-ahead-behind",
                    "--no-renames",
                ],
                options,
            ]
            .concat(),
        )?;
        let mut status = GitStatus::default();
        for (kind, rest) in listing
            .split('\0')
            .filter_map(|entry| entry.split_once(' '))
        {
            match kind {
                "#" => match rest.split_once(' ') {
                    Some(("branch.oid", commit)) if commit != "(initial)" => {
                        status.head.commit = Some(CommitId::new(commit))
                    }
                    Some(("branch.head", branch)) if branch != "(detached)" => {
                        status.head.branch = Some(branch.into())
                    }
                    _ => {}
                },
                "?" => status.untracked.push(rest.into()),
                "!" => status.ignored.push(rest.into()),
                "u" => status
                    .modified
                    .extend(rest.splitn(10, ' ').nth(9).map(str::to_owned)),
                "1" => status.add_tracked(&rest.splitn(8, ' ').collect::<Vec<_>>()),
                _ => {}
            }
        }
        Ok(status)
    }
}

impl GitStatus {
    fn add_tracked(&mut self, fields: &[&str]) {
        let [columns, submodule, .., path] = fields else {
            return;
        };
        let has_dirty_content = submodule.contains(['M', 'U']);
        let lists = [
            (&mut self.staged, !columns.starts_with('.')),
            (
                &mut self.modified,
                !columns.ends_with('.') && (!has_dirty_content || submodule.contains('C')),
            ),
            (&mut self.dirty_submodules, has_dirty_content),
        ];
        lists
            .into_iter()
            .filter(|(_, belongs)| *belongs)
            .for_each(|(list, _)| list.push((*path).to_owned()));
    }
}
