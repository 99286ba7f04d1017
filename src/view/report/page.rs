//! Renders the report from the template `page.html`.

use std::collections::BTreeMap;

use minijinja::Value;
use serde_json::json;

use super::builder::{self, ReportContents};
use super::chart;
use super::model::{SpendByState, StateSpend};
use crate::engine::PinnedFiles;
use crate::journal::RunFolder;
use crate::language::template;
use crate::run::RunSnapshot;
use crate::run::items::{ItemTable, RunItem};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json;
use crate::view::graph::{self, PathTaken};
use crate::view::html;
use crate::view::items;
use crate::view::summary::RunSummary;

const MAX_SPEND_ROWS: usize = 30;

/// Returns the report of the run in `folder`, as HTML.
pub fn render(folder: &RunFolder) -> Result<String> {
    let (run, status) = RunSnapshot::with_status(folder)?;
    let summary = RunSummary::of(folder, &run, status);
    render_page(folder, &run, &summary, builder::build(folder, &run)?)
}

/// Returns the report of one item, with all its tries.
pub fn render_item(table: &ItemTable, item: &RunItem) -> Result<String> {
    let (run, status) = RunSnapshot::with_status(&table.folder)?;
    let mut summary = RunSummary::of(&table.folder, &run, status);
    summary.narrow_to_item(item, items::render_item(table, item));
    render_page(
        &table.folder,
        &run,
        &summary,
        builder::build_item(&table.folder, &run, item)?,
    )
}

fn render_page(
    folder: &RunFolder,
    run: &RunSnapshot,
    summary: &RunSummary,
    contents: ReportContents,
) -> Result<String> {
    let ReportContents { history, spend } = contents;
    let inputs = run.start.inputs.iter();
    let inputs: BTreeMap<&String, String> = inputs
        .map(|(name, value)| (name, json::to_text(value)))
        .collect();
    let values = json!({
        "run": summary,
        "cost": summary.cost(),
        "next": summary.next_command(),
        "inputs": inputs,
        "history": history,
        "charts": chart::lay_out(&history.points),
        "spending": costliest_states(spend),
    });

    // Only the style and the picture, which escapes its own text, are marked as safe.
    let picture = picture(folder, run, &history.path_taken).filter(|_| !history.steps.is_empty());
    let style = [
        html::COLOR_STYLE,
        include_str!("page.css"),
        graph::SVG_STYLE,
    ]
    .concat();
    let mut environment = html::environment();
    environment.add_global("picture", picture.map(Value::from_safe_string));
    environment.add_global("style", Value::from_safe_string(style));
    environment
        .render_str(
            include_str!("page.html"),
            template::to_template_value(&values),
        )
        .map_err(|error| {
            let message = format!("cannot write the report: {error}");
            Error::new(ErrorKind::Internal, message)
        })
}

/// Draws the run's workflow. Returns `None` if the pinned files can no longer be read.
fn picture(folder: &RunFolder, run: &RunSnapshot, path_taken: &PathTaken) -> Option<String> {
    let pinned = PinnedFiles::read(folder, run).ok()?.parse().ok()?;
    let workflow = &pinned.program.root().workflow;
    Some(graph::svg_of_run(workflow, path_taken))
}

/// Returns the states that took the most, by cost and then by time.
fn costliest_states(spend: SpendByState) -> Vec<(String, StateSpend)> {
    let mut states: Vec<(String, StateSpend)> = spend
        .into_iter()
        .filter(|(_, spend)| spend.calls > 0 || spend.seconds >= 0.01)
        .collect();
    states.sort_by(|(_, left), (_, right)| {
        let by_cost = right.cost.total_cmp(&left.cost);
        by_cost.then(right.seconds.total_cmp(&left.seconds))
    });
    states.truncate(MAX_SPEND_ROWS);
    states
}
