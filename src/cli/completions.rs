//! `loopcraft completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command, CommandFactory};
use clap_complete::Shell;

use super::flags::Shared;
use super::{Cli, Exit, resume, run};
use crate::language::definition::Library;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<Exit> {
        let names: Vec<String> = Library::built_in()
            .all()
            .map(|(name, ..)| name.to_owned())
            .collect();
        let workflow = Arg::new("WORKFLOW").value_parser(PossibleValuesParser::new(names));
        // These two parse their own flags.
        let in_full = |command: &Command| match command.get_name() {
            "run" => run::general()
                .arg(workflow.clone())
                .name("run")
                .no_binary_name(false),
            "resume" => resume::command(&Shared::for_roles(std::iter::empty()))
                .name("resume")
                .no_binary_name(false),
            _ => command.clone(),
        };
        let shown: Vec<Command> = Cli::command()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(in_full)
            .collect();
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Command::new("loopcraft")
                .version(env!("CARGO_PKG_VERSION"))
                .subcommands(shown),
            "loopcraft",
            &mut script,
        );
        view::out(String::from_utf8_lossy(&script).trim_end());
        Ok(Exit::Done)
    }
}
