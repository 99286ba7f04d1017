//! One attempt at one item, on a worker: claiming the item, running its engine, and cleaning up.

use super::attempt_folder::AttemptFolder;
use super::attempt_handle::{AttemptHandle, Heartbeat};
use super::exchange::{Exchange, ExchangeRef, MessageCommit, SENT_REF, taken_over};
use super::messages::{Claim, OrderMessage, StateMessage};
use super::output::WorkerOutput;
use crate::engine::{ItemExecutor, ItemSpec, LocalExecutor, ParentHandle, StopRequest};
use crate::journal::{RunFolder, VERSION};
use crate::process;
use crate::run::{Project, RunSnapshot};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::RunId;
use crate::workspace::saved_refs_prefix;

/// One worker's attempt at an item. [`WorkerAttempt::run`] makes it.
///
/// The attempt goes on from the latest state on the remote, whichever worker pushed that.
pub struct WorkerAttempt<'a> {
    pub clone: &'a Project,
    pub worker_name: &'a str,
    pub remote: &'a str,
    pub item: &'a RunId,
    pub claim: Claim,
    pub heartbeat: &'a Heartbeat,
    pub output: WorkerOutput,
}

impl WorkerAttempt<'_> {
    /// Succeeds if the item has ended or halted, and the remote has its journal, which says which.
    pub fn run(&self) -> Result<()> {
        let folder = AttemptFolder::lock(self.clone, self.item, self.claim)?;
        let git = self.clone.require_repo("a worker needs a clone")?.git();
        let reader = format!("taken-{}-{}", self.claim.generation, self.claim.attempt);
        let exchange = Exchange::new(git, self.remote, self.item, &reader);
        let result = self.claim_and_run(&exchange, &folder);

        let sent = exchange.local_ref(SENT_REF);
        let saved = saved_refs_prefix(self.item);
        let unneeded_refs: &[&str] = if result.is_err() {
            // The refs may hold work that was not pushed.
            &[]
        } else if self.is_in_coordinators_clone() {
            // The coordinator's saved refs have the same names as this attempt's.
            &[&sent]
        } else {
            &[&sent, &saved]
        };
        let cleaned = folder
            .remove()
            .and_then(|()| exchange.delete_local_copies(unneeded_refs));
        result.and(cleaned)
    }

    fn is_in_coordinators_clone(&self) -> bool {
        self.clone.store.run(&self.item.top()).path().exists()
    }

    fn claim_and_run(&self, exchange: &Exchange, folder: &AttemptFolder) -> Result<()> {
        exchange.fetch()?;
        let order = read_order(exchange)?;
        let state = exchange.read::<StateMessage>(ExchangeRef::State)?;
        let previous_claim = state
            .as_ref()
            .map_or_else(Claim::default, |state| state.message.claim);
        if previous_claim >= self.claim {
            return Err(taken_over());
        }

        let state_id = state.as_ref().map(|state| &state.id);
        let mut spec = folder.unpack(&exchange.git, &order, state_id, self.worker_name)?;
        if !self.is_first_after_resume(&order.message, previous_claim) {
            // These are meant for the step at which the run was resumed, and for no later one.
            spec.resume.answer = None;
            spec.resume.discard = false;
        }

        let is_first_claim = state.is_none();
        let handle = AttemptHandle::new(
            exchange,
            folder.run_folder(),
            self.item,
            self.heartbeat,
            self.output,
        );
        handle.push_claim(self.claim, state)?;
        // A first claim also succeeds if the item has ended meanwhile, and its refs are deleted.
        if is_first_claim && handle.fetch_order()?.is_none() {
            exchange.delete_remote_refs()?;
            return Err(taken_over());
        }
        run_engine(folder.run_folder(), &spec, &handle)
    }

    /// Returns whether the order was written for this generation, and no earlier attempt of the
    /// generation has acted on it.
    fn is_first_after_resume(&self, order: &OrderMessage, previous_claim: Claim) -> bool {
        let generation = self.claim.generation;
        order.generation == generation && previous_claim.generation != generation
    }
}

/// Returns the order that was last fetched, or fails if this worker cannot carry it out.
fn read_order(exchange: &Exchange) -> Result<MessageCommit<OrderMessage>> {
    let Some(order) = exchange.read::<OrderMessage>(ExchangeRef::Order)? else {
        let message = "the item is not on this worker's remote; give the run and its workers the \
                       same one";
        return Err(Error::new(ErrorKind::NotFound, message));
    };
    let version = &order.message.version;
    if version != VERSION {
        let message = format!("the run is on loopcraft {version}, and this worker on {VERSION}");
        return Err(Error::new(ErrorKind::Fleet, message));
    }
    Ok(order)
}

/// Runs the item's engine until it exits, and pushes what it has left. This fails if another
/// attempt has to go on with the item.
fn run_engine(folder: &RunFolder, spec: &ItemSpec, handle: &AttemptHandle) -> Result<()> {
    let engine_result = LocalExecutor.run_item(folder, spec, handle);
    let earlier_remote_error = handle.take_remote_error();
    let last_push = handle.push_last_progress();
    let was_asked_to_stop = handle.was_asked_to_stop();
    let was_cut_short = handle.stop_request() == StopRequest::Interrupt
        && !was_asked_to_stop
        && !RunSnapshot::read(folder)?.has_ended();

    last_push?;
    if let Some(error) = earlier_remote_error {
        return Err(error);
    }
    engine_result?;
    if was_cut_short {
        let kind = match process::received_signal() {
            Some(_) => ErrorKind::Signal,
            None => ErrorKind::TakenOver,
        };
        let message = "the worker was stopped, or lost its lease";
        return Err(Error::new(kind, message));
    }
    Ok(())
}
