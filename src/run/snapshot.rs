//! Everything that a run's journal adds up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::gate_history::GateHistory;
use super::lifecycle::{Phase, PhaseChange, RunStatus};
use super::spend::Spend;
use crate::journal::{
    self, Event, Fold, Handover, JournalRecord, RunEvent, RunFolder, RunStart, WorkerLocation,
    WorktreeStage,
};
use crate::language::definition::Ending;
use crate::machine::{Fact, MachineState};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::json::JsonMap;
use crate::workspace::{ItemResult, WorkspaceState};

const KEPT_WARNINGS: usize = 200;

/// The state of a run after every record in its journal.
///
/// Commands and views get one from [`RunSnapshot::read`] or [`RunSnapshot::with_status`], which
/// need neither the workflow nor the run's lock. The engine keeps one up to date as it writes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSnapshot {
    /// What the run was started with. Its folders follow an item that moves to another machine.
    pub start: RunStart,
    pub started: Timestamp,
    /// The time of the latest record.
    pub updated: Timestamp,
    phase: Phase,
    /// Why the run is not running, or the question that it waits on. It is empty while running.
    pub reason: String,
    pub hint: Option<String>,
    pause_kind: Option<ErrorKind>,
    /// The answers that would let the run continue.
    pub choices: Vec<String>,
    /// The question is whether a command that a model wrote may run.
    pub asks_consent: bool,
    /// The live session that is the run's worker.
    pub session: Option<SessionId>,
    /// A live session is the worker, or was at some time.
    pub has_had_session: bool,
    /// The work that the session was given, while the run waits for it.
    pub handover: Option<Handover>,
    /// The latest text of the `show` action.
    pub shown: String,
    /// The latest warnings, each of them once.
    pub warnings: Vec<String>,
    /// The workflow used the `refuse` action.
    pub was_declined: bool,
    /// The number of times that the run has been resumed.
    pub resumes: u64,
    pub machine: MachineState,
    pub workspace: WorkspaceState,
    pub gates: GateHistory,
    pub spend: Spend,
    /// Where the work of an item with its own worktree is saved, once the item has ended.
    pub item_result: ItemResult,
    /// The checkout in which the files were pinned, if the run has since moved from there.
    pub first_checkout: Option<PathBuf>,
    /// The number of the pinned files that apply now.
    pub pin: u32,
    /// The number of the pinned files with which the machine was started or last reloaded. It is
    /// behind `pin` while a reload is unfinished.
    pub machine_pin: Option<u32>,
    /// The checksum of each file of pinned files, by its number.
    pub pin_checksums: BTreeMap<u32, u32>,
    /// The names of the live inputs that have been edited during the run.
    pub edited_inputs: BTreeSet<String>,
    pub worktree_stage: Option<WorktreeStage>,
    /// The messages of the vault commits that wait for the run's end, each of them once.
    pub deferred_commits: Vec<String>,
    /// The text of each file that only the workflow may write, by its path.
    pub kept_files: BTreeMap<String, String>,
    /// Whether the run is in a wait, which does not count as running time.
    is_waiting: bool,
    /// The name of the step that began the latest wait, and when it first did.
    latest_wait: Option<(String, Timestamp)>,
}

impl RunSnapshot {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        match journal::load(folder)? {
            Some((snapshot, _)) => Ok(snapshot),
            None => Err(Self::never_started(folder)),
        }
    }

    pub fn never_started(folder: &RunFolder) -> Error {
        let message = format!("run {} never started", folder.id());
        Error::new(ErrorKind::NotFound, message)
    }

    /// Reads the run, and finds out whether its engine is alive.
    pub fn with_status(folder: &RunFolder) -> Result<(Self, RunStatus)> {
        // The lock comes first, so that a run that ends meanwhile is not taken for interrupted.
        let is_alive = folder.engine_pid().is_some();
        let snapshot = Self::read(folder)?;
        let status = snapshot.status(is_alive);
        Ok((snapshot, status))
    }

    /// Returns the run's status, given whether an engine holds its lock.
    pub fn status(&self, is_alive: bool) -> RunStatus {
        match self.phase {
            Phase::Running | Phase::BackingOff if is_alive => RunStatus::Running,
            Phase::Running | Phase::BackingOff => RunStatus::Interrupted,
            Phase::Waiting => RunStatus::Waiting,
            Phase::Paused => RunStatus::Paused,
            Phase::Ended(Some(Ending::Done)) => RunStatus::Done,
            Phase::Ended(Some(Ending::Blocked)) => RunStatus::Blocked,
            Phase::Ended(Some(Ending::Failed) | None) => RunStatus::Failed,
        }
    }

    /// Returns whether the journal says that an engine is driving the run.
    pub fn is_active(&self) -> bool {
        self.phase.is_active()
    }

    /// Returns whether the engine only waits: for an outage to end, or in the `wait` action.
    pub fn is_idle(&self) -> bool {
        self.phase == Phase::BackingOff || self.is_waiting
    }

    /// Returns when the step with this name first began to wait.
    pub fn wait_began(&self, step_name: &str) -> Option<Timestamp> {
        let (step, began) = self.latest_wait.as_ref()?;
        (step == step_name).then_some(*began)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    /// Returns how the run ended. It is `None` before that, and also for a child run whose `error`
    /// went to its caller.
    pub fn ending(&self) -> Option<Ending> {
        match self.phase {
            Phase::Ended(ending) => ending,
            _ => None,
        }
    }

    /// Returns the workflow's outputs, which are empty until it has ended.
    pub fn outputs(&self) -> JsonMap {
        let result = self.machine.result();
        result
            .map(|result| result.outputs.clone())
            .unwrap_or_default()
    }

    /// Returns the question for a person with which the workflow has ended, from its outputs.
    pub fn question(&self) -> Option<String> {
        let question = self.machine.result()?.outputs.get("question")?.as_str()?;
        (!question.is_empty()).then(|| question.to_owned())
    }

    /// Returns why the run is paused, or `None` if it is not.
    pub fn pause_kind(&self) -> Option<ErrorKind> {
        self.pause_kind
    }

    /// Returns whether the run waits for `loopcraft answer`.
    pub fn takes_answer(&self) -> bool {
        (self.phase == Phase::Waiting && self.handover.is_none()) || !self.choices.is_empty()
    }

    /// Returns the running time up to `now`, supposing that the engine is alive.
    pub fn time_spent(&self, now: Timestamp) -> Duration {
        if !self.is_active() || self.is_waiting {
            return self.spend.time;
        }
        let since_last_record = self.updated.duration_until(now);
        self.spend.time + since_last_record.try_into().unwrap_or_default()
    }

    /// Takes in a record whose fact the machine has already applied to `self.machine`.
    pub fn note_fact(&mut self, fact: &Fact, at: Timestamp) {
        self.advance_clock(at);
        if self.machine_pin.is_none() || matches!(fact, Fact::Reloaded(_)) {
            self.machine_pin = Some(self.pin);
        }
        if let Fact::Observed { live, .. } = fact {
            self.edited_inputs.extend(live.keys().cloned());
        }
    }

    fn advance_clock(&mut self, now: Timestamp) {
        self.spend.time = self.time_spent(now);
        self.updated = now;
    }

    /// Moves to the next phase, and forgets all that described the last one.
    fn change_phase(&mut self, change: PhaseChange, reason: &str) -> Result<()> {
        self.phase = self.phase.after(change)?;
        self.reason = reason.to_owned();
        self.hint = None;
        self.pause_kind = None;
        self.choices.clear();
        self.asks_consent = false;
        self.handover = None;
        self.is_waiting = false;
        Ok(())
    }

    fn apply_run_event(&mut self, event: &RunEvent) -> Result<()> {
        match event {
            RunEvent::Started(_) => {
                return Err(Error::new(ErrorKind::Damaged, "the run starts twice"));
            }
            RunEvent::Resumed {
                pin, pin_checksum, ..
            } => {
                self.pin = *pin;
                self.pin_checksums
                    .extend(pin_checksum.map(|checksum| (*pin, checksum)));
                self.resumes += 1;
                self.spend.accept_unreported();
                self.change_phase(PhaseChange::Resume, "")?;
            }
            RunEvent::Paused {
                kind,
                reason,
                hint,
                choices,
            } => {
                self.change_phase(PhaseChange::Pause, reason)?;
                self.pause_kind = Some(*kind);
                self.hint = hint.clone();
                self.choices = choices.clone();
            }
            RunEvent::Waiting {
                question,
                choices,
                is_consent,
            } => {
                self.change_phase(PhaseChange::Wait, question)?;
                self.asks_consent = *is_consent;
                self.choices = choices.clone();
            }
            RunEvent::BackingOff { until, reason } => {
                let reason = format!("waiting until {until:.0}: {reason}");
                self.change_phase(PhaseChange::BackOff, &reason)?;
            }
            RunEvent::Bound { session } => {
                self.session = session.as_deref().and_then(SessionId::parse);
                self.has_had_session |= self.session.is_some();
            }
            RunEvent::HandedOver(handover) => {
                self.change_phase(PhaseChange::Wait, "it is the session's turn to work")?;
                self.handover = Some(handover.clone());
            }
            RunEvent::Woke => self.change_phase(PhaseChange::Wake, "")?,
            RunEvent::Ended { ending, reason } => {
                self.change_phase(PhaseChange::End(*ending), reason)?;
                // The run above an item makes the item's commits of the vault.
                if self.start.item.is_null() {
                    self.deferred_commits.clear();
                }
            }
            RunEvent::Declined { reason } => {
                self.change_phase(PhaseChange::End(Some(Ending::Failed)), reason)?;
                self.was_declined = true;
            }
            RunEvent::Worktree { stage } => self.worktree_stage = Some(*stage),
            RunEvent::WaitBegan { step, reason } => {
                if let Some(step) = step.as_ref().filter(|step| self.wait_began(step).is_none()) {
                    self.latest_wait = Some((step.clone(), self.updated));
                }
                self.is_waiting = true;
                self.reason = reason.clone();
            }
            RunEvent::WaitEnded => {
                self.is_waiting = false;
                self.reason.clear();
            }
            RunEvent::AgentCalled(call) => self.spend.open_call(None, &call.agent),
            RunEvent::AgentReturned(usage) => self.spend.close_call(None, *usage),
            RunEvent::ItemCalled { by, agent } => self.spend.open_call(Some(by), agent),
            RunEvent::ItemReturned { by, usage } => self.spend.close_call(Some(by), *usage),
            RunEvent::Delivered(result) => self.item_result = result.clone(),
            RunEvent::CommitDeferred { message } => {
                if !self.deferred_commits.contains(message) {
                    self.deferred_commits.push(message.clone());
                }
            }
            RunEvent::FileKept { path, text } => {
                self.kept_files.insert(path.clone(), text.clone());
            }
            RunEvent::GatesRan(record) => self.gates.add(record),
            RunEvent::Shown { text } => self.shown = text.clone(),
            RunEvent::Notice {
                text,
                is_warning: true,
            } => self.add_warning(text),
            RunEvent::Moved(location) => self.move_to(location),
            RunEvent::Renamed { from, to } => self.follow_rename(from, to),
            RunEvent::Slept { .. } if self.is_waiting => {}
            RunEvent::Slept { milliseconds } => {
                let asleep = Duration::from_millis(*milliseconds);
                self.spend.time = self.spend.time.saturating_sub(asleep);
            }
            RunEvent::Learned { .. }
            | RunEvent::Counted { .. }
            | RunEvent::MemberCalled(_)
            | RunEvent::MemberReturned { .. }
            | RunEvent::Plotted(_)
            | RunEvent::Listed { .. }
            | RunEvent::LeftOut { .. }
            | RunEvent::Item { .. }
            | RunEvent::Notice { .. } => {}
        }
        Ok(())
    }

    fn add_warning(&mut self, text: &str) {
        self.warnings.retain(|earlier| earlier != text);
        if self.warnings.len() == KEPT_WARNINGS {
            self.warnings.remove(0);
        }
        self.warnings.push(text.to_owned());
    }

    fn follow_rename(&mut self, from: &Path, to: &Path) {
        let start = &mut self.start;
        self.first_checkout.get_or_insert(start.checkout.clone());
        for path in [&mut start.checkout, &mut start.workdir]
            .into_iter()
            .chain(&mut start.store)
        {
            if let Ok(inside) = path.strip_prefix(from) {
                *path = to.join(inside).components().collect();
            }
        }
    }

    fn move_to(&mut self, location: &WorkerLocation) {
        let previous = std::mem::replace(&mut self.start.checkout, location.checkout.clone());
        self.first_checkout.get_or_insert(previous);
        self.start.workdir = location.workdir.clone();
        self.start.worktree = Some(location.worktree.clone());
        self.worktree_stage = None;
    }
}

impl Fold for RunSnapshot {
    fn begin(record: &JournalRecord, start: &RunStart) -> Self {
        Self {
            start: start.clone(),
            started: record.at,
            updated: record.at,
            phase: Phase::Running,
            reason: String::new(),
            hint: None,
            pause_kind: None,
            choices: Vec::new(),
            asks_consent: false,
            session: None,
            has_had_session: false,
            handover: None,
            shown: String::new(),
            warnings: Vec::new(),
            was_declined: false,
            resumes: 0,
            machine: MachineState::default(),
            workspace: WorkspaceState::default(),
            gates: GateHistory::default(),
            spend: Spend::default(),
            item_result: ItemResult::default(),
            first_checkout: None,
            pin: 1,
            machine_pin: None,
            pin_checksums: BTreeMap::from_iter(start.pin_checksum.map(|checksum| (1, checksum))),
            edited_inputs: BTreeSet::new(),
            worktree_stage: None,
            deferred_commits: Vec::new(),
            kept_files: BTreeMap::new(),
            is_waiting: false,
            latest_wait: None,
        }
    }

    fn apply(&mut self, record: &JournalRecord) -> Result<()> {
        // The time between a crash and the resume that follows it is not running time.
        if matches!(
            record.event,
            Event::Run(RunEvent::Resumed { .. } | RunEvent::Renamed { .. })
        ) {
            self.updated = record.at;
        }
        self.advance_clock(record.at);
        match &record.event {
            Event::Fact(fact) => {
                self.machine.apply(fact);
                self.note_fact(fact, record.at);
            }
            Event::Work(event) => self.workspace.apply(event),
            Event::Run(event) => self.apply_run_event(event)?,
        }
        Ok(())
    }
}
