//! The `tests.original` action.

use super::arguments::gates_for;
use super::test_evidence::{GateEvidence, Replay};
use crate::actions::prelude::*;
use crate::gates::test_changes::{ChangeClassifier, TestChanges, write_diff_of};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::command::distinct_commands;
use crate::steps::diff::mask_and_read_diff;
use crate::steps::gates::{GateSite, OtherFiles};
use crate::util::text;
use crate::workspace::parse_tree_id;

/// The findings and the data name at most this many tests.
const MAX_NAMES: usize = 100;

action_arguments! {
    struct TestsOriginal {
        /// The commands that must pass with the original tests. The default is the config's gates.
        gates: Option<Vec<String>>,
        /// More such commands, which count only if they pass on the work as it is.
        checks: Option<Vec<String>>,
        /// Whether changes to the tests are only reported, and do not fail the step.
        allow: Option<bool>,
        /// The tree that holds the original tests. The default is the base.
        since: Option<String>,
    }
}

action_data! {
    #[derive(Default)]
    struct TestsOriginalData {
        /// The paths of the tests that were changed.
        files: Vec<String>,
        /// The diff of those files.
        diff: String,
        /// The names of the new tests that pass.
        added: Vec<String>,
        /// What was compared, in a line or two.
        summary: String,
    }
}

/// The changes to the tests that `tests.changes` has to decide on.
#[derive(Default)]
struct Findings {
    lines: Vec<String>,
    /// The files that they are in, from the top of the work tree. A suite stands in for a file that
    /// is not known.
    files: Vec<String>,
    output: String,
}

impl ActionDefinition for TestsOriginal {
    type Data = TestsOriginalData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        starts_processes: true,
        command_arguments: &["gates", "checks"],
        ..signature::<Self>(
            "tests.original",
            "Fails if the work weakens the tests that it is measured by.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let config = context.config;
        let commands = distinct_commands(self.gates.unwrap_or_else(|| config.gate_commands()));
        let mut checks = distinct_commands(self.checks.unwrap_or_default());
        checks.retain(|check| !commands.contains(check));
        let since = self.since.as_deref().map(parse_tree_id).transpose()?;
        let site = GateSite::of_work(context)?;

        let workspace = context.workspace()?;
        let work = workspace.work()?;
        let diff = match &since {
            Some(tree) => workspace.tracker().diff(tree, &work.tree)?,
            None => work.changes,
        };
        let all_commands = [commands.as_slice(), &checks].concat();
        let classifier = ChangeClassifier::new(workspace, &config.tests.paths, &all_commands)?;
        let changes = classifier.survey(&diff)?;
        let drops_new_tests = config.tests.strict
            && since.is_none()
            && !changes.new_test_removals.is_empty()
            && classifier.base_has_tests()?;
        let edited = changes.edited_paths();
        let mut originals = OtherFiles::without_hidden(workspace)?;
        if drops_new_tests || !edited.is_empty() {
            originals.changes = changes.to_originals();
        }

        let mut evidence = Vec::new();
        for gate in gates_for(context, &site, &commands, &[])? {
            evidence.push(GateEvidence::gather(context, &site, gate, since.as_ref())?);
        }
        let replay = Replay {
            site: &site,
            files: &originals,
            changes: &changes,
        };
        replay.run(context, &mut evidence, &checks)?;

        let mut findings = Findings::default();
        findings.add_from_text(&changes, &evidence);
        findings.add_lost_tests(
            context.workspace()?.rules().project_prefix(),
            &changes,
            &evidence,
        );
        findings.add_failed_replay(&replay, &evidence);
        let data = describe(&evidence);
        if !findings.lines.is_empty() {
            let outcome = if self.allow == Some(true) {
                Outcome::Ok
            } else {
                Outcome::Fail
            };
            return findings.into_result(context, outcome, data);
        }
        let mut result = ActionResult::ok().with_data(data);
        if evidence.iter().any(GateEvidence::was_replayed) {
            result = result.with_reason("the original tests still pass");
        } else if evidence.is_empty() && !edited.is_empty() {
            let changed = text::list(&edited, 8);
            context.warn(format!(
                "{changed} changed, and with no gate the original tests could not be run"
            ))?;
        }
        Ok(result)
    }
}

register_action!(TestsOriginal);

impl Findings {
    /// Adds what the text shows of the tests whose results cannot be compared.
    fn add_from_text(&mut self, changes: &TestChanges, evidence: &[GateEvidence]) {
        let seen = changes.seen_in(
            evidence
                .iter()
                .filter_map(|gate| gate.comparison().compared_results()),
        );
        for test in changes
            .weakened
            .iter()
            .filter(|test| !test.is_covered_by(&seen))
        {
            self.lines
                .push(format!("{}: {}", test.path, test.description()));
            self.files.push(test.path.clone());
        }
    }

    fn add_lost_tests(&mut self, prefix: &str, changes: &TestChanges, evidence: &[GateEvidence]) {
        for gate in evidence {
            let comparison = gate.comparison();
            let lost = comparison.lost(changes);
            for &(id, loss) in lost.iter().take(MAX_NAMES) {
                let file = changes.file_of(prefix, id, comparison.declared_name(id));
                self.lines.push(match (file.as_str(), id.name) {
                    (only, "") | ("", only) => format!("`{only}` {loss}"),
                    (file, name) => format!("{file}: `{name}` {loss}"),
                });
                self.files.push(if file.is_empty() {
                    id.name.to_owned()
                } else {
                    file
                });
            }
            if lost.len() > MAX_NAMES {
                self.lines
                    .push(format!("and {} more tests", lost.len() - MAX_NAMES));
            }
        }
    }

    fn add_failed_replay(&mut self, replay: &Replay, evidence: &[GateEvidence]) {
        let Some(failure) = replay.first_failure(evidence) else {
            return;
        };
        let edited = replay.changes.edited_paths();
        let removals = &replay.changes.new_test_removals;
        let new_tests: Vec<String> = removals.iter().map(|change| change.path.clone()).collect();
        let hidden = &replay.files.hidden;
        let mut conditions = Vec::new();
        if !edited.is_empty() {
            conditions.push(format!(
                "with {} as before the work",
                text::list(&edited, 20)
            ));
            self.files.extend(edited);
        } else if !replay.files.changes.is_empty() {
            conditions.push(format!("without the new {}", text::list(&new_tests, 20)));
            self.files.extend(new_tests);
        }
        if failure.may_need_hidden_files {
            let names = text::list(hidden, 20);
            conditions.push(format!(
                "without {names}, which the work keeps out of the commit"
            ));
            self.files.extend(hidden.iter().cloned());
        }
        self.lines
            .push(format!("{}, {}", conditions.join(" and "), failure.reason));
        self.output = failure.output;
    }

    fn into_result(
        mut self,
        context: &mut StepContext,
        outcome: Outcome,
        data: TestsOriginalData,
    ) -> OrFail<ActionResult<TestsOriginalData>> {
        self.files.sort();
        self.files.dedup();
        let diff_file = context.step_file("diff");
        write_diff_of(context.workspace()?, &self.files, &diff_file)?;
        let diff = mask_and_read_diff(&diff_file)?
            .unwrap_or_else(|| format!("(too large to quote; read {})", diff_file.display()));

        let findings = text::head_and_tail(&self.lines.join("\n- "), 4000, 2000);
        let reason = format!("the work changes the tests it is measured by:\n- {findings}");
        let mut result = StepResult::new(outcome, reason);
        result.output = self.output;
        result.details.tests_changed = self.files.clone();
        let summary = format!(
            "Existing tests were changed: {}.",
            text::list(&self.files, 20)
        );
        let files = self.files;
        Ok(ActionResult::from(result).with_data(TestsOriginalData {
            files,
            diff,
            summary,
            ..data
        }))
    }
}

/// Makes the data for work that changes no test.
fn describe(evidence: &[GateEvidence]) -> TestsOriginalData {
    let mut added = Vec::new();
    for gate in evidence {
        let tests = gate.comparison().added().take(MAX_NAMES);
        added.extend(tests.map(|(id, _)| id.to_string()));
    }
    let mut sentences = Vec::new();
    if evidence
        .iter()
        .any(|gate| gate.comparison().compared_results().is_some())
    {
        sentences.push("Each test that ran before the work still runs.");
    } else {
        sentences.push("No test results could be compared with those before the work.");
    }
    if evidence.iter().any(GateEvidence::was_replayed) {
        sentences.push("The tests as they were before the work pass on it too.");
    }
    TestsOriginalData {
        added,
        summary: sentences.join(" "),
        ..TestsOriginalData::default()
    }
}
