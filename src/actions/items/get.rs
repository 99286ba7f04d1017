//! The `items.get` action.

use serde_json::json;

use super::lookup::{find_items, read_table};
use crate::actions::prelude::*;
use crate::run::items::RunItem;
use crate::util::json::{self, Json};

action_arguments! {
    struct ItemsGet {
        /// The id of the run.
        run: String,
        /// The numbers or the ids of the items.
        items: Vec<String>,
    }
}

action_data! {
    struct ItemsGetData {
        /// The items, as `loopcraft items --json` has them, each with its backlog `key` if it has one.
        items: Vec<Json>,
        /// The same items and all their prerequisites, each after its own.
        with_prerequisites: Vec<Json>,
        /// The numbers of the items that have not started, and wait for one of these.
        waiting: Vec<usize>,
        /// Whether the run has ended.
        finished: bool,
        /// Whether the items' work was done in the user's checkout, and not in a worktree.
        in_checkout: bool,
    }
}

impl ActionDefinition for ItemsGet {
    type Data = ItemsGetData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        ..signature::<Self>("items.get", "Gives items of another run, with their work.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let table = read_table(context, &self.run)?.compare_with(context.checkout);
        let items = find_items(&table, &self.items)?;
        let numbers = Vec::from_iter(items.iter().map(|item| item.number));
        let all = table.with_prerequisites(&numbers).into_iter();
        let waiting = table.items.iter().filter(|item| {
            item.folders.is_empty() && item.after.iter().any(|number| numbers.contains(number))
        });
        let is_whole_run = items.iter().any(|item| item.item.is_null());
        Ok(ActionResult::ok().with_data(ItemsGetData {
            finished: table.status.is_finished(),
            in_checkout: is_whole_run && table.start.worktree.is_none(),
            items: items.into_iter().map(to_json).collect(),
            with_prerequisites: all
                .map(|number| to_json(&table.items[number - 1]))
                .collect(),
            waiting: waiting.map(|item| item.number).collect(),
        }))
    }
}

register_action!(ItemsGet);

fn to_json(item: &RunItem) -> Json {
    let mut value = json!(item);
    value["key"] = json::to_text(&item.item["key"]).into();
    value
}
