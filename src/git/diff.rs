//! Compares trees, commits and the index.

use std::io::{BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

use super::command::Git;
use crate::util::error::{Error, ErrorKind, IoContext, Result};

/// One version of a file in a tree, or the commit of a submodule.
#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    /// Git's file mode, such as `100644`.
    pub mode: String,
    pub id: String,
}

impl Blob {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// How one path differs between two trees. A side is `None` where the file does not exist.
#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    /// The path from the top of the work tree.
    pub path: String,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl FileChange {
    /// Returns the change that undoes this one.
    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            old: self.new.clone(),
            new: self.old.clone(),
        }
    }

    pub fn is_addition(&self) -> bool {
        self.old.is_none()
    }

    pub fn is_deletion(&self) -> bool {
        self.new.is_none()
    }

    /// Parses one entry of git's raw diff format.
    fn parse(header: &str, path: &str) -> Result<Self> {
        let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = fields[..] else {
            let message = format!("cannot read this line from `git diff-tree`: {header}");
            return Err(Error::new(ErrorKind::Git, message));
        };
        let blob = |mode: &str, id: &str| {
            (mode != "000000").then(|| Blob {
                mode: mode.into(),
                id: id.into(),
            })
        };
        Ok(Self {
            path: path.into(),
            old: blob(old_mode, old_id),
            new: blob(new_mode, new_id),
        })
    }
}

impl Git {
    /// Returns the changes that lead from `from` to `to`. Each of them names a tree or a commit.
    pub fn diff_trees(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        if from == to {
            return Ok(Vec::new());
        }
        self.raw_diff(&[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
            from,
            to,
        ])
    }

    /// Returns the changes that lead from `commit` to the index.
    pub fn diff_index(&self, commit: &str) -> Result<Vec<FileChange>> {
        self.raw_diff(&["diff-index", "--cached", "-z", "--no-renames", commit])
    }

    fn raw_diff(&self, arguments: &[&str]) -> Result<Vec<FileChange>> {
        let listing = self.run(arguments)?;
        let fields: Vec<&str> = listing.split('\0').collect();
        fields
            .chunks_exact(2)
            .map(|entry| FileChange::parse(entry[0], entry[1]))
            .collect()
    }

    /// Returns an id for the patch from `from` to `to` that does not depend on its base. The patch
    /// has one line of context, which survives any rebase that had no conflict.
    ///
    /// `git patch-id` has the same purpose, but it ignores indentation before git 2.39, and it
    /// follows the attributes of the clone that it runs in.
    pub fn patch_id(&self, from: &str, to: &str) -> Result<String> {
        let arguments = [
            "diff-tree",
            "-p",
            "-U1",
            "--text",
            "--no-renames",
            "--diff-algorithm=myers",
            "--indent-heuristic",
            from,
            to,
        ];
        let git = self.clone().with_setting("diff.suppressBlankEmpty=false");
        let diff = git.expression(&arguments).stdin_null().stderr_null();
        diff.reader()
            .and_then(hash_patch)
            .cannot("run", "git diff-tree")
    }
}

fn hash_patch(patch: impl Read) -> std::io::Result<String> {
    let mut hasher = Sha256::new();
    for line in BufReader::new(patch).split(b'\n') {
        // Blob ids and line numbers depend on the base. Nothing else in a patch does.
        match line? {
            line if line.starts_with(b"index ") => continue,
            line if line.starts_with(b"@@") => hasher.update(b"@@"),
            line => hasher.update(line),
        }
        hasher.update(b"\n");
    }
    let hash = hasher.finalize();
    Ok(hash[..20]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}
