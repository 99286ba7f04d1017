//! What follows `run`, `resume` and `answer`: questions on a terminal, the summary, or going into the background.

use std::path::Path;
use std::time::Duration;

use super::worker::hire;
use super::{Exit, prompt};
use crate::engine::{self, EngineExit, ResumeRequest};
use crate::journal::RunFolder;
use crate::language::definition::StateKindName;
use crate::machine::Flight;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::{IoContext, Result};
use crate::util::ids::SessionId;
use crate::view::summary::Summary;
use crate::view::watch::{self, Volume};
use crate::{process, view};

/// How long `--detach` waits to hear whether the workflow refuses what it was given.
const SETTLING: Duration = Duration::from_secs(2);

pub fn conclude(
    folder: &RunFolder,
    mut stopped: EngineExit,
    as_json: bool,
    volume: Volume,
) -> Result<Exit> {
    loop {
        stopped.unrecorded.iter().for_each(view::problem);
        let (ledger, status) = RunSnapshot::with_status(folder)?;
        let summary = Summary::of(folder, &ledger, status);
        let can_ask = summary.status == RunStatus::Waiting
            && summary.prompt.is_none()
            && process::has_terminal();
        match can_ask
            .then(|| prompt::choose(&summary.reason, &summary.choices))
            .flatten()
        {
            Some(answer) => {
                stopped = engine::resume(
                    folder,
                    ResumeRequest {
                        answer: Some(answer),
                        ..ResumeRequest::default()
                    },
                    watch::observer(volume),
                    hire,
                )?
            }
            None => {
                report(&summary, as_json);
                note_if_heard(folder, &ledger)?;
                if summary.prompt.is_some() {
                    return Ok(Exit::Done);
                }
                let signal = stopped
                    .signal
                    .or(process::interruption().filter(|_| can_ask));
                return Ok(signal.map_or(
                    if summary.was_declined {
                        Exit::Usage
                    } else {
                        summary.status.into()
                    },
                    Exit::Signal,
                ));
            }
        }
    }
}

pub fn report(summary: &Summary, as_json: bool) {
    if as_json {
        view::err(summary.render());
        view::out_json(summary);
    } else {
        view::out(summary.render());
    }
}

/// What is printed in a session's own shell reaches its model, so the Stop hook need not say it again.
fn note_if_heard(folder: &RunFolder, ledger: &RunSnapshot) -> Result<()> {
    ledger
        .session
        .as_ref()
        .filter(|bound| SessionId::of_caller().as_ref() == Ok(bound))
        .map_or(Ok(()), |bound| bound.hear(folder, ledger))
}

/// Hands the run to `loopcraft WORDS`, started in the background at `place`, and waits until that has taken it up.
pub fn detach(folder: &RunFolder, place: &Path, words: &[String], as_json: bool) -> Result<Exit> {
    let log = folder.engine_log();
    let (logged, before) = (
        log.metadata().map_or(0, |found| found.len() as usize),
        RunSnapshot::read(folder)?.resumes,
    );
    let arguments: Vec<_> = words.iter().map(Into::into).collect();
    let mut engine = process::start_self_detached(&arguments, place, &log)
        .cannot("start", "the engine in the background")?;
    while RunSnapshot::read(folder)?.resumes == before {
        match engine
            .try_wait()
            .cannot("wait for", "the engine")?
            .map(|exit| exit.code())
        {
            None => std::thread::sleep(Duration::from_millis(10)),
            Some(Some(2)) => {
                view::err(
                    String::from_utf8_lossy(
                        std::fs::read(&log)
                            .cannot("read", &log)?
                            .get(logged..)
                            .unwrap_or_default(),
                    )
                    .trim_end(),
                );
                return Ok(Exit::Usage);
            }
            Some(_) if RunSnapshot::read(folder)?.resumes == before => {
                let summary = Summary::read(folder)?;
                report(&summary, as_json);
                return Ok(summary.status.into());
            }
            Some(_) => break,
        }
    }
    let has_settled = |ledger: RunSnapshot| {
        let is_at_work = |flight: &Flight| {
            matches!(
                flight.kind,
                StateKindName::Agent | StateKindName::Judge | StateKindName::Run
            )
        };
        ledger.status(true) != RunStatus::Running
            || ledger.machine.in_flight().is_some_and(is_at_work)
    };
    process::nap(SETTLING, || {
        RunSnapshot::read(folder).is_ok_and(has_settled)
    });
    let summary = Summary::read(folder)?;
    report(&summary, as_json);
    Ok(if summary.was_declined {
        Exit::Usage
    } else {
        Exit::Done
    })
}

/// The engine that a Stop hook starts.
pub fn take_turn(folder: &RunFolder, reply: Option<&Path>) -> Result<Exit> {
    let reply = reply
        .map(|file| std::fs::read_to_string(file).cannot("read", file))
        .transpose()?;
    process::catch_signals()?;
    engine::resume(
        folder,
        ResumeRequest {
            reply,
            ..ResumeRequest::default()
        },
        watch::observer(Volume::Normal),
        hire,
    )
    .map(|_| Exit::Done)
}
