//! The list of commands, and the dispatch to each.
//!
//! In this folder, the doc comments on clap's fields and variants are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use super::exit::Exit;
use super::{
    adapter, answer, audit, background, check, clean, completions, demo, detach, doctor, eject,
    graph, hook, init, json_error, list, logs, memory, morning, report, resume, run, runs, say,
    schema, status, stop, test, ui, worker,
};
use crate::gates::results;
use crate::journal::RunFolder;
use crate::util::error::{Error, ErrorKind, Result};
use crate::{engine, process, session};

/// Runs coding agents unattended. The model does the work; a state machine decides, on evidence it
/// gathers itself.
#[derive(Parser)]
#[command(name = "loopcraft", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

const EXAMPLES: &str = "Examples:
  loopcraft demo
  loopcraft init --yes
  loopcraft run task \"Reject empty emails at signup\"
  loopcraft run backlog 10 --detach
  loopcraft report

Exit codes: 0 done; 1 failed or blocked; 2 bad usage, definition or config; 3 paused or waiting; \
128 + signal.";

#[derive(Subcommand)]
enum CliCommand {
    /// Find the project's gates and set up .loop/; never overwrites
    #[command(after_help = "Examples:
  loopcraft init --yes
  loopcraft init --backlog github --writeback draft-pr --labels")]
    Init(init::InitCommand),
    /// Watch the main job in a scratch repository, with a scripted stand-in for the agent
    Demo(demo::DemoCommand),
    /// Run a workflow; `run NAME --help` lists its inputs
    #[command(disable_help_flag = true)]
    Run(run::RunCommand),
    /// Go on with a run that was paused or killed
    #[command(disable_help_flag = true)]
    Resume(resume::ResumeCommand),
    /// Answer a run's question, and go on with it
    Answer(answer::AnswerCommand),
    /// Send the next worker a note, or amend the task
    #[command(after_help = "Examples:
  loopcraft say \"The fixture is in tests/data\"
  loopcraft say --amend \"It must also reject blanks\"")]
    Say(say::SayCommand),
    /// Pause a run after its current step
    Stop(stop::StopCommand),
    /// Show where a run stands
    Status(status::StatusCommand),
    /// List this project's runs
    Runs(runs::RunsCommand),
    /// Show what was sent to agents and commands, and what came back
    #[command(after_help = "Examples:
  loopcraft logs -f
  loopcraft logs k3 --json")]
    Logs(logs::LogsCommand),
    /// Write a run as one HTML page: its path, timeline, costs, prompts, diffs and verdicts
    #[command(after_help = "Examples:
  open \"$(loopcraft report)\"
  loopcraft report k3 --output night.html")]
    Report(report::ReportCommand),
    /// Watch runs and review their items in a browser
    Ui(ui::UiCommand),
    /// List a run's items, with the result, size, tests, cost and caveats of each
    Items(morning::ItemsCommand),
    /// Show the work of a run's items, or of one attempt
    #[command(after_help = "Examples:
  loopcraft diff 2
  loopcraft diff k3 2 --attempt 1")]
    Diff(morning::DiffCommand),
    /// Bring items and their prerequisites onto your branch, if the gates pass there
    #[command(after_help = "Examples:
  loopcraft take 1 3
  loopcraft take k3 --all")]
    Take(morning::TakeCommand),
    /// Drop an item's work, and remember why for its next try
    #[command(after_help = "Example:
  loopcraft reject 2 \"It must not add a dependency\"")]
    Reject(morning::RejectCommand),
    /// Go on with an item from its saved work, with an answer or a correction
    #[command(after_help = "Example:
  loopcraft redo 4 \"Use UTC\"")]
    Redo(morning::RedoCommand),
    /// Show which commits are verified, and which have changed since
    #[command(after_help = "Example:
  loopcraft audit main..HEAD --strict")]
    Audit(audit::AuditCommand),
    /// Search or check the vault
    Memory(memory::MemoryCommand),
    /// Check workflow files without running them
    #[command(after_help = "Examples:
  loopcraft check
  loopcraft check ./my-loop.yaml --json")]
    Check(check::CheckCommand),
    /// Run the cases in a workflow's NAME.test.yaml, with no process started
    #[command(after_help = "Examples:
  loopcraft test
  loopcraft test task --strict")]
    Test(test::TestCommand),
    /// Draw a workflow as Mermaid, DOT or SVG
    #[command(after_help = "Example:
  loopcraft graph task --format svg > task.svg")]
    Graph(graph::GraphCommand),
    /// Copy a built-in workflow into the project, with its prompts and tests
    Eject(eject::EjectCommand),
    /// Print a JSON Schema, for an editor or a script
    Schema(schema::SchemaCommand),
    /// List the workflows that can be run by name
    List(list::ListCommand),
    /// Remove the worktrees of finished runs, where all their work is committed
    Clean(clean::CleanCommand),
    /// Look at git, the agents and their logins, the config, the gates and the plugin
    Doctor(doctor::DoctorCommand),
    /// Print the script that completes commands and flags in a shell
    #[command(after_help = "Examples:
  source <(loopcraft completions bash)
  loopcraft completions fish > ~/.config/fish/completions/loopcraft.fish")]
    Completions(completions::CompletionsCommand),
    /// Work on the items that runs with --temporal send, in this clone
    #[command(after_help = "Example:
  loopcraft worker --temporal temporal.internal:7233 --slots 4")]
    Worker(worker::WorkerCommand),
    /// What the plugin calls, with the payload on stdin
    Hook(hook::HookCommand),
    /// The bundled backlog sources, which speak the same protocol as your own scripts
    Adapter(adapter::AdapterCommand),

    // loopcraft starts the remaining commands itself. Each takes the folder of a run.
    #[command(name = engine::ITEM_COMMAND, hide = true)]
    Item { folder: PathBuf },
    #[command(name = session::TURN_COMMAND, hide = true)]
    Turn {
        folder: PathBuf,
        reply: Option<PathBuf>,
    },
    #[command(name = detach::DETACHED_COMMAND, hide = true)]
    Detached {
        folder: PathBuf,
        #[arg(last = true)]
        words: Vec<OsString>,
    },
    #[command(name = process::GUARDIAN_COMMAND, hide = true)]
    Guard { folder: PathBuf },

    // A gate starts this one, in place of `cargo` or `go`.
    #[command(name = results::WRAPPER_COMMAND, hide = true)]
    Wrapper {
        #[arg(last = true)]
        words: Vec<OsString>,
    },
}

/// Parses a command line, which begins with the name of the program, and runs its command.
pub fn dispatch(arguments: &[OsString]) -> Result<Exit> {
    let cli = Cli::try_parse_from(arguments)
        .unwrap_or_else(|error| json_error::exit_with_clap_error(error));
    match cli.command {
        CliCommand::Init(command) => command.execute(),
        CliCommand::Demo(command) => command.execute(),
        CliCommand::Run(_) => run::execute(words_after_command(arguments)?),
        CliCommand::Resume(_) => resume::execute(words_after_command(arguments)?),
        CliCommand::Answer(command) => command.execute(),
        CliCommand::Say(command) => command.execute(),
        CliCommand::Stop(command) => command.execute(),
        CliCommand::Status(command) => command.execute(),
        CliCommand::Runs(command) => command.execute(),
        CliCommand::Logs(command) => command.execute(),
        CliCommand::Report(command) => command.execute(),
        CliCommand::Ui(command) => command.execute(),
        CliCommand::Items(command) => command.execute(),
        CliCommand::Diff(command) => command.execute(),
        CliCommand::Take(command) => command.execute(),
        CliCommand::Reject(command) => command.execute(),
        CliCommand::Redo(command) => command.execute(),
        CliCommand::Audit(command) => command.execute(),
        CliCommand::Memory(command) => command.execute(),
        CliCommand::Check(command) => command.execute(),
        CliCommand::Test(command) => command.execute(),
        CliCommand::Graph(command) => command.execute(),
        CliCommand::Eject(command) => command.execute(),
        CliCommand::Schema(command) => command.execute(),
        CliCommand::List(command) => command.execute(),
        CliCommand::Clean(command) => command.execute(),
        CliCommand::Doctor(command) => command.execute(),
        CliCommand::Completions(command) => command.execute(&Cli::command()),
        CliCommand::Worker(command) => command.execute(),
        CliCommand::Hook(command) => command.execute(),
        CliCommand::Adapter(command) => command.execute(),
        CliCommand::Item { folder } => background::run_item(&RunFolder::at(folder)),
        CliCommand::Turn { folder, reply } => {
            background::run_session_turn(&RunFolder::at(folder), reply.as_deref())
        }
        CliCommand::Detached { folder, words } => {
            let arguments = [&arguments[..1], &words].concat();
            background::recording_error(&RunFolder::at(folder), || dispatch(&arguments))
        }
        CliCommand::Guard { folder } => background::run_guardian(&RunFolder::at(folder)),
        CliCommand::Wrapper { words } => std::process::exit(results::run_wrapped_tool(&words)?),
    }
}

/// Returns the words after the command's name as they were typed. `run` and `resume` parse these
/// themselves, and cannot take them from clap, which drops a `--` among them.
fn words_after_command(arguments: &[OsString]) -> Result<Vec<String>> {
    let to_text = |word: &OsString| match word.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Error::new(
            ErrorKind::Usage,
            format!("the argument {word:?} is not UTF-8"),
        )),
    };
    arguments.iter().skip(2).map(to_text).collect()
}
