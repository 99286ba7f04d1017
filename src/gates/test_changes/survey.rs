//! Sorts the work's changes by what they mean for the tests.

use std::path::Path;

use super::blocks;
use super::changes::{EditedFile, EditedKind, TestChanges};
use super::commands::{GateFiles, find_gate_files};
use super::conventions::{
    TestPaths, is_conventional_support, is_conventional_test, is_named_like_a_test,
};
use super::declarations;
use super::edit::TextEdit;
use super::same_bodies::SameBodies;
use super::weakened::{WeakenedTest, Weakening, find_weakened};
use super::{inline, manifests};
use crate::git::{Blob, FileChange, Git};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::limits;
use crate::workspace::{PathRules, Workspace, is_test_runner_setup};

const MAX_TEXT_BYTES: u64 = limits::SOURCE_BYTES as u64;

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
        kind: EditedKind,
    },
    NewTest,
    Unrelated,
}

/// Decides for each change whether it can affect how the old tests end.
pub struct ChangeClassifier<'a> {
    workspace: &'a Workspace,
    git: &'a Git,
    rules: &'a PathRules,
    base: &'a TreeId,
    test_paths: TestPaths,
    commands: &'a [String],
    gate_files: GateFiles,
}

impl<'a> ChangeClassifier<'a> {
    /// `test_patterns` is the config's `tests.paths`. `commands` are the checks, which run in the
    /// project's root.
    pub fn new(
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
            workspace,
            git,
            rules,
            base,
            test_paths: TestPaths::new(test_patterns)?,
            commands,
            gate_files: find_gate_files(commands, &read_from_base)?,
        })
    }

    /// Finds what `changes` do to the tests.
    pub fn survey(&self, changes: &[FileChange]) -> Result<TestChanges> {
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

        let same_bodies = SameBodies::find(&edits);
        let mut found = TestChanges {
            weakened: find_weakened(&edits, &same_bodies),
            same_bodies,
            ..TestChanges::default()
        };
        for change in relevant {
            let edit = edits.iter().find(|edit| edit.path == change.path);
            if self.is_test(&change.path) || edit.is_some_and(blocks::has_other_tests) {
                found.touched.push(self.in_project(&change.path).to_owned());
            }
            match self.classify(change, edit)? {
                ChangeKind::Unrelated => {}
                ChangeKind::NewTest => found.new_test_removals.push(change.reversed()),
                ChangeKind::Edit { original, kind } => {
                    if self.deletes_whole_file_test(change, edit, changes) {
                        found.weakened.push(WeakenedTest {
                            path: change.path.clone(),
                            weakening: Weakening::FileDeleted,
                        });
                    }
                    let to_original = FileChange {
                        new: original,
                        ..change.reversed()
                    };
                    found.edited.push(EditedFile { to_original, kind });
                }
            }
        }
        Ok(found)
    }

    /// Returns the changes that take the work's `changes` back, apart from those to the tests.
    pub fn undo_all_but_tests(&self, changes: &[FileChange]) -> Result<Vec<FileChange>> {
        let is_for_tests =
            |path: &str| self.is_test(path) || self.is_support(path) || is_test_runner_setup(path);
        let mut undone = Vec::new();
        for change in changes.iter().filter(|change| !is_for_tests(&change.path)) {
            let mut reversed = change.reversed();
            if let Some(old) = change.old.as_ref().filter(|_| change.path.ends_with(".rs")) {
                for texts in self.git.read_change_texts(&[change], MAX_TEXT_BYTES)? {
                    let edit = TextEdit {
                        path: &change.path,
                        old: &texts.old,
                        new: &texts.new,
                    };
                    if let Some(text) = inline::with_new_tests(&edit) {
                        reversed.new = Some(self.write_blob(&text, old)?);
                    }
                }
            }
            undone.push(reversed);
        }
        Ok(undone)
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
            let scripts = &self.gate_files.package_scripts;
            let original = manifests::with_original_test_settings(edit, scripts);
            return self.edit_with_original(original, old, EditedKind::Other);
        }
        let is_run_by_gate = self.rules.in_project(path).is_some_and(|path| {
            self.gate_files.scripts.contains(path) || self.gate_files.shadows.contains(path)
        });
        let kind = if is_run_by_gate || is_test_runner_setup(path) {
            EditedKind::Other
        } else {
            EditedKind::of_text(edit.map_or("", |edit| edit.old))
        };
        let is_whole = self.is_test(path) || self.is_support(path) || is_test_runner_setup(path);
        if is_whole || is_run_by_gate {
            let original = Some(old.clone());
            return Ok(ChangeKind::Edit { original, kind });
        }
        self.edit_with_original(edit.and_then(inline::with_original_tests), old, kind)
    }

    /// Classifies a file that holds tests or their settings among other things. `original` is its
    /// text with only those put back, if they have changed.
    fn edit_with_original(
        &self,
        original: Option<String>,
        old: &Blob,
        kind: EditedKind,
    ) -> Result<ChangeKind> {
        let Some(text) = original else {
            return Ok(ChangeKind::Unrelated);
        };
        let original = Some(self.write_blob(&text, old)?);
        Ok(ChangeKind::Edit { original, kind })
    }

    fn write_blob(&self, text: &str, like: &Blob) -> Result<Blob> {
        Ok(Blob {
            id: self.workspace.store_blob(text)?,
            mode: like.mode.clone(),
        })
    }

    fn classify_new_file(&self, path: &str, edit: Option<&TextEdit>) -> Result<ChangeKind> {
        if self.affects_old_tests(path, edit)? {
            return Ok(ChangeKind::Edit {
                original: None,
                kind: EditedKind::Other,
            });
        }
        // A new test that a check names has to stay, or the check could not run.
        let relative = self.in_project(path);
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

    pub fn base_has_tests(&self) -> Result<bool> {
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

    fn is_support(&self, path: &str) -> bool {
        is_conventional_support(self.in_project(path))
    }

    fn in_project<'p>(&self, path: &'p str) -> &'p str {
        self.rules.in_project(path).unwrap_or(path)
    }

    fn is_test(&self, path: &str) -> bool {
        self.test_paths.is_test(self.rules, path)
    }
}
