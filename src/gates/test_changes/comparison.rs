//! Compares each test's result on the base, on the work, and in the replay of the original tests.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::TestChanges;
use super::declarations::may_hold_tests;
use crate::gates::outcome::{GateOutcome, GateStatus};
use crate::gates::results::{TestId, TestResult, TestResults, TestStatus};

/// Why a test that should have been seen passing was not.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum TestLoss {
    #[strum(to_string = "no longer runs")]
    Vanished,
    #[strum(to_string = "is now skipped")]
    Skipped,
    #[strum(to_string = "fails, although the gate exits 0")]
    FailsUnnoticed,
}

/// What one gate showed. Any of the runs may be unknown.
#[derive(Clone, Copy)]
pub struct GateComparison<'a> {
    pub base: Option<&'a GateOutcome>,
    pub work: Option<&'a GateOutcome>,
    /// The run on the work with its original tests put back.
    pub replay: Option<&'a GateOutcome>,
}

type Test<'a> = (TestId<'a>, &'a TestResult);

fn tests_of(outcome: Option<&GateOutcome>) -> impl Iterator<Item = Test<'_>> {
    let results = outcome.and_then(|outcome| outcome.results.as_ref());
    results.into_iter().flat_map(|results| results.iter())
}

fn status_in(outcome: Option<&GateOutcome>, id: TestId) -> Option<TestStatus> {
    outcome?.status_of(id)
}

impl<'a> GateComparison<'a> {
    /// Returns the base, unless the gate chooses other tests for each change.
    fn comparable_base(&self) -> Option<&'a GateOutcome> {
        let follows_changes = self.work.is_some_and(|work| work.follows_changes);
        self.base
            .filter(|base| !base.follows_changes && !follows_changes)
    }

    /// Returns the base's results, if the work's results are compared with them.
    pub fn compared_results(&self) -> Option<&'a TestResults> {
        self.work.filter(|work| work.status != GateStatus::Failed)?;
        self.comparable_base()?.results.as_ref()
    }

    /// Returns the name under which the source declares a test of the base or of the work.
    pub fn declared_name(&self, id: TestId) -> &'a str {
        let mut outcomes = self.base.into_iter().chain(self.work);
        let result = outcomes.find_map(|outcome| outcome.results.as_ref()?.get(id));
        result.map_or("", |result| &result.declared)
    }

    /// Returns the tests that pass on the work and that the base did not have.
    pub fn added(self) -> impl Iterator<Item = Test<'a>> {
        let base = self.comparable_base().filter(|base| base.results.is_some());
        tests_of(self.work).filter(move |(id, result)| {
            result.status == TestStatus::Passed && base.is_some() && status_in(base, *id).is_none()
        })
    }

    /// Returns the tests that ran on the base and are not seen passing on the work, and any test
    /// that fails behind exit 0. A gate that failed outright has nothing to compare.
    pub fn lost(&self, changes: &TestChanges) -> Vec<(TestId<'a>, TestLoss)> {
        let Some(work) = self.work.filter(|work| work.status != GateStatus::Failed) else {
            return Vec::new();
        };
        let mut lost = Vec::new();
        if work.has_passed() {
            lost.extend(work.failures().map(|id| (id, TestLoss::FailsUnnoticed)));
        }
        let mut vanished = Vec::new();
        for (id, before) in tests_of(self.comparable_base()) {
            match (before.status, work.status_of(id)) {
                (TestStatus::Skipped, _) => {}
                (TestStatus::Broken, None) if self.is_repaired(id.suite) => {}
                (_, None) => vanished.push((id, before)),
                (_, Some(TestStatus::Skipped)) => lost.push((id, TestLoss::Skipped)),
                _ => {}
            }
        }
        let gone = self.without_successors(vanished, changes);
        lost.extend(gone.into_iter().map(|(id, _)| (id, TestLoss::Vanished)));
        lost
    }

    /// Returns whether a suite that could not be loaded on the base now has tests that run. A suite
    /// that is named otherwise than its tests, as a failed build is, is repaired by any new test.
    fn is_repaired(&self, suite: &str) -> bool {
        let is_file = may_hold_tests(suite);
        tests_of(self.work).any(|(id, result)| {
            result.status != TestStatus::Skipped && (id.suite == suite || !is_file)
        })
    }

    /// Drops each vanished test for which a new one stands. No new test stands for two.
    fn without_successors(
        &self,
        mut vanished: Vec<Test<'a>>,
        changes: &TestChanges,
    ) -> Vec<Test<'a>> {
        if vanished.is_empty() {
            return vanished;
        }
        let mut successors = Successors::of(self.added());
        // The test has other parameters or groups. The replay checks any edit of its body.
        vanished.retain(|(id, old)| {
            let parent = TestId {
                name: &old.declared,
                ..*id
            };
            let is_same_declaration = may_hold_tests(id.suite)
                || (status_in(self.base, parent).is_some()
                    && status_in(self.work, parent).is_some());
            !(is_same_declaration && successors.take(&old.declared, |suite| suite == id.suite))
        });
        let replayed: BTreeSet<(&str, &str)> = tests_of(self.replay)
            .filter(|(_, result)| result.status == TestStatus::Passed)
            .map(|(id, result)| (id.suite, &*result.declared))
            .collect();
        vanished.retain(|(id, old)| {
            let mut names: Vec<&str> = changes.names_with_same_body(&old.declared).collect();
            if changes.touches_no_test() || replayed.contains(&(id.suite, &*old.declared)) {
                names.push(&old.declared);
            }
            !names.iter().any(|name| successors.take(name, |_| true))
        });
        // If nobody touched the tests, a new name is one that they generate, such as from the time.
        vanished.retain(|(id, _)| {
            !(changes.leaves_alone(id.suite) && successors.take_any_in(id.suite))
        });
        vanished
    }

    /// Returns the original tests that do not pass in the replay, apart from those that do not
    /// pass on the work either.
    pub fn replay_failures(&self) -> Vec<TestId<'a>> {
        if self.replay.is_none() {
            return Vec::new();
        }
        let base = self.comparable_base();
        let knows_all_tests = base.is_some_and(GateOutcome::has_passed);
        let failing = tests_of(self.replay).filter(|(id, result)| {
            let is_new = knows_all_tests
                && result.status == TestStatus::Failed
                && status_in(base, *id).is_none()
                && status_in(self.work, *id).is_some();
            let fails_on_work = status_in(self.work, *id).is_some_and(TestStatus::is_failure);
            result.status.is_failure() && !is_new && !fails_on_work
        });
        let mut failures: Vec<TestId> = failing.map(|(id, _)| id).collect();
        if failures.is_empty() {
            failures.extend(self.missing_from_replay());
        }
        failures
    }

    /// Returns the tests that ran on the base and pass on the work, but did not run in the replay.
    fn missing_from_replay(&self) -> impl Iterator<Item = TestId<'a>> {
        let Self { work, replay, .. } = *self;
        let missing = tests_of(self.comparable_base()).filter(move |(id, before)| {
            before.status != TestStatus::Skipped
                && status_in(work, *id) == Some(TestStatus::Passed)
                && matches!(status_in(replay, *id), None | Some(TestStatus::Skipped))
        });
        missing.map(|(id, _)| id)
    }

    /// Returns whether the replay stopped before it reached the tests that the work runs.
    pub fn replay_saw_nothing(&self) -> bool {
        let base_had_none = self
            .comparable_base()
            .is_some_and(|base| base.results.is_some() && tests_of(Some(base)).next().is_none());
        tests_of(self.replay).next().is_none()
            && tests_of(self.work).next().is_some()
            && !base_had_none
    }
}

/// The new tests that do not stand for an old one yet: the suites of each declared name.
struct Successors<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> Successors<'a> {
    fn of(tests: impl Iterator<Item = Test<'a>>) -> Self {
        let mut by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (id, result) in tests {
            by_name.entry(&result.declared).or_default().push(id.suite);
        }
        Self(by_name)
    }

    /// Removes one test that has this name and a fitting suite, and returns whether there was one.
    fn take(&mut self, declared: &str, fits: impl Fn(&str) -> bool) -> bool {
        let Some(suites) = self.0.get_mut(declared) else {
            return false;
        };
        let Some(position) = suites.iter().position(|suite| fits(suite)) else {
            return false;
        };
        suites.swap_remove(position);
        if suites.is_empty() {
            self.0.remove(declared);
        }
        true
    }

    fn take_any_in(&mut self, suite: &str) -> bool {
        let found = self.0.iter().find(|(_, suites)| suites.contains(&suite));
        let name = found.map(|(name, _)| *name);
        name.is_some_and(|name| self.take(name, |other| other == suite))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::outcome::GateStatus::{Failed, OnlyTestsFailed, Passed};
    use crate::gates::outcome::examples::outcome;

    /// Returns the changes of a work that edits `a.py`, and renames `x` to `renamed`.
    fn edit_of_tests() -> TestChanges {
        TestChanges::example(&["a.py"], &[("x", "renamed")])
    }

    fn lost(base: &str, work: (GateStatus, &str), changes: &TestChanges) -> String {
        let comparison = GateComparison {
            base: Some(&outcome(Passed, base)),
            work: Some(&outcome(work.0, work.1)),
            replay: None,
        };
        let lost = comparison.lost(changes).into_iter();
        let lines: Vec<String> = lost.map(|(id, loss)| format!("{id} {loss}")).collect();
        lines.join("; ")
    }

    #[test]
    fn a_test_that_vanishes_is_skipped_or_fails_unnoticed_is_lost() {
        let work = (Passed, "a.py::y=skipped a.py::z=failed");
        assert_eq!(
            lost("a.py::x a.py::y a.py::z", work, &edit_of_tests()),
            "a.py::z fails, although the gate exits 0; a.py::y is now skipped; \
             a.py::x no longer runs"
        );
    }

    #[test]
    fn a_test_that_was_skipped_on_the_base_may_go() {
        assert_eq!(lost("a.py::x=skipped", (Passed, ""), &edit_of_tests()), "");
    }

    #[test]
    fn a_known_failure_is_not_lost_but_its_neighbour_can_be() {
        let work = (OnlyTestsFailed, "a.py::x=failed");
        let found = lost("a.py::x=failed a.py::y", work, &edit_of_tests());
        assert_eq!(found, "a.py::y no longer runs");
    }

    #[test]
    fn a_test_with_the_same_body_stands_for_the_old_one() {
        assert_eq!(
            lost("a.py::x", (Passed, "b.py::renamed"), &edit_of_tests()),
            ""
        );
    }

    #[test]
    fn an_unrelated_new_test_does_not_stand_for_an_old_one() {
        for work in ["a.py::other", "b.py::y", "a.py::renamed"] {
            let found = lost("a.py::y", (Passed, work), &edit_of_tests());
            assert_eq!(found, "a.py::y no longer runs", "{work}");
        }
    }

    #[test]
    fn a_renamed_group_keeps_its_tests() {
        assert_eq!(
            lost("a.py::Old::y", (Passed, "a.py::New::y"), &edit_of_tests()),
            ""
        );
    }

    #[test]
    fn a_namesake_in_another_module_of_a_program_is_another_test() {
        let found = lost("lib::sum::y", (Passed, "lib::other::y"), &edit_of_tests());
        assert_eq!(found, "lib::sum::y no longer runs");
    }

    #[test]
    fn fewer_parameters_are_a_loss() {
        let found = lost(
            "a.py::x[1] a.py::x[2]",
            (Passed, "a.py::renamed[1]"),
            &edit_of_tests(),
        );
        assert_eq!(found, "a.py::x[2] no longer runs");
    }

    #[test]
    fn a_generated_name_may_change_while_its_file_does_not() {
        assert_eq!(
            lost("b.py::at_1", (Passed, "b.py::at_2"), &edit_of_tests()),
            ""
        );
    }

    #[test]
    fn a_broken_file_has_to_come_back_with_tests() {
        assert_eq!(
            lost("a.py=broken", (Passed, "a.py::x"), &edit_of_tests()),
            ""
        );
        let found = lost("a.py=broken", (Passed, "b.py::x"), &edit_of_tests());
        assert_eq!(found, "a.py no longer runs");
    }

    fn replay_failures(base: &str, work: &str, replay: &str) -> Vec<String> {
        let comparison = GateComparison {
            base: Some(&outcome(Passed, base)),
            work: Some(&outcome(Passed, work)),
            replay: Some(&outcome(Failed, replay)),
        };
        comparison
            .replay_failures()
            .iter()
            .map(TestId::to_string)
            .collect()
    }

    #[test]
    fn a_replay_is_judged_by_its_tests_and_not_by_its_exit_code() {
        assert!(replay_failures("a::x", "a::x a::new", "a::x").is_empty());
    }

    #[test]
    fn an_original_test_must_run_and_pass_in_the_replay() {
        for replay in ["a::x=failed", "a::x=skipped", ""] {
            assert_eq!(
                replay_failures("a::x", "a::x", replay),
                ["a::x"],
                "{replay}"
            );
        }
    }

    #[test]
    fn a_new_test_may_fail_with_the_original_helpers() {
        assert!(replay_failures("a::x", "a::x b::new", "a::x b::new=failed").is_empty());
    }
}
