//! Warns of commands in `run` states that may not do what their author meant.

use super::bash_syntax;
use super::subject::WorkflowUnderCheck;
use crate::language::definition::{Diagnostic, DiagnosticCode, StateKind, Workflow};
use crate::language::template;
use crate::util::shell_syntax;

pub(super) fn check(subject: &WorkflowUnderCheck) -> Vec<Diagnostic> {
    let workflow = subject.workflow;
    let source = &subject.loaded.bundle.files[subject.key];
    let mut diagnostics = Vec::new();
    for state in workflow.all_states() {
        let StateKind::Run { command, .. } = &state.kind else {
            continue;
        };
        // A command that is a list runs without a shell.
        let Some(script) = command.as_text().map(without_template_code) else {
            continue;
        };
        for syntax in bash_syntax::find(&script) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::BashSyntax,
                command.span.narrow_to(source, syntax.text),
                format!("`{}` needs bash, and `run` uses sh", syntax.text),
                format!("{}, or run it with `bash -c`", syntax.fix),
            ));
        }
        let name = &state.name.value;
        if let Some(filter) = shell_syntax::filter_that_hides_exit(&script)
            && is_evidence(workflow, name)
        {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::HiddenExit,
                command.span.narrow_to(source, &filter),
                format!(
                    "the pipe into `{filter}` hides an exit code, so the required state `{name}` \
                     passes even if its check fails"
                ),
                "remove the pipe, or run it with `bash -o pipefail -c`",
            ));
        }
    }
    diagnostics
}

/// Returns whether a `requires` names the state, or the `together` state that holds it.
fn is_evidence(workflow: &Workflow, name: &str) -> bool {
    let mut states = workflow.states.iter();
    let holder = states.find(|state| state.and_members().any(|it| it.name.value == name));
    let is_named =
        |required: &str| required == name || holder.is_some_and(|it| it.name.value == required);
    workflow.required_states().any(|it| is_named(&it.value))
}

/// Returns a command with a plain word in place of each value, and without the template's
/// statements and comments, since the shell sees none of them.
fn without_template_code(command: &str) -> String {
    let mut script = String::new();
    let mut position = 0;
    for tag in template::tags(command) {
        script += &without_comments(&command[position..tag.start]);
        if command[tag.start..].starts_with("{{") {
            script += "VALUE";
        }
        position = tag.end;
    }
    script + &without_comments(&command[position..])
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("{##");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    kept.extend(pieces.filter_map(|piece| Some(piece.split_once("##}")?.1)));
    kept
}
