//! Keeps trees and commits under `refs/loopcraft/`, from where the user can get them back.

use std::rc::Rc;

use super::layout::WorkspaceLayout;
use crate::git::Head;
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};

/// The name of the ref of the files as they were when the run began.
pub(super) const BASE_REF: &str = "base";
/// The start of the name of a ref that holds something of the user's.
pub(super) const USERS_REF: &str = "yours";
/// The start of the name of a ref that holds versions from the user's index.
pub(super) const STAGED_REF: &str = "staged";
/// A command that restores files names this many at most.
const MAX_PATHS_IN_COMMAND: usize = 8;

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
    layout: Rc<WorkspaceLayout>,
    prefix: String,
}

impl SavedRefs {
    pub fn new(layout: Rc<WorkspaceLayout>) -> Self {
        Self {
            prefix: saved_refs_prefix(layout.run_id()),
            layout,
        }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Saves `tree` as a commit on top of `parent`, and returns the full name of the ref.
    pub fn save_tree(&self, name: &str, tree: &TreeId, parent: &Head) -> Result<String> {
        let mut git = self.layout.git().clone();
        for variable in IDENTITY_VARIABLES {
            git = git.with_env(variable, "loopcraft");
        }
        let message = format!("Saved by loopcraft: {name}");
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        if let Some(commit) = &parent.commit {
            arguments.extend(["-p", commit]);
        }
        let objects = &self.layout.objects;
        objects.retry(|| self.point(name, &git.run_mutation(&arguments)?))
    }

    /// Points the ref `name` at `commit`, and returns the full name of the ref.
    pub fn save_commit(&self, name: &str, commit: &CommitId) -> Result<String> {
        self.layout.objects.retry(|| self.point(name, commit))
    }

    fn point(&self, name: &str, id: &str) -> Result<String> {
        let reference = format!("{}{name}", self.prefix);
        self.layout.objects.point(&reference, id)?;
        Ok(reference)
    }

    /// Says where the files at `paths` are saved, with the command that gets them back.
    pub fn describe<S: AsRef<str>>(&self, reference: &str, paths: &[S]) -> String {
        let git = match self.layout.repo() {
            Some(_) => "git".to_owned(),
            None => format!(
                "git --git-dir={} --work-tree={}",
                quote(&self.layout.common_dir().to_string_lossy()),
                quote(&self.layout.top().to_string_lossy())
            ),
        };
        let command = if (1..=MAX_PATHS_IN_COMMAND).contains(&paths.len()) {
            let from_top = |path: &S| quote(&format!(":/{}", path.as_ref()));
            let paths: Vec<String> = paths.iter().map(from_top).collect();
            format!("{git} restore --source={reference} {}", paths.join(" "))
        } else {
            format!("{git} worktree add --detach ../saved {reference}")
        };
        format!("saved in {reference} (`{command}`)")
    }
}

/// Quotes a word for a command that the user is to paste into a shell.
pub(super) fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
