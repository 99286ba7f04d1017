//! Works out which items of a list wait for which others.

use std::collections::HashMap;

use crate::util::json::{self, Json};
use crate::util::text;

/// Returns the name by which other items refer to an item: its field `id`, or else the item itself.
pub fn item_id(item: &Json) -> String {
    json::to_text(item.get("id").unwrap_or(item))
}

/// Turns the ids in `after`, which has an entry for each of `ids`, into places in the list.
///
/// The error names an id that is repeated or unknown, or the items that wait for each other.
pub fn resolve_dependencies(
    ids: &[String],
    after: &[Vec<String>],
) -> Result<Vec<Vec<usize>>, String> {
    let mut places = HashMap::new();
    for (place, id) in ids.iter().enumerate() {
        if places.insert(id.as_str(), place).is_some() {
            return Err(format!(
                "two items have the id `{}`",
                text::subject_line(id)
            ));
        }
    }
    let mut dependencies = Vec::new();
    for (id, awaited) in ids.iter().zip(after) {
        let place_of = |other: &String| {
            let unknown = || format!("`{id}` waits for `{other}`, and no item has that id");
            places.get(other.as_str()).copied().ok_or_else(unknown)
        };
        dependencies.push(awaited.iter().map(place_of).collect::<Result<_, _>>()?);
    }
    match find_cycle(&dependencies) {
        None => Ok(dependencies),
        Some(cycle) => {
            let names: Vec<&str> = cycle.iter().map(|place| ids[*place].as_str()).collect();
            Err(format!(
                "these items wait for each other: {}",
                names.join(" → ")
            ))
        }
    }
}

/// Returns the places of the items, each after those that it waits for. An item that is in a cycle,
/// or that waits for one, is left out.
pub fn dependency_order(dependencies: &[Vec<usize>]) -> Vec<usize> {
    let mut unmet: Vec<usize> = dependencies.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); dependencies.len()];
    for (place, awaited) in dependencies.iter().enumerate() {
        for other in awaited {
            dependents[*other].push(place);
        }
    }
    let mut order: Vec<usize> = (0..unmet.len())
        .filter(|place| unmet[*place] == 0)
        .collect();
    let mut next = 0;
    while let Some(&done) = order.get(next) {
        for &dependent in &dependents[done] {
            unmet[dependent] -= 1;
            if unmet[dependent] == 0 {
                order.push(dependent);
            }
        }
        next += 1;
    }
    order
}

/// Returns a cycle, with its first item repeated at its end.
fn find_cycle(dependencies: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut is_stuck = vec![true; dependencies.len()];
    for place in dependency_order(dependencies) {
        is_stuck[place] = false;
    }
    // Every stuck item waits for another, so following them must come back to one.
    let mut path = vec![is_stuck.iter().position(|is_stuck| *is_stuck)?];
    loop {
        let next = *dependencies[*path.last()?]
            .iter()
            .find(|place| is_stuck[**place])?;
        let earlier = path.iter().position(|place| *place == next);
        path.push(next);
        if let Some(start) = earlier {
            return Some(path.split_off(start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(items: &[(&str, &str)]) -> Result<Vec<Vec<usize>>, String> {
        let ids: Vec<String> = items.iter().map(|(id, _)| id.to_string()).collect();
        let words = |after: &str| after.split_whitespace().map(str::to_owned).collect();
        let after: Vec<Vec<String>> = items.iter().map(|(_, after)| words(after)).collect();
        resolve_dependencies(&ids, &after)
    }

    #[test]
    fn a_cycle_is_named_without_the_items_that_only_wait_for_it() {
        let error = resolve(&[("a", "b"), ("b", "d c"), ("c", "b"), ("d", "")]).unwrap_err();
        assert_eq!(error, "these items wait for each other: b → c → b");
    }

    #[test]
    fn an_unknown_or_repeated_id_is_named() {
        let unknown = resolve(&[("a", "z")]).unwrap_err();
        assert_eq!(unknown, "`a` waits for `z`, and no item has that id");
        let repeated = resolve(&[("a", ""), ("a", "")]).unwrap_err();
        assert_eq!(repeated, "two items have the id `a`");
    }

    #[test]
    fn a_random_list_has_either_a_whole_order_or_a_real_cycle() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let count = random.usize(1..7);
            let mut awaited = || {
                (0..random.usize(..3))
                    .map(|_| random.usize(..count))
                    .collect()
            };
            let dependencies: Vec<Vec<usize>> = (0..count).map(|_| awaited()).collect();
            let order = dependency_order(&dependencies);
            for (index, place) in order.iter().enumerate() {
                assert!(
                    dependencies[*place]
                        .iter()
                        .all(|it| order[..index].contains(it))
                );
            }
            let cycle = find_cycle(&dependencies).unwrap_or_default();
            assert_eq!(cycle.is_empty(), order.len() == count);
            assert_eq!(cycle.first(), cycle.last());
            assert!(
                cycle
                    .windows(2)
                    .all(|pair| dependencies[pair[0]].contains(&pair[1]))
            );
        }
    }
}
