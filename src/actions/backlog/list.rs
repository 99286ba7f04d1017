//! The `backlog.list` action.

use super::source::{item_history, placeholder_item, read_listing};
use crate::actions::prelude::*;
use crate::tasks::backlog::BacklogItem;
use crate::util::text;

action_arguments! {
    struct BacklogList {
        /// The document that holds the items. Without one, the config's command lists them.
        file: Option<String>,
        section: Option<String>,
        limit: Option<usize>,
    }
}

action_data! {
    struct BacklogListData {
        /// The items that are ready, up to `limit`.
        items: Vec<BacklogItem>,
        /// The items that are not for an unattended agent, without their bodies.
        skipped: Vec<BacklogItem>,
        /// The number of items that are ready, whatever the `limit`.
        ready: usize,
        /// The number of items that earlier runs finished. A dry run may not know it.
        earlier: Option<usize>,
    }
}

impl ActionDefinition for BacklogList {
    type Data = BacklogListData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        starts_processes: true,
        ..signature::<Self>("backlog.list", "Lists the backlog's unfinished items.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let file = self.file.as_deref();
        let listing = read_listing(context, file, self.section.as_deref())?;
        let listed = listing.items.len();
        let unfinished = item_history(context, file).unfinished(listing.items)?;
        let earlier = listed - unfinished.len();

        let (mut skipped, mut items): (Vec<_>, Vec<_>) =
            unfinished.into_iter().partition(|item| item.skip);
        for item in &mut skipped {
            item.body.clear();
        }
        let ready = items.len();
        if let Some(limit) = self.limit {
            items.truncate(limit);
        }
        let finished = listing.finished_count + earlier;
        let reason = format!("{} ready, {finished} finished", text::count(ready, "item"));
        let data = BacklogListData {
            items,
            skipped,
            ready,
            earlier: Some(earlier),
        };
        Ok(ActionResult::ok().with_reason(reason).with_data(data))
    }

    /// A dry run reads a document, but does not run the config's command.
    fn dry_run_result(&self, _: &StepContext) -> Option<ActionResult<Self::Data>> {
        if self.file.is_some() {
            return None;
        }
        Some(ActionResult::ok().with_data(BacklogListData {
            items: vec![placeholder_item()],
            skipped: Vec::new(),
            ready: 1,
            earlier: None,
        }))
    }
}

register_action!(BacklogList);
