//! Showing a run while it goes: lines that stay, and on a terminal a foot that is redrawn.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::live::Live;
use super::progress::{Progress, followed_up_in, of_item};
use super::terminal;
use crate::engine::{Observer, RecordSource};
use crate::journal::{Event, JournalRecord, RunEvent};
use crate::language::definition::Ending;

const REDRAW: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Volume {
    Normal,
    /// With no foot, for one of several items on a worker.
    #[cfg(feature = "temporal")]
    Lines,
    /// Only the summary.
    Quiet,
}

struct Screen {
    items: HashMap<String, Progress>,
    foot: Option<(Live, ProgressBar)>,
}

/// The foot goes when the last clone of this does.
pub fn observer(volume: Volume) -> Observer {
    if volume == Volume::Quiet {
        return Arc::new(|_, _| {});
    }
    let foot = terminal::width()
        .filter(|_| volume == Volume::Normal)
        .map(|_| {
            let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
            (
                Live::new(),
                ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                    .with_style(style)
                    .with_finish(ProgressFinish::AndClear),
            )
        });
    let is_live = foot.is_some();
    let screen = Arc::new(Mutex::new(Screen {
        items: HashMap::new(),
        foot,
    }));
    if is_live {
        let (watched, keeper) = (Arc::clone(&screen), Keeper(Arc::clone(&screen)));
        std::thread::spawn(move || while redraw(&watched) {});
        return Arc::new(move |origin, record| show(&keeper.0, origin, record));
    }
    Arc::new(move |origin, record| show(&screen, origin, record))
}

struct Keeper(Arc<Mutex<Screen>>);

impl Drop for Keeper {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).foot = None;
    }
}

fn show(screen: &Mutex<Screen>, origin: RecordSource, record: &JournalRecord) {
    let Screen { items, foot } = &mut *screen.lock().unwrap_or_else(PoisonError::into_inner);
    let followed_up = followed_up_in(origin.folder)
        .filter(|item| origin.item.is_empty() && items.contains_key(*item));
    let item = followed_up.unwrap_or(origin.item);
    let text = match (
        &record.event,
        items.entry(item.to_owned()).or_default().describe(record),
    ) {
        // A bare `resume` chooses the run itself.
        (Event::Run(RunEvent::Resumed { .. }), Some(text)) if item.is_empty() => Some(format!(
            "run {}: {text}",
            origin.folder.file_name().unwrap_or_default().display()
        )),
        (
            Event::Run(RunEvent::Ended {
                ending: Some(ending),
                ..
            }),
            _,
        ) if !origin.item.is_empty() && *ending != Ending::Done => Some(format!("✗ {ending}")),
        (_, text) => text,
    };
    let text = text.map(|text| of_item(item, &text));
    match foot {
        None => text.into_iter().for_each(super::err),
        Some((live, bar)) => {
            live.see(origin, record);
            text.into_iter()
                .for_each(|text| bar.suspend(|| super::err(text)));
        }
    }
}

/// Says whether there is still a foot.
fn redraw(screen: &Mutex<Screen>) -> bool {
    std::thread::sleep(REDRAW);
    let Some((live, bar)) = &screen.lock().unwrap_or_else(PoisonError::into_inner).foot else {
        return false;
    };
    let width = terminal::width().unwrap_or(80).saturating_sub(1);
    let lines = live
        .lines()
        .into_iter()
        .map(|line| console::truncate_str(&super::safe(&line), width, "…").into_owned());
    bar.set_message(terminal::painted(
        &lines.collect::<Vec<_>>().join("\n"),
        terminal::Stream::Err,
    ));
    true
}
