//! The progress of a run as text, with a line or a few for each event that a person cares about.

use super::formatting::{local_time, with_relative_paths};
use super::verdict_table;
use crate::journal::WHILE_SUFFIX;
use crate::journal::{Event, JournalRecord, RunEvent, RunStart};
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{Fact, StepResult};
use crate::run::items::item_title;
use crate::run::timeline::{Timeline, TimelineStep, is_follow_up, is_queue_run};
use crate::steps::{CommitData, JudgeData, StepData};
use crate::util::text;

/// How many lines from the end of a failed step's output are shown.
const MAX_OUTPUT_LINES: usize = 12;
const MAX_LINE_LENGTH: usize = 200;

/// Turns the records of one run or item into lines of progress. Give it every record, in order.
#[derive(Default)]
pub struct ProgressLines {
    timeline: Timeline,
    last_event_was_start: bool,
}

impl ProgressLines {
    /// Returns the text for the next record, or `None` if there is nothing to say about it.
    pub fn describe(&mut self, record: &JournalRecord) -> Option<String> {
        let follows_start = self.last_event_was_start;
        self.last_event_was_start = matches!(record.event, Event::Run(RunEvent::Started(_)));
        let ended_step = self.timeline.apply(record);
        match &record.event {
            Event::Fact(Fact::Entered(_)) => describe_entered(self.timeline.current_step()?),
            Event::Fact(Fact::Finished { state, result }) => {
                describe_finished(state, ended_step.as_ref(), result)
            }
            Event::Fact(Fact::Refused { reason, .. }) => Some(format!("✗ {reason}")),
            // An item's own engine resumes it as soon as it has been started, which is not news.
            Event::Run(RunEvent::Resumed { .. }) if follows_start => None,
            Event::Run(event) => describe_run_event(event),
            Event::Fact(_) | Event::Work(_) => None,
        }
    }

    /// Returns the timeline of the records that have been described.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }
}

fn describe_run_event(event: &RunEvent) -> Option<String> {
    let line = match event {
        RunEvent::Started(start) => describe_start(start)?,
        RunEvent::Moved(location) => format!("on {}", location.worker),
        RunEvent::Resumed { .. } => "resumed".into(),
        RunEvent::Item { number, folder, .. } if is_follow_up(folder) => {
            format!("finishing item {number}")
        }
        RunEvent::Item { number, folder, .. } if is_queue_run(folder) => {
            format!("trying item {number} together with the items before it")
        }
        RunEvent::Item { number, of, .. } => format!("item {number} of {of}"),
        RunEvent::BackingOff { until, reason } => {
            let until = local_time(*until, "%H:%M:%S");
            format!("  waiting until {until}: {}", text::subject_line(reason))
        }
        RunEvent::WaitBegan {
            step: Some(_),
            reason,
        } => format!("  {reason}"),
        RunEvent::Notice { text, .. } => format!("  note: {}", with_relative_paths(text)),
        _ => return None,
    };
    Some(line)
}

fn describe_start(start: &RunStart) -> Option<String> {
    if start.item.is_null() {
        let mut line = format!("run {}: {}", start.id, start.workflow);
        if let Some(worktree) = &start.worktree {
            let branch = worktree.branch.as_deref().unwrap_or_default();
            line += &format!(", on branch {branch} in {}", worktree.path.display());
        }
        Some(line)
    } else if is_follow_up(&start.id) || is_queue_run(&start.id) || start.id.ends_with(WHILE_SUFFIX)
    {
        None
    } else {
        Some(format!("  {}", item_title(&start.item)))
    }
}

/// Announces the steps that call an agent. Other steps are shown only when they finish.
fn describe_entered(step: &TimelineStep) -> Option<String> {
    if !matches!(
        step.entry.kind,
        StateKindName::Agent | StateKindName::Judge | StateKindName::Together
    ) {
        return None;
    }
    Some(match step.attempt() {
        Some(attempt) => format!("→ {} ({attempt})", step.title()),
        None => format!("→ {}", step.title()),
    })
}

/// `step` is `None` if it was entered before these lines began, under an earlier engine.
fn describe_finished(
    state: &str,
    step: Option<&TimelineStep>,
    result: &StepResult,
) -> Option<String> {
    let kind = step.map(|step| step.entry.kind);
    let is_bookkeeping = step.is_some_and(TimelineStep::is_bookkeeping);

    let is_silent = match (&result.outcome, kind) {
        (Outcome::Skipped, _) | (Outcome::Ok, Some(StateKindName::Set)) => true,
        (Outcome::Ok, Some(StateKindName::Commit)) if CommitData::from_result(result).is_none() => {
            true
        }
        (Outcome::Ok | Outcome::Fail | Outcome::Blocked, _) => is_bookkeeping,
        _ => false,
    };
    if is_silent {
        return None;
    }

    let mut lines = Vec::new();
    for member in &result.members {
        let kind = JudgeData::from_result(&member.result).map(|_| StateKindName::Judge);
        lines.push(text::indent(
            &describe_result(&member.state, kind, &member.result),
            "  ",
        ));
    }
    lines.push(describe_result(
        step.map_or(state, TimelineStep::title),
        kind,
        result,
    ));
    Some(lines.join("\n"))
}

fn describe_result(title: &str, kind: Option<StateKindName>, result: &StepResult) -> String {
    let reason = result.reason.as_str();
    let (first_line, other_lines) = reason.split_once('\n').unwrap_or((reason, ""));
    let mut headline = title.to_owned();
    let verdict = JudgeData::from_result(result).filter(|_| kind == Some(StateKindName::Judge));
    if let Some(verdict) = &verdict {
        headline += &format!(" {}", verdict.score);
    }
    if !first_line.is_empty() {
        headline += &format!(": {}", text::truncate(first_line, MAX_LINE_LENGTH));
    }

    if let Some(verdict) = verdict
        && !verdict.criteria.is_empty()
    {
        let has_passed = result.outcome == Outcome::Ok;
        let mark = if has_passed { "✓" } else { "✗" };
        let table = verdict_table::render(&verdict.criteria);
        return format!("{mark} {headline}\n{table}");
    }
    if matches!(result.outcome, Outcome::Ok | Outcome::Choice(_)) {
        return format!("✓ {headline}");
    }
    let mut parts = vec![format!("✗ {headline}")];
    match kind {
        // The step that failed inside it has already shown the details.
        Some(StateKindName::Call | StateKindName::Together) => {}
        Some(StateKindName::Agent) => parts.push(last_lines(other_lines)),
        _ => parts.extend([last_lines(other_lines), last_lines(&result.output)]),
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Returns the end of `text`, indented.
fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text.trim().lines().collect();
    let left_out = lines.len().saturating_sub(MAX_OUTPUT_LINES);
    let mut shown = Vec::new();
    if left_out > 0 {
        shown.push("…".to_owned());
    }
    for line in &lines[left_out..] {
        shown.push(text::truncate(line, MAX_LINE_LENGTH));
    }
    text::indent(&shown.join("\n"), "    ")
}
