//! The `items.order` action.

use crate::actions::prelude::*;
use crate::machine::{dependency_order, item_id, resolve_dependencies};
use crate::util::json::{self, Json};

action_arguments! {
    struct ItemsOrder {
        /// Maps that each have an `id`, and may list other ids in `after`.
        items: Vec<Json>,
    }
}

action_data! {
    struct ItemsOrderData {
        items: Vec<Json>,
    }
}

impl ActionDefinition for ItemsOrder {
    type Data = ItemsOrderData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        ..signature::<Self>(
            "items.order",
            "Puts each item after those that it waits for.",
        )
    };

    fn perform(self, _: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let ids: Vec<String> = self.items.iter().map(item_id).collect();
        let awaited = self.items.iter().map(|item| json::to_texts(&item["after"]));
        let dependencies =
            resolve_dependencies(&ids, &Vec::from_iter(awaited)).map_err(ActionFailure::Fail)?;
        let order = dependency_order(&dependencies).into_iter();
        let items = order.map(|place| self.items[place].clone()).collect();
        Ok(ActionResult::ok().with_data(ItemsOrderData { items }))
    }
}

register_action!(ItemsOrder);
