//! `loopcraft run` starts a workflow.

use std::collections::HashSet;

use clap::{Arg, ArgMatches, Args, Command};

use super::engine_flags::{self, EngineFlags};
use super::exit::Exit;
use super::flags::{self, is_on, option, switch, value};
use super::worker::connect_fleet;
use super::{check, detach, foreground, input_flags};
use crate::engine::{self, Isolation, StartRequest};
use crate::language::definition::{Workflow, WorkflowLibrary};
use crate::run::{Project, RunSnapshot};
use crate::util::error::{Error, ErrorKind, Result};
use crate::{process, view};

const ABOUT: &str = "Run a workflow: a path, or a name from `loopcraft list`. \
                     `loopcraft run NAME --help` also lists its inputs.";

const EXAMPLES: &str = "Examples:
  loopcraft run task \"Reject empty emails at signup\"
  loopcraft run task --task-file ticket.md --isolated --detach --max-cost 5
  loopcraft run backlog 10 --parallel 3
  loopcraft run ./my-loop.yaml --dry-run";

const FILE_FLAGS_NOTE: &str =
    "Each --INPUT VALUE may instead be --INPUT-file PATH, where - is standard input.";

/// Accepts any words, because the flags depend on the workflow. [`execute`] parses them.
#[derive(Args)]
pub struct RunCommand {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

/// Runs the workflow that `words` name, with the other words as its flags.
pub fn execute(mut words: Vec<String>) -> Result<Exit> {
    let general = general_command();
    let Some(position) = flags::first_operand(&words, &general) else {
        // This answers `--help`, and reports an unknown flag.
        flags::parse_or_exit(general, &words);
        return Err(Error::new(ErrorKind::Usage, "`run` needs a workflow")
            .hint("Try `loopcraft run task \"…\"`; `loopcraft list` shows them all."));
    };
    let workflow = words.remove(position);
    let project = Project::here()?;
    let library = WorkflowLibrary::for_project(&project.root);
    run_workflow(project, &library, &library.find(&workflow)?, words)
}

/// Runs the workflow that has this `key` in the library, with `words` as its flags.
pub fn run_workflow(
    project: Project,
    library: &WorkflowLibrary,
    key: &str,
    words: Vec<String>,
) -> Result<Exit> {
    let Some(program) = check::compile_and_print_findings(key, library)? else {
        return Ok(Exit::Usage);
    };
    let workflow = &program.root().workflow;
    let shared_flags = EngineFlags::for_roles(program.roles());
    let words: Vec<String> = words.into_iter().map(input_flags::escape_if_text).collect();
    let matches = flags::parse_or_exit(command_for(workflow, &shared_flags), &words);
    let request = StartRequest {
        inputs: input_flags::given_inputs(workflow, &matches)?,
        name: value(&matches, "name"),
        isolation: isolation(&matches),
        allow_dirty: is_on(&matches, "allow-dirty"),
        session: engine_flags::session(&matches)?,
        overrides: shared_flags.overrides(&matches)?,
        program,
    };
    let format = engine_flags::output_format(&matches);
    if is_on(&matches, "dry-run") {
        view::dry_run::show(&engine::dry_run(project, request)?, format);
        return Ok(Exit::Done);
    }

    process::catch_signals()?;
    let verbosity = engine_flags::verbosity(&matches);
    let observer = view::watch::observer(verbosity);
    let started = engine::start(project, request, observer, connect_fleet)?;
    let folder = started.folder().clone();
    if is_on(&matches, "detach") {
        // The engine in the background needs the locks that `started` holds.
        drop(started);
        // The workflow may have chosen another project than the one that the command was typed in.
        let checkout = RunSnapshot::read(&folder)?.start.checkout;
        let words = ["resume".into(), folder.id().to_string()];
        return detach::detach(&folder, &checkout, &words, format);
    }
    foreground::finish(&folder, started.drive()?, format, verbosity)
}

fn isolation(matches: &ArgMatches) -> Option<Isolation> {
    match value(matches, "worktree") {
        Some(name) => Some(Isolation::Named(name)),
        None if is_on(matches, "isolated") => Some(Isolation::Fresh),
        None => None,
    }
}

/// Builds `run` with only the flags that every workflow has.
pub fn general_command() -> Command {
    let placeholder = Workflow {
        name: "<WORKFLOW>".into(),
        description: ABOUT.into(),
        ..Workflow::default()
    };
    command_for(&placeholder, &EngineFlags::for_roles([])).after_help(EXAMPLES)
}

fn command_for(workflow: &Workflow, shared_flags: &EngineFlags) -> Command {
    let inputs = workflow.inputs.iter();
    let mut arguments: Vec<Arg> = inputs.clone().map(input_flags::main_argument).collect();
    arguments.extend(start_arguments());
    let mut shared = shared_flags.arguments();
    // An input of this name takes both `--sandbox` and `--no-sandbox`.
    if inputs.clone().any(|input| input.name.value == "sandbox") {
        shared.retain(|argument| !argument.get_id().as_str().ends_with("sandbox"));
    }
    arguments.extend(shared);
    arguments.extend(inputs.map(input_flags::alternative_argument));
    // The first flag with a name keeps it, so an input replaces any other flag of the same name.
    let mut names = HashSet::new();
    arguments.retain(|argument| names.insert(argument.get_long().map(str::to_owned)));
    if let Some(first_input) = workflow.inputs.first() {
        arguments.push(input_flags::plain_words_argument(first_input));
    }
    flags::command(format!("loopcraft run {}", workflow.name))
        .about(workflow.description.clone())
        .args(arguments)
        .after_help(FILE_FLAGS_NOTE)
}

/// Makes the flags that `run` has and `resume` lacks.
fn start_arguments() -> [Arg; 5] {
    [
        option("name", "NAME", "A name to refer to the run by"),
        option(
            "worktree",
            "NAME",
            "Work in this git worktree, made if need be, on a branch of its own",
        ),
        switch("isolated", "Work in a fresh git worktree").conflicts_with("worktree"),
        switch(
            "dry-run",
            "Show the path, the prompts and the most agent calls, and do nothing",
        ),
        switch(
            "allow-dirty",
            "Start over uncommitted changes, and keep them out of commits",
        ),
    ]
}
