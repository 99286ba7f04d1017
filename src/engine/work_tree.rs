//! The files that a run works on, from the engine's side: claiming them, getting them ready, and
//! finding out what happened to them while no engine was there.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::environment::Engine;
use super::recorder::Recorder;
use super::resume_options::ResumeOptions;
use super::setup::{ParsedPin, RunSettings};
use super::{sandbox, worktree_setup};
use crate::git::Repo;
use crate::journal::{RunStart, WorktreeStage};
use crate::machine::PathGlobs;
use crate::process::Confinement;
use crate::run::{Project, RunSnapshot};
use crate::steps::OrHalt;
use crate::steps::SessionTurn;
use crate::steps::watching::pause_if_unattributed;
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};
use crate::workspace::{CrashTime, WorkLog, Workspace, WorkspaceConfig};

/// The engine's hold on the work tree, which is the user's checkout or the run's own worktree.
///
/// It starts empty, and [`WorkTree::prepare`] fills it in. All the runs that one engine drives
/// share it.
#[derive(Default)]
pub struct WorkTree {
    /// This is `None` in a run that needs no snapshots.
    pub workspace: Option<Workspace>,
    /// What the live session did in the turn that it has just ended, until its step takes that.
    pub session_turn: Option<SessionTurn>,
    /// What processes may do here, if the run has a sandbox.
    pub confinement: Option<Confinement>,
}

impl WorkTree {
    /// Creates or repairs the work tree, and accounts for what changed since the last engine.
    pub fn prepare(&mut self, engine: &Engine, options: &mut ResumeOptions) -> OrHalt<()> {
        worktree_setup::create_if_missing(engine)?;
        if worktree_setup::current_stage(engine) == Some(WorktreeStage::Empty) {
            if engine.top.read(|run| run.workspace.has_begun()) {
                open_with_current_paths(engine)?
                    .recovery()
                    .restore_recorded_files()?;
            }
            worktree_setup::record_stage(engine, WorktreeStage::Filled)?;
        }
        let definitions = engine.top.read(|run| definition_files(run, engine.pinned));
        self.confinement = sandbox::build(engine, &definitions)?;
        if self.confinement.is_some() && engine.settings.roles.in_session {
            let warning =
                "the sandbox holds for checks and other agents, but not for the live session";
            engine.top.warn(warning.into())?;
        }
        worktree_setup::make_ready(engine, self.confinement.as_ref())?;
        if engine.settings.needs_snapshots {
            self.open(engine, options)?;
        }
        Ok(engine.supervisor.start_heartbeat()?)
    }

    fn open(&mut self, engine: &Engine, options: &mut ResumeOptions) -> OrHalt<()> {
        let workspace = self.workspace.insert(open_with_current_paths(engine)?);
        if let Some(last_seen) = engine.supervisor.last_seen() {
            workspace.recovery().remove_stale_locks(last_seen.engine)?;
        }
        // With no watch open here, the session was working on an item, which takes the reply.
        let is_watching = engine.top.read(|run| run.workspace.is_mid_operation());
        if let Some(reply) = options.reply.take_if(|_| is_watching) {
            let changes = workspace.watcher().finish()?;
            pause_if_unattributed(&changes)?;
            self.session_turn = Some(SessionTurn { reply, changes });
        }
        // A live session goes on changing files when its engine has died.
        let is_alone =
            std::mem::take(&mut options.follows_crash) && !engine.settings.roles.in_session;
        let crash_time = match engine.supervisor.last_seen().filter(|_| is_alone) {
            Some(last_seen) => CrashTime::LastSeen(last_seen),
            None => CrashTime::Unknown {
                setup_is_users: options.is_reloading,
            },
        };
        workspace.recovery().recover(crash_time)?;
        workspace.recovery().absorb_user_edits()?;
        Ok(())
    }

    pub fn base_commit(&self) -> Option<CommitId> {
        self.workspace.as_ref()?.baseline().commit().cloned()
    }

    /// Returns the work as it is now, if the run keeps snapshots.
    pub fn current_work(&mut self) -> Result<Option<TreeId>> {
        match &mut self.workspace {
            Some(workspace) => Ok(Some(workspace.work()?.tree)),
            None => Ok(None),
        }
    }

    /// Undoes an interrupted step for `--discard`, and says what that did. Only a step with a
    /// snapshot from before it can be undone.
    pub fn discard_step(&mut self, engine: &Engine, step: &str) -> Result<()> {
        let restored = match &mut self.workspace {
            Some(workspace) => workspace.restorer().roll_back(step)?,
            None => None,
        };
        let notice = match restored {
            // The restore has warned of what it rolled back.
            Some(restored) if !restored.paths.is_empty() => return Ok(()),
            Some(_) => "the interrupted step had changed nothing",
            None => "nothing was rolled back: there is no snapshot from just before this step",
        };
        engine.top.notice(notice.into())
    }
}

/// Takes the lock on the run's work tree.
pub fn claim(project: &Project, start: &RunStart) -> Result<File> {
    let top = match &start.worktree {
        Some(worktree) => &worktree.path,
        None => project.top(),
    };
    project.claim(top, &start.id)
}

/// Takes the lock, unless the run is in the user's checkout and never looks at the files.
pub fn claim_if_needed(
    project: &Project,
    start: &RunStart,
    settings: &RunSettings,
) -> Result<Option<File>> {
    if settings.needs_snapshots || start.worktree.is_some() {
        claim(project, start).map(Some)
    } else {
        Ok(None)
    }
}

fn open_with_current_paths(engine: &Engine) -> Result<Workspace> {
    let paths = engine.top.read(|run| match run.machine.depth() {
        0 => engine.settings.paths.clone(),
        _ => run.machine.paths(),
    });
    open_workspace(engine.project, engine.top, engine.pinned, &paths)
}

pub fn open_workspace(
    project: &Project,
    recorder: &Arc<Recorder>,
    pinned: &ParsedPin,
    paths: &PathGlobs,
) -> Result<Workspace> {
    let run = recorder.snapshot();
    let gates = pinned.config.gates.iter();
    let config = WorkspaceConfig {
        run_id: run.start.id.clone(),
        run_folder: recorder.folder.path().to_owned(),
        store: project.store.path().to_owned(),
        root: run.start.workdir.clone(),
        repo: Repo::discover(&run.start.workdir)?,
        workflow_files: definition_files(&run, pinned),
        protect: pinned.config.protect.clone(),
        scratch: pinned.config.scratch.clone(),
        reports: gates.flat_map(|gate| gate.reports.clone()).collect(),
    };
    Workspace::open(config, run.workspace, paths, recorder.clone())
}

/// Lists the workflow and prompt files that must be protected from the run's agents.
fn definition_files(run: &RunSnapshot, pinned: &ParsedPin) -> Vec<PathBuf> {
    let pinned_in = run.first_checkout.as_ref().unwrap_or(&run.start.checkout);
    let keys = pinned.program.bundle().files.keys();
    let mut files = Vec::new();
    for file in keys.map(PathBuf::from).filter(|file| file.is_absolute()) {
        match file.strip_prefix(pinned_in) {
            // In a worktree, it is the copy there that an agent could change. The user's checkout
            // is the user's to edit.
            Ok(relative) if run.start.worktree.is_some() || run.first_checkout.is_some() => {
                files.push(run.start.workdir.join(relative));
            }
            // Any other path of a run that has moved is on another machine.
            _ if run.first_checkout.is_some() => {}
            _ => files.push(file),
        }
    }
    files
}
