//! Keeps trees and commits under `refs/loopcraft/`, from where the user can get them back.

use crate::git::{Git, Head};
use crate::util::error::Result;
use crate::util::ids::{CommitId, RunId, TreeId};

const IDENTITY_VARIABLES: [&str; 4] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];

/// Returns how the names of a run's refs start. An item's refs are under those of its run.
pub fn saved_refs_prefix(run_id: &str) -> String {
    format!("refs/loopcraft/{}/", run_id.replace('-', "/"))
}

/// Returns `name` with the start of a tree or commit `id` added, so that saving something else
/// under the same name does not replace it.
pub(super) fn unique_name(name: &str, id: &str) -> String {
    format!("{name}-{}", &id[..7])
}

/// Writes the refs of one run.
pub(super) struct SavedRefs {
    git: Git,
    prefix: String,
}

impl SavedRefs {
    pub fn new(git: &Git, run_id: &RunId) -> Self {
        Self {
            git: git.clone(),
            prefix: saved_refs_prefix(run_id),
        }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Saves `tree` as a commit on top of `parent`, and returns the full name of the ref.
    pub fn save_tree(&self, name: &str, tree: &TreeId, parent: &Head) -> Result<String> {
        let mut git = self.git.clone();
        for variable in IDENTITY_VARIABLES {
            git = git.with_env(variable, "loopcraft");
        }
        let message = format!("Saved by loopcraft: {name}");
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        if let Some(commit) = &parent.commit {
            arguments.extend(["-p", commit]);
        }
        self.save_commit(name, &CommitId::new(git.run_mutation(&arguments)?))
    }

    /// Points the ref `name` at `commit`, and returns the full name of the ref.
    pub fn save_commit(&self, name: &str, commit: &CommitId) -> Result<String> {
        let reference = format!("{}{name}", self.prefix);
        self.git.run_mutation(&["update-ref", &reference, commit])?;
        Ok(reference)
    }
}
