//! Reports values in shell commands that the shell would misread.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::check::subject::WorkflowUnderCheck;
use crate::language::definition::{Diagnostic, DiagnosticCode, Span, StateKind};
use crate::language::template;

const HINT: &str = "leave the value bare or in double quotes, where it is always one word; \
                    or pass it through `env`";

/// The template of a shell command, with its place in a file.
struct LocatedCommand<'a> {
    file: &'a str,
    text: &'a str,
    span: Span,
}

/// Checks the workflow's commands, and the files that they include as code. Returns each
/// diagnostic with the key of its file.
pub(super) fn misquoted_values(
    subject: &WorkflowUnderCheck,
    includes: &BTreeMap<String, String>,
) -> Vec<(String, Diagnostic)> {
    let files = &subject.loaded.bundle.files;
    let mut pending = own_commands(subject);
    let mut seen_files = BTreeSet::new();
    let mut found = Vec::new();
    while let Some(command) = pending.pop() {
        for (name, tag) in template::included_files(command.text) {
            if template::is_code_at(command.text, tag.start)
                && let Some(file) = name.and_then(|name| includes.get(name))
                && seen_files.insert(file)
                && let Some(text) = files.get(file)
            {
                let span = Span::new(0, text.len());
                pending.push(LocatedCommand { file, text, span });
            }
        }
        if let Some(misread) = template::misread_interpolation(command.text) {
            let tag = &command.text[misread.tag];
            let diagnostic = Diagnostic::new(
                DiagnosticCode::ShellQuoting,
                command.span.narrow_to(&files[command.file], tag),
                format!("the shell would misread a value in {}", misread.place),
                HINT,
            );
            found.push((command.file.to_owned(), diagnostic));
        }
    }
    found
}

/// Returns the commands of `run` states and of `when`. A command that is a list needs no shell.
fn own_commands<'a>(subject: &WorkflowUnderCheck<'a>) -> Vec<LocatedCommand<'a>> {
    let workflow = subject.workflow;
    let run_commands = workflow.all_states().filter_map(|state| match &state.kind {
        StateKind::Run { command, .. } => Some(command),
        _ => None,
    });
    let when_commands = workflow.when.iter().map(|(_, command)| command);
    run_commands
        .chain(when_commands)
        .filter_map(|command| {
            Some(LocatedCommand {
                file: subject.key,
                text: command.as_text()?,
                span: command.span,
            })
        })
        .collect()
}
