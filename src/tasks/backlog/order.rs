//! Puts a backlog's items in an order in which each comes after its prerequisites.

use std::collections::HashMap;

use super::item::{BacklogItem, ItemId};
use crate::util::text;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Closed,
}

/// Keeps the order of `items`, except that a prerequisite moves up to just before the first item
/// that needs it. So the first few of the result can be done without the rest.
///
/// An id in `after` that no item has is dropped. An item is deferred if a prerequisite is skipped,
/// or if it is in a cycle.
pub fn order_by_dependencies(mut items: Vec<BacklogItem>) -> Vec<BacklogItem> {
    let places: HashMap<ItemId, usize> =
        items.iter().map(|item| item.id.clone()).zip(0..).collect();
    for item in &mut items {
        item.after.retain(|id| places.contains_key(id));
    }
    let mut visits = vec![Visit::NotYet; items.len()];
    let mut ranks = vec![0; items.len()];
    let mut next_rank = 0;
    for first in 0..items.len() {
        // Each entry is an item's place, and the number of its prerequisites that have been seen.
        let mut path = vec![(first, 0)];
        while let Some((place, seen)) = path
            .pop()
            .filter(|(place, _)| visits[*place] != Visit::Closed)
        {
            visits[place] = Visit::Open;
            let Some(awaited) = items[place].after.get(seen).map(|id| places[id]) else {
                defer_if_awaited_is_skipped(&mut items, &places, place);
                visits[place] = Visit::Closed;
                ranks[place] = next_rank;
                next_rank += 1;
                continue;
            };
            path.push((place, seen + 1));
            match visits[awaited] {
                Visit::NotYet => path.push((awaited, 0)),
                Visit::Open => {
                    let places = path.iter().map(|(place, _)| *place);
                    let cycle = Vec::from_iter(places.skip_while(|place| *place != awaited));
                    defer_cycle(&mut items, &cycle);
                }
                Visit::Closed => {}
            }
        }
    }
    let mut ranked: Vec<(usize, BacklogItem)> = ranks.into_iter().zip(items).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}

fn defer_if_awaited_is_skipped(
    items: &mut [BacklogItem],
    places: &HashMap<ItemId, usize>,
    place: usize,
) {
    let mut awaited = items[place].after.iter().map(|id| &items[places[id]]);
    if let Some(skipped) = awaited.find(|item| item.skip) {
        let reason = format!("it waits for \"{}\"", text::subject_line(&skipped.title));
        items[place].defer(reason);
    }
}

fn defer_cycle(items: &mut [BacklogItem], cycle: &[usize]) {
    let title = |place: &usize| format!("\"{}\"", text::subject_line(&items[*place].title));
    let names = text::list(cycle.iter().map(title), 8);
    for place in cycle {
        items[*place].defer(format!("these items wait for each other: {names}"));
    }
}

/// Makes the item `id` wait for `awaited`, unless either is unknown or that would close a cycle.
pub fn add_dependency(items: &mut [BacklogItem], id: &str, awaited: &str) {
    let find = |id: &str| items.iter().position(|item| item.id.as_str() == id);
    let (Some(place), Some(first)) = (find(id), find(awaited)) else {
        return;
    };
    let mut reached = vec![first];
    let mut next = 0;
    while let Some(&current) = reached.get(next) {
        for other in items[current].after.iter().filter_map(|id| find(id)) {
            if !reached.contains(&other) {
                reached.push(other);
            }
        }
        next += 1;
    }
    let awaited = ItemId::new(awaited);
    if !reached.contains(&place) && !items[place].after.contains(&awaited) {
        items[place].after.push(awaited);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(id: &str, after: &str) -> BacklogItem {
        BacklogItem {
            id: ItemId::new(id),
            title: id.into(),
            after: after.split_whitespace().map(ItemId::new).collect(),
            ..BacklogItem::default()
        }
    }

    fn ready(items: Vec<BacklogItem>) -> String {
        let ordered = order_by_dependencies(items).into_iter();
        ordered
            .filter(|item| !item.skip)
            .map(|item| item.title)
            .collect()
    }

    #[test]
    fn a_prerequisite_moves_up_and_nothing_else_moves() {
        let items = vec![
            item("a", ""),
            item("b", "d gone"),
            item("c", ""),
            item("d", ""),
        ];
        assert_eq!(ready(items), "adbc");
    }

    #[test]
    fn a_cycle_defers_its_items_and_those_that_wait_for_them() {
        let items = vec![
            item("a", "b"),
            item("b", "c"),
            item("c", "b"),
            item("d", ""),
        ];
        assert_eq!(ready(items), "d");
    }

    #[test]
    fn an_added_dependency_never_closes_a_cycle() {
        let mut items = vec![item("a", "b"), item("b", ""), item("c", "")];
        add_dependency(&mut items, "b", "a");
        add_dependency(&mut items, "b", "c");
        assert_eq!(ready(items), "cba");
    }

    #[test]
    fn every_ready_item_of_a_random_list_comes_after_its_ready_prerequisites() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let count = random.usize(1..7);
            let items = (0..count).map(|number| {
                let after = (0..random.usize(..3)).map(|_| format!("{} ", random.usize(..count)));
                BacklogItem {
                    skip: number == 5,
                    ..item(&number.to_string(), &String::from_iter(after))
                }
            });
            let ordered = order_by_dependencies(items.collect());
            assert_eq!(ordered.len(), count);
            for (place, item) in ordered.iter().enumerate().filter(|(_, item)| !item.skip) {
                let is_before =
                    |id: &ItemId| ordered[..place].iter().any(|it| it.id == *id && !it.skip);
                assert!(item.after.iter().all(is_before));
            }
        }
    }
}
