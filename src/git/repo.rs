//! Finding a repository, and asking where it stands.

use std::path::{Path, PathBuf};

use super::{Git, to_os};
use crate::util::error::{Error, Result};

/// `git hook run` came with this version.
const OLDEST_GIT: (u32, u32) = (2, 36);

/// Keys, in lower case, with their values.
pub type GitConfig = Vec<(String, String)>;

#[derive(Debug, Clone)]
pub struct Repo {
    pub top: PathBuf,
    /// This work tree's own git folder.
    pub git_dir: PathBuf,
    /// The git folder that all work trees share.
    pub common_dir: PathBuf,
    pub hooks: PathBuf,
}

/// The nearest folder with a `.git`, without asking git.
pub fn work_tree_of(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|ancestor| ancestor.join(".git").exists())
}

impl Repo {
    /// `None` outside git. A repository that git will not open is an error, never "outside git".
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        if work_tree_of(folder).is_none() {
            return Ok(None);
        }
        let arguments = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--git-path",
            "hooks",
        ];
        let listing = match Git::at(folder).read(&arguments) {
            Err(problem) if problem.message.contains("not a git repository (or any") => {
                return Ok(None);
            }
            other => other?,
        };
        match <[PathBuf; 4]>::try_from(listing.lines().map(to_os).collect::<Vec<_>>()) {
            Ok([top, git_dir, common_dir, hooks]) => Ok(Some(Self {
                top,
                git_dir,
                common_dir,
                hooks,
            })),
            Err(_) => Err(too_old()),
        }
    }

    pub fn git(&self) -> Git {
        Git::at(&self.top)
    }

    /// Refuses now what would otherwise refuse the commit, after agents had been paid.
    pub fn ensure_can_commit(&self) -> Result<()> {
        let git = self.git();
        let version = git.read(&["version"])?;
        let mut numbers = version
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|number| number.parse().ok());
        if numbers
            .next()
            .zip(numbers.next())
            .is_some_and(|version| version < OLDEST_GIT)
        {
            return Err(too_old());
        }
        if git.head()?.commit.is_none() {
            return Err(Error::untyped("this repository has no commit yet")
                .hint("Make a first one: git add -A && git commit -m 'Start'"));
        }
        for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if git
                .ask(&["var", identity])?
                .is_none_or(|identity| identity.contains("(none)>"))
            {
                let hint = "Set your identity: git config --global user.name 'Your Name' && git config --global user.email you@example.com";
                return Err(Error::untyped(
                    "git does not know who you are, so it could not commit",
                )
                .hint(hint));
            }
        }
        Ok(())
    }

    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks
            .into_iter()
            .find(|(file, _)| self.git_dir.join(file).exists())
            .map(|(_, operation)| operation)
    }
}

fn too_old() -> Error {
    Error::untyped("this git is too old").hint(format!(
        "Install git {}.{} or later.",
        OLDEST_GIT.0, OLDEST_GIT.1
    ))
}

impl Git {
    /// Every setting in force, a later one overrides an earlier.
    pub fn settings(&self, scope: &[&str]) -> Result<GitConfig> {
        let listing = self
            .ask(&[&["config", "-z", "--list"], scope].concat())?
            .unwrap_or_default();
        let pair = |entry: &str| {
            entry
                .split_once('\n')
                .map_or((entry.to_owned(), "true".to_owned()), |(key, value)| {
                    (key.to_owned(), value.to_owned())
                })
        };
        Ok(listing.split_terminator('\0').map(pair).collect())
    }
}
