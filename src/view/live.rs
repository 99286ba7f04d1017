//! The lines at the foot of a terminal that show where a run is right now.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::progress::{self, title};
use crate::agents;
use crate::engine::RecordSource;
use crate::journal::{Event, JournalRecord, RunEvent, RunFolder};
use crate::language::definition::StateKindName;
use crate::machine::Fact;
use crate::run::RunSnapshot;
use crate::steps::step_files;
use crate::util::duration::HumanDuration;
use crate::util::text;

const MOST_ROWS: usize = 8;
const BAR: usize = 24;
/// Enough of a log's end to hold an agent's latest event.
const TAIL_BYTES: u64 = 64 * 1024;

struct Doing {
    what: String,
    since: Instant,
    log: PathBuf,
}

pub struct Live {
    since: Instant,
    /// By earlier engines of this run.
    time_before: Duration,
    cost: f64,
    /// By item; the run's own step has no name.
    doing: BTreeMap<String, Doing>,
    /// The latest attempt, which the checks after it are part of.
    attempts: BTreeMap<String, String>,
    done_of: Option<(usize, usize)>,
    started: usize,
    open_items: BTreeSet<PathBuf>,
    has_seen_a_record: bool,
}

impl Live {
    pub fn new() -> Self {
        Self {
            since: Instant::now(),
            time_before: Duration::ZERO,
            cost: 0.0,
            doing: BTreeMap::new(),
            attempts: BTreeMap::new(),
            done_of: None,
            started: 0,
            open_items: BTreeSet::new(),
            has_seen_a_record: false,
        }
    }

    pub fn see(&mut self, RecordSource { item, folder }: RecordSource, record: &JournalRecord) {
        if !std::mem::replace(&mut self.has_seen_a_record, true)
            && let Ok(ledger) = RunSnapshot::read(&RunFolder::at(folder.to_owned()))
        {
            (self.time_before, self.cost) = (ledger.spent.time, ledger.spent.cost_usd.known);
        }
        match &record.event {
            Event::Fact(Fact::Entered(entry))
                if entry.begun && entry.kind != StateKindName::Call =>
            {
                let attempt = self.attempts.entry(item.to_owned()).or_default();
                if entry.kind == StateKindName::Agent {
                    *attempt = progress::attempt(entry)
                        .map(|attempt| format!(" · {attempt}"))
                        .unwrap_or_default();
                }
                let log = folder.join(format!("{}.log", step_files(entry.step, &entry.state)));
                self.doing.insert(
                    item.to_owned(),
                    Doing {
                        what: format!("{}{attempt}", title(entry)),
                        since: Instant::now(),
                        log,
                    },
                );
            }
            Event::Fact(Fact::Finished { .. } | Fact::Suspended) => drop(self.doing.remove(item)),
            Event::Fact(Fact::Closed(_)) => drop(self.attempts.remove(item)),
            Event::Run(RunEvent::AgentCalled { files, .. }) => self
                .doing
                .get_mut(item)
                .into_iter()
                .for_each(|doing| doing.log = folder.join(format!("{files}.log"))),
            Event::Run(RunEvent::AgentReturned(usage)) => {
                self.cost += usage.cost_usd.unwrap_or(0.0)
            }
            Event::Run(RunEvent::Counted { done, of }) if item.is_empty() => {
                self.done_of = Some((*done, *of))
            }
            Event::Run(RunEvent::Item {
                folder: own,
                number,
                of,
            }) if item.is_empty() => {
                self.started = if self.open_items.is_empty() && *number == 1 && own.ends_with("/1")
                {
                    1
                } else {
                    self.started.max(*number)
                };
                self.open_items.insert(folder.join(own));
                self.done_of = Some((self.started.saturating_sub(self.open_items.len()), *of));
            }
            Event::Run(RunEvent::Ended { .. }) if self.open_items.remove(folder) => {
                self.done_of = self
                    .done_of
                    .map(|(_, of)| (self.started.saturating_sub(self.open_items.len()), of));
            }
            _ => {}
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let clock = |time: Duration| HumanDuration::seconds(time.as_secs()).to_string();
        let mut lines = Vec::new();
        for (item, doing) in self.doing.iter().take(MOST_ROWS) {
            let head = format!("{} · {}", doing.what, clock(doing.since.elapsed()));
            match (item.as_str(), latest_activity(&doing.log)) {
                ("", activity) => lines.extend(
                    [format!("● {head}")]
                        .into_iter()
                        .chain(activity.map(|activity| format!("  {activity}"))),
                ),
                (_, activity) => lines.push(format!(
                    "● [{item}] {head}{}",
                    activity
                        .map(|activity| format!(" · {activity}"))
                        .unwrap_or_default()
                )),
            }
        }
        lines.extend(
            (self.doing.len() > MOST_ROWS)
                .then(|| format!("  and {} more", self.doing.len() - MOST_ROWS)),
        );
        let bar = self.done_of.filter(|(_, of)| *of > 0).map(|(done, of)| {
            let filled = BAR * done.min(of) / of;
            format!(
                "{}{} {done} of {}",
                "█".repeat(filled),
                "░".repeat(BAR - filled),
                text::count(of, "item")
            )
        });
        let cost = (self.cost > 0.0).then(|| format!("${:.2}", self.cost));
        let elapsed = format!("{} in all", clock(self.time_before + self.since.elapsed()));
        lines.push(format!(
            "  {}",
            bar.into_iter()
                .chain([elapsed])
                .chain(cost)
                .collect::<Vec<_>>()
                .join(" · ")
        ));
        lines
    }
}

fn latest_activity(log: &Path) -> Option<String> {
    let (mut file, mut tail) = (std::fs::File::open(log).ok()?, Vec::new());
    let start = file
        .seek(SeekFrom::Start(
            file.metadata().ok()?.len().saturating_sub(TAIL_BYTES),
        ))
        .ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let tail = String::from_utf8_lossy(&tail);
    let whole_lines = if start > 0 {
        tail.split_once('\n')?.1
    } else {
        &tail
    };
    whole_lines.rsplit(['\n', '\r']).find_map(agents::activity)
}
