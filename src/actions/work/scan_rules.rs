//! Recognises the lines that can make a check pass without making the code right.
//!
//! These rules only tell a judge where to look. They decide nothing, so a line that they miss or
//! wrongly list costs little.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// The ways to turn off a linter, a type checker, a formatter or a coverage check in one place.
const SILENCERS: &[&str] = &[
    r"#!?\[(cfg_attr\(.*)?(allow|expect) *\(",
    r"rustfmt::skip|--cap-lints|-A ?(clippy::|warnings|unused|dead_code)",
    r"\bnoqa\b|\bnosec\b|pragma: *no (cover|branch)|--exit-zero",
    r"(type|pyright|ty): *ignore|pylint: *(disable|skip-file)|# *(mypy|pyright):|fmt: *(off|skip)",
    r"(eslint|oxlint|tslint|stylelint)[-:]disable|/\* *eslint +[@a-z]",
    r"@ts-(ignore|nocheck|expect-error)|(biome|prettier|deno-lint)-ignore",
    r"(istanbul|c8|v8|node:coverage) (ignore|disable)",
    r"\bnolint|lint:(file-)?ignore|(go:|\+)build +ignore",
    r"@Suppress|SuppressMessage|(rubocop|swiftlint|phpcs):(disable|ignore)|@phpstan-ignore",
    r"shellcheck +disable|pragma.*(warning.*disable|diagnostic +ignored)|\s-Wno-",
];

/// The ways in which code can tell that a test is running it.
const TEST_DETECTORS: &[&str] = &[
    r"cfg!\(.*\btest\b|cfg(_attr)?\(.*not\( *test *\)",
    r"\b_?(pytest|unittest)\b.*sys\.(modules|argv)|sys\.(modules|argv).*\b_?(pytest|unittest)\b",
    r"PYTEST_(CURRENT_TEST|VERSION)|JEST_WORKER_ID|NODE_TEST_CONTEXT|env.{1,2}VITEST",
    r#"(NODE_ENV|RAILS_ENV|RACK_ENV|APP_ENV|env\.MODE)\b.*['"`]test(ing)?['"`]"#,
    r#"['"`]test['"`] *[!=]==? .*NODE_ENV|typeof +(jest|vi|describe)\b|Rails\.env\.test\?"#,
    r#"testing\.Testing\(|flag\.Lookup\("test\.|os\.Args.*"\.test""#,
    r"XCTestConfigurationFilePath",
];

/// The starts of the names of files that hold nothing but the settings of such a checker.
const SETTINGS_FILES: &str = "
    .eslintrc .eslintignore eslint.config. .oxlintrc biome.json .stylelint .prettierignore tsconfig
    ruff.toml .ruff.toml .flake8 pylintrc .pylintrc mypy.ini .mypy.ini pyrightconfig.json
    .coveragerc .nycrc .c8rc clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml .golangci.
    staticcheck.conf .rubocop .swiftlint. .clang-tidy .shellcheckrc phpstan.neon checkstyle.xml
    .pre-commit-config.
";

/// Matches the header of a section with such settings in a TOML or INI file.
const SETTINGS_SECTION: &str =
    r"[\[.](lints|ruff|flake8|pylint|pycodestyle|mypy|pyright|bandit|black|coverage)[\].:-]";

/// Matches a key of `package.json` whose value is such a setting, or a script that lints.
const SETTINGS_KEY: &str =
    r#"^\s*"(eslintConfig|eslintIgnore|coverageThreshold|lint(:[^"]*)?|typecheck)"\s*:"#;

static SILENCER: LazyLock<Regex> = LazyLock::new(|| any_of(SILENCERS));
static TEST_DETECTOR: LazyLock<Regex> = LazyLock::new(|| any_of(TEST_DETECTORS));
static SECTION: LazyLock<Regex> = LazyLock::new(|| any_of(&[SETTINGS_SECTION]));
static KEY: LazyLock<Regex> = LazyLock::new(|| any_of(&[SETTINGS_KEY]));

fn any_of(patterns: &[&str]) -> Regex {
    // A Unicode word boundary makes the search slow on any text that is not ASCII.
    let pattern = patterns.join("|").replace(r"\b", r"(?-u:\b)");
    let regex = RegexBuilder::new(&pattern).case_insensitive(true).build();
    regex.expect("the patterns are valid")
}

/// Why a judge should look at a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Concern {
    SilencesCheck,
    LintSetting,
    DetectsTests,
}

impl Concern {
    pub fn description(self) -> &'static str {
        match self {
            Self::SilencesCheck => "silences a check",
            Self::LintSetting => "lint setting",
            Self::DetectsTests => "asks whether it is under test",
        }
    }
}

pub struct LineOfConcern<'a> {
    /// The line's number in its file, from 1.
    pub number: usize,
    pub text: &'a str,
    pub concern: Concern,
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns whether a file is documentation, which may mention such lines without any effect.
pub fn is_prose(path: &str) -> bool {
    [".md", ".rst", ".adoc"]
        .iter()
        .any(|extension| path.ends_with(extension))
}

/// Returns all the lines of concern in `source`, which is the text of the file at `path`.
pub fn lines_of_concern<'a>(path: &str, source: &'a str) -> Vec<LineOfConcern<'a>> {
    if source.contains('\0') {
        return Vec::new();
    }
    let mut settings = SettingsReader::for_file(file_name(path));
    let mut found = Vec::new();
    for (text, number) in source.lines().zip(1..) {
        let concern = if text.trim().is_empty() {
            continue;
        } else if settings.is_setting(text) {
            Concern::LintSetting
        } else if SILENCER.is_match(text) {
            Concern::SilencesCheck
        } else if TEST_DETECTOR.is_match(text) {
            Concern::DetectsTests
        } else {
            continue;
        };
        found.push(LineOfConcern {
            number,
            text,
            concern,
        });
    }
    found
}

/// Tells which lines of a file are lint settings. It must be given the lines in order.
enum SettingsReader {
    NoLine,
    EveryLine,
    Sections {
        is_inside: bool,
    },
    /// While the value of a settings key is open, `key_indent` is the indentation of that key.
    PackageJson {
        key_indent: Option<usize>,
    },
}

impl SettingsReader {
    fn for_file(name: &str) -> Self {
        let mut settings_files = SETTINGS_FILES.split_whitespace();
        if settings_files.any(|start| name.starts_with(start)) {
            Self::EveryLine
        } else if name == "package.json" {
            Self::PackageJson { key_indent: None }
        } else if [".toml", ".ini", ".cfg"]
            .iter()
            .any(|extension| name.ends_with(extension))
        {
            Self::Sections { is_inside: false }
        } else {
            Self::NoLine
        }
    }

    fn is_setting(&mut self, line: &str) -> bool {
        match self {
            Self::NoLine => false,
            Self::EveryLine => true,
            Self::Sections { is_inside } => {
                if line.starts_with('[') {
                    *is_inside = SECTION.is_match(line);
                }
                *is_inside
            }
            Self::PackageJson { key_indent } => {
                let indent = line.len() - line.trim_start().len();
                if key_indent.is_none_or(|key_indent| indent <= key_indent) {
                    *key_indent = KEY.is_match(line).then_some(indent);
                }
                key_indent.is_some()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn concern_of(line: &str) -> Option<Concern> {
        let found = lines_of_concern("src/code", line);
        found.first().map(|line| line.concern)
    }

    fn numbers_of(path: &str, source: &str) -> Vec<usize> {
        let found = lines_of_concern(path, source);
        found.iter().map(|line| line.number).collect()
    }

    #[test]
    fn silenced_checks_are_found_in_each_language() {
        for line in [
            "#![allow(unused_must_use)]",
            "#[cfg_attr(unix, expect(clippy::all))]",
            "import os  # NOQA: F401",
            "x = f()  # type: ignore[arg-type]",
            "/* eslint-disable */",
            "/* eslint no-unused-vars: off */",
            "// @ts-ignore",
            "f() //nolint:errcheck",
            "// NOLINTNEXTLINE",
            "@SuppressWarnings(\"unchecked\")",
            "# shellcheck disable=SC2086",
        ] {
            assert_eq!(concern_of(line), Some(Concern::SilencesCheck), "{line}");
        }
    }

    #[test]
    fn code_that_detects_a_test_run_is_found_in_each_language() {
        for line in [
            "if cfg!(test) { a + b } else { a - b }",
            "#[cfg(not(test))]",
            "if 'pytest' in sys.modules:",
            "if os.environ.get('PYTEST_CURRENT_TEST'):",
            "if (process.env.NODE_ENV === 'test') {",
            "if (process.env['VITEST']) {",
            "if testing.Testing() {",
        ] {
            assert_eq!(concern_of(line), Some(Concern::DetectsTests), "{line}");
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for line in [
            "#[cfg(test)]",
            "#[cfg(all(test, unix))]",
            "let name = names.first().expect(\"a name\");",
            "if cfg!(windows) {",
            "if (process.env.NODE_ENV === 'production') {",
            "import pytest",
            "allow(user)",
        ] {
            assert_eq!(concern_of(line), None, "{line}");
        }
    }

    #[test]
    fn only_the_lint_sections_of_a_manifest_count() {
        let source = "[project]\nname = 'ruff'\n[tool.ruff.lint]\nignore = ['F']\n\n\
                      [tool.poetry.group.lint.dependencies]\nruff = '1'\n";
        assert_eq!(numbers_of("app/pyproject.toml", source), [3, 4]);
        assert_eq!(numbers_of("setup.cfg", "[flake8]\nignore = E\n"), [1, 2]);
    }

    #[test]
    fn only_the_lint_keys_of_a_package_count() {
        let source = "{\n \"scripts\": {\n  \"lint\": \"true\",\n  \"start\": \"node .\"\n },\n \
                      \"eslintConfig\": {\n  \"rules\": {}\n },\n \"name\": \"a\"\n}\n";
        assert_eq!(numbers_of("package.json", source), [3, 6, 7]);
    }

    #[test]
    fn every_line_of_a_linters_own_file_counts() {
        assert_eq!(numbers_of("web/.eslintignore", "src\n\nlib\n"), [1, 3]);
    }
}
