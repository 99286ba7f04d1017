//! What the file of each test runner implements.

use std::path::{Path, PathBuf};

use super::environment::GateEnvironment;
use super::model::TestResults;
use crate::util::error::Result;

/// Describes the run of a gate that is about to be observed.
#[derive(Clone, Copy)]
pub struct ObserverSetup<'a> {
    /// The gate's shell command.
    pub command: &'a str,
    /// The project's root, where the gate runs.
    pub root: &'a Path,
    /// The top of the work tree that holds `root`.
    pub top: &'a Path,
    /// The tops of the project's other work trees, whose files the gate must not use in place of
    /// its own. In a worktree, the user's checkout is one.
    pub other_tops: &'a [PathBuf],
    /// An empty folder outside the work, for helper scripts and their reports.
    pub folder: &'a Path,
    /// Whether a runner is to run every test, and to exit 0 if its only reason to fail is tests or
    /// suites that it reports as failed. The rest of the gate then runs too.
    ///
    /// Without this, nothing that is added may change whether the gate passes.
    pub keeps_going: bool,
}

/// What was learnt from one run of a gate.
#[derive(Default)]
pub struct Observation {
    /// It is `None` if no runner was seen, and empty if one was seen that ran no test.
    pub results: Option<TestResults>,
    /// The files of another checkout that the gate loaded in place of this one's.
    pub foreign_files: Vec<PathBuf>,
    /// The line with which a runner said that it waits for changes. The gate is ended at once.
    pub watch_prompt: Option<String>,
}

impl Observation {
    /// Notes that a runner was seen, and returns the results for it to add to.
    pub fn results_mut(&mut self) -> &mut TestResults {
        self.results.get_or_insert_default()
    }
}

/// Looks for one test runner during one run of a gate. Most gates do not start that runner.
pub(super) trait RunnerObserver {
    /// Takes a line of the gate's stdout or stderr, without colours and without its line ending.
    fn read_line(&mut self, _line: &str, _found: &mut Observation) {}

    /// Is called when the gate has ended. A report that is malformed is an error.
    fn finish(&mut self, _setup: ObserverSetup, _found: &mut Observation) -> Result<()> {
        Ok(())
    }
}

/// Registers a runner, with `inventory::submit!`.
pub(super) struct TestRunner {
    /// Runners are started in the order of their names, so that every build behaves the same.
    pub name: &'static str,
    /// Writes what the runner needs into the set-up's folder, and adds its variables.
    pub start: fn(ObserverSetup, &mut GateEnvironment) -> Result<Box<dyn RunnerObserver>>,
}

inventory::collect!(TestRunner);
