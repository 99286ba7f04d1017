//! `work.changed`, `work.save` and `work.restore`.

use serde_json::json;

use super::Arguments;
use crate::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, Performed, Stage};
use crate::text;

pub fn changed(stage: &mut Stage, _: &Arguments) -> Performed<StepResult> {
    let work = stage.workspace()?.work()?;
    let files: Vec<&str> = work.changes.iter().map(|change| change.path.as_str()).collect();
    let result = if files.is_empty() {
        StepResult::fail("no file was changed")
    } else {
        StepResult::new(Outcome::Ok, text::list(&files, 6))
    };
    Ok(result.with_data(json!({"files": files, "tree": work.tree})))
}

pub fn save(stage: &mut Stage, _: &Arguments) -> Performed<StepResult> {
    let name = stage.name.clone();
    let workspace = stage.workspace()?;
    let (tree, reference) = (workspace.work()?.tree, workspace.save(&name)?);
    Ok(StepResult::new(Outcome::Ok, &reference).with_data(json!({"ref": reference, "tree": tree})))
}

pub fn restore(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let name = stage.name.clone();
    let workspace = stage.workspace()?;
    let tree = Some(arguments.text("tree"))
        .filter(|tree| !tree.is_empty())
        .unwrap_or_else(|| workspace.base_tree().to_owned());
    let restored = workspace.restore(&name, &tree).map_err(Halt::Error)?;
    let reason =
        if restored.paths.is_empty() { String::new() } else { format!("the edits are saved in {}", restored.saved_as) };
    Ok(StepResult::new(Outcome::Ok, reason).with_data(json!({"ref": restored.saved_as, "files": restored.paths})))
}
