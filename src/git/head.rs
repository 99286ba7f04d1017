//! Where HEAD is.

use std::fmt;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Git, from_bytes, to_os};
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::CommitId;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Head {
    /// `None` before the first commit.
    pub commit: Option<CommitId>,
    /// `None` when detached.
    pub branch: Option<String>,
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let commit = self.commit.as_ref().map_or("no commit", CommitId::short);
        write!(
            formatter,
            "{} at {commit}",
            self.branch.as_deref().unwrap_or("a detached HEAD")
        )
    }
}

impl Git {
    pub fn head(&self) -> Result<Head> {
        match self.ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"])? {
            Some(listing) => {
                let mut lines = listing.lines();
                Ok(Head {
                    commit: lines.next().map(CommitId::new),
                    branch: lines
                        .next()
                        .and_then(|name| name.strip_prefix("refs/heads/"))
                        .map(str::to_owned),
                })
            }
            None => Ok(Head {
                commit: None,
                branch: Some(self.read(&["symbolic-ref", "--short", "HEAD"])?),
            }),
        }
    }
}

/// Asks git for HEAD only when a file that could hold it has changed, since asking costs more than a small step does.
pub struct HeadCache {
    git_dir: PathBuf,
    common_dir: PathBuf,
    known: Option<(HeadFiles, Head)>,
}

/// Compared, never interpreted: what these files mean is for git to say.
#[derive(PartialEq)]
struct HeadFiles {
    /// `HEAD`, its branch's file, and the lists of reftables.
    contents: [Option<Vec<u8>>; 4],
    /// Of `packed-refs`, which may be large.
    packed: Option<files::FileStamp>,
}

impl HeadCache {
    pub fn new(git_dir: &Path, common_dir: &Path) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            common_dir: common_dir.to_owned(),
            known: None,
        }
    }

    pub fn head(&mut self, git: &Git) -> Result<Head> {
        // Taken first, so that a move while git answers shows the next time.
        let Some(stamp) = self.stamp() else {
            return git.head();
        };
        match &self.known {
            Some((known, head)) if *known == stamp => Ok(head.clone()),
            _ => Ok(self.known.insert((stamp, git.head()?)).1.clone()),
        }
    }

    /// `None` if HEAD leads anywhere but to a commit or a plain branch.
    fn stamp(&self) -> Option<HeadFiles> {
        let read = |file: PathBuf| std::fs::read(file).ok();
        let head =
            read(self.git_dir.join("HEAD")).filter(|_| !self.git_dir.join("HEAD").is_symlink())?;
        let branch = match from_bytes(&head).strip_prefix("ref:").map(str::trim_ascii) {
            Some(name) if name.starts_with("refs/heads/") => {
                read(self.common_dir.join(to_os(name)))
            }
            Some(_) => return None,
            None => None,
        };
        if branch
            .as_ref()
            .is_some_and(|branch| branch.starts_with(b"ref:"))
        {
            return None;
        }
        let [own, shared] = [&self.git_dir, &self.common_dir]
            .map(|folder| read(folder.join("reftable/tables.list")));
        Some(HeadFiles {
            contents: [Some(head), branch, own, shared],
            packed: files::stamp(&self.common_dir.join("packed-refs")),
        })
    }
}
