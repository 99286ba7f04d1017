//! A workflow's graph with its bookkeeping folded away, laid out in rows and columns.
//!
//! An arrow that only passes over a chain of other arrows is left out. A state keeps its column
//! down to the last state that it leads to, and arrows that go back use the gaps between the rows
//! and the left margin. So no line crosses a state.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde::Serialize;

use crate::language::check::transitions;
use crate::language::definition::{
    Outcome, RouteTarget, State, StateKind, StateKindName, Workflow,
};
use crate::util::text;

// These sizes are in pixels.
const BOX_WIDTH: usize = 132;
const BOX_HEIGHT: usize = 38;
const COLUMN_WIDTH: usize = 146;
const ROW_HEIGHT: usize = 64;
const LANE_WIDTH: usize = 8;
const PADDING: usize = 14;
/// A workflow that shows more states than this has no legible picture.
const MAX_NODES: usize = 200;

/// The shapes of the picture, for a template to draw.
#[derive(Serialize)]
pub struct FoldedGraph {
    width: usize,
    height: usize,
    box_width: usize,
    box_height: usize,
    nodes: Vec<GraphNode>,
    arrows: Vec<GraphArrow>,
    /// The number of states that are not shown.
    folded: usize,
}

#[derive(Serialize)]
struct GraphNode {
    name: String,
    title: String,
    caption: String,
    /// This state, and the folded ones that follow it in the file.
    stands_for: Vec<String>,
    is_optional: bool,
    x: usize,
    y: usize,
}

#[derive(Serialize)]
struct GraphArrow {
    /// SVG path data.
    path: String,
    /// The outcome that takes this way, unless that is the usual one.
    caption: String,
    x: usize,
    y: usize,
    is_back: bool,
}

/// For each shown state, the shown states that can come next, each with its outcome.
type Successors = Vec<BTreeMap<usize, Outcome>>;

impl FoldedGraph {
    /// Returns `None` if there are no states to show, or too many.
    pub fn of(workflow: &Workflow) -> Option<Self> {
        let states = &workflow.states;
        let shown = Vec::from_iter((0..states.len()).filter(|place| is_shown(&states[*place])));
        if shown.is_empty() || shown.len() > MAX_NODES {
            return None;
        }
        let mut successors = find_successors(workflow, &shown);
        drop_shortcuts(&mut successors);
        let back_targets = BTreeSet::from_iter(
            arrows(&successors)
                .filter(|(from, to, _)| to <= from)
                .map(|(_, to, _)| to),
        );
        let left = PADDING + back_targets.len() * LANE_WIDTH;

        let mut nodes = Vec::new();
        for (node, (row, column)) in place_nodes(&successors).into_iter().enumerate() {
            let state = &states[shown[node]];
            let end = shown.get(node + 1).copied().unwrap_or(states.len());
            let following = states[shown[node]..end]
                .iter()
                .filter(|state| !state.is_final);
            nodes.push(GraphNode {
                name: state.name.value.clone(),
                title: text::truncate(&state.name.value, 17),
                caption: text::truncate(&short_caption(state), 21),
                stands_for: following.map(|state| state.name.value.clone()).collect(),
                is_optional: state.guard.is_some(),
                x: left + column * COLUMN_WIDTH,
                y: PADDING + row * ROW_HEIGHT,
            });
        }
        let arrows = arrows(&successors).map(|(from, to, outcome)| {
            let lane =
                (to <= from).then(|| PADDING / 2 + back_targets.range(..to).count() * LANE_WIDTH);
            GraphArrow::between(&nodes[from], &nodes[to], lane, outcome)
        });
        Some(Self {
            width: nodes.iter().map(|node| node.x).max()? + BOX_WIDTH + PADDING,
            height: nodes.iter().map(|node| node.y).max()? + BOX_HEIGHT + PADDING,
            box_width: BOX_WIDTH,
            box_height: BOX_HEIGHT,
            folded: states.len() - nodes.len(),
            arrows: arrows.collect(),
            nodes,
        })
    }
}

impl GraphArrow {
    /// An arrow that goes back has the x coordinate of its `lane`.
    fn between(from: &GraphNode, to: &GraphNode, lane: Option<usize>, outcome: Outcome) -> Self {
        let bottom = from.y + BOX_HEIGHT;
        let top = to.y;
        let head = "m-3 -5l3 5l3 -5";
        let (path, x, y) = match lane {
            Some(lane) => {
                let [start, end] = [from.x + 12, to.x + 12];
                let path = format!("M{start} {bottom}v7H{lane}V{}H{end}V{top}{head}", top - 10);
                (path, start + 4, bottom + 10)
            }
            None => {
                let [start, end] = [from.x + BOX_WIDTH / 2, to.x + BOX_WIDTH / 2];
                let path = format!("M{start} {bottom}V{}H{end}V{top}{head}", top - 13);
                (path, end + 6, top - 3)
            }
        };
        let caption = match outcome {
            Outcome::Ok | Outcome::Skipped => String::new(),
            other => other.to_string(),
        };
        Self {
            path,
            caption,
            x,
            y,
            is_back: lane.is_some(),
        }
    }
}

/// Bookkeeping is what only sets values, what the workflow hides with an empty label, and what
/// comes after the ending.
fn is_shown(state: &State) -> bool {
    let label = state.label.as_ref().and_then(|label| label.literal_value());
    match state.kind.name() {
        _ if state.is_final => false,
        StateKindName::Set => false,
        StateKindName::Use | StateKindName::Run => label.is_none_or(|label| label != ""),
        _ => true,
    }
}

/// Returns what the state does, and names a called file without its folder.
fn short_caption(state: &State) -> String {
    match &state.kind {
        StateKind::Call { workflow, each, .. } => {
            let name = Path::new(&workflow.value).file_stem().unwrap_or_default();
            let each = if each.is_some() { ", for each" } else { "" };
            format!("call {}{each}", name.display())
        }
        StateKind::Use { action, .. } => action.value.clone(),
        kind => kind.name().to_string(),
    }
}

fn arrows(successors: &Successors) -> impl Iterator<Item = (usize, usize, Outcome)> {
    let by_node = successors.iter().enumerate();
    by_node.flat_map(|(from, next)| {
        next.iter()
            .map(move |(to, outcome)| (from, *to, outcome.clone()))
    })
}

/// `shown` has the places of the shown states in the workflow.
fn find_successors(workflow: &Workflow, shown: &[usize]) -> Successors {
    let names = workflow
        .states
        .iter()
        .map(|state| state.name.value.as_str());
    let place_by_name: HashMap<&str, usize> = names.zip(0..).collect();
    let mut next = vec![Vec::new(); workflow.states.len()];
    for transition in transitions(workflow) {
        if let RouteTarget::State(name) = &transition.to {
            next[transition.from]
                .push((place_by_name[name.as_str()], transition.outcomes[0].clone()));
        }
    }
    let successors_of = |start: &usize| {
        let mut found = BTreeMap::new();
        let mut seen = BTreeSet::new();
        let mut pending = Vec::from_iter(next[*start].iter().rev().cloned());
        while let Some((place, outcome)) = pending.pop() {
            if let Ok(node) = shown.binary_search(&place) {
                found.entry(node).or_insert(outcome);
            } else if seen.insert(place) {
                pending.extend(next[place].iter().map(|(to, _)| (*to, outcome.clone())));
            }
        }
        found
    };
    shown.iter().map(successors_of).collect()
}

/// Removes each forward arrow whose target can also be reached through other states.
fn drop_shortcuts(successors: &mut Successors) {
    let mut reachable = vec![BTreeSet::new(); successors.len()];
    for from in (0..successors.len()).rev() {
        let mut reached = BTreeSet::new();
        successors[from].retain(|to, _| {
            let is_new = *to <= from || !reached.contains(to);
            if *to > from {
                reached.insert(*to);
                reached.extend(&reachable[*to]);
            }
            is_new
        });
        reachable[from] = reached;
    }
}

/// Returns the row and the column of each node.
fn place_nodes(successors: &Successors) -> Vec<(usize, usize)> {
    let mut rows = vec![0; successors.len()];
    for (from, to, _) in arrows(successors).filter(|(from, to, _)| to > from) {
        rows[to] = rows[to].max(rows[from] + 1);
    }
    let mut order = Vec::from_iter(0..successors.len());
    order.sort_by_key(|node| rows[*node]);
    let mut columns = vec![0; successors.len()];
    let mut first_free_row: Vec<usize> = Vec::new();
    for node in order {
        let parent = (0..node).find(|parent| successors[*parent].contains_key(&node));
        let candidates = parent.map(|parent| columns[parent]).into_iter();
        let free = candidates
            .chain(0..first_free_row.len())
            .find(|column| first_free_row[*column] <= rows[node]);
        let column = free.unwrap_or(first_free_row.len());
        first_free_row.resize(first_free_row.len().max(column + 1), 0);
        let later = successors[node].range(node + 1..).map(|(to, _)| rows[*to]);
        first_free_row[column] = later.max().unwrap_or(rows[node] + 1);
        columns[node] = column;
    }
    rows.into_iter().zip(columns).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(next: &[&[usize]]) -> Successors {
        let with_outcome =
            |targets: &&[usize]| targets.iter().map(|to| (*to, Outcome::Ok)).collect();
        next.iter().map(with_outcome).collect()
    }

    #[test]
    fn a_shortcut_is_dropped_and_a_way_back_is_kept() {
        let mut successors = graph(&[&[1, 2], &[2], &[0]]);
        drop_shortcuts(&mut successors);
        assert_eq!(successors, graph(&[&[1], &[2], &[0]]));
    }

    #[test]
    fn no_state_stands_in_the_way_of_a_long_arrow() {
        let places = place_nodes(&graph(&[&[1, 2], &[4], &[3], &[4], &[]]));
        assert_eq!(places, [(0, 0), (1, 0), (1, 1), (2, 1), (3, 0)]);
    }
}
