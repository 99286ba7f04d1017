//! The `items.review` action.

use super::lookup::{find_items, read_table};
use crate::actions::fields::{FieldType, FromArgument, parse_choice};
use crate::actions::prelude::*;
use crate::git::Git;
use crate::language::definition::ValueType;
use crate::run::items::{Review, record_review};
use crate::util::error::Result;
use crate::util::json::Json;

action_arguments! {
    struct ItemsReview {
        /// The id of the run.
        run: String,
        /// The numbers or the ids of the items.
        items: Vec<String>,
        r#as: Decision,
        /// The reason for a rejection, or the note for a redo.
        note: Option<String>,
    }
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Decision {
    /// The items are in the history of this run's HEAD.
    Taken,
    Rejected,
    /// This run works on the item again.
    Redone,
}

impl FieldType for Decision {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for Decision {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        parse_choice(name, value, "taken, rejected or redone")
    }
}

impl ActionDefinition for ItemsReview {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        ..signature::<Self>(
            "items.review",
            "Records that items of another run were taken, rejected or redone.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let table = read_table(context, &self.run)?;
        let review = match self.r#as {
            Decision::Taken => Review::Taken {
                commit: Git::at(context.root).resolve_commit("HEAD")?,
            },
            Decision::Rejected => Review::Rejected { reason: self.note },
            Decision::Redone => Review::Redone { note: self.note },
        };
        for item in find_items(&table, &self.items)? {
            let by = context.run_id.clone();
            record_review(&table.folder, item.number, by, review.clone())?;
        }
        Ok(ActionResult::ok())
    }
}

register_action!(ItemsReview);
