//! `rubric.select`.

use serde_json::json;

use super::Arguments;
use crate::definition::Outcome;
use crate::error::Result;
use crate::machine::StepResult;
use crate::rubric::Rubric;
use crate::steps::{Halt, Performed, Stage};

pub fn select(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let (rubrics, config) = (stage.rubrics, stage.config);
    let workspace = stage.workspace()?;
    let changes = workspace.work()?.changes;
    let paths: Vec<&str> = changes.iter().filter_map(|change| workspace.rules().in_project(&change.path)).collect();
    let chosen: Result<Vec<&Rubric>> = match arguments.texts("names").filter(|names| !names.is_empty()) {
        Some(names) => names.iter().map(|name| rubrics.get(name)).collect(),
        None => rubrics.matching(config, &paths),
    };
    let mut chosen = chosen.map_err(Halt::Error)?;
    chosen.dedup();

    // A rubric's gates replace the config's for its own files only: one that names none still brings the config's.
    let mut gates: Vec<&String> =
        chosen.iter().flat_map(|rubric| rubric.gates.as_ref().unwrap_or(&config.gates)).collect();
    let is_unclaimed = |path: &&str| rubrics.matching(config, &[path]).is_ok_and(|matching| matching.is_empty());
    let is_by_name = arguments.texts("names").is_some_and(|names| !names.is_empty());
    if chosen.is_empty()
        || (!is_by_name && chosen.iter().all(|rubric| rubric.gates.is_some()) && paths.iter().any(is_unclaimed))
    {
        gates.extend(&config.gates);
    }
    let checks: Vec<&String> =
        chosen.iter().flat_map(|rubric| &rubric.criteria).flat_map(|criterion| &criterion.commands).collect();
    let names: Vec<&str> = chosen.iter().map(|rubric| rubric.name.as_str()).collect();
    let max_retries = chosen.iter().filter_map(|rubric| rubric.max_retries).max();
    let reason = if names.is_empty() { "no rubric applies".into() } else { names.join(", ") };
    Ok(StepResult::new(Outcome::Ok, reason)
        .with_data(json!({"names": names, "gates": gates, "checks": checks, "max_retries": max_retries})))
}
