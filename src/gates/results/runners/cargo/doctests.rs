//! Names doctests without their line numbers, which change with every edit above them.

use std::collections::BTreeMap;
use std::mem;

use super::libtest::FinishedTest;
use crate::gates::results::model::{TestId, TestResults, TestStatus};

/// The doctests of one crate, by their file and item, each with its line.
#[derive(Default)]
pub struct Doctests(BTreeMap<(String, String), Vec<(u64, FinishedTest)>>);

impl Doctests {
    /// Takes the test if it is a doctest, as `src/lib.rs - Stack<T>::push (line 12)` is. Otherwise
    /// it gives the test back.
    pub fn take(&mut self, test: FinishedTest) -> Option<FinishedTest> {
        let Some((file, item, line)) = split_name(&test.name) else {
            return Some(test);
        };
        let tests = self.0.entry((file.into(), item.into())).or_default();
        tests.push((line, test));
        None
    }

    /// Moves the doctests to `results`. `locate` gives a file's path from the project's root.
    pub fn drain_into(&mut self, results: &mut TestResults, locate: impl Fn(&str) -> String) {
        for ((file, item), mut tests) in mem::take(&mut self.0) {
            // Ignored ones come last, so that adding one leaves the others' numbers alone.
            tests.sort_by_key(|(line, test)| (test.status == TestStatus::Skipped, *line));
            let suite = &locate(&file);
            let last_name = item.rsplit("::").next().unwrap_or_default();
            let declared = last_name.split('<').next().unwrap_or_default();
            for (number, (_, test)) in (1..).zip(tests) {
                let name = format!("{item} (doctest {number})");
                let name = name.trim_start();
                results.add(TestId { suite, name }, declared, test.status);
                if let Some(message) = test.message {
                    results.add_message(TestId { suite, name }, &message);
                }
            }
        }
    }
}

fn split_name(name: &str) -> Option<(&str, &str, u64)> {
    let (place, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    let (file, item) = place.rsplit_once(" - ")?;
    Some((file, item.trim(), line.parse().ok()?))
}
