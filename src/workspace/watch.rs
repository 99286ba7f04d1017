//! Watching a step: what it changed, and undoing what it had no right to.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::log::{Watch, WorkEvent};
use super::rules::{PathRules, Protection};
use super::snapshot::Snapshot;
use super::untracked_backup::{self, UntrackedBackup};
use crate::git::{FileChange, Head};
use crate::machine::PathGlobs;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Stance"))]
#[serde(rename_all = "snake_case")]
pub enum WritePolicy {
    /// An agent: what it changes is work.
    Edit,
    /// A live session: an agent that may also write the hand-off.
    Session,
    /// A session that has been let go, so that a change may as well be the user's own.
    Shared,
    /// A command with `protect`. Like any command of the workflow's own, it may keep records.
    Command,
    /// A check runs code that an agent wrote. It may rewrite the work, but its new files are not work.
    Check,
    /// Everything it changes is undone.
    Readonly,
}

pub struct StepChanges {
    pub work: TreeId,
    /// Files of the work that the step changed, whether or not that was then undone.
    pub changed: Vec<String>,
    /// Those of them that were there before it.
    pub rewrote: Vec<String>,
    /// It was read-only, and something had to be put back.
    pub was_undone: bool,
    /// Protected files that it changed, which fails it.
    pub tampered: Vec<String>,
    /// Changes to HEAD or to git's hooks and settings that may be the user's, and so were left as they are.
    pub unattributed: Vec<String>,
    /// Where what it left was saved.
    pub saved_as: Option<String>,
}

impl WritePolicy {
    fn edits(self) -> bool {
        matches!(self, Self::Edit | Self::Session | Self::Shared)
    }
}

/// After a crash, the user may have been at the files already.
#[derive(Clone, Copy, Default)]
pub struct KeepUserChanges {
    /// Set-up files changed after this moment are the user's.
    pub setup_since: Option<SystemTime>,
    /// HEAD and the index may be the user's doing.
    pub git_state: bool,
}

#[derive(PartialEq)]
enum Ruling {
    Keep,
    /// Undone and reported.
    Undo,
    /// Undone, and the step fails.
    Tampered,
}

impl Watch {
    fn ruling(&self, rules: &PathRules, path: &str) -> Ruling {
        if self.shares_vault && rules.is_vault(path) {
            Ruling::Keep
        } else {
            rule(self.stance, rules, path)
        }
    }
}

fn rule(stance: WritePolicy, rules: &PathRules, path: &str) -> Ruling {
    match (stance, rules.protection(path)) {
        (WritePolicy::Session, None) if rules.is_handoff(path) => Ruling::Keep,
        (WritePolicy::Shared | WritePolicy::Check, None) if rules.is_vault(path) => Ruling::Keep,
        (WritePolicy::Session | WritePolicy::Shared, _) => rule(WritePolicy::Edit, rules, path),
        (WritePolicy::Check, Some(Protection::Setup)) => Ruling::Undo,
        (WritePolicy::Edit | WritePolicy::Command | WritePolicy::Check, Some(_)) => {
            Ruling::Tampered
        }
        (WritePolicy::Readonly, _) => Ruling::Undo,
        (WritePolicy::Edit | WritePolicy::Check, None) if rules.is_kept(path) => Ruling::Undo,
        _ => Ruling::Keep,
    }
}

struct GitSettled {
    present: Snapshot,
    undone: Vec<String>,
    unattributed: Vec<String>,
}

impl Workspace {
    pub fn rules_for(&self, paths: &PathGlobs) -> Result<PathRules> {
        if *paths == self.rules.paths {
            Ok(self.rules.clone())
        } else {
            PathRules::new(
                &self.top,
                &self.place.root,
                paths,
                &self.place.protect,
                &self.place.definition,
            )
        }
    }

    /// Call before the step starts, and `settle` after it, however it ended.
    pub fn start_watch(
        &mut self,
        name: &str,
        stance: WritePolicy,
        protect: &[String],
    ) -> Result<()> {
        self.work()?;
        let present = self.snapshot()?;
        let mut paths = self.rules.paths.clone();
        paths.protect.extend_from_slice(protect);
        let since = UntrackedBackup::copy(self, &self.rules_for(&paths)?, &present.ignored)?;
        self.record(WorkEvent::Watching(Watch {
            name: name.to_owned(),
            stance,
            before: present.raw,
            since,
            paths,
            shares_vault: self.shares_vault,
        }))
    }

    pub fn finish_watch(&mut self) -> Result<StepChanges> {
        self.finish_watch_keeping(KeepUserChanges::default())
    }

    pub fn finish_watch_keeping(&mut self, spare: KeepUserChanges) -> Result<StepChanges> {
        let Some(watch) = self.state.watch.clone().filter(|_| self.state.is_watching) else {
            return Ok(StepChanges {
                work: self.work()?.tree,
                changed: Vec::new(),
                rewrote: Vec::new(),
                was_undone: false,
                tampered: Vec::new(),
                saved_as: None,
                unattributed: Vec::new(),
            });
        };
        self.invalidate();
        let rules = self.rules_for(&watch.paths)?;
        let outside = UntrackedBackup::recall(self, &watch.name);
        let GitSettled {
            present,
            mut undone,
            unattributed,
        } = self.settle_git(&watch, &outside, spare.git_state)?;

        let top = self.top.clone();
        let is_users = |path: &str| {
            let is_setup = untracked_backup::is_elsewhere(path)
                || rules.protection(path) == Some(Protection::Setup);
            is_setup
                && spare.setup_since.is_some_and(|since| {
                    untracked_backup::changed_after(&top.join(crate::git::to_os(path)), since)
                })
        };
        let mut changes = self.indexed.changes(&watch.before, &present.raw)?;
        changes.retain(|change| !is_users(&change.path));
        let changes = self.without_uncovered(&watch, &outside, changes)?;
        let (kept, reverted): (Vec<&FileChange>, Vec<&FileChange>) = changes
            .iter()
            .partition(|change| watch.ruling(&rules, &change.path) == Ruling::Keep);
        let must_save = !reverted.is_empty() || (watch.stance.edits() && !kept.is_empty());
        let saved_as = must_save.then(|| self.save(&watch.name)).transpose()?;
        self.check_out(
            &reverted
                .iter()
                .map(|change| change.reversed())
                .collect::<Vec<_>>(),
        )?;
        // A file that was just put back is not a new one, though a rule of the step's may have had it ignored.
        let is_guarded = |path: &str| {
            !is_users(path)
                && reverted
                    .iter()
                    .all(|change| change.path != path || change.old.is_none())
                && (untracked_backup::is_elsewhere(path)
                    || watch.ruling(&rules, path) != Ruling::Keep)
        };
        let unseen = outside.restore_ignored(self, &rules, &present.ignored, is_guarded)?;
        if !unseen.is_empty() {
            self.invalidate();
        }

        self.sort_leftovers(&watch, &kept)?;
        let counted = if watch.stance == WritePolicy::Readonly {
            &reverted
        } else {
            &kept
        };
        let work = || {
            counted
                .iter()
                .filter(|change| self.is_work(&rules, &change.path))
        };
        let changed = work().map(|change| change.path.clone()).collect();
        let rewrote = work()
            .filter(|change| change.old.is_some())
            .map(|change| change.path.clone())
            .collect();

        let is_tampering = |path: &String| {
            if untracked_backup::is_elsewhere(path) {
                watch.stance.edits()
            } else {
                watch.ruling(&rules, path) == Ruling::Tampered
            }
        };
        let (tampered, rest): (Vec<String>, Vec<String>) = BTreeSet::from_iter(
            reverted
                .iter()
                .map(|change| change.path.clone())
                .chain(unseen),
        )
        .into_iter()
        .partition(is_tampering);
        undone.extend(
            rest.into_iter()
                .filter(|_| watch.stance != WritePolicy::Readonly),
        );
        if !undone.is_empty() {
            let folder = Some(outside.saved_folder())
                .filter(|folder| folder.exists())
                .map(|folder| folder.display().to_string());
            let copy = saved_as
                .iter()
                .cloned()
                .chain(folder)
                .collect::<Vec<_>>()
                .join(" and ");
            let copy = if copy.is_empty() {
                String::new()
            } else {
                format!("; they are saved in {copy}")
            };
            self.log.warn(format!(
                "changes to {} were undone{copy}",
                text::list(&undone, 8)
            ))?;
        }
        let files = self.snapshot()?.raw;
        self.record(WorkEvent::Settled { files })?;
        outside.discard()?;
        Ok(StepChanges {
            work: self.work_as_it_stands()?.tree,
            changed,
            rewrote,
            was_undone: watch.stance == WritePolicy::Readonly && !reverted.is_empty(),
            tampered,
            saved_as,
            unattributed,
        })
    }

    /// For where the run cannot pause over them.
    pub fn warn_of_unattributed(&self, aftermath: &StepChanges) -> Result<()> {
        if aftermath.unattributed.is_empty() {
            return Ok(());
        }
        let changed = text::list(&aftermath.unattributed, 8);
        self.log.warn(format!(
            "{changed} changed during a step and was left so, since nothing shows who changed it"
        ))
    }

    /// Puts back git's own state, unless that is spared or may be someone else's doing.
    fn settle_git(
        &mut self,
        watch: &Watch,
        outside: &UntrackedBackup,
        is_spared: bool,
    ) -> Result<GitSettled> {
        let is_shared = self
            .place
            .repo
            .as_ref()
            .is_some_and(|repo| repo.git_dir != repo.common_dir);
        let changes = if is_spared || watch.stance == WritePolicy::Command {
            Vec::new()
        } else {
            outside.restore_git_files(self, is_shared)?
        };
        let (mut unattributed, undone) = if is_shared {
            (changes, Vec::new())
        } else {
            (Vec::new(), changes)
        };
        if watch.stance.edits() {
            self.expose_hidden(watch.began(), outside)?;
        }
        let present = self.snapshot()?;
        if watch.stance == WritePolicy::Command {
            self.follow_head()?;
        } else if watch.stance == WritePolicy::Shared
            && !is_spared
            && present.head != self.state.baseline.head
        {
            unattributed.push(format!("HEAD, which was {}", self.state.baseline.head));
        } else if !is_spared {
            self.fold_commits(&watch.name, &present.head)?;
            outside.restore_index(self)?;
        }
        Ok(GitSettled {
            present,
            undone,
            unattributed,
        })
    }

    /// A file of the user's that only came into view because an ignore rule went is not the step's.
    fn without_uncovered(
        &mut self,
        watch: &Watch,
        outside: &UntrackedBackup,
        changes: Vec<FileChange>,
    ) -> Result<Vec<FileChange>> {
        let is_uncovered = |change: &FileChange| {
            change.old.is_none()
                && outside.was_ignored(&change.path)
                && self
                    .file(&change.path)
                    .symlink_metadata()
                    .and_then(|found| found.modified())
                    .is_ok_and(|written| written < watch.began())
        };
        let (uncovered, changes): (Vec<FileChange>, Vec<FileChange>) =
            changes.into_iter().partition(is_uncovered);
        if !uncovered.is_empty() && watch.stance.edits() {
            let names = text::list(uncovered.iter().map(|change| &change.path), 8);
            self.log.notice(format!(
                "{names} was ignored before and is unchanged, so it will not be committed"
            ))?;
        }
        self.rebase(|baseline| {
            baseline
                .leftovers
                .extend(uncovered.into_iter().map(|change| change.path))
        })?;
        Ok(changes)
    }

    /// A check's new files become leftovers; a leftover that anyone else changes becomes work.
    fn sort_leftovers(&mut self, watch: &Watch, kept: &[&FileChange]) -> Result<()> {
        if watch.stance != WritePolicy::Check {
            return self.rebase(|baseline| {
                baseline.forget_leftovers(kept.iter().copied());
                baseline
                    .by_user
                    .retain(|path| kept.iter().all(|change| change.path != *path));
            });
        }
        let mut new: Vec<String> = kept
            .iter()
            .filter(|change| change.old.is_none() && self.is_work(&self.rules, &change.path))
            .map(|change| change.path.clone())
            .collect();
        if !new.is_empty() {
            // A file that the work deleted and the check made again is a rewrite.
            let deleted: Vec<FileChange> = self
                .indexed
                .changes(self.base_tree(), &watch.before)?
                .into_iter()
                .filter(|change| change.new.is_none())
                .collect();
            new.retain(|path| deleted.iter().all(|change| change.path != *path));
        }
        if !new.is_empty() {
            self.log.notice(format!(
                "a check left {} behind, which will not be committed",
                text::list(&new, 8)
            ))?;
        }
        self.rebase(|baseline| baseline.leftovers.extend(new))
    }

    /// Puts HEAD back and leaves the files, so that what was committed is work again.
    fn fold_commits(&mut self, name: &str, now: &Head) -> Result<()> {
        let was = self.state.baseline.head.clone();
        if *now == was {
            return Ok(());
        }
        let save = |commit: &str| self.point(&format!("{name}-commits-{}", &commit[..7]), commit);
        let saved = now
            .commit
            .as_deref()
            .map(save)
            .transpose()?
            .map(|reference| format!("; its commits are saved in {reference}"));
        let reason = "loopcraft: fold a step's commits into the work";
        match (&was.branch, &was.commit) {
            (Some(branch), commit) => {
                let branch = format!("refs/heads/{branch}");
                // The step may have committed here before it left for another branch.
                if let Some(tip) = self
                    .plain
                    .ask(&["rev-parse", "--verify", "--quiet", &branch])?
                    .filter(|tip| Some(tip.as_str()) != commit.as_deref())
                {
                    save(&tip)?;
                }
                match commit {
                    Some(commit) => {
                        self.plain
                            .write(&["update-ref", "-m", reason, &branch, commit])?
                    }
                    None => self.plain.write(&["update-ref", "-d", &branch])?,
                };
                self.plain.write(&["symbolic-ref", "HEAD", &branch])?;
            }
            (None, commit) => drop(self.plain.write(&[
                "update-ref",
                "--no-deref",
                "-m",
                reason,
                "HEAD",
                commit.as_deref().unwrap_or_default(),
            ])?),
        }
        self.present
            .iter_mut()
            .for_each(|present| present.head = was.clone());
        self.log.notice(format!(
            "the step moved HEAD to {now}, so it was put back to {was} with the files kept as work{}",
            saved.unwrap_or_default()
        ))
    }
}
