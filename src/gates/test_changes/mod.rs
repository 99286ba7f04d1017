//! Noticing when the work changes what it is measured by.

mod commands;
mod conventions;
mod declarations;
mod manifests;

use std::collections::BTreeSet;

pub use conventions::{is_runner_setup, may_hold_login};

use crate::git::{Blob, FileChange};
use crate::util::error::Result;
use crate::util::globs::Globs;
use crate::util::limits;
use crate::workspace::{Workspace, WritePolicy};

#[derive(Default)]
pub struct Survey {
    /// Existing tests, their set-up and gate scripts that changed, and runner hooks that were added.
    pub edited: Vec<String>,
    /// Tests that were removed or skipped: the file, and what happened there.
    pub weakened: Vec<(String, String)>,
    /// Files that the checks can see and the commit would lack.
    pub hidden: Vec<String>,
    /// What turns the work into the work with its original tests.
    swap: Vec<FileChange>,
}

impl Survey {
    pub fn needs_rerun(&self) -> bool {
        !self.edited.is_empty() || !self.hidden.is_empty()
    }
}

/// A changed file with both its texts; a missing side is empty.
pub struct Edit<'a> {
    pub path: &'a str,
    pub old: &'a str,
    pub new: &'a str,
}

impl Workspace {
    /// `paths` is the config's `tests.paths`; `commands` are the checks, run from the project's root.
    /// The originals are those in the tree `since`, or else in the base.
    pub fn survey_tests(
        &mut self,
        since: Option<&str>,
        paths: &[String],
        commands: &[String],
    ) -> Result<Survey> {
        let work = self.work()?;
        let changes = match since {
            Some(tree) => self
                .indexed
                .changes(crate::workspace::restore::tree_id(tree)?, &work.tree)?,
            None => work.changes,
        };
        let named = Globs::new(paths)?;
        let decided = |path: &str| {
            self.rules
                .in_project(path)
                .and_then(|path| named.decide(path))
        };
        let is_test = |path: &str| self.is_test(&named, path);

        let readable: Vec<&FileChange> = changes
            .iter()
            .filter(|change| {
                is_test(&change.path)
                    || declarations::may_hold_tests(&change.path)
                    || manifests::is_manifest(&change.path)
            })
            .collect();
        let ids: Vec<&str> = readable
            .iter()
            .flat_map(|change| [&change.old, &change.new])
            .map(|blob| blob.as_ref().map_or("none", |blob| &blob.id))
            .collect();
        let texts = self.indexed.texts(&ids, limits::SOURCE_BYTES as u64)?;
        let edits: Vec<Edit> = readable
            .iter()
            .zip(texts.chunks(2))
            .map(|(change, sides)| Edit {
                path: &change.path,
                old: &sides[0],
                new: &sides[1],
            })
            .filter(|edit| decided(edit.path) != Some(false))
            .collect();
        let edit_of = |change: &FileChange| edits.iter().find(|edit| edit.path == change.path);

        let read_base = |path: &str| {
            Ok(self
                .indexed
                .texts(
                    &[&format!(
                        "{}:{}{path}",
                        self.base_tree(),
                        self.rules.prefix()
                    )],
                    limits::SOURCE_BYTES as u64,
                )?
                .concat())
        };
        let run = commands::files_run_by(commands, &read_base)?;
        let is_run = |path: &str| {
            self.rules
                .in_project(path)
                .is_some_and(|path| run.scripts.contains(path) || run.shadows.contains(path))
        };

        let mut survey = Survey {
            weakened: declarations::weakened(&edits),
            ..Survey::default()
        };
        let mut new_tests = Vec::new();
        for change in changes
            .iter()
            .filter(|change| decided(&change.path) != Some(false))
        {
            let path = change.path.as_str();
            let original = match (
                edit_of(change).filter(|_| manifests::is_manifest(path)),
                &change.old,
            ) {
                (Some(edit), Some(old)) if change.new.is_some() => {
                    match manifests::with_original_test_settings(edit, &run.package_scripts) {
                        Some(text) => Some(Blob {
                            id: self
                                .indexed
                                .feed(&["hash-object", "-w", "--stdin"], &text)?,
                            ..old.clone()
                        }),
                        None => continue,
                    }
                }
                (_, None) if self.is_new_hook(change, edit_of(change), &run, is_test(path))? => {
                    None
                }
                (_, None)
                    if is_test(path)
                        && !commands.iter().any(|command| {
                            command.contains(self.rules.in_project(path).unwrap_or(path))
                        }) =>
                {
                    new_tests.push(change.reversed());
                    continue;
                }
                (_, Some(old)) if is_test(path) || is_runner_setup(path) || is_run(path) => {
                    Some(old.clone())
                }
                _ => continue,
            };
            if change.new.is_none()
                && is_test(path)
                && declarations::is_test_file_name(path)
                && edit_of(change).is_some_and(|edit| !declarations::declares_tests(edit.old))
                && changes.iter().all(|other| other.new != change.old)
            {
                survey
                    .weakened
                    .push((path.to_owned(), "the file was deleted".into()));
            }
            survey.edited.push(path.to_owned());
            survey.swap.push(FileChange {
                path: path.to_owned(),
                old: change.new.clone(),
                new: original,
            });
        }
        // New tests may rest on the edited helpers, so they sit this run out.
        if !survey.edited.is_empty() {
            survey.swap.extend(new_tests);
        }
        survey.hidden = self.newly_ignored(&changes)?;
        Ok(survey)
    }

    /// `named` is the config's `tests.paths`.
    pub fn is_test(&self, named: &Globs, path: &str) -> bool {
        let relative = self.rules.in_project(path);
        relative
            .and_then(|path| named.decide(path))
            .unwrap_or_else(|| conventions::is_test(relative.unwrap_or(path)))
    }

    fn is_new_hook(
        &self,
        change: &FileChange,
        edit: Option<&Edit>,
        run: &commands::FilesRun,
        is_test: bool,
    ) -> Result<bool> {
        let path = &change.path;
        if self
            .rules
            .in_project(path)
            .is_some_and(|path| run.shadows.contains(path))
        {
            return Ok(true);
        }
        let is_hook = is_runner_setup(path)
            || edit.is_some_and(|edit| {
                manifests::configures_tests(edit)
                    || (is_test && declarations::takes_over_runner(edit.new))
            });
        // A project's first tests bring their set-up with them, and there is nothing for it to bend.
        let has_tests = || {
            Ok(self
                .indexed
                .list(&["ls-tree", "-r", "-z", "--name-only", self.base_tree()])?
                .iter()
                .any(|path| conventions::is_test(path) || path.ends_with(".rs")))
        };
        if is_hook { has_tests() } else { Ok(false) }
    }

    /// In place, so that build caches serve. It is a watch, so the files come back even after a crash.
    pub fn swap_in_original_tests(&mut self, step: &str, survey: &Survey) -> Result<()> {
        self.include(&survey.hidden)?;
        let work = self.work_as_it_stands()?;
        let hidden: BTreeSet<&String> = survey.hidden.iter().collect();
        let removals = work
            .changes
            .iter()
            .filter(|change| hidden.contains(&change.path))
            .map(FileChange::reversed);
        self.save(step)?;
        self.start_watch(step, WritePolicy::Readonly, &[])?;
        self.check_out(
            &survey
                .swap
                .iter()
                .cloned()
                .chain(removals)
                .collect::<Vec<_>>(),
        )
        .or_else(|problem| self.swap_back(survey).and(Err(problem)))
    }

    pub fn swap_back(&mut self, survey: &Survey) -> Result<()> {
        let aftermath = self.finish_watch()?;
        self.warn_of_unattributed(&aftermath)?;
        self.exclude(&survey.hidden)
    }

    /// The work's changes to these files, as a patch.
    pub fn diff_of(&mut self, paths: &[String], file: &std::path::Path) -> Result<()> {
        let changes: Vec<FileChange> = self
            .work()?
            .changes
            .into_iter()
            .filter(|change| paths.contains(&change.path))
            .collect();
        self.write_diff(&self.overlay(self.base_tree(), &changes)?, file)
    }
}
