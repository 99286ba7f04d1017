//! The state of a run's machine, which is the result of applying its facts in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::fact::{Fact, PathGlobs, RunningStep, StepResult, WorkflowResult, WorkflowStarted};
use super::frame::{EndingDecision, FramePhase, StateHistory, WorkflowFrame};
use crate::language::definition::{Ending, StateKindName};
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::JsonMap;

/// All that the machine remembers from one step to the next.
///
/// Start with the default, and [`apply`](Self::apply) each of the run's facts. Its JSON form is
/// only a cache of that, and may change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MachineState {
    /// The open workflows. The first is the run's own, and each of them calls the next.
    frames: Vec<WorkflowFrame>,
    work: Option<TreeId>,
    base: Option<CommitId>,
    /// The highest step number so far.
    last_step: u64,
    /// The globs of records. They still apply after the workflow that named them has returned.
    records: Vec<String>,
    /// The globs of scratch. They also outlast their workflow.
    scratch: Vec<String>,
    /// Why the run had ended `blocked`, from a retry until an agent has had its turn.
    retry_reason: Option<String>,
}

impl MachineState {
    pub fn apply(&mut self, fact: &Fact) {
        match fact {
            Fact::Opened(started) => {
                self.add_records_and_scratch(&started.paths);
                self.frames.push(WorkflowFrame::new(started));
            }
            Fact::Observed { work, base, live } => {
                self.update_work_and_base(work.as_ref(), base.as_ref());
                for (name, text) in live {
                    self.update_live_input(name, text);
                }
            }
            Fact::Capped { state, max } => self.in_innermost(|frame| frame.set_max(state, *max)),
            Fact::Entered(step) => {
                self.last_step = self.last_step.max(step.step);
                if let Some(frame) = self.frames.last_mut() {
                    frame.enter(step, self.work.as_ref());
                }
            }
            Fact::Finished { result, .. } => self.finish(result),
            Fact::Suspended => self.in_innermost(WorkflowFrame::suspend),
            Fact::Refused {
                state,
                outcome,
                reason,
            } => self.in_innermost(|frame| frame.refuse(state, outcome, reason)),
            Fact::Routed { to, .. } => self.in_innermost(|frame| frame.follow_route(to)),
            Fact::Decided {
                ending,
                reason,
                state,
            } => {
                let decision = EndingDecision {
                    ending: *ending,
                    reason: reason.clone(),
                };
                self.in_innermost(|frame| frame.decide(decision, state));
            }
            Fact::Overlooked { .. } => {}
            Fact::Closed(result) => {
                self.in_innermost(|frame| frame.phase = FramePhase::Closed(result.clone()));
            }
            Fact::Reloaded(started) => self.reload(started),
            Fact::Revoked { workflow, state } => {
                for history in self.history_of(workflow, state) {
                    history.evidence = None;
                }
            }
            Fact::Refreshed(refreshed) => {
                for history in self.history_of(&refreshed.workflow, &refreshed.state) {
                    history.data = refreshed.data.clone();
                }
            }
            Fact::Retried { state } => {
                self.retry_reason = self.result().map(|result| result.reason.clone());
                self.in_innermost(|frame| frame.retry(state));
            }
        }
    }

    fn in_innermost(&mut self, change: impl FnOnce(&mut WorkflowFrame)) {
        if let Some(frame) = self.frames.last_mut() {
            change(frame);
        }
    }

    /// Returns the history of a state in each open call of its workflow.
    fn history_of(
        &mut self,
        workflow: &str,
        state: &str,
    ) -> impl Iterator<Item = &mut StateHistory> {
        self.frames
            .iter_mut()
            .filter(move |frame| frame.workflow == workflow)
            .filter_map(move |frame| Arc::make_mut(&mut frame.history).get_mut(state))
    }

    fn all_history_mut(&mut self) -> impl Iterator<Item = &mut StateHistory> {
        self.frames
            .iter_mut()
            .flat_map(WorkflowFrame::all_history_mut)
    }

    /// `None` leaves a value as it is.
    fn update_work_and_base(&mut self, work: Option<&TreeId>, base: Option<&CommitId>) {
        if let Some(work) = work {
            self.work = Some(work.clone());
        }
        if let Some(base) = base {
            self.base = Some(base.clone());
        }
    }

    /// Changes a live input in the run's own workflow. A called workflow gets the change too, if it
    /// was given the input unchanged and under the same name.
    fn update_live_input(&mut self, name: &str, text: &str) {
        let old = self.inputs().and_then(|inputs| inputs.get(name)).cloned();
        for frame in &mut self.frames {
            if frame.inputs.get(name) != old.as_ref() {
                break;
            }
            Arc::make_mut(&mut frame.inputs).insert(name.to_owned(), text.into());
        }
    }

    fn add_records_and_scratch(&mut self, paths: &PathGlobs) {
        add_missing(&mut self.records, &paths.records);
        add_missing(&mut self.scratch, &paths.scratch);
    }

    fn reload(&mut self, started: &WorkflowStarted) {
        self.add_records_and_scratch(&started.paths);
        if let Some(root) = self.frames.first_mut() {
            root.inputs = Arc::new(started.inputs.clone());
            root.first_state = started.start.clone();
            root.protect = started.paths.protect.clone();
        }
        for history in self.all_history_mut() {
            history.attempts.max = None;
        }
    }

    fn finish(&mut self, result: &StepResult) {
        let step = self.running_step();
        if step.is_some_and(|step| step.kind == StateKindName::Agent && step.has_begun) {
            self.retry_reason = None;
        }
        // If a called workflow has closed, the result is that of the `call` in its caller.
        if self.frames.len() > 1 {
            self.frames.pop_if(|frame| frame.is_closed());
        }
        if let (Some(old), Some(new)) = (&result.previous_work_id, &result.work) {
            self.move_evidence(old, new);
        }
        self.add_records_and_scratch(&result.child_globs);
        self.update_work_and_base(result.work.as_ref(), result.base.as_ref());
        self.in_innermost(|frame| frame.finish(result));
    }

    fn move_evidence(&mut self, old: &TreeId, new: &TreeId) {
        for history in self.all_history_mut() {
            if let Some(check) = &mut history.evidence
                && check.tree == *old
            {
                check.tree = new.clone();
            }
        }
    }

    pub(super) fn frames(&self) -> &[WorkflowFrame] {
        &self.frames
    }

    /// Returns the base as it was last seen.
    pub(super) fn base(&self) -> Option<&CommitId> {
        self.base.as_ref()
    }

    pub(super) fn retry_reason(&self) -> Option<&str> {
        self.retry_reason.as_deref()
    }

    pub(super) fn next_step_number(&self) -> u64 {
        self.last_step + 1
    }

    /// Returns the number of open workflows, which is 0 before the run has started.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Returns the number of the latest step.
    pub fn last_step(&self) -> u64 {
        self.last_step
    }

    /// Returns the work as it was last seen.
    pub fn work(&self) -> Option<&TreeId> {
        self.work.as_ref()
    }

    /// Returns the step of the innermost workflow that has been entered and has no result yet.
    pub fn running_step(&self) -> Option<&RunningStep> {
        match &self.frames.last()?.phase {
            FramePhase::Running(running) => Some(running),
            _ => None,
        }
    }

    /// Returns the number and the state of the step that is running or was interrupted.
    pub fn unfinished_step(&self) -> Option<(u64, &str)> {
        match &self.frames.last()?.phase {
            FramePhase::Running(running) => Some((running.step, &running.state)),
            FramePhase::Entering {
                state,
                interrupted: Some(interrupted),
            } => Some((interrupted.step, state)),
            _ => None,
        }
    }

    /// Returns the result of the run's own workflow, once that has ended.
    pub fn result(&self) -> Option<&WorkflowResult> {
        match &self.frames.first()?.phase {
            FramePhase::Closed(result) => Some(result),
            _ => None,
        }
    }

    /// Returns the key and the current state of each open workflow, outermost first.
    pub fn positions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.frames
            .iter()
            .map(|frame| (frame.workflow.as_str(), frame.current_state.as_str()))
    }

    /// Returns the current state of each open workflow, outermost first and joined by dots.
    pub fn state_path(&self) -> String {
        let states: Vec<&str> = self.positions().map(|(_, state)| state).collect();
        states.join(".")
    }

    /// Returns the number of visits to each visited state of the run's own workflow.
    pub fn visits(&self) -> BTreeMap<&str, u64> {
        let Some(root) = self.frames.first() else {
            return BTreeMap::new();
        };
        root.history
            .iter()
            .filter(|(_, history)| history.visits > 0)
            .map(|(name, history)| (name.as_str(), history.visits))
            .collect()
    }

    /// Returns the inputs of the run's own workflow.
    pub fn inputs(&self) -> Option<&JsonMap> {
        self.frames.first().map(|root| root.inputs.as_ref())
    }

    /// Returns the globs that apply now.
    pub fn paths(&self) -> PathGlobs {
        let protect = self.frames.iter().flat_map(|frame| &frame.protect);
        PathGlobs {
            protect: protect.cloned().collect(),
            records: self.records.clone(),
            scratch: self.scratch.clone(),
        }
    }

    /// If the run has ended `blocked`, returns the state that a retry starts at. That is the state
    /// where it got stuck, or else the first one.
    pub(super) fn state_to_retry(&self) -> Option<&str> {
        if self.result()?.ending != Some(Ending::Blocked) {
            return None;
        }
        let root = self.frames.first()?;
        Some(match &root.stuck {
            Some(stuck) => &stuck.state,
            None => &root.first_state,
        })
    }
}

fn add_missing(globs: &mut Vec<String>, more: &[String]) {
    let missing: Vec<String> = more
        .iter()
        .filter(|glob| !globs.contains(glob))
        .cloned()
        .collect();
    globs.extend(missing);
}
