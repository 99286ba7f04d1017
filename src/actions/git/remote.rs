//! Runs git commands that reach the project's remote.

use crate::actions::result::{ActionFailure, OrFail};
use crate::git::Git;
use crate::language::definition::Outcome;
use crate::process::BoundedBuffer;
use crate::steps::StepContext;
use crate::steps::command::command_result;
use crate::steps::git_process::git_launch_spec;
use crate::util::error::Result;
use crate::util::text;

/// The names that a default branch usually has.
pub const USUAL_DEFAULT_BRANCHES: [&str; 2] = ["main", "master"];

/// The remote that the `git.*` actions use.
pub struct GitRemote {
    pub name: String,
}

impl GitRemote {
    /// Returns `origin`, or else the first remote there is.
    pub fn find(git: &Git) -> Result<Option<Self>> {
        let names = git.run(&["remote"])?;
        let origin = names.lines().find(|name| *name == "origin");
        let name = origin.or(names.lines().next());
        Ok(name.map(|name| Self { name: name.into() }))
    }

    /// Runs `git COMMAND -- REMOTE REFS`, and returns its stdout. It runs under the step's
    /// time-outs, because a network may hang.
    pub fn run(
        &self,
        context: &mut StepContext,
        command: &[&str],
        refs: &[&str],
    ) -> OrFail<String> {
        let no_mirror = format!("remote.{}.mirror=false", self.name);
        let arguments = [&["-c", &no_mirror], command, &["--", &self.name], refs].concat();
        let mut launch = git_launch_spec(context, arguments.into_iter().map(Into::into).collect())?;
        launch.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        let mut stdout = BoundedBuffer::default();
        let finished = context.execute(&launch, Some(&mut stdout))?;
        let result = command_result(&format!("git {}", command[0]), finished)?;
        if result.outcome != Outcome::Ok {
            let reason = text::paragraphs([result.reason.as_str(), &result.output]);
            return Err(ActionFailure::Fail(reason));
        }
        Ok(stdout.text())
    }

    /// Asks the remote which branch its HEAD points to.
    pub fn default_branch(&self, context: &mut StepContext) -> OrFail<Option<String>> {
        let listing = self.run(context, &["ls-remote", "--symref"], &["HEAD"])?;
        let branch = listing.lines().find_map(|line| {
            line.strip_prefix("ref: refs/heads/")?
                .strip_suffix("\tHEAD")
        });
        Ok(branch.map(str::to_owned))
    }
}
