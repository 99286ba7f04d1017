//! The ways in which a step can end without a result.

use crate::journal::Handover;
use crate::util::error::Error;

pub type OrHalt<T> = Result<T, Halt>;

/// Why a step has no `ok` or `fail` to give.
///
/// Using `?` on an [`Error`] pauses the run. For an error that the workflow should be able to
/// route, use `.map_err(Halt::Error)?`.
#[derive(Debug)]
pub enum Halt {
    /// The step has the outcome `error`, which a workflow may route.
    Error(Error),
    /// The run itself cannot go on for now.
    Pause(Error),
    /// The engine received this signal.
    Signal(i32),
    /// The step goes on in the live session.
    Session(Handover),
    /// The workflow will not start on what it was given, for this reason.
    Refuse(String),
    /// An `ask` state needs its answer.
    Ask {
        question: String,
        choices: Vec<String>,
    },
    /// The user must say whether a command that a model wrote may run. Nothing has run yet.
    Consent { question: String },
    /// A person must say what became of an interrupted `once` step.
    Decide { error: Error, choices: Vec<String> },
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Pause(error)
    }
}
