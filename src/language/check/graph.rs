//! Every transition that could happen, whatever the guards say.

use std::collections::{HashMap, VecDeque};

use super::routing::{Routing, possible_outcomes, routing};
use crate::language::definition::{
    Diagnostic, DiagnosticCode, Ending, Outcome, RouteTarget, State, Workflow,
};

pub struct Edge {
    pub from: usize,
    pub outcome: Outcome,
    /// A state's index, or `Graph::done`.
    pub to: usize,
}

/// The other endings need no evidence, so no edge leads to them.
pub struct Graph<'a> {
    pub states: &'a [State],
    pub edges: Vec<Edge>,
    /// For each node, the edges into it from states that can be reached.
    pub incoming: Vec<Vec<usize>>,
    /// For each node, the last edge of a shortest path from the start.
    arrival: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    pub fn of(workflow: &'a Workflow) -> Self {
        let states = &workflow.states;
        let index: HashMap<&str, usize> = states
            .iter()
            .enumerate()
            .map(|(index, state)| (state.name.value.as_str(), index))
            .collect();
        let nodes = states.len() + 1;
        let mut graph = Self {
            states,
            edges: Vec::new(),
            incoming: vec![Vec::new(); nodes],
            arrival: vec![None; nodes],
        };
        let mut pending = VecDeque::from([0]);
        while let Some(from) = pending.pop_front() {
            for outcome in states.get(from).map(possible_outcomes).unwrap_or_default() {
                let targets = match routing(workflow, from, &outcome) {
                    Routing::Written(routes) => {
                        routes.iter().map(|route| route.to.value.clone()).collect()
                    }
                    Routing::Default(target) => vec![target],
                    Routing::None => Vec::new(),
                };
                for target in targets {
                    let to = match target {
                        RouteTarget::State(name) => index[name.as_str()],
                        RouteTarget::End(Ending::Done) => graph.done(),
                        RouteTarget::End(_) => continue,
                    };
                    if !graph.is_reachable(to) {
                        graph.arrival[to] = Some(graph.edges.len());
                        pending.push_back(to);
                    }
                    graph.incoming[to].push(graph.edges.len());
                    graph.edges.push(Edge {
                        from,
                        outcome: outcome.clone(),
                        to,
                    });
                }
            }
        }
        graph
    }

    /// A `max` bounds every way out of its state except the one taken once it is used up.
    pub fn is_bounded(&self, edge: &Edge) -> bool {
        self.states[edge.from].max.is_some() && edge.outcome != Outcome::Exhausted
    }

    pub fn done(&self) -> usize {
        self.states.len()
    }

    fn is_reachable(&self, node: usize) -> bool {
        node == 0 || self.arrival[node].is_some()
    }

    pub fn name(&self, node: usize) -> &str {
        self.states
            .get(node)
            .map_or("done", |state| &state.name.value)
    }

    /// `edges` in words, after a shortest way from the start to where they begin.
    pub fn describe(&self, edges: &[usize], end: usize) -> String {
        let begin = edges.first().map_or(end, |edge| self.edges[*edge].from);
        let mut path: Vec<usize> = std::iter::successors(self.arrival[begin], |edge| {
            self.arrival[self.edges[*edge].from]
        })
        .collect();
        path.reverse();
        self.spell(path.iter().chain(edges).map(|edge| &self.edges[*edge]), end)
    }

    pub fn spell<'e>(&self, edges: impl Iterator<Item = &'e Edge>, end: usize) -> String {
        let step = |edge: &Edge| match edge {
            Edge {
                from,
                outcome: Outcome::Ok,
                ..
            } => self.name(*from).to_owned(),
            Edge { from, outcome, .. } => format!("{} ({outcome})", self.name(*from)),
        };
        edges
            .map(step)
            .chain([self.name(end).to_owned()])
            .collect::<Vec<_>>()
            .join(" → ")
    }

    pub fn unreachable(&self) -> Vec<Diagnostic> {
        let report = |index: usize| {
            let state = &self.states[index];
            Diagnostic::new(
                DiagnosticCode::Unreachable,
                state.span(),
                format!("nothing leads to `{}`", state.name.value),
                "route an outcome to it, or remove it",
            )
        };
        (0..self.states.len())
            .filter(|index| !self.is_reachable(*index))
            .map(report)
            .collect()
    }
}
