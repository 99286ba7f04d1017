//! The commands for Cargo, Go, Java and .NET projects, and for a project's own recipes.
//!
//! The function of each ecosystem returns `None` if the folder is not such a project.

use super::commands::{EcosystemCommands, quoted};
use crate::cli::gate_commands::{ProjectFolder, RecipeFile};

const RECIPE_NAMES: [&str; 6] = ["lint", "typecheck", "type-check", "mypy", "test", "check"];

/// Returns the commands for the recipes that check the project.
pub(super) fn recipes(folder: ProjectFolder) -> Vec<String> {
    for program in ["just", "make"] {
        let Some(file) = RecipeFile::read(program, folder) else {
            continue;
        };
        let names = RECIPE_NAMES.iter().filter(|name| file.has(name));
        let gates: Vec<String> = names.map(|name| format!("{program} {name}")).collect();
        if !gates.is_empty() {
            return gates;
        }
    }
    Vec::new()
}

pub(super) fn cargo(folder: ProjectFolder) -> Option<EcosystemCommands> {
    if !folder.has("Cargo.toml") {
        return None;
    }
    let gate = if folder.file_contains("Cargo.toml", "[workspace]") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    let setup = folder.has("Cargo.lock").then_some("cargo fetch");
    Some(EcosystemCommands::new(vec![gate.into()], setup))
}

pub(super) fn go(folder: ProjectFolder) -> Option<EcosystemCommands> {
    let modules = match folder.read("go.work") {
        Some(workspace) => modules_of_workspace(&workspace),
        None if folder.has("go.mod") => vec![".".to_owned()],
        None => return None,
    };
    // `./...` stops at the border of a module, so each module of a workspace has to be named.
    let patterns: Vec<String> = modules
        .iter()
        .map(|module| quoted(&format!("{module}/...")))
        .collect();
    let mut gates = Vec::new();
    if !patterns.is_empty() {
        gates.push(format!("go vet {}", patterns.join(" ")));
        gates.push(format!("go test {}", patterns.join(" ")));
    }
    let has_sums = |module: &String| folder.has(&format!("{module}/go.sum"));
    let setup = modules.iter().any(has_sums).then_some("go mod download");
    Some(EcosystemCommands::new(gates, setup))
}

/// Returns the folders that the `use` lines of a `go.work` name, except those outside the project.
fn modules_of_workspace(workspace: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut is_in_block = false;
    for line in workspace.lines() {
        let line = line.split("//").next().unwrap_or_default().trim();
        let entry = match line.strip_prefix("use") {
            _ if is_in_block => line,
            Some(rest) => rest.trim_start(),
            None => continue,
        };
        is_in_block = (is_in_block || entry.starts_with('(')) && !entry.ends_with(')');
        let path = entry.trim_matches(['(', ')', '"', ' ', '\t']);
        match path.trim_start_matches("./").trim_end_matches('/') {
            "" if path.is_empty() => {}
            "" | "." => modules.push(".".to_owned()),
            outside if outside.starts_with("..") || outside.starts_with('/') => {}
            inside => modules.push(format!("./{inside}")),
        }
    }
    modules
}

pub(super) fn java(folder: ProjectFolder) -> Option<EcosystemCommands> {
    let wrapper_or = |wrapper: &str, program: &str| {
        if folder.has(wrapper) {
            format!("./{wrapper}")
        } else {
            program.to_owned()
        }
    };
    let gradle_files = [
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ];
    let gate = if folder.has("pom.xml") {
        format!("{} -B test", wrapper_or("mvnw", "mvn"))
    } else if folder.first_existing(&gradle_files).is_some() {
        format!("{} test", wrapper_or("gradlew", "gradle"))
    } else {
        return None;
    };
    Some(EcosystemCommands::new(vec![gate], None))
}

pub(super) fn dotnet(folder: ProjectFolder) -> Option<EcosystemCommands> {
    let mut projects = folder.names_with_extension(&["sln", "slnx"]);
    projects.extend(folder.names_with_extension(&["csproj", "fsproj"]));
    let gate = match projects.as_slice() {
        [] => return None,
        [_] => "dotnet test".to_owned(),
        // When there are several, `dotnet` has to be told which one to use.
        [first, ..] => format!("dotnet test {}", quoted(first)),
    };
    let setup = folder
        .has("packages.lock.json")
        .then_some("dotnet restore --locked-mode");
    Some(EcosystemCommands::new(vec![gate], setup))
}
