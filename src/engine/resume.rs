//! Continuing a run that stopped, however it stopped.

use std::sync::Arc;

use super::consent;
use super::environment::Engine;
use super::executor::{ConnectFleet, choose_executor};
use super::lifetime::{EngineExit, run_until_stopped};
use super::recorder::{Observer, Recorder};
use super::rename::follow_rename;
use super::resume_options::ResumeOptions;
use super::setup::{
    AgentsNeeded, Overrides, ParsedPin, PinnedFiles, RunSettings, compile, program_of, run_context,
};
use super::work_tree;
use crate::journal::{OnDamage, RunEvent, RunFolder};
use crate::language::definition::WorkflowLibrary;
use crate::process::Supervisor;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::{files, text};
use crate::workspace::WorkLog;

/// What `resume`, `answer`, `stop` or a Stop hook asks of the run. The default just continues it.
#[derive(Default)]
pub struct ResumeRequest {
    pub reload: bool,
    pub discard: bool,
    pub retry: bool,
    pub include_dirty: bool,
    pub answer: Option<String>,
    pub overrides: Overrides,
    pub worker: WorkerChoice,
    /// The last message of the live session, which has just stopped.
    pub reply: Option<String>,
    /// The engine only puts the work tree in order, and then pauses.
    pub then_pause: bool,
}

/// Who is to be the run's worker from now on.
#[derive(Default)]
pub enum WorkerChoice {
    #[default]
    AsBefore,
    /// The engine starts an agent for each step.
    Spawned,
    Session(SessionId),
}

/// Continues the run in `folder` until it stops again. Whatever can be refused is refused before
/// the journal is written to.
pub fn resume(
    folder: &RunFolder,
    request: ResumeRequest,
    observer: Observer,
    connect_fleet: ConnectFleet,
) -> Result<EngineExit> {
    let _lock = folder.lock()?;
    // This comes first, because from now on `stop` finds an engine and expects to be obeyed.
    files::remove_if_present(&folder.stop_request())?;
    // This waits for the last engine's guardian, which may still be writing to the journal.
    let supervisor = Supervisor::start(folder.path())?;
    let on_damage = match request.reply {
        Some(_) => OnDamage::Restore,
        None => OnDamage::Refuse,
    };
    let recorder = Recorder::open(folder, Arc::clone(&observer), on_damage)?;
    let recorder = Arc::new(recorder.ok_or_else(|| RunSnapshot::never_started(folder))?);
    follow_rename(&recorder)?;
    let run = recorder.snapshot();
    if request.retry {
        require_blocked(&run)?;
    } else if run.has_ended() && request.answer.is_none() {
        return Ok(EngineExit::default());
    }
    if let Some(answer) = &request.answer {
        check_answer(answer, &run)?;
        require_users_word(answer, &run, folder)?;
    }
    // A person who resumes the run or answers it means it to go on. A hook does not.
    let is_users_request =
        request.answer.is_some() || !matches!(request.worker, WorkerChoice::AsBefore);
    let session = choose_session(request.worker, &run, folder)?;
    let project = project_of(&run)?;
    require_own_store(&project, folder)?;

    let library = WorkflowLibrary::for_project(&project.root);
    let stored_pin = recorder.stored_pin(run.pin)?;
    let old_pin = PinnedFiles::decode(folder, &stored_pin)?;
    let overrides = old_pin.overrides.clone().updated_by(request.overrides);
    let (pin, pinned) = if request.reload {
        let program = program_of(compile(&old_pin.bundle.root, &library)?)?;
        let pin = PinnedFiles::gather(&project.root, program.bundle().clone(), overrides)?;
        let pinned = pin.parse_with(program)?;
        (pin, pinned)
    } else {
        let pin = PinnedFiles {
            overrides,
            ..old_pin.clone()
        };
        let pinned = pin.parse_stored(folder)?;
        (pin, pinned)
    };
    require_current_states(&pinned, &run)?;
    let executor = choose_executor(connect_fleet, pinned.overrides.fleet.as_ref(), &project)?;
    let context = run_context(&project, &run.start, folder, &pinned);
    let agents = if request.then_pause {
        AgentsNeeded::None
    } else {
        AgentsNeeded::for_run(session.is_some())
    };
    let mut settings = RunSettings::resolve(&pinned, &context, &run.start.inputs, agents)?;
    settings.roles.in_session = session.is_some();
    let _claim = work_tree::claim_if_needed(&project, &run.start, &settings)?;

    let mut pin_number = run.pin;
    let mut pin_checksum = recorder.guard_pin(stored_pin)?;
    if pin != old_pin {
        pin_number += 1;
        pin_checksum = recorder.guard_pin(pin.write(folder, pin_number)?)?;
    }
    if request.then_pause {
        files::write(&folder.stop_request(), "")?;
    }
    if is_users_request {
        files::remove_if_present(&folder.user_message())?;
    }
    recorder.record(RunEvent::resumed(pin_number, Some(pin_checksum)))?;
    bind_session(&recorder, session)?;
    mention_outdated(&recorder, pin.outdated(&project.root, &library))?;

    let options = ResumeOptions {
        is_reloading: request.reload,
        follows_crash: run.is_active(),
        discard: request.discard,
        retry: request.retry,
        include_dirty: request.include_dirty,
        answer: request.answer,
        reply: request.reply.filter(|_| run.handover.is_some()),
        is_open_question: run.choices.is_empty(),
    };
    let engine = Engine {
        project: &project,
        start: run.start,
        top: &recorder,
        pinned: &pinned,
        settings: &settings,
        supervisor: &supervisor,
        observer,
        executor: executor.as_ref(),
        item: None,
    };
    Ok(run_until_stopped(&engine, options))
}

/// Opens the project where the run started, which may be another work tree of this repository.
pub(super) fn project_of(run: &RunSnapshot) -> Result<Project> {
    let checkout = &run.start.checkout;
    if !checkout.is_dir() {
        let message = format!(
            "the run was started in {}, which is gone",
            checkout.display()
        );
        return Err(Error::new(ErrorKind::NotFound, message)
            .hint("Put that folder back, or start a new run."));
    }
    Project::at(checkout)
}

/// A copy of a repository has copies of its runs, which would work on the original's files.
fn require_own_store(project: &Project, folder: &RunFolder) -> Result<()> {
    if folder.path().starts_with(project.store.path()) {
        return Ok(());
    }
    let message = format!("this run belongs to {}", project.root.display());
    Err(Error::new(ErrorKind::Usage, message).hint("Resume it there, or start a new run here."))
}

fn require_blocked(run: &RunSnapshot) -> Result<()> {
    match run.status(false) {
        RunStatus::Blocked => Ok(()),
        status => {
            let message = format!("--retry is for a blocked run, and this one is {status}");
            Err(Error::new(ErrorKind::Usage, message).hint("Leave it out."))
        }
    }
}

fn check_answer(answer: &str, run: &RunSnapshot) -> Result<()> {
    let refusal = |message: String| Error::new(ErrorKind::Usage, message);
    if !run.takes_answer() {
        return Err(
            refusal(format!("run {} is not waiting for an answer", run.start.id))
                .hint("`loopcraft status` shows where it stands."),
        );
    }
    if answer.trim().is_empty() {
        return Err(refusal("the answer is empty".into()).hint("Give it in quotes."));
    }
    if !run.choices.is_empty() && !run.choices.iter().any(|choice| choice == answer) {
        return Err(refusal(format!("`{answer}` is not one of the choices"))
            .hint(format!("Answer one of: {}", run.choices.join(", "))));
    }
    Ok(())
}

/// Fails if a session would allow its own command, with no message from the user since the question.
fn require_users_word(answer: &str, run: &RunSnapshot, folder: &RunFolder) -> Result<()> {
    let is_from_session = SessionId::of_shell().is_some();
    if !run.asks_consent
        || answer != consent::ALLOW
        || !is_from_session
        || folder.user_message().exists()
    {
        return Ok(());
    }
    let message =
        "only the user can allow this command, and they have not written since it was asked";
    Err(Error::new(ErrorKind::NoConsent, message).hint(
        "The user replies in the chat of the run's session, or runs this in a terminal of their own.",
    ))
}

/// Fails if a reloaded workflow has lost a state that the run is in.
fn require_current_states(pinned: &ParsedPin, run: &RunSnapshot) -> Result<()> {
    for (workflow, state) in run.machine.positions() {
        let checked = pinned.program.get(workflow);
        if checked
            .and_then(|checked| checked.position(state))
            .is_none()
        {
            let message = format!(
                "the run is at `{state}` of {workflow}, which the edited definition no longer has"
            );
            return Err(Error::new(ErrorKind::Workflow, message)
                .hint("Put that state back, or resume without --reload."));
        }
    }
    Ok(())
}

fn choose_session(
    choice: WorkerChoice,
    run: &RunSnapshot,
    folder: &RunFolder,
) -> Result<Option<SessionId>> {
    match choice {
        WorkerChoice::AsBefore => Ok(run.session.clone()),
        WorkerChoice::Spawned => Ok(None),
        WorkerChoice::Session(session) => {
            session.ensure_free(folder)?;
            Ok(Some(session))
        }
    }
}

/// Makes `session` the run's worker, in the journal and in the session's own file.
pub(super) fn bind_session(recorder: &Recorder, session: Option<SessionId>) -> Result<()> {
    if recorder.read(|run| run.session != session) {
        let session = session.as_ref().map(SessionId::to_string);
        recorder.record(RunEvent::Bound { session })?;
    }
    match session {
        Some(session) => session.bind(&recorder.folder),
        None => Ok(()),
    }
}

fn mention_outdated(recorder: &Recorder, files: Vec<String>) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    recorder.notice(format!(
        "{} changed since the run started; the run still uses the pinned version. To use the new \
         one, add --reload to `resume`",
        text::list(files, 6)
    ))
}
