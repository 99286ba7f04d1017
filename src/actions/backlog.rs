//! The `backlog.*` actions. They speak the adapters' protocol, and know no tracker.

use std::ffi::OsString;

use serde_json::json;

use super::{Arguments, adapter};
use crate::git::Git;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::tasks::backlog::{self, BacklogItem, History, Listing};
use crate::util::error::Error;
use crate::util::json::{self, Json};
use crate::util::{files, text};

/// The argument, then the variable that carries it.
const VARIABLES: [(&str, &str); 10] = [
    ("id", "LOOP_ITEM_ID"),
    ("ref", "LOOP_ITEM_REF"),
    ("event", "LOOP_EVENT"),
    ("writeback", "LOOP_WRITEBACK"),
    ("verdict", "LOOP_VERDICT"),
    ("commit", "LOOP_COMMIT"),
    ("branch", "LOOP_BRANCH"),
    ("base", "LOOP_BASE"),
    ("pr_url", "LOOP_PR_URL"),
    ("note", "LOOP_NOTE"),
];

/// Items are remembered for the document that they are in, or else for the config's source.
fn history(stage: &StepContext, arguments: &Arguments) -> History {
    let file = arguments.text("file");
    let top = crate::git::work_tree_of(stage.checkout).unwrap_or(stage.checkout);
    let source = stage.checkout.join(if file.is_empty() {
        &stage.config.backlog.source
    } else {
        &file
    });
    let source = source
        .canonicalize()
        .ok()
        .filter(|_| !file.is_empty())
        .unwrap_or(source);
    History::of(
        stage.store.file("backlog.jsonl"),
        source
            .strip_prefix(top)
            .unwrap_or(&source)
            .to_string_lossy()
            .into_owned(),
    )
}

/// Everything that the source holds, or why it could not be read.
fn read(stage: &StepContext, arguments: &Arguments) -> OrHalt<Result<Listing, String>> {
    let file = arguments.text("file");
    let listing = if file.is_empty() {
        let Some(command) = &stage.config.backlog.list else {
            return Ok(Err("`backlog.list` is not set in .loop/config.json".into()));
        };
        adapter::ask(stage, command, None, Vec::new())?
            .and_then(|printed| Listing::from_json(&printed))
    } else {
        let listing = files::read_text(&stage.checkout.join(&file)).and_then(|text| {
            Listing::from_document(&text, &arguments.text("section"))
                .map_err(|problem| problem.in_context(&file))
        });
        listing.map_err(|problem| problem.full_text())
    };
    for warning in listing
        .iter()
        .flat_map(|listing| &listing.warnings)
        .take(20)
    {
        stage.warn(format!(
            "{}: {warning}",
            if file.is_empty() {
                "the backlog"
            } else {
                &file
            }
        ))?;
    }
    Ok(listing)
}

pub fn list(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let Listing {
        items, finished, ..
    } = match read(stage, arguments)? {
        Ok(listing) => listing,
        Err(why) => return Ok(StepResult::fail(why)),
    };
    let (listed, items) = (items.len(), history(stage, arguments).unfinished(items)?);
    let earlier = listed - items.len();
    let (mut skipped, mut ready): (Vec<BacklogItem>, Vec<BacklogItem>) =
        items.into_iter().partition(|item| item.skip);
    let total = ready.len();
    ready.truncate(arguments.count("limit").unwrap_or(usize::MAX));
    skipped.iter_mut().for_each(|item| item.body.clear());
    Ok(StepResult::new(
        Outcome::Ok,
        format!(
            "{} ready, {} finished",
            text::count(total, "item"),
            finished + earlier
        ),
    )
    .with_data(json!({"items": ready, "skipped": skipped, "ready": total, "earlier": earlier})))
}

pub fn get(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let selector = arguments.text("id");
    let selector = selector.trim().trim_start_matches('#');
    let found = match stage
        .config
        .backlog
        .get
        .as_ref()
        .filter(|_| arguments.text("file").is_empty())
    {
        Some(command) => adapter::ask(stage, command, Some(selector), Vec::new())?
            .and_then(|printed| BacklogItem::from_json(&printed)),
        None => read(stage, arguments)?.and_then(|listing| {
            backlog::find(listing.items, selector, !arguments.text("file").is_empty())
        }),
    };
    let item = match found {
        Ok(item) => item,
        Err(why) => return Ok(StepResult::fail(why)),
    };
    let finished_by = history(stage, arguments).finished_by(&item.id)?;
    let objection = match &finished_by {
        Some(run) => format!("run {run} has finished it"),
        None if item.skip => format!("it is marked {}", item.skip_reason),
        None if item.ready == Some(false) => "it is not marked ready".into(),
        None => String::new(),
    };
    Ok(StepResult::new(Outcome::Ok, &item.title)
        .with_data(json!({"item": item, "objection": objection, "finished_by": finished_by.unwrap_or_default()})))
}

/// Takes an agent's sorting for no more than it is: ids that it made up are ignored, and items that it forgot come last.
pub fn choose(_: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let items = arguments.0.get("items").cloned().unwrap_or_default();
    let mut items: Vec<BacklogItem> = serde_json::from_value(items)
        .map_err(|error| Halt::Error(Error::untyped(format!("`items`: {error}"))))?;
    let order = arguments.texts("order").unwrap_or_default();
    for item in &mut items {
        if let Some(why) = arguments
            .0
            .get("skip")
            .and_then(|skip| skip.get(&item.id))
            .filter(|why| !matches!(why, Json::Null | Json::Bool(false)))
        {
            (item.skip, item.skip_reason) =
                (true, text::clip(&text::one_line(&json::to_text(why)), 120));
        }
    }
    items.sort_by_key(|item| {
        (
            item.was_blocked,
            order
                .iter()
                .position(|id| *id == item.id)
                .unwrap_or(usize::MAX),
        )
    });
    let (skipped, mut ready): (Vec<BacklogItem>, Vec<BacklogItem>) =
        items.into_iter().partition(|item| item.skip);
    ready.truncate(arguments.count("limit").unwrap_or(usize::MAX));
    Ok(StepResult::ok().with_data(json!({"items": ready, "skipped": skipped})))
}

/// Another run may have finished it while this one was paused, or at work.
pub fn unfinished(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let finished_by = history(stage, arguments).finished_by(&arguments.text("id"))?;
    Ok(
        match finished_by
            .filter(|run| run != stage.run_id.as_str() && *run != arguments.text("except"))
        {
            Some(run) => StepResult::fail(format!("run {run} has finished it meanwhile")),
            None => StepResult::ok(),
        },
    )
}

pub fn remember(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    history(stage, arguments).add(&arguments.text("id"), arguments.flag("done"), stage.run_id)?;
    Ok(StepResult::ok())
}

pub fn report(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    tell(
        stage,
        stage.config.backlog.report.as_deref(),
        arguments,
        |_| StepResult::ok(),
    )
}

pub fn pr(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    tell(stage, stage.config.pr.as_deref(), arguments, |printed| {
        let url = printed
            .lines()
            .map(str::trim)
            .rfind(|line| !line.is_empty())
            .unwrap_or_default();
        StepResult::new(Outcome::Ok, url).with_data(json!({"url": url}))
    })
}

fn tell(
    stage: &StepContext,
    command: Option<&str>,
    arguments: &Arguments,
    done: fn(&str) -> StepResult,
) -> OrHalt<StepResult> {
    let Some(command) = command.filter(|command| !command.trim().is_empty()) else {
        return Ok(StepResult::new(Outcome::Skipped, ""));
    };
    let given = |name| match arguments.0.get(name) {
        None if name == "branch" => Git::at(stage.root)
            .head()
            .ok()
            .and_then(|head| head.branch)
            .unwrap_or_default(),
        _ => arguments.text(name),
    };
    let value = |name| {
        OsString::from(text::clip(
            &text::one_line(&text::printable(&given(name))),
            1000,
        ))
    };
    let env = VARIABLES
        .into_iter()
        .map(|(name, variable)| (variable.to_owned(), value(name)))
        .collect();
    Ok(adapter::tell(stage, command, env)?.map_or_else(StepResult::fail, |printed| done(&printed)))
}
