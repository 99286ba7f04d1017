//! How each kind of state is carried out. Steps never print: they return a result and record events.

pub mod agent;
mod agent_call;
pub mod command;
pub mod commit;
pub mod judge;
pub mod session;
pub mod verdict;
pub mod watching;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use std::time::Duration;

use crate::config::{AgentChain, AgentErrors, Config};
use crate::gates::rubric::Rubrics;
use crate::journal::{Handover, RunEvent, RunFolder, RunStore};
use crate::language::definition::{WhenEvent, engine_prompt};
use crate::machine::Job;
use crate::process::Launcher;
use crate::util::error::{Error, Result};
use crate::util::ids::RunId;
use crate::util::json::Json;
use crate::workspace::Workspace;

pub type OrHalt<T> = Result<T, Halt>;

/// Why a step has no `ok` or `fail` to give.
#[derive(Debug)]
pub enum Halt {
    /// The outcome `error`, which a workflow may route.
    Error(Error),
    /// The run itself cannot go on for now.
    Pause(Error),
    Signal(i32),
    /// The step goes on in the live session.
    Session(Handover),
    /// The workflow will not start on what it was given.
    Refuse(String),
    /// An `ask` needs its answer.
    Ask {
        question: String,
        choices: Vec<String>,
    },
    /// A person must say what became of an interrupted `once` step.
    Decide {
        problem: Error,
        choices: Vec<String>,
    },
}

impl From<Error> for Halt {
    fn from(problem: Error) -> Self {
        Self::Pause(problem)
    }
}

/// What a step needs from the run it is in.
pub trait StepHost {
    fn record(&self, event: RunEvent) -> Result<()>;
    /// Runs the workflows' `when` commands.
    fn run_when_commands(&self, occasion: WhenEvent, event: &Json);
    /// The folder in which notes from `loopcraft say` wait.
    fn notes_folder(&self) -> PathBuf;
    fn time_left(&self) -> Duration;
    /// Halts if the run was told to stop or is out of time.
    fn check_for_stop(&self) -> OrHalt<()>;
    /// Halts if another agent call would pass a budget; otherwise numbers the call.
    fn reserve_agent_call(&self, agent: &str) -> OrHalt<u64>;
}

/// Who plays each role.
#[derive(Default)]
pub struct RoleAssignments {
    /// By role, and whether the state is a `judge`.
    pub chains: BTreeMap<(String, bool), AgentChain>,
    pub thinking: Option<String>,
    pub errors: AgentErrors,
    /// The worker is a live session.
    pub in_session: bool,
}

pub struct StepContext<'a> {
    pub job: &'a Job,
    /// Names the step uniquely within the whole run.
    pub name: String,
    pub run_id: &'a RunId,
    pub folder: &'a RunFolder,
    /// The project's root in the work tree.
    pub root: &'a Path,
    /// The same where the run was started.
    pub checkout: &'a Path,
    /// The project whose vault the run uses.
    pub vault_home: &'a Path,
    pub store: &'a RunStore,
    pub config: &'a Config,
    pub rubrics: &'a Rubrics,
    pub roles: &'a RoleAssignments,
    pub include_dirty: bool,
    pub supervisor: &'a dyn Launcher,
    /// Absent in a run that never looks at the work.
    pub workspace: Option<&'a mut Workspace>,
    pub host: &'a dyn StepHost,
    /// For a step that a live session has just stopped on.
    pub turn: Option<session::SessionTurn>,
}

pub fn step_stem(step: u64, state: &str) -> String {
    format!("{step:04}-{state}")
}

/// How the names of a step's files start, from the run's folder.
pub fn step_files(step: u64, state: &str) -> String {
    format!("steps/{}", step_stem(step, state))
}

impl StepContext<'_> {
    pub fn workspace(&mut self) -> Result<&mut Workspace> {
        self.workspace
            .as_deref_mut()
            .ok_or_else(|| Error::untyped("this run keeps no snapshots of the work"))
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.file(format!(
            "{}.{extension}",
            step_files(self.job.step, &self.job.state)
        ))
    }

    /// Says that the step itself wrote this file.
    pub fn touched(&mut self, path: &Path) {
        let is_own = path.starts_with(self.folder.path());
        self.workspace
            .iter_mut()
            .filter(|_| !is_own)
            .for_each(|workspace| workspace.invalidate());
    }

    /// A notice that is repeated in the run's summary.
    pub fn warn(&self, text: impl Into<String>) -> Result<()> {
        self.host.record(RunEvent::Notice {
            text: text.into(),
            lasting: true,
        })
    }

    pub fn notice(&self, text: impl Into<String>) -> Result<()> {
        self.host.record(RunEvent::Notice {
            text: text.into(),
            lasting: false,
        })
    }
}

/// Renders one of the frames that the engine puts round a workflow's prompt.
fn frame(name: &str, values: &Json) -> OrHalt<String> {
    engine_prompt(name, values).map_err(|_| {
        let message = format!(
            "the prompt is larger than the limit of {} MiB",
            crate::util::limits::RENDERED_BYTES >> 20
        );
        Halt::Error(Error::untyped(message).hint("Name a file in it instead of quoting the file."))
    })
}
