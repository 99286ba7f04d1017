//! What a session is told when it starts: the vault's index and hand-off, and any prompt that still waits for it.

use serde_json::json;

use super::{Payload, Response, handoff_gate};
use crate::config::VAULT_FOLDER;
use crate::language::definition::engine_prompt;
use crate::memory::{INDEX, STATE, Vault};
use crate::run::RunSnapshot;
use crate::util::error::Result;

/// Claude Code passes on 10,000 UTF-16 units; of more, the model sees only a preview.
const ROOM: usize = 9_800;
const PROMPT_ROOM: usize = 6_000;
/// For the tags, the headings, the warning and the words on what was cut.
const FRAME_ROOM: usize = 700;

pub fn session_start(payload: &Payload) -> Result<Response> {
    let mut parts = Vec::from_iter(waiting_prompt(payload));
    if let Some((root, vault)) = payload.project() {
        parts.push(memory(
            &vault,
            ROOM - parts.iter().map(|part| size(part)).sum::<usize>(),
        ));
        // Without it the Stop hook knows less, which is no reason to withhold the memory.
        let _ = handoff_gate::remember_start(payload, &root, &vault);
    }
    Ok(if parts.is_empty() {
        Response::Nothing
    } else {
        Response::Context(parts.join("\n"))
    })
}

fn size(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The start of `text` that fits, with a line on what is left out and where it is.
fn fitted(text: &str, room: usize, source: &str) -> String {
    if size(text) <= room {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.len_utf16();
        used <= room
    };
    let start: String = text.chars().take_while(fits).collect();
    let kept = start
        .rfind('\n')
        .filter(|end| *end > start.len() / 2)
        .map_or(start.as_str(), |end| &start[..end]);
    format!(
        "{kept}\n[{} more characters are left out; read {source}]",
        text[kept.len()..].chars().count()
    )
}

fn waiting_prompt(payload: &Payload) -> Option<String> {
    let ledger = RunSnapshot::read(&payload.session()?.run()?)
        .ok()
        .filter(|ledger| ledger.session == payload.session())?;
    let prompt = fitted(&ledger.handover?.prompt, PROMPT_ROOM, "`loopcraft status`");
    engine_prompt(
        "waiting",
        &json!({"run": ledger.start.id, "prompt": prompt}),
    )
    .ok()
}

fn memory(vault: &Vault, room: usize) -> String {
    let read = |name: &str| {
        let text = vault
            .text(name)
            .map(|text| crate::util::secrets::mask(text.trim_end()));
        text.unwrap_or_else(|| format!("(no {})", name.trim_end_matches(".md")))
    };
    let page = |name: &str, text: &str, room| {
        format!(
            "## {VAULT_FOLDER}/{name}\n{}",
            fitted(text, room, &format!("{VAULT_FOLDER}/{name}"))
        )
    };
    let (index, state, room) = (read(INDEX), read(STATE), room.saturating_sub(FRAME_ROOM));
    let mut pages = if size(&index) + size(&state) <= room {
        vec![page(INDEX, &index, room), page(STATE, &state, room)]
    } else {
        let for_state = size(&state).min(room - size(&index).min(room / 4));
        vec![
            page(STATE, &state, for_state),
            page(INDEX, &index, room - for_state),
            "`loopcraft memory search WORDS` finds any note.".into(),
        ]
    };
    let open = vault.open_failures().len();
    pages.extend((open > 0).then(|| {
        format!(
            "WARNING: {open} unresolved failures in {VAULT_FOLDER}/LEDGER.md. /loopcraft:distill turns one into a note."
        )
    }));
    format!(
        "<loopcraft-memory>\n{}\n</loopcraft-memory>",
        pages.join("\n\n")
    )
}
