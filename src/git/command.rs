//! Starts git with fixed settings, and turns how it ended into a result.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::LazyLock;

use super::path::{from_bytes, to_bytes, to_os_path};
use super::time_limit;
use crate::process::{GIT_LOCATION_VARIABLES, crash, own_command_marker};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::{files, text};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| files::locate_program("git"));

/// Overrides the settings under which git would overlook a changed file, start a daemon, or print
/// messages in another encoding.
const STRICT_SETTINGS: [&str; 8] = [
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.quotePath=false",
    "core.safecrlf=false",
    "i18n.logOutputEncoding=UTF-8",
];

/// Runs git in one folder, with one set of settings and environment variables.
///
/// Make one with [`Git::at`] and adjust it with the `with_*` methods. The `run*` methods take any
/// arguments, and the first of those names the command in error messages. A path in an argument or
/// in the output may hold bytes that are not UTF-8; `path.rs` says how they are kept.
#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    options: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
}

/// How a git command ended: its exit status and what it printed.
pub(super) struct GitOutput<'a> {
    pub command: &'a str,
    pub output: Output,
}

impl GitOutput<'_> {
    /// Returns whether the command failed and printed `phrase` on stderr. Git always runs with
    /// `LC_ALL=C`, so its messages are in English.
    pub fn failed_with(&self, phrase: &str) -> bool {
        !self.output.status.success()
            && String::from_utf8_lossy(&self.output.stderr).contains(phrase)
    }

    /// Returns stdout without its last line end, or an error that quotes stderr.
    pub fn into_stdout(self) -> Result<String> {
        if self.output.status.success() {
            return Ok(self.stdout());
        }
        let stderr = text::printable(&String::from_utf8_lossy(&self.output.stderr));
        let excerpt = text::head_and_tail(stderr.trim(), 1000, 1000);
        let message = format!("`git {}` failed: {excerpt}", self.command);
        Err(Error::new(ErrorKind::Git, message))
    }

    fn stdout(&self) -> String {
        let bytes = &self.output.stdout;
        from_bytes(bytes.strip_suffix(b"\n").unwrap_or(bytes))
    }
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let git = Self {
            folder: folder.to_owned(),
            options: Vec::new(),
            env: Vec::new(),
        };
        let git = git
            .with_env("GIT_NO_REPLACE_OBJECTS", "1")
            .with_env("GIT_OPTIONAL_LOCKS", "0")
            .with_env("GIT_TERMINAL_PROMPT", "0");
        // `git gc` locks each ref for a moment, as it packs them.
        let git = git.with_setting("core.filesRefLockTimeout=2000");
        STRICT_SETTINGS.into_iter().fold(git, Self::with_setting)
    }

    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Adds a setting, written as `key=value`.
    pub fn with_setting(mut self, setting: impl Into<OsString>) -> Self {
        self.options.extend(["-c".into(), setting.into()]);
        self
    }

    /// Returns a `Git` that keeps its index in the one plain file `index`, and so leaves the
    /// user's index alone.
    pub fn with_index(&self, index: &Path) -> Self {
        self.clone()
            .with_env("GIT_INDEX_FILE", index)
            .with_env("GIT_OPTIONAL_LOCKS", "1")
            .with_setting("core.splitIndex=false")
            .with_setting("index.sparse=false")
    }

    /// Runs a command and returns what it printed. A failure is an error.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.run_unchecked(arguments)?.into_stdout()
    }

    /// Runs a command and returns what it printed, or `None` if it failed.
    pub fn try_run(&self, arguments: &[&str]) -> Result<Option<String>> {
        let finished = self.run_unchecked(arguments)?;
        Ok(finished.output.status.success().then(|| finished.stdout()))
    }

    /// Runs a command that has the option `-z`, and returns the entries that it printed.
    pub fn run_for_list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let listing = self.run(arguments)?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Runs a command and sends its output, which may be of any size, to `file`.
    pub fn run_to_file(&self, arguments: &[&str], file: &Path) -> Result<()> {
        let expression = self.expression(arguments).stdin_null().stdout_path(file);
        self.wait_for(arguments, expression)?.into_stdout()?;
        Ok(())
    }

    /// Runs a command on the user's terminal, with their pager and their colours.
    pub fn run_for_user(&self, arguments: &[&str]) -> Result<()> {
        let mut command = std::process::Command::new(PROGRAM.as_os_str());
        for variable in GIT_LOCATION_VARIABLES {
            command.env_remove(variable);
        }
        command.args(&self.options).args(arguments);
        command
            .current_dir(&self.folder)
            .envs(self.env.iter().cloned());
        // A signal ends git if its reader has seen enough.
        match command.status().cannot("run", "git")?.code() {
            None | Some(0) => Ok(()),
            Some(_) => Err(Error::new(
                ErrorKind::Repository,
                format!("git {} failed", arguments[0]),
            )),
        }
    }

    /// Runs a command that changes something. The crash tests can kill the engine just before and
    /// just after it.
    pub fn run_mutation(&self, arguments: &[&str]) -> Result<String> {
        self.run_mutation_with_input(arguments, "")
    }

    /// Runs a command that changes something, with `input` on its stdin.
    pub fn run_mutation_with_input(&self, arguments: &[&str], input: &str) -> Result<String> {
        let expression = self.expression(arguments).stdout_capture();
        let expression = if input.is_empty() {
            expression.stdin_null()
        } else {
            expression.stdin_bytes(to_bytes(input))
        };
        crash::crash_point();
        let finished = self.wait_for(arguments, expression);
        crash::crash_point();
        finished?.into_stdout()
    }

    /// Runs a command with binary `input` on its stdin.
    #[cfg(feature = "temporal")]
    pub fn run_with_input_bytes(&self, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        let expression = self.expression(arguments).stdout_capture();
        self.wait_for(arguments, expression.stdin_bytes(input))?
            .into_stdout()
    }

    /// Runs a command and leaves it to the caller to judge how it ended.
    pub(super) fn run_unchecked<'a>(&self, arguments: &[&'a str]) -> Result<GitOutput<'a>> {
        let expression = self.expression(arguments).stdin_null().stdout_capture();
        self.wait_for(arguments, expression)
    }

    /// Prepares a command, without saying where its input and output go.
    pub(super) fn expression(&self, arguments: &[&str]) -> duct::Expression {
        let folder = self.folder.clone();
        let env = self.env.clone();
        let arguments = arguments
            .iter()
            .map(|word| to_os_path(word).into_os_string());
        let arguments = self.options.iter().cloned().chain(arguments);
        duct::cmd(PROGRAM.as_os_str(), arguments).before_spawn(move |command| {
            for variable in GIT_LOCATION_VARIABLES {
                command.env_remove(variable);
            }
            // With this variable, `git config` would show a file that the other commands ignore.
            command.env_remove("GIT_CONFIG");
            command
                .current_dir(&folder)
                .env("LC_ALL", "C")
                .envs(own_command_marker())
                .envs(env.iter().cloned());
            // Git gets its own process group, so that Ctrl-C lets it finish.
            command.process_group(0);
            Ok(())
        })
    }

    fn wait_for<'a>(
        &self,
        arguments: &[&'a str],
        expression: duct::Expression,
    ) -> Result<GitOutput<'a>> {
        let command = arguments[0];
        match expression.stderr_capture().unchecked().start() {
            Ok(running) => match time_limit::wait(running) {
                Ok(Some(output)) => Ok(GitOutput { command, output }),
                Ok(None) => Err(time_limit::exceeded(command)),
                Err(error) => Err(cannot_run(command, &error)),
            },
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(cannot_run(command, &error))
            }
            Err(_) if !self.folder.is_dir() => {
                let message = format!("the folder {} is gone", self.folder.display());
                Err(Error::new(ErrorKind::NotFound, message))
            }
            Err(_) => Err(
                Error::new(ErrorKind::MissingProgram, "git is not installed")
                    .hint("Install git 2.36 or later."),
            ),
        }
    }
}

pub(super) fn cannot_run(command: &str, error: &std::io::Error) -> Error {
    let message = format!("cannot run `git {command}`: {error}");
    Error::new(ErrorKind::Io, message)
}
