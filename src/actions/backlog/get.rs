//! The `backlog.get` action.

use super::adapter;
use super::source::{item_history, placeholder_item, read_listing};
use crate::actions::fields::FieldType;
use crate::actions::prelude::*;
use crate::language::definition::ValueType;
use crate::tasks::backlog::BacklogItem;
use crate::util::ids::RunId;
use crate::util::json;

action_arguments! {
    struct BacklogGet {
        /// The item's id. In a document, words from its title find it too.
        id: String,
        /// The document that holds the item. Without one, the config's commands are used.
        file: Option<String>,
        section: Option<String>,
    }
}

action_data! {
    struct BacklogGetData {
        item: BacklogItem,
        /// Why the item is not ready.
        #[serde(with = "json::empty_as_none")]
        objection: Option<String>,
        /// The earlier run that finished the item.
        #[serde(with = "json::empty_as_none")]
        finished_by: Option<RunId>,
    }
}

impl FieldType for BacklogItem {
    const VALUE_TYPE: ValueType = ValueType::Map;
    const KEYS: Option<&'static [&'static str]> =
        Some(&["id", "title", "body", "ref", "skip", "skipReason", "ready"]);
}

impl ActionDefinition for BacklogGet {
    type Data = BacklogGetData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        starts_processes: true,
        ..signature::<Self>(
            "backlog.get",
            "Gets one item, and says why it is not ready.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let item = self.find_item(context)?;
        let history = item_history(context, self.file.as_deref());
        let finished_by = history.finished_by(&item.id)?;
        let objection = match &finished_by {
            Some(run) => Some(format!("run {run} has finished it")),
            None if item.skip => Some(format!("it is marked {}", item.skip_reason)),
            None if item.ready == Some(false) => Some("it is not marked ready".into()),
            None => None,
        };
        let result = ActionResult::ok().with_reason(&item.title);
        Ok(result.with_data(BacklogGetData {
            item,
            objection,
            finished_by,
        }))
    }

    /// A dry run reads a document, but does not run the config's commands.
    fn dry_run_result(&self, _: &StepContext) -> Option<ActionResult<Self::Data>> {
        if self.file.is_some() {
            return None;
        }
        Some(ActionResult::ok().with_data(BacklogGetData {
            item: placeholder_item(),
            objection: None,
            finished_by: None,
        }))
    }
}

register_action!(BacklogGet);

impl BacklogGet {
    fn find_item(&self, context: &StepContext) -> OrFail<BacklogItem> {
        let selector = self.id.trim().trim_start_matches('#');
        let is_document = self.file.is_some();
        if !is_document && let Some(command) = &context.config.backlog.get {
            let output = adapter::run(context, command, Some(selector), Vec::new())?;
            return BacklogItem::from_json(&output).map_err(ActionFailure::Fail);
        }
        let listing = read_listing(context, self.file.as_deref(), self.section.as_deref())?;
        listing.find(selector).map_err(ActionFailure::Fail)
    }
}
