//! Actions exist, arguments fit what they are given to, and no call comes back round.

use std::collections::BTreeSet;

use strum::VariantNames;

use super::{Subject, callee};
use crate::language::definition::{
    Action, Diagnostic, DiagnosticCode, EachOptions, Entries, LoadedBundle, Name, StateKind,
    ValueType,
};
use crate::util::{json, text};

struct Parameter<'a> {
    name: &'a str,
    value_type: ValueType,
    is_required: bool,
}

pub fn check(subject: &Subject) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for state in &subject.workflow.states {
        match &state.kind {
            StateKind::Use { action, with } => match action.value.parse().map(Action::signature) {
                Ok(signature) => {
                    let parameter = |pair: &(&'static str, ValueType)| Parameter {
                        name: pair.0,
                        value_type: pair.1,
                        is_required: signature.required.contains(pair),
                    };
                    found.extend(arguments(
                        action,
                        with,
                        signature.arguments().map(parameter).collect(),
                    ));
                }
                Err(_) => {
                    let hint = text::suggest(&action.value, Action::VARIANTS.iter().copied());
                    found.push(Diagnostic::new(
                        DiagnosticCode::UnknownAction,
                        action.span,
                        format!("there is no action `{}`", action.value),
                        hint,
                    ));
                }
            },
            StateKind::Call { with, .. } => found.extend(call(subject, &state.kind.calls(), with)),
            _ => {}
        }
    }
    found
}

/// `with` serves both the called workflow and its `then`: each takes the inputs that it declares.
fn call(subject: &Subject, names: &[&Name], with: &Entries) -> Vec<Diagnostic> {
    let (mut found, mut parameters) = (Vec::new(), Vec::new());
    for (position, name) in names.iter().enumerate() {
        let Some((key, called)) = subject.callee(&name.value) else {
            return found;
        };
        let inputs = called.inputs.iter().filter(|input| {
            position == 0 || !EachOptions::REPORTED.contains(&input.name.value.as_str())
        });
        parameters.extend(inputs.map(|input| Parameter {
            name: &input.name.value,
            value_type: input.value_type,
            is_required: input.default.is_none(),
        }));
        if called_from(subject.loaded, key).contains(subject.key) {
            let message = format!("calling `{}` leads back to this workflow", name.value);
            found.push(Diagnostic::new(
                DiagnosticCode::RecursiveCall,
                name.span,
                message,
                "loop with a route and `max`, or use `each`",
            ));
        }
    }
    found.extend(arguments(names[0], with, parameters));
    for (name, node) in with {
        let input = names
            .iter()
            .find_map(|called| subject.callee(&called.value)?.1.input(&name.value));
        let choices = input
            .and_then(|input| input.choices.as_ref()?.literal())
            .map(|choices| json::to_texts(&choices));
        let given = node
            .literal()
            .map(|value| json::to_texts(&value))
            .unwrap_or_default();
        if let Some(choices) = choices
            && let Some(stranger) = given.iter().find(|word| !choices.contains(word))
        {
            let hint = text::suggest(stranger, choices.iter().map(String::as_str));
            found.push(Diagnostic::new(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{}` cannot be `{stranger}`", name.value),
                hint,
            ));
        }
    }
    found
}

/// `start` and every workflow it calls, however indirectly.
pub fn called_from<'a>(loaded: &'a LoadedBundle, start: &'a str) -> BTreeSet<&'a str> {
    let (mut seen, mut pending) = (BTreeSet::from([start]), vec![start]);
    while let Some(key) = pending.pop() {
        let calls = loaded.workflows[key]
            .workflow
            .calls()
            .filter_map(|call| callee(loaded, key, &call.value));
        pending.extend(calls.map(|(key, _)| key).filter(|key| seen.insert(*key)));
    }
    seen
}

fn arguments(owner: &Name, given: &Entries, parameters: Vec<Parameter>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (name, node) in given {
        let Some(parameter) = parameters
            .iter()
            .find(|parameter| parameter.name == name.value)
        else {
            let hint = text::suggest(
                &name.value,
                parameters.iter().map(|parameter| parameter.name),
            );
            found.push(Diagnostic::new(
                DiagnosticCode::UnknownArgument,
                name.span,
                format!("`{}` takes no `{}`", owner.value, name.value),
                hint,
            ));
            continue;
        };
        if let Some(Err(message)) = node
            .literal()
            .map(|value| parameter.value_type.coerce(value))
        {
            found.push(Diagnostic::new(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{}`: {message}", name.value),
                format!("write {}", parameter.value_type.noun()),
            ));
        }
    }
    // A misspelt argument is one mistake, not two.
    let is_given = |parameter: &Parameter| {
        let is_meant = |name: &str| {
            text::nearest(name, parameters.iter().map(|other| other.name)) == Some(parameter.name)
        };
        given.iter().any(|(name, _)| name.value == parameter.name)
            || given.iter().any(|(name, _)| is_meant(&name.value))
    };
    for parameter in parameters
        .iter()
        .filter(|parameter| parameter.is_required && !is_given(parameter))
    {
        found.push(Diagnostic::new(
            DiagnosticCode::MissingArgument,
            owner.span,
            format!("`{}` needs `{}`", owner.value, parameter.name),
            format!("add `with: {{ {}: … }}`", parameter.name),
        ));
    }
    found
}
