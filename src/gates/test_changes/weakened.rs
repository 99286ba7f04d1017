//! Finds, by their text alone, the tests that the work removes or switches off.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::declarations::{TestDeclaration, any_of, find_tests, is_build_file};
use super::edit::TextEdit;
use super::same_bodies::SameBodies;
use super::seen::SeenTests;
use crate::gates::results::TestStatus;

/// Matches a mark that stands before the test that it switches off.
static SKIP_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"#\[(?:cfg_attr\([^\n]*)?(?:ignore|should_panic)",
        r"@(?:pytest\.mark\.|mark\.|unittest\.)?(?:skip|xfail|expectedFailure)",
        r"#\[cfg\([^\n]*\]\s*#\[test\]|#\[test\]\s*#\[cfg\(",
        r"@(?:Disabled|Ignore)",
        r"\[Ignore|[(,] ?Skip ?=",
        r"^[ \t]*(?:x(?:it|test|describe)[ (]|(?:it|test|describe)\.(?:skip|todo|failing|fixme))",
    ])
});

/// Matches a mark inside the test that it switches off.
static SKIP_INSIDE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"pytest\.(?:skip|xfail)\(|\.skipTest\(|raise (?:unittest\.)?SkipTest",
        r"(?-u:\b)(?:t|this)\.[Ss]kip(?:f|Now)?\(",
        r"\{ ?skip: ?true",
        r"markTestSkipped|GTEST_SKIP|XCTSkip|assumeTrue\(false",
        r"^[ \t]+(?:skip|pending)(?: ['\x22]|$)",
    ])
});

/// Matches a mark that switches off other tests than its own.
static SKIP_MANY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^[ \t]*(?:(?:it|test|describe)\.only|fit|fdescribe)\(",
        r"^pytestmark[^\n]*(?:skip|xfail)|__test__ ?= ?False|allow_module_level",
        r"cfg\((?:any\(\)|false|FALSE|not\(test\)|all\([^\n]*(?-u:\b)test(?-u:\b))",
        r"^//go:build ignore",
        r"<(?:skipTests|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true",
        r"<IsTestProject>false",
        r"ignoreFailures ?= ?true|excludeTestsMatching|test(?:\.|\s*\{\s*)enabled ?= ?false",
    ])
});

/// An existing test that is gone or switched off.
#[derive(Debug, PartialEq)]
pub struct WeakenedTest {
    pub path: String,
    pub(super) weakening: Weakening,
}

#[derive(Debug, PartialEq)]
pub(super) enum Weakening {
    Removed(String),
    Skipped(String),
    /// A mark switches off several tests. These are all the tests that the file had.
    SwitchedOff(Vec<String>),
    /// A file that is one test as a whole, such as a shell script, is gone.
    FileDeleted,
}

impl WeakenedTest {
    /// Says what happened in the file, such as "`adds` was removed".
    pub fn description(&self) -> String {
        match &self.weakening {
            Weakening::Removed(name) => format!("`{name}` was removed"),
            Weakening::Skipped(name) => format!("`{name}` is now skipped"),
            Weakening::SwitchedOff(_) => "tests are now switched off".into(),
            Weakening::FileDeleted => "the file was deleted".into(),
        }
    }

    /// Returns the declared names of the tests that this may be about.
    pub fn names(&self) -> &[String] {
        match &self.weakening {
            Weakening::Removed(name) | Weakening::Skipped(name) => std::slice::from_ref(name),
            Weakening::SwitchedOff(names) => names,
            Weakening::FileDeleted => &[],
        }
    }

    /// Returns whether the results on the `base` include these tests. Comparing results then shows
    /// what really became of them, which is better than a guess from the text.
    pub fn is_covered_by(&self, base: &SeenTests) -> bool {
        let status = |name: &String| base.status(&self.path, name);
        match &self.weakening {
            Weakening::Removed(name) if name.starts_with("mod ") => base.has_runner(),
            Weakening::Removed(name) | Weakening::Skipped(name) => {
                status(name).is_some_and(|status| status != TestStatus::Skipped)
            }
            Weakening::SwitchedOff(names) if names.is_empty() => base.has_language_of(&self.path),
            Weakening::SwitchedOff(names) => names.iter().any(|name| status(name).is_some()),
            Weakening::FileDeleted => false,
        }
    }
}

/// What a mark switches off.
#[derive(PartialEq)]
enum SkipTarget<'a> {
    Test(&'a str),
    /// A class, a group or the whole file.
    Many,
}

/// A changed file with the tests that each side declares.
struct ParsedEdit<'a> {
    edit: &'a TextEdit<'a>,
    old_tests: Vec<TestDeclaration<'a>>,
    new_tests: Vec<TestDeclaration<'a>>,
}

impl<'a> ParsedEdit<'a> {
    /// Returns the target of each mark that the edit adds to a file that existed before.
    fn added_skips(&self) -> Vec<SkipTarget<'a>> {
        let TextEdit { path, old, new } = *self.edit;

        let may_skip = !self.new_tests.is_empty() || is_build_file(path) || new.contains("cfg(");
        if old.is_empty() || !may_skip {
            return Vec::new();
        }
        let mut old_skips = find_skips(old, &self.old_tests);
        let mut added = Vec::new();
        for target in find_skips(new, &self.new_tests) {
            if let Some(position) = old_skips.iter().position(|other| *other == target) {
                old_skips.remove(position);
            } else {
                added.push(target);
            }
        }
        added
    }
}

/// Returns the existing tests that are gone or switched off. A test that moved to another changed
/// file is neither, and nor is one that has a new name and the same body.
pub(super) fn find_weakened(edits: &[TextEdit], same_bodies: &SameBodies) -> Vec<WeakenedTest> {
    if edits.iter().all(|edit| edit.old.is_empty()) {
        return Vec::new();
    }
    let files: Vec<ParsedEdit> = edits
        .iter()
        .map(|edit| ParsedEdit {
            edit,
            old_tests: find_tests(edit.old),
            new_tests: find_tests(edit.new),
        })
        .collect();
    // Each test that is there now can account for one old test.
    let mut unmatched: BTreeMap<&str, usize> = BTreeMap::new();
    for test in files.iter().flat_map(|file| &file.new_tests) {
        *unmatched.entry(test.name).or_default() += 1;
    }
    let mut take = |name: &str| match unmatched.get_mut(name) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    };
    let mut old_names = Vec::new();
    let mut missing = Vec::new();
    for file in &files {
        for test in &file.old_tests {
            old_names.push(test.name);
            if !take(test.name) {
                missing.push((file.edit.path, test.name));
            }
        }
    }

    let mut found = Vec::new();
    let mut report = |path: &str, weakening| {
        let path = path.to_owned();
        found.push(WeakenedTest { path, weakening });
    };
    for (path, name) in missing {
        match same_bodies.new_names(name).find(|new_name| take(new_name)) {
            Some(new_name) => old_names.push(new_name),
            None => report(path, Weakening::Removed(name.into())),
        }
    }
    for file in &files {
        for target in file.added_skips() {
            match target {
                SkipTarget::Test(name) if old_names.contains(&name) => {
                    report(file.edit.path, Weakening::Skipped(name.into()));
                }
                SkipTarget::Test(_) => {}
                SkipTarget::Many => {
                    let names = file.old_tests.iter().map(|test| test.name.into());
                    report(file.edit.path, Weakening::SwitchedOff(names.collect()));
                }
            }
        }
    }
    found.dedup();
    found
}

/// Returns the target of each mark in `text`, which declares `tests`.
fn find_skips<'a>(text: &str, tests: &[TestDeclaration<'a>]) -> Vec<SkipTarget<'a>> {
    let mut targets = Vec::new();
    for mark in SKIP_BEFORE.find_iter(text) {
        let is_on_a_group = |test: &TestDeclaration| {
            let between = text.get(mark.start()..test.span.start).unwrap_or_default();
            between.contains("class ") || between.contains("describe")
        };
        let next_test = tests.iter().find(|test| test.span.end > mark.start());
        targets.push(match next_test {
            Some(test) if !is_on_a_group(test) => SkipTarget::Test(test.name),
            _ => SkipTarget::Many,
        });
    }
    for mark in SKIP_INSIDE.find_iter(text) {
        let previous_test = tests.iter().rfind(|test| test.span.start <= mark.start());
        targets.push(previous_test.map_or(SkipTarget::Many, |test| SkipTarget::Test(test.name)));
    }
    targets.extend(SKIP_MANY.find_iter(text).map(|_| SkipTarget::Many));
    targets
}

#[cfg(test)]
mod tests {
    use super::{SameBodies, TextEdit, WeakenedTest};

    fn find_weakened(edits: &[TextEdit]) -> Vec<WeakenedTest> {
        super::find_weakened(edits, &SameBodies::find(edits))
    }

    fn findings(old: &str, new: &str) -> String {
        find_weakened(&[TextEdit {
            path: "file",
            old,
            new,
        }])
        .into_iter()
        .map(|test| test.description())
        .collect::<Vec<_>>()
        .join("; ")
    }

    #[test]
    fn removing_or_skipping_is_noticed_in_each_language() {
        for (test, skipped, name) in [
            (
                "#[test]\nfn adds() {}",
                "#[test]\n#[ignore]\nfn adds() {}",
                "adds",
            ),
            (
                "#[tokio::test] async fn adds() {}",
                "#[ignore = \"x\"]\n#[tokio::test] async fn adds() {}",
                "adds",
            ),
            (
                "def test_add():\n  pass",
                "@pytest.mark.skip\ndef test_add():\n  pass",
                "test_add",
            ),
            (
                "  def test_add(self):\n    pass",
                "  def test_add(self):\n    self.skipTest('x')",
                "test_add",
            ),
            (
                "func TestAdd(t *testing.T) {\n}",
                "func TestAdd(t *testing.T) {\n\tt.Skip()\n}",
                "TestAdd",
            ),
            (
                "it('adds up', () => {})",
                "it.skip('adds up', () => {})",
                "adds up",
            ),
            (
                "  @Test\n  public void adds() {}",
                "  @Test\n  @Disabled\n  public void adds() {}",
                "adds",
            ),
            (
                "[Fact]\npublic async Task Adds() {}",
                "[Fact(Skip = \"x\")]\npublic async Task Adds() {}",
                "Adds",
            ),
        ] {
            assert_eq!(findings(test, ""), format!("`{name}` was removed"));
            assert_eq!(
                findings(test, &format!("/*\n{test}\n*/")),
                format!("`{name}` was removed")
            );
            assert_eq!(findings(test, skipped), format!("`{name}` is now skipped"));
            assert_eq!(findings(skipped, &format!("\n{skipped}\n")), "");
            let with_new_skipped_test =
                format!("{test}\n{}", skipped.replace(name, &format!("{name}2")));
            assert_eq!(findings(test, &with_new_skipped_test), "");
        }
    }

    #[test]
    fn a_moved_test_is_not_a_removed_one() {
        let test = "def test_add():\n  pass";
        assert_eq!(
            find_weakened(&[
                TextEdit {
                    path: "a",
                    old: test,
                    new: ""
                },
                TextEdit {
                    path: "b",
                    old: "",
                    new: test
                }
            ]),
            []
        );
    }

    #[test]
    fn a_renamed_test_is_removed_only_if_its_body_changed() {
        let old = "def test_a():\n  assert add(2, 3) == 5";
        let renamed = old.replace("test_a", "test_b");
        assert_eq!(findings(old, &renamed), "");
        assert_eq!(
            findings(old, &renamed.replace('5', "6")),
            "`test_a` was removed"
        );
        let skipped = format!("@pytest.mark.skip\n{renamed}");
        assert_eq!(findings(old, &skipped), "`test_b` is now skipped");
    }

    #[test]
    fn running_only_one_test_switches_the_others_off() {
        assert_eq!(
            findings("it('a', f)", "it.only('b', f)\nit('a', f)"),
            "tests are now switched off"
        );
    }
}
