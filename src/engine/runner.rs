//! One engine's time with a run: getting the work tree ready, driving, and recording how it stopped.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::batch::executor::ItemExecutor;
use super::batch::protocol::ParentConnection;
use super::drive::ActiveRun;
use super::item_process::ItemProcess;
use super::recorder::{Observer, Recorder};
use super::setup::pin::ParsedPin;
use super::setup::settings::RunSettings;
use super::{notify, worktree};
use crate::git::Repo;
use crate::journal::{RunEvent, RunFolder, RunStart, WorktreeStage};
use crate::language::definition::WhenEvent;
use crate::machine::{MachineInput, PathGlobs, RunContext, WorkflowResult};
use crate::memory::Vault;
use crate::process::Supervisor;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::steps::session::SessionTurn;
use crate::steps::watching::refuse_unattributed;
use crate::steps::{Halt, OrHalt, StepHost};
use crate::util::error::{Error, Result};
use crate::util::text;
use crate::workspace::{CrashTime, WorkLog, Workspace, WorkspaceConfig};

/// What a resume was asked to do first.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct ResumeOptions {
    #[serde(skip)]
    pub is_reloading: bool,
    pub discard: bool,
    pub retry: bool,
    pub include_dirty: bool,
    pub answer: Option<String>,
    pub reply: Option<String>,
    /// The answer is any text, not a choice.
    pub is_open_question: bool,
}

/// What the journal cannot say about how an engine stopped.
#[derive(Default)]
pub struct EngineExit {
    pub signal: Option<i32>,
    /// The stop itself could not be recorded.
    pub unrecorded: Option<Error>,
}

/// What an engine has in hand before it touches the work tree.
pub struct Engine<'a> {
    pub project: &'a Project,
    pub top: &'a Arc<Recorder>,
    pub pinned: &'a ParsedPin,
    pub settings: &'a RunSettings,
    pub supervisor: &'a Supervisor,
    pub observer: Observer,
    pub crew: &'a dyn ItemExecutor,
    /// Present in the engine of an item.
    pub errand: Option<&'a ItemProcess>,
}

pub struct Runner<'a> {
    pub project: &'a Project,
    pub start: RunStart,
    /// The top run's journal. Budgets and the work tree are accounted for here, whichever child run is at work.
    pub top: &'a Arc<Recorder>,
    pub pinned: &'a ParsedPin,
    pub settings: &'a RunSettings,
    pub supervisor: &'a Supervisor,
    pub observer: Observer,
    pub crew: &'a dyn ItemExecutor,
    pub errand: Option<&'a ItemProcess>,
    pub workspace: Option<Workspace>,
    pub opening: ResumeOptions,
    pub turn: Option<SessionTurn>,
    is_prepared: bool,
}

pub fn now() -> String {
    crate::engine::recorder::local_time(&jiff::ZonedDateTime::now())
}

pub fn context(
    start: &RunStart,
    folder: &RunFolder,
    pinned: &ParsedPin,
    is_git: bool,
) -> Arc<RunContext> {
    Arc::new(RunContext {
        id: Some(start.id.clone()),
        name: start.name.clone(),
        dir: folder.path().display().to_string(),
        home: start.workdir.display().to_string(),
        checkout: start.checkout.display().to_string(),
        branch: start
            .worktree
            .as_ref()
            .and_then(|worktree| worktree.branch.clone()),
        is_git,
        has_terminal: crate::process::has_terminal(),
        base: start.base.clone(),
        config: serde_json::to_value(&pinned.config).unwrap_or_default(),
        rubrics: pinned.rubrics.names().map(str::to_owned).collect(),
        item: start.item.clone(),
        ..RunContext::default()
    })
}

pub fn work_tree<'a>(project: &'a Project, start: &'a RunStart) -> &'a Path {
    start
        .worktree
        .as_ref()
        .map_or(project.top(), |worktree| &worktree.path)
}

pub fn claim(project: &Project, start: &RunStart, settings: &RunSettings) -> Result<Option<File>> {
    (settings.watches || start.worktree.is_some())
        .then(|| project.claim(work_tree(project, start), &start.id))
        .transpose()
}

pub fn open_workspace(
    recorder: &Arc<Recorder>,
    pinned: &ParsedPin,
    paths: &PathGlobs,
) -> Result<Workspace> {
    let (start, state) = recorder.read(|ledger| (ledger.start.clone(), ledger.work.clone()));
    let first_checkout = recorder.read(|ledger| ledger.first_checkout.clone());
    let on_disk = pinned
        .program
        .bundle()
        .files
        .keys()
        .filter(|key| key.starts_with('/'))
        .map(PathBuf::from);
    // In a worktree it is the copy there that an agent could change; the user's checkout is theirs.
    let copies = |file: PathBuf| match file
        .strip_prefix(first_checkout.as_ref().unwrap_or(&start.checkout))
    {
        Ok(relative) if start.worktree.is_some() => Some(start.workdir.join(relative)),
        _ => first_checkout.is_none().then_some(file),
    };
    let place = WorkspaceConfig {
        run_id: start.id.clone(),
        run_folder: recorder.folder.path().to_owned(),
        repo: Repo::discover(&start.workdir)?,
        definition: on_disk.filter_map(copies).collect(),
        protect: pinned.config.protect.clone(),
        root: start.workdir,
    };
    Workspace::open(place, state, paths, Arc::clone(recorder) as _)
}

impl Engine<'_> {
    pub fn run(self, opening: ResumeOptions) -> EngineExit {
        let Self {
            project,
            top,
            pinned,
            settings,
            supervisor,
            observer,
            crew,
            errand,
        } = self;
        let start = top.read(|ledger| ledger.start.clone());
        let mut session = Runner {
            project,
            start,
            top,
            pinned,
            settings,
            supervisor,
            observer,
            crew,
            errand,
            workspace: None,
            opening,
            turn: None,
            is_prepared: false,
        };
        let driven = session.begin();
        let driven = if errand.is_some() {
            session.deliver(driven)
        } else {
            driven
        };
        top.folder.release_reserve();
        let was_asked_to_stop = top.folder.stop_request().exists();
        let signal = if let (Err(Halt::Signal(signal)), false) = (&driven, was_asked_to_stop) {
            Some(*signal)
        } else {
            None
        };
        let paused = |problem: Error, choices| RunEvent::Paused {
            kind: problem.kind,
            reason: problem.message,
            hint: problem.hint,
            choices,
        };
        let event = match driven {
            Ok(WorkflowResult { ending, reason, .. }) => RunEvent::Ended { ending, reason },
            Err(Halt::Error(problem) | Halt::Pause(problem)) => paused(problem, Vec::new()),
            Err(Halt::Decide { problem, choices }) => paused(problem, choices),
            Err(Halt::Signal(_)) if was_asked_to_stop => {
                paused(Error::untyped("stopped on request"), Vec::new())
            }
            Err(Halt::Signal(signal)) => paused(
                Error::untyped(format!("interrupted by signal {signal}")),
                Vec::new(),
            ),
            Err(Halt::Session(handover)) => RunEvent::HandedOver(handover),
            Err(Halt::Refuse(reason)) => RunEvent::Declined { reason },
            Err(Halt::Ask { question, choices }) => RunEvent::Waiting { question, choices },
        };
        if let (RunEvent::Paused { .. }, Some(workspace), true) =
            (&event, &mut session.workspace, session.is_prepared)
        {
            // Without this record, edits during the pause simply count as work.
            let _ = workspace.record_pause();
        }
        let unrecorded = top.record(event.clone()).err();
        if errand.is_some() {
            return EngineExit { signal, unrecorded };
        }
        if let RunEvent::Paused { reason, .. } = &event {
            let context = context(&session.start, &top.folder, pinned, project.repo.is_some());
            session
                .host_of(top, &context)
                .run_when_commands(WhenEvent::Paused, &json!({"reason": reason}));
        }
        notify::stopped(&session, &event);
        if settings.branch.is_some()
            && top
                .read(|ledger| matches!(ledger.status(false), RunStatus::Done | RunStatus::Failed))
        {
            let _clean_can_do_it_later =
                worktree::remove_if_unused(project, &top.read(RunSnapshot::clone));
        }
        EngineExit { signal, unrecorded }
    }
}

impl Runner<'_> {
    fn begin(&mut self) -> OrHalt<WorkflowResult> {
        self.top.folder.keep_reserve()?;
        self.prepare()?;
        self.is_prepared = true;
        let context = match self.errand {
            Some(errand) => Arc::new(errand.order.context.clone()),
            None => context(
                &self.start,
                &self.top.folder,
                self.pinned,
                self.project.repo.is_some(),
            ),
        };
        let run = ActiveRun {
            recorder: self.top,
            context,
            source: &self.start.source.clone(),
            inputs: &self.settings.inputs,
            prefix: String::new(),
            inherited: self
                .errand
                .map(|errand| errand.order.inherited.clone())
                .unwrap_or_default(),
            is_quiet: self.errand.is_some(),
        };
        self.catch_up_with_pin(&run)?;
        if self.opening.retry {
            self.feed(&run, MachineInput::Retry)?;
        }
        self.drive(&run)
    }

    /// An item's worktree goes when it has ended, so first all that it holds is put under `refs/loopcraft/`.
    fn deliver(&mut self, driven: OrHalt<WorkflowResult>) -> OrHalt<WorkflowResult> {
        if let (Ok(_) | Err(Halt::Refuse(_)), Some(workspace)) = (&driven, &mut self.workspace) {
            self.top.record(RunEvent::Delivered(
                workspace.deliver(self.start.base.as_ref())?,
            ))?;
        }
        driven
    }

    /// The way to the run above, for an item that another machine may have to take over.
    pub fn travelling(&self) -> Option<&ParentConnection> {
        self.errand
            .filter(|errand| errand.order.whereabouts.is_some())
            .map(|errand| &errand.uplink)
    }

    /// A vault that git does not hold is in no worktree, so the checkout's is used.
    pub fn vault_home(&self) -> &Path {
        match self.errand {
            Some(errand) => &errand.order.vault_home,
            None if Vault::of(&self.start.workdir).is_some() => &self.start.workdir,
            None => &self.start.checkout,
        }
    }

    /// Makes or mends the work tree, and finds out what happened to it while no engine was there.
    pub fn prepare(&mut self) -> OrHalt<()> {
        let (top, pinned, settings) = (self.top, self.pinned, self.settings);
        let open = || {
            open_workspace(
                top,
                pinned,
                &top.read(|ledger| {
                    if ledger.machine.depth() > 0 {
                        ledger.machine.paths()
                    } else {
                        settings.paths.clone()
                    }
                }),
            )
        };
        if self.make_worktree()? == Some(WorktreeStage::Empty) {
            if top.read(|ledger| ledger.work.has_begun()) {
                open()?.refill()?;
            }
            top.record(RunEvent::Worktree {
                stage: WorktreeStage::Filled,
            })?;
        }
        self.set_up_worktree()?;
        if !settings.watches {
            return Ok(());
        }
        let workspace = self.workspace.insert(open()?);
        // Otherwise the session was at work on an item.
        if let Some(reply) = self
            .opening
            .reply
            .take_if(|_| top.read(|ledger| ledger.work.is_unsettled()))
        {
            let aftermath = workspace.finish_watch()?;
            refuse_unattributed(&aftermath)?;
            self.turn = Some(SessionTurn { reply, aftermath });
        }
        workspace.recover(CrashTime::Nobody {
            setup_is_users: self.opening.is_reloading,
        })?;
        workspace.absorb_user_edits()?;
        Ok(())
    }

    /// For `--discard`. Only a step with a snapshot from before it can be rolled back.
    pub fn roll_back(&mut self, step: &str) -> Result<()> {
        self.top.notice(
            match self
                .workspace
                .as_mut()
                .map(|workspace| workspace.discard(step))
                .transpose()?
                .flatten()
            {
                Some(restored) if !restored.paths.is_empty() => {
                    format!(
                        "rolled back {}; the edits are saved in {}",
                        text::list(&restored.paths, 8),
                        restored.saved_as
                    )
                }
                Some(_) => "the half-done step had changed nothing".into(),
                None => "nothing was rolled back: there is no snapshot from just before this step"
                    .into(),
            },
        )
    }
}
