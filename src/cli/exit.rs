//! The exit codes of the program.

use std::process::ExitCode;

use crate::run::RunStatus;

/// How a command ended. Scripts rely on the codes, so they never change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done,
    /// The run failed or is blocked, or a command found what it looks for, such as a failed test.
    Failed,
    /// The command line, a workflow or the config is not valid. Every `Error` ends this way too.
    Usage,
    /// The run has not ended, and can be resumed.
    Paused,
    /// The signal with this number ended the command.
    Signal(i32),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Paused => 3,
            Self::Signal(signal) => 128 + signal as u8,
        }
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Done => Self::Done,
            RunStatus::Failed | RunStatus::Blocked => Self::Failed,
            RunStatus::Running
            | RunStatus::Waiting
            | RunStatus::Paused
            | RunStatus::Interrupted => Self::Paused,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}
