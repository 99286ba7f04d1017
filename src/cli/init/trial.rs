//! Tries proposed gates in a copy of the user's checkout.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::copy::CheckoutCopy;
use super::detect::PythonEnvironment;
use super::question::cancelled;
use crate::cli::gate_commands::{CommandRunner, GatePlace, GateRun, ProjectFolder};
use crate::process::{self, ProcessEnd};
use crate::run::Project;
use crate::util::error::Result;

/// The time limit for one gate. One that needs longer is kept, with its result unknown.
pub(super) const GATE_TIME_LIMIT: Duration = Duration::from_secs(60);
const QUERY_TIME_LIMIT: Duration = Duration::from_secs(20);

/// One run of a gate in the copy.
pub(super) struct TrialRun {
    pub run: GateRun,
    pub duration: Duration,
    /// The project's files that the gate changed in the copy.
    pub rewritten: Vec<String>,
    /// The top of the copy, which the output may name.
    pub top: PathBuf,
}

/// A copy of the checkout, which is deleted when this is dropped.
pub(super) struct Trial<'a> {
    runner: &'a CommandRunner,
    copy: CheckoutCopy,
    place: GatePlace,
    _folder: TempDir,
}

impl<'a> Trial<'a> {
    pub fn prepare(project: &Project, runner: &'a CommandRunner) -> Result<Self> {
        let folder = runner.new_folder()?;
        let mut place = place_in(project, folder.path());
        let copy = CheckoutCopy::create(project, &place.top)?;
        // uv would point the user's environment at the copy, so it gets one of its own.
        let uv_environment = folder.path().join("uv");
        let variables = &mut place.variables;
        variables.push(("UV_PROJECT_ENVIRONMENT".into(), uv_environment.into()));
        variables.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        if let Some(path) = managed_python_environment(project, runner) {
            variables.push(("VIRTUAL_ENV".into(), path.into()));
        }
        Ok(Self {
            runner,
            copy,
            place,
            _folder: folder,
        })
    }

    pub fn run(&mut self, command: &str) -> Result<TrialRun> {
        let started = Instant::now();
        let run = self
            .runner
            .run_gate(command, &self.place, GATE_TIME_LIMIT)?;
        Ok(TrialRun {
            run,
            duration: started.elapsed(),
            rewritten: self.copy.undo_changes()?,
            top: self.copy.top.clone(),
        })
    }
}

/// Returns the place for a copy of the project inside the empty `folder`. Its variables keep what
/// the tools build inside that folder, and stop `npx` from installing a missing program.
pub(super) fn place_in(project: &Project, folder: &Path) -> GatePlace {
    // Some tools take the name of the project from its folder.
    let name = project.top().file_name().unwrap_or("project".as_ref());
    let top = folder.join("copy").join(name);
    let mut variables = vec![
        ("npm_config_yes".into(), "false".into()),
        ("POETRY_VIRTUALENVS_IN_PROJECT".into(), "true".into()),
        ("PIPENV_VENV_IN_PROJECT".into(), "1".into()),
        ("LOOPCRAFT_CHECKOUT".into(), project.root.clone().into()),
    ];
    for shared_folder in ["CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"] {
        if std::env::var_os(shared_folder).is_some() {
            variables.push((shared_folder.into(), folder.join(shared_folder).into()));
        }
    }
    GatePlace {
        root: project.root_in(&top),
        top,
        original_top: Some(project.top().to_owned()),
        is_isolated: false,
        variables,
    }
}

fn managed_python_environment(project: &Project, runner: &CommandRunner) -> Option<String> {
    let query = PythonEnvironment::of(ProjectFolder(&project.root)).path_query()?;
    let argv = process::shell_argv(&format!("{query} 2>/dev/null"));
    let answer = runner.run(argv, &project.root, QUERY_TIME_LIMIT).ok()?;
    (answer.end == ProcessEnd::Exited(0)).then(|| answer.output.trim().to_owned())
}

/// Fails if the user has interrupted `init`, so that half a trial never becomes a config.
pub(super) fn ensure_not_interrupted() -> Result<()> {
    process::received_signal().map_or(Ok(()), |_| Err(cancelled()))
}
