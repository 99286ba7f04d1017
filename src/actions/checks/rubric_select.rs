//! The `rubric.select` action.

use serde::Serialize;
use serde_json::json;

use crate::actions::prelude::*;
use crate::config::{Config, RubricRule};
use crate::gates::rubric::{Rubric, RubricSet};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::text;
use crate::workspace::Workspace;

action_arguments! {
    struct RubricSelect {
        /// The rubrics to use. With none, the config's rules choose by the changed files.
        names: Option<Vec<String>>,
    }
}

action_data! {
    #[derive(Default)]
    struct RubricSelectData {
        /// The names of the chosen rubrics.
        names: Vec<String>,
        gates: Vec<String>,
        /// The commands of the chosen rubrics' criteria.
        checks: Vec<String>,
        /// The highest `max_retries` that a chosen rubric sets.
        max_retries: Option<u64>,
        /// The rubrics that may grade the work, whichever files it changes.
        candidates: Vec<CandidateRubric>,
    }
}

/// A rubric as a worker is shown it.
#[derive(Serialize)]
struct CandidateRubric {
    name: String,
    /// The globs of the files that make it apply. A rubric that was named has none.
    globs: Vec<String>,
    /// The gates that it has in place of the config's.
    gates: Vec<String>,
    /// Its notes and its criteria.
    text: String,
}

impl CandidateRubric {
    fn new(rubric: &Rubric, globs: Vec<String>) -> Self {
        let criteria: Vec<String> = (1..)
            .zip(&rubric.criteria)
            .map(|(number, criterion)| format!("{number}. {}", criterion.text))
            .collect();
        Self {
            name: rubric.name.clone(),
            globs,
            gates: rubric.gates.clone().unwrap_or_default(),
            text: text::paragraphs([rubric.notes.as_str(), &criteria.join("\n\n")]),
        }
    }
}

impl ActionDefinition for RubricSelect {
    type Data = RubricSelectData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        selects_rubrics: true,
        ..signature::<Self>(
            "rubric.select",
            "Picks the rubrics and gates for the changed files.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let paths = changed_paths(context.workspace()?)?;
        let names = self.names.unwrap_or_default();
        let data = select(&paths, context.config, context.rubrics, &names).map_err(Halt::Error)?;
        let reason = if data.names.is_empty() {
            "no rubric applies".into()
        } else {
            data.names.join(", ")
        };
        Ok(ActionResult::ok().with_reason(reason).with_data(data))
    }

    /// A dry run changes no file, so no rubric applies and the config's gates are used.
    fn dry_run_result(&self, context: &StepContext) -> Option<ActionResult<Self::Data>> {
        let names = self.names.as_deref().unwrap_or_default();
        Some(ActionResult::ok().with_data(RubricSelectData {
            candidates: candidates(context.config, context.rubrics, names),
            gates: context.config.gate_commands(),
            ..RubricSelectData::default()
        }))
    }
}

register_action!(RubricSelect);

/// Returns new data for a state whose action `selects_rubrics`, after a reload has changed the
/// config or the rubrics.
pub fn select_rubrics(
    workspace: &mut Workspace,
    config: &Config,
    rubrics: &RubricSet,
    names: &[String],
) -> Result<Json> {
    let paths = changed_paths(workspace)?;
    Ok(json!(select(&paths, config, rubrics, names)?))
}

/// Returns the paths of the changed files that are in the project, from the project's root.
fn changed_paths(workspace: &mut Workspace) -> Result<Vec<String>> {
    let changes = workspace.work()?.changes;
    let paths = changes
        .iter()
        .filter_map(|change| workspace.rules().in_project(&change.path))
        .map(str::to_owned);
    Ok(paths.collect())
}

/// Chooses rubrics by `names`, or by `paths` if there are no names. Fails if one of them is missing
/// or broken.
fn select(
    paths: &[String],
    config: &Config,
    rubrics: &RubricSet,
    names: &[String],
) -> Result<RubricSelectData> {
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let is_by_name = !names.is_empty();
    let mut chosen: Vec<&Rubric> = if is_by_name {
        let named = names.iter().map(|name| rubrics.get(name));
        named.collect::<Result<_>>()?
    } else {
        rubrics.matching(config, &paths)?
    };
    chosen.dedup();

    // A rubric's gates replace the config's gates for its own files only. So the config's gates
    // still run if a rubric names no gates, or if a changed file has no rubric.
    let mut gates: Vec<String> = chosen
        .iter()
        .flat_map(|rubric| {
            rubric
                .gates
                .clone()
                .unwrap_or_else(|| config.gate_commands())
        })
        .collect();
    let has_no_rubric = |path: &&str| {
        rubrics
            .matching(config, &[path])
            .is_ok_and(|matching| matching.is_empty())
    };
    let all_have_own_gates = chosen.iter().all(|rubric| rubric.gates.is_some());
    if chosen.is_empty() || (!is_by_name && all_have_own_gates && paths.iter().any(has_no_rubric)) {
        gates.extend(config.gate_commands());
    }

    let checks = chosen
        .iter()
        .flat_map(|rubric| &rubric.criteria)
        .flat_map(|criterion| &criterion.commands)
        .cloned()
        .collect();
    Ok(RubricSelectData {
        names: chosen.iter().map(|rubric| rubric.name.clone()).collect(),
        gates,
        checks,
        max_retries: chosen.iter().filter_map(|rubric| rubric.max_retries).max(),
        candidates: candidates(config, rubrics, names),
    })
}

/// Returns the rubrics in `names`, or if there are none, every rubric that the config has a rule
/// for. One that cannot be read is left out here, and is an error once it is chosen.
fn candidates(config: &Config, rubrics: &RubricSet, names: &[String]) -> Vec<CandidateRubric> {
    let rules: &[RubricRule] = if names.is_empty() {
        &config.rubrics
    } else {
        &[]
    };
    let mut found: Vec<CandidateRubric> = Vec::new();
    let all_names = names.iter().chain(rules.iter().map(|rule| &rule.rubric));
    for rubric in all_names.filter_map(|name| rubrics.get(name).ok()) {
        if found.iter().any(|known| known.name == rubric.name) {
            continue;
        }
        let globs = rules
            .iter()
            .filter(|rule| rubrics.get(&rule.rubric).is_ok_and(|named| named == rubric))
            .map(|rule| rule.glob.clone());
        found.push(CandidateRubric::new(rubric, globs.collect()));
    }
    found
}
