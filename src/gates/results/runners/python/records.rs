//! Reads the results that `report.py` wrote, one record at a time.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::gates::results::model::{TestId, TestResults, TestStatus};
use crate::util::error::{Error, ErrorKind, IoContext, Result};

pub(super) fn read_report(path: &Path, results: &mut TestResults) -> Result<()> {
    let file = File::open(path).cannot("read", path)?;
    read_records(BufReader::new(file), path, results)
}

fn read_records(mut reader: impl BufRead, path: &Path, results: &mut TestResults) -> Result<()> {
    let mut fields: [Vec<u8>; 5] = Default::default();
    while !reader.fill_buf().cannot("read", path)?.is_empty() {
        for field in &mut fields {
            field.clear();
            reader.read_until(0, field).cannot("read", path)?;
            if field.pop() != Some(0) {
                return Err(malformed(path));
            }
        }
        let texts = fields
            .each_ref()
            .map(|field| String::from_utf8_lossy(field));
        let [status, suite, name, declared, message] = &texts;
        let status = match status.as_ref() {
            "skipped" => TestStatus::Skipped,
            "passed" => TestStatus::Passed,
            "failed" => TestStatus::Failed,
            "broken" => TestStatus::Broken,
            _ => return Err(malformed(path)),
        };
        let id = TestId { suite, name };
        results.add(id, declared, status);
        if status.is_failure() && !message.is_empty() {
            results.add_message(id, message);
        }
    }
    Ok(())
}

fn malformed(path: &Path) -> Error {
    let message = format!(
        "the results of the Python tests, in {}, are cut short or damaged",
        path.display()
    );
    Error::new(ErrorKind::Command, message)
        .hint("Check that the disk is not full, and that no test writes to that file. Then resume.")
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &[u8] = b"failed\0a.py\0T::test_a[1]\0test_a\0assert 1 == 2\0";

    fn read(bytes: &[u8]) -> Result<TestResults> {
        let mut results = TestResults::default();
        read_records(bytes, Path::new("report"), &mut results).map(|()| results)
    }

    #[test]
    fn a_record_gives_a_result_and_its_message() {
        let results = read(RECORD).unwrap();
        let id = TestId {
            suite: "a.py",
            name: "T::test_a[1]",
        };
        assert_eq!(results.status(id), Some(TestStatus::Failed));
        assert_eq!(&*results.get(id).unwrap().declared, "test_a");
        assert_eq!(results.message(id), Some("assert 1 == 2"));
    }

    #[test]
    fn a_record_that_is_cut_anywhere_is_an_error() {
        for length in 1..RECORD.len() {
            assert!(read(&RECORD[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn an_unknown_status_is_an_error() {
        assert!(read(b"fine\0a.py\0test_a\0test_a\0\0").is_err());
    }
}
