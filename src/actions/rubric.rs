//! `rubric.select`.

use serde_json::json;

use super::Arguments;
use crate::config::Config;
use crate::gates::rubric::{Rubric, Rubrics};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::error::Result;
use crate::workspace::Workspace;

pub fn select(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (rubrics, config) = (stage.rubrics, stage.config);
    select_rubrics(
        stage.workspace()?,
        config,
        rubrics,
        &arguments.texts("names").unwrap_or_default(),
    )?
    .map_err(Halt::Error)
}

/// By name, or with none by the changed files. The inner error is a rubric that is missing or broken.
pub fn select_rubrics(
    workspace: &mut Workspace,
    config: &Config,
    rubrics: &Rubrics,
    names: &[String],
) -> Result<Result<StepResult>> {
    let changes = workspace.work()?.changes;
    let paths: Vec<&str> = changes
        .iter()
        .filter_map(|change| workspace.rules().in_project(&change.path))
        .collect();
    Ok(select_for(&paths, config, rubrics, names))
}

fn select_for(
    paths: &[&str],
    config: &Config,
    rubrics: &Rubrics,
    names: &[String],
) -> Result<StepResult> {
    let is_by_name = !names.is_empty();
    let mut chosen: Vec<&Rubric> = if is_by_name {
        names.iter().map(|name| rubrics.get(name)).collect()
    } else {
        rubrics.matching(config, paths)
    }?;
    chosen.dedup();

    // A rubric's gates replace the config's for its own files only: one that names none still brings the config's.
    let mut gates: Vec<&String> = chosen
        .iter()
        .flat_map(|rubric| rubric.gates.as_ref().unwrap_or(&config.gates))
        .collect();
    let is_unclaimed = |path: &&str| {
        rubrics
            .matching(config, &[path])
            .is_ok_and(|matching| matching.is_empty())
    };

    if chosen.is_empty()
        || (!is_by_name
            && chosen.iter().all(|rubric| rubric.gates.is_some())
            && paths.iter().any(is_unclaimed))
    {
        gates.extend(&config.gates);
    }
    let checks: Vec<&String> = chosen
        .iter()
        .flat_map(|rubric| &rubric.criteria)
        .flat_map(|criterion| &criterion.commands)
        .collect();
    let names: Vec<&str> = chosen.iter().map(|rubric| rubric.name.as_str()).collect();
    let max_retries = chosen.iter().filter_map(|rubric| rubric.max_retries).max();
    let reason = if names.is_empty() {
        "no rubric applies".into()
    } else {
        names.join(", ")
    };
    Ok(StepResult::new(Outcome::Ok, reason).with_data(
        json!({"names": names, "gates": gates, "checks": checks, "max_retries": max_retries}),
    ))
}
