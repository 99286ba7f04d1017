//! What loopcraft has to know about an agent CLI, and the list of the CLIs that it knows.
//!
//! A CLI's file contains three things: a constant [`AgentCli`] that describes it, a
//! [`register_cli!`] line for that constant, and a type that implements [`CliDriver`].

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::reply::AgentReply;
use super::request::AgentRequest;
use crate::config::{AgentSpec, Provider};
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;

/// Describes one agent CLI. The CLI must print its events on stdout, as one JSON value per line.
pub(super) struct AgentCli {
    /// The CLI's name, and its place in the order of preference.
    pub provider: Provider,
    /// The shell command that installs the CLI.
    pub install_command: &'static str,
    /// A sentence that tells the user how to log in.
    pub login_hint: &'static str,
    /// The environment variables that each take the place of a login.
    pub login_variables: &'static [&'static str],
    pub stored_login: StoredLogin,
    pub files: CliFiles,
    /// Whether its replies give their cost in dollars, which a cost budget needs.
    pub reports_cost: bool,
    /// Whether loopcraft's plugin can be installed in it, and is then shown by `plugin list`.
    pub supports_plugin: bool,
    /// Says in a few words what an event shows the agent doing. A log does not say which CLI wrote
    /// it, so this also gets the events of other CLIs, and must return `None` for them.
    pub describe_event: fn(&Json) -> Option<String>,
    /// Creates the driver for one call.
    pub new_driver: fn() -> Box<dyn CliDriver>,
}

/// What a CLI reads and writes for itself, as the sandbox needs to know it.
pub(super) struct CliFiles {
    /// Returns the folder of its state, settings and login.
    pub folder: fn() -> Option<PathBuf>,
    /// The files and folders in there that steer it or make it run commands. A folder ends in `/`.
    pub settings: &'static [&'static str],
    /// The files in there that hold its login.
    pub logins: &'static [&'static str],
    /// The files in a project that make it run commands.
    pub project_settings: &'static [&'static str],
    /// The variables that it logs in with. `*` stands for the rest of a name.
    pub variables: &'static [&'static str],
}

/// How `loopcraft doctor` finds out whether a CLI has stored a login.
pub(super) enum StoredLogin {
    /// The CLI exits 0 when it is run with these arguments.
    StatusCommand(&'static [&'static str]),
    /// One of these files exists in the user's home folder.
    HomeFiles(&'static [&'static str]),
}

/// Drives one call of a CLI. The methods are called in the order in which they are declared.
pub(super) trait CliDriver {
    /// Adds the CLI's arguments and variables to `launch`, which already names the program and has
    /// the prompt as its stdin. The user's own arguments are added afterwards.
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()>;

    /// Takes each event that the CLI prints. Returning `Break` ends the CLI.
    fn read_event(&mut self, event: Json) -> ControlFlow<()>;

    /// Builds the reply after the CLI has ended. No CLI's exit code is enough to tell whether the
    /// call worked, so the driver decides that from the events.
    fn into_reply(self: Box<Self>, process: &ProcessResult) -> AgentReply;
}

inventory::collect!(AgentCli);

/// Registers a constant [`AgentCli`], both here and as a [`Provider`] that a config may name.
macro_rules! register_cli {
    ($cli:ident) => {
        inventory::submit!($cli);
        inventory::submit!($cli.provider);
    };
}
pub(super) use register_cli;

impl AgentCli {
    pub fn of(provider: Provider) -> &'static Self {
        inventory::iter::<Self>()
            .find(|cli| cli.provider == provider)
            .expect("`register_cli!` registers each provider together with its CLI")
    }

    /// Returns every CLI, in order of preference.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Provider::all().into_iter().map(Self::of)
    }
}

/// Returns whether the agent's replies give their cost in dollars.
pub fn reports_cost(spec: &AgentSpec) -> bool {
    spec.provider()
        .is_some_and(|provider| AgentCli::of(provider).reports_cost)
}

/// Returns whether loopcraft's plugin can be installed in this CLI.
pub fn supports_plugin(provider: Provider) -> bool {
    AgentCli::of(provider).supports_plugin
}
