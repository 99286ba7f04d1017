//! A journal's records, paired up into steps. Every view that shows steps reads them from here.

use std::path::Path;

use jiff::Timestamp;

use crate::journal::{
    Event, JournalRecord, QUEUE_MARK, RunEvent, RunStart, THEN_SUFFIX, step_path_prefix,
};
use crate::language::definition::StateKindName;
use crate::machine::{Fact, RunningStep};
use crate::util::ids::ItemPath;

/// The steps of a run that have been entered and have not ended.
///
/// Give it each record in order with [`Timeline::apply`], which hands a step back when it ends. It
/// keeps nothing of a step after that, so its size does not grow with the length of the run.
///
/// It may start in the middle of a journal, as it does when a run is resumed. A record that ends a
/// step whose start it has not seen then returns nothing.
#[derive(Default)]
pub struct Timeline {
    /// The outermost step comes first. All but the last are `call` steps.
    open_steps: Vec<TimelineStep>,
    seconds: f64,
    last_record_at: Option<Timestamp>,
}

/// One visit to a state, with the agent calls that were made during it.
pub struct TimelineStep {
    /// What the journal recorded when the step was entered.
    pub entry: RunningStep,
    /// The number of `call` steps that this step is inside.
    pub depth: usize,
    /// The value of [`Timeline::seconds`] when the step was entered.
    pub start_seconds: f64,
    pub calls: Vec<TimelineCall>,
}

/// An agent call, paired with its return.
pub struct TimelineCall {
    pub agent: String,
    pub role: String,
    pub files: AgentCallFiles,
    /// This is `None` until the call returns, and stays so if the agent reports no cost.
    pub cost_usd: Option<f64>,
}

/// Names the files of one agent call, as paths from the run's folder.
pub struct AgentCallFiles {
    stem: String,
}

impl Timeline {
    /// Takes the next record. If it finishes or suspends a step, returns that step.
    pub fn apply(&mut self, record: &JournalRecord) -> Option<TimelineStep> {
        self.advance_clock(record);
        match &record.event {
            Event::Fact(Fact::Entered(entry)) => self.open_steps.push(TimelineStep {
                entry: entry.clone(),
                depth: self.open_steps.len(),
                start_seconds: self.seconds,
                calls: Vec::new(),
            }),
            Event::Fact(Fact::Finished { state, .. }) => {
                return self.open_steps.pop_if(|step| step.entry.state == *state);
            }
            Event::Fact(Fact::Suspended) => return self.open_steps.pop(),
            Event::Run(RunEvent::AgentCalled(call) | RunEvent::MemberCalled(call)) => {
                let step = self.open_steps.last_mut()?;
                // In a `call` step this is a copy. The call belongs to the child run's timeline.
                if step.entry.kind != StateKindName::Call {
                    step.calls.push(TimelineCall {
                        agent: call.agent.clone(),
                        role: call.role.clone(),
                        files: AgentCallFiles::new(&call.files),
                        cost_usd: None,
                    });
                }
            }
            Event::Run(RunEvent::AgentReturned(usage)) => {
                self.open_steps.last_mut()?.calls.last_mut()?.cost_usd = usage.cost_usd;
            }
            Event::Run(RunEvent::MemberReturned { files, usage, .. }) => {
                let mut calls = self.open_steps.last_mut()?.calls.iter_mut();
                calls.rfind(|call| call.files.stem == *files)?.cost_usd = usage.cost_usd;
            }
            _ => {}
        }
        None
    }

    fn advance_clock(&mut self, record: &JournalRecord) {
        let is_resume = matches!(record.event, Event::Run(RunEvent::Resumed { .. }));
        if let Some(previous) = self.last_record_at.replace(record.at)
            && !is_resume
        {
            self.seconds += previous.duration_until(record.at).as_secs_f64().max(0.0);
        }
    }

    /// Returns the time from the first record to the latest, without the time before each resume.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Returns the innermost step that has not ended.
    pub fn current_step(&self) -> Option<&TimelineStep> {
        self.open_steps.last()
    }

    /// Returns the steps that have not ended, the outermost first.
    pub fn into_open_steps(self) -> Vec<TimelineStep> {
        self.open_steps
    }
}

impl TimelineStep {
    /// Returns the state's label, or its name if it has none.
    pub fn title(&self) -> &str {
        match self.entry.label.as_deref() {
            None | Some("") => &self.entry.state,
            Some(label) => label,
        }
    }

    /// Returns whether the workflow marks the step as only bookkeeping, by an empty label.
    pub fn is_bookkeeping(&self) -> bool {
        self.entry.label.as_deref() == Some("")
    }

    /// Returns words such as "attempt 2 of 3" for an agent step that has a `max`.
    pub fn attempt(&self) -> Option<String> {
        if self.entry.kind != StateKindName::Agent {
            return None;
        }
        let max = self.entry.max?;
        Some(format!("attempt {} of {max}", self.entry.visit))
    }

    /// Returns the log of the step's own commands, as a path from the run's folder.
    pub fn log(&self) -> String {
        format!(
            "{}.log",
            step_path_prefix(self.entry.step, &self.entry.state)
        )
    }

    /// Returns the log that the step writes to now: its latest agent call's, or else its own.
    pub fn latest_log(&self) -> String {
        match self.calls.last() {
            Some(call) => call.files.log(),
            None => self.log(),
        }
    }
}

impl AgentCallFiles {
    /// Takes the `files` of an `AgentCalled` event.
    pub fn new(stem: &str) -> Self {
        Self {
            stem: stem.to_owned(),
        }
    }

    pub fn prompt(&self) -> String {
        format!("{}.prompt.md", self.stem)
    }

    pub fn reply(&self) -> String {
        format!("{}.reply.md", self.stem)
    }

    /// Returns the file with everything that the agent printed.
    pub fn log(&self) -> String {
        format!("{}.log", self.stem)
    }
}

/// Returns whether a child run's id, name or folder is that of an item's `then` workflow.
pub fn is_follow_up(child_run: &str) -> bool {
    child_run.ends_with(THEN_SUFFIX)
}

/// Returns whether a child run's id, name or folder is that of an item's `queue` workflow.
pub fn is_queue_run(child_run: &str) -> bool {
    let without_number = child_run.trim_end_matches(|c: char| c.is_ascii_digit());
    without_number.ends_with(QUEUE_MARK)
}

/// Returns the item that the child run in `folder` follows up, if it is a `then` workflow.
pub fn followed_up_item(folder: &Path) -> Option<ItemPath> {
    let item = folder.file_name()?.to_str()?.strip_suffix(THEN_SUFFIX)?;
    Some(ItemPath::new(item))
}

/// Returns whether a run is an item with a worktree of its own. Only those are on no branch.
pub fn is_isolated_item(start: &RunStart) -> bool {
    let worktree = start.worktree.as_ref();
    worktree.is_some_and(|worktree| worktree.branch.is_none())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::util::json::Json;

    fn apply(timeline: &mut Timeline, second: u32, mut event: Json) -> Option<TimelineStep> {
        event["seq"] = 1.into();
        event["at"] = format!("2026-01-01T00:00:{second:02}Z").into();
        timeline.apply(&serde_json::from_value(event).unwrap())
    }

    fn entered(state: &str, kind: &str) -> Json {
        json!({"event": "entered", "state": state, "kind": kind, "step": 1, "visit": 1})
    }

    fn finished(state: &str) -> Json {
        json!({"event": "finished", "state": state, "outcome": "ok"})
    }

    fn called() -> Json {
        json!({"event": "agent_called", "state": "a", "role": "worker", "agent": "x", "files": "f"})
    }

    #[test]
    fn an_agent_call_belongs_to_the_innermost_step_and_never_to_a_call_step() {
        let timeline = &mut Timeline::default();
        apply(timeline, 0, entered("outer", "call"));
        apply(timeline, 1, entered("inner", "agent"));
        apply(timeline, 2, called());
        let returned = json!({"event": "agent_returned", "cost_usd": 0.5});
        apply(timeline, 3, returned);
        let inner = apply(timeline, 4, finished("inner")).unwrap();
        assert_eq!(inner.depth, 1);
        assert_eq!(inner.calls[0].cost_usd, Some(0.5));
        assert_eq!(inner.latest_log(), "f.log");

        apply(timeline, 5, called());
        let outer = apply(timeline, 6, finished("outer")).unwrap();
        assert!(outer.calls.is_empty());
        assert!(timeline.current_step().is_none());
    }

    #[test]
    fn the_end_of_a_step_whose_start_was_not_seen_ends_no_other_step() {
        let timeline = &mut Timeline::default();
        apply(timeline, 0, entered("outer", "call"));
        assert!(apply(timeline, 1, finished("inner")).is_none());
        assert_eq!(timeline.current_step().unwrap().title(), "outer");
    }

    #[test]
    fn the_time_before_a_resume_is_not_counted() {
        let timeline = &mut Timeline::default();
        apply(timeline, 0, entered("a", "run"));
        apply(timeline, 30, json!({"event": "resumed", "pin": 1}));
        assert!(apply(timeline, 32, json!({"event": "suspended"})).is_some());
        assert_eq!(timeline.seconds(), 2.0);
    }
}
