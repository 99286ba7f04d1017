//! The `backlog.choose` action.

use serde::Deserialize;

use crate::actions::fields::FromArgument;
use crate::actions::prelude::*;
use crate::tasks::backlog::{BacklogItem, add_dependency, order_by_dependencies};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

action_arguments! {
    struct BacklogChoose {
        items: Vec<BacklogItem>,
        /// The ids of the items, in the order in which to do them.
        order: Option<Vec<String>>,
        /// The reason to skip an item, by its id. Null and `false` do not skip it.
        skip: Option<JsonMap>,
        /// The ids of more items that an item waits for, by its id.
        after: Option<JsonMap>,
        limit: Option<usize>,
    }
}

action_data! {
    struct BacklogChooseData {
        items: Vec<BacklogItem>,
        skipped: Vec<BacklogItem>,
    }
}

impl FromArgument for Vec<BacklogItem> {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        Self::deserialize(value)
            .map_err(|error| Error::new(ErrorKind::Workflow, format!("`{name}`: {error}")))
    }
}

impl ActionDefinition for BacklogChoose {
    type Data = BacklogChooseData;

    const SIGNATURE: ActionSignature = ActionSignature {
        only_reads: true,
        ..signature::<Self>("backlog.choose", "Orders, skips and caps a list of items.")
    };

    /// `order`, `skip` and `after` usually come from an agent, so they are not trusted to be right. Ids that
    /// it made up are ignored, and items that it forgot come last.
    fn perform(self, _: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let mut items = self.items;
        let skip_reasons = self.skip.unwrap_or_default();
        for item in &mut items {
            if let Some(reason) = skip_reasons.get(item.id.as_str())
                && !matches!(reason, Json::Null | Json::Bool(false))
            {
                item.leave_out(text::truncate(&text::one_line(&json::to_text(reason)), 120));
            }
        }

        for (id, awaited) in self.after.iter().flatten() {
            for other in json::to_texts(awaited) {
                add_dependency(&mut items, id, &other);
            }
        }

        let order = self.order.unwrap_or_default();
        items.sort_by_key(|item| {
            let position = order.iter().position(|id| id == item.id.as_str());
            (item.was_blocked, position.unwrap_or(usize::MAX))
        });
        let (skipped, mut items): (Vec<_>, Vec<_>) = order_by_dependencies(items)
            .into_iter()
            .partition(|item| item.skip);
        if let Some(limit) = self.limit {
            items.truncate(limit);
        }
        Ok(ActionResult::ok().with_data(BacklogChooseData { items, skipped }))
    }
}

register_action!(BacklogChoose);
