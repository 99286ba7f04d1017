//! Finds out where HEAD is.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::Git;
use super::path::{from_bytes, to_os_path};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use crate::util::ids::CommitId;

/// The commit and the branch that are checked out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Head {
    /// The commit. There is none before the first commit is made.
    pub commit: Option<CommitId>,
    /// The branch. There is none when HEAD is detached.
    pub branch: Option<String>,
}

impl Head {
    /// Returns the commit, for operations that cannot work without one.
    pub fn require_commit(&self) -> Result<&CommitId> {
        self.commit.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::Repository, "this repository has no commit yet")
                .hint("Make a first one: git add -A && git commit -m 'Start'")
        })
    }
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let branch = self.branch.as_deref().unwrap_or("a detached HEAD");
        let commit = self.commit.as_ref().map_or("no commit", CommitId::short);
        write!(formatter, "{branch} at {commit}")
    }
}

impl Git {
    pub fn head(&self) -> Result<Head> {
        let arguments = ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"];
        let Some(listing) = self.try_run(&arguments)? else {
            return Ok(Head {
                commit: None,
                branch: Some(self.run(&["symbolic-ref", "--short", "HEAD"])?),
            });
        };
        let mut lines = listing.lines();
        let commit = lines.next().map(CommitId::new);
        let branch = lines
            .next()
            .and_then(|name| name.strip_prefix("refs/heads/"))
            .map(str::to_owned);
        Ok(Head { commit, branch })
    }
}

/// Asks git for HEAD only when a file that could hold it has changed, because asking costs more
/// than a small step does.
pub struct HeadCache {
    git_dir: PathBuf,
    common_dir: PathBuf,
    cached: Option<CachedHead>,
}

struct CachedHead {
    files: HeadFiles,
    head: Head,
}

/// The files that HEAD depends on. They are only compared, since what they mean is for git to say.
#[derive(PartialEq)]
struct HeadFiles {
    head: Vec<u8>,
    branch: Option<Vec<u8>>,
    own_reftables: Option<Vec<u8>>,
    shared_reftables: Option<Vec<u8>>,
    /// The stamp of `packed-refs`, which may be too large to read each time.
    packed_refs: Option<files::FileStamp>,
}

impl HeadCache {
    pub fn new(git_dir: &Path, common_dir: &Path) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            common_dir: common_dir.to_owned(),
            cached: None,
        }
    }

    pub fn head(&mut self, git: &Git) -> Result<Head> {
        // The files are read first, so that a move while git answers is noticed the next time.
        let Some(files) = self.read_files() else {
            return git.head();
        };
        if let Some(cached) = &self.cached
            && cached.files == files
        {
            return Ok(cached.head.clone());
        }
        let head = git.head()?;
        self.cached = Some(CachedHead {
            files,
            head: head.clone(),
        });
        Ok(head)
    }

    /// Returns `None` if HEAD leads to anything but a commit or a plain branch.
    fn read_files(&self) -> Option<HeadFiles> {
        let read = |file: PathBuf| std::fs::read(file).ok();
        let head_file = self.git_dir.join("HEAD");
        if head_file.is_symlink() {
            return None;
        }
        let head = read(head_file)?;
        let branch = match from_bytes(&head).strip_prefix("ref:").map(str::trim_ascii) {
            Some(name) if name.starts_with("refs/heads/") => {
                read(self.common_dir.join(to_os_path(name)))
            }
            Some(_) => return None,
            None => None,
        };
        let is_symbolic = |content: &Vec<u8>| content.starts_with(b"ref:");
        if branch.as_ref().is_some_and(is_symbolic) {
            return None;
        }
        Some(HeadFiles {
            head,
            branch,
            own_reftables: read(self.git_dir.join("reftable/tables.list")),
            shared_reftables: read(self.common_dir.join("reftable/tables.list")),
            packed_refs: files::stamp(&self.common_dir.join("packed-refs")),
        })
    }
}
