//! What a step is given to work with.

use std::path::{Path, PathBuf};

use super::halt::{Halt, OrHalt};
use super::host::StepHost;
use super::roles::{RoleAssignments, RoleKey, named_agent};
use crate::config::{AgentChain, Config};
use crate::gates::rubric::RubricSet;
use crate::journal::step_path_prefix;
use crate::journal::{RunEvent, RunFolder, RunStore, USER_MESSAGE_FILE};
use crate::language::definition::{JUDGE_ROLE, WORKER_ROLE};
use crate::machine::Job;
use crate::process::{Confinement, Launcher};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{RunId, TreeId};
use crate::workspace::{StepChanges, Workspace};

/// Everything that one step may use.
///
/// The engine makes one for each job that the machine asks for, and passes it to the function for
/// that kind of state. The methods that run processes are in `command.rs`.
pub struct StepContext<'a> {
    pub job: &'a Job,
    /// A name for the step that is unique within the whole run, child runs included.
    pub step_name: String,
    /// The id of the top-level run.
    pub run_id: &'a RunId,
    /// The folder that holds the journal and the steps' files.
    pub folder: &'a RunFolder,
    /// The project's root in the work tree that the run uses.
    pub root: &'a Path,
    /// The project's root where the run was started. It differs from `root` in a worktree.
    pub checkout: &'a Path,
    /// The project whose vault the run uses.
    pub vault_home: &'a Path,
    pub store: &'a RunStore,
    pub config: &'a Config,
    pub rubrics: &'a RubricSet,
    pub roles: &'a RoleAssignments,
    /// Whether a commit may include changes that the user had not committed before the run.
    pub include_dirty: bool,
    /// The launcher that starts the step's processes and makes sure that they end.
    pub launcher: &'a dyn Launcher,
    /// What the step's processes may do, if they run in the sandbox.
    pub confinement: Option<&'a Confinement>,
    /// The workspace, which is absent in a run that never looks at the work.
    pub workspace: Option<&'a mut Workspace>,
    pub host: &'a dyn StepHost,
    /// The turn that a live session has just taken on this step.
    pub session_turn: Option<SessionTurn>,
    /// The work, if the step runs beside others under one watch. It then has no workspace.
    pub shared_work: Option<TreeId>,
}

/// What a live session said and changed before it stopped.
pub struct SessionTurn {
    pub reply: String,
    pub changes: StepChanges,
}

impl StepContext<'_> {
    /// Returns the workspace. Every run has one if any of its states may need it.
    pub fn workspace(&mut self) -> Result<&mut Workspace> {
        self.workspace.as_deref_mut().ok_or_else(|| {
            Error::new(
                ErrorKind::Internal,
                "this run keeps no snapshots of the work",
            )
        })
    }

    /// Returns the agent that a call above this step has named for `role`.
    pub(super) fn named_agent(&self, role: &str) -> Option<&str> {
        let (_, spec) = self.job.agents.iter().rfind(|(named, _)| named == role)?;
        Some(spec)
    }

    /// Returns the agents to try for a role. A computed role that has none gets the default ones.
    pub(super) fn chain_for(&self, role: &str, is_judge: bool) -> OrHalt<AgentChain> {
        if let Some(spec) = self.named_agent(role) {
            let spec = named_agent(role, spec).map_err(Halt::Error)?;
            return Ok(AgentChain(vec![spec.into()]));
        }
        let chain_of = |role: &str| {
            self.roles.chains.get(&RoleKey {
                role: role.to_owned(),
                is_judge,
            })
        };
        if let Some(chain) = chain_of(role) {
            return Ok(chain.clone());
        }
        let default = if is_judge { JUDGE_ROLE } else { WORKER_ROLE };
        let Some(chain) = chain_of(default) else {
            let message = format!("no agent on this machine plays the role `{role}`");
            let error = Error::new(ErrorKind::AgentSetup, message)
                .hint("Install one, or name one in the config.");
            return Err(Halt::Error(error));
        };
        self.warn(format!(
            "the role `{role}` has no installed agent of its own, so the {default}'s plays it"
        ))?;
        Ok(chain.clone())
    }

    /// Returns the path of one of this step's own files in the run's folder. A step that is
    /// performed again after an interruption gets the same path.
    pub fn step_file(&self, extension: &str) -> PathBuf {
        let prefix = step_path_prefix(self.job.step, &self.job.state);
        self.folder.file(format!("{prefix}.{extension}"))
    }

    /// Returns the file that exists while a message of the user's to the live session keeps the
    /// work from counting as finished.
    pub(super) fn user_message_file(&self) -> PathBuf {
        self.host.notes_folder().join(USER_MESSAGE_FILE)
    }

    /// Records a notice that is shown now, and again in the run's summary.
    pub fn warn(&self, text: impl Into<String>) -> Result<()> {
        self.host.record(RunEvent::Notice {
            text: text.into(),
            is_warning: true,
        })
    }

    /// Warns of each way in which the work is unusually large, and returns the warnings.
    pub(super) fn warn_of_bulk(&mut self) -> Result<Vec<String>> {
        let warnings = self.workspace()?.bulk_warnings()?;
        for warning in &warnings {
            self.warn(warning)?;
        }
        Ok(warnings)
    }

    /// Records a notice that is shown once.
    pub fn notice(&self, text: impl Into<String>) -> Result<()> {
        self.host.record(RunEvent::Notice {
            text: text.into(),
            is_warning: false,
        })
    }
}
