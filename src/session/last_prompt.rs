//! Notices a turn that began without the prompt hook, such as the one after a command in Claude
//! Code's shell mode.

use std::time::Duration;

use super::protocol::HookPayload;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::SessionId;

const EXTENSION: &str = "prompt";
const RECORD_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// Records the input that began the session's present turn.
pub fn record(session: &SessionId, payload: &HookPayload) -> Result<()> {
    match payload.prompt_id() {
        Some(id) => files::write_atomic(&session.state_file(EXTENSION)?, id),
        None => Ok(()),
    }
}

/// Returns whether this turn began with an input that no hook has seen, and records that one has.
pub fn take_unseen(session: &SessionId, payload: &HookPayload) -> Result<bool> {
    let known = std::fs::read_to_string(session.state_file(EXTENSION)?).ok();
    let is_unseen = known
        .zip(payload.prompt_id())
        .is_some_and(|(known, id)| known != id);
    if is_unseen {
        record(session, payload)?;
    }
    Ok(is_unseen)
}

/// Every session leaves a record, so the old ones are removed when a session starts.
pub fn remove_old_records(payload: &HookPayload) {
    let own = payload
        .session()
        .and_then(|it| it.state_file(EXTENSION).ok());
    let Some(folder) = own.as_deref().and_then(|file| file.parent()) else {
        return;
    };
    for file in files::list_folder(folder) {
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        let is_old =
            modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RECORD_LIFETIME));
        if is_old
            && file
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
        {
            // A file that stays is tried again next time.
            let _ = std::fs::remove_file(file);
        }
    }
}
