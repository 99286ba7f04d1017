//! Routes and requirements name states that exist, and outcomes that can happen.

use strum::VariantNames;

use super::routing::possible_outcomes;
use super::{RESERVED_FLAGS, Subject};
use crate::language::definition::{
    Action, Diagnostic, DiagnosticCode, Ending, Name, Outcome, RouteTarget, State, StateKind,
};
use crate::util::text;

/// In a workflow that is not whole, a state's kind may be unknown, so only names are checked.
pub fn check(subject: &Subject, is_whole: bool) -> Vec<Diagnostic> {
    let workflow = subject.workflow;
    let mut found = reserved_inputs(subject);
    for state in &workflow.states {
        for route in state.on.iter().flat_map(|(_, routes)| routes) {
            if let RouteTarget::State(name) = &route.to.value
                && !subject.index.contains_key(name.as_str())
            {
                let hint = text::suggest(
                    name,
                    subject
                        .state_names()
                        .chain(Ending::VARIANTS.iter().copied()),
                );
                found.push(Diagnostic::new(
                    DiagnosticCode::UnknownState,
                    route.to.span,
                    format!("there is no state `{name}`"),
                    hint,
                ));
            }
        }
        if is_whole {
            found.extend(outcomes(state));
        }
    }
    let requirements = workflow
        .requires
        .iter()
        .chain(workflow.states.iter().flat_map(|state| &state.requires));
    for name in requirements.flat_map(|requirement| &requirement.any) {
        match subject.index.get(name.value.as_str()) {
            None => found.push(Diagnostic::new(
                DiagnosticCode::UnknownState,
                name.span,
                format!("there is no state `{}`", name.value),
                if name.value.contains([',', ' ']) {
                    format!("write a list: [{}]", name.value)
                } else {
                    text::suggest(&name.value, subject.state_names())
                },
            )),
            Some(index) if is_whole => {
                found.extend(not_evidence(subject, name, &workflow.states[*index]))
            }
            Some(_) => {}
        }
    }
    found
}

fn reserved_inputs(subject: &Subject) -> Vec<Diagnostic> {
    let roles = subject
        .workflow
        .states
        .iter()
        .filter_map(|state| state.kind.role())
        .chain(["worker", "judge"]);
    let role_flags: Vec<String> = roles
        .flat_map(|role| [format!("{role}_provider"), format!("{role}_model")])
        .collect();
    let is_reserved = |name: &&Name| {
        RESERVED_FLAGS.contains(&name.value.replace('_', "-").as_str())
            || role_flags.contains(&name.value)
    };
    let report = |name: &Name| {
        Diagnostic::new(
            DiagnosticCode::BadName,
            name.span,
            format!(
                "`--{}` is a flag of `loopcraft run`",
                name.value.replace('_', "-")
            ),
            "rename the input",
        )
    };
    subject
        .workflow
        .inputs
        .iter()
        .map(|input| &input.name)
        .filter(is_reserved)
        .map(report)
        .collect()
}

fn outcomes(state: &State) -> Vec<Diagnostic> {
    let possible = possible_outcomes(state);
    let names: Vec<String> = possible.iter().map(Outcome::to_string).collect();
    // `ok` and `fail` also carry `skipped` and `stale`.
    let can_happen = |outcome: &Outcome| {
        possible.contains(outcome)
            || matches!(outcome, Outcome::Ok if possible.contains(&Outcome::Skipped))
            || matches!(outcome, Outcome::Fail if possible.contains(&Outcome::Stale))
    };
    let mut found = Vec::new();
    for (position, (outcome, _)) in state.on.iter().enumerate() {
        if state.on[..position]
            .iter()
            .any(|(earlier, _)| earlier.value == outcome.value)
        {
            found.push(Diagnostic::new(
                DiagnosticCode::RepeatedKey,
                outcome.span,
                format!("`{}` is routed twice", outcome.value),
                "`yes` is `ok` and `no` is `fail`: keep one",
            ));
        } else if !can_happen(&outcome.value) {
            let hint = match outcome.value {
                Outcome::Exhausted => "give the state a `max`, or remove this route".into(),
                Outcome::Skipped => "give the state an `if`, or remove this route".into(),
                Outcome::Stale => "give the state `requires`, or remove this route".into(),
                _ => text::suggest(&outcome.value.to_string(), names.iter().map(String::as_str)),
            };
            found.push(Diagnostic::new(
                DiagnosticCode::UnknownOutcome,
                outcome.span,
                format!(
                    "`{}` never has the outcome `{}`",
                    state.name.value, outcome.value
                ),
                hint,
            ));
        }
    }
    if let StateKind::Ask { choices, .. } = &state.kind
        && found.is_empty()
    {
        let is_unrouted = |choice: &&Name| matches!(Outcome::of_choice(&choice.value), outcome @ Outcome::Choice(_) if state.routes(&outcome).is_none());
        found.extend(choices.iter().filter(is_unrouted).map(|choice| {
            Diagnostic::new(
                DiagnosticCode::MissingRoute,
                choice.span,
                format!("the choice `{}` leads nowhere", choice.value),
                format!("add `on: {{ {}: STATE }}`", choice.value),
            )
        }));
    }
    found
}

fn not_evidence(subject: &Subject, name: &Name, state: &State) -> Option<Diagnostic> {
    let checks = "require a `run`, `judge`, `ask` or `use: gates` state";
    let (why, hint) = match &state.kind {
        StateKind::Agent { .. } => ("an agent's word proves nothing", checks),
        StateKind::Set { .. } | StateKind::Commit { .. } => ("it checks nothing", checks),
        StateKind::Use { action, .. }
            if action
                .value
                .parse()
                .is_ok_and(|action: Action| !action.signature().can_fail) =>
        {
            ("its action cannot fail", checks)
        }
        StateKind::Ask { .. } if !possible_outcomes(state).contains(&Outcome::Ok) => (
            "none of its choices is an approval",
            "name the approving choice `yes`",
        ),
        StateKind::Call { .. } if state.expect.is_some() => (
            "a workflow that failed vouches for nothing",
            "put `expect` on the check inside it",
        ),
        StateKind::Call { each: Some(_), .. } => (
            "each item checks its own work",
            "check the combined work in a later state",
        ),
        StateKind::Call { workflow, .. }
            if subject.callee(&workflow.value)?.1.requires.is_empty() =>
        {
            (
                "the called workflow promises nothing",
                "give that workflow a top-level `requires`",
            )
        }
        _ => return None,
    };
    Some(Diagnostic::new(
        DiagnosticCode::NotEvidence,
        name.span,
        format!("`{}` cannot be evidence: {why}", name.value),
        hint,
    ))
}
