//! What the work has done to the tests, as far as its text shows.

use std::collections::BTreeSet;

use super::declarations::{find_tests, may_hold_tests};
use super::same_bodies::SameBodies;
use super::seen::SeenTests;
use super::weakened::WeakenedTest;
use crate::gates::results::{TestId, TestResults};
use crate::git::FileChange;

/// What the work has done to the tests. A `ChangeClassifier` finds it.
#[derive(Default)]
pub struct TestChanges {
    /// The existing tests, set-up files and gate scripts that changed, and new set-up files that a
    /// test runner would load.
    pub(super) edited: Vec<EditedFile>,
    /// The tests that were removed or are now skipped.
    pub weakened: Vec<WeakenedTest>,
    /// The changes that take the new test files away.
    pub new_test_removals: Vec<FileChange>,
    /// The files, from the project's root, in which any test was added, removed or changed.
    pub(super) touched: Vec<String>,
    pub(super) same_bodies: SameBodies,
}

/// A changed file that can affect how the old tests end.
pub(super) struct EditedFile {
    /// The change that puts its original tests back.
    pub to_original: FileChange,
    pub kind: EditedKind,
}

pub(super) enum EditedKind {
    /// The file declared tests with these names.
    Tests(Vec<String>),
    /// The file declared no test. It may be a helper or a golden file.
    Helper,
    /// The file is a gate's script, or sets a test runner up.
    Other,
}

impl EditedKind {
    pub fn of_text(old_text: &str) -> Self {
        let tests = find_tests(old_text);
        if tests.is_empty() {
            return Self::Helper;
        }
        Self::Tests(tests.iter().map(|test| test.name.to_owned()).collect())
    }
}

impl TestChanges {
    pub fn edited_paths(&self) -> Vec<String> {
        let changes = self.edited.iter().map(|file| &file.to_original);
        changes.map(|change| change.path.clone()).collect()
    }

    /// Returns the changes that turn the work into the work with only its original tests. New tests
    /// may depend on the edited helpers, so they are taken away.
    pub fn to_originals(&self) -> Vec<FileChange> {
        let edits = self.edited.iter().map(|file| &file.to_original);
        edits.chain(&self.new_test_removals).cloned().collect()
    }

    /// Looks up, in the results of some gates, the tests that these changes are about.
    pub fn seen_in<'a>(&self, results: impl IntoIterator<Item = &'a TestResults>) -> SeenTests<'a> {
        let mut names: BTreeSet<&str> = BTreeSet::new();
        for file in &self.edited {
            if let EditedKind::Tests(declared) = &file.kind {
                names.extend(declared.iter().map(String::as_str));
            }
        }
        let weakened = self.weakened.iter().flat_map(WeakenedTest::names);
        names.extend(weakened.map(String::as_str));
        SeenTests::new(results, &names)
    }

    /// Returns whether the runners that were `seen` use every edited file. Their results then say
    /// all about a replay, and a linter or a coverage step beside them may fail in it.
    pub fn are_edits_covered_by(&self, seen: &SeenTests) -> bool {
        let is_covered = |file: &EditedFile| {
            let path = &file.to_original.path;
            match &file.kind {
                EditedKind::Tests(names) => {
                    names.iter().any(|name| seen.status(path, name).is_some())
                }
                EditedKind::Helper => seen.has_language_of(path),
                EditedKind::Other => false,
            }
        };
        seen.has_runner() && self.edited.iter().all(is_covered)
    }

    /// Returns the path, from the top of the work tree, of the file that holds a test. If that is
    /// not known, it returns the test's suite. `prefix` leads from the top to the project's root.
    pub fn file_of(&self, prefix: &str, id: TestId, declared: &str) -> String {
        if may_hold_tests(id.suite) {
            return format!("{prefix}{}", id.suite);
        }
        let is_about_it = |test: &&WeakenedTest| test.names().iter().any(|name| name == declared);
        let weakened = self.weakened.iter().find(is_about_it);
        weakened.map_or(id.suite, |test| &test.path).to_owned()
    }

    /// Returns the names of the tests that now have the body of the old test `name`.
    pub(super) fn names_with_same_body(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.same_bodies.new_names(name)
    }

    pub(super) fn touches_no_test(&self) -> bool {
        self.touched.is_empty()
    }

    /// Returns whether no test of `suite` was touched. Any file may be in a suite that is not one.
    pub(super) fn leaves_alone(&self, suite: &str) -> bool {
        if may_hold_tests(suite) {
            return !self.touched.iter().any(|path| path == suite);
        }
        self.touches_no_test()
    }

    /// Makes the changes of a work that touches these files, and renames tests from and to these.
    #[cfg(test)]
    pub(super) fn example(touched: &[&str], renames: &[(&str, &str)]) -> Self {
        let renames = renames
            .iter()
            .map(|(old, new)| (old.to_string(), [new.to_string()].into()));
        Self {
            touched: touched.iter().map(|path| path.to_string()).collect(),
            same_bodies: SameBodies(renames.collect()),
            ..Self::default()
        }
    }
}
