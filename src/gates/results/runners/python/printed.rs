//! Reads results from pytest's "short test summary", for a run that did not load the scripts.
//!
//! That summary does not name skipped tests, and gives only the first line of each message.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::gates::results::model::{TestId, TestStatus};
use crate::gates::results::runner::{Observation, ObserverSetup};
use crate::git::{self, Git};
use crate::util::error::Result;

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(" at 0x[0-9a-fA-F]+").expect("the pattern is valid"));

/// The summaries that a gate has printed.
#[derive(Default)]
pub(super) struct PrintedResults {
    summaries: Vec<Summary>,
}

#[derive(Default)]
struct Summary {
    /// The lines that name a test or a file.
    lines: Vec<Box<str>>,
    /// The line that follows the summary, such as `1 failed, 2 passed in 0.03s`.
    totals: Option<String>,
}

/// One line of a summary.
#[derive(Debug, PartialEq)]
struct PrintedResult<'a> {
    status: TestStatus,
    /// The path from the folder in which pytest ran.
    file: &'a str,
    name: &'a str,
    message: &'a str,
}

impl PrintedResults {
    pub fn read_line(&mut self, line: &str) {
        if line.starts_with('=') && line.contains("= short test summary info =") {
            self.summaries.push(Summary::default());
        } else if let Some(summary) = self.summaries.last_mut()
            && summary.totals.is_none()
        {
            if parse_line(line).is_some() {
                summary.lines.push(line.into());
            } else if is_totals(line) {
                summary.totals = Some(line.to_owned());
            }
        }
    }

    /// Adds the results of the runs that wrote no report.
    pub fn add_unreported(&self, setup: ObserverSetup, found: &mut Observation) -> Result<()> {
        if !self.summaries.iter().any(Summary::lists_passes) {
            return Ok(());
        }
        let mut suites = SuiteFinder {
            root: setup.root,
            files: None,
            known: BTreeMap::new(),
        };
        let names = StableNames::new(setup.top);
        let reported = found.results.iter().flat_map(|results| results.iter());
        let reported: BTreeSet<TestId> = reported.map(|(id, _)| id).collect();
        let mut unreported = Vec::new();
        for summary in self.summaries.iter().filter(|found| found.lists_passes()) {
            let mut is_reported = false;
            for PrintedResult { file, name, .. } in summary.results() {
                let name = &names.of(name);
                let id = suites.find(file)?.map(|suite| TestId { suite, name });
                is_reported |= id.is_some_and(|id| reported.contains(&id));
            }
            if !is_reported {
                unreported.push(summary);
            }
        }
        for result in unreported.into_iter().flat_map(Summary::results) {
            // A file that is not the project's belongs to a pytest that a test has started.
            let Some(suite) = suites.find(result.file)? else {
                continue;
            };
            let name = &names.of(result.name);
            let id = TestId { suite, name };
            let results = found.results_mut();
            results.add(id, declared_name(name), result.status);
            if !result.message.is_empty() {
                results.add_message(id, result.message);
            }
        }
        Ok(())
    }
}

impl Summary {
    fn results(&self) -> impl Iterator<Item = PrintedResult<'_>> {
        self.lines.iter().filter_map(|line| parse_line(line))
    }

    /// A gate's own `-r` replaces ours. The summary may then leave out the tests that passed.
    fn lists_passes(&self) -> bool {
        let none_passed = |totals: &String| !totals.contains(" passed");
        self.lines.iter().any(|line| line.starts_with("PASSED "))
            || self.totals.as_ref().is_some_and(none_passed)
    }
}

fn is_totals(line: &str) -> bool {
    let line = line.trim_start_matches(['=', ' ']);
    let starts_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let time = line.rsplit_once(" in ").map(|(_, time)| time);
    starts_number(line) && time.is_some_and(starts_number)
}

fn parse_line(line: &str) -> Option<PrintedResult<'_>> {
    let (word, rest) = line.split_once(' ')?;
    let status = match word {
        "PASSED" => TestStatus::Passed,
        "FAILED" | "ERROR" => TestStatus::Failed,
        // pytest names a failed subtest first, as in `SUBFAILED(i=1) a.py::test_a - ...`.
        _ if word.starts_with("SUBFAIL") => {
            let id = line.find("::")?;
            let start = line[..id].rfind(' ')?;
            return parse_result(TestStatus::Failed, &line[start + 1..]);
        }
        _ => return None,
    };
    parse_result(status, rest)
}

fn parse_result(status: TestStatus, text: &str) -> Option<PrintedResult<'_>> {
    let dash = text.find(" - ").filter(|_| status.is_failure());
    // A parameter may hold a dash too.
    let end = match (text.find('['), dash) {
        (Some(bracket), Some(dash)) if bracket < dash => text.find("] - ").map(|end| end + 1),
        _ => dash,
    };
    let (id, message) = text.split_at(end.unwrap_or(text.len()));
    let (status, file, name) = match id.split_once("::") {
        Some((file, name)) => (status, file, name),
        None if status.is_failure() => (TestStatus::Broken, id, ""),
        None => return None,
    };
    Some(PrintedResult {
        status,
        file,
        name,
        message: message.trim_start_matches(" - "),
    })
}

fn declared_name(name: &str) -> &str {
    let function = name.split(['[', '@']).next().unwrap_or(name);
    function.rsplit([':', '.']).next().unwrap_or(function)
}

/// Does what `stable_name` in `report.py` does, so that a test has one name however it was seen.
struct StableNames {
    /// The top of the work tree as pytest writes it, with escapes for letters that are not ASCII.
    top: String,
}

impl StableNames {
    fn new(top: &Path) -> Self {
        let escape = |letter: char| match u32::from(letter) {
            ..0x80 => letter.to_string(),
            code @ 0x80..0x100 => format!("\\x{code:02x}"),
            code @ 0x100..0x1_0000 => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        };
        let top = top.to_string_lossy().chars().map(escape).collect();
        Self { top }
    }

    fn of(&self, name: &str) -> String {
        ADDRESS.replace_all(name, "").replace(&self.top, ".")
    }
}

/// Finds the project's file that a printed path stands for. pytest may have run in a subfolder.
struct SuiteFinder<'a> {
    root: &'a Path,
    files: Option<Vec<String>>,
    known: BTreeMap<String, Option<String>>,
}

impl SuiteFinder<'_> {
    fn find(&mut self, printed: &str) -> Result<Option<&str>> {
        if !self.known.contains_key(printed) {
            let suite = self.search(printed)?;
            self.known.insert(printed.to_owned(), suite);
        }
        Ok(self.known.get(printed).and_then(Option::as_deref))
    }

    fn search(&mut self, printed: &str) -> Result<Option<String>> {
        let path = printed.trim_start_matches("../");
        if !path.starts_with('/') && self.root.join(path).is_file() {
            return Ok(Some(path.to_owned()));
        }
        if self.files.is_none() && git::find_work_tree(self.root).is_some() {
            let list = ["ls-files", "-zco", "--exclude-standard"];
            self.files = Some(Git::at(self.root).run_for_list(&list)?);
        }
        let ending = format!("/{path}");
        let files = self.files.iter().flatten();
        let matching: Vec<&String> = files.filter(|file| file.ends_with(&ending)).collect();
        Ok(match matching[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(path.to_owned()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_into_file_name_and_message() {
        use TestStatus::{Broken, Failed, Passed};
        for (line, status, file, name, message) in [
            (
                "PASSED a b.py::T::t[1 - 2]",
                Passed,
                "a b.py",
                "T::t[1 - 2]",
                "",
            ),
            ("FAILED a.py::t - [1] - 2", Failed, "a.py", "t", "[1] - 2"),
            (
                "FAILED a.py::t[1 - 2] - no",
                Failed,
                "a.py",
                "t[1 - 2]",
                "no",
            ),
            ("FAILED a.py::t[1 - 2]", Failed, "a.py", "t[1 - 2]", ""),
            (
                "SUBFAILED(i=1, j=2) a.py::t - no",
                Failed,
                "a.py",
                "t",
                "no",
            ),
            ("ERROR a.py::t - no", Failed, "a.py", "t", "no"),
            ("ERROR a.py - no::such", Broken, "a.py", "", "no::such"),
        ] {
            let expected = PrintedResult {
                status,
                file,
                name,
                message,
            };
            assert_eq!(parse_line(line), Some(expected));
        }
    }

    #[test]
    fn a_summary_that_leaves_out_the_passes_is_not_used() {
        for (totals, is_used) in [
            ("=== 1 failed, 2 passed in 0.03s ===", false),
            ("1 failed in 0.03s", true),
        ] {
            let mut printed = PrintedResults::default();
            for line in ["== short test summary info ==", "FAILED a.py::t", totals] {
                printed.read_line(line);
            }
            assert_eq!(printed.summaries[0].lists_passes(), is_used);
        }
    }
}
