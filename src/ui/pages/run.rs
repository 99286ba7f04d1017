//! The page of one run.

use serde::Serialize;
use serde_json::json;

use super::item_row::item_rows;
use crate::config::Budget;
use crate::run::items::is_review;
use crate::run::{RunSnapshot, RunStatus, budget_flag};
use crate::ui::activity::{StepList, latest_history, open_steps};
use crate::ui::commands::run_version;
use crate::ui::run_cache::{RunRow, checkout_commit};
use crate::ui::site::Site;
use crate::util::error::Result;
use crate::view::summary::RunSummary;

/// One measure of what a run has spent.
#[derive(Serialize)]
struct SpendMeter {
    name: &'static str,
    used: f64,
    limit: Option<f64>,
}

pub fn render(site: &Site, id: &str) -> Result<String> {
    let folder = site.run_folder(id)?;
    let (run, status) = RunSnapshot::with_status(&folder)?;
    let summary = RunSummary::of(&folder, &run, status);
    let outline = site.cache.outline(&site.project, &folder, &run);
    let budget = outline.as_ref().and_then(|outline| outline.budget);
    let history = latest_history(&folder)?;
    let open = match status {
        RunStatus::Running => open_steps(&folder, &history),
        _ => Vec::new(),
    };
    // A table needs the whole journal, so none is made for a run that has no list.
    let mut items = Vec::new();
    if folder.file("items").is_dir() && !is_review(&run) {
        let head = checkout_commit(&site.project);
        items = item_rows(&*site.cache.table(&site.project, &folder, head.as_ref())?);
    }
    let values = json!({
        "run": summary,
        "row": RunRow::of(&folder, &run, status),
        "version": run_version(&run),
        "next": summary.next_command(),
        "takes_answer": run.takes_answer(),
        "limit_flag": run.pause_kind().and_then(budget_flag),
        "is_stopping": status == RunStatus::Running && folder.stop_request().exists(),
        "meters": meters(&run, summary.seconds, budget),
        "outline": outline,
        "visits": history.path_taken.visits,
        "open": open,
        "items": items,
        "timeline": StepList::new(history, &folder, &folder),
    });
    site.render("run.html", &values)
}

/// `budget` is `None` if it is not known.
fn meters(run: &RunSnapshot, seconds: f64, budget: Option<Budget>) -> [SpendMeter; 4] {
    let time = budget.map(|budget| budget.time.unwrap_or(Budget::DEFAULT_TIME));
    let budget = budget.unwrap_or_default();
    let meter = |name, used, limit| SpendMeter { name, used, limit };
    [
        meter("Time", seconds, time.map(|time| time.0.as_secs_f64())),
        meter(
            "Agent calls",
            run.spend.agent_calls as f64,
            budget.agent_calls.map(|calls| calls as f64),
        ),
        meter("Cost", run.spend.cost_usd.known, budget.cost),
        meter(
            "Tokens",
            run.spend.tokens.known as f64,
            budget.tokens.map(|tokens| tokens as f64),
        ),
    ]
}
