//! Deals with the branches, tags and stash entries that changed during a step.
//!
//! A change that the step is known to have made is undone. A change that was made in another work
//! tree is left alone. Any other change is left too, with the old value saved and a warning.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::file_times::changed_since;
use super::saved_refs::{SavedRefs, USERS_REF, quote, unique_name};
use super::shared_refs::{SharedRefs, StashEntry};
use super::stashed_changes::remove_stashed_changes;
use super::tracker::WorkTracker;
use crate::git::{FileChange, Git};
use crate::util::error::Result;
use crate::util::ids::CommitId;
use crate::util::{files, text};

/// Compares the shared refs with those from before the step that began at `since`.
pub(super) struct RefReview<'a> {
    pub tracker: &'a WorkTracker,
    pub saved: &'a SavedRefs,
    pub since: SystemTime,
    /// Whether the user may have worked in this very work tree meanwhile.
    pub may_be_users: bool,
}

impl RefReview<'_> {
    /// Returns the changes that would take a popped stash out of the step's `changes` again.
    pub fn review(
        &self,
        before: &SharedRefs,
        now: &SharedRefs,
        changes: &[FileChange],
    ) -> Result<Vec<FileChange>> {
        let own_branch = self.own_branch().map(|name| format!("refs/heads/{name}"));
        for (name, old) in &before.tips {
            let new = now.tips.get(name);
            if new != Some(old) && Some(name) != own_branch.as_ref() {
                self.review_ref(name, old, new)?;
            }
        }
        let added = now
            .tips
            .keys()
            .filter(|name| !before.tips.contains_key(*name));
        let added: Vec<&String> = added
            .filter(|name| Some(*name) != own_branch.as_ref())
            .collect();
        if !added.is_empty() && self.is_alone() {
            self.warn(format!(
                "a step made {}, which was left",
                text::list(added, 8)
            ))?;
        }

        for entry in now.stash.iter().filter(|entry| !has_entry(before, entry)) {
            self.review_new_stash(entry)?;
        }
        let mut corrections = Vec::new();
        for entry in before
            .stash
            .iter()
            .rev()
            .filter(|entry| !has_entry(now, entry))
        {
            corrections.extend(self.review_dropped_stash(entry, changes)?);
        }
        Ok(corrections)
    }

    fn review_ref(&self, name: &str, old: &str, new: Option<&String>) -> Result<()> {
        let git = self.tracker.layout.git();
        let top = self.tracker.layout.top();
        let mut is_by_step = self.is_alone();
        let mut what = "was deleted or renamed".to_owned();
        if let Some(new) = new {
            for other in git.work_trees()?.iter().filter(|other| *other != top) {
                if self.was_checked_out(other, new) {
                    return Ok(());
                }
            }
            is_by_step |= !self.may_be_users && self.was_checked_out(top, new);
            what = format!("was moved to {}", CommitId::new(new).short());
        }
        let expected = new.map_or("", String::as_str);
        let saved_as = self.save(old)?;
        let saved_new = new.map(|id| self.save(id)).transpose()?;
        if is_by_step && git.try_run(&["update-ref", name, old, expected])?.is_some() {
            let again = match saved_new {
                Some(saved) => format!("`git update-ref {} {saved}`", quote(name)),
                None => format!("`git update-ref -d {}`", quote(name)),
            };
            return self.warn(format!(
                "{name} {what} during a step, and was put back; if you did that, repeat it with {again}"
            ));
        }
        self.warn(format!(
            "{name} {what} during a step, and nothing shows who did it; \
             `git update-ref {} {saved_as}` puts it back",
            quote(name)
        ))
    }

    fn review_new_stash(&self, entry: &StashEntry) -> Result<()> {
        let names_branch = |branch: &str| entry.message.contains(&format!("n {branch}: "));
        if !self.own_branch().is_some_and(names_branch) {
            return Ok(());
        }
        self.warn(format!(
            "a step left an entry in the stash; `git stash show -p {}` shows it",
            self.save(&entry.id)?
        ))
    }

    fn review_dropped_stash(
        &self,
        entry: &StashEntry,
        changes: &[FileChange],
    ) -> Result<Vec<FileChange>> {
        let saved_as = self.save(&entry.id)?;
        let name = text::subject_line(&text::printable(&entry.message));
        let mut corrections = Vec::new();
        if !self.may_be_users {
            corrections = remove_stashed_changes(&self.tracker.layout, &entry.id, changes)?;
        }
        if corrections.is_empty() && !self.is_alone() {
            self.warn(format!(
                "your stash \"{name}\" was popped or dropped during a step, and nothing shows who did it; \
                 `git stash store -m {} {saved_as}` puts it back",
 quote(&name.replace('`', "'"))
            ))?;
            return Ok(corrections);
        }
        let store = ["stash", "store", "-m", &entry.message, &entry.id];
        self.tracker.layout.git().run_mutation(&store)?;
        let mut message = format!("a step took your stash \"{name}\", so it was put back");
        if !corrections.is_empty() {
            let paths = text::list(corrections.iter().map(|change| &change.path), 8);
            message += &format!(", and its changes were taken out of {paths}");
        }
        self.warn(message)?;
        Ok(corrections)
    }

    /// Returns whether the step is the only one that can have changed a ref: it works in the user's
    /// own checkout, and git has not been used in any other work tree meanwhile.
    fn is_alone(&self) -> bool {
        let layout = &self.tracker.layout;
        let others = layout.common_dir().join("worktrees");
        let is_used = |folder: &Path| folder.exists() && changed_since(folder, self.since);
        !self.may_be_users
            && !layout.is_linked_worktree()
            && !is_used(&others)
            && !files::list_folder(&others)
                .iter()
                .any(|folder| is_used(folder))
    }

    /// Returns whether the HEAD of `work_tree` has moved to `commit` since the step began.
    fn was_checked_out(&self, work_tree: &Path, commit: &str) -> bool {
        let start = self.since.duration_since(UNIX_EPOCH).unwrap_or_default();
        let log = [
            "log",
            "-g",
            "-200",
            "--no-show-signature",
            "--date=unix",
            "--format=%H %gd",
        ];
        let listing = Git::at(work_tree).run(&log).unwrap_or_default();
        let time_of_move = |line: &str| {
            let time = line.strip_prefix(commit)?.strip_prefix(" HEAD@{")?;
            time.strip_suffix('}')?.parse::<u64>().ok()
        };
        listing
            .lines()
            .filter_map(time_of_move)
            .any(|time| time >= start.as_secs())
    }

    fn own_branch(&self) -> Option<&str> {
        self.tracker.baseline().head.branch.as_deref()
    }

    /// Returns a ref for the object, or its bare id if `git gc` has already removed it.
    fn save(&self, id: &str) -> Result<String> {
        if self
            .tracker
            .layout
            .git()
            .try_run(&["cat-file", "-e", id])?
            .is_none()
        {
            return Ok(id.to_owned());
        }
        self.saved
            .save_commit(&unique_name(USERS_REF, id), &CommitId::new(id))
    }

    fn warn(&self, message: String) -> Result<()> {
        self.tracker.journal.warn(message)
    }
}

fn has_entry(refs: &SharedRefs, entry: &StashEntry) -> bool {
    refs.stash.iter().any(|other| other.id == entry.id)
}
