//! `file.read` and `file.write`. Paths start at the project's root.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Arguments;
use crate::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, Performed, Stage};
use crate::{files, secrets};

pub fn read(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let path = arguments.text("path");
    Ok(match files::read_text_if_present(&stage.root.join(&path)).map_err(Halt::Error)? {
        Some(text) => StepResult::ok().with_data(json!({"text": text})),
        None => StepResult::fail(format!("there is no file {path}")),
    })
}

pub fn write(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let (mut path, text) = (stage.root.join(arguments.text("path")), secrets::mask(&arguments.text("text")));
    if arguments.flag("unique") {
        // The same text there already is this step's own, from before a crash.
        let is_free = |path: &PathBuf| !path.exists() || std::fs::read(path).is_ok_and(|old| old == text.as_bytes());
        path = std::iter::once(path.clone())
            .chain((2..).map(|number| numbered(&path, number)))
            .find(is_free)
            .unwrap_or_default();
    }
    files::write_atomic(&path, text).map_err(Halt::Error)?;
    stage.touched(&path);
    let shown = path.strip_prefix(stage.root).unwrap_or(&path).to_string_lossy();
    Ok(StepResult::new(Outcome::Ok, shown.clone()).with_data(json!({"path": shown})))
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let extension = path.extension().map(|extension| format!(".{}", extension.to_string_lossy())).unwrap_or_default();
    path.with_file_name(format!("{}-{number}{extension}", path.file_stem().unwrap_or_default().to_string_lossy()))
}
