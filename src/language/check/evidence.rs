//! Checks that on every path to a `requires`, the required states pass after the last edit.

use std::collections::{HashMap, VecDeque};

use super::graph::{START, StateEdge, StateGraph};
use super::routing::action_of;
use super::subject::WorkflowUnderCheck;
use crate::language::definition::{
    Diagnostic, DiagnosticCode, Outcome, Requirement, State, StateKind,
};
use crate::util::json::Json;

pub(super) fn check(subject: &WorkflowUnderCheck, graph: &StateGraph) -> Vec<Diagnostic> {
    let checker = RequirementChecker {
        graph,
        can_edit: graph
            .states
            .iter()
            .map(|state| can_edit(subject, state))
            .collect(),
    };
    let mut diagnostics = Vec::new();
    for (node, state) in graph.states.iter().enumerate() {
        for requirement in &state.requires {
            diagnostics.extend(checker.check(node, requirement));
        }
    }
    for requirement in &subject.workflow.requires {
        diagnostics.extend(checker.check(graph.done(), requirement));
    }
    if subject.workflow.requires.is_empty() {
        diagnostics.extend(warn_of_unchecked_done(subject, graph));
    }
    let states = graph.states.iter().zip(&checker.can_edit);
    let editing_finals = states.filter(|(state, can_edit)| state.is_final && **can_edit);
    diagnostics.extend(editing_finals.filter_map(|(state, _)| edit_after_checks(subject, state)));
    diagnostics
}

/// Reports a state under `finally` that can edit the work, unless it calls a workflow that checks
/// its own edits and this workflow requires nothing.
fn edit_after_checks(subject: &WorkflowUnderCheck, state: &State) -> Option<Diagnostic> {
    let code = if !subject.workflow.requires.is_empty() {
        DiagnosticCode::MissingEvidence
    } else if is_editing_agent(state) {
        DiagnosticCode::UncheckedDone
    } else {
        return None;
    };
    let message = format!(
        "`{}` can edit the work after its last check",
        state.name.value
    );
    let hint = "make its agents `readonly`, or move it to `states`";
    Some(Diagnostic::new(code, state.span(), message, hint))
}

/// Returns the states of `requirement` that run when `state` does, and whether one of them is sure
/// to have passed if `state` has.
fn alternatives_in(state: &State, requirement: &Requirement) -> (AlternativeSet, bool) {
    let bit_of = |state: &State| -> AlternativeSet {
        let mut names = requirement.alternatives.iter();
        let position = names.position(|name| name.value == state.name.value);
        position.map_or(0, |position| 1 << position)
    };
    let own = bit_of(state);
    let StateKind::Together { members, need } = &state.kind else {
        return (own, own != 0);
    };
    let of_members = members.iter().fold(0, |set, member| set | bit_of(member));
    // The members that are not required must be too few to make the state pass by themselves.
    let others = members.len() - of_members.count_ones() as usize;
    let is_sure = others < need.out_of(members.len()) && state.expect.is_none();
    (own | of_members, own != 0 || is_sure)
}

struct RequirementChecker<'a> {
    graph: &'a StateGraph<'a>,
    /// For each state, whether it can change the work.
    can_edit: Vec<bool>,
}

impl RequirementChecker<'_> {
    /// Reports a path on which `goal` is reached while `requirement` is not met.
    fn check(&self, goal: usize, requirement: &Requirement) -> Option<Diagnostic> {
        let classify = |edge: &StateEdge, failed_later: AlternativeSet| {
            if !may_have_run(edge) {
                return EdgeEffect::Undecided(failed_later);
            }
            let (this_state, proves) = alternatives_in(&self.graph.states[edge.from], requirement);
            // A pass does not count if the same state runs again later and does not pass.
            if edge.outcome == Outcome::Ok && proves && this_state & !failed_later != 0 {
                EdgeEffect::Satisfied
            } else if self.can_edit[edge.from] {
                EdgeEffect::Violated
            } else {
                EdgeEffect::Undecided(failed_later | this_state)
            }
        };
        let path = find_violation(self.graph, goal, AtStart::Violated, classify)?;

        let name = self.graph.name(goal);
        let path = self.graph.describe_path_from_start(&path, goal);
        Some(Diagnostic::new(
            DiagnosticCode::MissingEvidence,
            requirement.alternatives[0].span,
            format!(
                "`{name}` can be reached without {requirement} having passed on the latest work"
            ),
            format!("on the path {path}; route it through the check"),
        ))
    }
}

/// Warns if the workflow can end `done` with no check after an agent's last edit.
fn warn_of_unchecked_done(subject: &WorkflowUnderCheck, graph: &StateGraph) -> Option<Diagnostic> {
    let classify = |edge: &StateEdge, _| {
        let state = &graph.states[edge.from];
        let has_passed = matches!(edge.outcome, Outcome::Ok | Outcome::Choice(_));
        if may_have_run(edge) && is_editing_agent(state) {
            EdgeEffect::Violated
        } else if has_passed && is_check(subject, state) {
            EdgeEffect::Satisfied
        } else {
            EdgeEffect::Undecided(0)
        }
    };
    let path = find_violation(graph, graph.done(), AtStart::Satisfied, classify)?;

    let agent = &graph.states[path[0].from];
    let name = &agent.name.value;
    let path = graph.describe_path_from_start(&path, graph.done());
    Some(Diagnostic::new(
        DiagnosticCode::UncheckedDone,
        agent.span(),
        format!("the run can end `done` with nothing checking the work of `{name}`"),
        format!(
            "on the path {path}; add a `run` or `judge` state, \
             and name it in a top-level `requires`"
        ),
    ))
}

fn is_check(subject: &WorkflowUnderCheck, state: &State) -> bool {
    match &state.kind {
        StateKind::Run { .. }
        | StateKind::Judge(_)
        | StateKind::Together { .. }
        | StateKind::Ask { .. } => true,
        StateKind::Use { .. } => action_of(state).is_some_and(|action| action.signature().can_fail),
        // A called workflow with an unchecked agent gets a warning of its own.
        StateKind::Call { workflow, .. } => {
            let Some((_, callee)) = subject.callee(&workflow.value) else {
                return false;
            };
            callee.states.iter().any(|state| {
                !matches!(state.kind, StateKind::Commit { .. } | StateKind::Set { .. })
            })
        }
        StateKind::Agent { .. } | StateKind::Commit { .. } | StateKind::Set { .. } => false,
    }
}

/// Returns whether the state is an agent that is not certain to be `readonly`.
fn is_editing_agent(state: &State) -> bool {
    let StateKind::Agent { access, .. } = &state.kind else {
        return false;
    };
    let readonly = access
        .readonly
        .as_ref()
        .and_then(|node| node.literal_value());
    readonly != Some(Json::Bool(true))
}

/// Returns whether the state is an agent that edits, or calls a workflow that can lead to one.
fn can_edit(subject: &WorkflowUnderCheck, state: &State) -> bool {
    if is_editing_agent(state) {
        return true;
    }
    let loaded = subject.loaded;
    let calls = state.kind.called_workflows();
    calls
        .iter()
        .filter_map(|name| subject.callee(&name.value))
        .flat_map(|(key, _)| loaded.reachable_workflows(key))
        .flat_map(|key| &loaded.workflows[key].workflow.states)
        .any(is_editing_agent)
}

/// Returns whether the state may have been carried out before the run left it by this edge.
fn may_have_run(edge: &StateEdge) -> bool {
    !matches!(
        edge.outcome,
        Outcome::Skipped | Outcome::Exhausted | Outcome::Stale
    )
}

/// A set of a requirement's states, with one bit for each. An `any` lists at most eight.
type AlternativeSet = u8;

/// What an edge means for the paths that take it on their way to the goal.
enum EdgeEffect {
    /// These paths are fine, whatever came before the edge.
    Satisfied,
    /// These paths break the rule, whatever came before the edge.
    Violated,
    /// It depends on what came before. The set holds the states that have failed from here on.
    Undecided(AlternativeSet),
}

/// What it means when a path is still undecided at the start of the workflow.
#[derive(PartialEq)]
enum AtStart {
    Satisfied,
    Violated,
}

/// A point that the backward search has reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SearchPoint {
    node: usize,
    failed_later: AlternativeSet,
}

/// Searches backwards from `goal`, and returns a shortest path from a violation to the goal.
fn find_violation<'g>(
    graph: &'g StateGraph,
    goal: usize,
    at_start: AtStart,
    classify: impl Fn(&StateEdge, AlternativeSet) -> EdgeEffect,
) -> Option<Vec<&'g StateEdge>> {
    let goal = SearchPoint {
        node: goal,
        failed_later: 0,
    };
    let mut next_steps = NextSteps::new();
    let mut pending = VecDeque::from([goal]);
    while let Some(point) = pending.pop_front() {
        if point.node == START && at_start == AtStart::Violated {
            return Some(path_to_goal(&next_steps, point));
        }
        for edge in graph.edges_into(point.node) {
            match classify(edge, point.failed_later) {
                EdgeEffect::Satisfied => {}
                EdgeEffect::Violated => {
                    let mut path = vec![edge];
                    path.extend(path_to_goal(&next_steps, point));
                    return Some(path);
                }
                EdgeEffect::Undecided(failed_later) => {
                    let earlier = SearchPoint {
                        node: edge.from,
                        failed_later,
                    };
                    if earlier != goal && !next_steps.contains_key(&earlier) {
                        next_steps.insert(earlier, (edge, point));
                        pending.push_back(earlier);
                    }
                }
            }
        }
    }
    None
}

/// For each point that was reached except the goal, the next edge and point on its way to the goal.
type NextSteps<'g> = HashMap<SearchPoint, (&'g StateEdge, SearchPoint)>;

fn path_to_goal<'g>(next_steps: &NextSteps<'g>, mut point: SearchPoint) -> Vec<&'g StateEdge> {
    let mut path = Vec::new();
    while let Some(&(edge, next)) = next_steps.get(&point) {
        path.push(edge);
        point = next;
    }
    path
}
