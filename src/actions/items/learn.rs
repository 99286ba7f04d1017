//! The `items.learn` action.

use super::lookup::{find_items, read_table};
use crate::actions::prelude::*;
use crate::memory::Vault;
use crate::run::{RepeatedEdits, repeat_vault_edits};
use crate::util::error::IoContext;

action_arguments! {
    struct ItemsLearn {
        /// The id of the run.
        run: String,
        /// The numbers or the ids of the items.
        items: Vec<String>,
    }
}

impl ActionDefinition for ItemsLearn {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        ..signature::<Self>(
            "items.learn",
            "Writes what items of another run have learnt to this work tree's vault.",
        )
    };

    /// A vault that is not committed is in no worktree. The items wrote to it where it is.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        if Vault::find(context.root).is_none() {
            return Ok(ActionResult::skipped());
        }
        let table = read_table(context, &self.run)?;
        for item in find_items(&table, &self.items)? {
            for (place, folder) in item.folders.iter().enumerate() {
                let file = folder.journal();
                let journal = std::fs::read_to_string(&file).cannot("read", &file)?;
                let progress = context.step_file(&format!("{}-{place}", item.number));
                repeat_vault_edits(&journal, RepeatedEdits::Lessons, context.root, &progress)?;
            }
        }
        Ok(ActionResult::ok())
    }
}

register_action!(ItemsLearn);
