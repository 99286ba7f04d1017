//! What the guardian process does for a run whose engine was killed.

use std::sync::Arc;
use std::time::SystemTime;

use super::recorder::Recorder;
use super::resume::project_of;
use super::{run_files, work_tree};
use crate::git;
use crate::journal::{OnDamage, RunFolder};
use crate::util::error::Result;
use crate::workspace::{CrashTime, WorkLog, has_files_set_aside};

/// Undoes what the interrupted step had no right to change, and records the files as at a pause.
/// This happens at once, while the step's changes can still be told from those that the user makes afterwards.
pub fn recover_after_kill(folder: &RunFolder, steps_ended: SystemTime) -> Result<()> {
    let Some(recorder) = Recorder::open(folder, Arc::new(|_, _| {}), OnDamage::Restore)? else {
        return Ok(());
    };
    let recorder = Arc::new(recorder);
    let run = recorder.snapshot();
    if !run.is_active() {
        return Ok(());
    }
    // This record also marks the end of the running time.
    recorder.notice("the engine was killed, and its processes were ended".into())?;
    run_files::warn_of(&recorder, &recorder.take_restored())?;
    // A live session goes on changing files, so there is no pause to record.
    let is_in_session = run.session.is_some();
    let needs_repair = run.workspace.is_mid_operation() || has_files_set_aside(folder.path());
    if !run.workspace.has_begun() || (is_in_session && !needs_repair) {
        return Ok(());
    }
    let project = project_of(&run)?;
    let pinned = recorder.pinned_files(run.pin)?.parse_stored(folder)?;
    // An item needs no claim, since nothing else works in its worktree.
    let _claim = match run.start.id.below_top() {
        Some(_) => None,
        None => Some(work_tree::claim(&project, &run.start)?),
    };
    git::set_time_limit(pinned.config.timeouts.step.0);
    let mut workspace =
        work_tree::open_workspace(&project, &recorder, &pinned, &run.machine.paths())?;
    workspace.recovery().remove_stale_locks(steps_ended)?;
    workspace
        .recovery()
        .recover(CrashTime::SeenByGuardian(steps_ended))?;
    if is_in_session {
        workspace.recovery().forget_pause()?;
    }
    Ok(())
}
