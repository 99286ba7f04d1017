//! One call of a wrapped tool, as the wrapper's own process sees it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::report::WrapperReport;
use crate::gates::results::runner::ObserverSetup;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;

/// The hidden command that a wrapper's script runs.
pub const WRAPPER_COMMAND: &str = "__wrapper";
const KEEPS_GOING: &str = "keeps-going";

/// Other runners set these for their tests. What such a test runs is not the project's own suite.
const INSIDE_A_TEST: [&str; 4] = [
    "PYTEST_CURRENT_TEST",
    "JEST_WORKER_ID",
    "VITEST",
    "NODE_TEST_CONTEXT",
];

pub struct WrappedCall {
    pub tool: OsString,
    pub arguments: Vec<OsString>,
    pub root: PathBuf,
    pub keeps_going: bool,
    top: PathBuf,
    /// The folder of the script, which also takes the reports.
    folder: PathBuf,
    real_program: PathBuf,
    original_path: OsString,
}

impl WrappedCall {
    /// Returns the content of the file `script`, whose words [`Self::parse`] reads.
    pub(super) fn script(loopcraft: &Path, script: &Path, setup: ObserverSetup) -> Vec<u8> {
        let mode = if setup.keeps_going {
            KEEPS_GOING
        } else {
            "observes"
        };
        let words: [&OsStr; 7] = [
            loopcraft.as_ref(),
            WRAPPER_COMMAND.as_ref(),
            "--".as_ref(),
            script.as_ref(),
            setup.root.as_ref(),
            setup.top.as_ref(),
            mode.as_ref(),
        ];
        // Only a NUL cannot be quoted, and no path holds one.
        let command = shlex::bytes::try_join(words.map(OsStr::as_bytes)).unwrap_or_default();
        [b"#!/bin/sh\nexec ", &command[..], b" \"$@\"\n"].concat()
    }

    pub fn parse(words: &[OsString]) -> Result<Self> {
        let [script, root, top, mode, arguments @ ..] = words else {
            let message = "only loopcraft's own scripts may use this command";
            return Err(Error::new(ErrorKind::Usage, message));
        };
        let script = Path::new(script);
        let tool = script.file_name().unwrap_or_default();
        let folder = script.parent().unwrap_or(script);
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<PathBuf> = std::env::split_paths(&path).collect();
        // A program that is earlier on `PATH` may be the one that called the script.
        let own_position = folders.iter().position(|other| other == folder);
        folders.retain(|other| other != folder);
        let real_program = folders[own_position.unwrap_or(0)..]
            .iter()
            .map(|folder| folder.join(tool))
            .find(|program| files::is_executable(program));
        let resolve = |path: &OsString| Path::new(path).canonicalize().unwrap_or(path.into());
        Ok(Self {
            tool: tool.to_owned(),
            arguments: arguments.to_vec(),
            root: resolve(root),
            keeps_going: mode == KEEPS_GOING,
            top: resolve(top),
            folder: folder.to_owned(),
            real_program: real_program.unwrap_or_else(|| tool.into()),
            original_path: std::env::join_paths(folders).unwrap_or_default(),
        })
    }

    /// Returns whether the tool was started on the project's own files, and not by a test.
    pub fn is_for_project(&self) -> bool {
        std::env::current_dir().is_ok_and(|folder| folder.starts_with(&self.top))
            && INSIDE_A_TEST
                .iter()
                .all(|name| std::env::var_os(name).is_none())
    }

    /// Returns a command for the real tool, with no arguments yet.
    pub fn real_tool(&self) -> Command {
        let mut command = Command::new(&self.real_program);
        command.env("PATH", &self.original_path);
        command
    }

    /// Replaces this process with the real tool. It returns only if that fails.
    pub fn run_unobserved(&self) -> Result<i32> {
        Err(self.real_tool().args(&self.arguments).exec()).cannot("start", &self.real_program)
    }

    /// Stores the report, and returns the code to exit with.
    ///
    /// `only_tests_failed` says that the failures in the report are the tool's sole reason to fail.
    pub fn finish(
        &self,
        report: &WrapperReport,
        status: ExitStatus,
        only_tests_failed: bool,
    ) -> i32 {
        let is_stored = report.write(&self.folder).is_ok();
        if self.keeps_going && only_tests_failed && is_stored {
            return 0;
        }
        let after_signal = status.signal().map(|signal| 128 + signal);
        status.code().or(after_signal).unwrap_or(1)
    }
}
