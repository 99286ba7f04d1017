//! One child run of a `call` with `each`: where it is kept, and running it in the caller's own work tree.

use std::sync::Arc;

use crate::engine::drive::ActiveRun;
use crate::engine::recorder::Recorder;
use crate::engine::runner::Runner;
use crate::journal::{self, RunEvent, RunFolder, RunStart};
use crate::machine::RunContext;
use crate::process;
use crate::run::RunSnapshot;
use crate::steps::{OrHalt, StepHost};
use crate::util::error::{Error, Result};
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{Json, JsonMap};

/// How long the engine of an item may take to notice that the run above it has died.
const PARTING: std::time::Duration = std::time::Duration::from_secs(60);

pub struct ChildRun<'a> {
    pub parent: &'a ActiveRun<'a>,
    pub step: u64,
    pub number: usize,
    pub of: usize,
    /// Its number, and what sets it apart from the item's other runs: `3`, `3.then`, `3.2`.
    pub name: String,
    pub workflow: &'a str,
    pub item: &'a Json,
}

impl ChildRun<'_> {
    fn relative(&self) -> String {
        format!("items/{}/{}", self.step, self.name)
    }

    pub fn folder(&self) -> RunFolder {
        RunFolder::at(self.parent.recorder.folder.file(self.relative()))
    }

    pub fn id(&self) -> RunId {
        self.parent
            .recorder
            .read(|run| run.start.id.child(self.step, &self.name))
    }

    /// `None` if it has not begun.
    pub fn ledger(&self) -> Result<Option<RunSnapshot>> {
        let folder = self.folder();
        if folder.engine().is_some() {
            process::nap(PARTING, || folder.engine().is_none());
        }
        match journal::load::<RunSnapshot>(&folder)? {
            Some((ledger, _)) if ledger.start.item != *self.item => Err(Error::untyped(format!(
                "item {} is not the one that this step began with",
                self.number
            ))
            .hint("Put the list back as it was, or start a new run.")),
            loaded => Ok(loaded.map(|(ledger, _)| ledger)),
        }
    }

    pub fn announce(&self) -> Result<()> {
        self.parent.recorder.record(RunEvent::Item {
            folder: self.relative(),
            number: self.number,
            of: self.of,
        })
    }

    pub fn context(&self, shared: &RunContext, base: Option<CommitId>) -> RunContext {
        let dir = self.folder().path().display().to_string();
        RunContext {
            id: Some(self.id()),
            dir,
            item: self.item.clone(),
            base,
            ..shared.clone()
        }
    }
}

impl Runner<'_> {
    pub fn base(&self) -> Option<CommitId> {
        self.workspace.as_ref()?.base_commit().cloned()
    }

    pub fn start_of(&self, child: &ChildRun, inputs: &JsonMap) -> RunStart {
        let workflow = self
            .pinned
            .program
            .get(child.workflow)
            .map(|checked| checked.workflow.name.clone());
        RunStart {
            id: child.id(),
            workflow: workflow.unwrap_or_default(),
            source: child.workflow.to_owned(),
            inputs: inputs.clone(),
            item: child.item.clone(),
            ..self.start.clone()
        }
    }

    /// Starts it or goes on with it. A follow-up is shown as part of its item.
    pub fn run_in_place(
        &mut self,
        child: &ChildRun,
        inputs: &JsonMap,
        shared: &RunContext,
        is_follow_up: bool,
    ) -> OrHalt<RunSnapshot> {
        let (parent, folder) = (child.parent, child.folder());
        self.host(parent).check_for_stop()?;
        child.announce()?;
        let recorder = match Recorder::open(&folder, Arc::clone(&self.observer))? {
            Some(recorder) => recorder,
            None => {
                folder.create()?;
                Recorder::create(
                    &folder,
                    self.start_of(child, inputs),
                    Arc::clone(&self.observer),
                )?
            }
        };
        let pin = self.top.read(|ledger| ledger.pin);
        if recorder.read(|ledger| ledger.pin != pin || ledger.machine.depth() > 0) {
            recorder.record_unseen(RunEvent::Resumed { pin })?;
        }
        let run = ActiveRun {
            recorder: &recorder,
            context: Arc::new(child.context(shared, self.base().or_else(|| shared.base.clone()))),
            source: child.workflow,
            inputs,
            prefix: format!("{}{:04}-{}-", parent.prefix, child.step, child.name),
            inherited: parent.paths(),
            is_quiet: parent.is_quiet || is_follow_up,
        };
        self.catch_up_with_pin(&run)?;
        let conclusion = self.drive(&run)?;
        recorder.record(RunEvent::Ended {
            ending: conclusion.ending,
            reason: conclusion.reason,
        })?;
        Ok(recorder.read(RunSnapshot::clone))
    }
}
