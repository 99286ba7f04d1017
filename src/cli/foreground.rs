//! What `run`, `resume` and `answer` do when their engine stops: ask the workflow's questions at
//! the terminal, and print the summary.

use super::exit::Exit;
use super::prompt;
use super::worker::connect_fleet;
use crate::engine::{self, EngineExit, ResumeRequest};
use crate::journal::RunFolder;
use crate::process;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::Result;
use crate::util::ids::SessionId;
use crate::view::summary::RunSummary;
use crate::view::watch::{self, Verbosity};
use crate::view::{self, OutputFormat};

/// Resumes the run in this process, and then does what [`finish`] does.
pub fn resume(
    folder: &RunFolder,
    request: ResumeRequest,
    format: OutputFormat,
    verbosity: Verbosity,
) -> Result<Exit> {
    process::catch_signals()?;
    let engine_exit = engine::resume(folder, request, watch::observer(verbosity), connect_fleet)?;
    finish(folder, engine_exit, format, verbosity)
}

/// Resumes the run for as long as it asks questions that the user answers at the terminal. Then
/// prints its summary and returns its exit code.
pub fn finish(
    folder: &RunFolder,
    mut engine_exit: EngineExit,
    format: OutputFormat,
    verbosity: Verbosity,
) -> Result<Exit> {
    loop {
        if let Some(error) = &engine_exit.unrecorded {
            view::print_error(error);
        }
        let (run, status) = RunSnapshot::with_status(folder)?;
        let summary = RunSummary::of(folder, &run, status);
        let waits_for_session = summary.prompt.is_some();
        let can_ask = status == RunStatus::Waiting && !waits_for_session && process::has_terminal();
        if can_ask && let Some(answer) = prompt::choose(&summary.reason, &summary.choices) {
            let request = ResumeRequest {
                answer: Some(answer),
                ..ResumeRequest::default()
            };
            let observer = watch::observer(verbosity);
            engine_exit = engine::resume(folder, request, observer, connect_fleet)?;
            continue;
        }

        print_final_summary(&summary, format);
        mark_as_seen_by_session(folder, &run)?;
        if waits_for_session {
            return Ok(Exit::Done);
        }
        let signal_at_question = process::received_signal().filter(|_| can_ask);
        return Ok(match engine_exit.signal.or(signal_at_question) {
            Some(signal) => Exit::Signal(signal),
            None if summary.was_declined => Exit::Usage,
            None => status.into(),
        });
    }
}

/// Prints the summary that ends a run's progress. With JSON, the text goes to stderr as well.
pub fn print_final_summary(summary: &RunSummary, format: OutputFormat) {
    if format == OutputFormat::Json {
        view::eprint(summary.render());
    }
    summary.print(format);
}

/// What is printed in a session's own shell reaches its model, so the Stop hook need not repeat it.
fn mark_as_seen_by_session(folder: &RunFolder, run: &RunSnapshot) -> Result<()> {
    match &run.session {
        Some(session) if SessionId::of_caller().as_ref() == Ok(session) => {
            session.record_told(folder, run)
        }
        _ => Ok(()),
    }
}
