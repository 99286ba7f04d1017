//! The footer: the lines at the bottom of a terminal that show where a run is right now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::agents;
use crate::engine::RecordSource;
use crate::journal::{Event, JournalRecord, RunEvent, RunFolder};
use crate::language::definition::StateKindName;
use crate::machine::Fact;
use crate::run::RunSnapshot;
use crate::run::timeline::{Timeline, TimelineStep, is_queue_run};
use crate::util::duration::HumanDuration;
use crate::util::ids::ItemPath;
use crate::util::{files, text};

const MAX_STEPS_SHOWN: usize = 8;
const BAR_WIDTH: usize = 24;
/// This much of a log's end is enough to hold an agent's latest event.
const LOG_TAIL_BYTES: u64 = 64 * 1024;

/// What the footer shows. Give it every record with [`Self::apply`], and draw [`Self::lines`].
pub struct LiveStatus {
    started_at: Instant,
    has_read_earlier_spend: bool,
    /// The running time under earlier engines of this run.
    earlier_time: Duration,
    cost_usd: f64,
    /// The engines that have something to show, by item. The run's own engine has no item.
    engines: BTreeMap<Option<ItemPath>, EngineActivity>,
    items: ItemCounter,
}

/// What one engine is doing: the run's own, or an item's.
struct EngineActivity {
    timeline: Timeline,
    /// When the latest step was entered.
    entered_at: Instant,
    /// The folder of the run or child run that entered the latest step.
    folder: PathBuf,
    /// The latest agent step's attempt. The checks after it are shown as part of that attempt.
    attempt: Option<String>,
}

/// Counts the run's own items, for the progress bar.
#[derive(Default)]
struct ItemCounter {
    done: usize,
    total: usize,
    /// The highest number among the items that have started.
    started: usize,
    /// The folders of the items that have started and not ended.
    running: BTreeSet<PathBuf>,
}

impl LiveStatus {
    pub fn new() -> Self {
        Self {
            started_at: Instant::now(),
            has_read_earlier_spend: false,
            earlier_time: Duration::ZERO,
            cost_usd: 0.0,
            engines: BTreeMap::new(),
            items: ItemCounter::default(),
        }
    }

    pub fn apply(&mut self, source: RecordSource, record: &JournalRecord) {
        if !self.has_read_earlier_spend {
            self.read_earlier_spend(source.folder);
        }
        let item = source.item.cloned();
        let engine = self.engines.entry(item.clone());
        let engine = engine.or_insert_with(EngineActivity::new);
        engine.apply(source.folder, record);
        if engine.is_empty() {
            self.engines.remove(&item);
        }

        let Event::Run(event) = &record.event else {
            return;
        };
        match event {
            RunEvent::AgentReturned(usage) | RunEvent::MemberReturned { usage, .. } => {
                self.cost_usd += usage.cost_usd.unwrap_or(0.0)
            }
            RunEvent::Counted { done, of } if item.is_none() => {
                self.items.done = *done;
                self.items.total = *of;
            }
            RunEvent::Item { folder, number, of } if item.is_none() && !is_queue_run(folder) => {
                self.items.total = *of;
                self.items.start(source.folder.join(folder), *number);
            }
            RunEvent::Ended { .. } => self.items.end(source.folder),
            _ => {}
        }
    }

    fn read_earlier_spend(&mut self, folder: &Path) {
        self.has_read_earlier_spend = true;
        if let Ok(run) = RunSnapshot::read(&RunFolder::at(folder.to_owned())) {
            self.earlier_time = run.spend.time;
            self.cost_usd = run.spend.cost_usd.known;
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut working = self
            .engines
            .iter()
            .filter_map(|(item, engine)| Some((item, engine, engine.working_step()?)));
        let mut lines = Vec::new();
        for (item, engine, step) in working.by_ref().take(MAX_STEPS_SHOWN) {
            let heading = engine.heading(step);
            let activity = latest_activity(&engine.folder.join(step.latest_log()));
            match (item, activity) {
                (None, None) => lines.push(format!("● {heading}")),
                (None, Some(activity)) => {
                    lines.extend([format!("● {heading}"), format!("  {activity}")]);
                }
                (Some(item), None) => lines.push(format!("● [{item}] {heading}")),
                (Some(item), Some(activity)) => {
                    lines.push(format!("● [{item}] {heading} · {activity}"));
                }
            }
        }
        let not_shown = working.count();
        if not_shown > 0 {
            lines.push(format!("  and {not_shown} more"));
        }
        lines.push(self.totals_line());
        lines
    }

    fn totals_line(&self) -> String {
        let mut parts = Vec::from_iter(self.items.bar());
        let time = self.earlier_time + self.started_at.elapsed();
        parts.push(format!("{} in all", whole_seconds(time)));
        if self.cost_usd > 0.0 {
            parts.push(format!("${:.2}", self.cost_usd));
        }
        format!("  {}", parts.join(" · "))
    }
}

impl EngineActivity {
    fn new() -> Self {
        Self {
            timeline: Timeline::default(),
            entered_at: Instant::now(),
            folder: PathBuf::new(),
            attempt: None,
        }
    }

    fn apply(&mut self, folder: &Path, record: &JournalRecord) {
        self.timeline.apply(record);
        match &record.event {
            Event::Fact(Fact::Entered(_)) => {
                self.entered_at = Instant::now();
                folder.clone_into(&mut self.folder);
                if let Some(step) = self.working_step()
                    && step.entry.kind == StateKindName::Agent
                {
                    self.attempt = step.attempt();
                }
            }
            Event::Fact(Fact::Closed(_)) => self.attempt = None,
            _ => {}
        }
    }

    fn is_empty(&self) -> bool {
        self.timeline.current_step().is_none() && self.attempt.is_none()
    }

    /// Returns the current step, unless it is being skipped or only waits for the steps it calls.
    fn working_step(&self) -> Option<&TimelineStep> {
        let step = self.timeline.current_step()?;
        (step.entry.has_begun && step.entry.kind != StateKindName::Call).then_some(step)
    }

    fn heading(&self, step: &TimelineStep) -> String {
        let time = whole_seconds(self.entered_at.elapsed());
        match &self.attempt {
            Some(attempt) => format!("{} · {attempt} · {time}", step.title()),
            None => format!("{} · {time}", step.title()),
        }
    }
}

impl ItemCounter {
    fn start(&mut self, folder: PathBuf, number: usize) {
        // A second attempt at item 1, or its follow-up, has another folder name and begins no list.
        let begins_new_list = self.running.is_empty() && number == 1 && folder.ends_with("1");
        self.started = if begins_new_list {
            1
        } else {
            self.started.max(number)
        };
        self.running.insert(folder);
        self.count_done();
    }

    fn end(&mut self, folder: &Path) {
        if self.running.remove(folder) {
            self.count_done();
        }
    }

    fn count_done(&mut self) {
        self.done = self.started.saturating_sub(self.running.len());
    }

    fn bar(&self) -> Option<String> {
        let filled = (BAR_WIDTH * self.done.min(self.total)).checked_div(self.total)?;
        Some(format!(
            "{}{} {} of {}",
            "█".repeat(filled),
            "░".repeat(BAR_WIDTH - filled),
            self.done,
            text::count(self.total, "item")
        ))
    }
}

fn whole_seconds(time: Duration) -> HumanDuration {
    HumanDuration::seconds(time.as_secs())
}

/// Returns the last thing that a log shows an agent or a command doing.
fn latest_activity(log: &Path) -> Option<String> {
    let (whole_lines, _) = files::read_last_lines(log, LOG_TAIL_BYTES).ok()?;
    whole_lines
        .rsplit(['\n', '\r'])
        .find_map(agents::describe_activity)
}
