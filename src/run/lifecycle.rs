//! A run's lifecycle. Its handlers have no effects, so it can be rebuilt from the journal at any time.

use serde::{Deserialize, Serialize};
use statig::prelude::{IntoStateMachineExt, Outcome, Super, Transition, state_machine};

use crate::language::definition::Ending;
use crate::util::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Running,
    BackingOff,
    Waiting,
    Paused,
    /// `None` for a child run whose `error` went to its caller.
    Ended(Option<Ending>),
}

#[derive(Debug, Clone, Copy)]
pub enum PhaseChange {
    Resume,
    Pause,
    Wait,
    BackOff,
    Wake,
    End(Option<Ending>),
}

enum Input {
    Restore(Phase),
    Turn(PhaseChange),
}

#[derive(Default)]
struct Lifecycle {
    /// statig drops an event that nothing handles; here that is an error.
    was_refused: bool,
}

#[state_machine(initial = "State::unrestored()")]
impl Lifecycle {
    #[state(superstate = "any")]
    fn unrestored(event: &Input) -> Outcome<State> {
        match event {
            Input::Restore(Phase::Running) => Transition(State::running()),
            Input::Restore(Phase::BackingOff) => Transition(State::backing_off()),
            Input::Restore(Phase::Waiting) => Transition(State::waiting()),
            Input::Restore(Phase::Paused) => Transition(State::paused()),
            Input::Restore(Phase::Ended(ending)) => Transition(State::ended(*ending)),
            Input::Turn(_) => Super,
        }
    }

    #[state(superstate = "unfinished")]
    fn running(event: &Input) -> Outcome<State> {
        match event {
            Input::Turn(PhaseChange::Wait) => Transition(State::waiting()),
            Input::Turn(PhaseChange::BackOff) => Transition(State::backing_off()),
            Input::Turn(PhaseChange::End(ending)) => Transition(State::ended(*ending)),
            _ => Super,
        }
    }

    #[state(superstate = "unfinished")]
    fn backing_off(event: &Input) -> Outcome<State> {
        match event {
            Input::Turn(PhaseChange::Wake) => Transition(State::running()),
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

    /// A run that seems to be running is resumed after a crash.
    #[superstate(superstate = "any")]
    fn unfinished(event: &Input) -> Outcome<State> {
        match event {
            Input::Turn(PhaseChange::Pause) => Transition(State::paused()),
            Input::Turn(PhaseChange::Resume) => Transition(State::running()),
            _ => Super,
        }
    }

    #[state(superstate = "any")]
    fn ended(ending: &mut Option<Ending>, event: &Input) -> Outcome<State> {
        match (ending, event) {
            (Some(Ending::Blocked), Input::Turn(PhaseChange::Resume)) => {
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
    pub fn after(self, turn: PhaseChange) -> Result<Self> {
        let mut lifecycle = Lifecycle::default().state_machine();
        lifecycle.handle(&Input::Restore(self));
        lifecycle.handle(&Input::Turn(turn));
        match lifecycle.state() {
            _ if lifecycle.inner().was_refused => Err(Error::untyped(format!(
                "a run that is {self:?} cannot {turn:?}"
            ))),
            State::Running {} | State::Unrestored {} => Ok(Self::Running),
            State::BackingOff {} => Ok(Self::BackingOff),
            State::Waiting {} => Ok(Self::Waiting),
            State::Paused {} => Ok(Self::Paused),
            State::Ended { ending } => Ok(Self::Ended(*ending)),
        }
    }

    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::BackingOff)
    }
}
