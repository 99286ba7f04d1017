//! A run as it happens, a line or a few for each event.

use std::path::Path;

use crate::journal::{Event, FOLLOW_UP, JournalRecord, RunEvent};
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{Fact, Flight, StepResult};
use crate::util::{json, text};

const SHOWN_LINES: usize = 12;

#[derive(Default)]
pub struct Progress {
    /// The steps that are open: a call, and what it has come to.
    open: Vec<Flight>,
    /// An item's own engine takes it up as soon as it has started, which is no news.
    has_just_started: bool,
}

/// Its label, or else its name.
pub fn title(entry: &Flight) -> &str {
    entry
        .label
        .as_deref()
        .filter(|label| !label.is_empty())
        .unwrap_or(&entry.state)
}

/// Of an agent with a `max`.
pub fn attempt(entry: &Flight) -> Option<String> {
    entry
        .max
        .filter(|_| entry.kind == StateKindName::Agent)
        .map(|max| format!("attempt {} of {max}", entry.visit))
}

pub fn item_title(item: &json::Json) -> String {
    text::subject(&json::to_text(item.get("title").unwrap_or(item)))
}

/// Items that run side by side are told apart by their numbers.
pub fn of_item(name: &str, text: &str) -> String {
    if name.is_empty() {
        text.to_owned()
    } else {
        text::indent(text, &format!("[{name}] "))
    }
}

/// The item that the run in this folder follows up.
pub fn followed_up_in(folder: &Path) -> Option<&str> {
    folder.file_name()?.to_str()?.strip_suffix(FOLLOW_UP)
}

impl Progress {
    pub fn describe(&mut self, record: &JournalRecord) -> Option<String> {
        let was_just_started = std::mem::replace(
            &mut self.has_just_started,
            matches!(record.event, Event::Run(RunEvent::Started(_))),
        );
        match &record.event {
            Event::Run(RunEvent::Resumed { .. }) if was_just_started => None,
            Event::Fact(fact) => self.fact(fact),
            Event::Run(event) => run_event(event),
            Event::Work(_) => None,
        }
    }

    fn fact(&mut self, fact: &Fact) -> Option<String> {
        match fact {
            Fact::Entered(entry) => self.open.push(entry.clone()),
            Fact::Suspended => drop(self.open.pop()),
            Fact::Finished { state, result } => {
                return finished(state, self.open.pop_if(|open| open.state == *state), result);
            }
            Fact::Refused { reason, .. } => return Some(format!("✗ {reason}")),
            _ => {}
        }
        let Fact::Entered(
            entry @ Flight {
                kind: StateKindName::Agent | StateKindName::Judge,
                ..
            },
        ) = fact
        else {
            return None;
        };
        let attempt = attempt(entry)
            .map(|attempt| format!(" ({attempt})"))
            .unwrap_or_default();
        Some(format!("→ {}{attempt}", title(entry)))
    }
}

fn run_event(event: &RunEvent) -> Option<String> {
    Some(match event {
        RunEvent::Started(start) if start.item.is_null() => {
            let place = start.worktree.as_ref().map(|worktree| {
                format!(
                    ", on branch {} in {}",
                    worktree.branch.as_deref().unwrap_or_default(),
                    worktree.path.display()
                )
            });
            format!(
                "run {}: {}{}",
                start.id,
                start.workflow,
                place.unwrap_or_default()
            )
        }
        RunEvent::Started(start) if start.id.ends_with(FOLLOW_UP) => return None,
        RunEvent::Started(start) => {
            format!("  {}", item_title(&start.item))
        }
        RunEvent::Moved(place) => format!("on {}", place.worker),
        RunEvent::Resumed { .. } => "resumed".into(),
        RunEvent::Item { number, folder, .. } if folder.ends_with(FOLLOW_UP) => {
            format!("after item {number}")
        }
        RunEvent::Item { number, of, .. } => format!("item {number} of {of}"),
        RunEvent::BackingOff { until, reason } => format!(
            "  waiting until {}: {}",
            until
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%H:%M:%S"),
            text::subject(reason)
        ),
        RunEvent::Notice { text, .. } => format!("  note: {}", super::with_near_paths(text)),
        _ => return None,
    })
}

fn finished(state: &str, entry: Option<Flight>, result: &StepResult) -> Option<String> {
    let kind = entry.as_ref().map(|entry| entry.kind);
    let label = entry.and_then(|entry| entry.label);
    let is_hidden = label.as_deref() == Some("");
    let name = label
        .filter(|_| !is_hidden)
        .unwrap_or_else(|| state.to_owned());
    let score = result.data["score"]
        .as_str()
        .filter(|_| kind == Some(StateKindName::Judge))
        .map(|score| format!(" {score}"))
        .unwrap_or_default();
    let (first, rest) = result
        .reason
        .split_once('\n')
        .unwrap_or((&result.reason, ""));
    let headline = format!(
        "{name}{score}{}{}",
        if first.is_empty() { "" } else { ": " },
        text::clip(first, 200)
    );
    let criteria = result.data["criteria"]
        .as_array()
        .filter(|criteria| kind == Some(StateKindName::Judge) && !criteria.is_empty());
    match result.outcome {
        Outcome::Skipped => None,
        Outcome::Ok if kind == Some(StateKindName::Set) => None,
        Outcome::Ok
            if kind == Some(StateKindName::Commit)
                && result.data["sha"].as_str().is_none_or(str::is_empty) =>
        {
            None
        }
        // An empty label says that the step is only bookkeeping.
        Outcome::Ok | Outcome::Fail | Outcome::Blocked if is_hidden => None,
        _ if let Some(criteria) = criteria => Some(format!(
            "{} {headline}\n{}",
            if result.outcome == Outcome::Ok {
                "✓"
            } else {
                "✗"
            },
            verdict_table(criteria)
        )),
        Outcome::Ok | Outcome::Choice(_) => Some(format!("✓ {headline}")),
        _ if kind == Some(StateKindName::Call) => Some(format!("✗ {headline}")),
        _ => {
            let output = if kind == Some(StateKindName::Agent) {
                ""
            } else {
                &result.output
            };
            Some(
                [
                    format!("✗ {headline}"),
                    last_lines(rest),
                    last_lines(output),
                ]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n"),
            )
        }
    }
}

/// On a terminal, evidence that does not fit wraps within its column.
fn verdict_table(criteria: &[json::Json]) -> String {
    let cell = |row: &json::Json, key: &str, chars| {
        text::clip(
            &text::one_line(&text::printable(&json::to_text(&row[key]))),
            chars,
        )
    };
    let heads: Vec<Vec<String>> = criteria
        .iter()
        .map(|row| {
            vec![
                format!("    {}", cell(row, "id", 4)),
                cell(row, "verdict", 10),
                cell(row, "title", 26),
                "│".into(),
            ]
        })
        .collect();
    let row = |(head, row): (&str, &json::Json)| {
        let indent = console::measure_text_width(head);
        let room =
            super::terminal::width().map_or(300, |width| width.saturating_sub(indent + 8).max(20));
        let evidence = cell(
            row,
            "evidence",
            if row["verdict"] == "pass" { room } else { 300 },
        );
        let mut lines = vec![head.to_owned()];
        for word in evidence.split(' ') {
            if lines.last().is_some_and(|line| {
                console::measure_text_width(line) > indent
                    && console::measure_text_width(line) + word.chars().count() > indent + room
            }) {
                lines.push(format!("{}│", " ".repeat(indent - 1)));
            }
            lines
                .last_mut()
                .into_iter()
                .for_each(|line| *line += &format!(" {word}"));
        }
        lines.join("\n")
    };
    super::table(&heads)
        .lines()
        .zip(criteria)
        .map(row)
        .collect::<Vec<_>>()
        .join("\n")
}

fn last_lines(text: &str) -> String {
    let lines: Vec<String> = text
        .trim()
        .lines()
        .map(|line| text::clip(line, 200))
        .collect();
    let cut = lines.len().saturating_sub(SHOWN_LINES);
    text::indent(
        &format!(
            "{}{}",
            if cut > 0 { "…\n" } else { "" },
            lines[cut..].join("\n")
        ),
        "    ",
    )
}
