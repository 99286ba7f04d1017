//! `loopcraft completions` prints a shell's completion script.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;

use super::engine_flags::EngineFlags;
use super::exit::Exit;
use super::{resume, run};
use crate::language::definition::WorkflowLibrary;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
pub struct CompletionsCommand {
    shell: Shell,
}

impl CompletionsCommand {
    /// Prints the script for the commands of `cli`, without the hidden ones.
    pub fn execute(self, cli: &Command) -> Result<Exit> {
        let commands = cli
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(with_all_flags);
        let mut program = Command::new("loopcraft")
            .version(env!("CARGO_PKG_VERSION"))
            .subcommands(commands);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "loopcraft", &mut script);
        view::print(String::from_utf8_lossy(&script).trim_end());
        Ok(Exit::Done)
    }
}

/// `run` and `resume` parse their own flags, so the list of commands does not have them.
fn with_all_flags(command: &Command) -> Command {
    let complete = match command.get_name() {
        "run" => run::general_command().arg(workflow_argument()).name("run"),
        "resume" => resume::command(&EngineFlags::for_roles([])).name("resume"),
        _ => return command.clone(),
    };
    complete.no_binary_name(false)
}

fn workflow_argument() -> Arg {
    let names: Vec<String> = WorkflowLibrary::built_in()
        .all()
        .map(|(name, ..)| name.to_owned())
        .collect();
    Arg::new("WORKFLOW").value_parser(PossibleValuesParser::new(names))
}
