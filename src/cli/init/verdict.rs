//! Says what one run of a proposed gate means.

use std::sync::LazyLock;

use regex::Regex;

use crate::cli::gate_commands::GateRun;
use crate::gates::results::TestResults;
use crate::process::ProcessEnd;
use crate::util::text;

const MAX_REASON_CHARS: usize = 160;
const MAX_NAMED_TESTS: usize = 3;
/// The exit codes of a shell that could not start a program, or could not find it.
const NOT_STARTED_CODES: [i32; 2] = [126, 127];

/// Matches a line in which a shell says that a program is missing.
static MISSING_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    let speaker = r"(\S*/)?((ba|da|z)?sh|env|g?make(\[\d+\])?|\S+: (line )?\d+)";
    let complaint = "command not found|not found|No such file or directory|Permission denied";
    Regex::new(&format!("(?m)^{speaker}: .*: ({complaint})$")).expect("the pattern is valid")
});
/// Matches a line in which a tool says that a module, a script or a subcommand is missing.
static MISSING_PART: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"^\S*python[\d.]*: (No module named|can't open file)",
        r"^ModuleNotFoundError: ",
        r"^Error( \[ERR_MODULE_NOT_FOUND\])?: Cannot find (module|package)",
        r"Missing script|Couldn't find a script named|Script (not found|does not exist)",
        r#"Command "?\S+ not found|Command not found: |Command '.*' is not found"#,
        r"npx canceled due to missing packages|could not determine executable",
        r"Couldn't find the node_modules state file",
        r"^error: (no such command|Failed to spawn|.* is not installed for the toolchain)",
        r"No rule to make target|[Jj]ustfile does not contain recipe",
        r"^go: -race requires cgo",
    ];
    let pattern = format!("(?m)^.*({}).*$", phrases.join("|"));
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Passes,
    /// It ran, and failed. The text says how.
    Red(String),
    /// It was still running at the time limit.
    Unfinished,
    /// It can never pass as things are, whatever the code does. The text says why.
    CannotRun(String),
}

impl Verdict {
    pub fn of(run: &GateRun) -> Self {
        if let Some(prompt) = &run.observation.watch_prompt {
            return Self::CannotRun(format!("it is in watch mode ({})", shortened(prompt)));
        }
        let code = match run.process.end {
            ProcessEnd::Exited(0) => return Self::Passes,
            ProcessEnd::Exited(code) => code,
            _ => return Self::Unfinished,
        };
        let output = &run.process.output;
        let last_line = output.lines().rfind(|line| !line.trim().is_empty());
        let last_line = last_line.map_or_else(|| format!("it exits with {code}"), shortened);
        // A test may print anything, so the output counts only if no test failed.
        let failing = failing_tests(run);
        if !failing.is_empty() {
            return Self::Red(format!("failing: {}", text::list(failing, MAX_NAMED_TESTS)));
        }
        let was_not_started = NOT_STARTED_CODES.contains(&code)
            || NOT_STARTED_CODES
                .iter()
                .any(|code| output.contains(&format!("] Error {code}")));
        let missing_program = MISSING_PROGRAM.find(output);
        let missing_program =
            missing_program.filter(|line| was_not_started || line.as_str().ends_with("not found"));
        match missing_program.or_else(|| MISSING_PART.find(output)) {
            Some(line) => Self::CannotRun(shortened(line.as_str())),
            None if was_not_started => Self::CannotRun(last_line),
            None => Self::Red(last_line),
        }
    }
}

/// Returns the names of the tests that were seen to fail, sorted.
pub(super) fn failing_tests(run: &GateRun) -> Vec<String> {
    let results = run.observation.results.iter();
    let failures = results.flat_map(TestResults::failures);
    failures.map(|id| id.to_string()).collect()
}

fn shortened(line: &str) -> String {
    text::truncate(&text::one_line(line), MAX_REASON_CHARS)
}
