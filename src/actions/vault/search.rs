//! The `vault.search` action.

use crate::actions::prelude::*;
use crate::memory::{QuotedNote, Vault};
use crate::util::text;

const DEFAULT_LIMIT: usize = 5;

action_arguments! {
    struct VaultSearch {
        query: String,
        limit: Option<usize>,
    }
}

action_data! {
    struct VaultSearchData {
        /// The relevant notes, best first.
        notes: Vec<QuotedNote>,
        slugs: Vec<String>,
    }
}

impl ActionDefinition for VaultSearch {
    type Data = VaultSearchData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_skip: true,
        only_reads: true,
        ..signature::<Self>("vault.search", "Finds the vault's most relevant notes.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let Some(vault) = Vault::find(context.vault_home) else {
            return Ok(ActionResult::skipped().with_reason("there is no vault"));
        };
        let notes = vault.relevant_notes(&[self.query], self.limit.unwrap_or(DEFAULT_LIMIT));
        let slugs: Vec<String> = notes.iter().map(|note| note.slug.clone()).collect();
        let reason = if slugs.is_empty() {
            "no note is relevant".into()
        } else {
            text::list(&slugs, 5)
        };
        Ok(ActionResult::ok()
            .with_reason(reason)
            .with_data(VaultSearchData { notes, slugs }))
    }
}

register_action!(VaultSearch);
