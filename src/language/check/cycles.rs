//! Every cycle passes a state with `max`, so every run ends.

use std::collections::{HashMap, HashSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::graph::{Edge, Graph};
use crate::language::definition::{Diagnostic, DiagnosticCode, Outcome};

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let unbounded = graph.edges.iter().filter(|edge| !graph.is_bounded(edge));
    let free = DiGraph::<(), (), usize>::from_edges(unbounded.map(|edge| (edge.from, edge.to)));
    let tangles = kosaraju_scc(&free)
        .into_iter()
        .filter(|nodes| nodes.len() > 1 || free.contains_edge(nodes[0], nodes[0]));
    tangles
        .map(|nodes| {
            report(
                graph,
                &shortest_cycle(graph, nodes.iter().map(|node| node.index()).collect()),
            )
        })
        .collect()
}

/// From the first of these states back to it.
fn shortest_cycle<'g>(graph: &'g Graph, nodes: HashSet<usize>) -> Vec<&'g Edge> {
    let start = nodes.iter().copied().min().unwrap_or_default();
    let (mut onward, mut pending) = (HashMap::new(), VecDeque::from([start]));
    while let Some(node) = pending.pop_front().filter(|_| !onward.contains_key(&start)) {
        for edge in graph.incoming[node].iter().map(|edge| &graph.edges[*edge]) {
            if nodes.contains(&edge.from)
                && !graph.is_bounded(edge)
                && !onward.contains_key(&edge.from)
            {
                onward.insert(edge.from, edge);
                pending.push_back(edge.from);
            }
        }
    }
    std::iter::successors(onward.get(&start), |edge| {
        onward.get(&edge.to).filter(|_| edge.to != start)
    })
    .copied()
    .collect()
}

fn report(graph: &Graph, cycle: &[&Edge]) -> Diagnostic {
    let start = cycle[0].from;
    let hint = if cycle.iter().any(|edge| edge.outcome == Outcome::Exhausted) {
        "a state's `max` does not bound its own `exhausted` route: lead that out of the cycle, or through another state with a `max`".into()
    } else {
        format!(
            "give one of them a `max`, as in `max: 3` on `{}`",
            graph.name(start)
        )
    };
    let path = graph.spell(cycle.iter().copied(), start);
    Diagnostic::new(
        DiagnosticCode::EndlessCycle,
        graph.states[start].span(),
        format!("this cycle could go on for ever: {path}"),
        hint,
    )
}
