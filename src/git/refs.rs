//! Asks about branches and other refs, and finds names for new branches.

use super::command::Git;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;

impl Git {
    /// Returns whether `ancestor` is in the history of `descendant`. Each may be any revision.
    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool> {
        let answer = self.try_run(&["merge-base", "--is-ancestor", ancestor, descendant])?;
        Ok(answer.is_some())
    }

    /// Returns the commit that a revision from a workflow names.
    pub fn resolve_commit(&self, revision: &str) -> Result<CommitId> {
        let commit = format!("{revision}^{{commit}}");
        let found = self.try_run(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])?;
        found
            .map(CommitId::new)
            .ok_or_else(|| Error::new(ErrorKind::Workflow, format!("`{revision}` is not a commit")))
    }

    pub fn has_branch(&self, branch: &str) -> Result<bool> {
        let reference = format!("refs/heads/{branch}");
        let answer = self.try_run(&["show-ref", "--verify", "--quiet", &reference])?;
        Ok(answer.is_some())
    }

    /// Returns the full name of every ref under `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let listing = self.run(&["for-each-ref", "--format=%(refname)", prefix])?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Deletes every ref that is one of `names`, or is under one of them.
    pub fn delete_refs(&self, names: &[&str]) -> Result<()> {
        // With no name, git would list every ref.
        if names.is_empty() {
            return Ok(());
        }
        let arguments = [&["for-each-ref", "--format=delete %(refname)"], names].concat();
        let listing = self.run(&arguments)?;
        let deletions: String = listing.lines().map(|line| format!("{line}\n")).collect();
        self.run_mutation_with_input(&["update-ref", "--stdin"], &deletions)?;
        Ok(())
    }
}

pub fn is_valid_branch_name(name: &str) -> bool {
    !name.starts_with('-')
        && !name.contains('\0')
        && git2::Reference::is_valid_name(&format!("refs/heads/{name}"))
}

/// Returns a name that git can give to a new branch when the branches `taken` exist. It is
/// `wanted` if that is possible, and otherwise has a number added, from `first_number` on.
pub fn unused_branch_name(wanted: &str, first_number: u64, taken: &[&str]) -> String {
    // Git cannot have both a branch `a` and a branch `a/b`.
    let is_inside = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let stem = if taken.iter().any(|other| is_inside(wanted, other)) {
        wanted.replace('/', "-")
    } else {
        wanted.to_owned()
    };
    let is_taken = |name: &str| {
        taken
            .iter()
            .any(|other| *other == name || is_inside(other, name))
    };
    let mut name = stem.clone();
    let mut number = first_number;
    while is_taken(&name) {
        name = format!("{stem}-{number}");
        number += 1;
    }
    name
}
