//! The result of each test in one run of a gate.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::util::text;

/// Only this many failures keep their messages, which is more than a prompt has room for.
const MAX_MESSAGES: usize = 200;
const MESSAGE_END_BYTES: usize = 1000;

/// How one test ended. If a test ran several times, the greatest of its statuses counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    /// It did not run, or it is expected to fail.
    Skipped,
    Passed,
    Failed,
    /// This is not a test, but a whole suite that could not be loaded, built or finished.
    Broken,
}

impl TestStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Broken)
    }
}

/// Names a test in the same way in every run and every checkout. So it holds no absolute path,
/// line number, hash or time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId<'a> {
    /// The test's file, from the project's root. If the runner does not tell the file, it is the
    /// package, program or class that holds the test. It is empty if none of them is known.
    pub suite: &'a str,
    /// The test's name in that suite, with its groups and parameters. It is empty for a suite that
    /// is broken.
    pub name: &'a str,
}

impl fmt::Display for TestId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.suite, self.name) {
            (only, "") | ("", only) => formatter.write_str(only),
            (suite, name) => write!(formatter, "{suite}::{name}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub status: TestStatus,
    /// The function's name or the title as the source declares it, without groups and parameters.
    /// It is `test_add` for `TestCalc::test_add[2-3]`, and `TestAdd` for `TestAdd/negative`.
    pub declared: Box<str>,
}

/// The results of all the tests that one run of a gate reported.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    suites: BTreeMap<Box<str>, BTreeMap<Box<str>, TestResult>>,
    /// What the runner said of each failure, by the test's id as text. It is never stored.
    #[serde(skip)]
    messages: BTreeMap<String, String>,
}

impl TestResults {
    /// Adds one test's result. `declared` is explained at [`TestResult::declared`].
    pub fn add(&mut self, id: TestId, declared: &str, status: TestStatus) {
        let tests = self.suites.entry(id.suite.into()).or_default();
        let result = tests.entry(id.name.into()).or_insert_with(|| TestResult {
            status,
            declared: declared.into(),
        });
        result.status = result.status.max(status);
    }

    pub fn add_broken_suite(&mut self, suite: &str) {
        self.add(TestId { suite, name: "" }, "", TestStatus::Broken);
    }

    /// Keeps what the runner said of a failure, such as the assertion and where it is.
    pub fn add_message(&mut self, id: TestId, message: &str) {
        if self.messages.len() < MAX_MESSAGES {
            let message = text::head_and_tail(message.trim(), MESSAGE_END_BYTES, MESSAGE_END_BYTES);
            self.messages
                .insert(id.to_string(), text::printable(&message));
        }
    }

    /// Adds the results of another command of the same gate.
    pub fn extend(&mut self, other: Self) {
        for (id, result) in other.iter() {
            self.add(id, &result.declared, result.status);
        }
        self.messages.extend(other.messages);
    }

    /// Counts each failing test as passed if it passed in `earlier`, a run on the same files.
    pub fn keep_passes_of(&mut self, earlier: &Self) {
        for (suite, tests) in &mut self.suites {
            for (name, result) in tests {
                let has_passed = earlier.status(TestId { suite, name }) == Some(TestStatus::Passed);
                if has_passed && result.status == TestStatus::Failed {
                    result.status = TestStatus::Passed;
                }
            }
        }
    }

    pub fn get(&self, id: TestId) -> Option<&TestResult> {
        self.suites.get(id.suite)?.get(id.name)
    }

    pub fn status(&self, id: TestId) -> Option<TestStatus> {
        self.get(id).map(|result| result.status)
    }

    pub fn message(&self, id: TestId) -> Option<&str> {
        self.messages.get(&id.to_string()).map(String::as_str)
    }

    /// Returns every result, sorted by suite and name.
    pub fn iter(&self) -> impl Iterator<Item = (TestId<'_>, &TestResult)> {
        self.suites.iter().flat_map(|(suite, tests)| {
            tests
                .iter()
                .map(move |(name, result)| (TestId { suite, name }, result))
        })
    }

    /// Returns the tests that failed, and the suites that are broken.
    pub fn failures(&self) -> impl Iterator<Item = TestId<'_>> {
        let failed = self.iter().filter(|(_, result)| result.status.is_failure());
        failed.map(|(id, _)| id)
    }

    pub fn count(&self, status: TestStatus) -> usize {
        let matching = self.iter().filter(|(_, result)| result.status == status);
        matching.count()
    }
}
