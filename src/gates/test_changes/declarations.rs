//! Finds the declarations of tests in the text of a file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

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

/// Matches code that ends the whole test run, or replaces what the assertions do.
static TAKEOVER: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"func TestMain\(|os\.Exit\(0\)|os\._exit\(|process\.exit\(0\)|^sys\.exit\(0\)",
        r"pytest\.exit\(|System\.exit\(0\)|atexit\.register",
        r"(?:TestCase|TestResult|unittest|_pytest|builtins|assert|expect)\.[A-Za-z_.]+ ?= ?[^=]",
        r"setattr\((?:unittest|TestCase|builtins)|^sys\.modules\[",
    ])
});

pub(super) fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("the patterns are valid")
}

pub(super) struct TestDeclaration<'a> {
    pub name: &'a str,
    pub name_span: Range<usize>,
    /// The bytes of the file that the declaration takes up, without the test's body.
    pub span: Range<usize>,
}

/// Returns whether `path` is source code, or a build file that can switch tests off.
pub(super) fn may_hold_tests(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}

pub(super) fn is_build_file(path: &str) -> bool {
    BUILD_FILE_EXTENSIONS.iter().any(|end| path.ends_with(end))
}

pub fn is_source_code(path: &str) -> bool {
    may_hold_tests(path) && !is_build_file(path)
}

pub(super) fn declares_tests(text: &str) -> bool {
    !find_tests(text).is_empty()
}

/// Returns whether a new test file could end the whole run before the old tests have reported, or
/// change what their assertions do.
pub(super) fn takes_over_runner(text: &str) -> bool {
    TAKEOVER.is_match(text)
}

/// Returns the tests that `text` declares, without those that are commented out.
pub(super) fn find_tests(text: &str) -> Vec<TestDeclaration<'_>> {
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
            let name = groups.iter().skip(1).flatten().next()?;
            Some(TestDeclaration {
                name: name.as_str(),
                name_span: name.range(),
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
