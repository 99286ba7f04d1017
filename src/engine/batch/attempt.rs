//! One attempt at one item, and how it ended.

use serde_json::json;

use crate::language::definition::Ending;
use crate::machine::Batch;
use crate::run::RunSnapshot;
use crate::util::json::JsonMap;

/// Names one attempt at one item of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemAttempt {
    /// The item's place in the list, counted from 1.
    pub item: usize,
    /// The number of the attempt, counted from 1.
    pub attempt: u64,
}

impl ItemAttempt {
    pub fn first(item: usize) -> Self {
        Self { item, attempt: 1 }
    }

    pub fn next(self) -> Self {
        Self {
            attempt: self.attempt + 1,
            ..self
        }
    }

    pub fn previous(self) -> Option<Self> {
        (self.attempt > 1).then(|| Self {
            attempt: self.attempt - 1,
            ..self
        })
    }

    /// Returns the name of its child run: `3` for the first attempt at item 3, then `3.2`.
    pub fn name(self) -> String {
        match self.attempt {
            1 => self.item.to_string(),
            attempt => format!("{}.{attempt}", self.item),
        }
    }

    /// Describes how the attempt's `run` ended, as inputs for the `then` workflow.
    pub fn as_then_inputs(self, run: &RunSnapshot) -> JsonMap {
        let work = &run.item_result;
        let inputs = json!({
            "number": self.item,
            "try": self.attempt,
            "ending": run.ending(),
            "reason": run.reason,
            "outputs": run.outputs(),
            "base": work.base.as_deref().unwrap_or_default(),
            "commit": work.commit.as_deref().unwrap_or_default(),
            "saved": work.saved_ref.as_deref().unwrap_or_default(),
        });
        inputs.as_object().cloned().unwrap_or_default()
    }
}

/// An attempt whose run has ended, and whose `then` run has too, if it has one.
pub struct FinishedAttempt {
    pub id: ItemAttempt,
    pub run: RunSnapshot,
    pub then: Option<RunSnapshot>,
}

impl FinishedAttempt {
    /// Returns whether the item gets another attempt, because it was done and its `then` failed.
    pub fn is_retried(&self, batch: &Batch) -> bool {
        let then_ending = self.then.as_ref().and_then(RunSnapshot::ending);
        self.id.attempt < batch.tries
            && self.run.ending() == Some(Ending::Done)
            && then_ending == Some(Ending::Failed)
    }

    /// Returns the run whose ending counts as the item's. A `then` can turn a success into a
    /// failure, and never the other way round. An `error` in it always counts.
    pub fn deciding_run(&self) -> &RunSnapshot {
        match &self.then {
            Some(then) if then.ending().is_none() || self.run.ending() == Some(Ending::Done) => {
                then
            }
            _ => &self.run,
        }
    }
}
