//! The type through which the rest of the program reaches a run's work tree.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::bulk::describe_bulk;
use super::commit::Committer;
use super::events::Baseline;
use super::hidden::HiddenFiles;
use super::journal::{WorkJournal, WorkLog};
use super::layout::{WorkspaceConfig, WorkspaceLayout};
use super::recovery::Recovery;
use super::restore::Restorer;
use super::rules::PathRules;
use super::saved_refs::SavedRefs;
use super::state::WorkspaceState;
use super::tracker::{PendingChanges, WorkTracker};
use super::transfer::ItemTransfer;
use super::watch::StepWatcher;
use crate::git::Git;
use crate::machine::PathGlobs;
use crate::util::error::Result;
use crate::util::ids::CommitId;

/// A run's work tree, with what the run knows about it.
///
/// Open it, and call `recovery().recover(..)` before the first step: that records the base of a
/// new run, and repairs what a crash left in an old one. After that, each job has its own type,
/// which borrows the workspace for as long as it is used:
///
/// ```text
/// workspace.watcher().start(step, WritePolicy::Edit, &[])?;
/// // The agent runs here.
/// let changes = workspace.watcher().finish()?;
/// let staged = workspace.commits().stage(CommitScope::Work, DirtyFiles::Refuse)?;
/// ```
///
/// Nobody has to tell the workspace that files have changed. `util::change_counter` explains why.
pub struct Workspace {
    tracker: WorkTracker,
    refs: SavedRefs,
    shares_vault: bool,
}

impl Workspace {
    /// `state` is what the journal holds so far, and further events go to `log`.
    pub fn open(
        config: WorkspaceConfig,
        state: WorkspaceState,
        paths: &PathGlobs,
        log: Arc<dyn WorkLog>,
    ) -> Result<Self> {
        let layout = Rc::new(WorkspaceLayout::open(config)?);
        Ok(Self {
            refs: SavedRefs::new(Rc::clone(&layout)),
            tracker: WorkTracker::open(layout, WorkJournal::new(state, log), paths)?,
            shares_vault: false,
        })
    }

    /// Returns the top folder of the work tree, where the paths from git start.
    pub fn top(&self) -> &Path {
        self.tracker.layout.top()
    }

    /// Returns a `Git` that runs at the top of the work tree and uses the user's index.
    pub fn git(&self) -> &Git {
        self.tracker.layout.git()
    }

    pub fn rules(&self) -> &PathRules {
        self.tracker.rules()
    }

    pub fn baseline(&self) -> &Baseline {
        self.tracker.baseline()
    }

    /// Returns the work as it is now. This is short for `tracker().pending_changes()`.
    pub fn work(&mut self) -> Result<PendingChanges> {
        self.tracker.pending_changes()
    }

    /// Gives a new commit a ref, and fails unless all of its objects exist.
    pub fn keep_commit(&self, commit: &CommitId) -> Result<()> {
        self.tracker.layout.objects.hold(commit)
    }

    /// Stores the text of a file for as long as the run lasts, and returns its id.
    pub fn store_blob(&self, text: &str) -> Result<String> {
        let store = ["hash-object", "-w", "--stdin"];
        let objects = &self.tracker.layout.objects;
        objects.keep(|| self.git().run_mutation_with_input(&store, text))
    }

    /// Lets `git gc` remove what the run no longer needs, once it has ended for good.
    pub fn release_objects(&self) -> Result<()> {
        self.tracker.layout.objects.release()
    }

    /// Describes what is unusually large about the work, if anything is.
    pub fn bulk_warnings(&mut self) -> Result<Vec<String>> {
        let changes = self.work()?.changes;
        Ok(describe_bulk(&self.tracker.layout, &changes))
    }

    /// Sets whether items are writing to this work tree's vault, and returns the previous value.
    pub fn set_vault_shared(&mut self, is_shared: bool) -> bool {
        std::mem::replace(&mut self.shares_vault, is_shared)
    }

    pub fn tracker(&mut self) -> &mut WorkTracker {
        &mut self.tracker
    }

    pub fn watcher(&mut self) -> StepWatcher<'_> {
        StepWatcher {
            tracker: &mut self.tracker,
            refs: &self.refs,
            shares_vault: self.shares_vault,
        }
    }

    pub fn restorer(&mut self) -> Restorer<'_> {
        Restorer::new(&mut self.tracker, &self.refs)
    }

    pub fn commits(&mut self) -> Committer<'_> {
        Committer::new(&mut self.tracker, &self.refs)
    }

    pub fn recovery(&mut self) -> Recovery<'_> {
        Recovery::new(&mut self.tracker, &self.refs)
    }

    pub fn transfer(&mut self) -> ItemTransfer<'_> {
        ItemTransfer::new(&mut self.tracker, &self.refs)
    }

    pub fn hidden_files(&mut self) -> HiddenFiles<'_> {
        HiddenFiles::new(&mut self.tracker)
    }
}
