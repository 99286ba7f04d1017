//! Starts a judge in an empty folder, for a CLI that cannot be kept from reading the instructions in
//! the folder that it starts in.

use serde_json::json;
use tempfile::TempDir;

use crate::language::definition::engine_prompt;
use crate::process::LaunchSpec;
use crate::util::error::{IoContext, Result};

/// Moves `launch` to a new folder, and adds to `prompt` where the project is. The folder is removed
/// when the result is dropped.
pub(super) fn start_elsewhere(launch: &mut LaunchSpec, prompt: &mut String) -> Result<TempDir> {
    let folder =
        TempDir::with_prefix("loopcraft-judge-").cannot("create", "a folder for the judge")?;
    let values = json!({"project": launch.folder.to_string_lossy()});
    prompt.push_str(&engine_prompt("started-elsewhere", &values)?);
    launch.folder = folder.path().to_owned();
    Ok(folder)
}
