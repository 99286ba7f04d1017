//! The `items.list` action.

use serde::Serialize;

use crate::actions::prelude::*;
use crate::run::items::{ItemState, ItemTable};

action_arguments! {
    struct ItemsList {}
}

action_data! {
    struct ItemsListData {
        items: Vec<ItemRow>,
    }
}

/// The main fields of an item.
#[derive(Serialize)]
struct ItemRow {
    number: usize,
    id: String,
    title: String,
    result: ItemState,
    cause: String,
    /// The commit that finished it, or empty.
    commit: String,
    /// Whether its latest try was a `redo`.
    redone: bool,
}

impl ActionDefinition for ItemsList {
    type Data = ItemsListData;

    const SIGNATURE: ActionSignature =
        signature::<Self>("items.list", "Gives this run's table of items.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let items = ItemTable::read(context.folder)?.items.into_iter();
        // A run that has no list is an item itself, which its own summary need not show.
        let rows = items
            .filter(|item| !item.item.is_null())
            .map(|item| ItemRow {
                number: item.number,
                id: item.id,
                title: item.title,
                result: item.result,
                cause: item.cause.unwrap_or_default(),
                commit: item
                    .commits
                    .filter(|_| item.result.is_done())
                    .map(|it| it.commit.to_string())
                    .unwrap_or_default(),
                redone: item.current_redo.is_some(),
            });
        let items = rows.collect();
        Ok(ActionResult::ok().with_data(ItemsListData { items }))
    }
}

register_action!(ItemsList);
