//! Checks that every cycle is bounded by a `max`, so that every run ends.

use std::collections::{HashMap, HashSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::graph::{StateEdge, StateGraph};
use crate::language::definition::{Diagnostic, DiagnosticCode, Outcome};

/// Reports one cycle for each strongly connected component of the edges that no `max` bounds.
pub(super) fn check(graph: &StateGraph) -> Vec<Diagnostic> {
    let unbounded_edges = graph
        .edges
        .iter()
        .filter(|edge| !graph.is_bounded(edge))
        .map(|edge| (edge.from, edge.to));
    let unbounded = DiGraph::<(), (), usize>::from_edges(unbounded_edges);
    let mut diagnostics = Vec::new();
    for component in kosaraju_scc(&unbounded) {
        let has_cycle = component.len() > 1 || unbounded.contains_edge(component[0], component[0]);
        if has_cycle {
            let nodes = component.iter().map(|node| node.index()).collect();
            diagnostics.push(endless_cycle(graph, &shortest_cycle(graph, &nodes)));
        }
    }
    diagnostics
}

/// Returns a shortest unbounded cycle through the state of `component` that is first in the file.
fn shortest_cycle<'g>(graph: &'g StateGraph, component: &HashSet<usize>) -> Vec<&'g StateEdge> {
    let start = component.iter().copied().min().unwrap_or_default();

    // A search backwards from `start` finds, for each node, the next edge on its way there.
    let mut next_edge = HashMap::new();
    let mut pending = VecDeque::from([start]);
    while !next_edge.contains_key(&start)
        && let Some(node) = pending.pop_front()
    {
        for edge in graph.edges_into(node) {
            if component.contains(&edge.from)
                && !graph.is_bounded(edge)
                && !next_edge.contains_key(&edge.from)
            {
                next_edge.insert(edge.from, edge);
                pending.push_back(edge.from);
            }
        }
    }

    let mut cycle = Vec::new();
    let mut node = start;
    while let Some(edge) = next_edge.remove(&node) {
        cycle.push(edge);
        node = edge.to;
    }
    cycle
}

fn endless_cycle(graph: &StateGraph, cycle: &[&StateEdge]) -> Diagnostic {
    let start = cycle[0].from;
    let hint = if cycle.iter().any(|edge| edge.outcome == Outcome::Exhausted) {
        "a state's `max` does not bound its own `exhausted` route: \
         lead that out of the cycle, or through another state with a `max`"
            .into()
    } else {
        let name = graph.name(start);
        format!("give one of them a `max`, as in `max: 3` on `{name}`")
    };
    let path = graph.describe_path(cycle, start);
    Diagnostic::new(
        DiagnosticCode::EndlessCycle,
        graph.states[start].span(),
        format!("this cycle could go on for ever: {path}"),
        hint,
    )
}
