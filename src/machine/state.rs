//! A run's state: the fold of its facts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::fact::{
    CheckDetails, Fact, PathGlobs, Proof, RefreshedData, RunningStep, StepResult, Streak,
    WorkflowResult, WorkflowStarted,
};
use crate::language::definition::{Ending, Outcome, Requirement, RouteTarget, StateKindName};
use crate::util::ids::CommitId;
use crate::util::ids::TreeId;
use crate::util::json::{Json, JsonMap};
use crate::util::text;

const KEPT_FAILURES: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MachineState {
    /// The run's own workflow, then those it is calling.
    frames: Vec<Frame>,
    work: Option<TreeId>,
    pub(super) base: Option<CommitId>,
    pub(super) steps: u64,
    /// Records and scratch stay so once the workflow that named them has returned.
    lasting: PathGlobs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub workflow: String,
    pub cursor: Cursor,
    pub inputs: Arc<JsonMap>,
    pub vars: Arc<JsonMap>,
    pub records: Arc<BTreeMap<String, StateRecord>>,
    pub failure: Option<Failure>,
    /// The latest few, mended or not.
    pub failures: Arc<Vec<String>>,
    /// The state that last ran out of attempts or patience, or gave up.
    pub stuck: Option<Failure>,
    /// The state most recently routed to.
    pub latest: String,
    start: String,
    protect: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub state: String,
    pub text: String,
}

pub type Flight = RunningStep;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cursor {
    Entering {
        state: String,
        interrupted: Option<Interrupted>,
    },
    Running(Flight),
    Leaving {
        state: String,
    },
    Ending(Ending),
    Closed(WorkflowResult),
}

/// A step that was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Interrupted {
    pub step: u64,
    pub had_begun: bool,
}

/// What is known of one state in one call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StateRecord {
    pub outcome: Option<Outcome>,
    pub visits: u64,
    pub output: String,
    pub exit: Option<i32>,
    pub reason: String,
    pub data: Json,
    pub allowance: AttemptCounter,
    mark: Option<CheckResult>,
}

/// What `max` and `patience` count; `resume --retry` starts it afresh.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptCounter {
    pub spent: u64,
    pub max: Option<u64>,
    pub streak: Option<Streak>,
    /// Visits in a row that left a tree already seen.
    pub repeats: u64,
    trees: BTreeSet<TreeId>,
}

/// The latest result of a check, bound to the tree it was for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct CheckResult {
    tree: TreeId,
    passed: bool,
    finding: CheckDetails,
}

impl MachineState {
    pub fn apply(&mut self, fact: &Fact) {
        match fact {
            Fact::Opened(opening) => self.open(opening),
            Fact::Reloaded(opening) => self.reload(opening),
            Fact::Observed { work, base, live } => {
                self.work = work.clone().or(self.work.take());
                self.base = base.clone().or(self.base.take());
                live.iter().for_each(|(name, text)| self.steer(name, text));
            }
            Fact::Revoked { workflow, state } => self
                .records_of(workflow, state)
                .for_each(|record| record.mark = None),
            Fact::Refreshed(RefreshedData {
                workflow,
                state,
                data,
            }) => self
                .records_of(workflow, state)
                .for_each(|record| record.data = data.clone()),
            Fact::Finished { result, .. } => self.finish(result),
            _ => {
                if let Fact::Entered(entry) = fact {
                    self.steps = self.steps.max(entry.step);
                }
                if let Some(frame) = self.frames.last_mut() {
                    frame.apply(fact, self.work.as_ref());
                }
            }
        }
    }

    fn records_of(
        &mut self,
        workflow: &str,
        state: &str,
    ) -> impl Iterator<Item = &mut StateRecord> {
        let frames = self
            .frames
            .iter_mut()
            .filter(move |frame| frame.workflow == workflow);
        frames.filter_map(move |frame| Arc::make_mut(&mut frame.records).get_mut(state))
    }

    /// A called workflow that was handed a live input unchanged, under the same name, follows it.
    fn steer(&mut self, name: &str, text: &str) {
        let old = self.inputs().and_then(|inputs| inputs.get(name)).cloned();
        for frame in self
            .frames
            .iter_mut()
            .take_while(|frame| frame.inputs.get(name) == old.as_ref())
        {
            Arc::make_mut(&mut frame.inputs).insert(name.to_owned(), text.into());
        }
    }

    fn keep(&mut self, paths: &PathGlobs) {
        for (lasting, named) in [
            (&mut self.lasting.records, &paths.records),
            (&mut self.lasting.scratch, &paths.scratch),
        ] {
            let new: Vec<String> = named
                .iter()
                .filter(|glob| !lasting.contains(glob))
                .cloned()
                .collect();
            lasting.extend(new);
        }
    }

    fn reload(
        &mut self,
        WorkflowStarted {
            start,
            inputs,
            paths,
            ..
        }: &WorkflowStarted,
    ) {
        self.keep(paths);
        if let Some(root) = self.frames.first_mut() {
            (root.inputs, root.start, root.protect) = (
                Arc::new(inputs.clone()),
                start.clone(),
                paths.protect.clone(),
            );
        }
        let records = self
            .frames
            .iter_mut()
            .flat_map(|frame| Arc::make_mut(&mut frame.records).values_mut());
        records.for_each(|record| record.allowance.max = None);
    }

    fn open(
        &mut self,
        WorkflowStarted {
            workflow,
            start,
            inputs,
            paths,
        }: &WorkflowStarted,
    ) {
        self.keep(paths);
        self.frames.push(Frame {
            workflow: workflow.clone(),
            cursor: Cursor::Entering {
                state: start.clone(),
                interrupted: None,
            },
            inputs: Arc::new(inputs.clone()),
            vars: Arc::default(),
            records: Arc::default(),
            failure: None,
            failures: Arc::default(),
            stuck: None,
            latest: start.clone(),
            start: start.clone(),
            protect: paths.protect.clone(),
        });
    }

    fn finish(&mut self, result: &StepResult) {
        if self.frames.len() > 1 {
            self.frames
                .pop_if(|frame| matches!(frame.cursor, Cursor::Closed(_)));
        }
        if let (Some(old), Some(new)) = (&result.formerly, &result.work) {
            let records = self
                .frames
                .iter_mut()
                .flat_map(|frame| Arc::make_mut(&mut frame.records).values_mut());
            records
                .filter_map(|record| record.mark.as_mut())
                .filter(|mark| mark.tree == *old)
                .for_each(|mark| mark.tree = new.clone());
        }
        self.keep(&result.kept);
        self.work = result.work.clone().or(self.work.take());
        self.base = result.base.clone().or(self.base.take());
        if let Some(frame) = self.frames.last_mut() {
            frame.finish(result);
        }
    }

    pub(super) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// How many workflows are open; 0 before the start.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The work as last seen.
    pub fn work(&self) -> Option<&TreeId> {
        self.work.as_ref()
    }

    pub fn in_flight(&self) -> Option<&Flight> {
        match &self.frames.last()?.cursor {
            Cursor::Running(flight) => Some(flight),
            _ => None,
        }
    }

    /// The number and state of the step that was begun and never finished.
    pub fn half_done(&self) -> Option<(u64, &str)> {
        match &self.frames.last()?.cursor {
            Cursor::Running(flight) => Some((flight.step, &flight.state)),
            Cursor::Entering { state, interrupted } => Some(((*interrupted)?.step, state)),
            _ => None,
        }
    }

    pub fn conclusion(&self) -> Option<&WorkflowResult> {
        match &self.frames.first()?.cursor {
            Cursor::Closed(conclusion) => Some(conclusion),
            _ => None,
        }
    }

    /// Each open workflow with the state it is at, outermost first.
    pub fn positions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.frames
            .iter()
            .map(|frame| (frame.workflow.as_str(), frame.latest.as_str()))
    }

    /// The states that it is at, outermost first, joined by dots.
    pub fn place(&self) -> String {
        self.positions()
            .map(|(_, state)| state)
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Of the run's own workflow.
    pub fn visits(&self) -> BTreeMap<&str, u64> {
        self.frames
            .first()
            .iter()
            .flat_map(|root| root.records.iter())
            .filter(|(_, record)| record.visits > 0)
            .map(|(name, record)| (name.as_str(), record.visits))
            .collect()
    }

    pub fn inputs(&self) -> Option<&JsonMap> {
        self.frames.first().map(|root| root.inputs.as_ref())
    }

    pub fn paths(&self) -> PathGlobs {
        PathGlobs {
            protect: self
                .frames
                .iter()
                .flat_map(|frame| frame.protect.iter().cloned())
                .collect(),
            ..self.lasting.clone()
        }
    }

    /// The fact that gives a blocked run fresh attempts where it got stuck.
    pub(super) fn retry(&self) -> Option<Fact> {
        let root = self.frames.first().filter(|_| {
            self.conclusion()
                .is_some_and(|conclusion| conclusion.ending == Some(Ending::Blocked))
        })?;
        Some(Fact::Retried {
            state: root
                .stuck
                .as_ref()
                .map_or(&root.start, |stuck| &stuck.state)
                .clone(),
        })
    }
}

impl Frame {
    fn record(&mut self, state: &str) -> &mut StateRecord {
        Arc::make_mut(&mut self.records)
            .entry(state.to_owned())
            .or_default()
    }

    fn apply(&mut self, fact: &Fact, work: Option<&TreeId>) {
        match fact {
            Fact::Capped { state, max } => self.record(state).allowance.max = Some(*max),
            Fact::Entered(entry) => {
                let record = self.record(&entry.state);
                record.visits += 1;
                record.allowance.spent += 1;
                if entry.streak.is_some() && record.allowance.trees.is_empty() {
                    record.allowance.trees.extend(work.cloned());
                }
                self.stuck.take_if(|stuck| stuck.state == entry.state);
                self.cursor = Cursor::Running(entry.clone());
            }
            Fact::Suspended => {
                let Cursor::Running(Flight {
                    state, step, begun, ..
                }) = self.cursor.clone()
                else {
                    return;
                };
                let record = self.record(&state);
                record.visits -= 1;
                record.allowance.spent -= 1;
                self.cursor = Cursor::Entering {
                    state,
                    interrupted: Some(Interrupted {
                        step,
                        had_begun: begun,
                    }),
                };
            }
            Fact::Refused {
                state,
                outcome,
                reason,
            } => {
                let record = self.record(state);
                (record.outcome, record.reason) = (Some(outcome.clone()), reason.clone());
                // This entry counts too, or a `blocked` route back to the state would never end.
                record.allowance = AttemptCounter {
                    spent: record.allowance.spent + 1,
                    max: record.allowance.max,
                    ..AttemptCounter::default()
                };
                self.stuck = Some(Failure {
                    state: state.clone(),
                    text: reason.clone(),
                });
                self.cursor = Cursor::Leaving {
                    state: state.clone(),
                };
            }
            Fact::Routed {
                to: RouteTarget::End(ending),
                ..
            } => self.cursor = Cursor::Ending(*ending),
            Fact::Routed {
                to: RouteTarget::State(state),
                ..
            }
            | Fact::Retried { state } => {
                if matches!(fact, Fact::Retried { .. }) {
                    Arc::make_mut(&mut self.records)
                        .values_mut()
                        .for_each(|record| record.allowance = AttemptCounter::default());
                }
                // Going round again means that the workflow has moved on from where it was stuck.
                if self
                    .records
                    .get(state)
                    .is_some_and(|record| record.allowance.spent > 0)
                {
                    self.stuck = None;
                }
                self.latest = state.clone();
                self.cursor = Cursor::Entering {
                    state: state.clone(),
                    interrupted: None,
                };
            }
            Fact::Closed(conclusion) => self.cursor = Cursor::Closed(conclusion.clone()),
            Fact::Opened(_)
            | Fact::Revoked { .. }
            | Fact::Refreshed(_)
            | Fact::Reloaded(_)
            | Fact::Observed { .. }
            | Fact::Finished { .. } => {}
        }
    }

    fn finish(&mut self, result: &StepResult) {
        let Cursor::Running(Flight {
            state,
            kind,
            streak,
            ..
        }) = self.cursor.clone()
        else {
            return;
        };
        if !result.vars.is_empty() {
            Arc::make_mut(&mut self.vars).extend(result.vars.clone());
        }
        let record = self.record(&state);
        record.outcome = Some(result.outcome.clone());
        (record.output, record.exit) = (result.output.clone(), result.exit);
        (record.reason, record.data) = (result.reason.clone(), result.data.clone());
        if !matches!(result.outcome, Outcome::Skipped | Outcome::Stale) {
            record.mark = result.work.clone().map(|tree| CheckResult {
                tree,
                passed: result.outcome == Outcome::Ok,
                finding: result.finding.clone(),
            });
        }
        if let (Some(_), Some(tree)) = (streak, &result.work) {
            let allowance = &mut record.allowance;
            allowance.streak = streak;
            allowance.repeats = if allowance.trees.insert(tree.clone()) {
                0
            } else {
                allowance.repeats + 1
            };
        }
        // A worker's own words are not a failure for the next worker, or a judge, to read.
        let output = if kind == StateKindName::Agent {
            ""
        } else {
            &result.output
        };
        let setback = || {
            Some(Failure {
                state: state.clone(),
                text: text::paragraphs([result.reason.as_str(), output]),
            })
        };
        match result.outcome {
            Outcome::Ok => drop(self.failure.take_if(|failure| failure.state == state)),
            Outcome::Fail | Outcome::Stale | Outcome::Error => self.failure = setback(),
            Outcome::Blocked if kind == StateKindName::Call => {
                (self.stuck, self.failure) = (setback(), setback())
            }
            Outcome::Blocked => self.stuck = setback(),
            Outcome::Skipped | Outcome::Exhausted | Outcome::Choice(_) => {}
        }
        if let (Outcome::Fail, Some(failure)) = (&result.outcome, &self.failure) {
            let failures = Arc::make_mut(&mut self.failures);
            failures.drain(..failures.len().saturating_sub(KEPT_FAILURES - 1));
            failures.push(failure.text.clone());
        }
        self.cursor = Cursor::Leaving { state };
    }

    /// Proof that the requirements hold on `tree`, or the first that does not.
    pub fn prove<'a>(
        &self,
        requirements: &'a [Requirement],
        tree: &TreeId,
    ) -> Result<Proof, &'a Requirement> {
        let mut finding = CheckDetails::default();
        for requirement in requirements {
            let marks = requirement
                .any
                .iter()
                .filter_map(|name| self.records.get(&name.value)?.mark.as_ref());
            let passed: Vec<&CheckResult> = marks
                .filter(|mark| mark.passed && mark.tree == *tree)
                .collect();
            if passed.is_empty() {
                return Err(requirement);
            }
            finding
                .scores
                .extend(passed.iter().flat_map(|mark| mark.finding.scores.clone()));
        }
        // A test change is named even when the check that found it failed and another state accepted it.
        let marks = self
            .records
            .values()
            .filter_map(|record| record.mark.as_ref())
            .filter(|mark| mark.tree == *tree);
        finding.tests_changed = marks
            .flat_map(|mark| mark.finding.tests_changed.iter().cloned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        Ok(Proof {
            tree: tree.clone(),
            finding,
        })
    }
}
