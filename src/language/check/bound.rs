//! The most agent calls that a run can make.
//!
//! Without the ways out that a `max` bounds, a checked workflow has no cycle. So a run is one walk from the start,
//! and one more for each use of a `max` that lies on a cycle; and no walk costs more than the dearest.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::graph::Graph;
use super::{CheckedWorkflow, Program};
use crate::language::definition::{Node, State, StateKind, ValueType};
use crate::util::json::Json;

/// More terms than this say nothing to a reader, and could take for ever to multiply.
const MOST_TERMS: usize = 12;

/// A sum of products of things that only the run knows. The empty product is the constant.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallBound(BTreeMap<Vec<String>, u64>);

impl CallBound {
    fn number(number: u64) -> Self {
        Self(
            [(Vec::new(), number)]
                .into_iter()
                .filter(|_| number > 0)
                .collect(),
        )
    }

    fn unknown(name: String) -> Self {
        Self([(vec![name], 1)].into())
    }

    pub fn as_number(&self) -> Option<u64> {
        self.0
            .keys()
            .all(Vec::is_empty)
            .then(|| self.0.values().sum())
    }

    fn merged(mut self, other: &Self, merge: fn(u64, u64) -> u64) -> Self {
        for (term, factor) in &other.0 {
            let own = self.0.entry(term.clone()).or_default();
            *own = merge(*own, *factor);
        }
        self
    }

    fn plus(self, other: &Self) -> Self {
        self.merged(other, u64::saturating_add)
    }

    /// No less than either.
    fn or(self, other: &Self) -> Self {
        self.merged(other, u64::max)
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self
            .0
            .iter()
            .flat_map(|one| other.0.iter().map(move |another| (one, another)));
        pairs.fold(Self::default(), |sum, ((one, first), (another, second))| {
            let mut term = [one.as_slice(), another].concat();
            term.sort();
            sum.plus(&Self([(term, first.saturating_mul(*second))].into()))
        })
    }
}

impl fmt::Display for CallBound {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let term = |(names, factor): (&Vec<String>, &u64)| {
            let factor = (*factor != 1 || names.is_empty()).then(|| factor.to_string());
            factor
                .into_iter()
                .chain(names.iter().cloned())
                .collect::<Vec<_>>()
                .join(" × ")
        };
        let terms: Vec<String> = self.0.iter().map(term).collect();
        formatter.write_str(&if terms.is_empty() {
            "0".into()
        } else {
            terms.join(" + ")
        })
    }
}

struct Counter<'a> {
    program: &'a Program,
    known: &'a dyn Fn(&Node) -> Option<Json>,
    counted: HashMap<&'a str, CallBound>,
}

/// Counts each `agent` and `judge` step once. `known` gives the templates of the run's own workflow that are settled.
pub fn agent_calls(program: &Program, known: &dyn Fn(&Node) -> Option<Json>) -> CallBound {
    Counter {
        program,
        known,
        counted: HashMap::new(),
    }
    .workflow(program.root())
}

impl<'a> Counter<'a> {
    fn is_root(&self, checked: &CheckedWorkflow) -> bool {
        checked.key == self.program.root().key
    }

    fn value(&self, checked: &CheckedWorkflow, node: &Node) -> Option<Json> {
        node.literal()
            .or_else(|| self.is_root(checked).then(|| (self.known)(node)).flatten())
    }

    fn name(&self, checked: &CheckedWorkflow, state: &State, key: &str) -> CallBound {
        let owner = if self.is_root(checked) {
            String::new()
        } else {
            format!("{}.", checked.workflow.name)
        };
        CallBound::unknown(format!("{key}({owner}{})", state.name.value))
    }

    /// A first entry is never refused for a `max` that has yet to be worked out, so a count is at least 1.
    fn count(&self, checked: &CheckedWorkflow, state: &State, node: &Node, key: &str) -> CallBound {
        let number = self
            .value(checked, node)
            .and_then(|value| ValueType::Int.coerce(value).ok()?.as_u64());
        let input = node
            .as_text()
            .map(|text| text.trim_matches(['{', '}', ' ']))
            .filter(|name| {
                self.is_root(checked)
                    && name
                        .strip_prefix("inputs.")
                        .is_some_and(crate::util::text::is_identifier)
            });
        match (number, input) {
            (Some(number), _) => CallBound::number(number.max(1)),
            (None, Some(input)) => CallBound::unknown(input.to_owned()),
            (None, None) => self.name(checked, state, key),
        }
    }

    /// Of one visit.
    fn cost(&mut self, checked: &'a CheckedWorkflow, state: &State) -> CallBound {
        let StateKind::Call { each, .. } = &state.kind else {
            return CallBound::number(state.kind.role().map_or(0, |_| 1));
        };
        let program = self.program;
        let callees = state
            .kind
            .calls()
            .into_iter()
            .map(|name| program.callee(checked, &name.value));
        let once = callees.fold(CallBound::default(), |sum, callee| {
            sum.plus(&self.workflow(callee))
        });
        let once = if once.0.len() > MOST_TERMS {
            self.name(checked, state, "calls")
        } else {
            once
        };
        let Some(each) = each else { return once };
        let listed = self
            .value(checked, &each.items)
            .and_then(|items| Some(ValueType::List.coerce(items).ok()?.as_array()?.len()));
        let items = listed.map_or_else(
            || self.name(checked, state, "items"),
            |count| CallBound::number(count as u64),
        );
        let tries = each.tries.as_ref().map_or(CallBound::number(1), |tries| {
            self.count(checked, state, tries, "tries")
        });
        once.times(&items).times(&tries)
    }

    fn workflow(&mut self, checked: &'a CheckedWorkflow) -> CallBound {
        if let Some(bound) = self.counted.get(checked.key.as_str()) {
            return bound.clone();
        }
        let graph = Graph::of(&checked.workflow);
        let costs: Vec<CallBound> = graph
            .states
            .iter()
            .map(|state| self.cost(checked, state))
            .collect();
        let caps = graph
            .states
            .iter()
            .map(|state| Some(self.count(checked, state, state.max.as_ref()?, "max")));
        let bound = dearest_run(&graph, &costs, &caps.collect::<Vec<_>>());
        self.counted.insert(&checked.key, bound.clone());
        bound
    }
}

fn dearest_run(graph: &Graph, costs: &[CallBound], caps: &[Option<CallBound>]) -> CallBound {
    let mut leaving = vec![Vec::new(); costs.len()];
    graph
        .edges
        .iter()
        .filter(|edge| edge.to != graph.done())
        .for_each(|edge| leaving[edge.from].push(edge));
    // Each lists a group of states after all that it leads to.
    let groups = |with_bounded: bool| -> Vec<Vec<usize>> {
        let mut shape = DiGraph::<(), (), usize>::default();
        let nodes: Vec<_> = costs.iter().map(|_| shape.add_node(())).collect();
        let edges = leaving
            .iter()
            .flatten()
            .filter(|edge| with_bounded || !graph.is_bounded(edge));
        shape.extend_with_edges(edges.map(|edge| (nodes[edge.from], nodes[edge.to])));
        kosaraju_scc(&shape)
            .into_iter()
            .map(|group| group.into_iter().map(|node| node.index()).collect())
            .collect()
    };
    let (loops, mut loop_of) = (groups(true), vec![0; costs.len()]);
    loops
        .iter()
        .enumerate()
        .for_each(|(number, members)| members.iter().for_each(|node| loop_of[*node] = number));

    // The dearest walk from each state that stays in its loop and spends no `max`.
    let mut walks = vec![CallBound::default(); costs.len()];
    let onward = |walks: &[CallBound], node: usize, is_bounded: bool| {
        let edges = leaving[node].iter().filter(|edge| {
            loop_of[edge.to] == loop_of[node] && graph.is_bounded(edge) == is_bounded
        });
        edges.fold(CallBound::default(), |dearest, edge| {
            dearest.or(&walks[edge.to])
        })
    };
    for node in groups(false).into_iter().flatten() {
        let walk = onward(&walks, node, false);
        walks[node] = if caps[node].is_some() {
            walk
        } else {
            walk.plus(&costs[node])
        };
    }

    // What each loop and all that follows it can cost, apart from the walk into it.
    let mut rest: Vec<CallBound> = Vec::new();
    for (number, members) in loops.iter().enumerate() {
        let edges = || members.iter().flat_map(|node| &leaving[*node]);
        let exits = edges().filter(|edge| loop_of[edge.to] != number);
        let mut sum = exits.fold(CallBound::default(), |dearest, edge| {
            dearest.or(&walks[edge.to].clone().plus(&rest[loop_of[edge.to]]))
        });
        let goes_round = edges().any(|edge| loop_of[edge.to] == number);
        for (node, cap) in members
            .iter()
            .filter_map(|node| Some((*node, caps[*node].as_ref()?)))
        {
            let round = onward(&walks, node, true).plus(&costs[node]);
            sum = sum.plus(&if goes_round { round.times(cap) } else { round });
        }
        rest.push(sum);
    }
    walks[0].clone().plus(&rest[loop_of[0]])
}
