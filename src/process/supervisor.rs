//! Running a process: starting it, reading its output, and ending everything that it started.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::capture::OutputCapture;
use super::guardian::{Guardian, LastSeen};
use super::launch::{
    GIT_LOCATION_VARIABLES, LaunchSpec, Launcher, OutputReader, ProcessEnd, ProcessResult,
    program_path,
};
use super::output_sink::OutputSink;
use super::pipes::{InputPipe, OutputPipe};
use super::sweep::{POLL_INTERVAL, ProcessOwner};
use super::{heartbeat, sandbox, signals, terminal};
use crate::util::change_counter::ChangeGuard;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::limits;

/// How long output is still read after all of the step's processes should have ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// How often a silent process is checked for waiting on the terminal.
const TERMINAL_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// The exit code that is reported when the real one cannot be found out.
const UNKNOWN_EXIT_CODE: i32 = -1;

/// Starts the processes of one run, and makes sure that none outlives its step.
///
/// An engine creates one with [`Supervisor::start`], and steps use it as their [`Launcher`]. If the
/// engine is killed, the supervisor's guardian process ends whatever was still running.
pub struct Supervisor {
    owner: ProcessOwner,
    guardian: Guardian,
    runtime: tokio::runtime::Runtime,
    next_launch_id: AtomicU64,
}

impl Supervisor {
    /// Ends whatever an earlier engine of this run left alive, and fails if something survives.
    pub fn start(run_folder: &Path) -> Result<Self> {
        let owner = ProcessOwner::of(run_folder);
        let guardian = Guardian::start(run_folder, &owner)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .cannot("start", "the event loop")?;
        owner.start_adopting();
        owner.mark_own_commands();
        heartbeat::start()?;
        keep_mac_awake();
        Ok(Self {
            owner,
            guardian,
            runtime,
            next_launch_id: AtomicU64::new(0),
        })
    }

    /// Returns when the run's previous engine was last alive, if that is known.
    pub fn last_seen(&self) -> Option<LastSeen> {
        self.guardian.last_seen
    }

    /// Starts to record that this engine is alive. Call it once [`Self::last_seen`] has been used.
    pub fn start_heartbeat(&self) -> Result<()> {
        self.guardian.start_heartbeat()
    }

    /// Stops treating every child of the engine as a step's process, until the result is dropped.
    ///
    /// Hold the result while the engines of items run, since they supervise their own processes.
    pub fn suspend_adoption(&self) -> impl Drop {
        self.owner.suspend_adoption()
    }

    /// Starts the process in a new process group. This needs the event loop, for the pipes.
    fn spawn(
        &self,
        launch: &LaunchSpec,
        command: &ProcessCommand,
        route: StderrRoute,
        is_conversation: bool,
    ) -> io::Result<RunningProcess> {
        let launch_id = self.next_launch_id.fetch_add(1, Ordering::Relaxed);
        let (name, arguments) = command.argv.split_first().ok_or(io::ErrorKind::NotFound)?;
        let program = program_path(name);

        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let stderr_writer = match route {
            StderrRoute::OwnPipe => stderr_writer,
            StderrRoute::WithStdout => stdout_writer.try_clone()?,
        };
        let (childs_stdin, stdin): (OwnedFd, InputPipe) = if is_conversation {
            let (reader, writer) = io::pipe()?;
            (reader.into(), InputPipe::new(writer)?)
        } else {
            let file = File::open(launch.stdin.as_deref().unwrap_or(Path::new("/dev/null")))?;
            (file.into(), InputPipe::default())
        };

        let mut variables = launch.env.clone();
        variables.push(self.owner.marker(launch_id));
        let folder = launch.folder.clone();
        let name = name.clone();
        let removed_variables = command.removed_variables.clone();
        let expression = duct::cmd(program, arguments)
            .unchecked()
            .stdout_file(stdout_writer)
            .stderr_file(stderr_writer)
            .stdin_file(childs_stdin)
            .before_spawn(move |command| {
                for variable in &removed_variables {
                    command.env_remove(variable);
                }
                command
                    .arg0(&name)
                    .current_dir(&folder)
                    .envs(variables.iter().cloned())
                    .process_group(0);
                Ok(())
            });
        Ok(RunningProcess {
            launch_id,
            handle: self.guardian.spawn_with_lease(|| expression.start())?,
            stdin,
            stdout: OutputPipe::new(stdout)?,
            stderr: OutputPipe::new(stderr)?,
        })
    }

    /// Reads the output of `process` until it has ended and its pipes are closed or drained.
    async fn supervise(
        &self,
        process: RunningProcess,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> Result<ProcessResult> {
        let RunningProcess {
            launch_id,
            handle,
            mut stdin,
            mut stdout,
            mut stderr,
        } = process;
        let group = handle.pids()[0] as i32;
        self.guardian.watch(group);
        let mut exit = tokio::task::spawn_blocking(move || {
            let output = handle.wait().ok()?;
            exit_code(output.status)
        });

        let mut output = OutputSink {
            capture: OutputCapture::new(&launch.log),
            reader,
        };
        let mut deadline = Instant::now() + launch.timeout;
        let mut last_output = Instant::now();
        let mut frozen_before = heartbeat::time_frozen();
        let mut asked_for_input = false;
        let mut end = None;
        while end.is_none() || stdout.is_open || stderr.is_open {
            let is_running = end.is_none();
            let mut idle_timeout = launch.idle_timeout;
            if let Some(conversation) = output.conversation() {
                stdin.push(conversation.take_input());
                idle_timeout =
                    idle_timeout.min(conversation.silence_limit().unwrap_or(idle_timeout));
            }
            let mut new_end = tokio::select! {
                () = stdin.write(), if stdin.has_pending() => None,
                bytes = stdout.read(), if stdout.is_open => {
                    last_output = Instant::now();
                    let flow = output.take_stdout(&bytes);
                    flow.is_break().then_some(ProcessEnd::EndedByReader)
                }
                bytes = stderr.read(), if stderr.is_open => {
                    last_output = Instant::now();
                    output.capture.log_and_excerpt(&bytes);
                    None
                }
                code = &mut exit, if is_running => {
                    Some(ProcessEnd::Exited(code.ok().flatten().unwrap_or(UNKNOWN_EXIT_CODE)))
                }
                signal = signals::wait_for_signal(), if is_running && !launch.ignores_signals => {
                    Some(ProcessEnd::Interrupted(signal))
                }
                () = sleep(TERMINAL_CHECK_INTERVAL), if is_running => {
                    asked_for_input = terminal::waits_for_terminal(group);
                    asked_for_input.then_some(ProcessEnd::Idle(TERMINAL_CHECK_INTERVAL))
                }
                () = sleep_until(last_output + idle_timeout), if is_running => {
                    Some(ProcessEnd::Idle(idle_timeout))
                }
                () = sleep_until(deadline) => {
                    if !is_running {
                        break;
                    }
                    Some(ProcessEnd::TimedOut(launch.timeout))
                }
            };
            // Time for which the engine was stopped does not count against the process.
            if matches!(new_end, Some(ProcessEnd::Idle(_) | ProcessEnd::TimedOut(_))) {
                let frozen = heartbeat::time_frozen().saturating_sub(frozen_before);
                frozen_before += frozen;
                deadline += frozen;
                last_output += frozen;
                new_end = new_end.filter(|_| frozen.is_zero());
            }
            if is_running && new_end.is_some() {
                end = new_end;
                if !matches!(end, Some(ProcessEnd::Exited(_))) {
                    output.cancel(&mut stdin, &mut stdout).await;
                }
                stdin = InputPipe::default();
                self.end_processes(group, launch_id).await;
                deadline = Instant::now() + DRAIN_TIMEOUT;
            }
        }
        // The process has ended, so it no longer matters whether the reader wants more.
        let _ = output.take_stdout(&stdout.mask.finish());
        let mut capture = output.capture;
        capture.log_and_excerpt(&stderr.mask.finish());

        if asked_for_input {
            capture.finish()?;
            return Err(asked_for_input_error(launch));
        }
        // A child that died of the same Ctrl-C as the engine received did not fail.
        if let Some(signal) = signals::received_signal()
            && !launch.ignores_signals
            && end != Some(ProcessEnd::Exited(0))
        {
            end = Some(ProcessEnd::Interrupted(signal));
        }
        Ok(ProcessResult {
            end: end.unwrap_or(ProcessEnd::EndedByReader),
            output: capture.finish()?,
        })
    }

    /// Ends every process that belongs to one launch.
    async fn end_processes(&self, group: i32, launch_id: u64) {
        let mut sweep = self.owner.sweep_launch(group, launch_id);
        // A sandbox's first process ends just after its command, so the first waits are short.
        let mut wait = Duration::from_millis(1);
        while sweep.signal_survivors() {
            sleep(wait).await;
            wait = POLL_INTERVAL.min(wait * 2);
        }
        self.guardian.release(group);
    }
}

impl Launcher for Supervisor {
    fn side_by_side(&self, body: &mut dyn FnMut()) {
        self.owner.end_orphans_after(body);
    }

    fn run(
        &self,
        launch: &LaunchSpec,
        mut reader: Option<&mut dyn OutputReader>,
    ) -> Result<ProcessResult> {
        check_value_sizes(launch)?;
        let _change = launch.may_change_files.then(ChangeGuard::for_any_file);
        let route = match &reader {
            Some(reader) if !reader.copies_all_output() => StderrRoute::OwnPipe,
            _ => StderrRoute::WithStdout,
        };
        let is_conversation = reader
            .as_mut()
            .and_then(|it| it.as_conversation())
            .is_some();
        let command = ProcessCommand::of(launch)?;
        let result = self.runtime.block_on(async {
            let process = self
                .spawn(launch, &command, route, is_conversation)
                .map_err(|error| spawn_error(launch, &error))?;
            self.supervise(process, launch, reader).await
        })?;
        let has_failed_confined =
            launch.confinement.is_some() && result.end != ProcessEnd::Exited(0);
        match sandbox::setup_failure(&result.output) {
            Some(error) if has_failed_confined => Err(error),
            _ => Ok(result),
        }
    }
}

/// What is really started for a launch.
struct ProcessCommand {
    argv: Vec<OsString>,
    /// The engine's variables that the process does not inherit.
    removed_variables: Vec<String>,
}

impl ProcessCommand {
    fn of(launch: &LaunchSpec) -> Result<Self> {
        let mut removed_variables = Vec::from(GIT_LOCATION_VARIABLES.map(String::from));
        let argv = match &launch.confinement {
            Some(confinement) => {
                removed_variables.extend(confinement.hidden_variables().cloned());
                sandbox::wrap(confinement, &launch.argv, &launch.folder)?
            }
            None => launch.argv.clone(),
        };
        Ok(Self {
            argv,
            removed_variables,
        })
    }
}

/// Where a child's stderr goes.
#[derive(Clone, Copy)]
enum StderrRoute {
    /// It has a pipe of its own, so that stdout can be parsed.
    OwnPipe,
    /// It shares the pipe of stdout, which keeps the order of the two.
    WithStdout,
}

struct RunningProcess {
    launch_id: u64,
    handle: duct::Handle,
    stdin: InputPipe,
    stdout: OutputPipe,
    stderr: OutputPipe,
}

/// An idle Mac would go to sleep in the middle of the night's run.
fn keep_mac_awake() {
    if cfg!(target_os = "macos") {
        let own_id = std::process::id().to_string();
        let command = duct::cmd!("/usr/bin/caffeinate", "-i", "-w", own_id);
        // The run works without it, for as long as the machine stays awake.
        let _ = command.stdin_null().stdout_null().stderr_null().start();
    }
}

fn asked_for_input_error(launch: &LaunchSpec) -> Error {
    let program = program_name(launch);
    let message = format!("`{program}` asked for input on the terminal, such as a passphrase");
    Error::new(ErrorKind::Command, message)
        .hint("Make it work without a prompt, for example by adding the key to your key agent.")
}

fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| 128 + signal))
}

fn program_name(launch: &LaunchSpec) -> String {
    match launch.argv.first() {
        Some(program) => program.to_string_lossy().into_owned(),
        None => String::new(),
    }
}

/// Refuses an argument or a variable that is too large for the system to pass on.
fn check_value_sizes(launch: &LaunchSpec) -> Result<()> {
    let variables = launch.env.iter().map(|(_, value)| value);
    let mut values = variables.chain(&launch.argv);
    if values.all(|value| value.len() <= limits::SHELL_VALUE_BYTES) {
        return Ok(());
    }
    let message = format!(
        "a value for `{}` is larger than the limit of {} KiB",
        program_name(launch),
        limits::SHELL_VALUE_BYTES / 1024
    );
    Err(Error::new(ErrorKind::TooLarge, message).hint("Pass it in a file instead."))
}

fn spawn_error(launch: &LaunchSpec, error: &io::Error) -> Error {
    let program = program_name(launch);
    if error.kind() != io::ErrorKind::NotFound {
        Error::new(ErrorKind::Io, format!("cannot run `{program}`: {error}"))
    } else if launch.folder.is_dir() {
        let message = format!("there is no program `{program}`");
        Error::new(ErrorKind::MissingProgram, message).hint("Install it, or put it on PATH.")
    } else {
        let message = format!("the folder {} is gone", launch.folder.display());
        Error::new(ErrorKind::NotFound, message)
    }
}
