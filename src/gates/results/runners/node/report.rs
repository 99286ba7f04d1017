//! Reads the report of one Node process, which `report.cjs` wrote.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::gates::results::model::{TestId, TestStatus};
use crate::gates::results::runner::Observation;
use crate::util::error::{Error, ErrorKind, IoContext, Result};

/// One line of a report.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    /// A runner has started. Its name is there for a person who reads the report.
    Runner(IgnoredAny),
    /// The suite is broken, unless `Finished` follows.
    Started(SuiteFailure),
    Finished(String),
    Broken(SuiteFailure),
    Test(TestRecord),
    Foreign(PathBuf),
    Watching(String),
}

#[derive(Deserialize)]
struct SuiteFailure {
    suite: String,
    message: String,
}

#[derive(Deserialize)]
struct TestRecord {
    suite: String,
    name: String,
    declared: String,
    status: TestStatus,
    message: Option<String>,
}

pub(super) fn read(path: &Path, found: &mut Observation) -> Result<()> {
    let file = File::open(path).cannot("read", path)?;
    read_records(BufReader::new(file), path, found)
}

fn read_records(reader: impl BufRead, path: &Path, found: &mut Observation) -> Result<()> {
    let mut unfinished = BTreeMap::new();
    for (index, line) in reader.split(b'\n').enumerate() {
        let record = serde_json::from_slice(&line.cannot("read", path)?)
            .map_err(|error| malformed(index + 1, &error))?;
        match record {
            Record::Runner(_) => {
                found.results_mut();
            }
            Record::Started(failure) => {
                unfinished.insert(failure.suite.clone(), failure);
            }
            Record::Finished(suite) => {
                unfinished.remove(&suite);
            }
            Record::Broken(failure) => add_broken_suite(&failure, found),
            Record::Test(test) => add_test(&test, found),
            Record::Foreign(file) if found.foreign_files.contains(&file) => {}
            Record::Foreign(file) => found.foreign_files.push(file),
            Record::Watching(cause) => found.watch_prompt = Some(cause),
        }
    }
    for failure in unfinished.values() {
        add_broken_suite(failure, found);
    }
    Ok(())
}

fn add_test(test: &TestRecord, found: &mut Observation) {
    let id = TestId {
        suite: &test.suite,
        name: &test.name,
    };
    found.results_mut().add(id, &test.declared, test.status);
    if let Some(message) = &test.message {
        found.results_mut().add_message(id, message);
    }
}

fn add_broken_suite(failure: &SuiteFailure, found: &mut Observation) {
    let id = TestId {
        suite: &failure.suite,
        name: "",
    };
    found.results_mut().add_broken_suite(id.suite);
    found.results_mut().add_message(id, &failure.message);
}

fn malformed(line: usize, cause: &serde_json::Error) -> Error {
    let message = format!("record {line} of a Node test runner's report is malformed: {cause}");
    Error::new(ErrorKind::Command, message)
        .hint("Check that the disk has space, and that no test writes to loopcraft's own folders.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observe(report: &str) -> Result<Observation> {
        let mut found = Observation::default();
        read_records(report.as_bytes(), Path::new("report"), &mut found)?;
        Ok(found)
    }

    #[test]
    fn a_suite_that_never_finishes_is_broken() {
        let report = r#"{"started":{"suite":"a.js","message":"cut short"}}
            {"started":{"suite":"b.js","message":"cut short"}}
            {"finished":"a.js"}"#;
        let results = observe(report).unwrap().results.unwrap();
        let failures: Vec<_> = results.failures().collect();
        assert_eq!(failures.len(), 1);
        assert_eq!(failures[0].suite, "b.js");
        assert_eq!(results.message(failures[0]), Some("cut short"));
    }

    #[test]
    fn only_a_runner_counts_as_seen() {
        assert!(observe(r#"{"foreign":"/a.js"}"#).unwrap().results.is_none());
        assert!(observe(r#"{"runner":"jest"}"#).unwrap().results.is_some());
    }

    #[test]
    fn a_malformed_record_is_an_error() {
        let unknown_status = r#"{"test":{"suite":"a","name":"b","declared":"b","status":"ok"}}"#;
        for line in [r#"{"test":{"suite":"a""#, "{}", "\n", unknown_status] {
            let error = observe(line).err().unwrap();
            assert!(error.message.contains("record 1 "), "{error}");
        }
    }
}
