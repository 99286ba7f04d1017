//! The `backlog.remember` action.

use super::source::item_history;
use crate::actions::prelude::*;
use crate::tasks::backlog::{HistoryRecord, ItemId};
use crate::util::ids::CommitId;

action_arguments! {
    struct BacklogRemember {
        id: String,
        /// Whether the item was finished. If not, later runs take it last.
        done: bool,
        /// The document that holds the item, if it is from one.
        file: Option<String>,
        /// The commit that finished the item.
        commit: Option<String>,
        /// The branch of the item's draft pull request.
        draft: Option<String>,
        /// Why the user rejected the work. The item's next worker is told.
        rejected: Option<String>,
    }
}

impl ActionDefinition for BacklogRemember {
    type Data = ();

    const SIGNATURE: ActionSignature = signature::<Self>(
        "backlog.remember",
        "Records how an item ended, for later runs.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let history = item_history(context, self.file.as_deref());
        history.record(HistoryRecord {
            id: ItemId::new(self.id),
            done: self.done,
            run: context.run_id.clone(),
            commit: self.commit.map(CommitId::new),
            draft: self.draft,
            rejected: self.rejected,
        })?;
        Ok(ActionResult::ok())
    }
}

register_action!(BacklogRemember);
