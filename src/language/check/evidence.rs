//! Every path to a `requires` passes the required states after the last state that can edit.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use super::Subject;
use super::calls::called_from;
use super::graph::{Edge, Graph};
use crate::language::definition::{
    Action, Diagnostic, DiagnosticCode, Outcome, Requirement, State, StateKind,
};

pub fn check(subject: &Subject, graph: &Graph) -> Vec<Diagnostic> {
    let edits: Vec<bool> = graph
        .states
        .iter()
        .map(|state| can_edit(subject, state))
        .collect();
    let own = graph
        .states
        .iter()
        .enumerate()
        .map(|(node, state)| (node, &state.requires));
    let mut found = Vec::new();
    for (node, requirements) in own.chain([(graph.done(), &subject.workflow.requires)]) {
        for requirement in requirements {
            found.extend(path_without(subject, graph, &edits, node, requirement).map(|path| {
                let message = format!(
                    "`{}` can be reached without {requirement} having passed on the latest work",
                    graph.name(node)
                );
                let hint = format!("on the path {}; route it through the check", graph.describe(&path, node));
                Diagnostic::new(DiagnosticCode::MissingEvidence, requirement.any[0].span, message, hint)
            }));
        }
    }
    if subject.workflow.requires.is_empty() {
        found.extend(unchecked_done(subject, graph));
    }
    found
}

fn is_editing_agent(state: &State) -> bool {
    matches!(&state.kind, StateKind::Agent { access, .. } if access.readonly.as_ref().and_then(|node| node.literal()) != Some(true.into()))
}

fn can_edit(subject: &Subject, state: &State) -> bool {
    let callees = state
        .kind
        .calls()
        .into_iter()
        .filter_map(|name| subject.callee(&name.value));
    let mut reached = callees.flat_map(|(callee, _)| called_from(subject.loaded, callee));
    is_editing_agent(state)
        || reached.any(|key| {
            subject.loaded.workflows[key]
                .workflow
                .states
                .iter()
                .any(is_editing_agent)
        })
}

/// Whether the state may have been carried out before it left by this edge.
fn may_have_run(edge: &Edge) -> bool {
    !matches!(
        edge.outcome,
        Outcome::Skipped | Outcome::Exhausted | Outcome::Stale
    )
}

enum Back {
    /// Paths through this edge are fine.
    Satisfied,
    Violated,
    /// Look further back, remembering these marks.
    Undecided(u8),
}

/// Searches backwards from `goal` for a violation, and gives the edges from it to the goal.
fn search(
    graph: &Graph,
    goal: usize,
    start_violates: bool,
    judge: impl Fn(&Edge, u8) -> Back,
) -> Option<Vec<usize>> {
    type Place = (usize, u8);
    let mut onward: HashMap<Place, Option<(usize, Place)>> = HashMap::from([((goal, 0), None)]);
    let mut pending = VecDeque::from([(goal, 0)]);
    while let Some(place @ (node, marks)) = pending.pop_front() {
        let rest = |onward: &HashMap<_, _>| {
            std::iter::successors(onward[&place], |(_, next): &(usize, Place)| onward[next])
                .map(|(edge, _)| edge)
                .collect::<Vec<_>>()
        };
        if node == 0 && start_violates {
            return Some(rest(&onward));
        }
        for &edge in &graph.incoming[node] {
            match judge(&graph.edges[edge], marks) {
                Back::Satisfied => {}
                Back::Violated => return Some([vec![edge], rest(&onward)].concat()),
                Back::Undecided(marks) => {
                    if let Entry::Vacant(entry) = onward.entry((graph.edges[edge].from, marks)) {
                        pending.push_back(*entry.key());
                        entry.insert(Some((edge, place)));
                    }
                }
            }
        }
    }
    None
}

fn path_without(
    subject: &Subject,
    graph: &Graph,
    edits: &[bool],
    goal: usize,
    requirement: &Requirement,
) -> Option<Vec<usize>> {
    let members: Vec<usize> = requirement
        .any
        .iter()
        .map(|name| subject.index[name.value.as_str()])
        .collect();
    // A mark says that this alternative fails later on the path, which cancels an earlier pass.
    search(graph, goal, true, |edge, failed_later| {
        let mark = members
            .iter()
            .position(|member| *member == edge.from)
            .map_or(0, |position| 1 << position);
        match () {
            () if !may_have_run(edge) => Back::Undecided(failed_later),
            () if edge.outcome == Outcome::Ok && mark & !failed_later != 0 => Back::Satisfied,
            () if edits[edge.from] => Back::Violated,
            () => Back::Undecided(failed_later | mark),
        }
    })
}

fn unchecked_done(subject: &Subject, graph: &Graph) -> Option<Diagnostic> {
    let is_check = |state: &State| match &state.kind {
        StateKind::Run { .. } | StateKind::Judge { .. } | StateKind::Ask { .. } => true,
        StateKind::Use { action, .. } => action
            .value
            .parse()
            .is_ok_and(|action: Action| action.signature().can_fail),
        // One with an agent is warned about on its own.
        StateKind::Call { workflow, .. } => {
            subject.callee(&workflow.value).is_some_and(|(_, callee)| {
                callee.states.iter().any(|state| {
                    !matches!(state.kind, StateKind::Commit { .. } | StateKind::Set { .. })
                })
            })
        }
        StateKind::Agent { .. } | StateKind::Commit { .. } | StateKind::Set { .. } => false,
    };
    let path = search(graph, graph.done(), false, |edge, _| {
        match &graph.states[edge.from] {
            state if may_have_run(edge) && is_editing_agent(state) => Back::Violated,
            state
                if matches!(edge.outcome, Outcome::Ok | Outcome::Choice(_)) && is_check(state) =>
            {
                Back::Satisfied
            }
            _ => Back::Undecided(0),
        }
    })?;
    let agent = &graph.states[graph.edges[path[0]].from];
    let hint = format!(
        "on the path {}; add a `run` or `judge` state, and name it in a top-level `requires`",
        graph.describe(&path, graph.done())
    );
    Some(Diagnostic::new(
        DiagnosticCode::UncheckedDone,
        agent.span(),
        format!(
            "the run can end `done` on the word of `{}` alone",
            agent.name.value
        ),
        hint,
    ))
}
