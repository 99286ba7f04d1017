//! Decides which combinations of waiting items are tried, as a merge queue does.
//!
//! An item that is done waits for its `then`, which runs for one item at a time. Meanwhile its work
//! is tried on top of the items ahead of it, on the guess that those will land. If the guess turns
//! out wrong, it is tried again. A trial only saves time, so none is ever resumed.

use std::collections::HashMap;

use super::attempt::ItemAttempt;
use crate::util::json::JsonMap;

/// What the queue wants done about the trial of an item.
#[derive(Debug, PartialEq)]
pub enum QueueOrder {
    /// Try the item on top of the items `ahead`.
    Start {
        id: ItemAttempt,
        ahead: Vec<ItemAttempt>,
    },
    /// The running trial rests on a wrong guess.
    Cancel(ItemAttempt),
}

#[derive(PartialEq)]
enum TrialState {
    Running,
    Cancelling,
    Passed(JsonMap),
    Failed,
}

struct Trial {
    /// The items that had landed when the trial began, followed by those that were ahead.
    guess: Vec<ItemAttempt>,
    state: TrialState,
}

/// The trials of the items that wait.
///
/// Call [`LandingQueue::plan`] whenever an item or a trial has stopped, and carry out its orders.
/// Report each trial's end to [`LandingQueue::end_trial`]. An item leaves through
/// [`LandingQueue::take_result`] before its `then`, and [`LandingQueue::note_landed`] after it.
#[derive(Default)]
pub struct LandingQueue {
    landed: Vec<ItemAttempt>,
    trials: HashMap<ItemAttempt, Trial>,
}

impl LandingQueue {
    /// Brings the trials up to date with the `waiting` items, which are in the order in which they
    /// will land. Unless `tries_first` is set, no trial is started for the first of them.
    pub fn plan(&mut self, waiting: &[ItemAttempt], tries_first: bool) -> Vec<QueueOrder> {
        let mut orders = Vec::new();
        let mut guess = self.landed.clone();
        for (place, &id) in waiting.iter().enumerate() {
            match self.trials.get_mut(&id) {
                Some(trial) if trial.state == TrialState::Cancelling => {}
                Some(trial) if trial.guess == guess && trial.state == TrialState::Failed => {
                    continue;
                }
                Some(trial) if trial.guess == guess => {}
                Some(trial) if trial.state == TrialState::Running => {
                    trial.state = TrialState::Cancelling;
                    orders.push(QueueOrder::Cancel(id));
                }
                _ if place == 0 && !tries_first => {
                    self.trials.remove(&id);
                }
                _ => {
                    let trial = Trial {
                        guess: guess.clone(),
                        state: TrialState::Running,
                    };
                    self.trials.insert(id, trial);
                    let ahead = guess[self.landed.len()..].to_vec();
                    orders.push(QueueOrder::Start { id, ahead });
                }
            }
            guess.push(id);
        }
        orders
    }

    /// Takes in a trial that has stopped. `outputs` is `None` unless it ended `done`.
    pub fn end_trial(&mut self, id: ItemAttempt, outputs: Option<JsonMap>) {
        match self.trials.get_mut(&id) {
            Some(trial) if trial.state == TrialState::Running => {
                trial.state = outputs.map_or(TrialState::Failed, TrialState::Passed);
            }
            _ => {
                self.trials.remove(&id);
            }
        }
    }

    pub fn is_being_tried(&self, id: ItemAttempt) -> bool {
        let state = self.trials.get(&id).map(|trial| &trial.state);
        matches!(state, Some(TrialState::Running | TrialState::Cancelling))
    }

    /// Returns the outputs of the item's trial, which are empty unless it had one that passed.
    pub fn take_result(&mut self, id: ItemAttempt) -> JsonMap {
        match self.trials.remove(&id).map(|trial| trial.state) {
            Some(TrialState::Passed(outputs)) => outputs,
            _ => JsonMap::new(),
        }
    }

    pub fn note_landed(&mut self, id: ItemAttempt) {
        self.landed.push(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(numbers: &[usize]) -> Vec<ItemAttempt> {
        numbers.iter().copied().map(ItemAttempt::first).collect()
    }

    fn start(number: usize, ahead: &[usize]) -> QueueOrder {
        QueueOrder::Start {
            id: ItemAttempt::first(number),
            ahead: items(ahead),
        }
    }

    #[test]
    fn each_item_is_tried_on_those_ahead_and_not_again_when_they_land() {
        let mut queue = LandingQueue::default();
        let orders = queue.plan(&items(&[1, 2, 3]), false);
        assert_eq!(orders, [start(2, &[1]), start(3, &[1, 2])]);
        queue.note_landed(ItemAttempt::first(1));
        assert_eq!(queue.plan(&items(&[2, 3]), true), []);
    }

    #[test]
    fn the_items_behind_one_that_fails_are_tried_again_without_it() {
        let mut queue = LandingQueue::default();
        let waiting = items(&[1, 2, 3]);
        queue.plan(&waiting, true);
        queue.end_trial(waiting[1], None);
        queue.end_trial(waiting[0], None);
        let orders = queue.plan(&waiting, true);
        assert_eq!(orders, [start(2, &[]), QueueOrder::Cancel(waiting[2])]);
        queue.end_trial(waiting[2], None);
        assert_eq!(queue.plan(&waiting, true), [start(3, &[2])]);
    }

    #[test]
    fn a_pass_on_top_of_an_item_that_did_not_land_is_dropped() {
        let mut queue = LandingQueue::default();
        let waiting = items(&[1, 2]);
        queue.plan(&waiting, false);
        let outputs = JsonMap::from_iter([("tree".to_owned(), "abc".into())]);
        queue.end_trial(waiting[1], Some(outputs));
        assert_eq!(queue.plan(&waiting[1..], false), []);
        assert_eq!(queue.take_result(waiting[1]), JsonMap::new());
    }
}
