//! What the finished items of a batch add up to.

use std::collections::BTreeMap;

use serde_json::json;

use super::attempt::FinishedAttempt;
use crate::language::definition::{Ending, Outcome};
use crate::machine::{Batch, PathGlobs, StepResult};
use crate::run::RunSnapshot;
use crate::util::json::Json;
use crate::util::text;

/// Collects items as they finish, says when no more should start, and gives the `call` state its
/// result.
#[derive(Default)]
pub struct BatchResults {
    /// The entries of `data.items`, by item number.
    entries: BTreeMap<usize, Json>,
    /// The numbers of the items that are done, in the order in which they finished.
    done: Vec<usize>,
    /// The number of the first item that was done, if that one cancels the others.
    winner: Option<usize>,
    /// The number of items in a row, in the order in which they finished, that were not done. An
    /// item that stopped with a question is passed over.
    misses_in_a_row: u64,
    is_closed: bool,
    /// The result of the whole batch, if an item ended with an `error` for its caller to route.
    error: Option<StepResult>,
    /// The records and scratch of the runs that worked in the caller's work tree.
    kept_paths: PathGlobs,
}

impl BatchResults {
    pub fn may_start_more(&self) -> bool {
        !self.is_closed
    }

    pub fn is_done(&self, number: usize) -> bool {
        let entry = self.entries.get(&number);
        entry.is_some_and(|entry| entry["ending"] == "done")
    }

    /// Returns the entries of the items at these places, from 0, with the last to be done first.
    pub fn entries_at(&self, places: &[usize]) -> Vec<Json> {
        let numbers = self.done.iter().rev();
        let numbers = numbers.filter(|number| places.contains(&(**number - 1)));
        numbers.map(|number| self.entries[number].clone()).collect()
    }

    pub fn has_winner(&self) -> bool {
        self.winner.is_some()
    }

    pub fn add(&mut self, finished: &FinishedAttempt, batch: &Batch) {
        if batch.parallel.is_none() {
            self.keep_paths_of(&finished.run);
        }
        if let Some(then) = &finished.then {
            self.keep_paths_of(then);
        }
        let deciding_run = finished.deciding_run();
        let Some(ending) = deciding_run.ending() else {
            self.is_closed = true;
            self.error.get_or_insert_with(|| error_of(deciding_run));
            return;
        };
        self.entries
            .insert(finished.id.item, entry(finished, ending, batch));
        if ending == Ending::Done {
            self.done.push(finished.id.item);
            if batch.stops_at_first {
                self.winner.get_or_insert(finished.id.item);
                self.is_closed = true;
            }
            self.misses_in_a_row = 0;
        } else if finished.run.question().is_none() {
            self.misses_in_a_row += 1;
        }
        if batch
            .stop_after
            .is_some_and(|limit| self.misses_in_a_row >= limit.max(1))
        {
            self.is_closed = true;
        }
    }

    fn keep_paths_of(&mut self, run: &RunSnapshot) {
        let paths = run.machine.paths();
        append_without_repeats(&mut self.kept_paths.records, paths.records);
        append_without_repeats(&mut self.kept_paths.scratch, paths.scratch);
    }

    pub fn into_step_result(self, batch: &Batch) -> StepResult {
        let total = batch.items.len();
        let mut result = self.error.unwrap_or_else(|| {
            let outcome =
                if self.winner.is_some() || (self.done.len() == total && !batch.stops_at_first) {
                    Outcome::Ok
                } else {
                    Outcome::Fail
                };
            let reason = format!("{} of {} done", self.done.len(), text::count(total, "item"));
            StepResult::new(outcome, reason)
        });
        result.child_globs = self.kept_paths;
        let not_started = (1..)
            .zip(&batch.items)
            .filter(|(number, _)| !self.entries.contains_key(number));
        let mut data = json!({
            "items": Vec::from_iter(self.entries.values()),
            "not_started": Vec::from_iter(not_started.map(|(_, entry)| &entry.item)),
        });
        if let Some(number) = self.winner {
            data["winner"] = self.entries[&number].clone();
        }
        result.with_data(data)
    }
}

/// The order of globs matters, so a repeated one moves to the end.
fn append_without_repeats(globs: &mut Vec<String>, more: Vec<String>) {
    globs.retain(|glob| !more.contains(glob));
    globs.extend(more);
}

fn error_of(run: &RunSnapshot) -> StepResult {
    StepResult {
        error_kind: run.machine.result().and_then(|result| result.error_kind),
        ..StepResult::new(Outcome::Error, &run.reason)
    }
}

fn entry(finished: &FinishedAttempt, ending: Ending, batch: &Batch) -> Json {
    let run = &finished.run;
    let mut entry = json!({"item": run.start.item, "ending": ending, "outputs": run.outputs()});
    entry["reason"] = finished.deciding_run().reason.as_str().into();
    if batch.parallel.is_some() {
        entry["base"] = run.item_result.base.as_deref().unwrap_or_default().into();
        entry["commit"] = run.item_result.commit.as_deref().unwrap_or_default().into();
        entry["saved"] = run
            .item_result
            .saved_ref
            .as_deref()
            .unwrap_or_default()
            .into();
    }
    if let Some(then) = &finished.then {
        entry["then"] = then.outputs().into();
    }
    entry
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::batch::attempt::ItemAttempt;
    use crate::journal::{Event, Fold, JournalRecord, RunEvent};
    use crate::machine::BatchItem;
    use crate::util::json::JsonMap;
    use Ending::{Blocked, Done, Failed};

    fn batch_of(count: usize) -> Batch {
        let item = BatchItem {
            item: Json::Null,
            inputs: JsonMap::new(),
            then_inputs: JsonMap::new(),
            queue_inputs: JsonMap::new(),
            condition_inputs: JsonMap::new(),
            from: None,
            after: Vec::new(),
            agents: Default::default(),
            budget: Default::default(),
        };
        Batch {
            keeps_work: false,
            stops_at_first: false,
            workflow: "item.yaml".into(),
            items: vec![item; count],
            stop_after: None,
            is_error_routed: false,
            parallel: None,
            then: None,
            queue: None,
            condition: None,
            tries: 1,
        }
    }

    fn run_that_ended(ending: Option<Ending>) -> RunSnapshot {
        let start = json!({
            "format": 1, "id": "run", "name": "item", "workflow": "item", "source": "item.yaml",
            "inputs": {}, "checkout": "/project", "workdir": "/project",
        });
        let record = JournalRecord {
            seq: 2,
            at: jiff::Timestamp::UNIX_EPOCH,
            event: Event::Run(RunEvent::Ended {
                ending,
                reason: "the reason".into(),
            }),
        };
        let mut run = RunSnapshot::begin(&record, &serde_json::from_value(start).unwrap());
        run.apply(&record).unwrap();
        run
    }

    fn finished(item: usize, ending: Ending, then: Option<Ending>) -> FinishedAttempt {
        FinishedAttempt {
            id: ItemAttempt::first(item),
            run: run_that_ended(Some(ending)),
            then: then.map(|then| run_that_ended(Some(then))),
        }
    }

    fn results_of(batch: &Batch, endings: &[Ending]) -> BatchResults {
        let mut results = BatchResults::default();
        for (ending, item) in endings.iter().zip(1..) {
            results.add(&finished(item, *ending, None), batch);
        }
        results
    }

    #[test]
    fn a_batch_passes_only_if_every_item_is_done() {
        let batch = batch_of(2);
        let outcome = |endings| results_of(&batch, endings).into_step_result(&batch).outcome;
        assert_eq!(outcome(&[Done, Done]), Outcome::Ok);
        assert_eq!(outcome(&[Done, Blocked]), Outcome::Fail);
        assert_eq!(outcome(&[Done]), Outcome::Fail);
    }

    #[test]
    fn stop_after_counts_only_misses_in_a_row() {
        let batch = Batch {
            stop_after: Some(2),
            ..batch_of(9)
        };
        assert!(results_of(&batch, &[Failed, Done, Blocked]).may_start_more());
        assert!(!results_of(&batch, &[Done, Failed, Blocked]).may_start_more());
    }

    #[test]
    fn a_late_success_does_not_start_a_stopped_batch_again() {
        let batch = Batch {
            stop_after: Some(1),
            ..batch_of(9)
        };
        assert!(!results_of(&batch, &[Failed, Done]).may_start_more());
    }

    #[test]
    fn items_are_listed_in_list_order_whenever_they_finish() {
        let batch = batch_of(2);
        let mut results = BatchResults::default();
        results.add(&finished(2, Failed, None), &batch);
        results.add(&finished(1, Done, None), &batch);
        let data = results.into_step_result(&batch).data;
        assert_eq!(data["items"][0]["ending"], "done");
        assert_eq!(data["items"][1]["ending"], "failed");
    }

    #[test]
    fn an_error_in_a_then_stops_the_batch_and_is_its_result() {
        let batch = batch_of(2);
        let mut attempt = finished(1, Blocked, None);
        attempt.then = Some(run_that_ended(None));
        let mut results = BatchResults::default();
        results.add(&attempt, &batch);
        assert!(!results.may_start_more());
        let result = results.into_step_result(&batch);
        assert_eq!(result.outcome, Outcome::Error);
        assert_eq!(result.reason, "the reason");
    }

    #[test]
    fn a_then_can_fail_an_item_and_cannot_rescue_one() {
        let ending = |own, then| finished(1, own, Some(then)).deciding_run().ending();
        assert_eq!(ending(Done, Blocked), Some(Blocked));
        assert_eq!(ending(Failed, Done), Some(Failed));
    }

    #[test]
    fn an_item_is_retried_only_if_it_was_done_and_its_then_failed() {
        let batch = Batch {
            tries: 2,
            ..batch_of(1)
        };
        assert!(finished(1, Done, Some(Failed)).is_retried(&batch));
        assert!(!finished(1, Done, Some(Blocked)).is_retried(&batch));
        assert!(!finished(1, Failed, Some(Failed)).is_retried(&batch));
    }

    #[test]
    fn an_item_is_not_retried_after_its_last_attempt() {
        let batch = Batch {
            tries: 2,
            ..batch_of(1)
        };
        let mut attempt = finished(1, Done, Some(Failed));
        attempt.id = attempt.id.next();
        assert!(!attempt.is_retried(&batch));
    }
}
