//! Takes back the commits that a watched step made, and keeps their changes as work.

use super::saved_refs::{SavedRefs, unique_name};
use super::tracker::WorkTracker;
use crate::git::Head;
use crate::util::error::Result;
use crate::util::ids::CommitId;

const REFLOG_MESSAGE: &str = "loopcraft: fold a step's commits into the work";

/// Moves HEAD from `head` back to the baseline's, and leaves the files as they are. The commits are
/// saved first.
pub(super) fn undo_commits(
    tracker: &mut WorkTracker,
    refs: &SavedRefs,
    step: &str,
    head: &Head,
) -> Result<()> {
    let original = tracker.baseline().head.clone();
    if *head == original {
        return Ok(());
    }
    let mut message = format!(
        "the step moved HEAD to {head}, so it was put back to {original} \
         with the files kept as work"
    );
    let name = format!("{step}-commits");
    let save = |commit: &CommitId| refs.save_commit(&unique_name(&name, commit), commit);
    if let Some(commit) = &head.commit {
        let saved_as = save(commit)?;
        message += &format!("; its commits are saved in {saved_as} (`git branch NAME {saved_as}`)");
    }

    let git = tracker.layout.git();
    if let Some(branch) = &original.branch {
        let branch = format!("refs/heads/{branch}");
        // The step may have committed to this branch before it switched to another.
        let tip = git.try_run(&["rev-parse", "--verify", "--quiet", &branch])?;
        if let Some(tip) = tip.map(CommitId::new)
            && original.commit.as_ref() != Some(&tip)
        {
            let saved_as = save(&tip)?;
            if head.commit != Some(tip) {
                message += &format!(", and those on {branch} in {saved_as}");
            }
        }
        match &original.commit {
            Some(commit) => {
                git.run_mutation(&["update-ref", "-m", REFLOG_MESSAGE, &branch, commit])?
            }
            None => git.run_mutation(&["update-ref", "-d", &branch])?,
        };
        git.run_mutation(&["symbolic-ref", "HEAD", &branch])?;
    } else {
        let commit = original.require_commit()?;
        git.run_mutation(&[
            "update-ref",
            "--no-deref",
            "-m",
            REFLOG_MESSAGE,
            "HEAD",
            commit,
        ])?;
    }
    tracker.snapshots.update_head(|head| *head = original);
    tracker.journal.warn(message)
}
