//! Where a Python project's tools are installed, and so how they are called and set up.

use super::commands::quoted;
use crate::cli::gate_commands::ProjectFolder;
use crate::util::json::{self, Json};

pub(super) const REQUIREMENTS_FILES: [&str; 6] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];
/// The tools that the proposed gates call.
const GATE_TOOLS: [&str; 3] = ["pytest", "ruff", "mypy"];
/// The other programs that belong to a project's environment, when a CI file calls them.
const OTHER_TOOLS: [&str; 7] = [
    "python", "coverage", "flake8", "pylint", "black", "isort", "pyright",
];
/// Of the extras or groups that have a tool, one with such a name is preferred.
const USUAL_NAMES: [&str; 6] = ["test", "tests", "testing", "lint", "typing", "dev"];
/// A group may include another one. This many such steps are followed.
const MAX_GROUP_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    /// A plain virtual environment, in the folder of this name.
    Venv(&'static str),
    System,
}

/// The Python environment of one folder.
pub(in crate::cli::init) struct PythonEnvironment<'a> {
    folder: ProjectFolder<'a>,
    manager: Manager,
    pyproject: Json,
}

impl<'a> PythonEnvironment<'a> {
    pub fn of(folder: ProjectFolder<'a>) -> Self {
        let lock_files = [
            ("uv.lock", Manager::Uv),
            ("poetry.lock", Manager::Poetry),
            ("pdm.lock", Manager::Pdm),
            ("Pipfile.lock", Manager::Pipenv),
        ];
        let locked = lock_files.iter().find(|(name, _)| folder.has(name));
        let venv = [".venv", "venv", "env"]
            .into_iter()
            .find(|name| folder.has(&format!("{name}/pyvenv.cfg")));
        let manager = locked.map(|(_, it)| *it).or(venv.map(Manager::Venv));
        Self {
            folder,
            manager: manager.unwrap_or(Manager::System),
            pyproject: folder.read_toml("pyproject.toml").unwrap_or_default(),
        }
    }

    /// Returns the command that prints the path of the environment, if the manager finds it by the
    /// path of the project. A copy of the project has to be told that path.
    pub fn path_query(&self) -> Option<&'static str> {
        match self.manager {
            Manager::Poetry => Some("poetry env info --path"),
            Manager::Pipenv => Some("pipenv --venv"),
            _ => None,
        }
    }

    /// Makes a command use this environment, if it calls a Python tool by its bare name.
    pub fn adapt(&self, command: &str) -> String {
        let word = command.split(' ').next().unwrap_or_default();
        let program = if word == "python3" { "python" } else { word };
        let mut arguments = command[word.len()..].to_owned();
        if command.contains("ruff check") && !command.contains("--no-fix") && self.ruff_fixes() {
            arguments += " --no-fix";
        }
        if !GATE_TOOLS.contains(&program) && !OTHER_TOOLS.contains(&program) {
            return format!("{word}{arguments}");
        }
        let start = match self.manager {
            Manager::Uv => format!("uv run{} {program}", self.uv_options()),
            Manager::Poetry => format!("poetry run {program}"),
            Manager::Pdm => format!("pdm run {program}"),
            Manager::Pipenv => format!("pipenv run {program}"),
            Manager::Venv(venv) if program == "python" || self.is_in_venv(venv, program) => {
                format!("{venv}/bin/{program}")
            }
            // The system's pytest would not find the packages of the environment.
            Manager::Venv(venv) if program == "pytest" => format!("{venv}/bin/python -m pytest"),
            _ if program == "python" => "python3".to_owned(),
            _ => program.to_owned(),
        };
        start + &arguments
    }

    pub fn setup_command(&self) -> Option<String> {
        let extras = self.extras_for(&GATE_TOOLS);
        Some(match self.manager {
            Manager::Uv => format!("uv sync --frozen{}", self.uv_options()),
            Manager::Poetry => format!("poetry install{}", options("--extras", &extras)),
            Manager::Pdm => format!("pdm sync{}", options("--group", &extras)),
            Manager::Pipenv => "pipenv sync --dev".to_owned(),
            Manager::Venv(venv) => self.venv_setup_command(venv, &extras),
            Manager::System => return None,
        })
    }

    fn venv_setup_command(&self, venv: &str, extras: &[&str]) -> String {
        let files = REQUIREMENTS_FILES.iter().filter(|it| self.folder.has(it));
        let mut packages: Vec<String> = files.map(|file| format!("-r {file}")).collect();
        if self.folder.has("setup.py") || !self.pyproject["project"].is_null() {
            packages.push(match extras {
                [] => "-e .".to_owned(),
                _ => format!("-e {}", quoted(&format!(".[{}]", extras.join(",")))),
            });
        }
        let tools = GATE_TOOLS.iter().filter(|tool| self.is_in_venv(venv, tool));
        packages.extend(tools.map(ToString::to_string));
        let mut command = format!("python3 -m venv {venv}");
        if !packages.is_empty() {
            command += &format!(" && {venv}/bin/pip install {}", packages.join(" "));
        }
        command
    }

    fn is_in_venv(&self, venv: &str, program: &str) -> bool {
        self.folder.has(&format!("{venv}/bin/{program}"))
    }

    /// Returns whether ruff's settings make a plain `ruff check` rewrite files.
    fn ruff_fixes(&self) -> bool {
        let names = ["ruff.toml", ".ruff.toml"];
        let own_file = names.iter().find_map(|name| self.folder.read_toml(name));
        own_file.as_ref().unwrap_or(&self.pyproject["tool"]["ruff"])["fix"] == true
    }

    /// Returns the options that add the groups and extras in which the gates' tools are.
    fn uv_options(&self) -> String {
        let settings = &self.pyproject["tool"]["uv"];
        let default_groups = match &settings["default-groups"] {
            Json::Null => vec!["dev".to_owned()],
            all if all == "all" => names_of(self.groups()).map(str::to_owned).collect(),
            listed => json::to_texts(listed),
        };
        let mut groups: Vec<&str> = Vec::new();
        let mut left_for_extras = Vec::new();
        for tool in GATE_TOOLS {
            let is_in = |name: &str| self.lists(&self.groups()[name], tool, 0);
            let is_installed = self.lists(&settings["dev-dependencies"], tool, 0)
                || default_groups.iter().any(|name| is_in(name))
                || groups.iter().any(|name| is_in(name));
            match self.best_list_with(self.groups(), tool) {
                _ if is_installed => {}
                Some(group) => groups.push(group),
                None => left_for_extras.push(tool),
            }
        }
        options("--group", &groups) + &options("--extra", &self.extras_for(&left_for_extras))
    }

    /// Returns the extras that have to be installed to get those of `tools` that any extra has.
    fn extras_for(&self, tools: &[&str]) -> Vec<&str> {
        let all = &self.pyproject["project"]["optional-dependencies"];
        let mut extras: Vec<&str> = Vec::new();
        for tool in tools {
            if !extras.iter().any(|name| self.lists(&all[name], tool, 0)) {
                extras.extend(self.best_list_with(all, tool));
            }
        }
        extras
    }

    fn groups(&self) -> &Json {
        &self.pyproject["dependency-groups"]
    }

    /// Returns the name of the extra or the group among `lists` that is best for getting `tool`.
    fn best_list_with<'j>(&self, lists: &'j Json, tool: &str) -> Option<&'j str> {
        let rank = |name: &&str| USUAL_NAMES.iter().take_while(|it| *it != name).count();
        let with_tool = names_of(lists).filter(|name| self.lists(&lists[name], tool, 0));
        with_tool.min_by_key(rank)
    }

    /// Returns whether a list of requirements has `tool`, or a plugin of pytest that brings it.
    fn lists(&self, requirements: &Json, tool: &str, depth: usize) -> bool {
        let mut entries = requirements.as_array().into_iter().flatten();
        entries.any(
            |entry| match (entry.as_str(), entry["include-group"].as_str()) {
                (Some(requirement), _) => {
                    let mut parts = requirement.split(|c: char| !c.is_alphanumeric() && c != '-');
                    let name = parts.next().unwrap_or_default().to_lowercase();
                    name == tool || tool == "pytest" && name.starts_with("pytest-")
                }
                (_, Some(group)) if depth < MAX_GROUP_DEPTH => {
                    self.lists(&self.groups()[group], tool, depth + 1)
                }
                _ => false,
            },
        )
    }
}

fn names_of(table: &Json) -> impl Iterator<Item = &str> {
    let entries = table.as_object().into_iter().flatten();
    entries.map(|(name, _)| name.as_str())
}

/// Returns the option once for each value, with a space before each.
fn options(option: &str, values: &[&str]) -> String {
    let words = values.iter().map(|it| format!(" {option} {}", quoted(it)));
    words.collect()
}
