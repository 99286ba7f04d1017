//! Reads what a line of shell or of a Makefile does with `PYTHONPATH`.

use std::sync::LazyLock;

use regex::Regex;

static DEFAULT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bPYTHONPATH\s*\?=\s*(\S+)|\$\{PYTHONPATH:?[-=]([^}]+)"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:^|[\s;&|("'@])PYTHONPATH(?:\s+:?=\s*|:?=)((?:\$\([^)]*\)|[^\s;&|])*)"#)
});
static REMOVAL: LazyLock<Regex> = LazyLock::new(|| {
    let by_shell = r"\b(?:unset|unexport|env -u)\s+PYTHONPATH\b|\benv -i\b";
    let by_option = r"\bpython[\d.]*(?:\s+-[BbOqsu]+)*\s+-[BbOqsu]*[IE]";
    pattern(&format!("{by_shell}|{by_option}"))
});
static CURRENT_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\$+[({]?(?:shell )?(?:PWD|pwd|CURDIR)[)}]?|`pwd`)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A use of `PYTHONPATH` that does more than add to the value that the gate was given.
#[derive(Debug, PartialEq)]
pub(super) enum PythonPathUse {
    /// Python sees only these folders. A relative one starts where the line runs.
    Replaces(Vec<String>),
    /// The line sets the variable only if it has no value, so giving it one would break the gate.
    GivesDefault(Vec<String>),
}

impl PythonPathUse {
    pub fn of(line: &str) -> Option<Self> {
        // Most gates have nothing to do with Python, and need not pay for the patterns.
        if !line.to_lowercase().contains("python") && !line.contains("env -i") {
            return None;
        }
        if let Some(found) = DEFAULT.captures(line) {
            let value = found.get(1).or(found.get(2))?;
            return Some(Self::GivesDefault(split_folders(value.as_str())));
        }
        if REMOVAL.is_match(line) {
            return Some(Self::Replaces(Vec::new()));
        }
        let value = ASSIGNMENT.captures(line)?.get(1)?.as_str();
        (!value.contains("PYTHONPATH")).then(|| Self::Replaces(split_folders(value)))
    }
}

fn split_folders(value: &str) -> Vec<String> {
    let value = value.replace(['"', '\'', '\\'], "");
    let relative = |folder: &str| CURRENT_FOLDER.replace(folder, ".").into_owned();
    value.split(':').map(relative).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_replaced_gives_its_folders() {
        for (line, folders) in [
            ("PYTHONPATH=src:lib pytest", &["src", "lib"][..]),
            ("export PYTHONPATH=\"$PWD/src\"", &["./src"]),
            ("export PYTHONPATH := $(CURDIR)/src", &["./src"]),
            ("@PYTHONPATH=$(shell pwd) pytest", &["."]),
            ("\"test\": \"PYTHONPATH=src pytest\",", &["src"]),
            ("unset PYTHONPATH", &[]),
            ("python3 -B -I check.py", &[]),
        ] {
            let folders = folders.iter().map(|folder| (*folder).to_owned()).collect();
            let expected = Some(PythonPathUse::Replaces(folders));
            assert_eq!(PythonPathUse::of(line), expected, "{line}");
        }
    }

    #[test]
    fn a_value_that_is_kept_is_no_concern() {
        for line in [
            "PYTHONPATH=src:$PYTHONPATH pytest",
            "export PYTHONPATH=\"${PYTHONPATH:-}:src\"",
            "export PYTHONPATH := src:$(PYTHONPATH)",
            "MY_PYTHONPATH=src python3 -m pytest -E",
        ] {
            assert_eq!(PythonPathUse::of(line), None, "{line}");
        }
    }

    #[test]
    fn a_default_is_recognised() {
        for line in ["export PYTHONPATH ?= src", "PYTHONPATH=${PYTHONPATH:-src}"] {
            let expected = PythonPathUse::GivesDefault(vec!["src".to_owned()]);
            assert_eq!(PythonPathUse::of(line), Some(expected));
        }
    }
}
