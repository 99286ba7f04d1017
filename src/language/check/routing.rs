//! Says which outcomes a state can have, and where each of them leads.
//!
//! The checker and the machine both use these functions, so they cannot disagree.

use crate::language::definition::{
    Action, Ending, Outcome, Route, RouteTarget, State, StateKind, Workflow,
};
use crate::util::text;

/// Where one outcome of a state leads.
pub enum Routing<'a> {
    /// The workflow gives these routes. They are tried in order, and the last has no guard.
    Written(&'a [Route]),
    /// The workflow gives no route, so the language's default applies.
    Default(RouteTarget),
    /// There is no route. An `error` is then left to a caller, and a choice fails the check. After
    /// the last state under `finally`, the workflow ends as it was decided before the first.
    None,
}

/// Returns where `outcome` leads from the state at `position`.
pub fn routing<'a>(workflow: &'a Workflow, position: usize, outcome: &Outcome) -> Routing<'a> {
    let state = &workflow.states[position];
    if let Some(routes) = state.routes_for(outcome) {
        return Routing::Written(routes);
    }
    let enter = |state: &State| Routing::Default(RouteTarget::State(state.name.value.clone()));
    let end = |ending| Routing::Default(RouteTarget::End(ending));
    let next = workflow.states.get(position + 1);
    if state.is_final {
        return next.map_or(Routing::None, enter);
    }
    let is_retried = matches!(state.kind, StateKind::Agent { .. }) && state.max.is_some();
    match outcome {
        Outcome::Ok => match next.filter(|next| !next.is_final) {
            Some(next) => enter(next),
            None => end(Ending::Done),
        },
        Outcome::Fail if is_retried => enter(state),
        Outcome::Fail => end(Ending::Failed),
        Outcome::Skipped => routing(workflow, position, &Outcome::Ok),
        Outcome::Stale => routing(workflow, position, &Outcome::Fail),
        Outcome::Exhausted | Outcome::Blocked => end(Ending::Blocked),
        Outcome::Error | Outcome::Choice(_) => Routing::None,
    }
}

/// One route that one outcome of a state can take.
pub(super) struct OutcomeRoute<'a> {
    pub outcome: Outcome,
    pub guard: Option<&'a str>,
    pub to: RouteTarget,
}

/// Returns every route out of the state at `position`, written or default, whatever the guards say.
pub(super) fn routes_from(workflow: &Workflow, position: usize) -> Vec<OutcomeRoute<'_>> {
    let mut all = Vec::new();
    for outcome in possible_outcomes(&workflow.states[position]) {
        match routing(workflow, position, &outcome) {
            Routing::Written(routes) => all.extend(routes.iter().map(|route| OutcomeRoute {
                outcome: outcome.clone(),
                guard: route.guard.as_ref().map(|guard| guard.value.as_str()),
                to: route.to.value.clone(),
            })),
            Routing::Default(to) => all.push(OutcomeRoute {
                outcome,
                guard: None,
                to,
            }),
            Routing::None => {}
        }
    }
    all
}

/// One way out of a state, as `loopcraft graph` draws it and `loopcraft test` counts it.
pub struct Transition<'a> {
    /// The position of the state in the workflow.
    pub from: usize,
    /// The outcomes that go this way. All but the first do so by default.
    pub outcomes: Vec<Outcome>,
    pub guard: Option<&'a str>,
    pub to: RouteTarget,
}

impl Transition<'_> {
    /// Returns the outcomes as one text.
    pub fn label(&self) -> String {
        text::list(self.outcomes.iter().map(Outcome::to_string), 8)
    }
}

/// Returns every way out of every state, whatever the guards say.
///
/// An outcome that has no written route shares the transition of an earlier outcome that goes the
/// same way.
pub fn transitions(workflow: &Workflow) -> Vec<Transition<'_>> {
    let mut all = Vec::new();
    for (from, state) in workflow.states.iter().enumerate() {
        let mut of_state: Vec<Transition> = Vec::new();
        for OutcomeRoute { outcome, guard, to } in routes_from(workflow, from) {
            if state.routes_for(&outcome).is_none()
                && let Some(shared) = of_state
                    .iter_mut()
                    .find(|earlier| earlier.guard == guard && earlier.to == to)
            {
                shared.outcomes.push(outcome);
                continue;
            }
            of_state.push(Transition {
                from,
                outcomes: vec![outcome],
                guard,
                to,
            });
        }
        all.extend(of_state);
    }
    all
}

/// Returns every outcome that a visit to `state` can have.
pub fn possible_outcomes(state: &State) -> Vec<Outcome> {
    let mut outcomes = outcomes_of_kind(state);
    let mut add = |outcome| {
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
    };
    if state.expect.is_some() {
        add(Outcome::Ok);
        add(Outcome::Fail);
    }
    let can_skip = action_of(state).is_some_and(|action| action.signature().can_skip);
    if state.guard.is_some() || can_skip {
        add(Outcome::Skipped);
    }
    let commits_now = matches!(
        state.kind,
        StateKind::Commit {
            is_deferred: false,
            ..
        }
    );
    if !state.requires.is_empty() || commits_now {
        add(Outcome::Stale);
    }
    if state.max.is_some() {
        add(Outcome::Exhausted);
    }
    add(Outcome::Error);
    outcomes
}

/// Returns the outcomes that follow from what the state does, apart from its other keys.
fn outcomes_of_kind(state: &State) -> Vec<Outcome> {
    match &state.kind {
        StateKind::Ask { is_open: true, .. } | StateKind::Set { .. } => vec![Outcome::Ok],
        StateKind::Ask { choices, .. } => choices
            .iter()
            .map(|choice| Outcome::from_choice(&choice.value))
            .collect(),
        StateKind::Use { .. } => match action_of(state) {
            // This action ends the run, so no route is taken after it.
            Some(action) if action.signature().refuses_run => Vec::new(),
            Some(action) if action.signature().always_fails => vec![Outcome::Fail],
            Some(action) if !action.signature().can_fail => vec![Outcome::Ok],
            _ => vec![Outcome::Ok, Outcome::Fail],
        },
        StateKind::Agent { .. } | StateKind::Call { .. } => {
            vec![Outcome::Ok, Outcome::Fail, Outcome::Blocked]
        }
        StateKind::Commit {
            is_deferred: true, ..
        } => vec![Outcome::Ok],
        StateKind::Run { .. }
        | StateKind::Judge(_)
        | StateKind::Together { .. }
        | StateKind::Commit { .. } => {
            vec![Outcome::Ok, Outcome::Fail]
        }
    }
}

/// Returns the action of a `use` state, or `None` for another kind of state or an unknown action.
pub(super) fn action_of(state: &State) -> Option<Action> {
    match &state.kind {
        StateKind::Use { action, .. } => action.value.parse().ok(),
        _ => None,
    }
}
