//! Reads what nextest prints, from `Starting 3 tests` to the end of its summary.

use std::collections::BTreeMap;

use super::messages::Messages;
use crate::gates::results::model::{TestId, TestResults, TestStatus};

/// Nextest aligns its own lines to this width. It indents what a test printed, so that does not fit.
const LABEL_WIDTH: usize = 12;
/// The labels of lines that give no result.
const PROGRESS_LABELS: [&str; 7] = [
    "START",
    "SLOW",
    "TRMNTG",
    "TERMINATING",
    "RETRY",
    "DELAY",
    "SETUP",
];
/// The starts of the lines in a test's output that are the same for every failure.
const BOILERPLATE: [&str; 5] = [
    "running 1 test",
    "test result: ",
    "failures:",
    "stdout ─",
    "stderr ─",
];

#[derive(Default)]
pub struct NextestRun {
    /// The status of each test's latest try, by its binary and name with a space between them.
    tests: BTreeMap<String, TestStatus>,
    /// How many runs that tests have started are still open. Only `--no-capture` shows them.
    nested: usize,
    summary: Option<Summary>,
    messages: Messages,
}

#[derive(Clone, Copy)]
struct Summary {
    run: usize,
    passed: usize,
    /// Whether it stopped before it had run every test.
    was_cancelled: bool,
}

impl NextestRun {
    /// Returns a run if this line starts one.
    pub fn start(line: &str) -> Option<Self> {
        is_start(line).then(Self::default)
    }

    /// Returns whether the line is a part of the run. After the summary, most lines are not.
    pub fn read_line(&mut self, line: &str) -> bool {
        let labelled = split_label(line);
        if self.summary.is_some() && labelled.is_none() {
            let is_captured_output = !is_start(line) && line.starts_with("  ");
            if !(line.is_empty() || (is_captured_output && self.messages.is_collecting())) {
                return false;
            }
        }
        match labelled {
            None if is_start(line) => self.nested += 1,
            Some(("Summary", _)) if self.nested > 0 => self.nested -= 1,
            Some(("Summary", counts)) => {
                self.messages.stop();
                self.summary = Summary::parse(counts);
            }
            Some((label, test)) if self.nested == 0 => self.read_status(label, test),
            _ => self.read_test_output(line),
        }
        true
    }

    fn read_status(&mut self, label: &str, test: &str) {
        self.messages.stop();
        let counted = test
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(") "));
        let test = counted.map_or(test, |(_, test)| test).trim_start();
        let Some(status) = status_of(label) else {
            return;
        };
        self.tests.insert(test.to_owned(), status);
        match status {
            TestStatus::Failed => self.messages.start(test),
            _ => self.messages.forget(test),
        }
    }

    fn read_test_output(&mut self, line: &str) {
        let text = line.trim_start();
        if line.starts_with('─') || line.starts_with("  Cancelling ") {
            self.messages.stop();
        } else if !text.is_empty() && !BOILERPLATE.iter().any(|start| text.starts_with(start)) {
            self.messages
                .push_line(line.strip_prefix("    ").unwrap_or(line));
        }
    }

    pub fn has_run_every_test(&self) -> bool {
        self.summary.is_some_and(|summary| !summary.was_cancelled)
    }

    /// Returns whether the names agree with the summary. A lower `--status-level` hides some.
    pub fn shows_all_names(&self) -> bool {
        let count = |status| {
            self.tests
                .values()
                .filter(|other| **other == status)
                .count()
        };
        self.summary.is_none_or(|summary| {
            let passed = count(TestStatus::Passed);
            passed == summary.passed && passed + count(TestStatus::Failed) == summary.run
        })
    }

    pub fn add_to(mut self, results: &mut TestResults) {
        for (test, status) in &self.tests {
            let (suite, name) = test.split_once(' ').unwrap_or(("", test));
            let name = name.trim_start();
            let declared = name.rsplit("::").next().unwrap_or(name);
            results.add(TestId { suite, name }, declared, *status);
            if let Some(message) = self.messages.take(test) {
                results.add_message(TestId { suite, name }, &message);
            }
        }
    }
}

impl Summary {
    /// Reads a text such as `2/3 tests run: 1 passed, 1 failed, 0 skipped`.
    fn parse(text: &str) -> Option<Self> {
        let (run, rest) = text.split_once(' ')?;
        let (_, counts) = rest.split_once("run: ")?;
        Some(Self {
            run: run.split('/').next()?.parse().ok()?,
            passed: counts.split(' ').next()?.parse().ok()?,
            was_cancelled: run.contains('/'),
        })
    }
}

fn is_start(line: &str) -> bool {
    line.starts_with("    Starting ") && line.contains(" across ") && line.contains(" binar")
}

/// Splits a line such as `PASS [   0.012s] (1/5) calc tests::adds` around its time.
fn split_label(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = line.split_at_checked(LABEL_WIDTH)?;
    let (time, text) = rest.strip_prefix(" [")?.split_once("] ")?;
    let label = label.trim_start();
    let is_label = label == "Summary" || !label.contains(char::is_lowercase);
    let is_time = time.ends_with(['s', ' ']);
    (is_label && is_time && !label.is_empty()).then_some((label, text))
}

/// Any label that is not known is a way to fail, since each signal has its own.
fn status_of(label: &str) -> Option<TestStatus> {
    let has = |words: &[&str]| label.split(' ').any(|word| words.contains(&word));
    if has(&PROGRESS_LABELS) {
        None
    } else if has(&["SKIP"]) {
        Some(TestStatus::Skipped)
    } else if has(&["PASS", "LEAK", "FLAKY", "TIMEOUT-PASS", "TMPASS"]) && !has(&["FAIL"]) {
        Some(TestStatus::Passed)
    } else {
        Some(TestStatus::Failed)
    }
}
