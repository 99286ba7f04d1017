//! Comparing trees, and building new ones in an index.

use std::io::{BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

use super::{Git, null_terminated};
use crate::util::error::{Error, IoContext, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

impl Blob {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl FileChange {
    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            old: self.new.clone(),
            new: self.old.clone(),
        }
    }
}

impl Git {
    /// `from` and `to` are trees or commits.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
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

    /// How the index differs from a commit.
    pub fn staged(&self, commit: &str) -> Result<Vec<FileChange>> {
        self.raw_diff(&["diff-index", "--cached", "-z", "--no-renames", commit])
    }

    fn raw_diff(&self, arguments: &[&str]) -> Result<Vec<FileChange>> {
        let listing = self.read(arguments)?;
        let blob = |mode: &str, id: &str| {
            (mode != "000000").then(|| Blob {
                mode: mode.into(),
                id: id.into(),
            })
        };
        let change = |entry: &[&str]| match entry[0]
            .trim_start_matches(':')
            .split(' ')
            .collect::<Vec<_>>()[..]
        {
            [old_mode, new_mode, old_id, new_id, _] => Ok(FileChange {
                path: entry[1].into(),
                old: blob(old_mode, old_id),
                new: blob(new_mode, new_id),
            }),
            _ => Err(Error::untyped(format!(
                "cannot read this line from `git diff-tree`: {}",
                entry[0]
            ))),
        };
        listing
            .split('\0')
            .collect::<Vec<_>>()
            .chunks_exact(2)
            .map(change)
            .collect()
    }

    /// Sets each path in the index to its `new` side.
    pub fn stage(&self, changes: &[FileChange]) -> Result<()> {
        let removals = changes
            .iter()
            .filter(|change| change.new.is_none())
            .filter_map(|change| Some(format!("0 {}\t{}", change.old.as_ref()?.id, change.path)));
        let additions = changes.iter().filter_map(|change| {
            change
                .new
                .as_ref()
                .map(|blob| format!("{} {}\t{}", blob.mode, blob.id, change.path))
        });
        self.update_index(
            &["--add", "--replace", "-z", "--index-info"],
            removals.chain(additions),
        )
    }

    /// Sets each path in the index to what is on disk, even if it is ignored.
    pub fn stage_files<S: AsRef<str>>(&self, paths: impl IntoIterator<Item = S>) -> Result<()> {
        self.update_index(&["--add", "--remove", "--replace", "-z", "--stdin"], paths)
    }

    pub fn update_index<S: AsRef<str>>(
        &self,
        options: &[&str],
        lines: impl IntoIterator<Item = S>,
    ) -> Result<()> {
        let input = null_terminated(lines);
        if input.is_empty() {
            Ok(())
        } else {
            self.feed(&[&["update-index"], options].concat(), &input)
                .map(drop)
        }
    }

    pub fn write_tree(&self) -> Result<String> {
        // A partial clone does not hold every blob.
        self.write(&["write-tree", "--missing-ok"])
    }

    pub fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self
            .read(arguments)?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    /// The text of each named blob: empty for one that is missing or larger than `largest`.
    pub fn texts(&self, names: &[&str], largest: u64) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let read = || -> std::io::Result<Vec<String>> {
            let input: String = names
                .iter()
                .map(|name| format!("{}\n", name.replace('\n', " ")))
                .collect();
            let mut output = BufReader::new(
                self.expression(&["cat-file", "--batch"])
                    .stdin_bytes(super::path::to_bytes(&input))
                    .stderr_null()
                    .reader()?,
            );
            let mut texts = Vec::new();
            for _ in names {
                let (mut header, mut content) = (Vec::new(), Vec::new());
                output.read_until(b'\n', &mut header)?;
                let header = String::from_utf8_lossy(&header);
                if let Some(size) = header
                    .trim_end()
                    .rsplit(' ')
                    .next()
                    .and_then(|size| size.parse::<u64>().ok())
                {
                    let kept = if size <= largest && header.contains(" blob ") {
                        size
                    } else {
                        0
                    };
                    output.by_ref().take(kept).read_to_end(&mut content)?;
                    std::io::copy(
                        &mut output.by_ref().take(size - kept + 1),
                        &mut std::io::sink(),
                    )?;
                }
                texts.push(String::from_utf8_lossy(&content).into_owned());
            }
            output.read_to_end(&mut Vec::new())?;
            Ok(texts)
        };
        read().cannot("run", "git cat-file")
    }

    /// Names a change whatever its base. One line of context survives any rebase that had no conflict.
    ///
    /// `git patch-id` would do, but ignores indentation before git 2.39, and follows the clone's own attributes.
    pub fn patch_id(&self, from: &str, to: &str) -> Result<String> {
        let diff = [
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
        let hash = || -> std::io::Result<String> {
            let patch = self
                .clone()
                .with_setting("diff.suppressBlankEmpty=false")
                .expression(&diff)
                .stdin_null()
                .stderr_null()
                .reader()?;
            let mut hasher = Sha256::new();
            for line in BufReader::new(patch).split(b'\n') {
                // Blob ids and line numbers depend on the base; nothing else in a patch does.
                match line? {
                    line if line.starts_with(b"index ") => continue,
                    line if line.starts_with(b"@@") => hasher.update(b"@@"),
                    line => hasher.update(line),
                }
                hasher.update(b"\n");
            }
            Ok(hasher.finalize()[..20]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect())
        };
        hash().cannot("run", "git diff-tree")
    }
}
