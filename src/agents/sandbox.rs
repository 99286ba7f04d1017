//! What an agent needs in the sandbox, and what the sandbox keeps from agents and from others.

use std::path::{Path, PathBuf};

use super::registry::AgentCli;
use crate::process::Confinement;
use crate::util::error::{IoContext, Result};
use crate::util::files;

/// Hides every CLI's login, and protects the settings that a project has for each. `project` is the
/// project's root, from the top of the work tree.
pub fn guard_agent_files(confinement: &mut Confinement, project: &Path) {
    for cli in AgentCli::all() {
        for login in login_files(cli) {
            confinement.hide(login);
        }
        for setting in cli.files.project_settings {
            confinement.protect(setting);
            confinement.protect(project.join(setting));
        }
    }
}

/// Lets a CLI start, log in and keep its state. Its settings stay read-only.
pub(super) fn admit_cli(confinement: &mut Confinement, cli: &AgentCli) -> Result<()> {
    for pattern in cli.files.variables {
        confinement.show_variables(pattern);
    }
    guard_installation(confinement, &files::locate_program(cli.provider.name()));
    let Some(folder) = (cli.files.folder)() else {
        return Ok(());
    };
    std::fs::create_dir_all(&folder).cannot("create", &folder)?;
    confinement.allow_writing(&folder);
    for disposable in (cli.files.disposable_folders)() {
        confinement.discard_writes_to(&disposable)?;
    }
    for login in login_files(cli) {
        confinement.show(&login);
    }
    for name in cli.files.settings {
        // Only what exists can be made read-only.
        if !cli.files.logins.contains(name) {
            create_if_missing(&folder, name)?;
        }
        confinement.protect(folder.join(name));
    }
    Ok(())
}

/// Lets an `acp:` or a `cmd:` agent use the keys of the known models, and each known CLI that it names.
pub(super) fn admit_command(confinement: &mut Confinement, script: &str) -> Result<()> {
    let words = shlex::split(script).unwrap_or_default();
    let paths: Vec<&Path> = words.iter().map(Path::new).collect();
    for file in paths
        .iter()
        .filter(|path| path.is_absolute() && path.is_file())
    {
        confinement.keep_visible(file);
    }
    for cli in AgentCli::all() {
        if paths.iter().any(|path| path.ends_with(cli.provider.name())) {
            admit_cli(confinement, cli)?;
        }
        for pattern in cli.files.variables {
            confinement.show_variables(pattern);
        }
    }
    Ok(())
}

fn login_files(cli: &AgentCli) -> Vec<PathBuf> {
    let Some(folder) = (cli.files.folder)() else {
        return Vec::new();
    };
    let logins = cli.files.logins.iter();
    logins.map(|name| folder.join(name)).collect()
}

/// Keeps a CLI's program visible and read-only, even if it is installed in the CLI's own folder.
fn guard_installation(confinement: &mut Confinement, program: &Path) {
    if let Ok(real) = program.canonicalize() {
        // A program that npm installed loads the packages beside it.
        let packages = real.ancestors().filter(|it| it.ends_with("node_modules"));
        let installation = packages.last().unwrap_or(&real);
        confinement.keep_visible(installation);
        if !installation.starts_with(confinement.work_tree()) {
            confinement.protect(installation);
        }
    }
}

/// Creates a settings file or folder that sets nothing. A folder's name ends in `/`.
fn create_if_missing(folder: &Path, name: &str) -> Result<()> {
    let path = folder.join(name.trim_end_matches('/'));
    if path.symlink_metadata().is_ok() {
        Ok(())
    } else if name.ends_with('/') {
        std::fs::create_dir_all(&path).cannot("create", &path)
    } else if name.ends_with(".json") {
        files::write_atomic(&path, "{}\n")
    } else {
        files::write_atomic(&path, "")
    }
}

/// Returns the folder that `variable` names, or else `default` in the home folder.
pub(super) fn folder_from(variable: &str, default: &str) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(std::env::home_dir()?.join(default)),
    }
}
