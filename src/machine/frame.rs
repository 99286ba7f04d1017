//! The state of one open workflow: where it is, and what each of its states has done.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::fact::{
    CheckDetails, FailureStreak, Proof, RunningStep, StepResult, WorkflowResult, WorkflowStarted,
};
use crate::language::definition::{Ending, Outcome, Requirement, RouteTarget, StateKindName};
use crate::util::error::ErrorKind;
use crate::util::ids::TreeId;
use crate::util::json::{Json, JsonMap};
use crate::util::text;

/// The number of failures that a template can read as `failures`.
const MAX_RECENT_FAILURES: usize = 5;

/// One call of a workflow, like a frame on a call stack. Only facts change it.
///
/// The large fields are in an `Arc`, so that a renderer can share them without copying.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct WorkflowFrame {
    /// The workflow's key.
    pub workflow: String,
    pub phase: FramePhase,
    /// The state that the latest route led to.
    pub current_state: String,
    pub first_state: String,
    pub inputs: Arc<JsonMap>,
    pub vars: Arc<JsonMap>,
    /// What each state has done, by its name.
    pub history: Arc<BTreeMap<String, StateHistory>>,
    /// The latest failure, until the state that failed has passed.
    pub failure: Option<StateFailure>,
    /// The texts of the latest few failures, whether or not they have been fixed.
    pub recent_failures: Arc<Vec<String>>,
    /// The state that last ran out of attempts or patience, or that gave up.
    pub stuck: Option<StateFailure>,
    /// The globs that the workflow protects while it is open.
    pub protect: Vec<String>,
    /// How the workflow ends, while its states under `finally` run. They leave `failure` and
    /// `stuck` as they are.
    pub decision: Option<EndingDecision>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct EndingDecision {
    pub ending: Ending,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StateFailure {
    pub state: String,
    pub text: String,
}

/// What a workflow does next. It goes through the first three phases for each state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum FramePhase {
    Entering {
        state: String,
        interrupted: Option<InterruptedStep>,
    },
    Running(RunningStep),
    /// The state has an outcome, and a route has to be chosen.
    Leaving {
        state: String,
    },
    /// A route has led to an ending. The outputs and the requirements are still to be evaluated.
    Ending(Ending),
    Closed(WorkflowResult),
}

/// An earlier entry into a state, which did not finish.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct InterruptedStep {
    pub step: u64,
    /// Whether the state's `if` and `requires` had held.
    pub had_begun: bool,
}

/// What one state has done in one call of its workflow: its counts and its latest result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct StateHistory {
    pub outcome: Option<Outcome>,
    pub visits: u64,
    pub output: String,
    pub exit: Option<i32>,
    pub reason: String,
    pub error_kind: Option<ErrorKind>,
    pub data: Json,
    pub attempts: AttemptCounter,
    pub evidence: Option<CheckResult>,
}

/// The counts for a state's `max` and `patience`. `resume --retry` resets them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct AttemptCounter {
    pub used: u64,
    /// The value of the state's `max`, once it is final.
    pub max: Option<u64>,
    pub streak: Option<FailureStreak>,
    /// The number of visits in a row that left a tree which is in `seen_trees`.
    pub repeated_trees: u64,
    seen_trees: BTreeSet<TreeId>,
}

/// The latest result of a check, with the tree that it holds for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct CheckResult {
    pub tree: TreeId,
    passed: bool,
    details: CheckDetails,
}

impl WorkflowFrame {
    pub fn new(started: &WorkflowStarted) -> Self {
        Self {
            workflow: started.workflow.clone(),
            phase: FramePhase::Entering {
                state: started.start.clone(),
                interrupted: None,
            },
            current_state: started.start.clone(),
            first_state: started.start.clone(),
            inputs: Arc::new(started.inputs.clone()),
            vars: Arc::default(),
            history: Arc::default(),
            failure: None,
            recent_failures: Arc::default(),
            stuck: None,
            protect: started.paths.protect.clone(),
            decision: None,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.phase, FramePhase::Closed(_))
    }

    pub fn failure_text(&self) -> Option<&str> {
        self.failure.as_ref().map(|failure| failure.text.as_str())
    }

    pub fn all_history_mut(&mut self) -> impl Iterator<Item = &mut StateHistory> {
        Arc::make_mut(&mut self.history).values_mut()
    }

    fn history_mut(&mut self, state: &str) -> &mut StateHistory {
        Arc::make_mut(&mut self.history)
            .entry(state.to_owned())
            .or_default()
    }

    pub fn set_max(&mut self, state: &str, max: u64) {
        self.history_mut(state).attempts.max = Some(max);
    }

    /// `work` is the work as it was last seen.
    pub fn enter(&mut self, step: &RunningStep, work: Option<&TreeId>) {
        let history = self.history_mut(&step.state);
        history.visits += 1;
        history.attempts.used += 1;
        // For `patience`, the tree that the first visit starts from is not new either.
        if step.streak.is_some() && history.attempts.seen_trees.is_empty() {
            history.attempts.seen_trees.extend(work.cloned());
        }
        self.stuck.take_if(|stuck| stuck.state == step.state);
        self.phase = FramePhase::Running(step.clone());
    }

    /// Takes back the visit of the running step, so that its state is entered again.
    pub fn suspend(&mut self) {
        let FramePhase::Running(running) = self.phase.clone() else {
            return;
        };
        let history = self.history_mut(&running.state);
        history.visits -= 1;
        history.attempts.used -= 1;
        self.phase = FramePhase::Entering {
            state: running.state,
            interrupted: Some(InterruptedStep {
                step: running.step,
                had_begun: running.has_begun,
            }),
        };
    }

    /// Gives an outcome to a state that has run out of attempts or patience.
    pub fn refuse(&mut self, state: &str, outcome: &Outcome, reason: &str) {
        let history = self.history_mut(state);
        history.outcome = Some(outcome.clone());
        history.reason = reason.to_owned();
        history.error_kind = None;
        // This entry counts too, or a `blocked` route back to the state would never end.
        history.attempts = AttemptCounter {
            used: history.attempts.used + 1,
            max: history.attempts.max,
            ..AttemptCounter::default()
        };
        self.stuck = Some(StateFailure {
            state: state.to_owned(),
            text: reason.to_owned(),
        });
        self.phase = FramePhase::Leaving {
            state: state.to_owned(),
        };
    }

    pub fn follow_route(&mut self, target: &RouteTarget) {
        match target {
            RouteTarget::State(state) => self.go_to(state),
            RouteTarget::End(ending) => self.phase = FramePhase::Ending(*ending),
        }
    }

    /// Records the ending, and goes on at `state`, which is the first under `finally`.
    pub fn decide(&mut self, decision: EndingDecision, state: &str) {
        self.decision = Some(decision);
        self.go_to(state);
    }

    /// Gives every state fresh attempts, and goes on at `state`.
    pub fn retry(&mut self, state: &str) {
        self.decision = None;
        for history in self.all_history_mut() {
            history.attempts = AttemptCounter::default();
        }
        self.go_to(state);
    }

    fn go_to(&mut self, state: &str) {
        // A workflow that returns to an earlier state has moved on from where it was stuck.
        let history = self.history.get(state);
        if self.decision.is_none() && history.is_some_and(|history| history.attempts.used > 0) {
            self.stuck = None;
        }
        self.current_state = state.to_owned();
        self.phase = FramePhase::Entering {
            state: state.to_owned(),
            interrupted: None,
        };
    }

    /// Records the result of the running step.
    pub fn finish(&mut self, result: &StepResult) {
        let FramePhase::Running(running) = self.phase.clone() else {
            return;
        };
        if !result.vars.is_empty() {
            Arc::make_mut(&mut self.vars).extend(result.vars.clone());
        }
        let history = self.history_mut(&running.state);
        history.record_result(result);
        if let (Some(streak), Some(tree)) = (running.streak, &result.work) {
            history.attempts.record_progress(streak, tree);
        }
        for member in &result.members {
            let history = self.history_mut(&member.state);
            history.visits += 1;
            history.record_result(&member.result);
        }
        if self.decision.is_none() {
            self.update_failures(&running, result);
        }
        self.phase = FramePhase::Leaving {
            state: running.state,
        };
    }

    fn update_failures(&mut self, step: &RunningStep, result: &StepResult) {
        // A worker's own words are not a failure for the next worker, or for a judge, to read.
        let output = match step.kind {
            StateKindName::Agent => "",
            _ => &result.output,
        };
        let failure = || StateFailure {
            state: step.state.clone(),
            text: text::paragraphs([result.reason.as_str(), output]),
        };
        match result.outcome {
            Outcome::Ok => {
                self.failure.take_if(|failure| failure.state == step.state);
            }
            Outcome::Fail => {
                let failure = failure();
                let recent = Arc::make_mut(&mut self.recent_failures);
                recent.drain(..recent.len().saturating_sub(MAX_RECENT_FAILURES - 1));
                recent.push(failure.text.clone());
                self.failure = Some(failure);
            }
            Outcome::Stale | Outcome::Error => self.failure = Some(failure()),
            Outcome::Blocked => {
                self.stuck = Some(failure());
                if step.kind == StateKindName::Call {
                    self.failure = Some(failure());
                }
            }
            Outcome::Skipped | Outcome::Exhausted | Outcome::Choice(_) => {}
        }
    }

    /// Returns the proof that the requirements hold on `tree`, or else the first one that does not.
    pub fn prove<'a>(
        &self,
        requirements: &'a [Requirement],
        tree: &TreeId,
    ) -> Result<Proof, &'a Requirement> {
        let mut scores = BTreeMap::new();
        for requirement in requirements {
            let passes: Vec<&CheckResult> = requirement
                .alternatives
                .iter()
                .filter_map(|state| self.history.get(&state.value)?.evidence.as_ref())
                .filter(|check| check.passed && check.tree == *tree)
                .collect();
            if passes.is_empty() {
                return Err(requirement);
            }
            scores.extend(passes.iter().flat_map(|check| check.details.scores.clone()));
        }
        // A changed or failing test is named even if the check that found it failed, and another
        // state accepted it.
        let mut tests_changed = BTreeSet::new();
        let mut known_failures = BTreeSet::new();
        let checks = self.history.values().flat_map(|history| &history.evidence);
        for check in checks.filter(|check| check.tree == *tree) {
            tests_changed.extend(&check.details.tests_changed);
            known_failures.extend(&check.details.known_failures);
        }
        Ok(Proof {
            tree: tree.clone(),
            details: CheckDetails {
                scores,
                tests_changed: tests_changed.into_iter().cloned().collect(),
                known_failures: known_failures.into_iter().cloned().collect(),
            },
        })
    }
}

impl StateHistory {
    fn record_result(&mut self, result: &StepResult) {
        self.outcome = Some(result.outcome.clone());
        self.output = result.output.clone();
        self.exit = result.exit;
        self.reason = result.reason.clone();
        self.error_kind = result.error_kind;
        self.data = result.data.clone();
        // A step that was not carried out leaves the earlier evidence as it is.
        if !matches!(result.outcome, Outcome::Skipped | Outcome::Stale) {
            self.evidence = result.work.clone().map(|tree| CheckResult {
                tree,
                passed: result.outcome == Outcome::Ok,
                details: result.details.clone(),
            });
        }
    }
}

impl AttemptCounter {
    /// Records the streak that a visit started with, and the tree that it left.
    fn record_progress(&mut self, streak: FailureStreak, tree: &TreeId) {
        self.streak = Some(streak);
        let is_new = self.seen_trees.insert(tree.clone());
        self.repeated_trees = if is_new { 0 } else { self.repeated_trees + 1 };
    }
}
