//! `work.changed`, `work.save`, `work.restore` and `work.accept`.

use serde_json::json;

use super::Arguments;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::globs::Globs;
use crate::util::text;

pub fn changed(stage: &mut StepContext, _: &Arguments) -> OrHalt<StepResult> {
    let named = Globs::new(&stage.config.tests.paths)?;
    let workspace = stage.workspace()?;
    let work = workspace.work()?;
    let present = work
        .changes
        .iter()
        .filter(|change| change.new.is_some() && workspace.is_test(&named, &change.path));
    let tests: Vec<&str> = present
        .filter_map(|change| workspace.rules().in_project(&change.path))
        .collect();
    let files: Vec<&str> = work
        .changes
        .iter()
        .map(|change| change.path.as_str())
        .collect();
    let result = if files.is_empty() {
        StepResult::fail("no file was changed")
    } else {
        StepResult::new(Outcome::Ok, text::list(&files, 6))
    };
    Ok(result.with_data(json!({"files": files, "tests": tests, "tree": work.tree})))
}

pub fn save(stage: &mut StepContext, _: &Arguments) -> OrHalt<StepResult> {
    let name = stage.name.clone();
    let workspace = stage.workspace()?;
    let (tree, reference) = (workspace.work()?.tree, workspace.save(&name)?);
    Ok(StepResult::new(Outcome::Ok, &reference).with_data(json!({"ref": reference, "tree": tree})))
}

pub fn restore(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let name = stage.name.clone();
    let workspace = stage.workspace()?;
    let tree = Some(arguments.text("tree"))
        .filter(|tree| !tree.is_empty())
        .unwrap_or_else(|| workspace.base_tree().to_owned());
    let restored = workspace
        .restore(&name, &tree, &arguments.texts("except").unwrap_or_default())
        .map_err(Halt::Error)?;
    let reason = if restored.paths.is_empty() {
        String::new()
    } else {
        format!("the edits are saved in {}", restored.saved_as)
    };
    Ok(StepResult::new(Outcome::Ok, reason)
        .with_data(json!({"ref": restored.saved_as, "files": restored.paths})))
}

pub fn accept(stage: &mut StepContext, _: &Arguments) -> OrHalt<StepResult> {
    stage.workspace()?.accept()?;
    Ok(StepResult::ok())
}
