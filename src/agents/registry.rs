//! What loopcraft has to know about an agent CLI, and the list of the CLIs that it knows.
//!
//! A CLI's file contains a constant [`AgentCli`] that describes it, and a [`register_cli!`] line for
//! that constant. Unless the CLI speaks the Agent Client Protocol, it also has a [`CliDriver`].

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::reply::AgentReply;
use super::request::AgentRequest;
use crate::config::{AgentConfig, AgentSpec, Provider};
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;

/// Describes one agent CLI.
pub(super) struct AgentCli {
    /// The CLI's name, and its place in the order of preference.
    pub provider: Provider,
    /// The shell command that installs the CLI.
    pub install_command: &'static str,
    /// A sentence that tells the user how to log in.
    pub login_hint: &'static str,
    /// The environment variables that each take the place of a login.
    pub login_variables: &'static [&'static str],
    /// The ways to find a stored login, in the order in which they are tried.
    pub stored_logins: &'static [StoredLogin],
    pub files: CliFiles,
    /// Whether its replies give their cost in dollars, which a cost budget needs.
    pub reports_cost: bool,
    /// Whether loopcraft's plugin can be installed in it, and is then shown by `plugin list`.
    pub supports_plugin: bool,
    pub protocol: CliProtocol,
}

/// How loopcraft talks to a CLI.
pub(super) enum CliProtocol {
    /// It reads the prompt on stdin, and prints events of its own, as one JSON value per line.
    Events {
        /// Says in a few words what an event shows the agent doing. A log does not say which CLI
        /// wrote it, so this also gets the events of other CLIs, and must return `None` for them.
        describe_event: fn(&Json) -> Option<String>,
        /// Creates the driver for one call.
        new_driver: fn() -> Box<dyn CliDriver>,
        /// Returns a sentence for each of the user's settings that a call in this folder overrides
        /// with something wider, or that may keep it from working.
        review_settings: fn(&AgentConfig, &AgentRequest, &LaunchSpec) -> Vec<String>,
    },
    Acp(AcpCli),
}

/// How a CLI is started as an agent of the Agent Client Protocol.
pub(super) struct AcpCli {
    pub arguments: &'static [&'static str],
    /// The flag that chooses its model. Without one, the model is chosen through the protocol.
    pub model_flag: Option<&'static str>,
    /// Keeps the project's instructions and skills away from a judge. If that is not possible, this
    /// is `None`, and a judge starts in an empty folder.
    pub isolate_judge: Option<fn(&mut LaunchSpec)>,
    /// The settings in a project that an isolated judge does not read.
    pub unread_by_judge: &'static [&'static str],
}

/// What a CLI reads and writes for itself, as the sandbox needs to know it.
pub(super) struct CliFiles {
    /// Returns the folder of its state, settings and login.
    pub folder: fn() -> Option<PathBuf>,
    /// The files and folders in there that steer it or make it run commands. A folder ends in `/`.
    pub settings: &'static [&'static str],
    /// Returns the other folders that it writes to. It loads code from them, so in the sandbox its
    /// writes there are thrown away.
    pub disposable_folders: fn() -> Vec<PathBuf>,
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
    /// The function describes the login that it finds in the CLI's folder.
    InFolder(fn(&Path) -> Option<String>),
    /// Only a real call can tell.
    Unknown,
}

/// Drives one call of a CLI. The methods are called in the order in which they are declared.
pub(super) trait CliDriver {
    /// Adds the CLI's arguments and variables to `launch`, which already names the program and has
    /// the prompt as its stdin. The user's own arguments are added afterwards.
    fn prepare(
        &mut self,
        agent: &AgentConfig,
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
