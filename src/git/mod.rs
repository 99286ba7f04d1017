//! The `git` program. Only it knows filters, sparse checkouts, hooks and every storage format.

mod head;
mod path;
mod repo;
mod status;
mod tree;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use head::{Head, HeadCache};
pub use path::{from_bytes, to_os};
pub use repo::{GitConfig, Repo, work_tree_of};
pub use status::GitStatus;
pub use tree::{Blob, FileChange};

use crate::process::GIT_LOCATION_VARIABLES;
use crate::process::crash;
use crate::util::error::{Error, Result};
use crate::util::{files, text};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| files::locate("git"));

/// Settings under which git would overlook a changed file, or start a daemon.
const STRICT_SETTINGS: [&str; 7] = [
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.quotePath=false",
    "core.safecrlf=false",
];

/// A way of calling git: where, and with which settings.
#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    options: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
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
        STRICT_SETTINGS.into_iter().fold(git, Self::with_setting)
    }

    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn with_setting(mut self, setting: impl Into<OsString>) -> Self {
        self.options.extend(["-c".into(), setting.into()]);
        self
    }

    /// Works on an index of ours, in one plain file, and leaves the user's alone.
    pub fn with_index(&self, index: &Path) -> Self {
        self.clone()
            .with_env("GIT_INDEX_FILE", index)
            .with_env("GIT_OPTIONAL_LOCKS", "1")
            .with_setting("core.splitIndex=false")
            .with_setting("index.sparse=false")
    }

    fn expression(&self, arguments: &[&str]) -> duct::Expression {
        let (folder, env) = (self.folder.clone(), self.env.clone());
        let arguments = self.options.iter().cloned().chain(
            arguments
                .iter()
                .map(|argument| to_os(argument).into_os_string()),
        );
        // In a group of its own, so that Ctrl-C lets it finish.
        duct::cmd(PROGRAM.as_os_str(), arguments).before_spawn(move |command| {
            // With the last, `git config` would show another file than the one that git goes by.
            for variable in GIT_LOCATION_VARIABLES.into_iter().chain(["GIT_CONFIG"]) {
                command.env_remove(variable);
            }
            command
                .current_dir(&folder)
                .env("LC_ALL", "C")
                .envs(env.iter().cloned())
                .process_group(0);
            Ok(())
        })
    }

    fn finish(
        &self,
        arguments: &[&str],
        expression: duct::Expression,
    ) -> Result<std::process::Output> {
        expression
            .stderr_capture()
            .unchecked()
            .run()
            .map_err(|error| match error.kind() {
                std::io::ErrorKind::NotFound if !self.folder.is_dir() => {
                    Error::untyped(format!("the folder {} is gone", self.folder.display()))
                }
                std::io::ErrorKind::NotFound => {
                    Error::untyped("git is not installed").hint("Install git 2.36 or later.")
                }
                _ => Error::untyped(format!("cannot run `git {}`: {error}", arguments[0])),
            })
    }

    fn checked(&self, arguments: &[&str], expression: duct::Expression) -> Result<Vec<u8>> {
        let output = self.finish(arguments, expression)?;
        succeeded(arguments, &output).map(|()| output.stdout)
    }

    pub fn read(&self, arguments: &[&str]) -> Result<String> {
        self.checked(
            arguments,
            self.expression(arguments).stdin_null().stdout_capture(),
        )
        .map(|bytes| trimmed(&bytes))
    }

    /// Output of any size.
    pub fn read_into(&self, arguments: &[&str], file: &Path) -> Result<()> {
        self.checked(
            arguments,
            self.expression(arguments).stdin_null().stdout_path(file),
        )
        .map(drop)
    }

    /// What a command prints, or `None` if it says no.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.finish(
            arguments,
            self.expression(arguments).stdin_null().stdout_capture(),
        )?;
        Ok(output.status.success().then(|| trimmed(&output.stdout)))
    }

    /// A command that changes something.
    pub fn write(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Result<String> {
        let expression = self.expression(arguments).stdout_capture();
        crash::crash_point();
        let output = self.checked(
            arguments,
            if input.is_empty() {
                expression.stdin_null()
            } else {
                expression.stdin_bytes(path::to_bytes(input))
            },
        );
        crash::crash_point();
        output.map(|bytes| trimmed(&bytes))
    }

    #[cfg(feature = "temporal")]
    pub fn feed_bytes(&self, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        self.checked(
            arguments,
            self.expression(arguments)
                .stdout_capture()
                .stdin_bytes(input),
        )
        .map(|bytes| trimmed(&bytes))
    }

    /// For a command that talks to a remote, which may hang.
    #[cfg(feature = "temporal")]
    pub fn within(&self, patience: std::time::Duration, arguments: &[&str]) -> Result<()> {
        let running = self
            .expression(arguments)
            .stdin_null()
            .stdout_null()
            .stderr_capture()
            .unchecked()
            .start();
        let running = running.map_err(|error| {
            Error::untyped(format!("cannot run `git {}`: {error}", arguments[0]))
        })?;
        let group = running
            .pids()
            .first()
            .and_then(|pid| rustix::process::Pid::from_raw(*pid as i32));
        match running.wait_timeout(patience) {
            Ok(Some(output)) => succeeded(arguments, output),
            _ => {
                let _may_have_just_ended = group.map(|group| {
                    rustix::process::kill_process_group(group, rustix::process::Signal::KILL)
                });
                Err(Error::untyped(format!(
                    "`git {}` did not finish in {} s",
                    arguments[0],
                    patience.as_secs()
                )))
            }
        }
    }

    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool> {
        Ok(self
            .ask(&["merge-base", "--is-ancestor", ancestor, descendant])?
            .is_some())
    }

    /// Every ref that is, or is under, one of `names`.
    pub fn delete_refs(&self, names: &[&str]) -> Result<()> {
        let deletions =
            self.read(&[&["for-each-ref", "--format=delete %(refname)"], names].concat())?;
        self.feed(
            &["update-ref", "--stdin"],
            &deletions
                .lines()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        )
        .map(drop)
    }

    pub fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self
            .ask(&[
                "show-ref",
                "--verify",
                "--quiet",
                &format!("refs/heads/{branch}"),
            ])?
            .is_some())
    }
}

fn succeeded(arguments: &[&str], output: &std::process::Output) -> Result<()> {
    if output.status.success() {
        return Ok(());
    }
    let message = text::head_and_tail(
        text::printable(&String::from_utf8_lossy(&output.stderr)).trim(),
        1000,
        1000,
    );
    Err(Error::untyped(format!(
        "`git {}` failed: {message}",
        arguments[0]
    )))
}

pub fn is_branch_name(name: &str) -> bool {
    !name.starts_with('-')
        && !name.contains('\0')
        && git2::Reference::is_valid_name(&format!("refs/heads/{name}"))
}

/// `wanted`, or it with a number from `first` on, such that git can make it beside the `taken` ones.
pub fn free_branch(wanted: &str, first: u64, taken: &[&str]) -> String {
    let is_inside = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let wanted = if taken.iter().any(|other| is_inside(wanted, other)) {
        wanted.replace('/', "-")
    } else {
        wanted.to_owned()
    };
    let is_free = |name: &String| {
        taken
            .iter()
            .all(|other| other != name && !is_inside(other, name))
    };
    std::iter::once(wanted.clone())
        .chain((first..).map(|number| format!("{wanted}-{number}")))
        .find(is_free)
        .unwrap_or_default()
}

fn trimmed(bytes: &[u8]) -> String {
    from_bytes(bytes.strip_suffix(b"\n").unwrap_or(bytes))
}

/// Paths as `-z --stdin` takes them.
pub fn null_terminated<S: AsRef<str>>(paths: impl IntoIterator<Item = S>) -> String {
    paths
        .into_iter()
        .map(|path| format!("{}\0", path.as_ref()))
        .collect()
}
