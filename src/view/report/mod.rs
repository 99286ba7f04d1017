//! A run as one HTML page that needs nothing else: no script, no font, no network.

mod story;

use std::collections::BTreeMap;

use minijinja::{Environment, Value};
use serde::Serialize;
use serde_json::json;

use super::graph;
use super::markup::escape;
use super::summary::Summary;
use crate::engine::PinnedFiles;
use crate::journal::RunFolder;
use crate::language::template;
use crate::run::RunSnapshot;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, Result};
use crate::util::json;
use story::{Narrator, Story};

#[derive(Default, Serialize)]
struct Spending {
    visits: u64,
    seconds: f64,
    calls: u64,
    cost: f64,
    unpriced: u64,
}

pub fn page(folder: &RunFolder) -> Result<String> {
    let (ledger, status) = RunSnapshot::with_status(folder)?;
    let summary = Summary::of(folder, &ledger, status);
    let mut narrator = Narrator::new(folder, &ledger);
    let story: Story = narrator.tell(folder, &[])?;
    let pinned = PinnedFiles::read(folder, ledger.pin)
        .and_then(|pin| pin.parse(None))
        .ok();
    let picture = pinned
        .map(|pinned| graph::svg(&pinned.program.root().workflow, &story.trail, ""))
        .unwrap_or_default();
    let mut spending: Vec<(String, Spending)> = std::mem::take(&mut narrator.spending)
        .into_iter()
        .filter(|(_, spent)| spent.calls > 0 || spent.seconds >= 0.01)
        .collect();
    spending.sort_by(|(_, one), (_, other)| {
        other
            .cost
            .total_cmp(&one.cost)
            .then(other.seconds.total_cmp(&one.seconds))
    });
    spending.truncate(30);

    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    // Every value is escaped; only the picture, which escapes its own text, is marked as safe.
    environment.set_formatter(|output, _, value| {
        let text = if value.is_undefined() || value.is_none() {
            String::new()
        } else {
            value.to_string()
        };
        Ok(output.write_str(&if value.is_safe() { text } else { escape(&text) })?)
    });
    environment.add_filter("duration", |seconds: f64| {
        HumanDuration::rounded(std::time::Duration::from_secs_f64(seconds.max(0.0))).to_string()
    });
    environment.add_filter("dollars", |amount: f64| format!("${amount:.2}"));
    let inputs: BTreeMap<&String, String> = ledger
        .start
        .inputs
        .iter()
        .map(|(name, value)| (name, json::to_text(value)))
        .collect();
    let values = json!({"run": summary, "cost": summary.cost(), "next": summary.next_command(), "inputs": inputs, "story": story, "spending": spending});
    environment.add_global("picture", Value::from_safe_string(picture));
    environment.add_global(
        "style",
        Value::from_safe_string(format!("{}{}", include_str!("page.css"), graph::STYLE)),
    );
    environment
        .render_str(include_str!("page.html"), template::scope_of(&values))
        .map_err(|error| Error::untyped(format!("cannot write the report: {error}")))
}
