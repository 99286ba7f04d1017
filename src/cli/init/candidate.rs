//! A command that may become a gate, and whether another gate makes it needless.

use std::path::{Path, PathBuf};

use super::known_checks::{self, CheckKind, KnownCheck, narrowing_options};
use crate::cli::gate_commands::{Call, calls_of};

/// Where a command was found. An earlier origin says better what the project's people check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    CiFile,
    Recipe,
    BuildFile,
}

/// A command that `init` may propose as a gate.
pub(super) struct Candidate {
    /// The command, as it runs from the project's root.
    pub command: String,
    pub origin: Origin,
    pub calls: Vec<Call>,
    /// The folder in which its first program runs.
    pub folder: PathBuf,
    checks: Vec<KnownCheck>,
}

impl Candidate {
    pub fn new(command: String, origin: Origin, root: &Path) -> Self {
        let calls = calls_of(&command, root);
        let mut checks: Vec<KnownCheck> = calls.iter().flat_map(known_checks::known_tool).collect();
        for (position, call) in calls.iter().enumerate() {
            let Some(promised) = known_checks::named_task(call) else {
                continue;
            };
            // The tools that a task starts say more than its name. But `check` is the only name
            // that is as usual for linters as for tests.
            let inner = calls[position + 1..].iter();
            let inner = inner.take_while(|inner| inner.depth > call.depth);
            let is_explained = inner
                .flat_map(known_checks::known_tool)
                .any(|tool| tool.kind == promised.kind || call.has_any(&["check"]));
            if !is_explained {
                checks.push(promised);
            }
        }
        Self {
            command,
            origin,
            folder: calls.first().map_or(root, |call| &call.folder).to_owned(),
            calls,
            checks,
        }
    }

    /// A command that both lints and tests counts as a test.
    pub fn kind(&self) -> CheckKind {
        let kinds = self.checks.iter().map(|check| check.kind);
        kinds.max().unwrap_or(CheckKind::Test)
    }

    /// Returns whether the command itself asks for only a part of the tests.
    fn is_narrowed(&self) -> bool {
        let first = self.calls.first();
        first.is_some_and(|call| {
            let is_tool = known_checks::known_tool(call).is_some();
            !narrowing_options(call).is_empty() || !is_tool && known_checks::is_partial_task(call)
        })
    }

    pub fn check_count(&self) -> usize {
        self.checks.len()
    }

    /// Returns whether this command would add nothing to the gates that were chosen before it.
    pub fn is_covered_by(&self, gates: &[&Self]) -> bool {
        let is_made = |call: &Call| {
            let mut made = gates.iter().flat_map(|gate| &gate.calls);
            made.any(|other| is_done_by(call, other))
        };
        let mut programs = self.calls.iter().filter(|it| it.task.is_none()).peekable();
        let is_repeated = programs.peek().is_some() && programs.all(is_made)
            || self.calls.first().is_some_and(is_made);

        let is_replaced = |check: &KnownCheck| {
            gates
                .iter()
                .filter(|gate| gate.origin < self.origin && gate.folder == self.folder)
                .filter(|gate| !gate.is_narrowed())
                .flat_map(|gate| &gate.checks)
                .any(|better| replaces(better, check))
        };
        is_repeated || !self.checks.is_empty() && self.checks.iter().all(is_replaced)
    }
}

/// Returns whether `other` does all that `call` does. Most options make no difference to that, so
/// `cargo test` does the work of `cargo test --release`.
fn is_done_by(call: &Call, other: &Call) -> bool {
    let narrowing = narrowing_options(other);
    call.folder == other.folder
        && call.operands() == other.operands()
        && (narrowing.is_empty() || narrowing == narrowing_options(call))
}

/// A task of which only the name is known may run any check of its kind.
fn replaces(better: &KnownCheck, check: &KnownCheck) -> bool {
    let is_same_topic = match (better.topic, check.topic) {
        (Some(first), Some(second)) => first == second,
        _ => true,
    };
    better.kind == check.kind && is_same_topic
}
