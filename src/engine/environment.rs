//! What one engine process holds for as long as it drives a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::budget::BudgetGuard;
use super::executor::{ItemExecutor, ItemSpec, ParentConnection};
use super::recorder::{Observer, Recorder};
use super::setup::{ParsedPin, RunSettings, run_context};
use crate::journal::RunStart;
use crate::machine::RunContext;
use crate::memory::Vault;
use crate::process::Supervisor;
use crate::run::Project;

/// The parts of an engine that do not change while it runs.
///
/// An engine is one process that drives one run, and the child runs that share its work tree,
/// until the run ends or halts. What does change is in the `WorkTree` and in the journal.
pub struct Engine<'a> {
    pub project: &'a Project,
    pub start: RunStart,
    /// The journal of the engine's own run. Spending and the work tree are accounted for here,
    /// whichever child run is at work.
    pub top: &'a Arc<Recorder>,
    pub pinned: &'a ParsedPin,
    pub settings: &'a RunSettings,
    pub supervisor: &'a Supervisor,
    pub observer: Observer,
    pub executor: &'a dyn ItemExecutor,
    /// This is present if the engine's run is an item of another run.
    pub item: Option<&'a ItemProcess>,
}

/// What the engine of an item has that the engine of a top-level run has not.
pub struct ItemProcess {
    pub spec: ItemSpec,
    pub parent: ParentConnection,
}

impl<'a> Engine<'a> {
    pub fn budget(&self) -> BudgetGuard<'a> {
        BudgetGuard {
            top: self.top,
            budget: self.settings.budget,
            parent: self.item.map(|item| &item.parent),
        }
    }

    /// Returns the context of the engine's own run.
    pub fn context(&self) -> Arc<RunContext> {
        match self.item {
            Some(item) => Arc::new(item.spec.context.clone()),
            None => run_context(self.project, &self.start, &self.top.folder, self.pinned),
        }
    }

    /// Returns the connection to the fleet worker, if this is the engine of an item on one.
    pub fn fleet_worker(&self) -> Option<&ParentConnection> {
        let item = self.item?;
        item.spec.worker_location.as_ref().map(|_| &item.parent)
    }

    /// Returns the folder in which notes from `loopcraft say` wait.
    pub fn notes_folder(&self) -> PathBuf {
        match self.item {
            Some(item) => item.spec.notes.clone(),
            None => self.top.folder.notes(),
        }
    }

    /// Returns the root of the project whose vault the run uses. A vault that is not committed is
    /// in no worktree, so the checkout's is used then.
    pub fn vault_home(&self) -> &Path {
        match self.item {
            Some(item) => &item.spec.vault_home,
            None if Vault::find(&self.start.workdir).is_some() => &self.start.workdir,
            None => &self.start.checkout,
        }
    }
}
