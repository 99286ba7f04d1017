//! Child processes: bounded in time and in memory, and gone when their step ends.

mod capture;
pub mod crash;
mod guardian;
mod signals;
mod sweep;

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, sleep_until};

pub use capture::{BoundedBuffer, LineReader};
pub use guardian::{GUARD_COMMAND, stand_guard};
pub use signals::{catch_signals, interrupt, interruption, nap};

use crate::util::error::{Error, IoContext, Result};
use crate::util::secrets::StreamMask;
use crate::util::{files, limits};
use capture::Capture;
use guardian::Guardian;
use sweep::Owner;

/// How long output is still read once the step's processes should all be gone.
const DRAIN: Duration = Duration::from_secs(1);

/// Variables that would point a child's git at another repository, as when loopcraft is started from a git hook.
pub const GIT_LOCATION_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
];

const SHELL: &str = "sh";
static SHELL_PATH: LazyLock<PathBuf> = LazyLock::new(|| files::locate(SHELL));

/// Keeps a step's lease from an engine that another thread starts at the same moment.
static SPAWNING: std::sync::Mutex<()> = std::sync::Mutex::new(());

pub struct LaunchSpec {
    pub argv: Vec<OsString>,
    pub folder: PathBuf,
    pub env: Vec<(String, OsString)>,
    /// A file to read; without one, standard input is at its end at once.
    pub stdin: Option<PathBuf>,
    pub timeout: Duration,
    pub idle: Duration,
    /// Output is appended here. The file is made only if there is any.
    pub log: PathBuf,
    /// It runs to its end even if the engine has been told to stop.
    pub is_shielded: bool,
}

/// Starts loopcraft again in a session of its own, to outlive this process and whatever ends it.
pub fn start_self_detached(
    arguments: &[OsString],
    folder: &Path,
    log: &Path,
) -> std::io::Result<std::process::Child> {
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = std::process::Command::new(own_program()?);
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(std::process::Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    // SAFETY: `setsid` is async-signal-safe and touches no memory.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command.spawn()
}

/// Starts loopcraft again, out of reach of the terminal's Ctrl-C, to talk with it over pipes.
pub fn start_self_piped(
    arguments: &[OsString],
    log: &Path,
) -> std::io::Result<std::process::Child> {
    use std::process::{Command, Stdio};
    let _alone = SPAWNING.lock();
    Command::new(own_program()?)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(log)?)
        .process_group(0)
        .spawn()
}

/// This very build, where the system can still name it after an upgrade has replaced the file.
pub fn own_program() -> std::io::Result<PathBuf> {
    std::env::current_exe().map(|path| {
        if path.exists() {
            path
        } else {
            format!("/proc/{}/exe", std::process::id()).into()
        }
    })
}

/// Whether a person could be asked something.
pub fn has_terminal() -> bool {
    use std::io::IsTerminal;
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub fn shell(script: &str) -> Vec<OsString> {
    vec![SHELL.into(), "-c".into(), script.into()]
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ProcessEnd {
    /// 128 plus its number, if a signal ended it.
    Exited(i32),
    TimedOut(Duration),
    Idle(Duration),
    /// The engine received this signal.
    Interrupted(i32),
    /// The reader of its output had seen enough.
    Abandoned,
}

pub struct ProcessResult {
    pub end: ProcessEnd,
    /// The start and end of what it printed, masked and printable. Without stdout, if a reader took that.
    pub output: String,
}

/// Takes a child's stdout as it arrives.
pub trait OutputReader {
    /// Returns whether the child should go on.
    fn read(&mut self, bytes: &[u8]) -> bool;
}

/// Starts one run's processes, and answers for their end.
pub struct Supervisor {
    owner: Owner,
    guardian: Guardian,
    runtime: tokio::runtime::Runtime,
    launches: AtomicU64,
}

impl Supervisor {
    /// Ends whatever an earlier engine of this run left alive, and refuses if something still survives.
    pub fn start(run_folder: &Path) -> Result<Self> {
        let owner = Owner::of(run_folder);
        let guardian = Guardian::post(run_folder, &owner)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .cannot("start", "the event loop")?;
        owner.adopt();
        Ok(Self {
            owner,
            guardian,
            runtime,
            launches: AtomicU64::new(0),
        })
    }

    /// For as long as items' engines run beside this one's steps: they answer for their own processes.
    pub fn delegate(&self) -> impl Drop {
        self.owner.delegate()
    }
}

/// Whoever runs a step's processes.
pub trait Launcher {
    fn run(
        &self,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> Result<ProcessResult>;
}

impl Launcher for Supervisor {
    fn run(
        &self,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> Result<ProcessResult> {
        let program = launch
            .argv
            .first()
            .map(|program| program.to_string_lossy())
            .unwrap_or_default();
        if launch
            .env
            .iter()
            .map(|(_, value)| value)
            .chain(&launch.argv)
            .any(|value| value.len() > limits::SHELL_VALUE_BYTES)
        {
            let message = format!(
                "a value for `{program}` is larger than the limit of {} KiB",
                limits::SHELL_VALUE_BYTES >> 10
            );
            return Err(Error::untyped(message).hint("Pass it in a file instead."));
        }
        self.runtime
            .block_on(self.supervise(launch, reader))
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound if !launch.folder.is_dir() => {
                    Error::untyped(format!("the folder {} is gone", launch.folder.display()))
                }
                ErrorKind::NotFound => Error::untyped(format!("there is no program `{program}`"))
                    .hint("Install it, or put it on PATH."),
                _ => Error::untyped(format!("cannot run `{program}`: {error}")),
            })?
    }
}

impl Supervisor {
    fn spawn(
        &self,
        launch: &LaunchSpec,
        mark: &str,
        split: bool,
    ) -> std::io::Result<(duct::Handle, pipe::Receiver, pipe::Receiver)> {
        let (program, arguments) = launch.argv.split_first().ok_or(ErrorKind::NotFound)?;
        let ((stdout, stdout_writer), (stderr, stderr_writer)) =
            (std::io::pipe()?, std::io::pipe()?);
        let stderr_writer = if split {
            stderr_writer
        } else {
            stdout_writer.try_clone()?
        };
        let variables: Vec<_> = launch
            .env
            .iter()
            .cloned()
            .chain([(self.owner.variable().to_owned(), mark.into())])
            .collect();
        let (folder, name) = (launch.folder.clone(), program.clone());
        let program = if program == SHELL {
            SHELL_PATH.as_os_str()
        } else {
            program
        };
        let expression = duct::cmd(program, arguments)
            .unchecked()
            .stdout_file(stdout_writer)
            .stderr_file(stderr_writer);
        let expression = expression
            .stdin_file(File::open(
                launch.stdin.as_deref().unwrap_or(Path::new("/dev/null")),
            )?)
            .before_spawn(move |command| {
                for variable in GIT_LOCATION_VARIABLES {
                    command.env_remove(variable);
                }
                command
                    .arg0(&name)
                    .current_dir(&folder)
                    .envs(variables.iter().cloned())
                    .process_group(0);
                Ok(())
            });
        let handle = self.guardian.holding_lease(|| expression.start())?;
        Ok((
            handle,
            pipe::Receiver::from_owned_fd(stdout.into())?,
            pipe::Receiver::from_owned_fd(stderr.into())?,
        ))
    }

    async fn supervise(
        &self,
        launch: &LaunchSpec,
        mut reader: Option<&mut dyn OutputReader>,
    ) -> std::io::Result<Result<ProcessResult>> {
        let mark = self.launches.fetch_add(1, Ordering::Relaxed).to_string();
        let (handle, mut stdout, mut stderr) = self.spawn(launch, &mark, reader.is_some())?;
        let group = handle.pids()[0] as i32;
        self.guardian.watch(group);
        let handle = Arc::new(handle);
        let mut exit =
            tokio::task::spawn_blocking(move || handle.wait().map(|output| output.status));

        let mut capture = Capture::new(&launch.log);
        let (mut stdout_mask, mut stderr_mask) = (StreamMask::default(), StreamMask::default());
        let (mut stdout_bytes, mut stderr_bytes) =
            (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        let (mut stdout_open, mut stderr_open) = (true, true);
        let mut take_stdout = |capture: &mut Capture, bytes: Vec<u8>| {
            capture.push(&bytes, reader.is_none());
            reader.as_mut().is_none_or(|reader| reader.read(&bytes))
        };
        let mut deadline = Instant::now() + launch.timeout;
        let mut heard = Instant::now();
        let mut end = None;
        while end.is_none() || stdout_open || stderr_open {
            let is_running = end.is_none();
            let ended = tokio::select! {
                read = stdout.read_buf(&mut stdout_bytes), if stdout_open => {
                    (stdout_open, heard) = (read.is_ok_and(|count| count > 0), Instant::now());
                    let goes_on = take_stdout(&mut capture, stdout_mask.push(&stdout_bytes));
                    stdout_bytes.clear();
                    (!goes_on).then_some(ProcessEnd::Abandoned)
                }
                read = stderr.read_buf(&mut stderr_bytes), if stderr_open => {
                    (stderr_open, heard) = (read.is_ok_and(|count| count > 0), Instant::now());
                    capture.push(&stderr_mask.push(&stderr_bytes), true);
                    stderr_bytes.clear();
                    None
                }
                status = &mut exit, if is_running => {
                    let status = status.map_err(std::io::Error::other).flatten().ok();
                    Some(ProcessEnd::Exited(status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(-1)))
                }
                signal = signals::interrupted(), if is_running && !launch.is_shielded => Some(ProcessEnd::Interrupted(signal)),
                () = sleep_until(heard + launch.idle), if is_running => Some(ProcessEnd::Idle(launch.idle)),
                () = sleep_until(deadline) => if is_running { Some(ProcessEnd::TimedOut(launch.timeout)) } else { break },
            };
            if is_running && ended.is_some() {
                end = ended;
                let mut sweep = self.owner.sweep(&[group], Some(&mark));
                while sweep.any_left() {
                    sleep(sweep::POLL).await;
                }
                self.guardian.release(group);
                deadline = Instant::now() + DRAIN;
            }
        }
        take_stdout(&mut capture, stdout_mask.finish());
        capture.push(&stderr_mask.finish(), true);
        // A child that died of the same Ctrl-C did not fail.
        let end = interruption()
            .map(ProcessEnd::Interrupted)
            .filter(|_| !launch.is_shielded && end != Some(ProcessEnd::Exited(0)))
            .or(end)
            .unwrap_or(ProcessEnd::Abandoned);
        Ok(capture.finish().map(|output| ProcessResult { end, output }))
    }
}
