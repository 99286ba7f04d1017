//! What the body of an action returns.

use std::marker::PhantomData;

use serde_json::json;

use super::fields::ActionData;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::Halt;
use crate::util::error::Error;

/// A [`StepResult`] that takes only data of the type `D`.
///
/// The data may be left out. Templates then see an empty value for each field.
pub struct ActionResult<D> {
    result: StepResult,
    data_type: PhantomData<D>,
}

impl<D: ActionData> ActionResult<D> {
    pub fn ok() -> Self {
        StepResult::ok().into()
    }

    pub fn fail(reason: impl Into<String>) -> Self {
        StepResult::fail(reason).into()
    }

    pub fn skipped() -> Self {
        StepResult::new(Outcome::Skipped, "").into()
    }

    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.result.reason = reason.into();
        self
    }

    pub fn with_data(mut self, data: D) -> Self {
        self.result.data = json!(data);
        self
    }

    pub fn into_step_result(self) -> StepResult {
        self.result
    }
}

impl<D> From<StepResult> for ActionResult<D> {
    fn from(result: StepResult) -> Self {
        Self {
            result,
            data_type: PhantomData,
        }
    }
}

pub type OrFail<T> = Result<T, ActionFailure>;

/// Why an action stops early.
pub enum ActionFailure {
    /// The outcome is `fail`, with this reason and no data.
    Fail(String),
    /// The step has no result.
    Halt(Halt),
}

impl ActionFailure {
    /// Turns an error into the outcome `fail`.
    pub fn fail_with(error: Error) -> Self {
        Self::Fail(error.full_text())
    }
}

impl From<Halt> for ActionFailure {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

/// As in any step, `?` on an [`Error`] pauses the run.
impl From<Error> for ActionFailure {
    fn from(error: Error) -> Self {
        Self::Halt(error.into())
    }
}
