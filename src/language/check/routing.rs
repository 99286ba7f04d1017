//! Which outcomes a state can have, and where each leads. The checker and the machine share this one reading.

use crate::language::definition::{
    Action, Ending, Outcome, Route, RouteTarget, State, StateKind, Workflow,
};

pub enum Routing<'a> {
    /// Tried in order; the last has no guard.
    Written(&'a [Route]),
    Default(RouteTarget),
    /// An `error` that is left to a caller, or a choice that the checker will refuse.
    None,
}

pub fn routing<'a>(workflow: &'a Workflow, index: usize, outcome: &Outcome) -> Routing<'a> {
    let state = &workflow.states[index];
    if let Some(routes) = state.routes(outcome) {
        return Routing::Written(routes);
    }
    let enter = |state: &State| RouteTarget::State(state.name.value.clone());
    Routing::Default(match outcome {
        Outcome::Ok => workflow
            .states
            .get(index + 1)
            .map_or(RouteTarget::End(Ending::Done), enter),
        Outcome::Fail if matches!(state.kind, StateKind::Agent { .. }) && state.max.is_some() => {
            enter(state)
        }
        Outcome::Fail => RouteTarget::End(Ending::Failed),
        Outcome::Skipped => return routing(workflow, index, &Outcome::Ok),
        Outcome::Stale => return routing(workflow, index, &Outcome::Fail),
        Outcome::Exhausted | Outcome::Blocked => RouteTarget::End(Ending::Blocked),
        Outcome::Error | Outcome::Choice(_) => return Routing::None,
    })
}

/// One way out of a state.
pub struct Transition<'a> {
    pub from: usize,
    /// Several, where the others only follow the first by default.
    pub outcomes: Vec<Outcome>,
    pub guard: Option<&'a str>,
    pub to: RouteTarget,
}

/// Every way out of every state, whatever the guards say.
pub fn transitions(workflow: &Workflow) -> Vec<Transition<'_>> {
    let mut all: Vec<Transition> = Vec::new();
    for (from, state) in workflow.states.iter().enumerate() {
        let first = all.len();
        for outcome in possible_outcomes(state) {
            let ways = match routing(workflow, from, &outcome) {
                Routing::Written(routes) => routes
                    .iter()
                    .map(|route| {
                        (
                            route.guard.as_ref().map(|guard| guard.value.as_str()),
                            route.to.value.clone(),
                        )
                    })
                    .collect(),
                Routing::Default(to) => vec![(None, to)],
                Routing::None => Vec::new(),
            };
            for (guard, to) in ways {
                match all[first..].iter_mut().find(|known| {
                    state.routes(&outcome).is_none() && (known.guard, &known.to) == (guard, &to)
                }) {
                    Some(known) => known.outcomes.push(outcome.clone()),
                    None => all.push(Transition {
                        from,
                        outcomes: vec![outcome.clone()],
                        guard,
                        to,
                    }),
                }
            }
        }
    }
    all
}

impl Transition<'_> {
    pub fn label(&self) -> String {
        crate::util::text::list(self.outcomes.iter().map(Outcome::to_string), 8)
    }
}

pub fn possible_outcomes(state: &State) -> Vec<Outcome> {
    let mut outcomes = match &state.kind {
        StateKind::Ask {
            choices,
            is_open: false,
            ..
        } => choices
            .iter()
            .map(|choice| Outcome::of_choice(&choice.value))
            .collect(),
        StateKind::Use { action, .. } if action.value.parse() == Ok(Action::Refuse) => Vec::new(),
        StateKind::Ask { is_open: true, .. } | StateKind::Set { .. } => vec![Outcome::Ok],
        StateKind::Use { action, .. }
            if action
                .value
                .parse()
                .is_ok_and(|action: Action| !action.signature().can_fail) =>
        {
            vec![Outcome::Ok]
        }
        StateKind::Agent { .. } | StateKind::Call { .. } => {
            vec![Outcome::Ok, Outcome::Fail, Outcome::Blocked]
        }
        _ => vec![Outcome::Ok, Outcome::Fail],
    };
    let can_skip = matches!(&state.kind, StateKind::Use { action, .. } if action.value.parse().is_ok_and(|action: Action| action.signature().can_skip));
    let conditional = [
        (state.expect.is_some(), Outcome::Ok),
        (state.expect.is_some(), Outcome::Fail),
        (state.guard.is_some() || can_skip, Outcome::Skipped),
        (
            !state.requires.is_empty() || matches!(state.kind, StateKind::Commit { .. }),
            Outcome::Stale,
        ),
        (state.max.is_some(), Outcome::Exhausted),
        (true, Outcome::Error),
    ];
    for (_, outcome) in conditional.into_iter().filter(|(applies, _)| *applies) {
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
    }
    outcomes
}
