//! What the actions that write to the vault share.

use crate::journal::RunEvent;
use crate::memory::{Vault, VaultEdit};
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::{secrets, text};
use crate::workspace::announce_vault_write;

/// Writes to the vault and records the edit in the journal. Returns the slug if it wrote a note.
pub fn apply_edit(context: &mut StepContext, edit: VaultEdit) -> OrHalt<Option<String>> {
    let written = Vault::require(context.vault_home).and_then(|vault| {
        // Another run's snapshot waits for this lock, and then finds the announcement.
        let locked = vault.lock()?;
        if context.vault_home != context.root {
            announce_vault_write(context.store.path())?;
        }
        locked.apply(&edit)
    });
    let slug = written.map_err(Halt::Error)?;
    context.host.record(RunEvent::Learned {
        edit,
        slug: slug.clone(),
    })?;
    Ok(slug)
}

/// Masks secrets and removes control characters, because the vault is committed and shared.
pub fn sanitize(text: &str) -> String {
    text::printable(&secrets::mask(text))
}
