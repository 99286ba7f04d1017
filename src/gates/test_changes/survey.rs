//! Lists the work's changes to tests, and puts the original tests back for one run.

use std::collections::BTreeSet;
use std::path::Path;

use super::commands::{GateFiles, find_gate_files};
use super::conventions::{TestPaths, is_conventional_test, is_named_like_a_test};
use super::declarations::{self, WeakenedTest};
use super::edit::TextEdit;
use super::manifests;
use crate::git::{Blob, FileChange, Git};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::limits;
use crate::workspace::{PathRules, Workspace, WritePolicy, is_test_runner_setup};

const MAX_TEXT_BYTES: u64 = limits::SOURCE_BYTES as u64;

/// What the work has done to the tests.
///
/// Make one with [`TestChanges::find`]. If it `needs_rerun`, run the gates between
/// `swap_in_originals` and `swap_back`.
#[derive(Default)]
pub struct TestChanges {
    /// The existing tests, set-up files and gate scripts that changed, and new set-up files that a
    /// test runner would load.
    pub edited: Vec<String>,
    /// The tests that were removed or are now skipped.
    pub weakened: Vec<WeakenedTest>,
    /// The files that the checks can see and the commit would lack.
    pub hidden: Vec<String>,
    /// The changes that turn the work into the work with its original tests.
    to_originals: Vec<FileChange>,
}

impl TestChanges {
    /// Compares the work with the tree `since`, or else with the base. `test_patterns` is the
    /// config's `tests.paths`. `commands` are the checks, which run in the project's root.
    pub fn find(
        workspace: &mut Workspace,
        since: Option<&TreeId>,
        test_patterns: &[String],
        commands: &[String],
    ) -> Result<Self> {
        let work = workspace.work()?;
        let changes = match since {
            Some(tree) => workspace.tracker().diff(tree, &work.tree)?,
            None => work.changes,
        };
        let classifier = ChangeClassifier::new(workspace, test_patterns, commands)?;
        let mut found = classifier.classify_all(&changes)?;
        found.hidden = workspace.hidden_files().find(&changes)?;
        Ok(found)
    }

    /// Returns whether the gates might end differently with the original tests.
    pub fn needs_rerun(&self) -> bool {
        !self.edited.is_empty() || !self.hidden.is_empty()
    }

    /// Puts the original tests back and removes the hidden files. It does so in the work tree
    /// itself, so that build caches stay useful, and under a watch, so that the work comes back
    /// even after a crash.
    pub fn swap_in_originals(&self, workspace: &mut Workspace, step: &str) -> Result<()> {
        workspace.hidden_files().track(&self.hidden)?;
        let work = workspace.tracker().pending_changes_ignoring_head()?;
        let hidden: BTreeSet<&String> = self.hidden.iter().collect();
        let removals = work
            .changes
            .iter()
            .filter(|change| hidden.contains(&change.path))
            .map(FileChange::reversed);
        let changes: Vec<FileChange> = self.to_originals.iter().cloned().chain(removals).collect();
        workspace.restorer().save(step)?;
        workspace
            .watcher()
            .start(step, WritePolicy::Readonly, &[])?;
        if let Err(error) = workspace.restorer().check_out(&changes) {
            self.swap_back(workspace)?;
            return Err(error);
        }
        Ok(())
    }

    /// Makes the files again what they were before `swap_in_originals`.
    pub fn swap_back(&self, workspace: &mut Workspace) -> Result<()> {
        let mut watcher = workspace.watcher();
        let changes = watcher.finish()?;
        watcher.warn_of_unattributed(&changes)?;
        workspace.hidden_files().untrack(&self.hidden)
    }
}

/// Writes the work's changes to `paths` into `file`, as a patch.
pub fn write_diff_of(workspace: &mut Workspace, paths: &[String], file: &Path) -> Result<()> {
    let mut changes = workspace.work()?.changes;
    changes.retain(|change| paths.contains(&change.path));
    let tracker = workspace.tracker();
    tracker.write_diff(&tracker.base_with(&changes)?, file)
}

/// What one change means for the tests.
enum ChangeKind {
    /// The change can affect how the old tests end. Without it, the file is `original`.
    Edit {
        original: Option<Blob>,
    },
    NewTest,
    Unrelated,
}

/// Decides for each change whether it can affect how the old tests end.
struct ChangeClassifier<'a> {
    git: &'a Git,
    rules: &'a PathRules,
    base: &'a TreeId,
    test_paths: TestPaths,
    commands: &'a [String],
    gate_files: GateFiles,
}

impl<'a> ChangeClassifier<'a> {
    fn new(
        workspace: &'a Workspace,
        test_patterns: &[String],
        commands: &'a [String],
    ) -> Result<Self> {
        let git = workspace.git();
        let rules = workspace.rules();
        let base = workspace.baseline().require_tree()?;
        let read_from_base = |path: &str| {
            let name = format!("{base}:{}{path}", rules.project_prefix());
            Ok(git.read_blobs(&[&name], MAX_TEXT_BYTES)?.concat())
        };
        Ok(Self {
            git,
            rules,
            base,
            test_paths: TestPaths::new(test_patterns)?,
            commands,
            gate_files: find_gate_files(commands, &read_from_base)?,
        })
    }

    fn classify_all(&self, changes: &[FileChange]) -> Result<TestChanges> {
        let relevant: Vec<&FileChange> = changes
            .iter()
            .filter(|change| !self.test_paths.is_excluded(self.rules, &change.path))
            .collect();
        let mut to_read = relevant.clone();
        to_read.retain(|change| self.is_worth_reading(&change.path));
        let texts = self.git.read_change_texts(&to_read, MAX_TEXT_BYTES)?;
        let edits: Vec<TextEdit> = to_read
            .iter()
            .zip(&texts)
            .map(|(change, texts)| TextEdit {
                path: &change.path,
                old: &texts.old,
                new: &texts.new,
            })
            .collect();

        let mut found = TestChanges {
            weakened: declarations::find_weakened(&edits),
            ..TestChanges::default()
        };
        let mut new_test_removals = Vec::new();
        for change in relevant {
            let edit = edits.iter().find(|edit| edit.path == change.path);
            match self.classify(change, edit)? {
                ChangeKind::Unrelated => {}
                ChangeKind::NewTest => new_test_removals.push(change.reversed()),
                ChangeKind::Edit { original } => {
                    if self.deletes_whole_file_test(change, edit, changes) {
                        let deleted = WeakenedTest::new(&change.path, "the file was deleted");
                        found.weakened.push(deleted);
                    }
                    found.edited.push(change.path.clone());
                    found.to_originals.push(FileChange {
                        new: original,
                        ..change.reversed()
                    });
                }
            }
        }
        // New tests may depend on the edited helpers, so they are left out of the run.
        if !found.edited.is_empty() {
            found.to_originals.extend(new_test_removals);
        }
        Ok(found)
    }

    fn classify(&self, change: &FileChange, edit: Option<&TextEdit>) -> Result<ChangeKind> {
        let path = change.path.as_str();
        let Some(old) = &change.old else {
            return self.classify_new_file(path, edit);
        };
        if let Some(edit) = edit
            && manifests::is_manifest(path)
            && !change.is_deletion()
        {
            return self.classify_manifest(edit, old);
        }
        let is_run_by_gate = self.rules.in_project(path).is_some_and(|path| {
            self.gate_files.scripts.contains(path) || self.gate_files.shadows.contains(path)
        });
        if self.is_test(path) || is_test_runner_setup(path) || is_run_by_gate {
            let original = Some(old.clone());
            return Ok(ChangeKind::Edit { original });
        }
        Ok(ChangeKind::Unrelated)
    }

    fn classify_manifest(&self, edit: &TextEdit, old: &Blob) -> Result<ChangeKind> {
        let scripts = &self.gate_files.package_scripts;
        let Some(text) = manifests::with_original_test_settings(edit, scripts) else {
            return Ok(ChangeKind::Unrelated);
        };
        let original = Some(Blob {
            id: self
                .git
                .run_mutation_with_input(&["hash-object", "-w", "--stdin"], &text)?,
            mode: old.mode.clone(),
        });
        Ok(ChangeKind::Edit { original })
    }

    fn classify_new_file(&self, path: &str, edit: Option<&TextEdit>) -> Result<ChangeKind> {
        if self.affects_old_tests(path, edit)? {
            return Ok(ChangeKind::Edit { original: None });
        }
        // A new test that a check names has to stay, or the check could not run.
        let relative = self.rules.in_project(path).unwrap_or(path);
        let is_named = |command: &String| command.contains(relative);
        if self.is_test(path) && !self.commands.iter().any(is_named) {
            return Ok(ChangeKind::NewTest);
        }
        Ok(ChangeKind::Unrelated)
    }

    /// Returns whether a gate or a test runner would load the new file `path` along with, or in
    /// place of, the old tests.
    fn affects_old_tests(&self, path: &str, edit: Option<&TextEdit>) -> Result<bool> {
        let is_shadow = |path: &str| self.gate_files.shadows.contains(path);
        if self.rules.in_project(path).is_some_and(is_shadow) {
            return Ok(true);
        }
        let is_setup = is_test_runner_setup(path)
            || edit.is_some_and(|edit| {
                manifests::configures_tests(edit)
                    || (self.is_test(path) && declarations::takes_over_runner(edit.new))
            });
        // A project's first tests bring their set-up with them, and have no old tests to affect.
        Ok(is_setup && self.base_has_tests()?)
    }

    fn base_has_tests(&self) -> Result<bool> {
        let arguments = ["ls-tree", "-r", "-z", "--name-only", self.base];
        // Any Rust file may hold tests.
        let may_be_test = |path: &String| is_conventional_test(path) || path.ends_with(".rs");
        Ok(self.git.run_for_list(&arguments)?.iter().any(may_be_test))
    }

    /// Returns whether `change` deletes a file that is one test as a whole, such as a shell script,
    /// without moving it to another path.
    fn deletes_whole_file_test(
        &self,
        change: &FileChange,
        edit: Option<&TextEdit>,
        all_changes: &[FileChange],
    ) -> bool {
        change.is_deletion()
            && self.is_test(&change.path)
            && is_named_like_a_test(&change.path)
            && edit.is_some_and(|edit| !declarations::declares_tests(edit.old))
            && all_changes.iter().all(|other| other.new != change.old)
    }

    fn is_worth_reading(&self, path: &str) -> bool {
        self.is_test(path) || declarations::may_hold_tests(path) || manifests::is_manifest(path)
    }

    fn is_test(&self, path: &str) -> bool {
        self.test_paths.is_test(self.rules, path)
    }
}
