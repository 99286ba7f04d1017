//! Reads a cargo command line that runs tests, and changes what it prints and when it stops.

use std::ffi::OsString;

/// With one of these flags, no test is run.
const OTHER_JOBS: [&str; 4] = ["--no-run", "--list", "-h", "--help"];
/// The flags before the subcommand that take a value.
const GLOBAL_OPTIONS: [&str; 4] = ["--color", "--config", "-C", "-Z"];
const QUIET_FLAGS: [&str; 3] = ["-q", "--quiet", "--format=terse"];
const STOPPING_SWITCHES: [&str; 4] = ["--fail-fast", "--ff", "--no-fail-fast", "--nff"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Subcommand {
    Test,
    Nextest,
}

pub struct CargoTestCommand {
    pub subcommand: Subcommand,
    /// The words up to and including the subcommand.
    start: Vec<OsString>,
    options: Vec<OsString>,
    /// The words from `--` on, which are for the test binaries.
    for_tests: Vec<OsString>,
}

impl CargoTestCommand {
    /// Returns `None` unless these arguments of `cargo` run tests.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        if arguments.iter().any(|word| is_one_of(word, &OTHER_JOBS)) {
            return None;
        }
        let mut position = 0;
        while let Some(b'-' | b'+') = arguments.get(position)?.as_encoded_bytes().first() {
            position += 1 + usize::from(is_one_of(&arguments[position], &GLOBAL_OPTIONS));
        }
        let (subcommand, length) = match &arguments[position..] {
            [test, ..] if is_one_of(test, &["test", "t"]) => (Subcommand::Test, 1),
            [nextest, run, ..] if nextest == "nextest" && is_one_of(run, &["run", "r"]) => {
                (Subcommand::Nextest, 2)
            }
            _ => return None,
        };
        let (start, rest) = arguments.split_at(position + length);
        let separator = rest.iter().position(|word| word == "--");
        let (options, for_tests) = rest.split_at(separator.unwrap_or(rest.len()));
        Some(Self {
            subcommand,
            start: start.to_vec(),
            options: options.to_vec(),
            for_tests: for_tests.to_vec(),
        })
    }

    /// Removes the flags that hide the names of tests, and returns whether there was one.
    pub fn remove_quiet_flags(&mut self) -> bool {
        let before = self.arguments().len();
        for words in [&mut self.start, &mut self.options, &mut self.for_tests] {
            words.retain(|word| !is_one_of(word, &QUIET_FLAGS));
        }
        let is_terse = |pair: &[OsString]| pair == ["--format", "terse"];
        if let Some(position) = self.for_tests.windows(2).position(is_terse) {
            self.for_tests.drain(position..position + 2);
        }
        self.arguments().len() < before
    }

    pub fn run_every_test(&mut self) {
        let mut kept = vec!["--no-fail-fast".into()];
        let mut options = self.options.drain(..);
        while let Some(word) = options.next() {
            if word == "--max-fail" {
                options.next();
            } else if !is_one_of(&word, &STOPPING_SWITCHES)
                && !word.as_encoded_bytes().starts_with(b"--max-fail=")
            {
                kept.push(word);
            }
        }
        drop(options);
        self.options = kept;
    }

    pub fn arguments(&self) -> Vec<OsString> {
        [&self.start[..], &self.options, &self.for_tests].concat()
    }
}

fn is_one_of(word: &OsString, words: &[&str]) -> bool {
    words.iter().any(|other| word == other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<CargoTestCommand> {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        CargoTestCommand::parse(&words)
    }

    #[test]
    fn commands_that_run_no_tests_are_left_alone() {
        let lines = [
            "run test",
            "test --no-run",
            "nextest list",
            "--config",
            "-V",
        ];
        for line in lines {
            assert!(parse(line).is_none(), "{line}");
        }
    }

    #[test]
    fn quiet_flags_go_wherever_they_are() {
        let line = "+beta -q --color never test --quiet x -- --format terse";
        let mut command = parse(line).unwrap();
        assert!(command.remove_quiet_flags());
        let expected = "+beta --color never test x --";
        assert_eq!(command.arguments().join(" ".as_ref()), expected);
        assert!(!command.remove_quiet_flags());
    }

    #[test]
    fn no_flag_is_left_that_stops_at_a_failure() {
        let mut command = parse("nextest run --max-fail 2 --ff -p a -- x").unwrap();
        command.run_every_test();
        let expected = "nextest run --no-fail-fast -p a -- x";
        assert_eq!(command.arguments().join(" ".as_ref()), expected);
    }
}
