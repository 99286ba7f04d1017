//! The checks that an item's latest work has been through.

use serde::Serialize;

use crate::language::definition::{StateKindName, WORKER_ROLE};
use crate::util::json::{self, Json};
use crate::view::report::{ReportStep, RunHistory};

/// What the steps between the worker's last attempt and the commit have found.
#[derive(Default, Serialize)]
pub struct Evidence {
    /// Those steps that gave a verdict.
    verdicts: Vec<Json>,
    new_tests: Vec<String>,
    changed_test_files: Vec<String>,
    failing: Vec<String>,
    known_failures: Vec<String>,
    flaky: Vec<String>,
}

impl Evidence {
    /// `tree` is the work that the last attempt left.
    pub fn of(history: &RunHistory, tree: &str) -> Self {
        let has_tree = |step: &ReportStep| {
            step.work
                .as_ref()
                .is_some_and(|work| work.tree.as_str() == tree)
        };
        let gives_account = |step: &ReportStep| step.data.get("caveats").is_some();
        let is_attempt =
            |step: &ReportStep| has_tree(step) && gives_account(step) && is_worker(step);
        let steps = || history.steps.iter();
        let attempt = steps()
            .rposition(is_attempt)
            .or_else(|| steps().position(has_tree));
        let later = history.steps.iter().skip(attempt.unwrap_or(usize::MAX));
        let mut evidence = Self::default();
        for step in later.take_while(|step| !is_commit(step)) {
            evidence.add(step);
        }
        evidence
    }

    fn add(&mut self, step: &ReportStep) {
        if matches!(step.kind, StateKindName::Judge | StateKindName::Together) {
            self.verdicts.push(serde_json::json!(step));
        }
        let texts = |key: &str| json::to_texts(&step.data[key]);
        // These are the fields of the actions that compare tests, and that run the gates.
        if step.data.get("added").is_some() {
            self.new_tests = texts("added");
            self.changed_test_files = texts("files");
        }
        if step.data.get("flaky").is_some() {
            self.failing = texts("failing");
            self.known_failures = texts("known");
            self.flaky = texts("flaky");
        }
    }
}

fn is_commit(step: &ReportStep) -> bool {
    step.kind == StateKindName::Commit && step.outcome == "ok"
}

/// A step of a live session has no call.
fn is_worker(step: &ReportStep) -> bool {
    step.calls.iter().all(|call| call.role == WORKER_ROLE)
}
