//! Keeps what gates showed, for the later steps of this run and for later runs.
//!
//! The results can be large, so each outcome is a file that is named after its digest. The journal
//! holds the digest, so an edit of the file cannot take effect.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::site::GateSite;
use crate::config::Gate;
use crate::gates::{GateOutcome, RememberedOutcomes, descriptions};
use crate::journal::{self, GateRecord, RunEvent};
use crate::steps::context::StepContext;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::util::ids::TreeId;

/// The variables that most often decide which tools and packages a gate finds.
const TOOL_VARIABLES: [&str; 3] = ["PATH", "VIRTUAL_ENV", "CONDA_PREFIX"];

/// Whether gates ran before any agent could touch the files, or after.
#[derive(Clone, Copy, PartialEq)]
pub enum RecordKind {
    Base,
    Work,
}

/// Adds the outcome of each command on `tree` to the journal.
pub fn record(
    context: &StepContext,
    kind: RecordKind,
    tree: &TreeId,
    outcomes: &[(&str, &GateOutcome)],
) -> Result<()> {
    let mut digests = Vec::new();
    for (command, outcome) in outcomes {
        let bytes = serde_json::to_vec(outcome).unwrap_or_default();
        let digest = digest_of(&bytes);
        let file = outcome_file(context, &digest);
        if !std::fs::read(&file).is_ok_and(|stored| stored == bytes) {
            files::write_atomic(&file, bytes)?;
        }
        digests.push((command_key(command), digest));
    }
    context.host.record(RunEvent::GatesRan(GateRecord {
        tree: tree.clone(),
        is_base: kind == RecordKind::Base,
        outcomes: digests.into_iter().collect(),
        summary: descriptions::summary(outcomes.iter().copied()),
    }))
}

/// Returns the outcome that this run last recorded for `command` on `tree`.
pub fn recorded(
    context: &StepContext,
    kind: RecordKind,
    tree: &TreeId,
    command: &str,
) -> Result<Option<GateOutcome>> {
    let is_base = kind == RecordKind::Base;
    let Some(digest) = context
        .host
        .gate_outcome(tree, is_base, &command_key(command))
    else {
        return Ok(None);
    };
    let file = outcome_file(context, &digest);
    let bytes = match std::fs::read(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.cannot("read", &file)?,
    };
    match serde_json::from_slice(&bytes) {
        Ok(outcome) if digest_of(&bytes) == digest => Ok(Some(outcome)),
        _ => {
            let message = format!(
                "the test results in {} were changed or removed, so the work cannot be compared \
                 with them",
                file.display()
            );
            Err(Error::new(ErrorKind::Damaged, message).hint(
                "An agent may have done that. Look at its work, and then start a new run, or set \
                 `tests.baseline` to false and resume with --reload.",
            ))
        }
    }
}

/// Returns the outcomes that runs have remembered for a gate in an environment like this one.
pub fn remembered(context: &StepContext, site: &GateSite, gate: &Gate) -> RememberedOutcomes {
    let tools = TOOL_VARIABLES.map(|name| std::env::var(name).ok());
    let key = serde_json::json!([
        journal::VERSION,
        gate.run,
        gate.reports,
        site.root.strip_prefix(&site.top).ok(),
        // A worktree lacks the ignored files of the checkout, so other tests may run in it.
        site.other_tops.is_empty(),
        context.job.env,
        tools,
    ]);
    let digest = digest_of(key.to_string().as_bytes());
    RememberedOutcomes::of(context.store.path(), &digest[..32])
}

/// A command may be long, and may hold a secret, so the journal has only a digest of it.
fn command_key(command: &str) -> String {
    digest_of(command.as_bytes())[..16].to_owned()
}

fn outcome_file(context: &StepContext, digest: &str) -> PathBuf {
    context.host.results_folder().join(format!("{digest}.json"))
}

fn digest_of(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
