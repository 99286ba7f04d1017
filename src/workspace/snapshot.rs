//! Taking the files as a git tree, through an index of the run's own.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use super::log::Baseline;
use super::rules::SCRATCH_MARKERS;
use super::{PathRules, Workspace};
use crate::git::{FileChange, Head};
use crate::memory::Vault;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::util::ids::TreeId;

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// Every file that is not ignored or scratch.
    pub raw: String,
    pub head: Head,
    /// What the snapshot left out; a folder ends in `/`.
    pub ignored: Vec<String>,
    /// Folders left out only because of a marker file in them.
    pub caches: Vec<String>,
    /// Nested repositories and dirty submodules, whose content no tree of ours holds.
    pub opaque: BTreeSet<String>,
    work: Option<PendingChanges>,
}

#[derive(Debug, Clone)]
pub struct PendingChanges {
    /// The base with `changes` applied.
    pub tree: TreeId,
    pub changes: Vec<FileChange>,
}

impl Snapshot {
    pub fn forget_work(&mut self) {
        self.work = None;
    }
}

impl Workspace {
    /// Takes the files as they are now as the base.
    pub fn begin(&mut self) -> Result<()> {
        self.reset_index()?;
        let Snapshot {
            raw, head, opaque, ..
        } = self.snapshot()?;
        self.save_tree(&raw, "base", &head)?;
        self.rebase(|baseline| {
            *baseline = Baseline {
                head,
                tree: raw,
                opaque,
                began: jiff::Timestamp::now(),
                ..Baseline::default()
            }
        })
    }

    /// Starts from the user's index, for its knowledge of what is tracked and unchanged, without its blind spots.
    pub fn reset_index(&mut self) -> Result<()> {
        let index = self.own_file("index");
        files::remove_if_present(&index)?;
        self.present = None;
        if let Some(own) = self
            .place
            .repo
            .as_ref()
            .map(|repo| repo.git_dir.join("index"))
            .filter(|own| own.exists())
        {
            copy_index(&own, &index)?;
            let entries = self.indexed.list(&["ls-files", "-v", "-z"])?;
            let tagged = |is_wanted: fn(&str) -> bool| {
                entries
                    .iter()
                    .filter_map(|entry| entry.split_once(' '))
                    .filter(move |(tag, _)| is_wanted(tag))
                    .map(|(_, path)| path)
            };
            self.indexed.update_index(
                &["--no-assume-unchanged", "-z", "--stdin"],
                tagged(|tag| tag.chars().all(char::is_lowercase)),
            )?;
            let skipped = tagged(|tag| tag.eq_ignore_ascii_case("s"));
            self.indexed.update_index(
                &["--no-skip-worktree", "-z", "--stdin"],
                skipped.filter(|path| self.file(path).symlink_metadata().is_ok()),
            )?;
        }
        self.indexed.stage_files(&self.state.baseline.exposed)
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        if let Some(present) = self.present.as_ref().filter(|_| self.is_fresh) {
            return Ok(present.clone());
        }
        if self.present.is_none() && self.place.repo.is_some() && !self.own_file("index").exists() {
            self.reset_index()?;
        }
        // Git fails on, or cuts short, a file that an item or another run replaces as it is read.
        let _still = Vault::of(&self.place.root).and_then(|vault| vault.hold_still());
        let status = self.indexed.status()?;
        let (mut ignored, mut opaque) =
            (status.ignored, BTreeSet::from_iter(status.dirty_submodules));
        // A file that became a folder has to leave the index before git will list what is in the folder.
        let is_folder = |path: &String| {
            self.file(path)
                .symlink_metadata()
                .is_ok_and(|found| found.is_dir())
                && !self.file(path).join(".git").exists()
        };
        let modified = status
            .modified
            .into_iter()
            .filter(|path| !self.rules.is_named_scratch(path));
        let (displaced, mut changed): (Vec<String>, Vec<String>) =
            modified.partition(|path| is_folder(path) || self.is_behind_link(path));
        self.indexed
            .update_index(&["--force-remove", "-z", "--stdin"], &displaced)?;
        let mut caches = Vec::new();
        let folders = displaced
            .iter()
            .filter(|path| !self.is_behind_link(path))
            .map(|path| format!("{path}/"));
        let (repositories, files): (Vec<String>, Vec<String>) = self
            .untracked_files(
                status.untracked.into_iter().chain(folders).collect(),
                &mut ignored,
                &mut caches,
            )?
            .into_iter()
            .partition(|path| path.ends_with('/'));
        opaque.extend(repositories);
        changed.extend(files);
        let earlier = self
            .present
            .take()
            .filter(|_| changed.is_empty() && displaced.is_empty());
        self.indexed.stage_files(&changed)?;
        let (raw, work) = match earlier {
            Some(earlier) => (earlier.raw, earlier.work),
            None => (self.indexed.write_tree()?, None),
        };
        self.is_fresh = true;
        Ok(self
            .present
            .insert(Snapshot {
                raw,
                head: status.head,
                ignored,
                caches,
                opaque,
                work,
            })
            .clone())
    }

    fn is_behind_link(&self, path: &str) -> bool {
        path.match_indices('/')
            .any(|(slash, _)| self.file(&path[..slash]).is_symlink())
    }

    /// Opens untracked folders, and moves what is scratch to `ignored`. A nested repository stays a folder.
    fn untracked_files(
        &self,
        entries: Vec<String>,
        ignored: &mut Vec<String>,
        marked: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let (scratch, kept): (Vec<String>, Vec<String>) =
            entries.into_iter().partition(|path| self.is_scratch(path));
        let (folders, mut found): (Vec<String>, Vec<String>) =
            kept.into_iter().partition(|path| path.ends_with('/'));
        marked.extend(
            scratch
                .iter()
                .filter(|path| !self.rules.is_scratch(path))
                .cloned(),
        );
        ignored.extend(scratch);
        for some in folders.chunks(200) {
            let arguments = [
                "--literal-pathspecs",
                "ls-files",
                "-z",
                "--others",
                "--exclude-standard",
                "--",
            ]
            .into_iter()
            .chain(some.iter().map(String::as_str));
            let inside = self.indexed.list(&arguments.collect::<Vec<_>>())?;
            let caches: Vec<&str> = inside
                .iter()
                .filter_map(|path| {
                    SCRATCH_MARKERS
                        .iter()
                        .find_map(|marker| path.strip_suffix(marker))
                })
                .filter(|folder| folder.ends_with('/'))
                .collect();
            marked.extend(
                caches
                    .iter()
                    .filter(|folder| !self.rules.is_scratch(folder))
                    .map(|folder| folder.to_string()),
            );
            found.extend(
                inside
                    .iter()
                    .filter(|path| {
                        !self.rules.is_scratch(path)
                            && !caches.iter().any(|cache| path.starts_with(cache))
                    })
                    .cloned(),
            );
        }
        Ok(found)
    }

    /// For an entry that git does not track.
    pub fn is_scratch(&self, path: &str) -> bool {
        self.rules.is_scratch(path)
            || (path.ends_with('/')
                && SCRATCH_MARKERS
                    .iter()
                    .any(|marker| self.file(path).join(marker).exists()))
    }

    /// The present work. HEAD may have moved forward since the last look, but in no other way.
    pub fn work(&mut self) -> Result<PendingChanges> {
        let head = self.snapshot()?.head;
        self.reconcile(head)?;
        self.work_as_it_stands()
    }

    pub fn work_as_it_stands(&mut self) -> Result<PendingChanges> {
        let present = self.snapshot()?;
        if let Some(work) = present.work {
            return Ok(work);
        }
        let baseline = &self.state.baseline;
        let is_work = |change: &FileChange| self.is_work(&self.rules, &change.path);
        let (changes, rest): (Vec<FileChange>, Vec<FileChange>) = self
            .indexed
            .changes(&baseline.tree, &present.raw)?
            .into_iter()
            .partition(is_work);
        let tree = if rest.is_empty() {
            present.raw
        } else {
            self.overlay(&baseline.tree, &changes)?
        };
        let work = PendingChanges {
            tree: TreeId::new(tree),
            changes,
        };
        self.present
            .iter_mut()
            .for_each(|present| present.work = Some(work.clone()));
        Ok(work)
    }

    pub fn is_work(&self, rules: &PathRules, path: &str) -> bool {
        !rules.is_kept(path)
            && !rules.is_named_scratch(path)
            && !self.state.baseline.leftovers.contains(path)
    }

    /// Whether the work differs from what it was when the named step was first watched.
    pub fn has_changed_since(&mut self, step: &str) -> Result<bool> {
        let Some((_, before)) = self
            .state
            .step_start
            .clone()
            .filter(|(name, _)| name == step)
        else {
            return Ok(false);
        };
        let now = self.snapshot()?.raw;
        Ok(self
            .indexed
            .changes(&before, &now)?
            .iter()
            .any(|change| self.is_work(&self.rules, &change.path)))
    }

    pub fn overlay(&self, tree: &str, changes: &[FileChange]) -> Result<String> {
        if changes.is_empty() {
            return Ok(tree.to_owned());
        }
        let git = self.plain.with_index(&self.own_file("tree.index"));
        git.write(&["read-tree", "--no-sparse-checkout", tree])?;
        git.stage(changes)?;
        git.write_tree()
    }

    /// Writes the work as a patch. The base's attributes apply, so the work cannot mark itself as binary.
    pub fn write_diff(&self, changes_to: &str, file: &Path) -> Result<()> {
        let base = self.base_tree();
        self.plain
            .clone()
            .with_env("GIT_ATTR_SOURCE", base)
            .read_into(&["diff-tree", "-p", "-M", base, changes_to], file)
    }

    fn reconcile(&mut self, head: Head) -> Result<()> {
        let was = self.state.baseline.head.clone();
        if head == was {
            return Ok(());
        }
        let is_forward = match (&was.commit, &head.commit) {
            (Some(old), Some(new)) => self.plain.is_ancestor(old, new)?,
            (old, _) => old.is_none(),
        };
        if !is_forward || head.branch != was.branch {
            let message = format!(
                "the branch has moved other than forward: the run left {was}, and now it is {head}"
            );
            return Err(Error::untyped(message).hint("Put it back to resume, or start a new run."));
        }
        self.log.notice(format!(
            "the branch moved forward to {head}; those commits are now part of the base"
        ))?;
        self.adopt(head)
    }

    /// After a command of the workflow's own, which may do to the branch what it likes.
    pub fn follow_head(&mut self) -> Result<()> {
        self.invalidate();
        let head = self.head.head(&self.plain)?;
        if head == self.state.baseline.head {
            Ok(())
        } else {
            self.adopt(head)
        }
    }

    fn adopt(&mut self, head: Head) -> Result<()> {
        let moved = self.plain.changes(
            &self.tree_of(&self.state.baseline.head)?,
            &self.tree_of(&head)?,
        )?;
        let tree = self.overlay(self.base_tree(), &moved)?;
        self.reset_index()?;
        self.rebase(|baseline| {
            baseline.forget_leftovers(&moved);
            (baseline.head, baseline.tree) = (head, tree);
        })
    }

    fn tree_of(&self, head: &Head) -> Result<String> {
        head.commit
            .as_deref()
            .map(str::to_owned)
            .map_or_else(|| self.plain.write(&["mktree"]), Ok)
    }
}

/// Git trusts an entry only if its file is older than the index, so the copy keeps the time.
pub fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let modified = from.metadata()?.modified()?;
        std::fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(modified)
    };
    copy().cannot("copy", from)
}
