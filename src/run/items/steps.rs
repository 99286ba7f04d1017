//! Picks out of one journal the steps that a reviewer of an item wants to know of.

use super::model::TreeChange;
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::language::definition::{Outcome, StateKindName, WORKER_ROLE};
use crate::machine::{Fact, StepResult};
use crate::run::step_data::{AgentData, CommitData, JudgeData, StepData};
use crate::run::timeline::{Timeline, TimelineStep};
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};
use crate::util::{json, text};
use crate::workspace::WorkEvent;

/// A cause quotes this many lines from the end of a command's output.
const OUTPUT_LINES: usize = 5;

/// What the steps of one run have left.
#[derive(Default)]
pub struct StepFindings {
    /// The work after each step of the worker.
    pub attempts: Vec<TreeChange>,
    /// The work after the last step that left any.
    pub latest_work: Option<TreeChange>,
    /// The commits that `commit` states made of the work.
    pub commits: Vec<CommitId>,
    /// The last commit that an action put on a branch.
    pub landed: Option<CommitId>,
    pub account: AgentData,
    pub remarks: Vec<String>,
    pub score: Option<String>,
    /// Why the last step that did not pass failed.
    pub last_failure: Option<String>,
}

#[derive(Default)]
struct StepReader {
    findings: StepFindings,
    timeline: Timeline,
    /// The tree that the work is measured against.
    base: Option<TreeId>,
    /// The role of the agent that the present step has called.
    role: Option<String>,
    /// The work after each step of an agent that is not the worker.
    other_attempts: Vec<TreeChange>,
}

pub fn read(folder: &RunFolder) -> Result<StepFindings> {
    let mut reader = StepReader::default();
    journal::replay(&folder.journal(), JournalPosition::default(), |record| {
        reader.apply(record);
        Ok(true)
    })?;
    // A workflow may give its worker's role any name.
    if reader.findings.attempts.is_empty() && !reader.findings.commits.is_empty() {
        reader.findings.attempts = reader.other_attempts;
    }
    Ok(reader.findings)
}

impl StepReader {
    fn apply(&mut self, record: JournalRecord) {
        let ended_step = self.timeline.apply(&record);
        match (record.event, ended_step) {
            (Event::Work(WorkEvent::Baseline(baseline)), _) => {
                self.base = baseline.tree.or(self.base.take());
            }
            (Event::Fact(Fact::Entered(_)), _) => self.role = None,
            (Event::Run(RunEvent::AgentCalled(call)), _) => self.role = Some(call.role),
            (Event::Fact(Fact::Finished { result, .. }), Some(step)) => {
                self.take_step(&step, &result);
            }
            _ => {}
        }
    }

    fn take_step(&mut self, step: &TimelineStep, result: &StepResult) {
        let kind = step.entry.kind;
        if kind == StateKindName::Call || result.outcome == Outcome::Skipped {
            return;
        }
        let work = self.base.as_ref().zip(result.work.as_ref());
        let work = work.map(|(base, tree)| TreeChange {
            base: base.to_string(),
            tree: tree.to_string(),
        });
        let findings = &mut self.findings;
        if let Some(work) = work.as_ref().filter(|work| work.base != work.tree) {
            findings.latest_work = Some(work.clone());
        }
        if matches!(
            result.outcome,
            Outcome::Fail | Outcome::Blocked | Outcome::Error
        ) {
            findings.last_failure = Some(describe_failure(step, result));
        }
        let commit = CommitData::from_result(result);
        match kind {
            // A step of a live session has no call, and so no role.
            StateKindName::Agent if self.role.as_ref().is_none_or(|role| role == WORKER_ROLE) => {
                let account = AgentData::from_result(result);
                let is_new = |work: &TreeChange| {
                    work.base != work.tree && findings.attempts.last() != Some(work)
                };
                // The worker was only asked something, as when it explains a failure afterwards.
                if account.is_none() && !work.as_ref().is_some_and(is_new) {
                    return;
                }
                findings.attempts.extend(work);
                findings.account = account.unwrap_or_default();
                findings.remarks.clear();
                findings.score = None;
            }
            StateKindName::Agent => self.other_attempts.extend(work),
            StateKindName::Judge => {
                if let Some(verdict) = JudgeData::from_result(result) {
                    findings.remarks.extend(verdict.remark);
                    findings.score = Some(verdict.score);
                }
            }
            StateKindName::Commit => findings.commits.extend(commit.map(|data| data.sha)),
            StateKindName::Use => {
                findings.landed = commit.map(|data| data.sha).or(findings.landed.take());
            }
            _ => {}
        }
    }
}

/// Returns the step's reason, with the tests that failed or else the end of its output.
fn describe_failure(step: &TimelineStep, result: &StepResult) -> String {
    let failing = json::to_texts(&result.data["failing"]);
    let details = match step.entry.kind {
        _ if !failing.is_empty() => format!("failing: {}", text::list(&failing, 5)),
        StateKindName::Judge => {
            let verdict = JudgeData::from_result(result);
            let reason = verdict.map_or(result.reason.clone(), |verdict| verdict.reason);
            return format!("the judge refused it: {reason}");
        }
        StateKindName::Agent => String::new(),
        _ => {
            let lines =
                Vec::from_iter(result.output.lines().filter(|line| !line.trim().is_empty()));
            lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n")
        }
    };
    format!("{}\n{details}", result.reason).trim().to_owned()
}
