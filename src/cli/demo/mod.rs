//! `loopcraft demo`: the real engine, git and tests, with a shell script in place of the agent.

use std::path::PathBuf;

use clap::Args;

use super::{Exit, run};
use crate::git::Git;
use crate::language::definition::Library;
use crate::run::Project;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::view;

const TASK: &str = "Reject empty emails at signup";
const FILES: [(&str, &str); 5] = [
    ("signup.sh", include_str!("signup.sh")),
    ("test.sh", include_str!("test.sh")),
    (".loop/stand-in.sh", include_str!("stand-in.sh")),
    (".loop/rubrics/code.md", include_str!("rubric.md")),
    (".loop/config.json", include_str!("config.json")),
];
/// The user's own signing and hooks are not for a scratch repository.
const SETTINGS: [(&str, &str); 5] = [
    ("user.name", "loopcraft demo"),
    ("user.email", "demo@example.invalid"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", ".git/hooks"),
    ("core.autocrlf", "false"),
];

#[derive(Args)]
pub struct Demo {
    /// A new or empty folder [default: a temporary one]
    dir: Option<PathBuf>,
    /// End with the run's status as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Demo {
    pub fn execute(self) -> Result<Exit> {
        let folder = match self.dir {
            Some(dir) if !files::entries(&dir).is_empty() => {
                return Err(Error::untyped(format!("{} is not empty", dir.display()))
                    .hint("Name a new folder, or none."));
            }
            Some(dir) => dir,
            None => tempfile::Builder::new()
                .prefix("loopcraft-demo-")
                .tempdir()
                .cannot("create", "a temporary folder")?
                .keep(),
        };
        for (name, text) in FILES
            .into_iter()
            .chain([(".loop/.gitignore", super::init::IGNORED)])
        {
            files::write(&folder.join(name), text)?;
        }
        let folder = folder.canonicalize().cannot("read", &folder)?;
        let git = Git::at(&folder);
        git.write(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        for (key, value) in SETTINGS {
            git.write(&["config", key, value])?;
        }
        git.write(&["add", "--all", "--force"])?;
        git.write(&["commit", "--quiet", "--message", "Add signup"])?;

        view::err(format!("A scratch repository is in {}.", folder.display()));
        view::err(
            "The engine, git and the tests are real. The agent is a scripted stand-in (.loop/stand-in.sh), not a model.",
        );
        view::err(format!("\n$ loopcraft run task \"{TASK}\""));
        let words = [TASK]
            .into_iter()
            .chain(self.json.then_some("--json"))
            .map(str::to_owned)
            .collect();
        let exit = run::run(
            Project::around(&folder)?,
            &Library::of(&folder),
            "builtin:task.yaml",
            words,
        )?;
        if !self.json && exit == Exit::Done {
            view::out(format!(
                "\n$ git show --stat\n{}",
                git.read(&["show", "--stat", "--no-color", "--no-show-signature"])?
            ));
            let place = folder.to_string_lossy();
            view::out(format!(
                "\nThe agent was a scripted stand-in. To see each prompt and verdict:\n  cd {} && loopcraft report",
                shlex::try_quote(&place).unwrap_or_default()
            ));
        }
        Ok(exit)
    }
}
