//! Works out the most agent calls that a run can make.
//!
//! Without the edges that a `max` bounds, a checked workflow has no cycle. Call a path that takes
//! no such edge a walk. A run is then one walk from the start, plus one more walk for each use of a
//! `max`, and no walk costs more than the most expensive one.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::bound::CallBound;
use super::graph::{START, StateEdge, StateGraph};
use super::program::{CheckedWorkflow, Program};
use crate::language::definition::{EachOptions, Node, State, StateKind, ValueType};
use crate::util::json::Json;
use crate::util::text;

/// A called workflow's bound with more terms than this is replaced by one variable. More terms
/// would tell a reader nothing, and could take very long to multiply.
const MAX_TERMS: usize = 12;

/// Returns an upper bound on the run's `agent` and `judge` steps.
///
/// `evaluate` returns the value of a template of the root workflow, if that is already known.
pub fn most_agent_calls(program: &Program, evaluate: &dyn Fn(&Node) -> Option<Json>) -> CallBound {
    let mut counter = CallCounter {
        program,
        evaluate,
        workflow_costs: HashMap::new(),
    };
    counter.workflow_cost(program.root())
}

/// Works out costs, where the cost of something is the most agent calls that it can make.
struct CallCounter<'a> {
    program: &'a Program,
    evaluate: &'a dyn Fn(&Node) -> Option<Json>,
    /// The costs that have been worked out, by workflow key.
    workflow_costs: HashMap<&'a str, CallBound>,
}

impl<'a> CallCounter<'a> {
    fn workflow_cost(&mut self, checked: &'a CheckedWorkflow) -> CallBound {
        if let Some(cost) = self.workflow_costs.get(checked.key.as_str()) {
            return cost.clone();
        }
        let mut state_costs = Vec::new();
        for state in &checked.workflow.states {
            let max = state.max.as_ref();
            state_costs.push(StateCost {
                per_visit: self.visit_cost(checked, state),
                max_visits: max.map(|max| self.count(checked, state, max, "max")),
            });
        }
        let graph = StateGraph::new(&checked.workflow);
        let mut final_cost = CallBound::default();
        for (state, cost) in graph.states.iter().zip(&state_costs) {
            if state.is_final {
                final_cost = final_cost.plus(&cost.per_visit);
            }
        }
        let cost = CostGraph::new(&graph, state_costs)
            .run_cost()
            .plus(&final_cost);
        self.workflow_costs.insert(&checked.key, cost.clone());
        cost
    }

    fn visit_cost(&mut self, checked: &'a CheckedWorkflow, state: &State) -> CallBound {
        let each = match &state.kind {
            StateKind::Call { each, .. } => each,
            _ => {
                let calls = state
                    .and_members()
                    .filter(|state| state.kind.role().is_some());
                return CallBound::constant(calls.count() as u64);
            }
        };
        let mut cost = CallBound::default();
        for name in state.kind.called_workflows() {
            let callee = self.program.callee(checked, &name.value);
            cost = cost.plus(&self.workflow_cost(callee));
        }
        if cost.term_count() > MAX_TERMS {
            cost = self.variable(checked, state, "calls");
        }
        let Some(each) = each else {
            return cost;
        };
        let tries = match &each.tries {
            Some(tries) => self.count(checked, state, tries, "tries"),
            None => CallBound::constant(1),
        };
        let items = self.item_count(checked, state, each);
        cost.times(&items).times(&tries)
    }

    fn item_count(
        &self,
        checked: &CheckedWorkflow,
        state: &State,
        each: &EachOptions,
    ) -> CallBound {
        match self.known_value(checked, &each.items, ValueType::List) {
            Some(Json::Array(items)) => CallBound::constant(items.len() as u64),
            _ => self.variable(checked, state, "items"),
        }
    }

    /// Returns `node`, the value of the state's `max` or `tries`, as a number or a variable.
    fn count(&self, checked: &CheckedWorkflow, state: &State, node: &Node, key: &str) -> CallBound {
        let value = self.known_value(checked, node, ValueType::Int);
        if let Some(number) = value.and_then(|value| value.as_u64()) {
            // A `max` is not evaluated before the first entry, so that entry is never refused.
            return CallBound::constant(number.max(1));
        }
        match input_path(node) {
            Some(input) if self.is_root(checked) => CallBound::variable(input.to_owned()),
            _ => self.variable(checked, state, key),
        }
    }

    fn known_value(
        &self,
        checked: &CheckedWorkflow,
        node: &Node,
        value_type: ValueType,
    ) -> Option<Json> {
        let value = match node.literal_value() {
            Some(value) => value,
            None if self.is_root(checked) => (self.evaluate)(node)?,
            None => return None,
        };
        value_type.coerce(value).ok()
    }

    /// Returns a variable such as `max(fix)`, or `max(task.fix)` for a state of a called workflow.
    fn variable(&self, checked: &CheckedWorkflow, state: &State, quantity: &str) -> CallBound {
        let state = &state.name.value;
        CallBound::variable(if self.is_root(checked) {
            format!("{quantity}({state})")
        } else {
            format!("{quantity}({}.{state})", checked.workflow.name)
        })
    }

    fn is_root(&self, checked: &CheckedWorkflow) -> bool {
        checked.key == self.program.root().key
    }
}

/// Returns `inputs.NAME` if the node is `{{ inputs.NAME }}`. It is used only to name a variable.
fn input_path(node: &Node) -> Option<&str> {
    let path = node.as_text()?.trim_matches(['{', '}', ' ']);
    let name = path.strip_prefix("inputs.")?;
    text::is_identifier(name).then_some(path)
}

struct StateCost {
    per_visit: CallBound,
    max_visits: Option<CallBound>,
}

/// One workflow's states with their costs, grouped into strongly connected components.
///
/// A component is a set of states that can all reach each other. A run never returns to a component
/// that it has left.
struct CostGraph<'a> {
    graph: &'a StateGraph<'a>,
    state_costs: Vec<StateCost>,
    /// For each state, the edges from it to other states or itself.
    outgoing: Vec<Vec<&'a StateEdge>>,
    /// The states of each component. A component comes after all those that it leads to.
    components: Vec<Vec<usize>>,
    /// For each state, the index of its component.
    component_of: Vec<usize>,
}

impl<'a> CostGraph<'a> {
    fn new(graph: &'a StateGraph, state_costs: Vec<StateCost>) -> Self {
        let mut outgoing = vec![Vec::new(); state_costs.len()];
        for edge in graph.edges.iter().filter(|edge| edge.to != graph.done()) {
            outgoing[edge.from].push(edge);
        }
        let components = find_components(&outgoing, |_| true);
        let mut component_of = vec![0; state_costs.len()];
        for (component, members) in components.iter().enumerate() {
            for &node in members {
                component_of[node] = component;
            }
        }
        Self {
            graph,
            state_costs,
            outgoing,
            components,
            component_of,
        }
    }

    fn run_cost(&self) -> CallBound {
        let walk_costs = self.walk_costs();
        // For each component, the cost of it and all that follows it, except the walk into it.
        let mut remaining_costs: Vec<CallBound> = Vec::new();
        let cost_from = |node: usize, remaining_costs: &[CallBound]| {
            let remaining = &remaining_costs[self.component_of[node]];
            walk_costs[node].clone().plus(remaining)
        };
        for members in &self.components {
            let mut after_leaving = CallBound::default();
            for edge in self.edges_from(members) {
                if !self.stays_in_component(edge) {
                    after_leaving = after_leaving.max(&cost_from(edge.to, &remaining_costs));
                }
            }
            let inside = self.cost_of_bounded_visits(members, &walk_costs);
            remaining_costs.push(after_leaving.plus(&inside));
        }
        cost_from(START, &remaining_costs)
    }

    /// Returns, for each state, the cost of the most expensive walk from it within its component.
    ///
    /// Visits to states that have a `max` are left out, since `cost_of_bounded_visits` counts them.
    fn walk_costs(&self) -> Vec<CallBound> {
        let is_unbounded = |edge: &StateEdge| !self.graph.is_bounded(edge);
        let mut walk_costs = vec![CallBound::default(); self.state_costs.len()];
        // These edges have no cycle, so this order has each state after all those that it leads to.
        for node in find_components(&self.outgoing, is_unbounded).concat() {
            let mut cost = self.next_walk_cost(node, &walk_costs, is_unbounded);
            let state = &self.state_costs[node];
            if state.max_visits.is_none() {
                cost = cost.plus(&state.per_visit);
            }
            walk_costs[node] = cost;
        }
        walk_costs
    }

    /// Returns the cost of all visits to a component's states that have a `max`, each with the walk
    /// that follows it.
    fn cost_of_bounded_visits(&self, members: &[usize], walk_costs: &[CallBound]) -> CallBound {
        let is_bounded = |edge: &StateEdge| self.graph.is_bounded(edge);
        let has_cycle = self
            .edges_from(members)
            .any(|edge| self.stays_in_component(edge));
        let mut total = CallBound::default();
        for &node in members {
            let state = &self.state_costs[node];
            let Some(max_visits) = &state.max_visits else {
                continue;
            };
            let next_walk = self.next_walk_cost(node, walk_costs, is_bounded);
            let mut cost = next_walk.plus(&state.per_visit);
            if has_cycle {
                cost = cost.times(max_visits);
            }
            total = total.plus(&cost);
        }
        total
    }

    /// Returns the highest cost of a walk in the same component that `node` leads to, by an edge
    /// that `includes` accepts.
    fn next_walk_cost(
        &self,
        node: usize,
        walk_costs: &[CallBound],
        includes: impl Fn(&StateEdge) -> bool,
    ) -> CallBound {
        self.outgoing[node]
            .iter()
            .filter(|edge| self.stays_in_component(edge) && includes(edge))
            .map(|edge| &walk_costs[edge.to])
            .fold(CallBound::default(), CallBound::max)
    }

    fn edges_from(&self, nodes: &[usize]) -> impl Iterator<Item = &'a StateEdge> {
        nodes.iter().flat_map(|&node| &self.outgoing[node]).copied()
    }

    fn stays_in_component(&self, edge: &StateEdge) -> bool {
        self.component_of[edge.from] == self.component_of[edge.to]
    }
}

/// Returns the strongly connected components of the edges that `includes` accepts. A component
/// comes after all those that it leads to.
fn find_components(
    outgoing: &[Vec<&StateEdge>],
    includes: impl Fn(&StateEdge) -> bool,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = outgoing.iter().map(|_| graph.add_node(())).collect();
    for edge in outgoing.iter().flatten().filter(|edge| includes(edge)) {
        graph.add_edge(nodes[edge.from], nodes[edge.to], ());
    }
    kosaraju_scc(&graph)
        .into_iter()
        .map(|component| component.into_iter().map(|node| node.index()).collect())
        .collect()
}
