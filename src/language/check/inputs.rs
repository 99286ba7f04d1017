//! Checks that no input has the name of a flag of `loopcraft run`, since inputs become flags too.

use crate::language::definition::{Diagnostic, DiagnosticCode, JUDGE_ROLE, WORKER_ROLE, Workflow};

/// The flags of `run` whose names an input may not have.
///
/// This list must never grow, since that would break existing workflows. An input overrides any
/// flag that is not listed here.
const RESERVED_FLAGS: [&str; 14] = [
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

pub(super) fn check(workflow: &Workflow) -> Vec<Diagnostic> {
    // Each role also has the flags `--ROLE-provider` and `--ROLE-model`.
    let role_flags: Vec<String> = workflow
        .roles()
        .chain([WORKER_ROLE, JUDGE_ROLE])
        .flat_map(|role| [format!("{role}_provider"), format!("{role}_model")])
        .collect();
    let mut diagnostics = Vec::new();
    for input in &workflow.inputs {
        let flag = input.name.value.replace('_', "-");
        if RESERVED_FLAGS.contains(&flag.as_str()) || role_flags.contains(&input.name.value) {
            diagnostics.push(Diagnostic::new(
                DiagnosticCode::BadName,
                input.name.span,
                format!("`--{flag}` is a flag of `loopcraft run`"),
                "rename the input",
            ));
        }
    }
    diagnostics
}
