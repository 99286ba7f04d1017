//! Reads a `go test` command line, and makes the one that reports each test.

use std::ffi::OsString;

/// With one of these flags, `go test` does something other than run the tests.
const OTHER_JOBS: [&str; 6] = ["c", "n", "list", "fuzz", "h", "help"];
/// Every other flag takes a value.
const SWITCHES: [&str; 21] = [
    "a",
    "artifacts",
    "asan",
    "benchmem",
    "buildvcs",
    "c",
    "cover",
    "failfast",
    "fullpath",
    "h",
    "help",
    "json",
    "linkshared",
    "modcacherw",
    "msan",
    "n",
    "race",
    "short",
    "trimpath",
    "v",
    "x",
];

/// What the gate expects `go test` to print.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutputStyle {
    Json,
    Verbose,
    /// The failures, and a line for each package.
    Packages,
    /// The same, and also `PASS`, as when no package is named.
    CurrentFolder,
}

pub struct GoTestCommand {
    /// `-C` and its folder, which go wants before any other flag.
    pub change_folder: Vec<OsString>,
    flags: Vec<Flag>,
    /// The words after `test`, apart from `change_folder`.
    words: Vec<OsString>,
    names_packages: bool,
}

struct Flag {
    /// The name without dashes and without `test.`.
    name: String,
    is_on: bool,
    position: usize,
}

impl Flag {
    fn parse(word: &str, position: usize) -> Option<Self> {
        let flag = word.strip_prefix('-')?.trim_start_matches('-');
        let (name, value) = flag.split_once('=').unwrap_or((flag, "true"));
        Some(Self {
            name: name.trim_start_matches("test.").to_owned(),
            is_on: !matches!(value, "false" | "0" | ""),
            position,
        })
    }
}

impl GoTestCommand {
    /// Returns `None` unless these arguments of `go` run tests.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        let (before, rest) = split_change_folder(arguments);
        let (after, words) = split_change_folder(rest.strip_prefix(&["test".into()])?);
        let mut command = Self {
            change_folder: [before, after].concat(),
            flags: Vec::new(),
            words: words.to_vec(),
            names_packages: false,
        };
        let mut rest = words.iter().map(|word| word.to_string_lossy()).enumerate();
        while let Some((position, word)) = rest.next() {
            match Flag::parse(&word, position) {
                // What follows belongs to the test binary.
                Some(flag) if flag.name == "args" || flag.name.is_empty() => break,
                Some(flag) => {
                    let takes_value = !word.contains('=') && !SWITCHES.contains(&&*flag.name);
                    let next = words.get(position + 1);
                    // A flag that only the tests know may be a switch too.
                    if takes_value && next.is_some_and(|next| !starts_with(next, "-")) {
                        rest.next();
                    }
                    command.flags.push(flag);
                }
                None => command.names_packages = true,
            }
        }
        let has_other_job = OTHER_JOBS.iter().any(|name| is_on(&command.flags, name));
        (!has_other_job).then_some(command)
    }

    /// `goflags` is the value that go itself gives for `GOFLAGS`.
    pub fn output_style(&self, goflags: &str) -> OutputStyle {
        let words = goflags.split_whitespace();
        let defaults: Vec<Flag> = words.filter_map(|word| Flag::parse(word, 0)).collect();
        let has = |name| is_on(defaults.iter().chain(&self.flags), name);
        if has("json") {
            OutputStyle::Json
        } else if has("v") || has("bench") {
            OutputStyle::Verbose
        } else if self.names_packages {
            OutputStyle::Packages
        } else {
            OutputStyle::CurrentFolder
        }
    }

    /// Returns whether this is how `gotestsum --rerun-fails` runs a test again.
    pub fn is_retry(&self) -> bool {
        let mut words = self.words.iter();
        words.any(|word| starts_with(word, "-test.run=^"))
    }

    /// Returns the arguments with which go prints JSON.
    pub fn reporting_arguments(&self, runs_every_test: bool) -> Vec<OsString> {
        let mut arguments = vec!["test".into()];
        arguments.extend_from_slice(&self.change_folder);
        arguments.push("-json".into());
        // Beside `-v`, go no longer tells its own lines from those that a test prints.
        let mut dropped = vec!["json", "v"];
        if runs_every_test {
            arguments.push("-failfast=false".into());
            dropped.push("failfast");
        }
        let is_dropped = |position: usize| {
            let mut flags = self.flags.iter();
            flags.any(|flag| flag.position == position && dropped.contains(&&*flag.name))
        };
        let kept = (0..self.words.len()).filter(|position| !is_dropped(*position));
        arguments.extend(kept.map(|position| self.words[position].clone()));
        arguments
    }
}

fn starts_with(word: &OsString, prefix: &str) -> bool {
    word.as_encoded_bytes().starts_with(prefix.as_bytes())
}

fn is_on<'a>(flags: impl IntoIterator<Item = &'a Flag>, name: &str) -> bool {
    let last = flags.into_iter().filter(|flag| flag.name == name).last();
    last.is_some_and(|flag| flag.is_on)
}

fn split_change_folder(words: &[OsString]) -> (&[OsString], &[OsString]) {
    match words {
        [flag, _, ..] if flag == "-C" => words.split_at(2),
        [flag, ..] if starts_with(flag, "-C=") => words.split_at(1),
        _ => words.split_at(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<GoTestCommand> {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        GoTestCommand::parse(&words)
    }

    #[test]
    fn commands_that_run_no_tests_are_left_alone() {
        for line in ["vet ./...", "run test", "test -c", "test -list . ./p", "-C"] {
            assert!(parse(line).is_none(), "{line}");
        }
    }

    #[test]
    fn only_the_flags_of_go_itself_are_replaced() {
        let command = parse("-C sub test -v -failfast ./... -run X -args -v").unwrap();
        let rewritten = |keeps_going| command.reporting_arguments(keeps_going).join(" ".as_ref());
        let expected = "test -C sub -json -failfast ./... -run X -args -v";
        assert_eq!(rewritten(false), expected);
        let expected = "test -C sub -json -failfast=false ./... -run X -args -v";
        assert_eq!(rewritten(true), expected);
    }

    #[test]
    fn the_output_keeps_the_style_that_the_gate_asked_for() {
        let cases = [
            ("test -run X", "", OutputStyle::CurrentFolder),
            ("test -race ./...", "-mod=mod", OutputStyle::Packages),
            ("test ./...", "-v", OutputStyle::Verbose),
            ("test -v=false ./...", "-v", OutputStyle::Packages),
            ("test ./... --json", "", OutputStyle::Json),
        ];
        for (line, goflags, style) in cases {
            assert_eq!(parse(line).unwrap().output_style(goflags), style, "{line}");
        }
    }
}
