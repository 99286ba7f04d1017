//! The `backlog.list` action.

use std::collections::{BTreeSet, HashSet};

use super::source::{item_history, landed_items, placeholder_item, read_listing};
use crate::actions::prelude::*;
use crate::tasks::backlog::{BacklogItem, ItemId, order_by_dependencies};
use crate::util::error::Result;
use crate::util::text;

action_arguments! {
    struct BacklogList {
        /// The document that holds the items. Without one, the config's command lists them.
        file: Option<String>,
        section: Option<String>,
        limit: Option<usize>,
        /// The commit that the items will start from. The default is HEAD.
        base: Option<String>,
        /// The ids of items to skip.
        except: Option<Vec<String>>,
    }
}

action_data! {
    struct BacklogListData {
        /// The items that are ready, up to `limit`. Each comes after its prerequisites.
        items: Vec<BacklogItem>,
        /// The items that are deferred, and without their bodies those that are not for an agent.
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
        if file.is_none() {
            warn_of_unlisted_prerequisites(context, &listing.items)?;
        }
        let landed = landed_items(context, self.base.as_deref())?;
        let mut unfinished = item_history(context, file).unfinished(listing.items, &landed)?;
        let except = self.except.unwrap_or_default();
        for item in unfinished
            .iter_mut()
            .filter(|item| !item.skip && except.iter().any(|id| id == item.id.as_str()))
        {
            item.leave_out("tried");
        }
        let earlier = listed - unfinished.len();

        let (mut skipped, mut items): (Vec<_>, Vec<_>) = order_by_dependencies(unfinished)
            .into_iter()
            .partition(|item| item.skip);
        for item in skipped.iter_mut().filter(|item| !item.is_deferred) {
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

/// An adapter lists only open items, so any other counts as finished. That is wrong for an open
/// item that it leaves out, and only the user can tell.
fn warn_of_unlisted_prerequisites(context: &StepContext, items: &[BacklogItem]) -> Result<()> {
    let listed: HashSet<&ItemId> = items.iter().map(|item| &item.id).collect();
    let awaited = items.iter().flat_map(|item| &item.after);
    let unlisted: BTreeSet<&str> = awaited
        .filter(|id| !listed.contains(id))
        .map(ItemId::as_str)
        .collect();
    if unlisted.is_empty() {
        return Ok(());
    }
    context.warn(format!(
        "these prerequisites are not in the backlog's list, so they count as finished: {}",
        text::list(unlisted, 10)
    ))
}
