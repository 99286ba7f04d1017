//! The Stop hook of a session that is a run's worker: it ends the worker's step, and brings back what comes next.
//!
//! The checks run in an engine of their own, which outlives this hook if it is timed out.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::Response;
use crate::journal::RunFolder;
use crate::language::definition::engine_prompt;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::util::ids::SessionId;
use crate::view::summary::Summary;
use crate::{agents, process};

/// The hidden subcommand that takes a session's reply and drives its run on.
pub const TURN_COMMAND: &str = "__turn";
/// Under the ten minutes that the plugin gives the hook.
const WAIT: Duration = Duration::from_secs(540);

/// `None` if the session has no run that is its concern.
pub fn end(session: &SessionId, reply: &str) -> Result<Option<Response>> {
    let Some(folder) = session.run() else {
        return Ok(None);
    };
    let (ledger, status) = RunSnapshot::with_status(&folder)?;
    if ledger.session.as_ref() != Some(session) {
        return session.release().map(|()| None);
    }
    let has_heard = session.has_heard(&ledger);
    let is_question = agents::marked(agents::QUESTION, reply, "").is_some();
    let mut engine = match (status, &ledger.handover) {
        (RunStatus::Running, _) if is_question => return Ok(Some(Response::Nothing)),
        (RunStatus::Waiting, Some(_)) if has_heard => Some(launch(&folder, Some(reply))?),
        (RunStatus::Interrupted, _) => Some(launch(&folder, None)?),
        (RunStatus::Running, _) => None,
        _ if has_heard => return Ok(None),
        _ => None,
    };

    let wait = std::env::var("LOOPCRAFT_HOOK_WAIT")
        .ok()
        .and_then(|wait| wait.parse().ok())
        .map_or(WAIT, |HumanDuration(wait)| wait);
    let started = std::time::Instant::now();
    while engine
        .as_mut()
        .is_some_and(|engine| engine.try_wait().is_ok_and(|exit| exit.is_none()))
        || folder.engine().is_some()
    {
        if engine.is_none() && folder.stop_request().exists() {
            return Ok(Some(Response::Tell(format!(
                "run {} will pause after its current step.",
                folder.id()
            ))));
        }
        if started.elapsed() >= wait {
            return still_running(&folder).map(Some);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let after = RunSnapshot::read(&folder)?;
    if after.status(false) == RunStatus::Interrupted
        || (engine.is_some() && after.updated == ledger.updated)
    {
        return Err(Error::untyped(format!(
            "run {} could not go on: {}",
            folder.id(),
            folder.why_engine_failed()
        )));
    }
    session.hear(&folder, &after)?;
    Ok(Some(match after.handover.map(|handover| handover.say) {
        Some(Some(prompt)) => Response::Block(prompt),
        Some(None) if is_question => Response::Nothing,
        Some(None) => Response::Tell(format!(
            "run {0} is still waiting for this session's work; `loopcraft stop {0}` leaves it.",
            folder.id()
        )),
        None => Response::Tell(Summary::read(&folder)?.render()),
    }))
}

fn launch(folder: &RunFolder, reply: Option<&str>) -> Result<std::process::Child> {
    let mut arguments = vec![TURN_COMMAND.into(), folder.path().as_os_str().to_owned()];
    if let Some(reply) = reply {
        let file = folder.file("reply.md");
        files::write(&file, crate::util::secrets::mask(reply))?;
        arguments.push(file.into());
    }
    // What the log says of a failure must be about this turn.
    files::remove_if_present(&folder.engine_log())?;
    process::start_self_detached(&arguments, Path::new("."), &folder.engine_log())
        .cannot("start", "the engine")
}

/// A wait for a usage limit to lift may take hours, and is not worth a model's turns.
fn still_running(folder: &RunFolder) -> Result<Response> {
    Ok(
        match RunSnapshot::read(folder)
            .ok()
            .filter(RunSnapshot::is_backing_off)
        {
            None => Response::Block(engine_prompt(
                "still-checking",
                &json!({"run": folder.id()}),
            )?),
            Some(RunSnapshot { reason, .. }) => Response::Tell(format!(
                "run {} is {reason}. It goes on by itself; send any message later to pick it up.",
                folder.id()
            )),
        },
    )
}
