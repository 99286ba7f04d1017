//! Showing a run while it goes: lines that stay, and on a terminal a footer that is redrawn.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::formatting::with_item_prefix;
use super::live::LiveStatus;
use super::output::{eprint, sanitize};
use super::progress::ProgressLines;
use super::terminal::{self, OutputStream};
use crate::engine::{Observer, RecordSource};
use crate::journal::{Event, JournalRecord, RunEvent};
use crate::language::definition::Ending;
use crate::machine::{Fact, WorkflowResult};
use crate::run::timeline::followed_up_item;
use crate::util::ids::ItemPath;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// How much is shown of a run while it goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Normal,
    /// The lines are shown without the footer, for one of several items on a fleet worker.
    #[cfg(feature = "temporal")]
    LinesOnly,
    /// Nothing is shown before the summary.
    Quiet,
}

/// Returns an observer that shows each record on stderr. Dropping its last clone clears the footer.
pub fn observer(verbosity: Verbosity) -> Observer {
    if verbosity == Verbosity::Quiet {
        return Arc::new(|_, _| {});
    }
    let has_footer = verbosity == Verbosity::Normal && terminal::width().is_some();
    let screen = Arc::new(Mutex::new(ProgressScreen {
        progress: HashMap::new(),
        footer: has_footer.then(LiveFooter::new),
    }));
    if has_footer {
        let screen = Arc::clone(&screen);
        std::thread::spawn(move || redraw_until_cleared(&screen));
    }
    let owner = ScreenOwner(screen);
    Arc::new(move |source, record| owner.show(source, record))
}

struct ProgressScreen {
    /// The progress of each item that has an engine of its own. `None` stands for the run itself.
    progress: HashMap<Option<ItemPath>, ProgressLines>,
    footer: Option<LiveFooter>,
}

struct LiveFooter {
    status: LiveStatus,
    /// This draws the status as its message, and erases it when it is dropped.
    bar: ProgressBar,
}

/// The observer's handle on the screen. Dropping it clears the footer, which ends the redrawing.
struct ScreenOwner(Arc<Mutex<ProgressScreen>>);

impl ScreenOwner {
    fn show(&self, source: RecordSource, record: &JournalRecord) {
        let mut screen = lock(&self.0);
        let text = screen.describe(source, record);
        if let Some(footer) = &mut screen.footer {
            footer.status.apply(source, record);
        }
        match (text, &screen.footer) {
            (Some(text), Some(footer)) => footer.bar.suspend(|| eprint(text)),
            (Some(text), None) => eprint(text),
            (None, _) => {}
        }
    }
}

impl Drop for ScreenOwner {
    fn drop(&mut self) {
        lock(&self.0).footer = None;
    }
}

impl ProgressScreen {
    fn describe(&mut self, source: RecordSource, record: &JournalRecord) -> Option<String> {
        let item = self.item_to_show(source);
        let progress = self.progress.entry(item.clone()).or_default();
        let description = progress.describe(record);
        let is_own_workflow = progress.timeline().current_step().is_none();
        let text = match &record.event {
            // A bare `resume` chooses the run itself, so the user is told which one it is.
            Event::Run(RunEvent::Resumed { .. }) if item.is_none() => {
                let id = source.folder.file_name().unwrap_or_default().display();
                format!("run {id}: {}", description?)
            }
            Event::Fact(Fact::Closed(WorkflowResult {
                ending: Some(ending),
                ..
            })) if source.item.is_some() && is_own_workflow && *ending != Ending::Done => {
                format!("✗ {ending}")
            }
            _ => description?,
        };
        Some(with_item_prefix(item.as_ref(), &text))
    }

    /// The run's own engine runs an item's follow-up. It is shown under that item all the same, if
    /// the item's other lines were.
    fn item_to_show(&self, source: RecordSource) -> Option<ItemPath> {
        if let Some(item) = source.item {
            return Some(item.clone());
        }
        let item = followed_up_item(source.folder);
        if self.progress.contains_key(&item) {
            item
        } else {
            None
        }
    }
}

impl LiveFooter {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        Self {
            status: LiveStatus::new(),
            bar: ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
        }
    }

    fn draw(&self) {
        let width = terminal::width().unwrap_or(80).saturating_sub(1);
        let fit = |line: &String| console::truncate_str(&sanitize(line), width, "…").into_owned();
        let lines: Vec<String> = self.status.lines().iter().map(fit).collect();
        let text = terminal::colored(&lines.join("\n"), OutputStream::Stderr);
        self.bar.set_message(text);
    }
}

fn redraw_until_cleared(screen: &Mutex<ProgressScreen>) {
    loop {
        std::thread::sleep(REDRAW_INTERVAL);
        match &lock(screen).footer {
            Some(footer) => footer.draw(),
            None => return,
        }
    }
}

fn lock(screen: &Mutex<ProgressScreen>) -> MutexGuard<'_, ProgressScreen> {
    screen.lock().unwrap_or_else(PoisonError::into_inner)
}
