//! The `backlog.replies` action.

use serde_json::json;

use super::source::{item_history, read_listing};
use super::write_back::configured_command;
use crate::actions::adapter;
use crate::actions::prelude::*;
use crate::forges::{Comment, REPORT_PREFIX};
use crate::run::items::{ItemState, ItemTable, RunItem};
use crate::tasks::backlog::BacklogItem;
use crate::util::json::Json;
use crate::util::{limits, text};

action_arguments! {
    struct BacklogReplies {
        /// The items to look at. Only those that are skipped as `blocked` count.
        items: Vec<BacklogItem>,
        /// The ids of comments that have been acted on.
        except: Option<Vec<String>>,
    }
}

action_data! {
    struct BacklogRepliesData {
        /// The items that have a reply. Each has it in `notes`, with its id in `reply`, and has
        /// `work`, `tests`, `asked` and `caveats` from its last try.
        items: Vec<Json>,
    }
}

impl ActionDefinition for BacklogReplies {
    type Data = BacklogRepliesData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        starts_processes: true,
        ..signature::<Self>(
            "backlog.replies",
            "Finds the blocked items that a person has replied to.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let Some(command) = configured_command(&context.config.backlog.comments) else {
            return Ok(ActionResult::skipped());
        };
        let except = self.except.unwrap_or_default();
        let mut items = Vec::new();
        for blocked in self
            .items
            .iter()
            .filter(|item| item.skip_reason == "blocked")
        {
            let comments: Vec<Comment> = adapter::read_json(context, command, Some(&blocked.id))?;
            let replies = replies_to_report(&comments, &context.config.pull_request.bots);
            if replies
                .last()
                .is_none_or(|reply| except.contains(&reply.id))
            {
                continue;
            }
            // An item that is skipped comes without its body.
            let listed = read_listing(context, None, None)?.items.into_iter();
            for item in listed.filter(|item| item.id == blocked.id) {
                let last_try = last_try(context, &item)?.unwrap_or_default();
                items.push(with_replies(item, &replies, &last_try));
            }
        }
        Ok(ActionResult::ok().with_data(BacklogRepliesData { items }))
    }
}

register_action!(BacklogReplies);

/// Returns the instructions that follow loopcraft's latest report. Without a report, a person has
/// blocked the item, and what is said on it is not for an agent.
fn replies_to_report<'a>(comments: &'a [Comment], bots: &[String]) -> Vec<&'a Comment> {
    let report = comments
        .iter()
        .rposition(|comment| comment.body.starts_with(REPORT_PREFIX));
    let later = report.map_or(&[][..], |place| &comments[place + 1..]);
    later
        .iter()
        .filter(|comment| comment.is_instruction(bots))
        .collect()
}

/// Returns the item as the run that last worked on it has it, if this clone still has that run.
fn last_try(context: &StepContext, item: &BacklogItem) -> OrFail<Option<RunItem>> {
    let record = item_history(context, None).latest_record(item.key())?;
    let folder = record.map(|record| context.store.run(&record.run));
    let Some(folder) = folder.filter(|folder| folder.has_journal()) else {
        return Ok(None);
    };
    let mut tried = ItemTable::read(&folder)?.items.into_iter();
    Ok(tried.find(|tried| tried.id == item.id.as_str()))
}

fn with_replies(mut item: BacklogItem, replies: &[&Comment], last_try: &RunItem) -> Json {
    item.skip = false;
    item.after.clear();
    let question = last_try
        .cause
        .as_ref()
        .filter(|_| last_try.result == ItemState::Question);
    let mut notes = last_try.item["notes"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    for reply in replies {
        let words = text::head_and_tail(
            &text::printable(reply.body.trim()),
            limits::ITEM_BODY_BYTES,
            0,
        );
        notes.push(json!({"text": words, "question": question, "rejection": false}));
    }
    let mut value = json!(item);
    value["notes"] = notes.into();
    value["reply"] = replies.last().map(|reply| reply.id.as_str()).into();
    value["asked"] = json!(Vec::from_iter(question));
    value["caveats"] = json!(last_try.account.caveats);
    value["has_work"] = last_try.work.is_some().into();
    value["work"] = last_try.work.as_ref().map_or(json!({}), |work| json!(work));
    value["tests"] = last_try.outputs.get("tests").cloned().unwrap_or(json!([]));
    if let Some(draft) = last_try.item.get("stackedOn") {
        value["stackedOn"] = draft.clone();
    }
    value
}
