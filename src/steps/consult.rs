//! Finds what an `agent` state with `consult` is told from the vault.

use std::path::PathBuf;

use serde::Serialize;

use super::context::StepContext;
use crate::machine::AgentJob;
use crate::memory::{INDEX_FILE, QuotedNote, Vault};

/// The most notes that one text of `consult` brings.
const NOTES_PER_QUERY: usize = 3;

/// The parts of the vault that go into an agent's prompt.
#[derive(Default, Serialize)]
pub struct ConsultedMemory {
    notes: Vec<QuotedNote>,
    /// The text under STATE.md's heading for decisions.
    decisions: Option<String>,
    /// The path of the index, if there is any note. A search by words misses a note that says the
    /// same in other words, and an agent that reads the titles does not.
    index: Option<PathBuf>,
}

/// Searches for each of the job's texts by itself, so that a long failure does not hide a short
/// task. A note that the prompt already quotes is left out.
pub fn consult_vault(context: &StepContext, job: &AgentJob) -> ConsultedMemory {
    let (Some(queries), Some(vault)) = (&job.consult, Vault::find(context.vault_home)) else {
        return ConsultedMemory::default();
    };
    // Every failure of a gate quotes its command, and so does every note on such a failure.
    let without_gates = |query: &String| {
        let gates = context.config.gates.iter();
        gates.fold(query.clone(), |text, gate| {
            text.replace(&format!("`{}`", gate.run), "")
        })
    };
    let queries: Vec<String> = queries.iter().map(without_gates).collect();
    let mut notes: Vec<QuotedNote> = Vec::new();
    for note in vault.relevant_notes(&queries, NOTES_PER_QUERY) {
        let is_quoted = job.prompt.contains(&note.title) && job.prompt.contains(&note.body);
        if !is_quoted && !notes.iter().any(|known| known.path == note.path) {
            notes.push(note);
        }
    }
    ConsultedMemory {
        notes,
        decisions: vault.decisions(),
        index: vault.has_notes().then(|| vault.path_of(INDEX_FILE)),
    }
}
