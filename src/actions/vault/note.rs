//! The `vault.note` action.

use super::editing::{apply_edit, sanitize};
use crate::actions::prelude::*;
use crate::memory::{Lesson, VaultEdit};

action_arguments! {
    struct VaultNote {
        title: String,
        symptom: String,
        body: String,
        category: Option<String>,
        tags: Option<Vec<String>>,
        /// Whether the lesson was proved. If not, the note is marked as a hypothesis.
        verified: Option<bool>,
        sources: Option<Vec<String>>,
        /// The slug of a note to merge into.
        into: Option<String>,
        related: Option<Vec<String>>,
    }
}

action_data! {
    struct VaultNoteData {
        /// The slug of the note that was written or merged into.
        slug: String,
    }
}

impl ActionDefinition for VaultNote {
    type Data = VaultNoteData;

    const SIGNATURE: ActionSignature = signature::<Self>(
        "vault.note",
        "Writes a note, or merges it into one like it.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let is_verified = self.verified == Some(true);
        let lesson = Lesson {
            title: sanitize(&self.title),
            category: self.category.unwrap_or_default(),
            tags: self.tags.unwrap_or_default(),
            symptom: sanitize(&self.symptom),
            body: sanitize(&self.body),
            is_verified,
            sources: self.sources.unwrap_or_default(),
            target_note: self.into,
            related: self.related.unwrap_or_default(),
        };
        let slug = apply_edit(context, VaultEdit::Note(lesson))?.unwrap_or_default();
        let reason = if is_verified {
            format!("[[{slug}]]")
        } else {
            format!("[[{slug}]], as a hypothesis")
        };
        Ok(ActionResult::ok()
            .with_reason(reason)
            .with_data(VaultNoteData { slug }))
    }
}

register_action!(VaultNote);
