//! Reads the JUnit XML files that a gate writes, for any test runner.

mod names;
mod parser;
mod pattern;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use self::names::TestNamer;
use self::pattern::ReportPattern;
use super::model::TestResults;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::{self, FileStamp};

/// The reports of one run of a gate. Call `before_run` before the gate, and `read` after it.
pub struct JunitReports {
    root: PathBuf,
    patterns: Vec<ReportPattern>,
    /// The reports that earlier runs left, which say nothing about this one.
    old_stamps: BTreeMap<PathBuf, Option<FileStamp>>,
}

impl JunitReports {
    /// Notes the reports that exist. Each glob starts at `root`, unless it is absolute.
    pub fn before_run(root: &Path, globs: &[String]) -> Result<Self> {
        let patterns: Vec<ReportPattern> = globs
            .iter()
            .map(|glob| ReportPattern::new(root, glob))
            .collect::<Result<_>>()?;
        let old_files = patterns.iter().flat_map(ReportPattern::find_files);
        let old_stamps = old_files
            .map(|path| (path.clone(), files::stamp(&path)))
            .collect();
        Ok(Self {
            root: root.to_owned(),
            patterns,
            old_stamps,
        })
    }

    /// Reads the reports that were written since `before_run`. Each glob must match one.
    pub fn read(&self) -> Result<TestResults> {
        let mut reports = BTreeSet::new();
        for pattern in &self.patterns {
            reports.extend(self.fresh_files(pattern)?);
        }
        let mut results = TestResults::default();
        for report in reports {
            File::open(&report)
                .map_err(|error| error.to_string())
                .and_then(|file| {
                    parser::parse(file, TestNamer::new(&self.root, &report), &mut results)
                })
                .map_err(|problem| self.unreadable(&report, &problem))?;
        }
        Ok(results)
    }

    fn fresh_files(&self, pattern: &ReportPattern) -> Result<Vec<PathBuf>> {
        let mut found = pattern.find_files();
        let written = &pattern.written;
        if found.is_empty() {
            let message = format!("the report {written} is missing: the gate did not write it");
            return Err(Error::new(ErrorKind::Command, message).hint(
                "Make the gate write JUnit XML there, or correct its `report` in the config. \
                 A report is a file's path or a glob, from the project's root.",
            ));
        }
        found.retain(|path| self.old_stamps.get(path) != Some(&files::stamp(path)));
        if found.is_empty() {
            let message = format!("the report {written} is stale: it is older than this run");
            return Err(Error::new(ErrorKind::Command, message).hint(
                "Make the gate run its tests and write the report every time, or correct its \
                 `report` in the config.",
            ));
        }
        Ok(found)
    }

    fn unreadable(&self, report: &Path, problem: &str) -> Error {
        let shown = report.strip_prefix(&self.root).unwrap_or(report).display();
        let message = format!("the report {shown} cannot be read as JUnit XML: {problem}");
        Error::new(ErrorKind::Command, message).hint(
            "Check that the test runner finishes and writes JUnit XML, and that the gate's \
             `report` in the config matches no other file.",
        )
    }
}

#[cfg(test)]
mod tests;
