//! Follows cargo's output from one test binary to the next.

use std::path::{Path, PathBuf};

use super::doctests::Doctests;
use super::libtest::{FinishedTest, LibtestRun, Totals};
use super::nextest::NextestRun;
use super::suites::{AnnouncedBinary, SuiteNamer};
use crate::gates::results::model::{TestId, TestResults};
use crate::gates::results::runners::excerpt::Excerpt;

/// Returns the names of a test binary's own tests.
pub type TestLister = fn(&Path) -> Option<Vec<String>>;

/// The test binary, or the doctests of a crate, that cargo announced last.
#[derive(Default)]
struct Target {
    suite: String,
    program: Option<PathBuf>,
    /// Whether it ended with totals that count a failure.
    has_failed_tests: bool,
    /// Whether one of its tests runs cargo without capturing the output.
    runs_cargo: bool,
    output: Excerpt,
}

pub struct CargoOutput {
    namer: SuiteNamer,
    list_tests: TestLister,
    target: Option<Target>,
    libtest: Option<LibtestRun>,
    nextest: Option<NextestRun>,
    doctests: Doctests,
    results: Option<TestResults>,
    hides_names: bool,
    /// Whether a test did not get to run, or cargo reported an error that no test accounts for.
    has_other_problem: bool,
}

impl CargoOutput {
    /// Makes a reader for all of a gate's output, most of which may not be cargo's.
    pub fn of_gate(root: &Path) -> Self {
        Self::new(SuiteNamer::new(root, root), |_| None)
    }

    pub fn new(namer: SuiteNamer, list_tests: TestLister) -> Self {
        Self {
            namer,
            list_tests,
            target: None,
            libtest: None,
            nextest: None,
            doctests: Doctests::default(),
            results: None,
            hides_names: false,
            has_other_problem: false,
        }
    }

    /// Returns whether the next lines are what failed tests printed.
    pub fn is_in_details(&self) -> bool {
        self.libtest.as_ref().is_some_and(LibtestRun::is_in_details)
    }

    pub fn hides_names(&self) -> bool {
        self.hides_names
    }

    pub fn has_other_problem(&self) -> bool {
        self.has_other_problem
    }

    pub fn read_line(&mut self, line: &str) {
        if let Some(nextest) = &mut self.nextest {
            if nextest.read_line(line) {
                return;
            }
            self.end_nextest();
        }
        if self.libtest.is_some() && self.read_test_line(line) {
            return;
        }
        if let Some(run) = LibtestRun::start(line) {
            self.libtest = Some(run);
        } else if let Some(run) = NextestRun::start(line) {
            self.end_target();
            self.nextest = Some(run);
        } else if self.target.is_some() || line.starts_with("   ") || line.starts_with("error") {
            self.read_cargo_line(line);
        }
    }

    /// Returns whether the line is the running binary's. If not, the binary has ended early.
    fn read_test_line(&mut self, line: &str) -> bool {
        if !self.is_in_details() {
            let starts_cargo = line.contains("    Finished ") && line.contains(" target(s) in ");
            let starts_tests = LibtestRun::start(line).is_some();
            let is_cargo_line = announcement(line).is_some() || is_failure_notice(line);
            match &mut self.target {
                Some(target) if starts_cargo || starts_tests => target.runs_cargo = true,
                Some(target) if target.runs_cargo || !is_cargo_line => {
                    target.output.push_line(line);
                }
                None if !starts_cargo && !is_cargo_line => {}
                _ => {
                    self.end_libtest(None);
                    return false;
                }
            }
        }
        if let Some(totals) = self.libtest.as_mut().and_then(|run| run.read_line(line)) {
            self.end_libtest(Some(totals));
        }
        true
    }

    fn read_cargo_line(&mut self, line: &str) {
        if let Some(announced) = announcement(line) {
            self.end_target();
            self.target = Some(self.new_target(announced));
        } else if is_failure_notice(line) {
            if self
                .target
                .as_ref()
                .is_some_and(|target| !target.has_failed_tests)
            {
                self.break_target();
            }
        } else if line.starts_with("  process didn't exit successfully: ") {
            // Any other way to exit says that more went wrong than the failed tests.
            if !line.ends_with("(exit status: 101)") {
                self.push_output(line);
                self.break_target();
            }
        } else if line.starts_with("    Finished ") || line.starts_with("    Checking ") {
            self.end_target();
        } else {
            let sums_up = line == "error: test run failed" || line.ends_with(" failed:");
            self.has_other_problem |= line.starts_with("error: ") && !sums_up;
            self.push_output(line);
        }
    }

    fn push_output(&mut self, line: &str) {
        if let Some(target) = &mut self.target {
            target.output.push_line(line);
        }
    }

    fn new_target(&mut self, announced: Announcement) -> Target {
        match announced {
            Announcement::Binary(binary) => Target {
                suite: self.namer.suite(&binary),
                program: self.namer.find_program(&binary),
                ..Target::default()
            },
            Announcement::Doctests(crate_name) => Target {
                suite: format!("{crate_name} (doctests)"),
                ..Target::default()
            },
        }
    }

    fn break_target(&mut self) {
        self.has_other_problem = true;
        if let Some(target) = &self.target {
            let suite = &target.suite;
            let results = self.results.get_or_insert_default();
            results.add_broken_suite(suite);
            results.add_message(TestId { suite, name: "" }, target.output.text());
        }
    }

    /// Records the running binary's tests. Without `totals`, it was cut short.
    fn end_libtest(&mut self, totals: Option<Totals>) {
        let Some(mut run) = self.libtest.take() else {
            return;
        };
        let runs_cargo = self.target.as_ref().is_some_and(|target| target.runs_cargo);
        let mut is_mixed = run.has_foreign_names() || (runs_cargo && totals.is_none());
        let program = self
            .target
            .as_ref()
            .and_then(|target| target.program.as_deref());
        if let Some(own_tests) = program.filter(|_| is_mixed).and_then(self.list_tests) {
            run.keep_only(&own_tests);
            is_mixed = runs_cargo && totals.is_none();
        }
        let tests = match totals {
            _ if is_mixed => None,
            Some(totals) => run.finish(totals),
            None => Some(run.ended_tests()),
        };
        self.has_other_problem |= totals.is_none();
        if let Some(target) = &mut self.target {
            // A crate's doctests can be several runs. One that is cut short is never accounted for.
            target.has_failed_tests =
                totals.is_some_and(|totals| target.has_failed_tests || totals.failed > 0);
            target.runs_cargo = false;
        }
        match tests {
            // Some other program may have printed the first line.
            Some(tests) if tests.is_empty() && totals.is_none() && self.target.is_none() => {}
            Some(tests) => self.add_tests(tests),
            None => self.hides_names = true,
        }
    }

    fn add_tests(&mut self, tests: Vec<FinishedTest>) {
        let suite = self.target.as_ref().map_or("", |target| &target.suite);
        let results = self.results.get_or_insert_default();
        for test in tests
            .into_iter()
            .filter_map(|test| self.doctests.take(test))
        {
            let name = &test.name;
            let declared = name.rsplit("::").next().unwrap_or(name);
            results.add(TestId { suite, name }, declared, test.status);
            if let Some(message) = &test.message {
                results.add_message(TestId { suite, name }, message);
            }
        }
    }

    fn end_target(&mut self) {
        self.target = None;
        if let Some(results) = &mut self.results {
            self.doctests
                .drain_into(results, |file| self.namer.locate(file));
        }
    }

    fn end_nextest(&mut self) {
        if let Some(run) = self.nextest.take() {
            self.has_other_problem |= !run.has_run_every_test();
            self.hides_names |= !run.shows_all_names();
            run.add_to(self.results.get_or_insert_default());
        }
    }

    /// Returns the results, unless no run was seen or one of them hid the names of its tests.
    pub fn finish(&mut self) -> Option<TestResults> {
        self.end_nextest();
        self.end_libtest(None);
        self.end_target();
        self.results.take().filter(|_| !self.hides_names)
    }
}

enum Announcement<'a> {
    Binary(AnnouncedBinary<'a>),
    Doctests(&'a str),
}

/// Cargo's lines are looked for anywhere, because a binary may end in the middle of a line.
fn announcement(line: &str) -> Option<Announcement<'_>> {
    if let Some((_, binary)) = line.split_once("     Running ") {
        return AnnouncedBinary::parse(binary).map(Announcement::Binary);
    }
    let (_, crate_name) = line.split_once("   Doc-tests ")?;
    Some(Announcement::Doctests(crate_name))
}

fn is_failure_notice(line: &str) -> bool {
    line.contains("error: test failed, to rerun")
        || line.contains("error: doctest failed, to rerun")
}
