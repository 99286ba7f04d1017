//! The `file.write` action.

use std::path::{Path, PathBuf};

use crate::actions::prelude::*;
use crate::journal::RunEvent;
use crate::util::{files, secrets};

action_arguments! {
    struct FileWrite {
        path: String,
        text: String,
        /// Whether to add a number to the name in place of overwriting another file.
        unique: Option<bool>,
        /// Whether the file is put back after any later step that changes it.
        keep: Option<bool>,
    }
}

action_data! {
    struct FileWriteData {
        /// The path that was written.
        path: String,
    }
}

impl ActionDefinition for FileWrite {
    type Data = FileWriteData;

    const SIGNATURE: ActionSignature = signature::<Self>("file.write", "Writes a file.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let mut file = context.root.join(self.path);
        let text = secrets::mask(&self.text);
        if self.unique == Some(true) {
            file = first_free_path(&file, &text);
        }
        files::write_atomic(&file, &text).map_err(Halt::Error)?;
        let relative = file.strip_prefix(context.root).unwrap_or(&file);
        let path = relative.to_string_lossy().into_owned();
        if self.keep == Some(true) {
            let path = path.clone();
            context.host.record(RunEvent::FileKept { path, text })?;
        }
        Ok(ActionResult::ok()
            .with_reason(&path)
            .with_data(FileWriteData { path }))
    }
}

register_action!(FileWrite);

/// Returns `wanted`, with a number added if it is taken.
///
/// A file that already holds `text` counts as free, since this step wrote it before a crash.
fn first_free_path(wanted: &Path, text: &str) -> PathBuf {
    let is_free =
        |path: &Path| !path.exists() || std::fs::read(path).is_ok_and(|old| old == text.as_bytes());
    let mut path = wanted.to_owned();
    let mut number = 1;
    while !is_free(&path) {
        number += 1;
        path = numbered(wanted, number);
    }
    path
}

/// Turns `plan.md` into `plan-2.md`, for example.
fn numbered(path: &Path, number: u64) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    path.with_file_name(match path.extension() {
        Some(extension) => format!("{stem}-{number}.{}", extension.to_string_lossy()),
        None => format!("{stem}-{number}"),
    })
}
