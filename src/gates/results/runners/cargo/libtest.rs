//! Reads what one test binary prints, from `running 3 tests` to `test result:`.
//!
//! A test's own output can be anywhere among these lines. So the names are checked against the
//! binary's totals, and its closing list says which of them failed.

use std::collections::HashSet;

use super::messages::Messages;
use crate::gates::results::model::TestStatus;

/// How many more names than the binary has tests are kept. The rest can only be noise.
const MAX_SURPLUS_NAMES: usize = 10_000;
const MAX_NAME_BYTES: usize = 2_000;
const MAX_NESTING: usize = 100;
const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

pub struct FinishedTest {
    pub name: String,
    pub status: TestStatus,
    pub message: Option<String>,
}

/// The counts in a `test result:` line.
#[derive(Clone, Copy)]
pub struct Totals {
    passed: usize,
    pub failed: usize,
    ignored: usize,
    all: usize,
}

pub struct LibtestRun {
    expected: usize,
    /// Each name that was printed, with the status that followed it.
    named: Vec<(String, Option<TestStatus>)>,
    /// The sizes of the runs that tests have started without capturing their output.
    nested: Vec<usize>,
    /// Whether all tests have ended, so that what follows is their captured output.
    is_in_details: bool,
    /// The names under the latest `failures:` or `successes:`, while nothing else has followed.
    list: Option<Vec<String>>,
    messages: Messages,
}

impl LibtestRun {
    /// Returns a run if this line starts one.
    pub fn start(line: &str) -> Option<Self> {
        Some(Self {
            expected: announced_tests(line)?,
            named: Vec::new(),
            nested: Vec::new(),
            is_in_details: false,
            list: None,
            messages: Messages::default(),
        })
    }

    pub fn is_in_details(&self) -> bool {
        self.is_in_details
    }

    /// Returns the totals if this line ends the run.
    pub fn read_line(&mut self, line: &str) -> Option<Totals> {
        if let Some(totals) = Totals::parse(line)
            && self.is_own_end(totals)
        {
            return Some(totals);
        }
        self.read_list(line);
        if self.is_in_details {
            self.read_captured_output(line);
        } else if let Some(count) = announced_tests(line) {
            self.nested.truncate(MAX_NESTING);
            self.nested.push(count);
        } else {
            self.read_progress(line);
        }
        None
    }

    fn is_own_end(&mut self, totals: Totals) -> bool {
        if let Some(position) = self.nested.iter().rposition(|count| *count == totals.all) {
            self.nested.remove(position);
            return false;
        }
        if totals.all != self.expected {
            return false;
        }
        if totals.failed == 0 && !self.is_in_details {
            return self.has_all_names_or_none();
        }
        let listed = match totals.failed {
            0 => totals.passed,
            failed => failed,
        };
        let Some(list) = self.list.as_ref().filter(|list| list.len() == listed) else {
            return false;
        };
        let names: HashSet<&String> = self.named.iter().map(|(name, _)| name).collect();
        names.is_empty() || list.iter().all(|name| names.contains(name))
    }

    /// A quiet run prints no names.
    fn has_all_names_or_none(&self) -> bool {
        self.named.is_empty() || self.named.len() >= self.expected
    }

    fn read_list(&mut self, line: &str) {
        if line == "failures:" || line == "successes:" {
            self.is_in_details |= self.nested.is_empty() && self.has_all_names_or_none();
            self.list = Some(Vec::new());
        } else if let Some(list) = &mut self.list {
            match line.strip_prefix("    ") {
                Some(name) if list.len() < self.expected && name.len() <= MAX_NAME_BYTES => {
                    list.push(name.to_owned());
                }
                _ if line.is_empty() => {}
                _ => self.list = None,
            }
        }
    }

    fn read_captured_output(&mut self, line: &str) {
        let heading = line.strip_prefix("---- ");
        match heading.and_then(|rest| rest.strip_suffix(" stdout ----")) {
            Some(name) => self.messages.start(name),
            None if self.list.is_some() => self.messages.stop(),
            None => self.messages.push_line(line),
        }
    }

    /// The binary writes `test NAME ... ` and the status apart, so other text may be between them.
    fn read_progress(&mut self, line: &str) {
        let mut rest = line;
        while let Some((name, after)) = split_at_name(rest) {
            self.messages.stop();
            if self.named.len() < self.expected.saturating_add(MAX_SURPLUS_NAMES) {
                self.named.push((name.to_owned(), None));
            }
            rest = after;
            if rest.starts_with("ignored") {
                break;
            }
        }
        let status = match rest {
            "ok" => Some(TestStatus::Passed),
            "FAILED" => Some(TestStatus::Failed),
            _ if rest.starts_with("ignored") => Some(TestStatus::Skipped),
            _ => None,
        };
        if let Some((_, last)) = self.named.last_mut() {
            *last = last.or(status);
        }
        // With `--nocapture`, a panic is printed at once.
        let thread = line.strip_prefix("thread '");
        if let Some((name, _)) = thread.and_then(|rest| rest.split_once('\'')) {
            self.messages.start(name);
        }
        if status.is_some() || self.list.is_some() {
            self.messages.stop();
        } else if self.messages.is_collecting() {
            self.messages.push_line(line);
        }
    }

    /// Returns whether more names were printed than the binary has tests.
    pub fn has_foreign_names(&self) -> bool {
        self.named.len() > self.expected
    }

    /// Drops each name that is not among `own_tests`, and each repeat of one.
    pub fn keep_only(&mut self, own_tests: &[String]) {
        let mut unseen: HashSet<&String> = own_tests.iter().collect();
        self.named.retain(|(name, _)| unseen.remove(name));
    }

    /// Returns every test, or `None` if the names do not agree with the totals.
    pub fn finish(mut self, totals: Totals) -> Option<Vec<FinishedTest>> {
        let list = self.list.take().filter(|_| totals.failed > 0);
        let failed: HashSet<String> = list.into_iter().flatten().collect();
        for (name, status) in &mut self.named {
            *status = match *status {
                _ if failed.contains(name) => Some(TestStatus::Failed),
                Some(TestStatus::Skipped) => Some(TestStatus::Skipped),
                _ => Some(TestStatus::Passed),
            };
        }
        let tests = self.ended_tests();
        let count = |status| tests.iter().filter(|test| test.status == status).count();
        let agrees = tests.len() == totals.all
            && count(TestStatus::Failed) == totals.failed
            && count(TestStatus::Skipped) == totals.ignored;
        agrees.then_some(tests)
    }

    /// Returns the tests that have a status, which for a run that was cut short are not all.
    pub fn ended_tests(mut self) -> Vec<FinishedTest> {
        let to_test = |(name, status): (String, Option<TestStatus>)| {
            let status = status?;
            let message = status.is_failure().then(|| self.messages.take(&name));
            Some(FinishedTest {
                name,
                status,
                message: message.flatten(),
            })
        };
        self.named.into_iter().filter_map(to_test).collect()
    }
}

impl Totals {
    fn parse(line: &str) -> Option<Self> {
        let (_, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
        let count = |word: &str| {
            let mut parts = counts.split("; ");
            let number = parts.find_map(|part| part.strip_suffix(word))?;
            number
                .trim()
                .parse::<u32>()
                .ok()
                .map(|count| count as usize)
        };
        let passed = count("passed")?;
        let failed = count("failed")?;
        let ignored = count("ignored")?;
        Some(Self {
            passed,
            failed,
            ignored,
            all: passed + failed + ignored + count("measured").unwrap_or(0),
        })
    }
}

fn announced_tests(line: &str) -> Option<usize> {
    match line.strip_prefix("running ")?.split_once(' ')? {
        (count, "test" | "tests") => count.parse().ok(),
        _ => None,
    }
}

/// Finds the first `test NAME ...` in the text, and returns the name and what follows.
fn split_at_name(text: &str) -> Option<(&str, &str)> {
    let (_, from_name) = text.split_once("test ")?;
    let (name, rest) = from_name
        .split_once(" ... ")
        .or_else(|| Some((from_name.strip_suffix(" ...")?, "")))?;
    // Text with no line ending may come first, and may hold the word too.
    let name = match text.starts_with("test ") {
        true => name,
        false => name.rsplit("test ").next()?,
    };
    let name = name.trim_end();
    let name = MODES
        .iter()
        .find_map(|mode| name.strip_suffix(mode))
        .unwrap_or(name);
    // Harnesses that are built on libtest-mimic put a test's kind first, but only in this line.
    let kind = name
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "));
    let name = kind.map_or(name, |(_, name)| name.trim_start());
    (!name.is_empty() && name.len() <= MAX_NAME_BYTES).then_some((name, rest))
}
