//! The `backlog.offered` action.

use super::source::read_listing;
use crate::actions::prelude::*;

action_arguments! {
    struct BacklogOffered {
        id: String,
        /// The document that holds the item. Without one, the config's command lists the items.
        file: Option<String>,
        section: Option<String>,
    }
}

impl ActionDefinition for BacklogOffered {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        only_reads: true,
        starts_processes: true,
        ..signature::<Self>(
            "backlog.offered",
            "Fails if the source no longer offers an item.",
        )
    };

    /// A source that cannot be read has withdrawn nothing. An item that it has as blocked may be
    /// worked on because of a reply.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let listing = match read_listing(context, self.file.as_deref(), self.section.as_deref()) {
            Err(ActionFailure::Fail(_)) => return Ok(ActionResult::skipped()),
            listing => listing?,
        };
        Ok(
            match listing
                .items
                .iter()
                .find(|item| item.id.as_str() == self.id)
            {
                None => ActionResult::fail("it was withdrawn from the backlog"),
                Some(item) if item.skip && item.skip_reason != "blocked" => ActionResult::fail(
                    format!("it was withdrawn from the backlog ({})", item.skip_reason),
                ),
                Some(_) => ActionResult::ok(),
            },
        )
    }
}

register_action!(BacklogOffered);
