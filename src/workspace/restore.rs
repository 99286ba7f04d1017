//! Saving files under `refs/loopcraft/`, and only then putting others in their place.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::Duration;

use super::Workspace;
use super::hidden::ignore_folder;
use super::untracked_backup::changed_after;
use crate::git::{FileChange, Head, null_terminated};
use crate::util::error::{Error, Result};
use crate::util::{files, text};

/// What `restore` took away.
pub struct Restored {
    pub saved_as: String,
    pub paths: Vec<String>,
}

/// Where the refs that a run saves are. An item's are under those of its run.
pub fn saved_refs(run_id: &str) -> String {
    format!("refs/loopcraft/{}/", run_id.replace('-', "/"))
}

/// A workflow's word for a tree must not reach git as anything else.
pub fn tree_id(text: &str) -> Result<&str> {
    let problem = || {
        Error::untyped(format!("`{text}` is not the id of a tree"))
            .hint("Pass the `tree` from `work.save` or `work.changed`.")
    };
    Some(text)
        .filter(|text| text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .ok_or_else(problem)
}

impl Workspace {
    pub fn reference(&self, name: &str) -> String {
        format!("{}{name}", saved_refs(&self.place.run_id))
    }

    pub fn save_tree(&self, tree: &str, name: &str, head: &Head) -> Result<String> {
        let identity = [
            "GIT_AUTHOR_NAME",
            "GIT_AUTHOR_EMAIL",
            "GIT_COMMITTER_NAME",
            "GIT_COMMITTER_EMAIL",
        ];
        let git = identity
            .into_iter()
            .fold(self.plain.clone(), |git, variable| {
                git.with_env(variable, "loopcraft")
            });
        let message = format!("Saved by loopcraft: {name}");
        let parents = head.commit.iter().flat_map(|commit| ["-p", commit]);
        let commit = git.write(
            &["commit-tree", "--no-gpg-sign", "-m", &message, tree]
                .into_iter()
                .chain(parents)
                .collect::<Vec<_>>(),
        )?;
        self.point(name, &commit)
    }

    pub fn point(&self, name: &str, commit: &str) -> Result<String> {
        let reference = self.reference(name);
        self.plain.write(&["update-ref", &reference, commit])?;
        Ok(reference)
    }

    /// Saves the files as they are. The name includes their tree, so it never replaces another save.
    pub fn save(&mut self, name: &str) -> Result<String> {
        let raw = self.snapshot()?.raw;
        self.save_tree(
            &raw,
            &format!("{name}-{}", &raw[..7]),
            &self.state.baseline.head,
        )
    }

    /// Makes the work part of the base without a commit. From then on it counts as the user's own.
    pub fn accept(&mut self) -> Result<()> {
        let tree = self.work()?.tree.to_string();
        self.rebase(|baseline| (baseline.tree, baseline.by_user) = (tree, BTreeSet::new()))
    }

    /// Makes the work what it was in `tree`. Records, the vault, leftovers and the `spared` files stay as they are.
    pub fn restore(&mut self, name: &str, tree: &str, spared: &[String]) -> Result<Restored> {
        let tree = tree_id(tree)?;
        let (by_user, is_to_base) = (
            self.state.baseline.by_user.clone(),
            tree == self.base_tree(),
        );
        let raw = self.snapshot()?.raw;
        let changes: Vec<FileChange> = self
            .indexed
            .changes(&raw, tree)?
            .into_iter()
            .filter(|change| {
                !self.rules.is_kept(&change.path)
                    && !by_user.contains(&change.path)
                    && !spared
                        .iter()
                        .any(|path| self.rules.in_project(&change.path) == Some(path))
                    && !self.state.baseline.leftovers.contains(&change.path)
            })
            .collect();
        let saved_as = self.save(name)?;
        self.check_out(&changes)?;
        self.clear_uncovered(name, &raw, &changes)?;
        if is_to_base && !by_user.is_empty() && spared.is_empty() {
            self.accept()?;
        }
        Ok(Restored {
            saved_as,
            paths: changes.into_iter().map(|change| change.path).collect(),
        })
    }

    /// Files that come into view because an ignore rule was taken back: the run's own go too, and older ones are left over.
    fn clear_uncovered(&mut self, name: &str, before: &str, made: &[FileChange]) -> Result<()> {
        if made
            .iter()
            .all(|change| ignore_folder(&change.path).is_none())
        {
            return Ok(());
        }
        let after = self.snapshot()?.raw;
        let mut changes = self.indexed.changes(before, &after)?;
        changes.retain(|change| {
            change.old.is_none() && made.iter().all(|own| own.path != change.path)
        });
        let began = self.state.baseline.began();
        let is_own = |change: &mut FileChange| {
            self.is_work(&self.rules, &change.path)
                && changed_after(&self.file(&change.path), began)
        };
        let own: Vec<FileChange> = changes
            .extract_if(.., is_own)
            .map(|change| change.reversed())
            .collect();
        if !own.is_empty() {
            let (names, saved_as) = (
                text::list(own.iter().map(|change| &change.path), 8),
                self.save(name)?,
            );
            self.log.notice(format!(
                "the work had kept {names} out of git; that is removed too, and saved in {saved_as}"
            ))?;
            self.check_out(&own)?;
        }
        self.rebase(|baseline| {
            baseline
                .leftovers
                .extend(changes.into_iter().map(|change| change.path))
        })
    }

    /// Git would delete what stands where a file must go. No snapshot holds it, so it is moved to the run's folder.
    fn clear_way(&self, path: &str) -> Result<()> {
        let is_no_folder = |parent: &&str| {
            self.file(parent)
                .symlink_metadata()
                .is_ok_and(|found| !found.is_dir())
        };
        let obstacle = path
            .match_indices('/')
            .map(|(slash, _)| &path[..slash])
            .find(is_no_folder)
            .unwrap_or(path);
        if files::walk(&self.file(obstacle)).is_empty() {
            return Ok(());
        }
        let saved = files::move_aside(
            &self.file(obstacle),
            &self
                .own_file("saved/displaced")
                .join(crate::git::to_os(obstacle)),
        )?;
        self.log.warn(format!(
            "ignored files at {obstacle} were in the way, and were moved to {}",
            saved.display()
        ))
    }

    /// Sets each file to its `new` side. The caller has saved what is there.
    pub fn check_out(&mut self, changes: &[FileChange]) -> Result<()> {
        let changes: Vec<FileChange> = changes
            .iter()
            .filter(|change| {
                !change
                    .old
                    .iter()
                    .chain(&change.new)
                    .any(|blob| blob.is_submodule())
            })
            .cloned()
            .collect();
        if changes.is_empty() {
            return Ok(());
        }
        self.present = None;
        let (written, removed): (Vec<&FileChange>, Vec<&FileChange>) =
            changes.iter().partition(|change| change.new.is_some());
        for change in removed {
            let file = self.file(&change.path);
            files::remove_if_present(&file)?;
            let _emptied = file
                .ancestors()
                .skip(1)
                .take_while(|folder| {
                    !self.place.root.starts_with(folder) && std::fs::remove_dir(folder).is_ok()
                })
                .count();
        }
        for change in written.iter().filter(|change| change.old.is_none()) {
            self.clear_way(&change.path)?;
        }
        let modified = |change: &&FileChange| {
            self.file(&change.path)
                .symlink_metadata()
                .ok()
                .filter(std::fs::Metadata::is_file)?
                .modified()
                .ok()
        };
        let before: Vec<_> = written.iter().map(modified).collect();
        self.indexed.stage(&changes)?;
        if !written.is_empty() {
            self.indexed.feed(
                &["checkout-index", "--force", "-z", "--stdin"],
                &null_terminated(written.iter().map(|change| &change.path)),
            )?;
        }
        // Python and make tell versions apart by whole seconds, and would go on using what they built from the other.
        for (change, before) in written.iter().zip(before) {
            if let Some(later) = before
                .map(|before| before + Duration::from_secs(1))
                .filter(|later| modified(change).is_some_and(|now| now < *later))
            {
                let _best_effort =
                    File::open(self.file(&change.path)).and_then(|file| file.set_modified(later));
            }
        }
        Ok(())
    }
}
