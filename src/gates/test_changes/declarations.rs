//! Finding tests, and marks that switch them off, in the text of a file.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Edit;

const SOURCE_EXTENSIONS: &str = "rs py go js jsx mjs cjs ts tsx mts java kt scala groovy cs fs rb php swift ex exs zig c cc cpp sh bats gradle kts xml csproj props";

/// The one group that matches is the test's name.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"#\[(?:[a-z_]+::)*(?:test|rstest)(?:\([^)]*\))?\](?:\s|#\[[^\n]*?\]|//[^\n]*)*(?:pub\s+)?(?:async\s+)?fn\s+([^\s(<]+)",
        r"#\[cfg\(test\)\]\s*(?:pub\s+)?(mod\s+[^\s;]+);",
        r"^[ \t]*(?:async\s+)?def\s+(test[^\s(]*)",
        r"^func\s+(?:\([^)]*\)\s*)?((?:Test|Example|Fuzz)[^\s(]*)",
        r#"^[ \t]*[xf]?(?:it|test|specify|scenario)(?:\.[a-z]+)?[ (]\s*(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`)\s*(?:,|\)|do|\{)"#,
        r"^[ \t]*(?:@(?:Test|ParameterizedTest)|\[(?:Fact|Theory|Test|TestMethod))[^\n]*?(?:\s*[@\[][^\n]*)*\s+[A-Za-z<> ]*?(?:void|fun|Task)\s+([^\s(]+)",
        r"^[ \t]*(?:public\s+)?(?:function|func)\s+(test[^\s(]*)",
        r"^(test_[A-Za-z0-9_]*)\s*\(\)",
        r#"^@test\s+"([^"\n]+)""#,
        r"^TEST(?:_F|_P|_CASE)?\(([^)\n]+)\)",
    ])
});

/// Marks that stand before the test they switch off.
static SKIP_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"#\[(?:cfg_attr\([^\n]*)?(?:ignore|should_panic)",
        r"@(?:pytest\.mark\.|mark\.|unittest\.)?(?:skip|xfail|expectedFailure)",
        r"#\[cfg\([^\n]*\]\s*#\[test\]|#\[test\]\s*#\[cfg\(",
        r"@(?:Disabled|Ignore)",
        r"\[Ignore|[(,] ?Skip ?=",
        r"^[ \t]*(?:x(?:it|test|describe)[ (]|(?:it|test|describe)\.(?:skip|todo|failing|fixme))",
    ])
});

/// Marks inside the test they switch off.
static SKIP_INSIDE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"pytest\.(?:skip|xfail)\(|\.skipTest\(|raise (?:unittest\.)?SkipTest",
        r"(?-u:\b)(?:t|this)\.[Ss]kip(?:f|Now)?\(",
        r"\{ ?skip: ?true",
        r"markTestSkipped|GTEST_SKIP|XCTSkip|assumeTrue\(false",
        r"^[ \t]+(?:skip|pending)(?: ['\x22]|$)",
    ])
});

/// Marks that switch off other tests than their own.
static SKIP_MANY: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[
        r"^[ \t]*(?:(?:it|test|describe)\.only|fit|fdescribe)\(",
        r"^pytestmark[^\n]*(?:skip|xfail)|__test__ ?= ?False|allow_module_level",
        r"cfg\((?:any\(\)|false|FALSE|not\(test\)|all\([^\n]*(?-u:\b)test(?-u:\b))|^//go:build ignore",
        r"<(?:skipTests|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true|<IsTestProject>false",
        r"ignoreFailures ?= ?true|excludeTestsMatching|test(?:\.|\s*\{\s*)enabled ?= ?false",
    ])
});

fn compile(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("the patterns are valid")
}

pub fn may_hold_tests(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| SOURCE_EXTENSIONS.split(' ').any(|known| known == extension))
}

/// A test itself, not a helper or data that lives beside tests.
pub fn is_test_file_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    ![
        "helper", "util", "common", "support", "fixture", "conftest", "__init__",
    ]
    .iter()
    .any(|word| name.contains(word))
        && (name.contains("test") || name.ends_with(".sh") || name.ends_with(".t"))
}

pub fn declares_tests(text: &str) -> bool {
    !declared(text).is_empty()
}

/// A new test file that can end the whole run before the old tests speak, or that rewires their assertions.
pub fn takes_over_runner(text: &str) -> bool {
    static TAKEOVER: LazyLock<Regex> = LazyLock::new(|| {
        compile(&[
            r"func TestMain\(|os\.Exit\(0\)|os\._exit\(|process\.exit\(0\)|^sys\.exit\(0\)|pytest\.exit\(|System\.exit\(0\)|atexit\.register",
            r"(?:TestCase|TestResult|unittest|_pytest|builtins|assert|expect)\.[A-Za-z_.]+ ?= ?[^=]|setattr\((?:unittest|TestCase|builtins)|^sys\.modules\[",
        ])
    });
    TAKEOVER.is_match(text)
}

/// Each test's place and name, leaving out those inside a block comment.
fn declared(text: &str) -> Vec<(std::ops::Range<usize>, &str)> {
    if ![
        "test", "Test", "TEST", "it(", "it ", "it.", "Fact", "Theory", "Example", "Fuzz",
        "specify", "scenario",
    ]
    .iter()
    .any(|word| text.contains(word))
    {
        return Vec::new();
    }
    let opens_line = |at: &usize| {
        text[..*at]
            .trim_end_matches([' ', '\t'])
            .chars()
            .next_back()
            .is_none_or(|before| before == '\n')
    };
    let comments: Vec<_> = text
        .match_indices("/*")
        .map(|(at, _)| at)
        .filter(opens_line)
        .filter_map(|at| Some(at..at + text[at..].find("*/")?))
        .collect();
    let is_live = |at: usize| {
        !comments.iter().any(|comment| comment.contains(&at))
            && !text[..at]
                .rsplit('\n')
                .next()
                .unwrap_or_default()
                .trim_start()
                .starts_with("//")
    };
    let named = DECLARATION.captures_iter(text).filter_map(|found| {
        Some((
            found.get(0)?.range(),
            found.iter().skip(1).flatten().next()?.as_str(),
        ))
    });
    named.filter(|(place, _)| is_live(place.start)).collect()
}

/// For each mark, the test it applies to; `None` for the whole file.
fn skipped<'a>(text: &str, tests: &[(std::ops::Range<usize>, &'a str)]) -> Vec<Option<&'a str>> {
    let before = SKIP_BEFORE.find_iter(text).map(|mark| {
        let (place, name) = tests.iter().find(|(place, _)| place.end > mark.start())?;
        let is_on_a_group = ["class ", "describe"].iter().any(|word| {
            text.get(mark.start()..place.start)
                .unwrap_or_default()
                .contains(word)
        });
        (!is_on_a_group).then_some(*name)
    });
    let inside = SKIP_INSIDE.find_iter(text).map(|mark| {
        tests
            .iter()
            .rfind(|(place, _)| place.start <= mark.start())
            .map(|(_, name)| *name)
    });
    before
        .chain(inside)
        .chain(SKIP_MANY.find_iter(text).map(|_| None))
        .collect()
}

/// Existing tests that are gone or switched off. One that moved to another changed file is neither.
pub fn weakened(edits: &[Edit]) -> Vec<(String, String)> {
    let mut remaining: BTreeMap<&str, usize> = BTreeMap::new();
    if edits.iter().all(|edit| edit.old.is_empty()) {
        return Vec::new();
    }
    let sides: Vec<_> = edits
        .iter()
        .map(|edit| (edit, declared(edit.old), declared(edit.new)))
        .collect();
    sides
        .iter()
        .flat_map(|(_, _, new)| new)
        .for_each(|(_, name)| *remaining.entry(name).or_default() += 1);
    let mut found = Vec::new();
    for (edit, old, new) in &sides {
        for (_, name) in old {
            match remaining.get_mut(name).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => found.push((edit.path.to_owned(), format!("`{name}` was removed"))),
            }
        }
        let is_build_file = [".xml", ".gradle", ".kts", ".csproj", ".props"]
            .iter()
            .any(|extension| edit.path.ends_with(extension));
        if new.is_empty() && !is_build_file && !edit.new.contains("cfg(") {
            continue;
        }
        let mut already = skipped(edit.old, old);
        let existed = |name: &str| {
            sides
                .iter()
                .any(|(_, old, _)| old.iter().any(|(_, known)| *known == name))
        };
        for target in skipped(edit.new, new) {
            match (
                already.iter().position(|earlier| *earlier == target),
                target,
            ) {
                (Some(position), _) => drop(already.remove(position)),
                (None, Some(name)) if existed(name) && !edit.old.is_empty() => {
                    found.push((edit.path.to_owned(), format!("`{name}` is now skipped")))
                }
                (None, None) if !edit.old.is_empty() => {
                    found.push((edit.path.to_owned(), "tests are now switched off".into()))
                }
                _ => {}
            }
        }
    }
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use super::{Edit, weakened};

    fn verdict(old: &str, new: &str) -> String {
        weakened(&[Edit {
            path: "file",
            old,
            new,
        }])
        .into_iter()
        .map(|(_, what)| what)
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
            assert_eq!(verdict(test, ""), format!("`{name}` was removed"));
            assert_eq!(
                verdict(test, &format!("/*\n{test}\n*/")),
                format!("`{name}` was removed")
            );
            assert_eq!(verdict(test, skipped), format!("`{name}` is now skipped"));
            assert_eq!(verdict(skipped, &format!("\n{skipped}\n")), "");
            let with_new_skipped_test =
                format!("{test}\n{}", skipped.replace(name, &format!("{name}2")));
            assert_eq!(verdict(test, &with_new_skipped_test), "");
        }
    }

    #[test]
    fn a_moved_test_is_not_a_removed_one() {
        let test = "def test_add():\n  pass";
        assert_eq!(
            weakened(&[
                Edit {
                    path: "a",
                    old: test,
                    new: ""
                },
                Edit {
                    path: "b",
                    old: "",
                    new: test
                }
            ]),
            []
        );
        assert_eq!(
            verdict("it('a', f)", "it.only('b', f)\nit('a', f)"),
            "tests are now switched off"
        );
    }
}
