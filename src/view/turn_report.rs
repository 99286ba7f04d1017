//! What a live session's user is shown when the session stops: how the checks went, and what is next.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::journal::{self, Event, JournalPosition, RunEvent, RunFolder};
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{Fact, StepResult};
use crate::run::timeline::{Timeline, TimelineStep};
use crate::steps::{CommitData, JudgeData, NoteData, StepData};
use crate::util::error::Result;
use crate::util::text;

const MAX_FAILURE_CHARS: usize = 100;
/// The most commits, and the most notes, that are named.
const MAX_NAMED: usize = 8;

/// What has happened in a run and its items since some time.
#[derive(Default)]
pub struct TurnReport {
    /// Each commit of work, with its score if it was verified.
    commits: Vec<(String, Option<String>)>,
    /// The latest failure, unless there is a commit.
    failure: Option<String>,
    /// The score of the latest verdict, if it was met.
    score: Option<String>,
    notes: Vec<String>,
    /// The step of an agent that has not ended.
    open_step: Option<String>,
}

impl TurnReport {
    pub fn read(folder: &RunFolder, since: Timestamp) -> Result<Self> {
        let mut report = Self::default();
        report.add_run(folder, since)?;
        Ok(report)
    }

    fn add_run(&mut self, folder: &RunFolder, since: Timestamp) -> Result<()> {
        let mut timeline = Timeline::default();
        let mut items = HashSet::new();
        journal::replay(&folder.journal(), JournalPosition::default(), |record| {
            match (timeline.apply(&record), &record.event) {
                (Some(step), Event::Fact(Fact::Finished { result, .. })) if record.at > since => {
                    self.add_step(&step, result);
                }
                (_, Event::Run(RunEvent::Item { folder: name, .. })) => {
                    let item = RunFolder::at(folder.file(name));
                    if items.insert(name.clone()) && item.journal().is_file() {
                        self.add_run(&item, since)?;
                    }
                }
                _ => {}
            }
            Ok(true)
        })?;
        if let Some(step) = timeline.current_step()
            && step.entry.kind == StateKindName::Agent
        {
            self.open_step = Some(match step.attempt() {
                Some(attempt) => format!("{}, {attempt}", step.title()),
                None => step.title().to_owned(),
            });
        }
        Ok(())
    }

    fn add_step(&mut self, step: &TimelineStep, result: &StepResult) {
        let has_passed = result.outcome == Outcome::Ok;
        match step.entry.kind {
            StateKindName::Call | StateKindName::Set => return,
            StateKindName::Commit => {
                if let Some(commit) = CommitData::from_result(result) {
                    self.commits.push((result.reason.clone(), commit.verified));
                    self.failure = None;
                }
            }
            StateKindName::Judge if self.commits.is_empty() => {
                let verdict = JudgeData::from_result(result).filter(|_| has_passed);
                self.score = verdict.map(|verdict| verdict.score);
            }
            StateKindName::Use => {
                self.notes.extend(NoteData::from_result(result).map(|note| {
                    let status = if note.verified {
                        "verified"
                    } else {
                        "hypothesis"
                    };
                    format!("{} ({status})", note.slug)
                }));
            }
            _ => {}
        }
        // A check that fails after a commit is about the next piece of work, which has not begun.
        if result.outcome == Outcome::Fail && !step.is_bookkeeping() && self.commits.is_empty() {
            self.failure = Some(describe_failure(step, result));
        }
    }

    /// Returns one line, such as "✗ gates: `make test` exited 2 → work, attempt 2 of 4".
    pub fn line(&self) -> String {
        let commits = self
            .commits
            .iter()
            .map(|(commit, _)| format!("✓ committed {commit}"));
        let mut parts: Vec<String> = commits.chain(self.failure.clone()).collect();
        parts.push(format!("→ {}", self.open_step.as_deref().unwrap_or("work")));
        parts.join(" ")
    }

    /// Returns the lines of a summary that give the commits, the score and the notes.
    pub fn results(&self) -> Vec<String> {
        let left_out = self.commits.len().saturating_sub(MAX_NAMED);
        let mut lines = Vec::new();
        if left_out > 0 {
            lines.push(format!("commit:  {left_out} before these"));
        }
        for (commit, score) in &self.commits[left_out..] {
            lines.push(match score {
                Some(score) => format!("commit:  {commit} (verified {score})"),
                None => format!("commit:  {commit}"),
            });
        }
        if let Some(score) = self.score.as_ref().filter(|_| self.commits.is_empty()) {
            lines.push(format!("score:   {score}"));
        }
        if !self.notes.is_empty() {
            lines.push(format!("notes:   {}", text::list(&self.notes, MAX_NAMED)));
        }
        lines
    }
}

/// Gives the reason, and the last line that a command printed, which is mostly its own summary.
fn describe_failure(step: &TimelineStep, result: &StepResult) -> String {
    let shorten = |text: &str| text::truncate(&text::one_line(text), MAX_FAILURE_CHARS);
    let mut failure = format!("✗ {}: {}", step.title(), shorten(&result.reason));
    let is_command = matches!(step.entry.kind, StateKindName::Run | StateKindName::Use);
    if let Some(line) = result.output.trim().lines().last().filter(|_| is_command) {
        failure += &format!(": {}", shorten(line.trim_matches(['=', '-', ' '])));
    }
    failure
}
