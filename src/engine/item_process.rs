//! The entry point of an item's engine. It is the ordinary engine, answering to its parent run.

use std::sync::Arc;

use super::environment::{Engine, ItemProcess};
use super::executor::{LocalExecutor, ParentConnection};
use super::lifetime::run_until_stopped;
use super::recorder::{Observer, Recorder};
use super::rename::follow_rename;
use super::resume_options::ResumeOptions;
use super::setup::{AgentsNeeded, RunSettings};
use crate::config::Budget;
use crate::journal::{OnDamage, RunEvent, RunFolder};
use crate::process::{self, Supervisor};
use crate::run::{Project, RunSnapshot};
use crate::util::duration::HumanDuration;
use crate::util::error::Result;

/// Reads the item's spec from stdin, and drives the item in `folder` until it ends or halts.
pub fn run_item_process(folder: &RunFolder) -> Result<()> {
    process::catch_signals()?;
    let (spec, parent) = ParentConnection::open()?;
    let _lock = folder.lock()?;
    let supervisor = Supervisor::start(folder.path())?;
    let observer: Observer = Arc::new(ParentConnection::show);
    let recorder = Recorder::open(folder, Arc::clone(&observer), OnDamage::Restore)?;
    let recorder = Arc::new(recorder.ok_or_else(|| RunSnapshot::never_started(folder))?);
    if spec.worker_location.is_none() {
        follow_rename(&recorder)?;
    }
    let run = recorder.snapshot();
    if run.has_ended() {
        return Ok(());
    }

    let mut pinned = spec.pin.parse()?;
    // The item runs on this machine, so its agents have to be installed here.
    pinned.overrides.fleet = None;
    // A new item has no pinned files yet. One that is resumed has those of its last engine.
    let old_pin = recorder.pinned_files(run.pin).ok();
    let mut pin_number = run.pin;
    let mut pin_checksum = None;
    if old_pin.is_some() {
        pin_checksum = Some(recorder.guard_pin(recorder.stored_pin(run.pin)?)?);
    }
    if old_pin.as_ref() != Some(&spec.pin) {
        pin_number += u32::from(old_pin.is_some());
        pin_checksum = Some(recorder.guard_pin(spec.pin.write(folder, pin_number)?)?);
    }

    let context = Arc::new(spec.context.clone());
    let mut settings = RunSettings::resolve(
        &pinned,
        &context,
        &spec.run_inputs,
        AgentsNeeded::for_run(spec.in_session),
    )?;
    settings.inputs = run.start.inputs.clone();
    settings.needs_snapshots = true;
    let until_parents_limit = run.spend.time + spec.time_left;
    let own_limit = spec.budget.time.filter(|own| own.0 <= until_parents_limit);
    settings.budget = Budget {
        time: own_limit.or(Some(HumanDuration(until_parents_limit))),
        ..spec.budget
    };
    recorder.record_silently(RunEvent::resumed(pin_number, pin_checksum))?;
    if let Some(location) = &spec.worker_location {
        recorder.record(RunEvent::Moved(Box::new(location.clone())))?;
    }

    let options = ResumeOptions {
        is_reloading: old_pin.is_some_and(|old| !old.has_same_files(&spec.pin)),
        follows_crash: run.is_active(),
        answer: spec.resume.answer.clone().filter(|_| run.takes_answer()),
        ..spec.resume.clone()
    };
    // This is read again, since a move changes the item's folders.
    let start = recorder.read(|run| run.start.clone());
    let engine = Engine {
        project: &Project::at(&start.checkout)?,
        start,
        top: &recorder,
        pinned: &pinned,
        settings: &settings,
        supervisor: &supervisor,
        observer,
        executor: &LocalExecutor,
        item: Some(&ItemProcess { spec, parent }),
    };
    match run_until_stopped(&engine, options).unrecorded {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
