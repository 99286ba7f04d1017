//! The engine of one item that has a worktree of its own. It is the ordinary runner, answering to the run above.

use std::sync::Arc;

use super::batch::executor::LocalExecutor;
use super::batch::protocol::{ItemSpec, ParentConnection};
use super::recorder::{Observer, Recorder};

use super::PinnedFiles;
use super::runner::{self, Engine, ResumeOptions};
use super::setup::settings::RunSettings;
use crate::journal::{RunEvent, RunFolder};
use crate::process::{self, Supervisor};
use crate::run::{Project, RunSnapshot};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, Result};

pub struct ItemProcess {
    pub order: ItemSpec,
    pub uplink: ParentConnection,
}

/// Takes its order from stdin, and drives the item in `folder` until it ends or halts.
pub fn run_item_process(folder: &RunFolder) -> Result<()> {
    process::catch_signals()?;
    let (order, uplink) = ParentConnection::open()?;
    let _lock = folder.lock()?;
    let supervisor = Supervisor::start(folder.path())?;
    let observer: Observer = Arc::new(ParentConnection::show);
    let recorder = Recorder::open(folder, Arc::clone(&observer))?;
    let recorder = Arc::new(recorder.ok_or_else(|| Error::untyped("the item never started"))?);
    let ledger = recorder.read(RunSnapshot::clone);
    if ledger.status(false).is_finished() {
        return Ok(());
    }

    let (mut pinned, old) = (
        order.pin.parse(None)?,
        PinnedFiles::read(folder, ledger.pin).ok(),
    );
    // The agents have to be here.
    pinned.overrides.fleet = None;
    let number = ledger.pin + u32::from(old.as_ref().is_some_and(|old| *old != order.pin));
    if old.as_ref() != Some(&order.pin) {
        order.pin.write(folder, number)?;
    }
    let is_reloading = old.is_some_and(|old| !old.has_same_files(&order.pin));

    let context = Arc::new(order.context.clone());
    let mut settings = RunSettings::resolve(
        &pinned,
        &context,
        &order.run_inputs,
        order.in_session,
        &runner::now(),
    )?;
    (settings.inputs, settings.watches) = (ledger.start.inputs.clone(), true);
    settings.budget.time = Some(HumanDuration(ledger.spent.time + order.time_left));
    recorder.record_unseen(RunEvent::Resumed { pin: number })?;

    order
        .whereabouts
        .iter()
        .try_for_each(|place| recorder.record(RunEvent::Moved(Box::new(place.clone()))))?;

    let answer = order
        .opening
        .answer
        .clone()
        .filter(|_| ledger.takes_answer());
    let opening = ResumeOptions {
        is_reloading,
        answer,
        ..order.opening.clone()
    };
    let engine = Engine {
        project: &Project::at(&recorder.read(|ledger| ledger.start.checkout.clone()))?,
        crew: &LocalExecutor,
        top: &recorder,
        pinned: &pinned,
        settings: &settings,
        supervisor: &supervisor,
        observer,
        errand: Some(&ItemProcess { order, uplink }),
    };
    engine.run(opening).unrecorded.map_or(Ok(()), Err)
}
