//! The words on a graph's states and transitions, which are the same in every format.

use crate::language::check::Transition;
use crate::language::definition::{Outcome, State, StateKind};
use crate::util::{json, text};

/// Returns the line under a state's name: what the state does, and its `max`.
pub fn state_caption(state: &State) -> String {
    let what = match &state.kind {
        StateKind::Use { action, .. } => action.value.clone(),
        StateKind::Call { workflow, each, .. } => match each {
            Some(_) => format!("call {}, each", workflow.value),
            None => format!("call {}", workflow.value),
        },
        StateKind::Together { members, need } => {
            let names = members.iter().map(|member| &member.name.value);
            format!("{need} of {}", text::list(names, members.len()))
        }
        kind => kind.name().to_string(),
    };
    let what = text::truncate(&text::one_line(&what), 34);
    if state.is_final {
        return format!("finally: {what}");
    }
    let Some(max) = &state.max else {
        return what;
    };
    match max.literal_value() {
        Some(max) => format!("{what}, max {}", json::to_text(&max)),
        None => format!("{what}, max …"),
    }
}

/// Returns a transition's label. The usual transition, on `ok` with no guard, has none.
pub fn transition_label(transition: &Transition) -> Option<String> {
    let outcome = &transition.outcomes[0];
    match transition.guard {
        Some(guard) => {
            let guard = text::truncate(&text::one_line(guard), 40);
            Some(format!("{outcome} if {guard}"))
        }
        None if *outcome == Outcome::Ok => None,
        None => Some(transition.label()),
    }
}
