//! One child run of a batch: its name, its folder and its first record.

use std::time::Duration;

use crate::engine::active_run::ActiveRun;
use crate::engine::environment::Engine;
use crate::journal::{self, OnDamage, RunEvent, RunFolder, RunStart, item_folder};
use crate::machine::RunContext;
use crate::process;
use crate::run::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{Json, JsonMap};

/// How long the engine of an item may take to stop after its parent has died.
const ORPHAN_EXIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Reads the journal of a child of `parent`, and puts it back if it was edited while the child had
/// no engine. Returns `None` if the child has not started.
pub fn load_restoring(parent: &ActiveRun, folder: &RunFolder) -> Result<Option<RunSnapshot>> {
    // Only the process that holds a run's lock may write to its journal.
    if folder.engine_pid().is_some() {
        return Ok(journal::load(folder)?.map(|(run, _)| run));
    }
    let Some(loaded) = journal::load_restoring(folder, OnDamage::Restore)? else {
        return Ok(None);
    };
    parent.recorder.note_restored(loaded.restored);
    Ok(Some(loaded.fold))
}

/// Describes one child run, whether or not it has started: an attempt at an item, or its `then` or
/// `queue`.
pub struct ChildRun<'a> {
    pub parent: &'a ActiveRun<'a>,
    /// The number of the parent's step that makes the call.
    pub step: u64,
    /// The item's place in the list, counted from 1.
    pub number: usize,
    pub item_count: usize,
    /// The item's number, and what sets this run apart from its others: `3`, `3.then`, `3.2`.
    pub name: String,
    /// The key of the child's workflow.
    pub workflow: &'a str,
    pub item: &'a Json,
    /// The agents that the call names for the item, by role.
    pub agents: &'a [(String, String)],
    /// The entries of the items that it waited for.
    pub awaited: Vec<Json>,
    /// The item's slot, if it runs beside others.
    pub slot: Option<usize>,
}

impl ChildRun<'_> {
    fn path_in_parent(&self) -> String {
        format!("{}/{}", item_folder(self.step), self.name)
    }

    pub fn folder(&self) -> RunFolder {
        RunFolder::at(self.parent.recorder.folder.file(self.path_in_parent()))
    }

    pub fn id(&self) -> RunId {
        let parent = self.parent.recorder;
        parent.read(|run| run.start.id.child(self.step, &self.name))
    }

    /// Reads the child's journal. Returns `None` if it has not started.
    pub fn read(&self) -> Result<Option<RunSnapshot>> {
        let folder = self.folder();
        if folder.engine_pid().is_some() {
            process::sleep_interruptibly(ORPHAN_EXIT_TIMEOUT, || folder.engine_pid().is_none());
        }
        let Some(run) = load_restoring(self.parent, &folder)? else {
            return Ok(None);
        };
        if run.start.item != *self.item {
            let message = format!(
                "item {} is not the one that this step began with",
                self.number
            );
            return Err(Error::new(ErrorKind::Workflow, message)
                .hint("Put the list back as it was, or start a new run."));
        }
        Ok(Some(run))
    }

    /// Says in the parent's journal that the child starts or continues.
    pub fn announce(&self) -> Result<()> {
        self.parent.recorder.record(RunEvent::Item {
            folder: self.path_in_parent(),
            number: self.number,
            of: self.item_count,
        })
    }

    /// Builds the child's context from the one that all children of the batch share.
    pub fn context(&self, shared: &RunContext, base: Option<CommitId>) -> RunContext {
        let mut inherited_options = shared.inherited_options.clone();
        inherited_options.agents.extend_from_slice(self.agents);
        RunContext {
            inherited_options,
            id: Some(self.id()),
            dir: self.folder().path().display().to_string(),
            item: self.item.clone(),
            slot: self.slot.unwrap_or(shared.slot),
            awaited: self.awaited.clone(),
            base,
            ..shared.clone()
        }
    }

    /// Builds the first record of a child that works in its parent's work tree.
    pub fn start(&self, engine: &Engine, inputs: &JsonMap) -> RunStart {
        let checked = engine.pinned.program.get(self.workflow);
        RunStart {
            id: self.id(),
            workflow: checked
                .map(|checked| checked.workflow.name.clone())
                .unwrap_or_default(),
            source: self.workflow.to_owned(),
            inputs: inputs.clone(),
            item: self.item.clone(),
            pin_checksum: None,
            ..engine.start.clone()
        }
    }

    /// Returns the prefix for the names of the steps of a child in its parent's work tree.
    pub fn step_prefix(&self) -> String {
        format!("{}-", self.parent.step_name(self.step, &self.name))
    }
}
