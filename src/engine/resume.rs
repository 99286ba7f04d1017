//! Taking up a run that stopped, however it stopped.

use std::sync::Arc;
use std::time::SystemTime;

use super::Overrides;
use super::batch::executor::{self, ConnectFleet};
use super::recorder::{Observer, Recorder};
use super::runner::{self, Engine, EngineExit, ResumeOptions};
use super::setup::pin::{self, ParsedPin, PinnedFiles};
use super::setup::settings::RunSettings;
use crate::journal::{RunEvent, RunFolder};
use crate::language::definition::Library;
use crate::process::Supervisor;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{Error, Result};
use crate::util::ids::SessionId;
use crate::util::{files, text};
use crate::workspace::{CrashTime, WorkLog};

#[derive(Default)]
pub struct ResumeRequest {
    pub reload: bool,
    pub discard: bool,
    pub retry: bool,
    pub include_dirty: bool,
    pub answer: Option<String>,
    pub overrides: Overrides,
    pub worker: WorkerChoice,
    /// The last message of the session, which has stopped.
    pub reply: Option<String>,
    /// Only put the work tree in order, and pause.
    pub then_pause: bool,
}

#[derive(Default)]
pub enum WorkerChoice {
    #[default]
    AsBefore,
    Spawned,
    Session(SessionId),
}

/// The project as it was where the run started, which may be another work tree of this repository.
fn project_of(ledger: &RunSnapshot) -> Result<Project> {
    let checkout = &ledger.start.checkout;
    if !checkout.is_dir() {
        return Err(Error::untyped(format!(
            "the run was started in {}, which is gone",
            checkout.display()
        ))
        .hint("Put that folder back, or start a new run."));
    }
    Project::at(checkout)
}

pub fn resume(
    folder: &RunFolder,
    request: ResumeRequest,
    observer: Observer,
    hire: ConnectFleet,
) -> Result<EngineExit> {
    let _lock = folder.lock()?;
    // At once, since from now on `stop` finds an engine and counts on being heard.
    files::remove_if_present(&folder.stop_request())?;
    // This waits for the last engine's guardian, which may still be writing to the journal.
    let supervisor = Supervisor::start(folder.path())?;
    let recorder = Arc::new(
        Recorder::open(folder, Arc::clone(&observer))?
            .ok_or_else(|| Error::untyped(format!("run {} never started", folder.id())))?,
    );
    let ledger = recorder.read(RunSnapshot::clone);
    match (ledger.status(false), request.retry) {
        (RunStatus::Blocked, true) => {}
        (status, true) => {
            return Err(Error::untyped(format!(
                "--retry is for a blocked run, and this one is {status}"
            ))
            .hint("Leave it out."));
        }
        (status, false) if status.is_finished() && request.answer.is_none() => {
            return Ok(EngineExit::default());
        }
        _ => {}
    }
    check_answer(request.answer.as_deref(), &ledger)?;

    let live = match request.worker {
        WorkerChoice::AsBefore => ledger.session.clone(),
        WorkerChoice::Spawned => None,
        WorkerChoice::Session(live) => live.ensure_free(folder).map(|()| Some(live))?,
    };
    let project = project_of(&ledger)?;
    if !folder.path().starts_with(project.store.file("")) {
        return Err(
            Error::untyped(format!("this run belongs to {}", project.root.display()))
                .hint("Resume it there, or start a new run here."),
        );
    }
    let library = Library::of(&project.root);
    let old = PinnedFiles::read(folder, ledger.pin)?;
    let overrides = old.overrides.clone().updated(request.overrides);
    let (pin, program) = if request.reload {
        let program = pin::program_of(pin::compile(&old.bundle.root, &library)?)?;
        (
            PinnedFiles::gather(&project.root, program.bundle().clone(), overrides)?,
            Some(program),
        )
    } else {
        (
            PinnedFiles {
                overrides,
                ..old.clone()
            },
            None,
        )
    };
    let pinned = pin.parse(program)?;
    refuse_missing_states(&pinned, &ledger)?;
    let crew = executor::hired(hire, pinned.overrides.fleet.as_ref(), &project)?;
    let context = runner::context(&ledger.start, folder, &pinned, project.repo.is_some());
    let settings = RunSettings::resolve(
        &pinned,
        &context,
        &ledger.start.inputs,
        live.is_some(),
        &runner::now(),
    )?;
    let _claim = runner::claim(&project, &ledger.start, &settings)?;

    let number = ledger.pin + u32::from(pin != old);
    if number != ledger.pin {
        pin.write(folder, number)?;
    }
    if request.then_pause {
        files::write(&folder.stop_request(), "")?;
    }
    recorder.record(RunEvent::Resumed { pin: number })?;
    if live != ledger.session {
        recorder.record(RunEvent::Bound {
            session: live.as_ref().map(SessionId::to_string),
        })?;
    }
    live.iter().try_for_each(|live| live.bind(folder))?;
    let outdated = pin.outdated(&project.root, &library);
    if !outdated.is_empty() {
        recorder.notice(format!("{} changed since the run started; it goes on with the pinned version, and `resume --reload` takes the new one", text::list(outdated, 6)))?;
    }
    let ResumeRequest {
        reload,
        discard,
        retry,
        include_dirty,
        answer,
        reply,
        ..
    } = request;
    let reply = reply.filter(|_| ledger.handover.is_some());
    let engine = Engine {
        project: &project,
        top: &recorder,
        pinned: &pinned,
        settings: &settings,
        supervisor: &supervisor,
        observer,
        crew: crew.as_ref(),
        errand: None,
    };
    Ok(engine.run(ResumeOptions {
        is_reloading: reload,
        discard,
        retry,
        include_dirty,
        answer,
        reply,
        is_open_question: ledger.choices.is_empty(),
    }))
}

fn check_answer(answer: Option<&str>, ledger: &RunSnapshot) -> Result<()> {
    match answer {
        Some(_) if !ledger.takes_answer() => Err(Error::untyped(format!(
            "run {} is not waiting for an answer",
            ledger.start.id
        ))
        .hint("`loopcraft status` shows where it stands.")),
        Some(answer) if answer.trim().is_empty() => {
            Err(Error::untyped("the answer is empty").hint("Give it in quotes."))
        }
        Some(answer)
            if !ledger.choices.is_empty()
                && !ledger.choices.iter().any(|choice| choice == answer) =>
        {
            Err(
                Error::untyped(format!("`{answer}` is not one of the choices"))
                    .hint(format!("Answer one of: {}", ledger.choices.join(", "))),
            )
        }
        _ => Ok(()),
    }
}

fn refuse_missing_states(pinned: &ParsedPin, ledger: &RunSnapshot) -> Result<()> {
    let is_missing = |(workflow, state): &(&str, &str)| {
        pinned
            .program
            .get(workflow)
            .and_then(|checked| checked.position(state))
            .is_none()
    };
    ledger
        .machine
        .positions()
        .find(is_missing)
        .map_or(Ok(()), |(workflow, state)| {
            Err(Error::untyped(format!(
                "the run is at `{state}` of {workflow}, which the edited definition no longer has"
            ))
            .hint("Put that state back, or resume without --reload."))
        })
}

/// The guardian's last act. Done at once, it can still tell the step's changes from the user's.
pub fn recover_after_kill(folder: &RunFolder, died: SystemTime) -> Result<()> {
    let Some(recorder) = Recorder::open(folder, Arc::new(|_, _| {}))?.map(Arc::new) else {
        return Ok(());
    };
    let ledger = recorder.read(RunSnapshot::clone);
    if !ledger.phase.is_active() {
        return Ok(());
    }
    // This also closes the account of running time.
    recorder.notice("the engine was killed, and its processes were ended".into())?;
    if !ledger.work.is_unsettled() {
        return Ok(());
    }
    let (project, pinned) = (
        project_of(&ledger)?,
        PinnedFiles::read(folder, ledger.pin)?.parse(None)?,
    );
    // Nothing else works in an item's worktree.
    let is_top = ledger.start.id.top() == ledger.start.id;
    let _claim = is_top
        .then(|| project.claim(runner::work_tree(&project, &ledger.start), &ledger.start.id))
        .transpose()?;
    runner::open_workspace(&recorder, &pinned, &ledger.machine.paths())?
        .recover(CrashTime::DiedAt(died))
}
