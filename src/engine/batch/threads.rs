//! The threads that wait for the child runs of a parallel batch, one for each.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::thread::Scope;

use super::activity::BusyCount;
use super::attempt::ItemAttempt;
use super::child_run::ChildRun;
use super::parent_handle::BatchHandle;
use crate::engine::environment::Engine;
use crate::engine::executor::{ItemExecutor, ItemSpec, LocalExecutor};
use crate::journal::RunFolder;
use crate::util::change_counter::ChangeGuard;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;

/// Why the engine of a child run was started.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    /// The item is cancelled, so it only saves its work and ends.
    Cancellation,
    /// It runs the batch's `queue` workflow.
    Trial,
}

/// What a thread reports when the engine of its child run has exited.
pub struct StoppedChild {
    pub id: ItemAttempt,
    pub purpose: Purpose,
    pub result: Result<()>,
}

/// Starts the threads that wait for child runs.
pub struct ChildThreads<'scope, 'env> {
    pub scope: &'scope Scope<'scope, 'env>,
    pub engine: &'env Engine<'env>,
    pub is_halting: &'env AtomicBool,
    pub busy: &'env BusyCount<'env>,
    pub sender: Sender<StoppedChild>,
}

impl ChildThreads<'_, '_> {
    /// Starts the engine of `child`. Setting `is_cancelling` interrupts it.
    pub fn spawn(
        &self,
        id: ItemAttempt,
        child: &ChildRun,
        spec: ItemSpec,
        purpose: Purpose,
        is_cancelling: &Arc<AtomicBool>,
    ) {
        let handle = BatchHandle {
            item: ItemPath::new(&child.name),
            budget: self.engine.budget(),
            observer: Arc::clone(&self.engine.observer),
            is_halting: self.is_halting,
            is_cancelling: (purpose != Purpose::Cancellation).then(|| Arc::clone(is_cancelling)),
            passes_warnings_on: purpose != Purpose::Trial,
            busy: self.busy,
            is_waiting: AtomicBool::new(false),
        };
        self.busy.increase();
        // A trial needs the commits of other items, which only this machine has.
        let executor: &dyn ItemExecutor = match purpose {
            Purpose::Trial => &LocalExecutor,
            Purpose::Work | Purpose::Cancellation => self.engine.executor,
        };
        let folder = child.folder();
        let sender = self.sender.clone();
        self.scope.spawn(move || {
            let result = run_child(executor, &folder, &spec, &handle);
            handle.set_waiting(false);
            sender.send(StoppedChild {
                id,
                purpose,
                result,
            })
        });
    }
}

/// Runs on a child run's thread. A panic becomes an error, or the batch would wait for it for ever.
fn run_child(
    executor: &dyn ItemExecutor,
    folder: &RunFolder,
    spec: &ItemSpec,
    handle: &BatchHandle,
) -> Result<()> {
    // The item may write to the vault in the caller's work tree.
    let _change = ChangeGuard::for_any_file();
    catch_unwind(AssertUnwindSafe(|| executor.run_item(folder, spec, handle)))
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "its thread failed")))
}
