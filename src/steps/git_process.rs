//! Runs the git commands that may hang, as processes of the step and under its time-outs.

use std::ffi::OsString;

use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use crate::git::GitConfig;
use crate::process::{BoundedBuffer, LaunchSpec, ProcessEnd, crash};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, TreeId};
use crate::workspace::OBJECT_TRIES;

/// The length of a SHA-1 commit id. A SHA-256 id is longer.
const MIN_COMMIT_ID_LENGTH: usize = 40;

/// Describes a git process that runs at the top of the work tree, outside any sandbox.
pub fn git_launch_spec(context: &mut StepContext, arguments: Vec<OsString>) -> Result<LaunchSpec> {
    let folder = context.workspace()?.top().to_owned();
    let mut argv = vec!["git".into()];
    argv.extend(arguments);
    Ok(LaunchSpec {
        folder,
        confinement: None,
        ..context.launch_spec(argv)
    })
}

/// Makes a commit object with the message in the step's `message` file, and moves no branch.
///
/// The commit is signed if git is set up to sign, and the program that signs may hang.
pub fn create_commit(
    context: &mut StepContext,
    git_config: &GitConfig,
    parents: &[&CommitId],
    tree: &TreeId,
    author_env: Vec<(String, OsString)>,
) -> OrHalt<CommitId> {
    let is_signed = must_sign(context, git_config)?;
    let signing = if is_signed {
        "--gpg-sign"
    } else {
        "--no-gpg-sign"
    };
    // The message is in UTF-8, and git would label it with any encoding that the config names.
    let encoding = "i18n.commitEncoding=UTF-8";
    let mut arguments = vec!["-c", encoding, "commit-tree", signing];
    for parent in parents {
        arguments.extend(["-p", parent]);
    }
    arguments.extend([tree, "-F"]);
    let mut arguments: Vec<OsString> = arguments.into_iter().map(OsString::from).collect();
    arguments.push(context.step_file("message").into());
    let mut launch = git_launch_spec(context, arguments)?;
    launch.env.extend(author_env);
    // Writing a commit object changes no file, so the last snapshot stays valid.
    launch.may_change_files = false;

    // A `git gc` that is running may remove the commit before a ref holds it.
    let mut tries = 1;
    loop {
        let commit = run_commit_tree(context, &launch, is_signed)?;
        match context.workspace()?.keep_commit(&commit) {
            Err(_) if tries < OBJECT_TRIES => tries += 1,
            kept => return Ok(kept.map(|()| commit)?),
        }
    }
}

fn run_commit_tree(
    context: &StepContext,
    launch: &LaunchSpec,
    is_signed: bool,
) -> OrHalt<CommitId> {
    let mut stdout = BoundedBuffer::default();
    let finished = context.execute(launch, Some(&mut stdout))?;
    crash::crash_point();
    let commit = CommitId::new(stdout.text().trim());
    if finished.end == ProcessEnd::Exited(0) && commit.len() >= MIN_COMMIT_ID_LENGTH {
        return Ok(commit);
    }
    let message = format!("git could not make the commit: {}", finished.output);
    let hint = if is_signed {
        "Commits here must be signed; see that signing works without a prompt."
    } else {
        "See that `git commit` works here."
    };
    Err(Halt::Pause(Error::new(ErrorKind::Git, message).hint(hint)))
}

fn must_sign(context: &mut StepContext, git_config: &GitConfig) -> Result<bool> {
    if !git_config.iter().any(|(key, _)| key == "commit.gpgsign") {
        return Ok(false);
    }
    // Git accepts many spellings of a boolean, so it is asked to read this one.
    let git = context.workspace()?.git();
    let value = git.run(&["config", "--type=bool", "--default=false", "commit.gpgsign"])?;
    Ok(value == "true")
}
