//! Where a backlog's items come from: the document that `file` names, or else the config's command.

use std::collections::HashSet;

use crate::actions::adapter;
use crate::actions::result::{ActionFailure, OrFail};
use crate::git::{self, Git};
use crate::language::definition::ITEM_TRAILER;
use crate::steps::StepContext;
use crate::tasks::backlog::ItemId;
use crate::tasks::backlog::{BacklogHistory, BacklogItem, BacklogListing};
use crate::util::error::Result;
use crate::workspace::TrailerHistory;

const MAX_WARNINGS: usize = 20;

/// Reads everything that the source holds. The action fails if the source cannot be read.
pub fn read_listing(
    context: &StepContext,
    file: Option<&str>,
    section: Option<&str>,
) -> OrFail<BacklogListing> {
    let mut listing = match file {
        Some(file) => read_document(context, file, section)?,
        None => run_list_command(context)?,
    };
    for item in &mut listing.items {
        item.key = Some(item.key().clone());
        item.file = file.map(str::to_owned);
    }
    let source_name = file.unwrap_or("the backlog");
    for warning in listing.warnings.iter().take(MAX_WARNINGS) {
        context.warn(format!("{source_name}: {warning}"))?;
    }
    Ok(listing)
}

fn read_document(
    context: &StepContext,
    file: &str,
    section: Option<&str>,
) -> OrFail<BacklogListing> {
    BacklogListing::from_path(&context.checkout.join(file), section.unwrap_or_default())
        .map_err(|error| ActionFailure::fail_with(error.in_context(file)))
}

fn run_list_command(context: &StepContext) -> OrFail<BacklogListing> {
    let Some(command) = &context.config.backlog.list else {
        let reason = "`backlog.list` is not set in .loop/config.json";
        return Err(ActionFailure::Fail(reason.into()));
    };
    let output = adapter::run(context, command, None, Vec::new())?;
    BacklogListing::from_json(&output).map_err(ActionFailure::Fail)
}

/// Returns the record of how earlier runs ended the source's items.
pub fn item_history(context: &StepContext, file: Option<&str>) -> BacklogHistory {
    let source = match file {
        Some(file) => {
            let path = context.checkout.join(file);
            path.canonicalize().unwrap_or(path)
        }
        None => context.checkout.join(&context.config.backlog.source),
    };
    let top = git::find_work_tree(context.checkout).unwrap_or(context.checkout);
    let source = source.strip_prefix(top).unwrap_or(&source);
    BacklogHistory::new(
        context.store.file("backlog.jsonl"),
        source.to_string_lossy().into_owned(),
    )
}

/// Returns the keys of the items whose commits are in the history of `revision`, or else of HEAD.
pub fn landed_items(context: &StepContext, revision: Option<&str>) -> Result<HashSet<String>> {
    let git = Git::at(context.root);
    let has_history = git::find_work_tree(context.root).is_some() && git.head()?.commit.is_some();
    if !has_history {
        return Ok(HashSet::new());
    }
    let history = TrailerHistory::read(&git, revision.unwrap_or("HEAD"))?;
    Ok(history.values(ITEM_TRAILER).map(str::to_owned).collect())
}

/// Returns the item that a dry run shows, since it may not run the config's command.
pub fn placeholder_item() -> BacklogItem {
    BacklogItem {
        id: ItemId::new("<id>"),
        title: "<title>".into(),
        body: "<body>".into(),
        ..BacklogItem::default()
    }
}
