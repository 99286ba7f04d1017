//! Every cycle passes a state with `max`, so every run ends.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::graph::Graph;
use crate::definition::{Code, Diagnostic, Outcome};
use crate::text;

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    // A `max` bounds every way out of its state except the one taken once it is used up.
    let unbounded =
        graph.edges.iter().filter(|edge| graph.states[edge.from].max.is_none() || edge.outcome == Outcome::Exhausted);
    let free = DiGraph::<(), (), usize>::from_edges(unbounded.map(|edge| (edge.from, edge.to)));
    let cycles =
        kosaraju_scc(&free).into_iter().filter(|nodes| nodes.len() > 1 || free.contains_edge(nodes[0], nodes[0]));
    let report = |mut nodes: Vec<usize>| {
        nodes.sort_unstable();
        let hint = match nodes.iter().find(|node| graph.states[**node].max.is_none()) {
            Some(node) if nodes.iter().all(|node| graph.states[*node].max.is_none()) => format!("give one of them a `max`, as in `max: 3` on `{}`", graph.name(*node)),
            _ => "a state's `max` does not bound its own `exhausted` route: lead that out of the cycle, or through another state with a `max`".into(),
        };
        let names = text::list(nodes.iter().map(|node| graph.name(*node)), 12);
        Diagnostic::new(
            Code::EndlessCycle,
            graph.states[nodes[0]].span(),
            format!("this cycle could go on for ever: {names}"),
            hint,
        )
    };
    cycles.map(|nodes| report(nodes.iter().map(|node| node.index()).collect())).collect()
}
