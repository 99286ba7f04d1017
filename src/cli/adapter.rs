//! `loopcraft adapter`: the commands of the bundled backlog sources.
//!
//! There is a subcommand for each registered [`Forge`]. It exits 2 when it is called wrongly, and 1
//! when the tracker fails.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};

use super::Exit;
use crate::forges::{self, CreateLabels, Forge, OpenPullRequest};
use crate::util::error::{ErrorKind, Result};
use crate::view;

#[derive(Args)]
pub struct AdapterCommand {
    #[command(subcommand)]
    call: ForgeCall,
    /// Accepted like everywhere else; items are always JSON
    #[arg(long, global = true, hide = true)]
    json: bool,
}

impl AdapterCommand {
    pub fn execute(self) -> Result<Exit> {
        forges::declare_repeatable();
        match self.call.run() {
            Ok(()) => Ok(Exit::Done),
            Err(error) if error.kind == ErrorKind::Usage => Err(error),
            Err(error) => {
                view::print_error(&error);
                Ok(Exit::Failed)
            }
        }
    }
}

/// The parsed words that follow `adapter`.
struct ForgeCall {
    forge: &'static Forge,
    operation: ForgeOperation,
}

enum ForgeOperation {
    List { filter: Option<String> },
    Get { id: String },
    Report,
    OpenPullRequest(OpenPullRequest),
    CreateLabels(CreateLabels),
}

impl ForgeCall {
    fn run(self) -> Result<()> {
        let Self { forge, operation } = self;
        match operation {
            ForgeOperation::List { filter } => {
                let issues = (forge.connect)()?.list(filter.as_deref())?;
                view::print_json(&forges::list_items(issues, &forge.labels));
            }
            ForgeOperation::Get { id } => {
                let tracker = (forge.connect)()?;
                let issue = tracker.get(&tracker.parse_id(&id)?)?;
                view::print_json(&issue.into_item(&forge.labels));
            }
            ForgeOperation::Report => {
                let tracker = (forge.connect)()?;
                forges::report_from_environment(tracker.as_ref(), &forge.labels)?;
            }
            ForgeOperation::OpenPullRequest(open) => {
                view::print(open(&forges::pull_request_from_environment()?)?);
            }
            ForgeOperation::CreateLabels(create) => {
                for name in create()? {
                    view::print(name);
                }
            }
        }
        Ok(())
    }

    fn parse(matches: &ArgMatches) -> Option<Self> {
        let (forge_name, matches) = matches.subcommand()?;
        let forge = Forge::named(forge_name)?;
        let (operation_name, matches) = matches.subcommand()?;
        let value = |name| matches.get_one::<String>(name).cloned();
        let operation = match operation_name {
            "list" => ForgeOperation::List {
                filter: value(forge.list.filter_option),
            },
            "get" => ForgeOperation::Get { id: value("id")? },
            "report" => ForgeOperation::Report,
            "pr" => ForgeOperation::OpenPullRequest(forge.open_pull_request?),
            "labels" => ForgeOperation::CreateLabels(forge.create_labels?),
            _ => return None,
        };
        Some(Self { forge, operation })
    }
}

/// Builds the subcommand `adapter NAME` for one tracker.
fn forge_command(forge: &Forge) -> Command {
    let filter = Arg::new(forge.list.filter_option)
        .long(forge.list.filter_option)
        .value_name(forge.list.filter_option.to_uppercase())
        .help(forge.list.filter_help);
    let id = Arg::new("id").value_name("ID").required(true);
    let mut operations = vec![
        Command::new("list").about(forge.list.about).arg(filter),
        Command::new("get")
            .about("Print one issue, and whether it is ready")
            .arg(id),
        Command::new("report").about("Comment LOOP_EVENT on the issue LOOP_ITEM_ID"),
    ];
    if forge.open_pull_request.is_some() {
        let about = "Open a draft pull request from LOOP_BRANCH to LOOP_BASE, and print its URL";
        operations.push(Command::new("pr").about(about));
    }
    if forge.create_labels.is_some() {
        let about = format!("Create the labels {}", forge.labels.list());
        operations.push(Command::new("labels").about(about));
    }
    Command::new(forge.name)
        .about(forge.about)
        .subcommands(operations)
        .subcommand_required(true)
        .arg_required_else_help(true)
}

// These two traits cannot be derived, because the subcommands come from the registry.

impl Subcommand for ForgeCall {
    fn augment_subcommands(command: Command) -> Command {
        command.subcommands(Forge::all().into_iter().map(forge_command))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Forge::named(name).is_some()
    }
}

impl FromArgMatches for ForgeCall {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Self::parse(matches)
            .ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidSubcommand))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
