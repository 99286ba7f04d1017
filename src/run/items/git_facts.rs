//! Adds to items what only the repository knows: the size of each, and which are on the user's branch.

use super::model::{DiffSize, ItemState, RunItem, TreeChange};
use crate::git::Git;
use crate::util::ids::CommitId;
use crate::workspace::{PATCH_TRAILER, trailer_values};

/// Returns `None` if git no longer has the change.
pub fn diff_size(git: &Git, change: &TreeChange) -> Option<DiffSize> {
    let TreeChange { base, tree } = change;
    let counts = git.run(&["diff-tree", "-r", "-M", "--numstat", base, tree, "--"]);
    let mut size = DiffSize::default();
    for line in counts.ok()?.lines() {
        // A binary file has dashes for its counts.
        let mut numbers = line
            .split('\t')
            .map(|count| count.parse::<u64>().unwrap_or(0));
        size.files += 1;
        size.added += numbers.next()?;
        size.removed += numbers.next()?;
    }
    Some(size)
}

/// Marks the items whose change HEAD has gained since `base`, whether by `take`, a merge or a
/// cherry-pick. `taken_as` gives the commit with which `take` brought an item.
pub fn mark_taken<'a>(
    git: &Git,
    base: &CommitId,
    items: &mut [RunItem],
    taken_as: impl Fn(usize) -> Option<&'a CommitId>,
) {
    // Git fails on a commit that it no longer has, and that is on no branch.
    let is_on_branch = |commit: &CommitId| git.is_ancestor(commit, "HEAD").unwrap_or(false);
    let patches_in = |range: String| trailer_values(git, &range, PATCH_TRAILER).unwrap_or_default();
    let gained = patches_in(format!("{base}..HEAD"));
    for item in items
        .iter_mut()
        .filter(|item| item.result != ItemState::Rejected)
    {
        let Some(commits) = &item.commits else {
            continue;
        };
        let has_same_patches = || {
            let own = patches_in(format!("{}..{}", commits.base, commits.commit));
            !own.is_empty() && own.is_subset(&gained)
        };
        if taken_as(item.number).is_some_and(is_on_branch)
            || is_on_branch(&commits.commit)
            || (!gained.is_empty() && has_same_patches())
        {
            item.result = ItemState::Taken;
            item.cause = None;
        }
    }
}
