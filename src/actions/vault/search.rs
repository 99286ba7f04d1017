//! The `vault.search` action.

use serde::Serialize;

use crate::actions::prelude::*;
use crate::memory::Vault;
use crate::util::text;

const DEFAULT_LIMIT: usize = 5;
/// A note that scores less than this share of the best only has a word in common with the query.
const RELEVANT_SHARE: f64 = 0.3;

action_arguments! {
    struct VaultSearch {
        query: String,
        limit: Option<usize>,
    }
}

action_data! {
    struct VaultSearchData {
        /// The relevant notes, best first.
        notes: Vec<FoundNote>,
        slugs: Vec<String>,
    }
}

/// A note as templates see it.
#[derive(Serialize)]
struct FoundNote {
    slug: String,
    title: String,
    path: String,
    verified: bool,
    /// The note's text, without its middle if it is long.
    body: String,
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
        let hits = vault.search(&self.query, self.limit.unwrap_or(DEFAULT_LIMIT));
        let best_score = hits.first().map_or(0.0, |hit| hit.score);
        let notes: Vec<FoundNote> = hits
            .into_iter()
            .filter(|hit| hit.score >= best_score * RELEVANT_SHARE)
            .map(|hit| FoundNote {
                slug: hit.slug,
                title: hit.title,
                path: hit.path,
                verified: hit.verified,
                body: text::head_and_tail(&hit.body, 2000, 2000),
            })
            .collect();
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
