//! The phases that every run goes through, whatever its workflow, and the changes between them.
//!
//! The handlers have no effects, so the phase can be rebuilt from the journal at any time.

use serde::{Deserialize, Serialize};
use statig::prelude::{IntoStateMachineExt, Outcome, Super, Transition, state_machine};

use crate::language::definition::Ending;
use crate::util::error::{Error, ErrorKind, Result};

/// How a run stands, as it is shown to people and in `--json`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunStatus {
    Running,
    /// The run waits for an answer, or for its live session.
    Waiting,
    Paused,
    /// The journal says that the run is going, but its engine has died.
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

/// How a run stands according to its journal alone, which cannot know that an engine has died.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    Running,
    BackingOff,
    Waiting,
    Paused,
    /// The ending is `None` for a child run whose `error` went to its caller.
    Ended(Option<Ending>),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum PhaseChange {
    Resume,
    Pause,
    Wait,
    BackOff,
    Wake,
    End(Option<Ending>),
}

enum LifecycleInput {
    /// Puts a new state machine in this phase.
    Restore(Phase),
    Change(PhaseChange),
}

#[derive(Default)]
struct Lifecycle {
    /// No state handled the event. statig would drop it silently, but here that is an error.
    was_refused: bool,
}

#[state_machine(initial = "State::unrestored()")]
impl Lifecycle {
    #[state(superstate = "any")]
    fn unrestored(event: &LifecycleInput) -> Outcome<State> {
        match event {
            LifecycleInput::Restore(Phase::Running) => Transition(State::running()),
            LifecycleInput::Restore(Phase::BackingOff) => Transition(State::backing_off()),
            LifecycleInput::Restore(Phase::Waiting) => Transition(State::waiting()),
            LifecycleInput::Restore(Phase::Paused) => Transition(State::paused()),
            LifecycleInput::Restore(Phase::Ended(ending)) => Transition(State::ended(*ending)),
            LifecycleInput::Change(_) => Super,
        }
    }

    #[state(superstate = "unfinished")]
    fn running(event: &LifecycleInput) -> Outcome<State> {
        match event {
            LifecycleInput::Change(PhaseChange::Wait) => Transition(State::waiting()),
            LifecycleInput::Change(PhaseChange::BackOff) => Transition(State::backing_off()),
            LifecycleInput::Change(PhaseChange::End(ending)) => Transition(State::ended(*ending)),
            _ => Super,
        }
    }

    #[state(superstate = "unfinished")]
    fn backing_off(event: &LifecycleInput) -> Outcome<State> {
        match event {
            LifecycleInput::Change(PhaseChange::Wake) => Transition(State::running()),
            _ => Super,
        }
    }

    #[state(superstate = "unfinished")]
    fn waiting() -> Outcome<State> {
        Super
    }

    #[state(superstate = "unfinished")]
    fn paused() -> Outcome<State> {
        Super
    }

    /// `Resume` is allowed even while running, since that is how a run looks after a crash.
    #[superstate(superstate = "any")]
    fn unfinished(event: &LifecycleInput) -> Outcome<State> {
        match event {
            LifecycleInput::Change(PhaseChange::Pause) => Transition(State::paused()),
            LifecycleInput::Change(PhaseChange::Resume) => Transition(State::running()),
            _ => Super,
        }
    }

    #[state(superstate = "any")]
    fn ended(ending: &mut Option<Ending>, event: &LifecycleInput) -> Outcome<State> {
        match (ending, event) {
            (Some(Ending::Blocked), LifecycleInput::Change(PhaseChange::Resume)) => {
                Transition(State::running())
            }
            _ => Super,
        }
    }

    #[superstate]
    fn any(&mut self) -> Outcome<State> {
        self.was_refused = true;
        Outcome::Handled
    }
}

impl Phase {
    /// Returns the phase after `change`. A change that is not allowed means a damaged journal.
    pub fn after(self, change: PhaseChange) -> Result<Self> {
        let mut lifecycle = Lifecycle::default().state_machine();
        lifecycle.handle(&LifecycleInput::Restore(self));
        lifecycle.handle(&LifecycleInput::Change(change));
        if lifecycle.inner().was_refused {
            let message = format!("a run that is {self:?} cannot {change:?}");
            return Err(Error::new(ErrorKind::Damaged, message));
        }
        Ok(match lifecycle.state() {
            State::Running {} | State::Unrestored {} => Self::Running,
            State::BackingOff {} => Self::BackingOff,
            State::Waiting {} => Self::Waiting,
            State::Paused {} => Self::Paused,
            State::Ended { ending } => Self::Ended(*ending),
        })
    }

    /// Returns whether an engine should be driving the run.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::BackingOff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_endings_only_blocked_can_be_resumed() {
        let resumed = |ending| Phase::Ended(Some(ending)).after(PhaseChange::Resume).ok();
        assert_eq!(resumed(Ending::Blocked), Some(Phase::Running));
        assert_eq!(resumed(Ending::Done), None);
        assert_eq!(resumed(Ending::Failed), None);
    }

    #[test]
    fn a_paused_run_cannot_end_without_being_resumed() {
        let ended = Phase::Paused.after(PhaseChange::End(Some(Ending::Done)));
        assert_eq!(ended.unwrap_err().kind, ErrorKind::Damaged);
    }
}
