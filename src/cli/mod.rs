//! The command line: a file for each command, which parses, calls and prints.

mod adapter;
mod audit;
mod check;
mod clean;
mod completions;
mod demo;
mod doctor;
mod eject;
mod flags;
mod foreground;
mod graph;
mod hook;
mod init;
mod json_schemas;
mod list;
mod logs;
mod memory;
mod prompt;
mod report;
mod resume;
mod run;
mod say;
mod schema;
mod select;
mod status;
mod stop;
mod test;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::engine;
use crate::journal::RunFolder;
use crate::run::RunStatus;
use crate::util::error::Result;
use crate::util::limits;
use crate::{process, view};

/// Runs coding agents unattended. The model does the work; a state machine decides, on evidence it gathers itself.
#[derive(Parser)]
#[command(name = "loopcraft", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "Examples:
  loopcraft demo
  loopcraft init --yes
  loopcraft run task \"Reject empty emails at signup\"
  loopcraft run backlog 10 --detach
  loopcraft report

Exit codes: 0 done; 1 failed or blocked; 2 bad usage, definition or config; 3 paused or waiting; 128 + signal.";

#[derive(Subcommand)]
enum Command {
    /// Find the project's gates and set up .loop/; never overwrites
    #[command(
        after_help = "Examples:\n  loopcraft init --yes\n  loopcraft init --backlog github --writeback draft-pr --labels"
    )]
    Init(init::Init),
    /// Watch the main job in a scratch repository, with a scripted stand-in for the agent
    Demo(demo::Demo),
    /// Run a workflow; `run NAME --help` lists its inputs
    #[command(disable_help_flag = true)]
    Run(run::Run),
    /// Go on with a run that was paused or killed
    #[command(disable_help_flag = true)]
    Resume(resume::Resume),
    /// Answer a run's question, and go on with it
    Answer(resume::Answer),
    /// Send the next worker a note, or amend the task
    #[command(
        after_help = "Examples:\n  loopcraft say \"The fixture is in tests/data\"\n  loopcraft say --amend \"It must also reject blanks\""
    )]
    Say(say::Say),
    /// Pause a run after its current step
    Stop(stop::Stop),
    /// Show where a run stands
    Status(status::Status),
    /// List this project's runs
    Runs(status::Runs),
    /// Show what was sent to agents and commands, and what came back
    #[command(after_help = "Examples:\n  loopcraft logs -f\n  loopcraft logs k3 --json")]
    Logs(logs::Logs),
    /// Write a run as one HTML page: its path, timeline, costs, prompts, diffs and verdicts
    #[command(
        after_help = "Examples:\n  open \"$(loopcraft report)\"\n  loopcraft report k3 --output night.html"
    )]
    Report(report::Report),
    /// Show which commits are verified, and which have changed since
    #[command(after_help = "Example:\n  loopcraft audit main..HEAD --strict")]
    Audit(audit::Audit),
    /// Search or check the vault
    Memory(memory::Memory),
    /// Check workflow files without running them
    #[command(after_help = "Examples:\n  loopcraft check\n  loopcraft check ./my-loop.yaml --json")]
    Check(check::Check),
    /// Run the cases in a workflow's NAME.test.yaml, with no process started
    #[command(after_help = "Examples:\n  loopcraft test\n  loopcraft test task --strict")]
    Test(test::Test),
    /// Draw a workflow as Mermaid, DOT or SVG
    #[command(after_help = "Example:\n  loopcraft graph task --format svg > task.svg")]
    Graph(graph::Graph),
    /// Copy a built-in workflow into the project, with its prompts and tests
    Eject(eject::Eject),
    /// Print a JSON Schema, for an editor or a script
    Schema(schema::Schema),
    /// List the workflows that can be run by name
    List(list::List),
    /// Remove the worktrees of finished runs, where all their work is committed
    Clean(clean::Clean),
    /// Look at git, the agents and their logins, the config, the gates and the plugin
    Doctor(doctor::Doctor),
    /// Print the script that completes commands and flags in a shell
    #[command(
        after_help = "Examples:\n  source <(loopcraft completions bash)\n  loopcraft completions fish > ~/.config/fish/completions/loopcraft.fish"
    )]
    Completions(completions::Completions),
    /// Work on the items that runs with --temporal send, in this clone
    #[command(
        after_help = "Example:\n  loopcraft worker --temporal temporal.internal:7233 --slots 4"
    )]
    Worker(worker::Worker),
    /// What the plugin calls, with the payload on stdin
    Hook(hook::Hook),
    /// The bundled backlog sources, which speak the same protocol as your own scripts
    Adapter(adapter::Adapter),
    #[command(name = engine::ITEM_COMMAND, hide = true)]
    Item { folder: PathBuf },
    #[command(name = crate::session::TURN_COMMAND, hide = true)]
    Turn {
        folder: PathBuf,
        reply: Option<PathBuf>,
    },
    #[command(name = process::GUARD_COMMAND, hide = true)]
    Guard { folder: PathBuf },
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Done,
    Failed,
    Usage,
    Paused,
    Signal(i32),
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

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    // A thread's own heap grows a page at a time, and what each step frees would be given back and faulted in again.
    // SAFETY: no other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
    }
    // Parsers recurse, and the limits on nesting are set for this much stack.
    // A thread would do, but slows the start and every allocation.
    let result = if has_room_for(2 * limits::STACK_BYTES) {
        stacker::grow(limits::STACK_BYTES, dispatch)
    } else {
        dispatch()
    };
    ExitCode::from(
        match result.inspect_err(view::problem).unwrap_or(Exit::Usage) {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage => 2,
            Exit::Paused => 3,
            Exit::Signal(signal) => 128 + signal as u8,
        },
    )
}

/// `stacker` panics where a limit on memory refuses its stack.
fn has_room_for(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let has_room = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    has_room
}

fn dispatch() -> Result<Exit> {
    match Cli::parse().command {
        Command::Init(command) => command.execute(),
        Command::Demo(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Resume(command) => command.execute(),
        Command::Answer(command) => command.execute(),
        Command::Say(command) => command.execute(),
        Command::Stop(command) => command.execute(),
        Command::Status(command) => command.execute(),
        Command::Runs(command) => command.execute(),
        Command::Logs(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Doctor(command) => command.execute(),
        Command::Completions(command) => command.execute(),
        Command::Worker(command) => command.execute(),
        Command::Audit(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Test(command) => command.execute(),
        Command::Graph(command) => command.execute(),
        Command::Eject(command) => command.execute(),
        Command::Schema(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Clean(command) => command.execute(),
        Command::Memory(command) => command.execute(),
        Command::Hook(command) => command.execute(),
        Command::Adapter(command) => command.execute(),
        Command::Item { folder } => {
            engine::run_item_process(&RunFolder::at(folder)).map(|()| Exit::Done)
        }
        Command::Turn { folder, reply } => {
            foreground::take_turn(&RunFolder::at(folder), reply.as_deref())
        }
        Command::Guard { folder } => {
            let died = process::stand_guard(&folder);
            died.map_or(Ok(()), |died| {
                engine::recover_after_kill(&RunFolder::at(folder), died)
            })
            .map(|()| Exit::Done)
        }
    }
}
