//! The commands for a project that has a `package.json` or is a pnpm workspace.

use super::commands::EcosystemCommands;
use crate::cli::gate_commands::ProjectFolder;
use crate::util::json::Json;

/// The scripts that become gates. Of each group, the first one that exists is taken.
const SCRIPTS: [&[&str]; 3] = [
    &["lint"],
    &["typecheck", "type-check"],
    &["test", "test:ci", "test:unit"],
];

/// The package manager that a lock file belongs to.
struct PackageManager {
    /// The program that runs a script.
    runner: &'static str,
    /// The command that installs exactly what the lock file lists.
    install: &'static str,
}

pub(super) fn node(folder: ProjectFolder) -> Option<EcosystemCommands> {
    let is_pnpm_workspace = folder.has("pnpm-workspace.yaml");
    let package = match folder.read_json("package.json") {
        Some(package) => package,
        None if is_pnpm_workspace => Json::Null,
        None => return None,
    };
    let manager = node_package_manager(folder);
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let runner = match &manager {
        Some(manager) => manager.runner,
        None if declared.starts_with("pnpm") || is_pnpm_workspace => "pnpm",
        None if declared.starts_with("yarn") => "yarn",
        None if declared.starts_with("bun") => "bun",
        None => "npm",
    };
    let mut members = Vec::new();
    if is_pnpm_workspace || !package["workspaces"].is_null() {
        for path in folder.inner_packages() {
            members.extend(ProjectFolder(&path).read_json("package.json"));
        }
    }

    let mut gates = Vec::new();
    for names in SCRIPTS {
        let is_in_member = |name: &&&str| members.iter().any(|member| has_script(member, name));
        if let Some(name) = names.iter().find(|name| has_script(&package, name)) {
            gates.push(script_command(runner, name));
        } else if let Some(name) = names.iter().find(is_in_member) {
            gates.extend(workspace_command(runner, name));
        }
    }
    let setup = manager.map(|manager| manager.install);
    Some(EcosystemCommands::new(gates, setup))
}

fn has_script(package: &Json, name: &str) -> bool {
    // `npm init` writes a test script that only prints this text and fails.
    let body = package["scripts"][name].as_str();
    body.is_some_and(|body| !body.contains("no test specified"))
}

fn script_command(runner: &str, name: &str) -> String {
    // `bun test` would start bun's own test runner, and not the script.
    if name == "test" && runner != "bun" {
        format!("{runner} test")
    } else {
        format!("{runner} run {name}")
    }
}

/// Returns the command that runs a script in each package that has it, if the runner has one.
fn workspace_command(runner: &str, name: &str) -> Option<String> {
    match runner {
        "pnpm" => Some(format!("pnpm -r run {name}")),
        "npm" => Some(format!("npm run {name} --workspaces --if-present")),
        _ => None,
    }
}

fn node_package_manager(folder: ProjectFolder) -> Option<PackageManager> {
    let manager = |runner, install| Some(PackageManager { runner, install });
    if folder.has("pnpm-lock.yaml") {
        manager("pnpm", "pnpm install --frozen-lockfile")
    } else if folder.has("yarn.lock") && folder.has(".yarnrc.yml") {
        manager("yarn", "yarn install --immutable")
    } else if folder.has("yarn.lock") {
        manager("yarn", "yarn install --frozen-lockfile")
    } else if folder.has("bun.lock") || folder.has("bun.lockb") {
        manager("bun", "bun install --frozen-lockfile")
    } else if folder.has("package-lock.json") && folder.is_ignored("package-lock.json") {
        // A worktree will not have the file, and `npm ci` needs it.
        manager("npm", "npm install")
    } else if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") {
        manager("npm", "npm ci")
    } else {
        None
    }
}
