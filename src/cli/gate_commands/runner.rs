//! Runs commands outside a run, with a time limit, and leaves none of their processes behind.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::config::SandboxOptions;
use crate::engine;
use crate::gates::other_checkout;
use crate::gates::results::{GateObserver, Observation, ObserverSetup};
use crate::git::Git;
use crate::process::{
    self, Confinement, LaunchSpec, Launcher, LineReader, ProcessEnd, ProcessResult, Supervisor,
};
use crate::run::Project;
use crate::util::error::{IoContext, Result};
use crate::util::files;

/// Says where a gate runs, and with which further variables.
#[derive(Clone)]
pub struct GatePlace {
    /// The project's root.
    pub root: PathBuf,
    /// The top of the work tree that holds `root`.
    pub top: PathBuf,
    /// The top of the user's checkout, if this place is a copy of it.
    pub original_top: Option<PathBuf>,
    /// Whether it is an error for the gate to read the files of that checkout, as in a run.
    pub is_isolated: bool,
    pub variables: Vec<(String, OsString)>,
}

/// What one run of a gate showed.
pub struct GateRun {
    pub process: ProcessResult,
    pub observation: Observation,
}

/// Runs commands one at a time. Signals are caught from its start on, and end the present command.
pub struct CommandRunner {
    // The supervisor keeps files in `scratch`, so it is declared first, to be dropped first.
    supervisor: Supervisor,
    scratch: TempDir,
    /// What gates may do, if they run in the sandbox.
    confinement: OnceCell<Confinement>,
}

impl CommandRunner {
    pub fn start() -> Result<Self> {
        // Some tools skip every file that has a hidden folder in its path.
        let scratch = TempDir::with_prefix("loopcraft-").cannot("create", "a temporary folder")?;
        process::catch_signals()?;
        Ok(Self {
            supervisor: Supervisor::start(scratch.path())?,
            scratch,
            confinement: OnceCell::new(),
        })
    }

    /// Makes the gates run in the sandbox from now on, as they would in a run of `project`.
    pub fn confine_gates(&self, project: &Project, options: &SandboxOptions) -> Result<()> {
        let scratch = self.scratch.path();
        let own_folder = scratch.join("sandbox");
        let mut confinement = engine::confine_to(project, &project.root, options, own_folder)?;
        confinement.keep_visible(scratch);
        // Nothing here outlives the command, and a layer would be hard to remove.
        confinement.discard_cache_writes();
        self.confinement.get_or_init(|| confinement);
        Ok(())
    }

    /// Creates a folder that is deleted when the result is dropped.
    pub fn new_folder(&self) -> Result<TempDir> {
        let scratch = self.scratch.path();
        let real_path = scratch.canonicalize().cannot("enter", scratch)?;
        let folder = tempfile::Builder::new()
            .prefix("trial-")
            .tempdir_in(real_path);
        folder.cannot("create", "a temporary folder")
    }

    pub fn run(
        &self,
        argv: Vec<OsString>,
        folder: &Path,
        timeout: Duration,
    ) -> Result<ProcessResult> {
        self.supervisor
            .run(&self.launch(argv, folder, timeout), None)
    }

    /// Runs a set-up command as a run does in a fresh worktree.
    pub fn run_setup(
        &self,
        command: &str,
        place: &GatePlace,
        timeout: Duration,
    ) -> Result<ProcessResult> {
        // A package manager would install the project into the environment that the user activated.
        let script = format!("unset VIRTUAL_ENV CONDA_PREFIX; {command}");
        let mut launch = self.launch(process::shell_argv(&script), &place.root, timeout);
        launch.env.clone_from(&place.variables);
        self.supervisor.run(&launch, None)
    }

    /// Runs a gate as a run would before any file has changed.
    pub fn run_gate(&self, command: &str, place: &GatePlace, timeout: Duration) -> Result<GateRun> {
        let mut launch = self.launch(process::check_argv(command), &place.root, timeout);
        launch.env.clone_from(&place.variables);
        let changed_files = self.scratch.path().join("changed");
        files::write(&changed_files, "")?;
        launch.push_env("LOOPCRAFT_CHANGED", changed_files);
        let head = Git::at(&place.root).try_run(&["rev-parse", "--verify", "HEAD"]);
        launch.push_env("LOOPCRAFT_BASE", head.ok().flatten().unwrap_or_default());

        let reports = self.new_folder()?;
        launch.confinement = self.confinement.get().cloned();
        launch.adjust_sandbox(|confinement| confinement.allow_writing(reports.path()));
        let setup = ObserverSetup {
            command,
            root: &place.root,
            top: &place.top,
            other_tops: place.original_top.as_slice(),
            folder: reports.path(),
            keeps_going: false,
        };
        if place.is_isolated {
            other_checkout::redirect_or_refuse(command, setup, &mut launch.env)?;
        }
        let mut observer = GateObserver::start(setup, &mut launch.env)?;
        let mut lines = LineReader::of_all_output(|line: &[u8]| observer.read_line(line));
        let mut process = self.supervisor.run(&launch, Some(&mut lines))?;
        let confinement = launch.confinement.as_ref();
        if let Some(refusal) = confinement.and_then(|it| it.describe_refusal(&process.output)) {
            process.output += &format!("\n{refusal}");
        }
        lines.finish();
        // A runner that was ended early may have left half a report.
        let observation = match observer.finish() {
            Err(_) if process.end != ProcessEnd::Exited(0) => Observation::default(),
            finished => finished?,
        };
        Ok(GateRun {
            process,
            observation,
        })
    }

    pub fn launcher(&self) -> &dyn Launcher {
        &self.supervisor
    }

    /// Describes a process with no command line yet, in a copy of the project from
    /// [`Self::new_folder`]. It is confined if gates are.
    pub fn launch_in_copy(&self, copy: &Path, timeout: Duration) -> LaunchSpec {
        let mut launch = self.launch(Vec::new(), copy, timeout);
        launch.confinement = self.confinement.get().cloned();
        launch.adjust_sandbox(|confinement| confinement.move_to(copy));
        launch
    }

    fn launch(&self, argv: Vec<OsString>, folder: &Path, timeout: Duration) -> LaunchSpec {
        LaunchSpec {
            argv,
            folder: folder.to_owned(),
            env: Vec::new(),
            stdin: None,
            timeout,
            idle_timeout: timeout,
            log: self.scratch.path().join("log"),
            ignores_signals: false,
            may_change_files: true,
            confinement: None,
        }
    }
}
