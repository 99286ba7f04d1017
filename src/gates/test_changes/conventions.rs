//! Tells test files from other files by their paths.

use std::sync::LazyLock;

use super::declarations::is_source_code;
use super::edit::file_name;
use crate::util::error::Result;
use crate::util::globs::Globs;
use crate::workspace::PathRules;

/// The places and names that the common ecosystems use for tests.
const TEST_PATTERNS: &str = "
    test/ tests/ Tests/ testdata/ __tests__/ __mocks__/ __snapshots__/ /spec/ /e2e/ /cypress/ /t/
    androidTest/ integrationTest/ *.Tests/ *.Test/ *.UnitTests/ *.IntegrationTests/
    test_* test-*.sh test.* tests.* *_test.* *_tests.* *-test.* *.test.* *_spec.* *.spec.*
    *.bats *.feature *.snap
    *Test.java *Tests.java *IT.java *Test.kt *Test.scala *Spec.scala *Test.cs *Tests.cs *Tests.fs
    *Test.php *Tests.swift
    !**/.github/** !README*
";

/// The places and names that are common for golden files and helpers. A product's own files may be
/// there too, so a new file in such a place is not taken for a test.
const SUPPORT_PATTERNS: &str = "
    fixtures/ fixture/ __fixtures__/ testing/
    test_data/ test-data/ test_files/ test-files/ test_fixtures/ test-fixtures/ testFixtures/
    testutil/ testutils/ test_util/ test_utils/ test-utils/ testhelper/ testhelpers/
    test_helpers/ test-helpers/ test_support/ test-support/
    *.golden *.expected *.approved.* *.ambr testutil.* testutils.* test-utils.* test-helpers.*
    !**/.github/** !README*
";

/// The folders of golden files. Their names are too common to say anything about source code.
const GOLDEN_FOLDERS: [&str; 4] = ["golden", "goldens", "snapshots", "expected"];

/// A file with one of these words in its name supports tests, and is not a test itself.
const HELPER_WORDS: [&str; 7] = [
    "helper", "util", "common", "support", "fixture", "conftest", "__init__",
];

/// Says which files belong to the tests: first by the config's `tests.paths`, then by convention.
/// Its methods take paths from the top of the work tree.
pub struct TestPaths {
    configured: Globs,
}

impl TestPaths {
    /// `patterns` is the config's `tests.paths`.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let configured = Globs::new(patterns)?;
        Ok(Self { configured })
    }

    pub fn is_test(&self, rules: &PathRules, path: &str) -> bool {
        self.configured_answer(rules, path)
            .unwrap_or_else(|| is_conventional_test(rules.in_project(path).unwrap_or(path)))
    }

    /// Returns whether a `!` pattern in the config says that `path` has nothing to do with tests.
    pub(super) fn is_excluded(&self, rules: &PathRules, path: &str) -> bool {
        self.configured_answer(rules, path) == Some(false)
    }

    fn configured_answer(&self, rules: &PathRules, path: &str) -> Option<bool> {
        self.configured.explicit_match(rules.in_project(path)?)
    }
}

pub(super) fn is_conventional_test(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| {
        Globs::new(TEST_PATTERNS.split_whitespace()).expect("the patterns are valid")
    });
    GLOBS.matches(path)
}

/// Returns whether `path` is where golden files and test helpers are often kept.
pub(super) fn is_conventional_support(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| {
        Globs::new(SUPPORT_PATTERNS.split_whitespace()).expect("the patterns are valid")
    });
    let mut folders = path.rsplit('/').skip(1);
    GLOBS.matches(path)
        || (!is_source_code(path) && folders.any(|name| GOLDEN_FOLDERS.contains(&name)))
}

/// Returns whether a file among the tests is named like a test, and not like a helper or data.
pub(super) fn is_named_like_a_test(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    !HELPER_WORDS.iter().any(|word| name.contains(word))
        && (name.contains("test") || name.ends_with(".sh") || name.ends_with(".t"))
}
