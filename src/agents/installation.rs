//! Checking whether an agent CLI is installed and logged in.

use super::registry::{AgentCli, StoredLogin};
use crate::config::{AgentSpec, Provider};
use crate::process::{ProcessEnd, ProcessResult};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;

/// Returns whether the agent's CLI is on PATH. A command always counts as installed.
pub fn is_installed(spec: &AgentSpec) -> bool {
    spec.provider()
        .is_none_or(|provider| files::is_on_path(provider.name()))
}

/// Returns the most preferred CLI that is on PATH. A run uses it when no agent is configured.
pub fn first_installed() -> Option<Provider> {
    let mut providers = Provider::all().into_iter();
    providers.find(|provider| files::is_on_path(provider.name()))
}

/// Returns the shell command that installs the CLI.
pub fn install_command(provider: Provider) -> &'static str {
    AgentCli::of(provider).install_command
}

/// Returns the error for a run that needs an agent when [`first_installed`] finds none.
pub fn no_agent_installed() -> Error {
    let names = Provider::list("and");
    let install = install_command(Provider::preferred());
    let message = format!("no agent is installed: none of {names} is on PATH");
    let hint = format!(
        "Install one ({install}), or name any other with --worker 'acp:COMMAND' or 'cmd:COMMAND'."
    );
    Error::new(ErrorKind::MissingProgram, message).hint(hint)
}

/// Checks that the CLI runs and has a login, and describes its version and the kind of login.
///
/// No model is called, so this cannot show that the login will be accepted. `run` runs a command
/// line, and returns `None` if it could not be started.
pub fn check_login(
    provider: Provider,
    run: &dyn Fn(&[&str]) -> Option<ProcessResult>,
) -> Result<String> {
    let cli = AgentCli::of(provider);
    let output_of = |arguments: &[&str]| {
        let process = run(&[&[provider.name()], arguments].concat())?;
        (process.end == ProcessEnd::Exited(0)).then_some(process.output)
    };
    let Some(printed) = output_of(&["--version"]) else {
        let message = format!("`{provider} --version` fails");
        return Err(Error::new(ErrorKind::AgentSetup, message).hint(cli.install_command));
    };
    let version = find_version(&printed).unwrap_or("installed");

    if let Some(variable) = cli.login_variables.iter().find(|name| is_set(name)) {
        return Ok(format!("{version}, with {variable}"));
    }
    let find = |stored: &StoredLogin| match stored {
        StoredLogin::StatusCommand(arguments) => output_of(arguments).map(|_| "logged in".into()),
        StoredLogin::InFolder(describe) => describe(&(cli.files.folder)()?),
        StoredLogin::Unknown => Some("login not checked; --live checks it".into()),
    };
    let Some(login) = cli.stored_logins.iter().find_map(find) else {
        let message = format!("{version}, and no login was found");
        return Err(Error::new(ErrorKind::AgentSetup, message).hint(cli.login_hint));
    };
    Ok(format!("{version}, {login}"))
}

fn find_version(printed: &str) -> Option<&str> {
    printed
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
}

pub(super) fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}
