//! One child run of a `call` with `each`: where it is kept, and running it in the caller's own work tree.

use std::sync::Arc;

use super::Ledger;
use super::drive::Run;
use super::recorder::Recorder;
use super::session::Session;
use crate::error::{Problem, Result};
use crate::journal::{self, RunEvent, RunFolder, Start};
use crate::json::{Json, Map};
use crate::machine::Context;
use crate::process;
use crate::steps::{Host, Performed};

/// How long the engine of an item may take to notice that the run above it has died.
const PARTING: std::time::Duration = std::time::Duration::from_secs(60);

pub struct Child<'a> {
    pub parent: &'a Run<'a>,
    pub step: u64,
    pub number: usize,
    pub of: usize,
    /// Its number, and what sets it apart from the item's other runs: `3`, `3.then`, `3.2`.
    pub name: String,
    pub workflow: &'a str,
    pub item: &'a Json,
}

impl Child<'_> {
    fn relative(&self) -> String {
        format!("items/{}/{}", self.step, self.name)
    }

    pub fn folder(&self) -> RunFolder {
        RunFolder::at(self.parent.recorder.folder.file(self.relative()))
    }

    pub fn id(&self) -> String {
        format!("{}-{}-{}", self.parent.context.id, self.step, self.name)
    }

    /// `None` if it has not begun.
    pub fn ledger(&self) -> Result<Option<Ledger>> {
        let folder = self.folder();
        if folder.engine().is_some() {
            process::nap(PARTING, || folder.engine().is_none());
        }
        match journal::load::<Ledger>(&folder)? {
            Some((ledger, _)) if ledger.start.item != *self.item => {
                Err(Problem::new(format!("item {} is not the one that this step began with", self.number))
                    .hint("Put the list back as it was, or start a new run."))
            }
            loaded => Ok(loaded.map(|(ledger, _)| ledger)),
        }
    }

    pub fn announce(&self) -> Result<()> {
        self.parent.recorder.record(RunEvent::Item { folder: self.relative(), number: self.number, of: self.of })
    }

    pub fn context(&self, shared: &Context, base: String) -> Context {
        let dir = self.folder().path().display().to_string();
        Context { id: self.id(), dir, item: self.item.clone(), base, ..shared.clone() }
    }
}

impl Session<'_> {
    pub(super) fn base(&self) -> Option<String> {
        self.workspace.as_ref()?.base_commit().map(str::to_owned)
    }

    pub(super) fn start_of(&self, child: &Child, inputs: &Map) -> Start {
        let workflow = self.pinned.program.get(child.workflow).map(|checked| checked.workflow.name.clone());
        Start {
            id: child.id(),
            workflow: workflow.unwrap_or_default(),
            source: child.workflow.to_owned(),
            inputs: inputs.clone(),
            item: child.item.clone(),
            ..self.start.clone()
        }
    }

    /// Starts it or goes on with it. A follow-up is shown as part of its item.
    pub(super) fn run_in_place(
        &mut self,
        child: &Child,
        inputs: &Map,
        shared: &Context,
        is_follow_up: bool,
    ) -> Performed<Ledger> {
        let (parent, folder) = (child.parent, child.folder());
        self.host(parent).may_go_on()?;
        child.announce()?;
        let recorder = match Recorder::open(&folder, Arc::clone(&self.observer))? {
            Some(recorder) => recorder,
            None => {
                folder.create()?;
                Recorder::create(&folder, self.start_of(child, inputs), Arc::clone(&self.observer))?
            }
        };
        let pin = self.top.read(|ledger| ledger.pin);
        if recorder.read(|ledger| ledger.pin != pin || ledger.machine.depth() > 0) {
            recorder.record_unseen(RunEvent::Resumed { pin })?;
        }
        let run = Run {
            recorder: &recorder,
            context: Arc::new(child.context(shared, self.base().unwrap_or_else(|| shared.base.clone()))),
            source: child.workflow,
            inputs,
            prefix: format!("{}{:04}-{}-", parent.prefix, child.step, child.name),
            inherited: parent.paths(),
            is_quiet: parent.is_quiet || is_follow_up,
        };
        self.catch_up_with_pin(&run)?;
        let conclusion = self.drive(&run)?;
        recorder.record(RunEvent::Ended { ending: conclusion.ending, reason: conclusion.reason })?;
        Ok(recorder.read(Ledger::clone))
    }
}
