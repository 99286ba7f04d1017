//! What a wrapper saw in one run of its tool, as it is handed to the engine.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::gates::results::model::{TestId, TestResults, TestStatus};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;

#[derive(Default, Serialize, Deserialize)]
pub struct WrapperReport {
    /// It is `None` if tests may have run whose names could not be seen.
    pub results: Option<TestResults>,
    /// Whether this run only gives another try to tests that failed in an earlier one.
    pub is_retry: bool,
    /// The suite, the name and the message of each failure, since `results` stores no messages.
    messages: Vec<(String, String, String)>,
}

impl WrapperReport {
    pub fn new(results: Option<TestResults>) -> Self {
        let mut messages = Vec::new();
        if let Some(results) = &results {
            for id in results.failures() {
                if let Some(message) = results.message(id) {
                    messages.push((id.suite.into(), id.name.into(), message.into()));
                }
            }
        }
        Self {
            results,
            is_retry: false,
            messages,
        }
    }

    /// Gives the report its name only once it is whole, in case the gate is ended meanwhile.
    pub(super) fn write(&self, folder: &Path) -> std::io::Result<()> {
        let draft = folder.join(format!("{}-{}", std::process::id(), fastrand::u64(..)));
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(&draft, draft.with_extension("json"))
    }

    pub(super) fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let mut paths = files::list_folder(folder);
        paths.retain(|path| path.extension().is_some_and(|found| found == "json"));
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).cannot("read", path)?;
        let mut report: Self = serde_json::from_slice(&bytes).map_err(|error| {
            let message = format!("the test report {} is malformed: {error}", path.display());
            Error::new(ErrorKind::Command, message)
                .hint("Check that the gate does not write to that folder, and run it again.")
        })?;
        if let Some(results) = &mut report.results {
            for (suite, name, message) in &report.messages {
                results.add_message(TestId { suite, name }, message);
            }
        }
        Ok(report)
    }
}

/// Adds one test of `from` to `into`, with this status and with its message if it has failed.
pub fn copy_result(from: &TestResults, id: TestId, status: TestStatus, into: &mut TestResults) {
    let declared = from.get(id).map_or("", |result| &result.declared);
    into.add(id, declared, status);
    if status.is_failure()
        && let Some(message) = from.message(id)
    {
        into.add_message(id, message);
    }
}
