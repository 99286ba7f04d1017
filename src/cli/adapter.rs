//! `loopcraft adapter`: the commands of the bundled backlog sources.
//!
//! There is a subcommand for each registered [`Forge`]. It exits 2 when it is called wrongly, and 1
//! when the tracker fails.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};

use super::Exit;
use crate::forges::{self, CodeHost, Forge, PullDetails};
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
    Comments { id: String },
    Report,
    OpenDraft(ConnectHost),
    CreateLabels(ConnectHost),
    ListPulls(ConnectHost),
    GetPull(ConnectHost, String),
    Reply(ConnectHost, String),
}

type ConnectHost = fn() -> Result<Box<dyn CodeHost>>;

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
            ForgeOperation::Comments { id } => {
                let tracker = (forge.connect)()?;
                let id = tracker.parse_id(&id)?;
                view::print_json(&tracker.with_permissions(&id, tracker.comments(&id)?)?);
            }
            ForgeOperation::Report => {
                let tracker = (forge.connect)()?;
                forges::report_from_environment(tracker.as_ref(), &forge.labels)?;
            }
            ForgeOperation::OpenDraft(connect) => {
                view::print(forges::open_draft_from_environment(connect)?);
            }
            ForgeOperation::CreateLabels(connect) => {
                for name in connect()?.create_labels()? {
                    view::print(name);
                }
            }
            ForgeOperation::ListPulls(connect) => view::print_json(&connect()?.open_pulls()?),
            ForgeOperation::GetPull(connect, id) => {
                let host = connect()?;
                let id = host.parse_id(&id)?;
                let pull = host.pull(&id)?;
                view::print_json(&PullDetails {
                    checks: host.checks(&pull)?,
                    comments: host.with_permissions(&id, host.pull_comments(&id)?)?,
                    pull,
                });
            }
            ForgeOperation::Reply(connect, id) => {
                let host = connect()?;
                forges::reply_from_environment(host.as_ref(), &host.parse_id(&id)?)?;
            }
        }
        Ok(())
    }

    fn parse(matches: &ArgMatches) -> Option<Self> {
        let (forge_name, matches) = matches.subcommand()?;
        let forge = Forge::named(forge_name)?;
        let (operation_name, matches) = matches.subcommand()?;
        let value = |name| matches.get_one::<String>(name).cloned();
        let host = forge.code_host.as_ref().map(|host| host.connect);
        let operation = match operation_name {
            "list" => ForgeOperation::List {
                filter: value(forge.list.filter_option),
            },
            "get" => ForgeOperation::Get { id: value("id")? },
            "comments" => ForgeOperation::Comments { id: value("id")? },
            "report" => ForgeOperation::Report,
            "pr" => ForgeOperation::OpenDraft(host?),
            "labels" => ForgeOperation::CreateLabels(host?),
            "pulls" => ForgeOperation::ListPulls(host?),
            "pull" => ForgeOperation::GetPull(host?, value("id")?),
            "reply" => ForgeOperation::Reply(host?, value("id")?),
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
            .arg(&id),
        Command::new("comments")
            .about("Print an issue's comments, and whether each author may write")
            .arg(&id),
        Command::new("report").about("Comment LOOP_EVENT on the issue LOOP_ITEM_ID"),
    ];
    if forge.code_host.is_some() {
        operations.extend([
            Command::new("pr").about(
                "Open a draft pull request from LOOP_BRANCH to LOOP_BASE, and print its URL",
            ),
            Command::new("labels").about(format!("Create the labels {}", forge.labels.list())),
            Command::new("pulls").about("Print the open pull requests"),
            Command::new("pull")
                .about("Print one pull request, with its checks and its comments")
                .arg(&id),
            Command::new("reply")
                .about("Post LOOP_TEXT once on a pull request, in the thread LOOP_THREAD")
                .arg(&id),
        ]);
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
