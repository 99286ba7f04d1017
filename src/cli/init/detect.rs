//! Proposing a project's gates and its worktree set-up from its build files.

use std::path::Path;

use crate::util::{files, json};

/// The number of Python files that are read to find out which test framework they use.
const MAX_PYTHON_FILES: usize = 50;

/// The commands that `init` proposes for the config.
#[derive(Default)]
pub(super) struct ProposedCommands {
    pub gates: Vec<String>,
    /// The commands that make a fresh worktree usable.
    pub setup: Vec<&'static str>,
}

impl ProposedCommands {
    fn new(gates: Vec<String>, setup: Option<&'static str>) -> Self {
        Self {
            gates,
            setup: Vec::from_iter(setup),
        }
    }
}

/// Returns the commands for the project in `root`, or `None` if it has no known build file.
pub(super) fn propose_commands(root: &Path) -> Option<ProposedCommands> {
    let folder = ProjectFolder(root);
    let mut proposal: Option<ProposedCommands> = None;
    // Each of these returns `None` if the folder is not a project of its ecosystem.
    for detect in [cargo, node, python, go, java, dotnet] {
        if let Some(found) = detect(&folder) {
            let proposal = proposal.get_or_insert_default();
            proposal.gates.extend(found.gates);
            proposal.setup.extend(found.setup);
        }
    }
    // A project's own test recipe is the best gate, and it usually runs the tools' commands itself.
    if let Some(gates) = RECIPE_TOOLS.iter().find_map(|tool| tool.gates(&folder)) {
        proposal.get_or_insert_default().gates = gates;
    }
    proposal
}

/// A folder in which build files are looked for.
struct ProjectFolder<'a>(&'a Path);

impl ProjectFolder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn first_existing<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Returns the text of a file, or `None` if it cannot be read.
    fn read(&self, name: &str) -> Option<String> {
        let bytes = std::fs::read(self.0.join(name)).ok()?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Some(text.into_owned())
    }

    fn file_contains(&self, name: &str, needle: &str) -> bool {
        self.read(name).is_some_and(|text| text.contains(needle))
    }

    fn names_with_extension(&self, extensions: &[&str]) -> Vec<String> {
        files::list_folder(self.0)
            .into_iter()
            .filter(|path| extensions.iter().any(|wanted| has_extension(path, wanted)))
            .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
            .collect()
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|found| found == wanted)
}

/// A program that runs the named recipes in a file.
struct RecipeTool {
    program: &'static str,
    file_names: &'static [&'static str],
    /// How many of the words before a rule's colon are names. In `just`, the rest are parameters.
    max_names_per_rule: usize,
}

const RECIPE_TOOLS: [RecipeTool; 2] = [
    RecipeTool {
        program: "just",
        file_names: &["justfile", "Justfile", ".justfile"],
        max_names_per_rule: 1,
    },
    RecipeTool {
        program: "make",
        file_names: &["GNUmakefile", "makefile", "Makefile"],
        max_names_per_rule: usize::MAX,
    },
];

impl RecipeTool {
    /// Returns the commands for the lint and test recipes, or `None` if there is no test recipe.
    fn gates(&self, folder: &ProjectFolder) -> Option<Vec<String>> {
        let text = folder.read(folder.first_existing(self.file_names)?)?;
        let recipes = self.recipe_names(&text);
        let test = ["test", "check"]
            .into_iter()
            .find(|name| recipes.contains(name))?;
        let mut gates = Vec::new();
        if recipes.contains(&"lint") {
            gates.push(format!("{} lint", self.program));
        }
        gates.push(format!("{} {test}", self.program));
        Some(gates)
    }

    fn recipe_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        text.lines()
            .filter(|line| !line.starts_with([' ', '\t', '#', '.']))
            .filter_map(|line| line.split_once(':'))
            // A `:=` sets a variable.
            .filter(|(_, rest)| !rest.starts_with('='))
            .flat_map(|(head, _)| {
                let words = head.trim_start_matches('@').split_whitespace();
                words.take(self.max_names_per_rule)
            })
            .collect()
    }
}

fn cargo(folder: &ProjectFolder) -> Option<ProposedCommands> {
    if !folder.has("Cargo.toml") {
        return None;
    }
    let gate = if folder.file_contains("Cargo.toml", "[workspace]") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    let setup = folder.has("Cargo.lock").then_some("cargo fetch");
    Some(ProposedCommands::new(vec![gate.into()], setup))
}

/// The package manager that a lock file belongs to.
struct PackageManager {
    /// The words in front of the name of a script or a module that is to be run.
    runner: &'static str,
    /// The command that installs exactly what the lock file lists.
    install: &'static str,
}

fn node(folder: &ProjectFolder) -> Option<ProposedCommands> {
    let package = json::parse(&folder.read("package.json")?).ok()?;
    let manager = node_package_manager(folder);
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let runner = match &manager {
        Some(manager) => manager.runner,
        None if declared.starts_with("pnpm") => "pnpm",
        None if declared.starts_with("yarn") => "yarn",
        None => "npm",
    };
    let mut gates = Vec::new();
    for script in ["lint", "typecheck", "type-check", "test"] {
        // `npm init` writes a test script that only prints this text and fails.
        let body = package["scripts"][script].as_str();
        if body.is_none_or(|body| body.contains("no test specified")) {
            continue;
        }
        // `bun test` would start bun's own test runner, and not the script.
        if script == "test" && runner != "bun" {
            gates.push(format!("{runner} test"));
        } else {
            gates.push(format!("{runner} run {script}"));
        }
    }
    let setup = manager.map(|manager| manager.install);
    Some(ProposedCommands::new(gates, setup))
}

fn node_package_manager(folder: &ProjectFolder) -> Option<PackageManager> {
    let manager = |runner, install| Some(PackageManager { runner, install });
    if folder.has("pnpm-lock.yaml") {
        manager("pnpm", "pnpm install --frozen-lockfile")
    } else if folder.has("yarn.lock") && folder.has(".yarnrc.yml") {
        manager("yarn", "yarn install --immutable")
    } else if folder.has("yarn.lock") {
        manager("yarn", "yarn install --frozen-lockfile")
    } else if folder.has("bun.lock") {
        manager("bun", "bun install --frozen-lockfile")
    } else if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") {
        manager("npm", "npm ci")
    } else {
        None
    }
}

fn python(folder: &ProjectFolder) -> Option<ProposedCommands> {
    let manifests = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "requirements-dev.txt",
        "pytest.ini",
        "tox.ini",
        "Pipfile",
    ];
    folder.first_existing(&manifests)?;
    let manager = python_package_manager(folder);
    let python = manager.as_ref().map_or("python3", |manager| manager.runner);
    let test_folder = folder.first_existing(&["tests", "test"]);
    let mentions_pytest = manifests
        .iter()
        .any(|name| folder.file_contains(name, "pytest"));
    let gate = if mentions_pytest || !uses_unittest(folder, test_folder.unwrap_or("tests")) {
        format!("{python} -m pytest")
    } else if let Some(tests) = test_folder
        && !folder.has(&format!("{tests}/__init__.py"))
    {
        format!("{python} -m unittest discover -s {tests}")
    } else {
        format!("{python} -m unittest")
    };
    let setup = manager.map(|manager| manager.install);
    Some(ProposedCommands::new(vec![gate], setup))
}

fn python_package_manager(folder: &ProjectFolder) -> Option<PackageManager> {
    let manager = |runner, install| Some(PackageManager { runner, install });
    if folder.has("uv.lock") {
        manager("uv run python", "uv sync --frozen")
    } else if folder.has("poetry.lock") {
        manager("poetry run python", "poetry install")
    } else if folder.has("Pipfile.lock") {
        manager("pipenv run python", "pipenv sync --dev")
    } else {
        None
    }
}

/// Returns whether a Python file in `test_folder`, or at the top of the project, has a `TestCase`.
fn uses_unittest(folder: &ProjectFolder, test_folder: &str) -> bool {
    let top_level = folder.names_with_extension(&["py"]);
    files::walk(&folder.0.join(test_folder))
        .into_iter()
        .chain(top_level.iter().map(|name| folder.0.join(name)))
        .filter(|file| has_extension(file, "py"))
        .take(MAX_PYTHON_FILES)
        .any(|file| files::read_text(&file).is_ok_and(|text| text.contains("TestCase")))
}

fn go(folder: &ProjectFolder) -> Option<ProposedCommands> {
    if !folder.has("go.mod") {
        return None;
    }
    let gates = vec!["go vet ./...".into(), "go test ./...".into()];
    let setup = folder.has("go.sum").then_some("go mod download");
    Some(ProposedCommands::new(gates, setup))
}

fn java(folder: &ProjectFolder) -> Option<ProposedCommands> {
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
    Some(ProposedCommands::new(vec![gate], None))
}

fn dotnet(folder: &ProjectFolder) -> Option<ProposedCommands> {
    let mut projects = folder.names_with_extension(&["sln", "slnx"]);
    projects.extend(folder.names_with_extension(&["csproj", "fsproj"]));
    let gate = match projects.as_slice() {
        [] => return None,
        [_] => "dotnet test".to_owned(),
        // When there are several, `dotnet` has to be told which one to use.
        [first, ..] => format!("dotnet test {}", shlex::try_quote(first).ok()?),
    };
    let setup = folder
        .has("packages.lock.json")
        .then_some("dotnet restore --locked-mode");
    Some(ProposedCommands::new(vec![gate], setup))
}
