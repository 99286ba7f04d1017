//! Runs every check on every workflow of a bundle.

use super::graph::StateGraph;
use super::program::Program;
use super::subject::WorkflowUnderCheck;
use super::{calls, cycles, evidence, inputs, named_values, run_commands, targets, templates};
use crate::language::definition::{
    Diagnostic, DiagnosticCode, LoadedBundle, LocatedDiagnostic, ParsedWorkflow, Severity,
};

/// The result of checking a bundle.
pub struct CheckReport {
    /// The program, unless one of the diagnostics is an error.
    pub program: Option<Program>,
    /// The errors and warnings of loading and of checking, sorted by file and position.
    pub diagnostics: Vec<LocatedDiagnostic>,
}

/// Checks a bundle, and makes a program of it if it has no errors.
pub fn check(mut loaded: LoadedBundle) -> CheckReport {
    let mut diagnostics_by_file = Vec::new();
    for (key, parsed) in &loaded.workflows {
        let subject = WorkflowUnderCheck::new(&loaded, key);
        for diagnostic in check_structure(&subject, parsed) {
            diagnostics_by_file.push((key.clone(), diagnostic));
        }
        diagnostics_by_file.extend(templates::check(
            &subject,
            &parsed.includes,
            parsed.is_complete,
        ));
    }
    for (file, diagnostic) in diagnostics_by_file {
        loaded.report(&file, diagnostic);
    }

    let mut diagnostics = std::mem::take(&mut loaded.diagnostics);
    diagnostics.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    diagnostics.dedup();
    let can_run = diagnostics
        .iter()
        .all(|diagnostic| diagnostic.severity == Severity::Warning);
    CheckReport {
        program: can_run.then(|| Program::new(loaded)),
        diagnostics,
    }
}

/// Checks everything about one workflow except its templates.
fn check_structure(subject: &WorkflowUnderCheck, parsed: &ParsedWorkflow) -> Vec<Diagnostic> {
    let mut diagnostics = inputs::check(subject.workflow);
    diagnostics.extend(targets::check(subject, parsed));
    diagnostics.extend(named_values::check(subject));
    diagnostics.extend(calls::check(subject));
    diagnostics.extend(run_commands::check(subject));
    // A graph with a missing state or a wrong edge would only give misleading further errors.
    if parsed.is_complete && !diagnostics.iter().any(makes_graph_wrong) {
        let graph = StateGraph::new(subject.workflow);
        diagnostics.extend(unreachable_states(&graph));
        diagnostics.extend(cycles::check(&graph));
        diagnostics.extend(evidence::check(subject, &graph));
    }
    diagnostics
}

fn makes_graph_wrong(diagnostic: &Diagnostic) -> bool {
    matches!(
        diagnostic.code,
        DiagnosticCode::UnknownState
            | DiagnosticCode::UnknownOutcome
            | DiagnosticCode::MissingRoute
            | DiagnosticCode::NotEvidence
    )
}

fn unreachable_states(graph: &StateGraph) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (node, state) in graph.states.iter().enumerate() {
        if !graph.is_reachable(node) && !state.is_final {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::Unreachable,
                state.span(),
                format!("nothing leads to `{}`", state.name.value),
                "route an outcome to it, or remove it",
            ));
        }
    }
    diagnostics
}
