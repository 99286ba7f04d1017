//! The `vault.note` action.

use super::editing::{apply_edit, sanitize};
use crate::actions::prelude::*;
use crate::memory::{Lesson, VaultEdit, paths_in};

/// The most files that one lesson is said to concern.
const MAX_FILES: usize = 5;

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
        /// The files that the lesson concerns. Those that its symptom or body names are added.
        files: Option<Vec<String>>,
    }
}

action_data! {
    struct VaultNoteData {
        /// The slug of the note that was written or merged into.
        slug: String,
        verified: bool,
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
        let files = self.concerned_files(context);
        let lesson = Lesson {
            files,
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
            .with_data(VaultNoteData {
                slug,
                verified: is_verified,
            }))
    }
}

impl VaultNote {
    /// Returns the project's files that the lesson names or was given. The scripts of the gates are
    /// left out, since every failure names them.
    fn concerned_files(&self, context: &StepContext) -> Vec<String> {
        let is_of_gate = |path: &str| {
            context
                .config
                .gates
                .iter()
                .any(|gate| gate.run.contains(path))
        };
        let named = paths_in(&self.body).chain(paths_in(&self.symptom));
        let given = self.files.iter().flatten().map(String::as_str);
        let mut files: Vec<String> = Vec::new();
        for path in named.chain(given) {
            let is_in_project = !path.starts_with('/')
                && !path.starts_with("..")
                && !path.starts_with(".loop/")
                && context.root.join(path).is_file();
            if is_in_project && !is_of_gate(path) && !files.iter().any(|known| known == path) {
                files.push(path.to_owned());
            }
        }
        files.truncate(MAX_FILES);
        files
    }
}

register_action!(VaultNote);
