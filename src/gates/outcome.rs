//! What one gate showed about one tree.

use serde::{Deserialize, Serialize};

use super::results::{TestId, TestResults, TestStatus};

/// How a gate ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Passed,
    /// Tests failed, and everything else in the gate ran and passed.
    OnlyTestsFailed,
    Failed,
}

/// The part of a gate's run that later steps compare with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateOutcome {
    pub status: GateStatus,
    /// It is `None` if no test runner could be seen.
    pub results: Option<TestResults>,
    /// Whether the gate looked at which files have changed. It may then run other tests each time.
    pub follows_changes: bool,
    /// Whether this was not seen in the present run. It may then be out of date, or forged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_remembered: bool,
}

impl GateOutcome {
    pub fn has_passed(&self) -> bool {
        self.status == GateStatus::Passed
    }

    pub fn failures(&self) -> impl Iterator<Item = TestId<'_>> {
        self.results.iter().flat_map(TestResults::failures)
    }

    pub fn failure_names(&self) -> Vec<String> {
        self.failures().map(|id| id.to_string()).collect()
    }

    pub fn status_of(&self, id: TestId) -> Option<TestStatus> {
        self.results.as_ref()?.status(id)
    }

    /// Returns the tests that failed in `earlier`, another run on the same tree, and pass here.
    pub fn flaky_since(&self, earlier: &Self) -> Vec<String> {
        let flaky = earlier
            .failures()
            .filter(|id| self.status_of(*id) == Some(TestStatus::Passed));
        flaky.map(|id| id.to_string()).collect()
    }

    /// Returns whether the gate fails only through tests that failed on the `base` too.
    ///
    /// `changed` holds the work's paths. A suite that cannot be loaded hides its tests, so it is
    /// not a known failure once the work has touched it.
    pub fn fails_only_as(&self, base: &Self, changed: &[String]) -> bool {
        let is_touched = |suite: &str| {
            let is_in_suite = |path: &String| std::path::Path::new(path).starts_with(suite);
            suite == "." || changed.iter().any(is_in_suite)
        };
        let is_known = |id: TestId| match (base.status_of(id), self.status_of(id)) {
            (Some(TestStatus::Failed), Some(TestStatus::Failed)) => true,
            (Some(TestStatus::Broken), Some(TestStatus::Broken)) => !is_touched(id.suite),
            _ => false,
        };
        self.status == GateStatus::OnlyTestsFailed
            && !base.is_remembered
            && self.failures().all(is_known)
    }
}

#[cfg(test)]
pub(super) mod examples {
    use super::*;

    /// Makes an outcome from words such as `a.py::test_x[1]=failed`. A word with no `=` passed.
    pub fn outcome(status: GateStatus, tests: &str) -> GateOutcome {
        let mut results = TestResults::default();
        for word in tests.split_whitespace() {
            let (id, status) = word.split_once('=').unwrap_or((word, "passed"));
            let (suite, name) = id.split_once("::").unwrap_or((id, ""));
            let declared = name.rsplit("::").next().unwrap().split('[').next().unwrap();
            let status = serde_json::from_value(status.into()).unwrap();
            results.add(TestId { suite, name }, declared, status);
        }
        GateOutcome {
            status,
            results: Some(results),
            follows_changes: false,
            is_remembered: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::GateStatus::{Failed, OnlyTestsFailed};
    use super::examples::outcome;

    #[test]
    fn a_failure_that_the_base_had_is_known() {
        let base = outcome(Failed, "a::x=failed a::y=failed");
        assert!(outcome(OnlyTestsFailed, "a::x=failed a::y").fails_only_as(&base, &[]));
    }

    #[test]
    fn one_new_failure_beside_a_known_one_is_not_excused() {
        let base = outcome(Failed, "a::x=failed a::y");
        for tests in ["a::x=failed a::y=failed", "a::x=failed a::new=failed"] {
            assert!(!outcome(OnlyTestsFailed, tests).fails_only_as(&base, &[]));
        }
    }

    #[test]
    fn a_gate_that_failed_for_another_reason_too_is_not_excused() {
        let base = outcome(Failed, "a::x=failed");
        assert!(!outcome(Failed, "a::x=failed").fails_only_as(&base, &[]));
    }

    #[test]
    fn a_remembered_failure_excuses_nothing() {
        let mut base = outcome(Failed, "a::x=failed");
        base.is_remembered = true;
        assert!(!outcome(OnlyTestsFailed, "a::x=failed").fails_only_as(&base, &[]));
    }

    #[test]
    fn a_broken_suite_is_known_only_while_the_work_leaves_it_alone() {
        let broken = outcome(OnlyTestsFailed, "pkg=broken");
        assert!(broken.fails_only_as(&broken, &["pkg2/a.go".into()]));
        assert!(!broken.fails_only_as(&broken, &["pkg/a.go".into()]));
    }
}
