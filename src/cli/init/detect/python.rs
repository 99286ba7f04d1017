//! The commands for a Python project.

use super::commands::EcosystemCommands;
use super::python_environment::{PythonEnvironment, REQUIREMENTS_FILES};
use crate::cli::gate_commands::ProjectFolder;
use crate::util::files;

const MANIFESTS: [&str; 7] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "Pipfile",
    "manage.py",
];
/// The number of Python files that are read to find out which test framework they use.
const MAX_PYTHON_FILES: usize = 50;

pub(super) fn python(folder: ProjectFolder) -> Option<EcosystemCommands> {
    let manifests = [&MANIFESTS[..], &REQUIREMENTS_FILES].concat();
    folder.first_existing(&manifests)?;
    let mut commands = Vec::new();
    let pyproject = folder.read_toml("pyproject.toml").unwrap_or_default();
    let has_ruff_file = folder.has("ruff.toml") || folder.has(".ruff.toml");
    if has_ruff_file || !pyproject["tool"]["ruff"].is_null() {
        commands.push("ruff check .".to_owned());
    }
    commands.extend(mypy_command(folder));
    commands.push(test_command(folder, &manifests));

    let environment = PythonEnvironment::of(folder);
    Some(EcosystemCommands {
        gates: commands.iter().map(|it| environment.adapt(it)).collect(),
        setup: environment.setup_command(),
    })
}

/// Returns the call of mypy, if the project has settings for it.
fn mypy_command(folder: ProjectFolder) -> Option<String> {
    let settings = ["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"]
        .iter()
        .find_map(|name| {
            let text = folder.read(name)?;
            let (_, rest) = text
                .split_once("[mypy]")
                .or_else(|| text.split_once("[tool.mypy]"))?;
            Some(rest.split("\n[").next()?.to_owned())
        })?;
    let mut keys = settings.lines().flat_map(|line| line.split('=').next());
    let command = if keys.any(|key| matches!(key.trim(), "files" | "packages" | "modules")) {
        "mypy"
    } else if folder.has("src") {
        "mypy src"
    } else {
        "mypy ."
    };
    Some(command.to_owned())
}

fn test_command(folder: ProjectFolder, manifests: &[&str]) -> String {
    let mentions = |word| {
        manifests
            .iter()
            .any(|name| folder.file_contains(name, word))
    };
    // pytest cannot set Django up without its plugin.
    if folder.file_contains("manage.py", "django") && !mentions("pytest-django") {
        return "python manage.py test".to_owned();
    }
    let test_folder = folder.first_existing(&["tests", "test"]);
    if mentions("pytest") || !uses_unittest(folder, test_folder.unwrap_or("tests")) {
        "python -m pytest".to_owned()
    } else if let Some(tests) = test_folder
        && !folder.has(&format!("{tests}/__init__.py"))
    {
        format!("python -m unittest discover -s {tests}")
    } else {
        "python -m unittest".to_owned()
    }
}

/// Returns whether a Python file in `test_folder`, or at the top of the project, has a `TestCase`.
fn uses_unittest(folder: ProjectFolder, test_folder: &str) -> bool {
    let top_level = folder.names_with_extension(&["py"]);
    files::walk(&folder.0.join(test_folder))
        .into_iter()
        .chain(top_level.iter().map(|name| folder.0.join(name)))
        .filter(|file| file.extension().is_some_and(|extension| extension == "py"))
        .take(MAX_PYTHON_FILES)
        .any(|file| files::read_text(&file).is_ok_and(|text| text.contains("TestCase")))
}
