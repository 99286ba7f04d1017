//! Inputs that a person can edit during the run, through a file in the run's folder.

use std::collections::BTreeMap;

use super::active_run::ActiveRun;
use super::environment::Engine;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, json, secrets};
use crate::workspace::WorkLog;

/// Returns the new text of each live input whose file has been edited. A file that is missing is
/// written first.
pub fn read_edited(engine: &Engine, run: &ActiveRun) -> Result<BTreeMap<String, String>> {
    let mut edited = BTreeMap::new();
    let Some(checked) = engine.pinned.program.get(run.workflow) else {
        return Ok(edited);
    };
    for input in checked.workflow.inputs.iter().filter(|input| input.is_live) {
        let name = &input.name.value;
        if let Some(text) = read_if_edited(engine, run, name)? {
            edited.insert(name.clone(), text);
        }
    }
    Ok(edited)
}

fn read_if_edited(engine: &Engine, run: &ActiveRun, name: &str) -> Result<Option<String>> {
    let file = run.recorder.folder.live_input(name);
    let path = file.display();
    let known = run.recorder.read(|snapshot| {
        let inputs = snapshot.machine.inputs().unwrap_or(run.inputs);
        inputs.get(name).map(json::to_text).unwrap_or_default()
    });
    let Some(text) = files::read_text_if_present(&file)? else {
        files::write_atomic(&file, known)?;
        run.recorder
            .notice(format!("edit {path} to change it while the run goes on"))?;
        return Ok(None);
    };
    if text.trim().is_empty() && !known.trim().is_empty() {
        let hint = format!("Write the {name} in it, or delete it to get the last one back.");
        return Err(Error::new(ErrorKind::Usage, format!("{path} is empty")).hint(hint));
    }
    let text = secrets::mask(&text);
    // Reading the file has turned its line endings into `\n`.
    if text == known.replace("\r\n", "\n").replace('\r', "\n") {
        return Ok(None);
    }
    // A worker can reach the file too, so this has to be in the summary.
    engine.top.warn(format!(
        "the {name} was edited during the run; the text that now applies is in {path}"
    ))?;
    Ok(Some(text))
}
