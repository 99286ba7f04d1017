//! The description of a process to run, and of how it ended.

use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use super::sandbox::Confinement;
use crate::util::error::Result;
use crate::util::files;

/// The variables that would point a child's git at another repository. They are set when loopcraft
/// is started from a git hook, for example, and no child inherits them.
pub const GIT_LOCATION_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
];

const SHELL: &str = "sh";
const BASH: &str = "bash";

static SHELL_PATH: LazyLock<PathBuf> = LazyLock::new(|| files::locate_program(SHELL));
static BASH_PATH: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| Some(files::locate_program(BASH)).filter(|path| path.is_absolute()));

/// Returns the command line that runs `script` in the shell.
pub fn shell_argv(script: &str) -> Vec<OsString> {
    vec![SHELL.into(), "-c".into(), script.into()]
}

/// Returns the command line that runs a gate or another check of the user's. People write those
/// for bash, and under dash `tests &> log` exits 0 whatever the tests do.
pub fn check_argv(script: &str) -> Vec<OsString> {
    match &*BASH_PATH {
        Some(_) => vec![BASH.into(), "-c".into(), script.into()],
        None => shell_argv(script),
    }
}

/// Returns the full path of a shell. A process that is started by its full path needs no fork.
pub(super) fn program_path(name: &OsStr) -> &OsStr {
    match &*BASH_PATH {
        Some(path) if name == BASH => path.as_os_str(),
        _ if name == SHELL => SHELL_PATH.as_os_str(),
        _ => name,
    }
}

/// Everything that a [`Launcher`] needs to run one process.
pub struct LaunchSpec {
    /// The program, followed by its arguments.
    pub argv: Vec<OsString>,
    /// The working directory.
    pub folder: PathBuf,
    /// The variables that are added to the engine's own environment.
    pub env: Vec<(String, OsString)>,
    /// The file that is read as standard input. Without one, standard input is empty.
    pub stdin: Option<PathBuf>,
    /// The longest time that the process may run.
    pub timeout: Duration,
    /// The longest time that the process may print nothing.
    pub idle_timeout: Duration,
    /// The file that output is appended to. It is created only if there is output.
    pub log: PathBuf,
    /// Whether the process runs to its end even if the engine receives a signal.
    pub ignores_signals: bool,
    /// Whether the process may change the work tree, so that the next snapshot must look again.
    pub may_change_files: bool,
    /// What the process may do, if it runs in the sandbox.
    pub confinement: Option<Confinement>,
}

impl LaunchSpec {
    pub fn push_args(&mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) {
        self.argv.extend(arguments.into_iter().map(Into::into));
    }

    /// Changes what the process may do. Without a sandbox, this does nothing.
    pub fn adjust_sandbox(&mut self, adjust: impl FnOnce(&mut Confinement)) {
        if let Some(confinement) = &mut self.confinement {
            adjust(confinement);
        }
    }

    pub fn push_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.to_owned(), value.into()));
    }
}

/// The way in which a process ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ProcessEnd {
    /// It exited with this code. If a signal ended it, the code is 128 plus the signal's number.
    Exited(i32),
    /// It ran for longer than this limit.
    TimedOut(Duration),
    /// It printed nothing for longer than this limit.
    Idle(Duration),
    /// The engine received this signal.
    Interrupted(i32),
    /// Its [`OutputReader`] asked for it to be ended.
    EndedByReader,
}

/// What is known of a process after it has ended.
pub struct ProcessResult {
    pub end: ProcessEnd,
    /// The start and the end of what it printed, with secrets masked and control characters
    /// removed. Stdout is left out if an [`OutputReader`] took it.
    pub output: String,
}

/// Takes a child's stdout as it arrives, with secrets already masked.
pub trait OutputReader {
    /// Takes the next bytes. Returning `Break` ends the child.
    fn read(&mut self, bytes: &[u8]) -> ControlFlow<()>;

    /// Returns whether the reader gets a copy of both stdout and stderr, in place of taking stdout.
    fn copies_all_output(&self) -> bool {
        false
    }

    /// Returns the reader itself if it also writes to the child. The launch's `stdin` is not used then.
    fn as_conversation(&mut self) -> Option<&mut dyn Conversation> {
        None
    }
}

/// The writing side of an [`OutputReader`] that talks with its child.
pub trait Conversation {
    /// Returns the bytes to write to the child next. This is asked at the start, and after each read.
    fn take_input(&mut self) -> Vec<u8>;

    /// Returns a shorter limit on the child's silence, if one holds at present.
    fn silence_limit(&self) -> Option<Duration>;

    /// Returns the bytes that ask the child to stop, before a time-out or a signal ends it. If there
    /// are any, the child gets a moment to answer.
    fn cancel(&mut self) -> Vec<u8>;
}

/// Runs the processes of a step. A dry run has its own launcher, which starts nothing.
pub trait Launcher: Sync {
    /// Calls `body`, in which several threads may call [`Self::run`] at once. What their processes
    /// leave behind has ended when this returns.
    fn side_by_side(&self, body: &mut dyn FnMut()) {
        body();
    }

    /// Runs one process, and returns when it and everything that it started have ended.
    ///
    /// A process that fails or times out is not an error. Its [`ProcessEnd`] says what happened.
    fn run(
        &self,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> Result<ProcessResult>;
}
