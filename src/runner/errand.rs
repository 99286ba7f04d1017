//! The engine of one item that has a worktree of its own. It is the ordinary runner, answering to the run above.

use std::sync::Arc;

use super::crew::ThisMachine;
use super::link::{Order, Uplink};
use super::recorder::{Observer, Recorder};

use super::session::{self, Engine, Opening};
use super::settings::Settings;
use super::{Ledger, Pin, Project};
use crate::duration::Period;
use crate::error::{Problem, Result};
use crate::journal::{RunEvent, RunFolder};
use crate::process::{self, Supervisor};

pub struct Errand {
    pub order: Order,
    pub uplink: Uplink,
}

/// Takes its order from stdin, and drives the item in `folder` until it ends or halts.
pub fn run_errand(folder: &RunFolder) -> Result<()> {
    process::catch_signals()?;
    let (order, uplink) = Uplink::open()?;
    let _lock = folder.lock()?;
    let supervisor = Supervisor::start(folder.path())?;
    let observer: Observer = Arc::new(Uplink::show);
    let recorder = Recorder::open(folder, Arc::clone(&observer))?;
    let recorder = Arc::new(recorder.ok_or_else(|| Problem::new("the item never started"))?);
    let ledger = recorder.read(Ledger::clone);
    if ledger.status(false).is_finished() {
        return Ok(());
    }

    let (mut pinned, old) = (order.pin.parse(None)?, Pin::read(folder, ledger.pin).ok());
    // The agents have to be here.
    pinned.overrides.fleet = None;
    let number = ledger.pin + u32::from(old.as_ref().is_some_and(|old| *old != order.pin));
    if old.as_ref() != Some(&order.pin) {
        order.pin.write(folder, number)?;
    }
    let is_reloading = old.is_some_and(|old| !old.has_same_files(&order.pin));

    let context = Arc::new(order.context.clone());
    let mut settings = Settings::resolve(&pinned, &context, &order.run_inputs, order.in_session, &session::now())?;
    (settings.inputs, settings.watches) = (ledger.start.inputs.clone(), true);
    settings.budget.time = Some(Period(ledger.spent.time + order.time_left));
    recorder.record_unseen(RunEvent::Resumed { pin: number })?;

    order.whereabouts.iter().try_for_each(|place| recorder.record(RunEvent::Moved(Box::new(place.clone()))))?;

    let answer = order.opening.answer.clone().filter(|_| ledger.takes_answer());
    let opening = Opening { is_reloading, answer, ..order.opening.clone() };
    let engine = Engine {
        project: &Project::at(&recorder.read(|ledger| ledger.start.checkout.clone()))?,
        crew: &ThisMachine,
        top: &recorder,
        pinned: &pinned,
        settings: &settings,
        supervisor: &supervisor,
        observer,
        errand: Some(&Errand { order, uplink }),
    };
    engine.run(opening).unrecorded.map_or(Ok(()), Err)
}
