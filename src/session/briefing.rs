//! What a session is told when it starts: any prompt that still waits for it, and the vault's index
//! and hand-off. All lengths here are in UTF-16 units, as Claude Code counts them.

use serde_json::json;

use crate::config::VAULT_FOLDER;
use crate::language::definition::engine_prompt;
use crate::memory::{INDEX_FILE, STATE_FILE, Vault};
use crate::run::RunSnapshot;
use crate::util::secrets;

/// Claude Code passes on 10,000 units. Of a longer text, the model sees only a preview.
pub const MAX_CONTEXT_LENGTH: usize = 9_800;
const MAX_PROMPT_LENGTH: usize = 6_000;
/// The length that is set aside for the tags, the headings, the warning and the notes on cuts.
const RESERVED_LENGTH: usize = 700;

/// Returns the prompt that a run has given to its session, in the form for a hook's answer.
pub fn waiting_prompt(run: &RunSnapshot) -> Option<String> {
    let prompt = &run.handover.as_ref()?.prompt;
    let prompt = truncate(prompt, MAX_PROMPT_LENGTH, "`loopcraft status`");
    engine_prompt("waiting", &json!({"run": run.start.id, "prompt": prompt})).ok()
}

/// Returns what is said about runs, followed by as much of the vault as still fits.
pub fn with_memory(about_runs: Option<String>, vault: &Vault) -> String {
    match about_runs {
        Some(text) => {
            let memory = memory(vault, MAX_CONTEXT_LENGTH.saturating_sub(length(&text)));
            format!("{text}\n{memory}")
        }
        None => memory(vault, MAX_CONTEXT_LENGTH),
    }
}

fn memory(vault: &Vault, max_length: usize) -> String {
    let index = read_page(vault, INDEX_FILE);
    let state = read_page(vault, STATE_FILE);
    let available = max_length.saturating_sub(RESERVED_LENGTH);
    let mut sections = if length(&index) + length(&state) <= available {
        vec![
            section(INDEX_FILE, &index, available),
            section(STATE_FILE, &state, available),
        ]
    } else {
        // The hand-off matters most, so it comes first. The index keeps at least a quarter.
        let kept_for_index = length(&index).min(available / 4);
        let for_state = length(&state).min(available - kept_for_index);
        vec![
            section(STATE_FILE, &state, for_state),
            section(INDEX_FILE, &index, available - for_state),
            "`loopcraft memory search WORDS` finds any note.".into(),
        ]
    };
    let open_failures = vault.open_failures().len();
    if open_failures > 0 {
        sections.push(format!(
            "WARNING: {open_failures} unresolved failures in {VAULT_FOLDER}/LEDGER.md. \
             /loopcraft:distill turns one into a note."
        ));
    }
    let sections = sections.join("\n\n");
    format!("<loopcraft-memory>\n{sections}\n</loopcraft-memory>")
}

fn read_page(vault: &Vault, name: &str) -> String {
    match vault.read_file(name) {
        Some(text) => secrets::mask(text.trim_end()),
        None => format!("(no {})", name.trim_end_matches(".md")),
    }
}

fn section(name: &str, text: &str, max_length: usize) -> String {
    let path = format!("{VAULT_FOLDER}/{name}");
    format!("## {path}\n{}", truncate(text, max_length, &path))
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Returns the start of `text` that fits, with a line that says to read the rest in `source`.
fn truncate(text: &str, max_length: usize, source: &str) -> String {
    if length(text) <= max_length {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used <= max_length
    };
    let start: String = text.chars().take_while(fits).collect();
    // The cut is at the end of a line, unless that would lose half of what fits.
    let kept = match start.rfind('\n') {
        Some(end) if end > start.len() / 2 => &start[..end],
        _ => &start,
    };
    let left_out = text[kept.len()..].chars().count();
    format!("{kept}\n[{left_out} more characters are left out; read {source}]")
}
