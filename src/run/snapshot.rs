//! Everything that a journal adds up to.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lifecycle::{Phase, PhaseChange};
use super::spend::Spend;
use crate::journal::{
    self, Event, Fold, Handover, JournalRecord, RunEvent, RunFolder, RunStart, WorktreeStage,
};
use crate::language::definition::Ending;
use crate::machine::{Fact, MachineState};
use crate::util::error::{Error, Result};
use crate::util::ids::SessionId;
use crate::workspace::{ItemResult, WorkspaceState};

const KEPT_WARNINGS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunStatus {
    Running,
    Waiting,
    Paused,
    /// Its process is gone.
    Interrupted,
    Done,
    Failed,
    Blocked,
}

impl RunStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Blocked)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSnapshot {
    pub start: RunStart,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub phase: Phase,
    /// Why it is not running, or the question it waits on.
    pub reason: String,
    pub hint: Option<String>,
    /// The answers that would let it go on.
    pub choices: Vec<String>,
    pub session: Option<SessionId>,
    /// Present while the run waits for its session.
    pub handover: Option<Handover>,
    pub shown: String,
    /// The latest few.
    pub warnings: Vec<String>,
    pub was_declined: bool,
    pub resumes: u64,
    pub machine: MachineState,
    pub work: WorkspaceState,
    pub spent: Spend,
    pub delivery: ItemResult,
    /// Where the pinned files were, if the run has since moved to another machine.
    pub first_checkout: Option<std::path::PathBuf>,
    pub pin: u32,
    /// The pin under which the machine was opened or last reloaded. It lags while a reload is unfinished.
    #[serde(deserialize_with = "Option::deserialize")]
    pub taken_pin: Option<u32>,
    pub worktree: Option<WorktreeStage>,
}

impl RunSnapshot {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        Ok(journal::load(folder)?
            .ok_or_else(|| Error::untyped(format!("run {} never started", folder.id())))?
            .0)
    }

    /// Looks at the lock first, so that a run that ends meanwhile is not taken for interrupted.
    pub fn with_status(folder: &RunFolder) -> Result<(Self, RunStatus)> {
        let is_alive = folder.engine().is_some();
        let ledger = Self::read(folder)?;
        let status = ledger.status(is_alive);
        Ok((ledger, status))
    }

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

    pub fn is_backing_off(&self) -> bool {
        self.phase == Phase::BackingOff
    }

    pub fn takes_answer(&self) -> bool {
        (self.phase == Phase::Waiting && self.handover.is_none()) || !self.choices.is_empty()
    }

    /// Running time as of `now`, supposing the engine is alive.
    pub fn time_spent(&self, now: Timestamp) -> Duration {
        let since = self
            .updated
            .duration_until(now)
            .try_into()
            .unwrap_or_default();
        self.spent.time
            + if self.phase.is_active() {
                since
            } else {
                Duration::ZERO
            }
    }

    /// Notes that time has passed, for records that are applied elsewhere.
    pub fn tick(&mut self, now: Timestamp) {
        (self.spent.time, self.updated) = (self.time_spent(now), now);
    }

    /// For a fact that has been applied to the machine.
    pub fn note(&mut self, fact: &Fact) {
        if self.taken_pin.is_none() || matches!(fact, Fact::Reloaded(_)) {
            self.taken_pin = Some(self.pin);
        }
    }

    fn turn(&mut self, turn: PhaseChange, reason: &str, choices: &[String]) -> Result<()> {
        (self.phase, self.handover) = (self.phase.after(turn)?, None);
        (self.reason, self.hint, self.choices) = (reason.to_owned(), None, choices.to_vec());
        Ok(())
    }

    fn apply_run_event(&mut self, event: &RunEvent) -> Result<()> {
        match event {
            RunEvent::Started(_) => return Err(Error::untyped("the run starts twice")),
            RunEvent::Resumed { pin } => {
                (self.pin, self.resumes) = (*pin, self.resumes + 1);
                self.spent.accept_unpriced();
                self.turn(PhaseChange::Resume, "", &[])?;
            }
            RunEvent::Paused {
                kind: _,
                reason,
                hint,
                choices,
            } => {
                self.turn(PhaseChange::Pause, reason, choices)?;
                self.hint = hint.clone();
            }
            RunEvent::Waiting { question, choices } => {
                self.turn(PhaseChange::Wait, question, choices)?
            }
            RunEvent::BackingOff { until, reason } => self.turn(
                PhaseChange::BackOff,
                &format!("waiting until {until:.0}: {reason}"),
                &[],
            )?,
            RunEvent::Bound { session } => {
                self.session = session.as_deref().and_then(SessionId::parse)
            }
            RunEvent::HandedOver(handover) => {
                self.turn(PhaseChange::Wait, "it is the session's turn to work", &[])?;
                self.handover = Some(handover.clone());
            }
            RunEvent::Woke => self.turn(PhaseChange::Wake, "", &[])?,
            RunEvent::Ended { ending, reason } => {
                self.turn(PhaseChange::End(*ending), reason, &[])?
            }
            RunEvent::Worktree { stage } => self.worktree = Some(*stage),
            RunEvent::AgentCalled { agent, .. } => self.spent.call("", agent),
            RunEvent::AgentReturned(usage) => self.spent.settle("", *usage),
            RunEvent::ItemCalled { by, agent } => self.spent.call(by, agent),
            RunEvent::ItemReturned { by, usage } => self.spent.settle(by, *usage),
            RunEvent::Delivered(delivery) => self.delivery = delivery.clone(),
            RunEvent::Shown { text } => self.shown = text.clone(),
            RunEvent::Declined { reason } => {
                self.turn(PhaseChange::End(Some(Ending::Failed)), reason, &[])?;
                self.was_declined = true;
            }
            RunEvent::Notice {
                text,
                lasting: true,
            } => {
                self.warnings
                    .drain(..self.warnings.len().saturating_sub(KEPT_WARNINGS - 1));
                self.warnings.push(text.clone());
            }
            RunEvent::Moved(place) => {
                self.first_checkout.get_or_insert(std::mem::replace(
                    &mut self.start.checkout,
                    place.checkout.clone(),
                ));
                (self.start.workdir, self.start.worktree, self.worktree) =
                    (place.workdir.clone(), Some(place.worktree.clone()), None);
            }
            RunEvent::Learned { .. }
            | RunEvent::Counted { .. }
            | RunEvent::Item { .. }
            | RunEvent::Notice { .. } => {}
        }
        Ok(())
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
            choices: Vec::new(),
            session: None,
            handover: None,
            shown: String::new(),
            warnings: Vec::new(),
            was_declined: false,
            resumes: 0,
            machine: MachineState::default(),
            work: WorkspaceState::default(),
            spent: Spend::default(),
            delivery: ItemResult::default(),
            first_checkout: None,
            pin: 1,
            taken_pin: None,
            worktree: None,
        }
    }

    fn apply(&mut self, record: &JournalRecord) -> Result<()> {
        // The time between a crash and its resume is not running time.
        if matches!(record.event, Event::Run(RunEvent::Resumed { .. })) {
            self.updated = record.at;
        }
        self.tick(record.at);
        match &record.event {
            Event::Fact(fact) => {
                self.machine.apply(fact);
                self.note(fact);
            }
            Event::Work(event) => self.work.apply(event),
            Event::Run(event) => self.apply_run_event(event)?,
        }
        Ok(())
    }
}
