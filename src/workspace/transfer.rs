//! Moving an item's commits from its own work tree to its caller's. As with any commit, the branch moves last.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::ids::CommitId;
use crate::util::ids::TreeId;
use crate::util::json;
use crate::util::text;

/// An item's work. `commit` is empty if it made none, and `saved` if it left nothing uncommitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Delivery"))]
pub struct ItemResult {
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub base: Option<CommitId>,
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub commit: Option<CommitId>,
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub saved: Option<String>,
}

impl Workspace {
    pub fn deliver(&mut self, base: Option<&CommitId>) -> Result<ItemResult> {
        self.invalidate();
        self.work()?;
        let (head, files) = (self.require_base_commit()?.to_owned(), self.snapshot()?.raw);
        let commit = if Some(&head) == base {
            None
        } else {
            self.point("head", &head)?;
            Some(head.clone())
        };
        let is_own = |change: &FileChange| !self.state.baseline.leftovers.contains(&change.path);
        let saved = if self.indexed.changes(&head, &files)?.iter().any(is_own) {
            Some(self.save("left")?)
        } else {
            None
        };
        Ok(ItemResult {
            base: base.cloned(),
            commit,
            saved,
        })
    }

    /// The tree of `onto` with the change that `commit` made, or why there is none. No file is touched.
    pub fn replayed(&self, commit: &str, onto: &str) -> Result<Result<String, String>> {
        let (patch, git) = (
            self.own_file("replay.patch"),
            self.plain.with_index(&self.own_file("tree.index")),
        );
        git.read_into(
            &[
                "diff-tree",
                "-p",
                "--binary",
                "--full-index",
                "--no-renames",
                &format!("{commit}^"),
                commit,
            ],
            &patch,
        )?;
        git.write(&["read-tree", "--no-sparse-checkout", onto])?;
        let apply = [
            "apply",
            "--cached",
            "--3way",
            "--whitespace=nowarn",
            "--no-ignore-whitespace",
            &patch.to_string_lossy(),
        ];
        if let Err(problem) = git.write(&apply) {
            let unmerged = git.list(&["ls-files", "-z", "--unmerged"])?;
            let paths: BTreeSet<&str> = unmerged
                .iter()
                .filter_map(|entry| Some(entry.split_once('\t')?.1))
                .collect();
            let place = if paths.is_empty() {
                text::one_line(&problem.message)
            } else {
                text::list(paths, 8)
            };
            return Ok(Err(format!(
                "it conflicts with what has landed since it started: {place}"
            )));
        }
        let tree = git.write_tree()?;
        Ok(if git.changes(onto, &tree)?.is_empty() {
            Err("the same change has landed since it started".into())
        } else {
            Ok(tree)
        })
    }

    /// Makes the work what `commit`, a descendant of HEAD, would change.
    pub fn try_on(&mut self, name: &str, commit: &str) -> Result<()> {
        self.point(&format!("{name}-{}", &commit[..7]), commit)?;
        let wanted = self.plain.changes(self.require_base_commit()?, commit)?;
        let missing = self.missing(commit, &wanted)?;
        let is_expected = |change: &FileChange| {
            wanted
                .iter()
                .any(|want| (&want.path, &want.old) == (&change.path, &change.old))
        };
        let overwritten: Vec<&str> = missing
            .iter()
            .filter(|change| !is_expected(change))
            .map(|change| change.path.as_str())
            .collect();
        if !overwritten.is_empty() {
            let saved = self.save(name)?;
            self.log.warn(format!(
                "uncommitted {} had to make way, and is saved in {saved}",
                text::list(overwritten, 8)
            ))?;
        }
        self.rebase(|baseline| baseline.forget_leftovers(&wanted))?;
        self.check_out(&missing)
    }

    /// What the files lack of the `wanted` changes.
    fn missing(&mut self, commit: &str, wanted: &[FileChange]) -> Result<Vec<FileChange>> {
        let (files, paths): (_, BTreeSet<&String>) = (
            self.snapshot()?.raw,
            wanted.iter().map(|change| &change.path).collect(),
        );
        Ok(self
            .indexed
            .changes(&files, commit)?
            .into_iter()
            .filter(|change| paths.contains(&change.path))
            .collect())
    }

    /// If the work is exactly what `commit` changes: the work now, and the base once that has landed.
    pub fn match_work(&mut self, commit: &str) -> Result<Option<(TreeId, String)>> {
        self.invalidate();
        let work = self.work()?;
        let head = self.require_base_commit()?.to_owned();
        let wanted = self.plain.changes(&head, commit)?;
        let is_same = self.plain.is_ancestor(&head, commit)?
            && self
                .missing(commit, &wanted)?
                .iter()
                .all(|change| change.new.as_ref().is_some_and(|blob| blob.is_submodule()))
            && work
                .changes
                .iter()
                .all(|change| wanted.iter().any(|want| want.path == change.path));
        is_same
            .then(|| Ok((work.tree, self.overlay(self.base_tree(), &wanted)?)))
            .transpose()
    }
}
