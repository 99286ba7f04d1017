//! Runs the repository's git hooks for a `commit` state.

use std::ffi::OsString;
use std::path::PathBuf;

use super::command::{command_result, timeout_reason};
use super::context::StepContext;
use super::git_process::git_launch_spec;
use super::halt::{Halt, OrHalt};
use super::watching::{bind_to_work, run_watched};
use crate::git::GitConfig;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::process::LaunchSpec;
use crate::run::step_data::{CommitPart, RefusedCommitData, StepData};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, text};
use crate::workspace::{StagedCommit, Workspace, WritePolicy};

/// A hook that `git commit` runs. It is displayed as git's name for it.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum CommitHook {
    PreCommit,
    PrepareCommitMsg,
    CommitMsg,
    PostCommit,
}

/// Tells which hooks a repository may have, so that no process is started for the others.
pub struct InstalledHooks {
    folder: PathBuf,
    /// Whether git's config defines hooks. If it does, any hook may exist.
    has_hooks_in_config: bool,
}

impl InstalledHooks {
    pub fn find(workspace: &mut Workspace, git_config: &GitConfig) -> Result<Self> {
        Ok(Self {
            folder: workspace.commits().hooks_folder(git_config)?,
            has_hooks_in_config: git_config.iter().any(|(key, _)| key.starts_with("hook.")),
        })
    }

    pub fn contains(&self, hook: CommitHook) -> bool {
        self.has_hooks_in_config || files::is_executable(&self.folder.join(hook.to_string()))
    }

    /// Returns the hooks that run before a commit is made, in git's order.
    pub fn before_commit(&self) -> Vec<CommitHook> {
        let mut hooks = vec![
            CommitHook::PreCommit,
            CommitHook::PrepareCommitMsg,
            CommitHook::CommitMsg,
        ];
        hooks.retain(|hook| self.contains(*hook));
        hooks
    }
}

/// Runs hooks on a staged commit. They may edit the message in `COMMIT_EDITMSG`.
///
/// Returns the result that ends the step, if a hook refuses the commit or rewrites the work.
pub fn run_before_commit(
    context: &mut StepContext,
    hooks: &[CommitHook],
    staged: &StagedCommit,
    author_env: &[(String, OsString)],
) -> OrHalt<Option<StepResult>> {
    let (refusal, mut changes) = run_watched(context, WritePolicy::Check, |context| {
        first_refusal(context, hooks, staged, author_env)
    })?;
    changes.tampered.extend(context.host.restore_run_files()?);
    let workspace = context.workspace()?;
    workspace.commits().accept_hook_additions(staged)?;
    let work = workspace.work()?.tree;
    if !changes.tampered.is_empty() {
        return Ok(Some(bind_to_work(StepResult::ok(), &changes)));
    }
    if work == staged.work {
        return Ok(refusal);
    }
    let rewritten = if changes.changed.is_empty() {
        "the work".into()
    } else {
        text::list(&changes.changed, 8)
    };
    Ok(Some(StepResult {
        work: Some(work),
        ..StepResult::new(Outcome::Stale, format!("a git hook rewrote {rewritten}"))
    }))
}

/// Runs hooks in order until one fails, and returns its result.
fn first_refusal(
    context: &mut StepContext,
    hooks: &[CommitHook],
    staged: &StagedCommit,
    author_env: &[(String, OsString)],
) -> OrHalt<Option<StepResult>> {
    for &hook in hooks {
        let mut launch = hook_launch_spec(context, hook, author_env)?;
        let index = staged.index.clone();
        launch.env.push(("GIT_INDEX_FILE".into(), index.into()));
        let finished = context.execute(&launch, None)?;
        // A slow hook says nothing about the work, so no worker is paid to try again.
        if let Some(reason) = timeout_reason(finished.end) {
            let error = Error::new(ErrorKind::Command, format!("the {hook} hook {reason}"));
            return Err(Halt::Pause(error.hint(
                "Fix the hook, or raise `timeouts` in the config and resume with --reload.",
            )));
        }
        let result = command_result("git", finished)?;
        if result.outcome == Outcome::Ok {
            continue;
        }
        let refused = if hook == CommitHook::PreCommit {
            CommitPart::Work
        } else {
            CommitPart::Message
        };
        return Ok(Some(StepResult {
            reason: format!("the {hook} hook refused the {refused}"),
            data: RefusedCommitData { refused }.to_json(),
            ..result
        }));
    }
    Ok(None)
}

/// Runs the `post-commit` hook, which may move HEAD.
pub fn run_post_commit(context: &mut StepContext, author_env: &[(String, OsString)]) -> Result<()> {
    let launch = hook_launch_spec(context, CommitHook::PostCommit, author_env)?;
    // Git ignores the result of this hook too.
    let _ = context.launcher.run(&launch, None);
    context.workspace()?.tracker().follow_head()
}

/// Returns the file in which hooks may edit the message. In the sandbox they cannot edit git's own.
pub fn message_file(context: &mut StepContext) -> Result<PathBuf> {
    let is_confined = context.confinement.is_some();
    let commits = context.workspace()?.commits();
    if is_confined {
        Ok(commits.folder().join("COMMIT_EDITMSG"))
    } else {
        Ok(commits.message_file())
    }
}

fn hook_launch_spec(
    context: &mut StepContext,
    hook: CommitHook,
    author_env: &[(String, OsString)],
) -> Result<LaunchSpec> {
    let mut arguments: Vec<OsString> = ["hook", "run", "--ignore-missing", &hook.to_string(), "--"]
        .map(OsString::from)
        .into();
    let message_file = message_file(context)?.into();
    match hook {
        CommitHook::PrepareCommitMsg => arguments.extend([message_file, "message".into()]),
        CommitHook::CommitMsg => arguments.push(message_file),
        CommitHook::PreCommit | CommitHook::PostCommit => {}
    }
    let mut launch = git_launch_spec(context, arguments)?;
    launch.env.push(("GIT_EDITOR".into(), ":".into()));
    launch.env.extend_from_slice(author_env);
    // A hook runs the project's linters and tests, and so the agents' code.
    let commit_folder = context.workspace()?.commits().folder();
    launch.confinement = context.confinement.cloned();
    launch.adjust_sandbox(|confinement| {
        confinement.discard_git_writes();
        confinement.allow_writing(&commit_folder);
    });
    Ok(launch)
}
