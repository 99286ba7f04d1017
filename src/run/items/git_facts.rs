//! Adds to items what only the repository knows: the size of each, and which are on the user's branch.

use super::model::{DiffSize, ItemState, RunItem, TreeChange};
use crate::git::Git;
use crate::language::definition::ITEM_TRAILER;
use crate::util::ids::CommitId;
use crate::util::json;
use crate::workspace::{PATCH_TRAILER, TrailerHistory};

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
/// cherry-pick, and has not reverted. `taken_as` gives the commit with which `take` brought an item.
pub fn mark_taken<'a>(
    git: &Git,
    base: &CommitId,
    items: &mut [RunItem],
    taken_as: impl Fn(usize) -> Option<&'a CommitId>,
) {
    // Git fails on a commit that it no longer has, and that is on no branch.
    let is_on_branch = |commit: &CommitId| git.is_ancestor(commit, "HEAD").unwrap_or(false);
    let history_of = |range: String| TrailerHistory::read(git, &range).unwrap_or_default();
    let gained = history_of(format!("{base}..HEAD"));
    for item in items {
        let key = json::to_text(&item.item["key"]);
        item.has_version_on_branch = gained.has(ITEM_TRAILER, &key);
        let Some(commits) = item
            .commits
            .as_ref()
            .filter(|_| item.result != ItemState::Rejected)
        else {
            continue;
        };
        let own = history_of(format!("{}..{}", commits.base, commits.commit));
        let patches = Vec::from_iter(own.values(PATCH_TRAILER));
        let has_patches =
            !patches.is_empty() && patches.iter().all(|patch| gained.has(PATCH_TRAILER, patch));
        let was_reverted = gained.has_lost(ITEM_TRAILER, &key)
            || patches
                .iter()
                .any(|patch| gained.has_lost(PATCH_TRAILER, patch));
        let was_brought =
            || taken_as(item.number).is_some_and(is_on_branch) || is_on_branch(&commits.commit);
        if has_patches || (!was_reverted && was_brought()) {
            item.result = ItemState::Taken;
            item.cause = None;
        }
    }
}
