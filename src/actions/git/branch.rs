//! The `git.branch` action.

use super::commits::{resolve_commit, verified_score};
use super::remote::GitRemote;
use crate::actions::prelude::*;
use crate::git::{self, Git};
use crate::util::ids::CommitId;
use crate::util::json;

action_arguments! {
    struct GitBranch {
        /// Any text. It is made into a valid name, which gets a number if it is taken.
        name: String,
        commit: String,
    }
}

action_data! {
    struct GitBranchData {
        /// The name that the branch was given.
        name: String,
        sha: CommitId,
        /// The score in the commit's `Loop-Verified` trailer.
        #[serde(with = "json::empty_as_none")]
        verified: Option<String>,
    }
}

impl ActionDefinition for GitBranch {
    type Data = GitBranchData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>("git.branch", "Makes a new branch at a commit.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let git = context.workspace()?.git().clone();
        let commit = resolve_commit(&git, &self.commit)?;
        let listing = list_branches(context, &git)?;
        // A branch that is already at the commit is not taken: this step made it before a crash.
        let taken: Vec<&str> = listing
            .lines()
            .filter_map(|line| line.split_once("\trefs/heads/"))
            .filter(|(tip, _)| *tip != commit.as_str())
            .map(|(_, name)| name)
            .collect();
        let name = git::unused_branch_name(&valid_branch_name(&self.name), 2, &taken);
        if !git.has_branch(&name)? {
            git.run_mutation(&["branch", "--no-track", &name, &commit])?;
        }
        let verified = verified_score(&git, &commit)?;
        let result = ActionResult::ok().with_reason(&name);
        Ok(result.with_data(GitBranchData {
            name,
            sha: commit,
            verified,
        }))
    }
}

register_action!(GitBranch);

/// Returns a line for each branch, with its commit, a tab and its ref. The remote's branches are
/// included if it can be reached.
fn list_branches(context: &mut StepContext, git: &Git) -> OrFail<String> {
    let local = git.run(&[
        "for-each-ref",
        "--format=%(objectname)\t%(refname)",
        "refs/heads",
    ])?;
    let Some(remote) = GitRemote::find(git)? else {
        return Ok(local);
    };
    match remote.run(context, &["ls-remote", "--heads"], &[]) {
        Ok(on_remote) => Ok(format!("{local}\n{on_remote}")),
        Err(ActionFailure::Fail(_)) => Ok(local),
        Err(halt) => Err(halt),
    }
}

/// Turns any text into a name that git accepts. The first slash is kept if a word precedes it.
fn valid_branch_name(wanted: &str) -> String {
    let (folder, name) = wanted.split_once('/').unwrap_or(("", wanted));
    let folder = join_words(folder);
    let mut name = join_words(name);
    if name.is_empty() {
        name = "item".into();
    }
    if folder.is_empty() {
        name
    } else {
        format!("{folder}/{name}")
    }
}

/// Joins the words of `text` with dashes, and keeps the first 60 characters.
fn join_words(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-").chars().take(60).collect()
}
