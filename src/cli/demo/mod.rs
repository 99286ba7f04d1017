//! `loopcraft demo` runs the real engine, git and tests, with a shell script in place of the agent.

use std::path::{Path, PathBuf};

use clap::Args;

use super::exit::Exit;
use super::{init, run, ui};
use crate::git::Git;
use crate::language::definition::WorkflowLibrary;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::view;

const TASK: &str = "Reject empty emails at signup";
/// The path and the content of each file in the scratch repository.
const FILES: [(&str, &str); 6] = [
    ("signup.sh", include_str!("signup.sh")),
    ("test.sh", include_str!("test.sh")),
    (".loop/stand-in.sh", include_str!("stand-in.sh")),
    (".loop/rubrics/code.md", include_str!("rubric.md")),
    (".loop/config.json", include_str!("config.json")),
    (".loop/.gitignore", init::GITIGNORE_TEXT),
];
/// The files that `--ui` adds or replaces.
const NIGHT_FILES: [(&str, &str); 9] = [
    (".gitignore", "junit.xml\n"),
    ("test.sh", include_str!("night/test.sh")),
    (
        "tests/welcome.sh",
        "sh signup.sh a@example.com | grep -q welcome\n",
    ),
    ("TODO.md", include_str!("night/TODO.md")),
    (".loop/config.json", include_str!("night/config.json")),
    (".loop/night.sh", include_str!("night/stand-in.sh")),
    (
        ".loop/memory/notes/blank-input.md",
        include_str!("night/blank-input.md"),
    ),
    (
        ".loop/memory/notes/slow-mail.md",
        include_str!("night/slow-mail.md"),
    ),
    (".loop/rubrics/shell.md", include_str!("night/rubric.md")),
];
/// These keep the user's own identity, signing and hooks out of the scratch repository.
const GIT_CONFIG: [(&str, &str); 5] = [
    ("user.name", "loopcraft demo"),
    ("user.email", "demo@example.invalid"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.autocrlf", "false"),
];

#[derive(Args)]
pub struct DemoCommand {
    /// A new or empty folder [default: a temporary one]
    dir: Option<PathBuf>,
    /// End with the run's status as one line of JSON
    #[arg(long)]
    json: bool,
    /// Run a small night of several items, and show it in a browser
    #[arg(long, conflicts_with = "json")]
    ui: bool,
    /// With --ui, only print the address
    #[arg(long, requires = "ui")]
    no_open: bool,
}

impl DemoCommand {
    pub fn execute(self) -> Result<Exit> {
        let folder = empty_folder(self.dir)?;
        let night_files = NIGHT_FILES.into_iter().filter(|_| self.ui);
        for (path, content) in FILES.into_iter().chain(night_files) {
            files::write(&folder.join(path), content)?;
        }
        let folder = folder.canonicalize().cannot("read", &folder)?;
        let git = create_repository(&folder)?;

        view::eprint(format!("A scratch repository is in {}.", folder.display()));
        view::eprint(
            "The engine, git and the tests are real. \
             The agent is a scripted stand-in (.loop/stand-in.sh), not a model.",
        );
        if self.ui {
            return show_night(&folder, !self.no_open);
        }
        view::eprint(format!("\n$ loopcraft run task \"{TASK}\""));
        let mut words = vec![TASK.to_owned()];
        if self.json {
            words.push("--json".into());
        }
        let project = Project::around(&folder)?;
        let exit = run::run_workflow(
            project,
            &WorkflowLibrary::for_project(&folder),
            "builtin:task.yaml",
            words,
        )?;
        if !self.json && exit == Exit::Done {
            print_commit_and_next_step(&git, &folder)?;
        }
        Ok(exit)
    }
}

/// Starts a backlog run in the background, and serves its pages.
fn show_night(folder: &Path, opens_browser: bool) -> Result<Exit> {
    view::eprint("\n$ loopcraft run backlog 9 --parallel 2 --detach");
    let words = ["9", "--parallel", "2", "--detach"].map(str::to_owned);
    let library = WorkflowLibrary::for_project(folder);
    let exit = run::run_workflow(
        Project::around(folder)?,
        &library,
        "builtin:backlog.yaml",
        words.into(),
    )?;
    if exit != Exit::Done {
        return Ok(exit);
    }
    view::eprint("\n$ loopcraft ui");
    ui::serve(Project::around(folder)?, None, opens_browser)
}

/// Returns the folder that the user named, which must be empty, or else a new temporary one.
fn empty_folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let Some(folder) = named else {
        let temporary = tempfile::Builder::new().prefix("loopcraft-demo-").tempdir();
        return Ok(temporary.cannot("create", "a temporary folder")?.keep());
    };
    if !files::list_folder(&folder).is_empty() {
        let message = format!("{} is not empty", folder.display());
        return Err(Error::new(ErrorKind::Usage, message).hint("Name a new folder, or none."));
    }
    Ok(folder)
}

fn create_repository(folder: &Path) -> Result<Git> {
    let git = Git::at(folder);
    git.run_mutation(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
    for (key, value) in GIT_CONFIG {
        git.run_mutation(&["config", key, value])?;
    }
    git.run_mutation(&["add", "--all", "--force"])?;
    git.run_mutation(&["commit", "--quiet", "--message", "Add signup"])?;
    Ok(git)
}

fn print_commit_and_next_step(git: &Git, folder: &Path) -> Result<()> {
    let commit = git.run(&["show", "--stat", "--no-color", "--no-show-signature"])?;
    view::print(format!("\n$ git show --stat\n{commit}"));
    let folder = folder.to_string_lossy();
    let quoted_folder = shlex::try_quote(&folder).unwrap_or_default();
    view::print(format!(
        "\nThe agent was a scripted stand-in. To see each prompt and verdict:\n  \
         cd {quoted_folder} && loopcraft report"
    ));
    Ok(())
}
