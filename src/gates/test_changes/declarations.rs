//! Finds tests, and the marks that switch them off, in the text of a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::edit::TextEdit;

const SOURCE_EXTENSIONS: [&str; 32] = [
    "rs", "py", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "java", "kt", "scala",
    "groovy", "cs", "fs", "rb", "php", "swift", "ex", "exs", "zig", "c", "cc", "cpp", "sh", "bats",
    "gradle", "kts", "xml", "csproj", "props",
];

/// A build file declares no tests, but it can switch them off.
const BUILD_FILE_EXTENSIONS: [&str; 5] = [".xml", ".gradle", ".kts", ".csproj", ".props"];

/// Every declaration holds one of these words. Looking for them is cheaper than `DECLARATION`.
const DECLARATION_WORDS: [&str; 12] = [
    "test", "Test", "TEST", "it(", "it ", "it.", "Fact", "Theory", "Example", "Fuzz", "specify",
    "scenario",
];

/// Matches the declaration of a test. The one group that takes part is the test's name.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        concat!(
            r"#\[(?:[a-z_]+::)*(?:test|rstest)(?:\([^)]*\))?\](?:\s|#\[[^\n]*?\]|//[^\n]*)*",
            r"(?:pub\s+)?(?:async\s+)?fn\s+([^\s(<]+)",
        ),
        r"#\[cfg\(test\)\]\s*(?:pub\s+)?(mod\s+[^\s;]+);",
        r"^[ \t]*(?:async\s+)?def\s+(test[^\s(]*)",
        r"^func\s+(?:\([^)]*\)\s*)?((?:Test|Example|Fuzz)[^\s(]*)",
        concat!(
            r#"^[ \t]*[xf]?(?:it|test|specify|scenario)(?:\.[a-z]+)?[ (]\s*"#,
            r#"(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`)\s*(?:,|\)|do|\{)"#,
        ),
        concat!(
            r"^[ \t]*(?:@(?:Test|ParameterizedTest)|\[(?:Fact|Theory|Test|TestMethod))[^\n]*?",
            r"(?:\s*[@\[][^\n]*)*\s+[A-Za-z<> ]*?(?:void|fun|Task)\s+([^\s(]+)",
        ),
        r"^[ \t]*(?:public\s+)?(?:function|func)\s+(test[^\s(]*)",
        r"^(test_[A-Za-z0-9_]*)\s*\(\)",
        r#"^@test\s+"([^"\n]+)""#,
        r"^TEST(?:_F|_P|_CASE)?\(([^)\n]+)\)",
    ])
});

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

/// Matches code that ends the whole test run, or replaces what the assertions do.
static TAKEOVER: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"func TestMain\(|os\.Exit\(0\)|os\._exit\(|process\.exit\(0\)|^sys\.exit\(0\)",
        r"pytest\.exit\(|System\.exit\(0\)|atexit\.register",
        r"(?:TestCase|TestResult|unittest|_pytest|builtins|assert|expect)\.[A-Za-z_.]+ ?= ?[^=]",
        r"setattr\((?:unittest|TestCase|builtins)|^sys\.modules\[",
    ])
});

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("the patterns are valid")
}

/// An existing test that is gone or switched off.
#[derive(Debug, PartialEq)]
pub struct WeakenedTest {
    pub path: String,
    /// What happened in that file, such as "`adds` was removed".
    pub description: String,
}

impl WeakenedTest {
    pub(super) fn new(path: &str, description: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            description: description.into(),
        }
    }
}

struct TestDeclaration<'a> {
    name: &'a str,
    /// The bytes of the file that the declaration takes up, without the test's body.
    span: Range<usize>,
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
        let is_build_file = BUILD_FILE_EXTENSIONS.iter().any(|end| path.ends_with(end));
        let may_skip = !self.new_tests.is_empty() || is_build_file || new.contains("cfg(");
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

pub(super) fn may_hold_tests(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}

pub(super) fn declares_tests(text: &str) -> bool {
    !find_tests(text).is_empty()
}

/// Returns whether a new test file could end the whole run before the old tests have reported, or
/// change what their assertions do.
pub(super) fn takes_over_runner(text: &str) -> bool {
    TAKEOVER.is_match(text)
}

/// Returns the existing tests that are gone or switched off. A test that moved to another changed
/// file is neither.
pub(super) fn find_weakened(edits: &[TextEdit]) -> Vec<WeakenedTest> {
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
    let existed = |name: &str| {
        let mut old_tests = files.iter().flat_map(|file| &file.old_tests);
        old_tests.any(|test| test.name == name)
    };
    // Each test that is there now can account for one old test of the same name.
    let mut unmatched: BTreeMap<&str, usize> = BTreeMap::new();
    for test in files.iter().flat_map(|file| &file.new_tests) {
        *unmatched.entry(test.name).or_default() += 1;
    }

    let mut found = Vec::new();
    for file in &files {
        let mut report = |description| found.push(WeakenedTest::new(file.edit.path, description));
        for test in &file.old_tests {
            match unmatched.get_mut(test.name) {
                Some(count) if *count > 0 => *count -= 1,
                _ => report(format!("`{}` was removed", test.name)),
            }
        }
        for target in file.added_skips() {
            match target {
                SkipTarget::Test(name) if existed(name) => {
                    report(format!("`{name}` is now skipped"));
                }
                SkipTarget::Test(_) => {}
                SkipTarget::Many => report("tests are now switched off".into()),
            }
        }
    }
    found.dedup();
    found
}

/// Returns the tests that `text` declares, without those that are commented out.
fn find_tests(text: &str) -> Vec<TestDeclaration<'_>> {
    if !DECLARATION_WORDS.iter().any(|word| text.contains(word)) {
        return Vec::new();
    }
    let comments = block_comments(text);
    let is_commented_out = |offset: usize| {
        let line_start = text[..offset].rsplit('\n').next().unwrap_or_default();
        line_start.trim_start().starts_with("//")
            || comments.iter().any(|comment| comment.contains(&offset))
    };
    DECLARATION
        .captures_iter(text)
        .filter_map(|groups| {
            Some(TestDeclaration {
                name: groups.iter().skip(1).flatten().next()?.as_str(),
                span: groups.get(0)?.range(),
            })
        })
        .filter(|test| !is_commented_out(test.span.start))
        .collect()
}

/// Returns the spans of the `/* */` comments that start a line.
fn block_comments(text: &str) -> Vec<Range<usize>> {
    let starts_line = |offset: &usize| {
        let before = text[..*offset].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    };
    text.match_indices("/*")
        .map(|(offset, _)| offset)
        .filter(starts_line)
        .filter_map(|start| Some(start..start + text[start..].find("*/")?))
        .collect()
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
    use super::{TextEdit, find_weakened};

    fn findings(old: &str, new: &str) -> String {
        find_weakened(&[TextEdit {
            path: "file",
            old,
            new,
        }])
        .into_iter()
        .map(|test| test.description)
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
    fn running_only_one_test_switches_the_others_off() {
        assert_eq!(
            findings("it('a', f)", "it.only('b', f)\nit('a', f)"),
            "tests are now switched off"
        );
    }
}
