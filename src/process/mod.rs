//! Child processes, which are limited in time and in captured output, and end with their step.
//!
//! A step describes a process with a [`LaunchSpec`] and gives it to a [`Launcher`]. In a real run
//! the launcher is the [`Supervisor`].

mod capture;
pub mod crash;
mod guardian;
mod heartbeat;
mod launch;
mod output_sink;
mod pipes;
mod readers;
mod sandbox;
mod self_launch;
mod signals;
mod supervisor;
mod sweep;
mod table;
mod terminal;

pub use guardian::{GUARDIAN_COMMAND, LastSeen, run_guardian};
pub use heartbeat::take_time_asleep;
pub use launch::{
    Conversation, GIT_LOCATION_VARIABLES, LaunchSpec, Launcher, OutputReader, ProcessEnd,
    ProcessResult, check_argv, shell_argv,
};
pub use readers::{BoundedBuffer, LineReader};
pub use sandbox::{Confinement, describe_refused_write, prove_sandbox_works};
pub use self_launch::{own_program, start_self_detached, start_self_piped};
pub use signals::{catch_signals, received_signal, request_termination, sleep_interruptibly};
pub use supervisor::Supervisor;
pub use sweep::own_command_marker;
pub use terminal::has_terminal;
