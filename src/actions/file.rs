//! The `file.*` actions. Paths start at the project's root.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Arguments;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::error::IoContext;
use crate::util::{files, json, limits, secrets, text};

pub fn read(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let path = arguments.text("path");
    let file = Some(stage.root.join(&path)).filter(|file| file.exists());
    Ok(
        match file
            .map(|file| files::read_text(&file))
            .transpose()
            .map_err(Halt::Error)?
        {
            Some(text) => {
                let parsed = json::parse(&text)
                    .ok()
                    .filter(|value| value.is_object() && json::depth(value) <= limits::NESTING);
                StepResult::ok()
                    .with_data(json!({"text": text, "json": parsed.unwrap_or_else(|| json!({}))}))
            }
            None if arguments.flag("optional") => StepResult::ok(),
            None => StepResult::fail(format!("there is no file {path}")),
        },
    )
}

pub fn write(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (mut path, content) = (
        stage.root.join(arguments.text("path")),
        secrets::mask(&arguments.text("text")),
    );
    if arguments.flag("unique") {
        // The same text there already is this step's own, from before a crash.
        let is_free = |path: &PathBuf| {
            !path.exists() || std::fs::read(path).is_ok_and(|old| old == content.as_bytes())
        };
        path = std::iter::once(path.clone())
            .chain((2..).map(|number| numbered(&path, number)))
            .find(is_free)
            .unwrap_or_default();
    }
    files::write_atomic(&path, content).map_err(Halt::Error)?;
    stage.touched(&path);
    let shown = path
        .strip_prefix(stage.root)
        .unwrap_or(&path)
        .to_string_lossy();
    Ok(StepResult::new(Outcome::Ok, shown.clone()).with_data(json!({"path": shown})))
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let extension = path
        .extension()
        .map(|extension| format!(".{}", extension.to_string_lossy()))
        .unwrap_or_default();
    path.with_file_name(format!(
        "{}-{number}{extension}",
        path.file_stem().unwrap_or_default().to_string_lossy()
    ))
}

fn bytes_of(path: &Path) -> OrHalt<Vec<u8>> {
    if path.exists() {
        std::fs::read(path)
            .cannot("read", path)
            .map_err(Halt::Error)
    } else {
        Ok(Vec::new())
    }
}

/// After a crash the line is not added twice: the step first notes where it will go.
pub fn append(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (path, note) = (
        stage.root.join(arguments.text("path")),
        stage.file("append"),
    );
    let mut bytes = bytes_of(&path)?;
    let noted = files::read_text_if_present(&note)?
        .and_then(|note| serde_json::from_str::<(usize, String)>(&note).ok());
    if let Some((_, line)) = noted.filter(|(offset, line)| {
        bytes
            .get(*offset..)
            .is_some_and(|rest| rest.starts_with(line.as_bytes()))
    }) {
        return Ok(StepResult::ok().with_data(json!({"line": line})));
    }
    let line = text::printable(&secrets::mask(&arguments.text("line")))
        .trim_end()
        .replace('\n', " ");
    let end: &[u8] = if bytes.ends_with(b"\r\n") {
        b"\r\n"
    } else {
        b"\n"
    };
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.extend(end);
    }
    files::write(&note, json!([bytes.len(), line]).to_string())?;
    bytes.extend([line.as_bytes(), end].concat());
    files::write_atomic(&path, bytes).map_err(Halt::Error)?;
    stage.touched(&path);
    Ok(StepResult::ok().with_data(json!({"line": line})))
}

/// Takes back the last line that reads so, if there is one.
pub fn retract(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (path, line) = (
        stage.root.join(arguments.text("path")),
        arguments.text("line"),
    );
    let bytes = bytes_of(&path)?;
    let mut lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    if let Some(position) = lines
        .iter()
        .rposition(|found| found.trim_ascii_end() == line.as_bytes())
    {
        lines.remove(position);
        files::write_atomic(&path, lines.concat()).map_err(Halt::Error)?;
        stage.touched(&path);
    }
    Ok(StepResult::ok().with_data(json!({"line": line})))
}

/// The file is moved to the run's folder, so nothing is lost, and a step that runs again still knows that it was there.
pub fn remove(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (path, saved) = (
        stage.root.join(arguments.text("path")),
        stage.file("removed"),
    );
    if path.is_file() {
        files::write_atomic(&saved, bytes_of(&path)?)?;
        files::remove_if_present(&path).map_err(Halt::Error)?;
        stage.touched(&path);
    }
    Ok(if saved.exists() {
        StepResult::ok()
    } else {
        StepResult::new(Outcome::Skipped, "")
    })
}
