//! Checks that routes and requirements name states that exist, and outcomes that can happen.

use strum::VariantNames;

use super::routing::{action_of, possible_outcomes};
use super::subject::WorkflowUnderCheck;
use crate::language::definition::{
    Diagnostic, DiagnosticCode, Ending, Outcome, ParsedWorkflow, RouteTarget, Span, SpannedString,
    State, StateKind,
};
use crate::util::text;

/// In a workflow that is not complete, a state's kind may be unknown, so only names are checked.
pub(super) fn check(subject: &WorkflowUnderCheck, parsed: &ParsedWorkflow) -> Vec<Diagnostic> {
    let workflow = subject.workflow;
    let mut diagnostics = Vec::new();
    for state in &workflow.states {
        diagnostics.extend(check_route_targets(subject, state));
        if parsed.is_complete && !state.is_final {
            diagnostics.extend(check_outcomes(state));
        }
    }
    for name in workflow.required_states() {
        let Some(state) = subject.state(&name.value) else {
            diagnostics.push(unknown_required_state(subject, name));
            continue;
        };
        if parsed.is_complete {
            diagnostics.extend(check_is_evidence(subject, name, state));
        }
    }
    diagnostics
}

fn check_route_targets(subject: &WorkflowUnderCheck, state: &State) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for route in state.written_routes() {
        let RouteTarget::State(name) = &route.to.value else {
            continue;
        };
        let Some(target) = subject.state(name) else {
            let endings = Ending::VARIANTS.iter().copied();
            let hint = text::suggest(name, subject.state_names().chain(endings));
            diagnostics.push(unknown_state(name, route.to.span, hint));
            continue;
        };
        let hint = if target.is_final {
            "route to an ending, after which the states under `finally` run"
        } else if !subject.positions.contains_key(name.as_str()) {
            "route to the `together` state that holds it"
        } else {
            continue;
        };
        let message = format!("no route can lead to `{name}`");
        diagnostics.push(Diagnostic::new(
            DiagnosticCode::UnknownState,
            route.to.span,
            message,
            hint,
        ));
    }
    diagnostics
}

fn unknown_required_state(subject: &WorkflowUnderCheck, name: &SpannedString) -> Diagnostic {
    let hint = if name.value.contains([',', ' ']) {
        format!("write a list: `[{}]`", name.value)
    } else {
        text::suggest(&name.value, subject.state_names())
    };
    unknown_state(&name.value, name.span, hint)
}

fn unknown_state(name: &str, span: Span, hint: String) -> Diagnostic {
    let message = format!("there is no state `{name}`");
    Diagnostic::new(DiagnosticCode::UnknownState, span, message, hint)
}

/// Checks that each outcome under `on` can happen and is there once, and that no choice is missing.
fn check_outcomes(state: &State) -> Vec<Diagnostic> {
    let possible = possible_outcomes(state);
    let mut routed = Vec::new();
    let mut diagnostics = Vec::new();
    for (key, _) in &state.on {
        let outcome = &key.value;
        if routed.contains(&outcome) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::RepeatedKey,
                key.span,
                format!("`{outcome}` is routed twice"),
                "`yes` is `ok` and `no` is `fail`: keep one",
            ));
        } else if !can_take_route_of(outcome, &possible) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::UnknownOutcome,
                key.span,
                format!("`{}` never has the outcome `{outcome}`", state.name.value),
                impossible_outcome_hint(outcome, &possible),
            ));
        }
        routed.push(outcome);
    }
    // A misspelt choice under `on` also leaves that choice with no route. It is one mistake.
    if diagnostics.is_empty() {
        return check_choices_are_routed(state);
    }
    diagnostics
}

/// By default `skipped` takes the route of `ok`, and `stale` takes the route of `fail`.
fn can_take_route_of(outcome: &Outcome, possible: &[Outcome]) -> bool {
    possible.contains(outcome)
        || (*outcome == Outcome::Ok && possible.contains(&Outcome::Skipped))
        || (*outcome == Outcome::Fail && possible.contains(&Outcome::Stale))
}

fn impossible_outcome_hint(outcome: &Outcome, possible: &[Outcome]) -> String {
    match outcome {
        Outcome::Exhausted => "give the state a `max`, or remove this route".into(),
        Outcome::Skipped => "give the state an `if`, or remove this route".into(),
        Outcome::Stale => "give the state `requires`, or remove this route".into(),
        _ => {
            let names: Vec<String> = possible.iter().map(Outcome::to_string).collect();
            text::suggest(&outcome.to_string(), names.iter().map(String::as_str))
        }
    }
}

/// Checks the choices of an `ask` that have no default route.
fn check_choices_are_routed(state: &State) -> Vec<Diagnostic> {
    let StateKind::Ask { choices, .. } = &state.kind else {
        return Vec::new();
    };
    let mut diagnostics = Vec::new();
    for choice in choices {
        let outcome = Outcome::from_choice(&choice.value);
        if matches!(outcome, Outcome::Choice(_)) && state.routes_for(&outcome).is_none() {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::MissingRoute,
                choice.span,
                format!("the choice `{}` leads nowhere", choice.value),
                format!("add `on: {{ {}: STATE }}`", choice.value),
            ));
        }
    }
    diagnostics
}

/// Checks that `state`, which a `requires` names, proves something about the work by passing.
fn check_is_evidence(
    subject: &WorkflowUnderCheck,
    name: &SpannedString,
    state: &State,
) -> Option<Diagnostic> {
    const REQUIRE_A_CHECK: &str = "require a `run`, `judge`, `ask` or `use: gates` state";
    let not_evidence = |reason: &str, hint: &str| {
        let message = format!("`{}` cannot be evidence: {reason}", name.value);
        let code = DiagnosticCode::NotEvidence;
        Some(Diagnostic::new(code, name.span, message, hint))
    };
    let sees_other_commits =
        |state: &State| matches!(&state.kind, StateKind::Judge(judge) if judge.commits.is_some());
    match &state.kind {
        _ if state.is_final => not_evidence("it runs after the ending", "move it to `states`"),
        _ if state.and_members().any(sees_other_commits) => not_evidence(
            "a judge with `commits` is not shown the work",
            "remove `commits`",
        ),
        StateKind::Agent { .. } => not_evidence("an agent's word proves nothing", REQUIRE_A_CHECK),
        StateKind::Set { .. } | StateKind::Commit { .. } => {
            not_evidence("it checks nothing", REQUIRE_A_CHECK)
        }
        StateKind::Use { .. } if !action_of(state)?.signature().can_fail => {
            not_evidence("its action cannot fail", REQUIRE_A_CHECK)
        }
        StateKind::Ask { .. } if !possible_outcomes(state).contains(&Outcome::Ok) => not_evidence(
            "none of its choices is an approval",
            "name the approving choice `yes`",
        ),
        StateKind::Call { .. } if state.expect.is_some() => not_evidence(
            "a workflow that failed proves nothing",
            "put `expect` on the check inside it",
        ),
        StateKind::Call { each: Some(_), .. } => not_evidence(
            "each item checks its own work",
            "check the combined work in a later state",
        ),
        StateKind::Call { workflow, .. } => {
            let (_, callee) = subject.callee(&workflow.value)?;
            if !callee.requires.is_empty() {
                return None;
            }
            not_evidence(
                "the called workflow requires no check",
                "give that workflow a top-level `requires`",
            )
        }
        _ => None,
    }
}
