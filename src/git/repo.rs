//! Finds a repository, and checks that it is ready for a run.

use std::path::{Path, PathBuf};

use super::command::Git;
use super::path::to_os_path;
use crate::util::error::{Error, ErrorKind, Result};

/// The oldest major and minor version that works. `git hook run` came with it.
const OLDEST_GIT: (u32, u32) = (2, 36);

/// Git's settings, as keys in lower case with their values. A later entry overrides an earlier one.
pub type GitConfig = Vec<(String, String)>;

/// The folders of one work tree of a git repository. All of the paths are absolute.
#[derive(Debug, Clone)]
pub struct Repo {
    /// The top folder of the work tree.
    pub top: PathBuf,
    /// This work tree's own git folder.
    pub git_dir: PathBuf,
    /// The git folder that all work trees share.
    pub common_dir: PathBuf,
    /// The folder of the hooks, as it was when the repository was found.
    pub hooks: PathBuf,
}

/// Returns the nearest folder, from `folder` upwards, that has a `.git`. It does not run git.
pub fn find_work_tree(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|ancestor| ancestor.join(".git").exists())
}

impl Repo {
    /// Returns the repository that `folder` is in, or `None` if it is outside git. A repository
    /// that git refuses to open is an error, and is never taken to be "outside git".
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        if find_work_tree(folder).is_none() {
            return Ok(None);
        }
        let finished = Git::at(folder).run_unchecked(&[
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--git-path",
            "hooks",
        ])?;
        if finished.failed_with("not a git repository (or any") {
            return Ok(None);
        }
        let paths: Vec<PathBuf> = finished.into_stdout()?.lines().map(to_os_path).collect();
        // An old git prints the option that it does not know as one more line.
        let Ok([top, git_dir, common_dir, hooks]) = <[PathBuf; 4]>::try_from(paths) else {
            return Err(git_too_old());
        };
        Ok(Some(Self {
            top,
            git_dir,
            common_dir,
            hooks,
        }))
    }

    pub fn git(&self) -> Git {
        Git::at(&self.top)
    }

    /// Finds now what would otherwise make the commit fail, after the agents had been paid for.
    pub fn ensure_can_commit(&self) -> Result<()> {
        let git = self.git();
        if parse_version(&git.run(&["version"])?).is_some_and(|version| version < OLDEST_GIT) {
            return Err(git_too_old());
        }
        git.head()?.require_commit()?;
        for variable in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            let identity = git.try_run(&["var", variable])?;
            if identity.is_none_or(|identity| identity.contains("(none)>")) {
                let message = "git does not know who you are, so it could not commit";
                return Err(Error::new(ErrorKind::Repository, message).hint(
                    "Set your identity: git config --global user.name 'Your Name' && \
                     git config --global user.email you@example.com",
                ));
            }
        }
        Ok(())
    }

    /// Returns the name of the merge, rebase or similar operation that is under way, if one is.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let markers = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        markers
            .into_iter()
            .find(|(file, _)| self.git_dir.join(file).exists())
            .map(|(_, operation)| operation)
    }
}

/// Returns the major and minor version in the output of `git version`.
fn parse_version(output: &str) -> Option<(u32, u32)> {
    let mut numbers = output
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    Some((numbers.next()?, numbers.next()?))
}

fn git_too_old() -> Error {
    let (major, minor) = OLDEST_GIT;
    Error::new(ErrorKind::MissingProgram, "this git is too old")
        .hint(format!("Install git {major}.{minor} or later."))
}

impl Git {
    /// Returns the top folder of every work tree of the repository.
    pub fn work_trees(&self) -> Result<Vec<PathBuf>> {
        let lines = self.run_for_list(&["worktree", "list", "--porcelain", "-z"])?;
        let paths = lines
            .iter()
            .filter_map(|line| line.strip_prefix("worktree "));
        Ok(paths.map(to_os_path).collect())
    }

    /// Returns every setting in force. `scope` may narrow that, as `["--file", path]` does.
    pub fn list_config(&self, scope: &[&str]) -> Result<GitConfig> {
        let arguments = [&["config", "-z", "--list"], scope].concat();
        let listing = self.try_run(&arguments)?.unwrap_or_default();
        let parse = |entry: &str| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(listing.split_terminator('\0').map(parse).collect())
    }
}
