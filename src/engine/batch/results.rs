//! What the finished items of a `call` add up to.

use std::collections::BTreeMap;

use serde_json::json;

use crate::language::definition::{Ending, Outcome};
use crate::machine::{Batch, PathGlobs, StepResult};
use crate::run::RunSnapshot;
use crate::run::lifecycle::Phase;
use crate::util::json::{Json, JsonMap};
use crate::util::text;

/// One try of one item; both count from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ItemAttempt {
    pub number: usize,
    pub count: u64,
}

impl ItemAttempt {
    pub fn name(self) -> String {
        if self.count == 1 {
            self.number.to_string()
        } else {
            format!("{}.{}", self.number, self.count)
        }
    }

    pub fn next(self) -> Self {
        Self {
            count: self.count + 1,
            ..self
        }
    }

    /// How it went, under the names in `Each::REPORTED`.
    pub fn report(self, run: &RunSnapshot) -> JsonMap {
        let report = json!({
            "number": self.number, "try": self.count, "ending": ending(run), "reason": run.reason, "outputs": outputs(run),
            "base": run.delivery.base.as_deref().unwrap_or_default(), "commit": run.delivery.commit.as_deref().unwrap_or_default(), "saved": run.delivery.saved.as_deref().unwrap_or_default(),
        });
        report.as_object().cloned().unwrap_or_default()
    }
}

/// `None` for an `error` that a caller routes.
pub fn ending(run: &RunSnapshot) -> Option<Ending> {
    if let Phase::Ended(ending) = run.phase {
        ending
    } else {
        None
    }
}

pub fn outputs(run: &RunSnapshot) -> JsonMap {
    run.machine
        .conclusion()
        .map(|conclusion| conclusion.outputs.clone())
        .unwrap_or_default()
}

/// A try that has ended, with its `then`.
pub struct FinishedAttempt {
    pub at: ItemAttempt,
    pub run: RunSnapshot,
    pub then: Option<RunSnapshot>,
}

impl FinishedAttempt {
    /// The item was done, and its `then` would not take it.
    pub fn goes_again(&self, batch: &Batch) -> bool {
        self.at.count < batch.tries
            && ending(&self.run) == Some(Ending::Done)
            && self
                .then
                .as_ref()
                .is_some_and(|then| ending(then) == Some(Ending::Failed))
    }

    /// The run whose ending is the item's: a `then` can spoil an item, and never mend one.
    pub fn decisive(&self) -> &RunSnapshot {
        let spoils =
            |then: &&RunSnapshot| ending(then).is_none() || ending(&self.run) == Some(Ending::Done);
        self.then.as_ref().filter(spoils).unwrap_or(&self.run)
    }
}

#[derive(Default)]
pub struct BatchResults {
    entries: BTreeMap<usize, Json>,
    done: usize,
    misses_in_a_row: u64,
    /// No new item starts.
    pub is_closed: bool,
    error: Option<String>,
    kept: PathGlobs,
}

impl BatchResults {
    pub fn add(&mut self, finished: &FinishedAttempt, batch: &Batch) {
        let in_place = [&finished.run]
            .into_iter()
            .filter(|_| batch.parallel.is_none())
            .chain(&finished.then);
        for paths in in_place.map(|run| run.machine.paths()) {
            for (all, own) in [
                (&mut self.kept.records, paths.records),
                (&mut self.kept.scratch, paths.scratch),
            ] {
                all.retain(|glob| !own.contains(glob));
                all.extend(own);
            }
        }
        let decisive = finished.decisive();
        let Some(ending) = ending(decisive) else {
            self.is_closed = true;
            self.error.get_or_insert_with(|| decisive.reason.clone());
            return;
        };
        let mut entry = json!({"item": finished.run.start.item, "ending": ending, "outputs": outputs(&finished.run)});
        if batch.parallel.is_some() {
            (entry["commit"], entry["saved"]) = (
                json!(finished.run.delivery.commit.as_deref().unwrap_or_default()),
                json!(finished.run.delivery.saved.as_deref().unwrap_or_default()),
            );
        }
        if let Some(then) = &finished.then {
            entry["then"] = outputs(then).into();
        }
        self.entries.insert(finished.at.number, entry);
        self.done += usize::from(ending == Ending::Done);
        self.misses_in_a_row = if ending == Ending::Done {
            0
        } else {
            self.misses_in_a_row + 1
        };
        self.is_closed |= batch
            .stop_after
            .is_some_and(|limit| self.misses_in_a_row >= limit.max(1));
    }

    pub fn result(self, batch: &Batch) -> StepResult {
        let outcome = if self.done == batch.items.len() {
            Outcome::Ok
        } else {
            Outcome::Fail
        };
        let result = match self.error {
            Some(reason) => StepResult::new(Outcome::Error, reason),
            None => StepResult::new(
                outcome,
                format!(
                    "{} of {} done",
                    self.done,
                    text::count(batch.items.len(), "item")
                ),
            ),
        };
        StepResult {
            kept: self.kept,
            ..result.with_data(json!({"items": self.entries.into_values().collect::<Vec<_>>()}))
        }
    }
}
