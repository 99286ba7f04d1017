//! Puts back the files that a workflow wrote with `keep`, after a step that changed them.

use super::active_run::ActiveRun;
use super::environment::Engine;
use crate::journal::step_path_prefix;
use crate::machine::Job;
use crate::util::error::Result;
use crate::util::files;
use crate::workspace::WorkLog;

/// Writes each kept file again if it differs from what the workflow wrote. What it held is saved
/// among the files of `job`.
pub fn restore(engine: &Engine, run: &ActiveRun, job: &Job) -> Result<()> {
    let kept = engine.top.read(|top| top.kept_files.clone());
    for (number, (path, text)) in kept.iter().enumerate() {
        let file = engine.start.workdir.join(path);
        // Reading a pipe would wait for ever.
        let found = file.is_file().then(|| std::fs::read(&file).ok()).flatten();
        if found.as_deref() == Some(text.as_bytes()) || !engine.start.workdir.is_dir() {
            continue;
        }
        let mut warning = format!("{path} is the run's own file, so it was put back");
        if let Some(bytes) = found {
            let prefix = step_path_prefix(job.step, &job.state);
            let copy = run.recorder.folder.file(format!("{prefix}.kept-{number}"));
            files::write(&copy, bytes)?;
            warning += &format!("; what it held is in {}", copy.display());
        }
        engine.top.warn(warning)?;
        files::write_atomic(&file, text)?;
    }
    Ok(())
}
