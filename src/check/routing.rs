//! Which outcomes a state can have, and where each leads. The checker and the machine share this one reading.

use crate::definition::{Action, Ending, Kind, Outcome, Route, State, Target, Workflow};

pub enum Routing<'a> {
    /// Tried in order; the last has no guard.
    Written(&'a [Route]),
    Default(Target),
    /// An `error` that is left to a caller, or a choice that the checker will refuse.
    None,
}

pub fn routing<'a>(workflow: &'a Workflow, index: usize, outcome: &Outcome) -> Routing<'a> {
    let state = &workflow.states[index];
    if let Some(routes) = state.routes(outcome) {
        return Routing::Written(routes);
    }
    let enter = |state: &State| Target::State(state.name.value.clone());
    Routing::Default(match outcome {
        Outcome::Ok => workflow.states.get(index + 1).map_or(Target::End(Ending::Done), enter),
        Outcome::Fail if matches!(state.kind, Kind::Agent { .. }) && state.max.is_some() => enter(state),
        Outcome::Fail => Target::End(Ending::Failed),
        Outcome::Skipped => return routing(workflow, index, &Outcome::Ok),
        Outcome::Stale => return routing(workflow, index, &Outcome::Fail),
        Outcome::Exhausted | Outcome::Blocked => Target::End(Ending::Blocked),
        Outcome::Error | Outcome::Choice(_) => return Routing::None,
    })
}

pub fn possible_outcomes(state: &State) -> Vec<Outcome> {
    let mut outcomes = match &state.kind {
        Kind::Ask { choices, is_open: false, .. } => {
            choices.iter().map(|choice| Outcome::of_choice(&choice.value)).collect()
        }
        Kind::Use { action, .. } if action.value.parse() == Ok(Action::Refuse) => Vec::new(),
        Kind::Ask { is_open: true, .. } | Kind::Set { .. } => vec![Outcome::Ok],
        Kind::Use { action, .. } if action.value.parse().is_ok_and(|action: Action| !action.signature().can_fail) => {
            vec![Outcome::Ok]
        }
        Kind::Agent { .. } | Kind::Call { .. } => vec![Outcome::Ok, Outcome::Fail, Outcome::Blocked],
        _ => vec![Outcome::Ok, Outcome::Fail],
    };
    let can_skip = matches!(&state.kind, Kind::Use { action, .. } if action.value.parse().is_ok_and(|action: Action| action.signature().can_skip));
    let conditional = [
        (state.expect.is_some(), Outcome::Ok),
        (state.expect.is_some(), Outcome::Fail),
        (state.guard.is_some() || can_skip, Outcome::Skipped),
        (!state.requires.is_empty() || matches!(state.kind, Kind::Commit { .. }), Outcome::Stale),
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
