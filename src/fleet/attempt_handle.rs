//! Stands in for the parent run on a worker, and reaches the real one through the remote.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::exchange::{Exchange, ExchangeRef, MessageCommit, SENT_REF};
use super::messages::{AnswerMessage, CallEvent, Claim, OrderMessage, StateMessage};
use super::output::WorkerOutput;
use super::state_commit::StateCommit;
use crate::agents::AgentUsage;
use crate::engine::{Observer, ParentHandle, RecordSource, StopRequest, stopped_on_request};
use crate::journal::{JournalRecord, RunFolder};
use crate::process;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, ItemPath, RunId};
use crate::util::sync::lock;
use crate::workspace::saved_refs_prefix;

/// How often the remote is asked, while the attempt waits for something there.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// How long the last push of an attempt is repeated if it fails.
const LAST_PUSH_TIMEOUT: Duration = Duration::from_secs(10);

/// What an attempt's thread shares with the task that sends its heartbeats to Temporal.
#[derive(Default)]
pub struct Heartbeat {
    last_pushed: Mutex<Option<CommitId>>,
    /// The run has asked the item to stop, or the attempt's lease has run out.
    is_cancelled: AtomicBool,
}

impl Heartbeat {
    /// Returns what a heartbeat carries: the commit that was last pushed, or "" before the first.
    pub fn details(&self) -> String {
        let last_pushed = lock(&self.last_pushed);
        last_pushed.as_deref().unwrap_or_default().to_owned()
    }

    pub fn set_cancelled(&self, is_cancelled: bool) {
        self.is_cancelled.store(is_cancelled, Ordering::Relaxed);
    }
}

/// The [`ParentHandle`] that an attempt gives to the item's engine.
///
/// It reports to the coordinator by pushing `state` commits, and reads the coordinator's requests
/// from `order` and `answer`. [`AttemptHandle::push_claim`] has to be called first.
pub struct AttemptHandle<'a> {
    exchange: &'a Exchange,
    folder: &'a RunFolder,
    item: &'a RunId,
    heartbeat: &'a Heartbeat,
    output: WorkerOutput,
    observer: Observer,
    state: Mutex<AttemptState>,
}

#[derive(Default)]
struct AttemptState {
    /// The commit that `state` is expected to be at on the remote.
    last_commit: Option<CommitId>,
    /// The message for the next push, with the call events that have not been pushed yet.
    next_message: StateMessage,
    /// The latest failure to use the remote. The attempt cannot succeed after one.
    remote_error: Option<Error>,
    /// This is `None` until Temporal has cancelled the attempt.
    stop_reading: Option<StopReading>,
}

/// The most urgent stop request that the order has had, and when the order was last read.
#[derive(Clone, Copy)]
struct StopReading {
    request: StopRequest,
    read_at: Instant,
}

impl<'a> AttemptHandle<'a> {
    pub fn new(
        exchange: &'a Exchange,
        folder: &'a RunFolder,
        item: &'a RunId,
        heartbeat: &'a Heartbeat,
        output: WorkerOutput,
    ) -> Self {
        Self {
            exchange,
            folder,
            item,
            heartbeat,
            output,
            observer: (output.new_observer)(),
            state: Mutex::default(),
        }
    }

    /// Pushes the attempt's first commit, on top of the `previous` state if there is one. After
    /// that, no earlier attempt can push.
    pub fn push_claim(
        &self,
        claim: Claim,
        previous: Option<MessageCommit<StateMessage>>,
    ) -> Result<()> {
        let mut state = lock(&self.state);
        state.next_message.claim = claim;
        if let Some(previous) = previous {
            state.last_commit = Some(previous.id);
            state.next_message.saved_refs = previous.message.saved_refs;
        }
        self.push_state(&mut state)?;
        Ok(())
    }

    /// Pushes the item's progress for the last time. Work that is not pushed now is done and paid
    /// for again, so a remote that fails is given some time.
    pub fn push_last_progress(&self) -> Result<()> {
        let started = Instant::now();
        while let Err(error) = self.push_progress() {
            let may_succeed_later =
                error.kind != ErrorKind::TakenOver && started.elapsed() < LAST_PUSH_TIMEOUT;
            if !may_succeed_later || !process::sleep_interruptibly(POLL_INTERVAL, || false) {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns the order as it is on the remote now.
    pub fn fetch_order(&self) -> Result<Option<OrderMessage>> {
        self.exchange.fetch()?;
        let order = self.exchange.read(ExchangeRef::Order)?;
        Ok(order.map(|order| order.message))
    }

    pub fn take_remote_error(&self) -> Option<Error> {
        lock(&self.state).remote_error.take()
    }

    /// Returns whether the attempt has seen a request to stop in the order.
    pub fn was_asked_to_stop(&self) -> bool {
        let reading = lock(&self.state).stop_reading;
        reading.is_some_and(|reading| reading.request != StopRequest::Continue)
    }

    /// Pushes the item's progress together with `event`, and returns the new commit.
    fn push_with(&self, event: Option<CallEvent>) -> Result<CommitId> {
        let mut state = lock(&self.state);
        state.next_message.calls.extend(event);
        let pushed = self.push_state(&mut state);
        if let Err(error) = &pushed {
            state.remote_error = Some(error.clone());
        }
        pushed
    }

    /// Leaves `state` as it was if the push fails, so that the next push carries the same events.
    fn push_state(&self, state: &mut AttemptState) -> Result<CommitId> {
        let exchange = self.exchange;
        let mut message = state.next_message.clone();
        let mut new_refs = self.list_saved_refs()?;
        new_refs.retain(|name, commit| message.saved_refs.get(name) != Some(commit));
        let commit = StateCommit::default()
            .with_parents(&state.last_commit)
            .with_run(self.folder)?
            .with_parents(new_refs.values());
        message.saved_refs.extend(new_refs);
        let commit = commit.write(&exchange.git, &exchange.local_ref(SENT_REF), &message)?;
        exchange.advance_state(state.last_commit.as_ref(), &commit)?;

        message.calls.clear();
        state.next_message = message;
        state.last_commit = Some(commit.clone());
        *lock(&self.heartbeat.last_pushed) = Some(commit.clone());
        Ok(commit)
    }

    /// Returns the item's saved refs in this clone, by their names under the item's prefix.
    fn list_saved_refs(&self) -> Result<BTreeMap<String, CommitId>> {
        let prefix = saved_refs_prefix(self.item);
        let arguments = ["for-each-ref", "--format=%(objectname) %(refname)", &prefix];
        let listing = self.exchange.git.run(&arguments)?;
        let separator = format!(" {prefix}");
        let refs = listing
            .lines()
            .filter_map(|line| line.split_once(&separator))
            .map(|(commit, name)| (name.to_owned(), CommitId::new(commit)));
        Ok(refs.collect())
    }

    /// Waits until the coordinator answers the commit `question`, and returns its approval or its
    /// refusal. A request to stop ends the wait.
    fn wait_for_answer(&self, question: &CommitId) -> Result<()> {
        while process::sleep_interruptibly(POLL_INTERVAL, || false)
            && self.stop_request() == StopRequest::Continue
        {
            if let Err(error) = self.exchange.fetch() {
                lock(&self.state).remote_error = Some(error.clone());
                return Err(error);
            }
            if let Some(answer) = self.exchange.read::<AnswerMessage>(ExchangeRef::Answer)?
                && answer.message.question == *question
            {
                return answer.message.approval;
            }
        }
        Err(stopped_on_request())
    }

    /// Returns what the order asks of the item. It reads the remote at most once per interval.
    fn stop_request_in_order(&self) -> StopRequest {
        let reading = lock(&self.state).stop_reading;
        if let Some(reading) = reading
            && reading.read_at.elapsed() < POLL_INTERVAL
        {
            return reading.request;
        }
        let earlier = reading.map_or(StopRequest::Continue, |reading| reading.request);
        let latest = match self.fetch_order() {
            Ok(Some(order)) => order.stop_request,
            Ok(None) | Err(_) => StopRequest::Continue,
        };
        if earlier == StopRequest::Continue && latest == StopRequest::Pause {
            (self.output.print_line)(&format!("[{}] pausing after this step", self.item));
        }
        // A resume rewrites the order, but a pause that has begun still applies.
        let request = if latest > earlier { latest } else { earlier };
        lock(&self.state).stop_reading = Some(StopReading {
            request,
            read_at: Instant::now(),
        });
        request
    }
}

impl ParentHandle for AttemptHandle<'_> {
    fn show(&self, source: RecordSource, record: &JournalRecord) {
        // A worker serves several runs, so it shows each item under its whole id.
        let item = ItemPath::new(self.item.as_str());
        let source = RecordSource {
            item: Some(&item),
            ..source
        };
        (self.observer)(source, record);
    }

    fn approve_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()> {
        if !self.has_budget() {
            return self.record_call(inner, agent);
        }
        let question = self.push_with(Some(CallEvent::Asks {
            inner: inner.cloned(),
            agent: agent.to_owned(),
        }))?;
        self.wait_for_answer(&question)
    }

    fn record_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()> {
        self.push_with(Some(CallEvent::Calls {
            inner: inner.cloned(),
            agent: agent.to_owned(),
        }))?;
        Ok(())
    }

    /// The order is fetched each time, since a resume may have added a budget. If it cannot be
    /// read, a budget is assumed.
    fn has_budget(&self) -> bool {
        match self.fetch_order() {
            Ok(Some(order)) => order.has_budget,
            Ok(None) | Err(_) => true,
        }
    }

    /// The usage reaches the coordinator with the next push.
    fn record_usage(&self, inner: Option<&ItemPath>, usage: AgentUsage) -> Result<()> {
        let event = CallEvent::Returned {
            inner: inner.cloned(),
            usage,
        };
        lock(&self.state).next_message.calls.push(event);
        Ok(())
    }

    fn push_progress(&self) -> Result<()> {
        self.push_with(None)?;
        Ok(())
    }

    fn stop_request(&self) -> StopRequest {
        if process::received_signal().is_some() {
            return StopRequest::Interrupt;
        }
        if !self.heartbeat.is_cancelled.load(Ordering::Relaxed) {
            return StopRequest::Continue;
        }
        // Temporal says only that the attempt is cancelled, and the order says how to stop. If the
        // order asks for no stop, then the item goes on elsewhere and only this attempt is over.
        match self.stop_request_in_order() {
            StopRequest::Continue => StopRequest::Interrupt,
            request => request,
        }
    }
}
