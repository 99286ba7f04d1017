//! Checks `use` and `call` states: the action exists, the arguments fit, and no call is recursive.

use super::subject::WorkflowUnderCheck;
use crate::language::definition::{
    Action, Diagnostic, DiagnosticCode, EachOptions, MapEntries, Node, SpannedString, StateKind,
    ValueType, Workflow,
};
use crate::util::{json, text};

/// An argument that an action takes, or an input of a called workflow.
struct CallParameter<'a> {
    name: &'a str,
    value_type: ValueType,
    is_required: bool,
}

pub(super) fn check(subject: &WorkflowUnderCheck) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for state in &subject.workflow.states {
        match &state.kind {
            StateKind::Use { action, with } => diagnostics.extend(check_action(action, with)),
            StateKind::Call { with, .. } => {
                diagnostics.extend(check_call(subject, &state.kind.called_workflows(), with));
            }
            _ => {}
        }
    }
    diagnostics
}

fn check_action(name: &SpannedString, arguments: &MapEntries) -> Vec<Diagnostic> {
    let Ok(action) = name.value.parse::<Action>() else {
        return vec![Diagnostic::new(
            DiagnosticCode::UnknownAction,
            name.span,
            format!("there is no action `{}`", name.value),
            text::suggest(&name.value, Action::all().into_iter().map(Action::name)),
        )];
    };
    let signature = action.signature();
    let parameters: Vec<CallParameter> = signature
        .arguments
        .iter()
        .map(|argument| CallParameter {
            name: argument.name,
            value_type: argument.value_type,
            is_required: argument.is_required,
        })
        .collect();
    check_arguments(name, arguments, &parameters)
}

/// Checks a `call`. `names` holds the called workflow, followed by any `then`, `queue` and `while`.
fn check_call(
    subject: &WorkflowUnderCheck,
    names: &[&SpannedString],
    arguments: &MapEntries,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut callees = Vec::new();
    for name in names {
        // Loading has already reported a workflow that is missing.
        let Some((key, callee)) = subject.callee(&name.value) else {
            return diagnostics;
        };
        callees.push(callee);
        let reachable = subject.loaded.reachable_workflows(key);
        if reachable.contains(subject.key) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::RecursiveCall,
                name.span,
                format!("calling `{}` leads back to this workflow", name.value),
                "loop with a route and `max`, or use `each`",
            ));
        }
    }
    let parameters = parameters_of(&callees);
    diagnostics.extend(check_arguments(names[0], arguments, &parameters));
    for (name, value) in arguments {
        diagnostics.extend(check_is_a_choice(&callees, name, value));
    }
    diagnostics
}

/// Returns what `with` can give. The called workflow and its `then` share it, and each takes the
/// inputs that it declares.
fn parameters_of<'a>(callees: &[&'a Workflow]) -> Vec<CallParameter<'a>> {
    let mut parameters = Vec::new();
    for (position, callee) in callees.iter().enumerate() {
        let is_then = position > 0;
        for input in &callee.inputs {
            let name = input.name.value.as_str();
            if is_then && EachOptions::THEN_INPUTS.contains(&name) {
                continue;
            }
            parameters.push(CallParameter {
                name,
                value_type: input.value_type,
                is_required: input.default.is_none(),
            });
        }
    }
    parameters
}

/// Checks an argument against the `choices` of its input, if neither is a template.
fn check_is_a_choice(
    callees: &[&Workflow],
    name: &SpannedString,
    value: &Node,
) -> Option<Diagnostic> {
    let input = callees
        .iter()
        .find_map(|callee| callee.input(&name.value))?;
    let choices = json::to_texts(&input.choices.as_ref()?.literal_value()?);
    let given = json::to_texts(&value.literal_value()?);
    let invalid = given.iter().find(|word| !choices.contains(word))?;
    Some(Diagnostic::new(
        DiagnosticCode::BadValue,
        value.span,
        format!("`{}` cannot be `{invalid}`", name.value),
        text::suggest(invalid, choices.iter().map(String::as_str)),
    ))
}

/// Checks the arguments that are given to `callee`, which names an action or a workflow.
fn check_arguments(
    callee: &SpannedString,
    arguments: &MapEntries,
    parameters: &[CallParameter],
) -> Vec<Diagnostic> {
    let parameter_names = || parameters.iter().map(|parameter| parameter.name);
    let mut diagnostics = Vec::new();
    for (name, value) in arguments {
        let parameter = parameters
            .iter()
            .find(|parameter| parameter.name == name.value);
        match parameter {
            Some(parameter) => diagnostics.extend(check_type(parameter, value)),
            None => diagnostics.push(Diagnostic::new(
                DiagnosticCode::UnknownArgument,
                name.span,
                format!("`{}` takes no `{}`", callee.value, name.value),
                text::suggest(&name.value, parameter_names()),
            )),
        }
    }

    let argument_names = || arguments.iter().map(|(name, _)| name.value.as_str());
    let is_given = |parameter: &str| argument_names().any(|name| name == parameter);
    // A misspelt argument has been reported above, so it is not also reported as missing.
    let is_misspelt = |parameter: &str| {
        argument_names().any(|name| text::closest_match(name, parameter_names()) == Some(parameter))
    };
    for parameter in parameters {
        if parameter.is_required && !is_given(parameter.name) && !is_misspelt(parameter.name) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::MissingArgument,
                callee.span,
                format!("`{}` needs `{}`", callee.value, parameter.name),
                format!("add `with: {{ {}: … }}`", parameter.name),
            ));
        }
    }
    diagnostics
}

/// Checks the type of an argument that is not a template.
fn check_type(parameter: &CallParameter, value: &Node) -> Option<Diagnostic> {
    let message = parameter.value_type.coerce(value.literal_value()?).err()?;
    Some(Diagnostic::new(
        DiagnosticCode::BadValue,
        value.span,
        format!("`{}`: {message}", parameter.name),
        format!("write {}", parameter.value_type.description()),
    ))
}
