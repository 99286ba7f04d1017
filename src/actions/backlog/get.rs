//! The `backlog.get` action.

use super::source::{item_history, landed_items, placeholder_item, read_listing};
use crate::actions::adapter;
use crate::actions::fields::FieldType;
use crate::actions::prelude::*;
use crate::language::definition::ValueType;
use crate::tasks::backlog::{BacklogItem, ItemId};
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
    const KEYS: Option<&'static [&'static str]> = Some(&[
        "id",
        "title",
        "body",
        "ref",
        "skip",
        "skipReason",
        "ready",
        "after",
        "key",
        "file",
        "sections",
        "rejected",
    ]);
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
        let (mut item, others) = self.find_item(context)?;
        item.key = Some(item.key().clone());
        let history = item_history(context, self.file.as_deref());
        let record = history.latest_record(item.key())?;
        let finished_by = record.filter(|record| record.done).map(|record| record.run);
        let id = item.id.clone();
        let all = std::iter::once(item.clone()).chain(others).collect();
        let unfinished = history.unfinished(all, &landed_items(context, None)?)?;
        let find = |id: &ItemId| unfinished.iter().find(|other| other.id == *id);
        let awaited = item.after.iter().find_map(find);
        let objection = match (&finished_by, find(&id), awaited) {
            (Some(run), ..) => Some(format!("run {run} has finished it")),
            (None, None, _) => Some("a commit on this branch has finished it".into()),
            (None, Some(open), _) if open.is_deferred => Some(open.skip_reason.clone()),
            _ if item.skip => Some(format!("it is marked {}", item.skip_reason)),
            _ if item.ready == Some(false) => Some("it is not marked ready".into()),
            (.., awaited) => awaited.map(|awaited| format!("it waits for \"{}\"", awaited.title)),
        };
        if let Some(open) = find(&id) {
            item = open.clone();
        }
        // The item is worked on alone, so there is nothing that it could wait for.
        item.after.clear();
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
    /// Returns the item, and those of the open items that it depends on.
    fn find_item(&self, context: &StepContext) -> OrFail<(BacklogItem, Vec<BacklogItem>)> {
        let selector = self.id.trim().trim_start_matches('#');
        let backlog = &context.config.backlog;
        let read = || read_listing(context, self.file.as_deref(), self.section.as_deref());
        let (item, mut others) = match backlog.get.as_ref().filter(|_| self.file.is_none()) {
            Some(command) => {
                let output = adapter::run(context, command, Some(selector), Vec::new())?;
                let item = BacklogItem::from_json(&output).map_err(ActionFailure::Fail)?;
                let needs_list = !item.after.is_empty() && backlog.list.is_some();
                (
                    item,
                    if needs_list {
                        read()?.items
                    } else {
                        Vec::new()
                    },
                )
            }
            None => {
                let listing = read()?;
                (
                    listing.find(selector).map_err(ActionFailure::Fail)?,
                    listing.items,
                )
            }
        };
        others.retain(|other| item.after.contains(&other.id) && other.id != item.id);
        Ok((item, others))
    }
}
