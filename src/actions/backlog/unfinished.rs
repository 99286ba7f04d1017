//! The `backlog.unfinished` action.

use super::source::item_history;
use crate::actions::prelude::*;
use crate::tasks::backlog::{HistoryRecord, ItemId};

action_arguments! {
    struct BacklogUnfinished {
        id: String,
        /// The document that holds the item, if it is from one.
        file: Option<String>,
        /// The id of a run that does not count.
        except: Option<String>,
    }
}

impl ActionDefinition for BacklogUnfinished {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        ..signature::<Self>(
            "backlog.unfinished",
            "Fails if another run has finished an item.",
        )
    };

    /// Another run may have finished the item while this run was paused or working.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let history = item_history(context, self.file.as_deref());

        if let Some(HistoryRecord {
            run, done: true, ..
        }) = history.latest_record(&ItemId::new(self.id))?
            && run != *context.run_id
            && Some(run.as_str()) != self.except.as_deref()
        {
            let reason = format!("run {run} has finished it meanwhile");
            return Ok(ActionResult::fail(reason));
        }
        Ok(ActionResult::ok())
    }
}

register_action!(BacklogUnfinished);
