//! Reads from a run's own journal which items it has, and where their tries are.

use std::collections::HashMap;

use jiff::Timestamp;

use super::model::{ItemState, RunItem, item_title};
use crate::journal::{self, Event, JournalPosition, ListedItem, RunEvent, RunFolder, item_folder};
use crate::machine::item_id;
use crate::run::snapshot::RunSnapshot;
use crate::run::timeline::{is_follow_up, is_isolated_item, is_queue_run};
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::text;

/// An item, with nothing yet of what its tries did.
pub struct PlannedItem {
    pub item: RunItem,
    /// What the run did about it, each with its time.
    pub events: Vec<(Timestamp, PlanEvent)>,
}

#[derive(PartialEq)]
pub enum PlanEvent {
    /// A try began in this folder. With `has_then`, a `then` must follow it.
    Tried {
        folder: RunFolder,
        has_then: bool,
    },
    LeftOut {
        state: ItemState,
        reason: String,
    },
}

/// One list of items, as a step of the run had it.
#[derive(Default)]
struct ListedStep {
    /// The place in the table of each item of the list, by its number in the list.
    places: HashMap<usize, usize>,
    has_then: bool,
}

struct PlanReader<'a> {
    folder: &'a RunFolder,
    items: Vec<PlannedItem>,
    /// The places in the table of the items that have each id.
    places_by_id: HashMap<String, Vec<usize>>,
    /// The lists, by the folder of their child runs.
    lists: HashMap<String, ListedStep>,
}

/// Returns the items that have their own worktrees, or were left out, in the order in which the
/// journal first names them. An item that a later list has again keeps its place.
pub fn read(folder: &RunFolder) -> Result<Vec<PlannedItem>> {
    let mut reader = PlanReader {
        folder,
        items: Vec::new(),
        places_by_id: HashMap::new(),
        lists: HashMap::new(),
    };
    journal::replay(&folder.journal(), JournalPosition::default(), |record| {
        match record.event {
            Event::Run(RunEvent::Listed {
                step,
                items,
                has_then,
            }) => reader.add_list(step, &items, has_then),
            Event::Run(RunEvent::LeftOut { items }) => reader.leave_out(&items, record.at),
            Event::Run(RunEvent::Item { folder, number, .. }) => {
                reader.add_try(&folder, number, record.at)
            }
            _ => {}
        }
        Ok(true)
    })?;
    Ok(reader.items)
}

/// Describes a run that has no list as one item, which is named by the run's first input.
pub fn whole_run(folder: &RunFolder, run: &RunSnapshot) -> PlannedItem {
    let start = &run.start;
    let first_input = start.inputs.values().find_map(Json::as_str);
    let tried = PlanEvent::Tried {
        folder: folder.clone(),
        has_then: false,
    };
    PlannedItem {
        item: RunItem {
            number: 1,
            id: start.id.to_string(),
            title: text::subject_line(first_input.unwrap_or(&start.name)),
            ..RunItem::default()
        },
        events: vec![(run.updated, tried)],
    }
}

impl PlanReader<'_> {
    /// Returns the place of `item`, and adds it if it is new. One list may have an id twice, so the
    /// places that `list` has already are passed over.
    fn place_of(&mut self, item: &Json, list: &ListedStep) -> usize {
        let id = item_id(item);
        let places = self.places_by_id.entry(id.clone()).or_default();
        let is_free = |place: &&usize| list.places.values().all(|taken| taken != *place);
        if let Some(place) = places.iter().find(is_free) {
            return *place;
        }
        let place = self.items.len();
        places.push(place);
        self.items.push(PlannedItem {
            item: RunItem {
                number: place + 1,
                id,
                title: item_title(item),
                item: item.clone(),
                ..RunItem::default()
            },
            events: Vec::new(),
        });
        place
    }

    fn add_list(&mut self, step: u64, items: &[ListedItem], has_then: bool) {
        let mut list = ListedStep {
            places: HashMap::new(),
            has_then,
        };
        for (listed, number) in items.iter().zip(1..) {
            let place = self.place_of(&listed.item, &list);
            list.places.insert(number, place);
        }
        for (listed, number) in items.iter().zip(1..) {
            let planned = &mut self.items[list.places[&number]];
            planned
                .events
                .retain(|(_, event)| matches!(event, PlanEvent::Tried { .. }));
            planned.item.item = listed.item.clone();
            for awaited in listed
                .after
                .iter()
                .filter_map(|place| list.places.get(&(place + 1)))
            {
                if !planned.item.after.contains(&(awaited + 1)) {
                    planned.item.after.push(awaited + 1);
                }
            }
        }
        self.lists.insert(item_folder(step), list);
    }

    fn leave_out(&mut self, items: &[Json], at: Timestamp) {
        let no_list = ListedStep::default();
        let places = Vec::from_iter(items.iter().map(|item| self.place_of(item, &no_list)));
        for (item, place) in items.iter().zip(places) {
            let state = match item["deferred"] {
                Json::Bool(true) => ItemState::Deferred,
                _ => ItemState::Skipped,
            };
            let planned = &mut self.items[place];
            let reason = json::to_text(&item["skipReason"]);
            planned
                .events
                .push((at, PlanEvent::LeftOut { state, reason }));
            if planned.item.after.is_empty() {
                let awaited = json::to_texts(&item["after"]);
                let places = awaited
                    .iter()
                    .filter_map(|id| self.places_by_id.get(id)?.first());
                planned.item.after = places.map(|place| place + 1).collect();
            }
        }
    }

    fn add_try(&mut self, path: &str, number: usize, at: Timestamp) {
        let Some((list_folder, _)) = path.rsplit_once('/') else {
            return;
        };
        if is_follow_up(path) || is_queue_run(path) {
            return;
        }
        let folder = RunFolder::at(self.folder.file(path));
        let mut list = self.lists.remove(list_folder).unwrap_or_default();
        // The journal of an older version does not list the items before they start.
        if !list.places.contains_key(&number)
            && let Ok(run) = RunSnapshot::read(&folder)
            && is_isolated_item(&run.start)
        {
            let place = self.place_of(&run.start.item, &list);
            list.places.insert(number, place);
        }
        if let Some(place) = list.places.get(&number) {
            let events = &mut self.items[*place].events;
            let has_then = list.has_then;
            let tried = PlanEvent::Tried { folder, has_then };
            // A try that is resumed is named again.
            if events.iter().all(|(_, known)| *known != tried) {
                events.push((at, tried));
            }
        }
        self.lists.insert(list_folder.to_owned(), list);
    }
}
