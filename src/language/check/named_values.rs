//! Checks a workflow's `let`: each name is its own, and no entry depends on itself.

use super::subject::WorkflowUnderCheck;
use crate::language::definition::{Diagnostic, DiagnosticCode, StateKind};
use crate::language::template::{TemplateAnalysis, TemplateSource};
use crate::util::text;

/// An entry may read the one before it, so this also limits how deeply their rendering nests.
const MAX_NAMED_VALUES: usize = 48;

pub(super) fn check(subject: &WorkflowUnderCheck) -> Vec<Diagnostic> {
    let entries = &subject.workflow.named_values;
    let mut diagnostics = Vec::new();
    if let Some((name, _)) = entries.get(MAX_NAMED_VALUES) {
        let message = format!("`let` has more than {MAX_NAMED_VALUES} entries");
        let hint = "merge some, or move some states to a workflow of their own";
        return vec![Diagnostic::new(
            DiagnosticCode::TooLarge,
            name.span,
            message,
            hint,
        )];
    }
    for (position, (name, node)) in entries.iter().enumerate() {
        if !text::is_identifier(&name.value) {
            let message = format!("`{}` cannot name a value", name.value);
            let hint = "use letters, digits and `_`, and start with a letter";
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::BadName,
                name.span,
                message,
                hint,
            ));
        }
        let is_not_yet_defined = |read: &str| {
            entries[position..]
                .iter()
                .any(|(later, _)| later.value == read)
        };
        for template in node.texts() {
            for path in TemplateAnalysis::of(TemplateSource::Template(template.value)).root_paths()
            {
                if let ["vars", read, ..] = path
                    && is_not_yet_defined(read)
                {
                    diagnostics.push(Diagnostic::new(
                        DiagnosticCode::UnknownName,
                        template.span,
                        format!(
                            "`{}` reads `vars.{read}`, which is not above it",
                            name.value
                        ),
                        "an entry of `let` can read only the entries above it",
                    ));
                }
            }
        }
    }
    for state in &subject.workflow.states {
        let StateKind::Set { vars } = &state.kind else {
            continue;
        };
        for (name, _) in vars {
            if entries.iter().any(|(named, _)| named.value == name.value) {
                diagnostics.push(Diagnostic::new(
                    DiagnosticCode::RepeatedKey,
                    name.span,
                    format!("`let` defines `{}`, so it cannot be set", name.value),
                    "rename one of them",
                ));
            }
        }
    }
    diagnostics
}
