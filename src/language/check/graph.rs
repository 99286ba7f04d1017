//! A workflow as a directed graph, for the checks that follow paths through it.

use std::collections::{HashMap, VecDeque};

use super::routing::{OutcomeRoute, routes_from};
use crate::language::definition::{Ending, Outcome, RouteTarget, State, Workflow};

/// The node of the state that a workflow starts in.
pub(super) const START: usize = 0;

/// A route between two nodes of a [`StateGraph`].
pub(super) struct StateEdge {
    pub from: usize,
    pub outcome: Outcome,
    pub to: usize,
}

/// Every route that a run could take from the start, whatever the guards say.
///
/// A state's node is its position in the workflow. One more node, [`StateGraph::done`], stands for
/// the ending `done`. The other endings need no evidence, so the routes to them are left out.
pub(super) struct StateGraph<'a> {
    pub states: &'a [State],
    /// The edges out of the states that can be reached.
    pub edges: Vec<StateEdge>,
    /// For each node, the indexes of the edges into it.
    incoming: Vec<Vec<usize>>,
    /// For each node, the index of the last edge of a shortest path to it from the start.
    reached_by: Vec<Option<usize>>,
}

impl<'a> StateGraph<'a> {
    /// Builds the graph by a breadth-first search. Every route must name a state that exists.
    pub fn new(workflow: &'a Workflow) -> Self {
        let positions: HashMap<&str, usize> = workflow.state_names().zip(0..).collect();
        let node_count = workflow.states.len() + 1;
        let mut graph = Self {
            states: &workflow.states,
            edges: Vec::new(),
            incoming: vec![Vec::new(); node_count],
            reached_by: vec![None; node_count],
        };
        let mut pending = VecDeque::from([START]);
        while let Some(from) = pending.pop_front() {
            if from == graph.done() {
                continue;
            }
            for OutcomeRoute { outcome, to, .. } in routes_from(workflow, from) {
                let to = match to {
                    RouteTarget::State(name) => positions[name.as_str()],
                    RouteTarget::End(Ending::Done) => graph.done(),
                    RouteTarget::End(_) => continue,
                };
                let edge_index = graph.edges.len();
                if !graph.is_reachable(to) {
                    graph.reached_by[to] = Some(edge_index);
                    pending.push_back(to);
                }
                graph.incoming[to].push(edge_index);
                graph.edges.push(StateEdge { from, outcome, to });
            }
        }
        graph
    }

    /// Returns the node of the ending `done`.
    pub fn done(&self) -> usize {
        self.states.len()
    }

    pub fn name(&self, node: usize) -> &str {
        self.states
            .get(node)
            .map_or("done", |state| &state.name.value)
    }

    pub fn is_reachable(&self, node: usize) -> bool {
        node == START || self.reached_by[node].is_some()
    }

    pub fn edges_into(&self, node: usize) -> impl Iterator<Item = &StateEdge> {
        self.incoming[node].iter().map(|&index| &self.edges[index])
    }

    /// Returns whether a `max` limits how often this edge is taken.
    ///
    /// A state's `max` bounds every edge out of it, except the one taken once the `max` is used up.
    pub fn is_bounded(&self, edge: &StateEdge) -> bool {
        self.states[edge.from].max.is_some() && edge.outcome != Outcome::Exhausted
    }

    /// Describes a path that ends at `end`, as in `work → test (fail) → work`.
    pub fn describe_path(&self, path: &[&StateEdge], end: usize) -> String {
        let mut parts = Vec::new();
        for edge in path {
            let name = self.name(edge.from);
            parts.push(match &edge.outcome {
                Outcome::Ok => name.to_owned(),
                outcome => format!("{name} ({outcome})"),
            });
        }
        parts.push(self.name(end).to_owned());
        parts.join(" → ")
    }

    /// Describes a shortest path from the start to where `path` begins, followed by `path`.
    pub fn describe_path_from_start(&self, path: &[&StateEdge], end: usize) -> String {
        let mut whole_path = Vec::new();
        let mut node = path.first().map_or(end, |edge| edge.from);
        while let Some(index) = self.reached_by[node] {
            let edge = &self.edges[index];
            whole_path.push(edge);
            node = edge.from;
        }
        whole_path.reverse();
        whole_path.extend(path);
        self.describe_path(&whole_path, end)
    }
}
