//! Proves what can be proved of a workflow before it runs. Only this module makes a `Program`.

mod bound;
mod calls;
mod cycles;
mod evidence;
mod expression_mistakes;
mod graph;
mod program;
mod routing;
mod targets;
mod templates;

use std::collections::BTreeMap;

pub use bound::{CallBound, agent_calls};
pub use program::{CheckedWorkflow, Program, data_fields};
pub use routing::{Routing, Transition, possible_outcomes, routing, transitions};

use crate::language::definition::{
    Diagnostic, DiagnosticCode, LoadedBundle, LocatedDiagnostic, Severity, Workflow,
};

/// Flags of `run` that no input of a workflow may take. It never grows: an input wins over any other flag.
pub const RESERVED_FLAGS: [&str; 14] = [
    "name",
    "worktree",
    "isolated",
    "allow-dirty",
    "in-session",
    "detach",
    "dry-run",
    "max-time",
    "max-cost",
    "worker",
    "judge",
    "thinking",
    "json",
    "help",
];

pub struct CheckReport {
    /// Present unless there is an error among the findings.
    pub program: Option<Program>,
    pub findings: Vec<LocatedDiagnostic>,
}

/// One workflow under check, with the means to look at those it calls.
struct Subject<'a> {
    loaded: &'a LoadedBundle,
    key: &'a str,
    workflow: &'a Workflow,
    index: BTreeMap<&'a str, usize>,
}

impl<'a> Subject<'a> {
    fn callee(&self, reference: &str) -> Option<(&'a str, &'a Workflow)> {
        callee(self.loaded, self.key, reference)
    }

    fn state_names(&self) -> impl Iterator<Item = &'a str> {
        self.workflow
            .states
            .iter()
            .map(|state| state.name.value.as_str())
    }
}

fn callee<'a>(
    loaded: &'a LoadedBundle,
    from: &str,
    reference: &str,
) -> Option<(&'a str, &'a Workflow)> {
    let key = loaded.bundle.linked(from, reference)?;
    Some((key, &loaded.workflows.get(key)?.workflow))
}

pub fn check(mut loaded: LoadedBundle) -> CheckReport {
    let mut found: Vec<(String, Diagnostic)> = Vec::new();
    for (key, parsed) in &loaded.workflows {
        let workflow = &parsed.workflow;
        let index = workflow
            .states
            .iter()
            .enumerate()
            .map(|(index, state)| (state.name.value.as_str(), index))
            .collect();
        let subject = Subject {
            loaded: &loaded,
            key,
            workflow,
            index,
        };
        let mut own = [
            targets::check(&subject, parsed.is_whole),
            calls::check(&subject),
        ]
        .concat();
        // A graph with a misspelt edge would only give misleading follow-on errors.
        let breaks_graph = |found: &Diagnostic| {
            matches!(
                found.code,
                DiagnosticCode::UnknownState
                    | DiagnosticCode::UnknownOutcome
                    | DiagnosticCode::MissingRoute
                    | DiagnosticCode::NotEvidence
            )
        };
        if parsed.is_whole && !own.iter().any(breaks_graph) {
            let graph = graph::Graph::of(workflow);
            own.extend(
                [
                    graph.unreachable(),
                    cycles::check(&graph),
                    evidence::check(&subject, &graph),
                ]
                .concat(),
            );
        }
        found.extend(own.into_iter().map(|diagnostic| (key.clone(), diagnostic)));
        found.extend(templates::check(
            &subject,
            &parsed.includes,
            parsed.is_whole,
        ));
    }
    for (file, diagnostic) in found {
        loaded.report(&file, diagnostic);
    }
    let mut findings = std::mem::take(&mut loaded.findings);
    findings.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    findings.dedup();
    let is_sound = findings
        .iter()
        .all(|finding| finding.severity == Severity::Warning);
    CheckReport {
        program: is_sound.then(|| Program::new(loaded)),
        findings,
    }
}
