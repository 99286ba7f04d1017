//! Tries the work's new tests on the base's code. What it finds is only reported.

use std::collections::BTreeMap;

use super::test_evidence::GateEvidence;
use crate::gates::GateOutcome;
use crate::gates::descriptions::quoted;
use crate::gates::results::{TestId, TestStatus};
use crate::gates::test_changes::ChangeClassifier;
use crate::steps::gates::{GateSite, OtherFiles, run_on_other_files};
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::text;

/// How a new test ends without the change. It is displayed as the end of "new tests that …".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum WithoutChange {
    #[strum(to_string = "fail without the change")]
    Fails,
    #[strum(to_string = "pass without the change too")]
    Passes,
    #[strum(to_string = "were not reached without the change")]
    NotReached,
}

/// Returns lines that say how the new tests end without the rest of the work.
pub(super) fn try_without_change(
    context: &mut StepContext,
    site: &GateSite,
    commands: &[String],
    evidence: &[GateEvidence],
) -> OrHalt<Vec<String>> {
    let config = context.config;
    let workspace = context.workspace()?;
    let work = workspace.work()?.changes;
    let classifier = ChangeClassifier::new(workspace, &config.tests.paths, commands)?;
    let has_results = evidence
        .iter()
        .any(|gate| gate.comparison().compared_results().is_some());
    // Without results, only a new test file shows that there are new tests.
    let has_new_files = !has_results && !classifier.survey(&work)?.new_test_removals.is_empty();
    let gates: Vec<&GateEvidence> = evidence
        .iter()
        .filter(|gate| has_new_files || gate.comparison().added().next().is_some())
        .collect();
    if gates.is_empty() {
        return Ok(Vec::new());
    }
    let files = OtherFiles {
        changes: classifier.undo_all_but_tests(&work)?,
        hidden: Vec::new(),
    };
    let (lines, _) = run_on_other_files(context, &files, |context| {
        let mut lines = Vec::new();
        for gate in gates {
            match site.run(context, &gate.gate, gate.mode()) {
                Ok(run) => lines.extend(describe(gate, &run.outcome)),
                Err(Halt::Error(error)) => lines.push(format!("without the change, {error}")),
                Err(halt) => return Err(halt),
            }
        }
        Ok(lines)
    })?;
    Ok(lines)
}

fn describe(gate: &GateEvidence, without_change: &GateOutcome) -> Vec<String> {
    let comparison = gate.comparison();
    if comparison.compared_results().is_none() {
        let verb = if without_change.has_passed() {
            "passes"
        } else {
            "fails"
        };
        let command = quoted(&gate.gate.run);
        return vec![format!(
            "with the new test files and without the change, {command} {verb}"
        )];
    }
    let has_run_tests = without_change
        .results
        .iter()
        .any(|results| results.count(TestStatus::Passed) + results.count(TestStatus::Failed) > 0);
    let mut groups: BTreeMap<WithoutChange, Vec<String>> = BTreeMap::new();
    for (id, _) in comparison.added() {
        let is_broken = without_change
            .status_of(TestId { name: "", ..id })
            .is_some();
        let is_unbuilt = !has_run_tests
            && without_change.failures().next().is_none()
            && !without_change.has_passed();
        let group = match without_change.status_of(id) {
            Some(TestStatus::Passed) => WithoutChange::Passes,
            Some(TestStatus::Failed) => WithoutChange::Fails,
            // A test that cannot be imported or compiled without the change fails without it.
            None if is_broken || is_unbuilt => WithoutChange::Fails,
            _ => WithoutChange::NotReached,
        };
        groups.entry(group).or_default().push(id.to_string());
    }
    let lines = groups
        .iter()
        .map(|(group, names)| format!("new tests that {group}: {}", text::list(names, 20)));
    lines.collect()
}
