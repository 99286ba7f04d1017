//! `--detach`: handing a run to an engine in the background.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::exit::Exit;
use super::foreground::print_final_summary;
use super::json_error;
use crate::journal::RunFolder;
use crate::language::definition::StateKindName;
use crate::process;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::ids::SessionId;
use crate::view::summary::RunSummary;
use crate::view::{self, OutputFormat};

/// The hidden command that runs another command, and saves its error in a run's folder.
pub const DETACHED_COMMAND: &str = "__engine";
/// How long `--detach` waits to see whether the workflow refuses its inputs.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Starts `loopcraft WORDS` in the background, and waits until it has resumed the run or failed.
pub fn detach(
    folder: &RunFolder,
    working_folder: &Path,
    words: &[String],
    format: OutputFormat,
) -> Result<Exit> {
    let log = folder.engine_log();
    let old_log_length = log.metadata().map_or(0, |metadata| metadata.len() as usize);
    let old_resumes = RunSnapshot::read(folder)?.resumes;
    let has_resumed = || RunSnapshot::read(folder).map(|run| run.resumes != old_resumes);
    // This discards any error of an earlier engine that nobody waited for.
    folder.take_engine_error();

    let mut arguments = vec![DETACHED_COMMAND.into(), folder.path().into(), "--".into()];
    arguments.extend(words.iter().map(OsString::from));
    let mut engine = process::start_self_detached(&arguments, working_folder, &log)
        .cannot("start", "the engine in the background")?;
    while !has_resumed()? {
        let Some(status) = engine.try_wait().cannot("wait for", "the engine")? else {
            std::thread::sleep(POLL_INTERVAL);
            continue;
        };
        if status.code() == Some(Exit::Usage.code().into()) {
            print_refusal(folder, old_log_length, format)?;
            return Ok(Exit::Usage);
        }
        if has_resumed()? {
            break;
        }
        // The engine found nothing to do, as for a run that has already ended.
        let summary = RunSummary::read(folder)?;
        print_final_summary(&summary, format);
        return Ok(summary.status.into());
    }

    if let Ok(session) = SessionId::of_caller() {
        // The run has started, whether or not its session can be told of its end.
        let _ = session.add_detached_run(folder);
    }
    process::sleep_interruptibly(REFUSAL_TIMEOUT, || {
        RunSnapshot::read(folder).is_ok_and(|run| has_stopped_or_begun_work(&run))
    });
    let summary = RunSummary::read(folder)?;
    print_final_summary(&summary, format);
    Ok(if summary.was_declined {
        Exit::Usage
    } else {
        Exit::Done
    })
}

/// Shows why the background engine refused the run, as it would have been shown in the foreground.
fn print_refusal(folder: &RunFolder, old_log_length: usize, format: OutputFormat) -> Result<()> {
    let log_file = folder.engine_log();
    let log = std::fs::read(&log_file).cannot("read", &log_file)?;
    let printed = String::from_utf8_lossy(log.get(old_log_length..).unwrap_or_default());
    view::eprint(printed.trim_end());

    if let Some(error) = folder.take_engine_error() {
        json_error::print_if_requested(&error);
    } else if format == OutputFormat::Json {
        // A workflow that declines its inputs gives the same exit code, with a status and no error.
        let summary = RunSummary::read(folder)?;
        if summary.was_declined {
            view::print_json(&summary);
        } else {
            let message = "the engine in the background failed, and could not save its error";
            let hint = format!("Read {}.", log_file.display());
            json_error::print_if_requested(&Error::new(ErrorKind::Io, message).hint(hint));
        }
    }
    Ok(())
}

/// Once a slow step has begun, the workflow is taken to have accepted its inputs.
fn has_stopped_or_begun_work(run: &RunSnapshot) -> bool {
    let is_in_slow_step = run.machine.running_step().is_some_and(|step| {
        matches!(
            step.kind,
            StateKindName::Agent
                | StateKindName::Judge
                | StateKindName::Together
                | StateKindName::Run
        )
    });
    run.status(true) != RunStatus::Running || is_in_slow_step || run.is_idle()
}
