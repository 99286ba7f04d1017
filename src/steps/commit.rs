//! Performs `commit` states.
//!
//! The hooks run first and the branch moves last, so a commit that lands holds exactly the tree
//! that was checked.

use super::commit_hooks::{self, CommitHook, InstalledHooks};
use super::commit_settings::CommitSettings;
use super::context::StepContext;
use super::git_process::create_commit;
use super::halt::{Halt, OrHalt};
use crate::journal::RunEvent;
use crate::language::definition::{CommitScope, Outcome};
use crate::machine::{CommitRequest, StepResult};
use crate::run::step_data::{CommitData, StepData};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::workspace::DirtyFiles;
use crate::workspace::{self, CommitMessage, PendingCommit, StagedCommit};

pub fn perform(context: &mut StepContext, request: &CommitRequest) -> OrHalt<StepResult> {
    if request.is_deferred {
        let message = request.message.clone();
        context.host.record(RunEvent::CommitDeferred { message })?;
        return Ok(StepResult::new(Outcome::Ok, "when the run ends"));
    }
    match commit(context, request) {
        // A workflow may go on without its vault being committed, so it can route this error.
        Err(Halt::Pause(error))
            if request.scope == CommitScope::Vault && context.host.check_for_stop().is_ok() =>
        {
            Err(Halt::Error(error))
        }
        performed => performed,
    }
}

fn commit(context: &mut StepContext, request: &CommitRequest) -> OrHalt<StepResult> {
    let as_given = CommitMessage::new(&request.message, &[], context.run_id);
    if as_given.subject().is_empty() {
        let error = Error::new(ErrorKind::Workflow, "the commit message is empty");
        return Err(Halt::Error(error));
    }

    let dirty_files = if context.include_dirty {
        DirtyFiles::Include
    } else {
        DirtyFiles::Refuse
    };
    let workspace = context.workspace()?;

    let Some(staged) = workspace.commits().stage(request.scope, dirty_files)? else {
        return Ok(nothing_to_commit(request.scope));
    };
    if let Some(proof) = &request.proof
        && proof.tree != staged.work
    {
        let reason = "the work changed after it was checked";
        return Ok(StepResult::new(Outcome::Stale, reason));
    }

    let git = workspace.git().clone();
    let mut git_config = git.list_config(&[])?;
    let installed_hooks = InstalledHooks::find(workspace, &git_config)?;
    let gits_message_file = workspace.commits().message_file();
    let hooks_message_file = commit_hooks::message_file(context)?;
    let settings = CommitSettings::read(&git, &git_config)?;
    let first_line = request.message.trim().lines().next().unwrap_or_default();
    let body = settings.clean_up(&request.message, first_line)?;
    let mut message = CommitMessage::new(&body, &request.trailers, context.run_id);
    let mut verified = None;
    if staged.has_work {
        message.add_edited_inputs(context.host.edited_inputs());
    } else {
        message.add_records(&staged.records);
    }
    if let Some(proof) = request.proof.as_ref().filter(|_| staged.has_work) {
        let patch_id = git.patch_id(&staged.parent, &staged.tree)?;
        message.add_verification(&proof.details, &staged.tree, &patch_id);
        verified = Some(workspace::verified_score(&proof.details));
    }

    let mut text = message.text();
    // No snapshot holds these files, so writing them need not make the last one stale.
    for file in [&gits_message_file, &hooks_message_file] {
        std::fs::write(file, &text).cannot("write", file)?;
    }
    let hooks = installed_hooks.before_commit();
    if !hooks.is_empty() {
        let author = settings.author_env()?;
        if let Some(result) = commit_hooks::run_before_commit(context, &hooks, &staged, &author)? {
            return Ok(result);
        }
        // A hook may have changed git's config, and the message.
        git_config = git.list_config(&[])?;
        let edited = std::fs::read(&hooks_message_file).cannot("read", &hooks_message_file)?;
        let edited = settings.clean_up(&settings.decode(&edited), message.subject())?;
        // Moving the engine's trailers to the end can leave a gap where they were.
        text = settings.tidy(&message.text_after_hooks(&edited)) + "\n";
    }

    files::write(&context.step_file("message"), text)?;
    let names = settings.names_in_utf8()?;
    let sha = create_commit(context, &git_config, &[&staged.parent], &staged.tree, names)?;
    if request.scope == CommitScope::Work {
        pause_after_user_message(context)?;
        context.workspace()?.hidden_files().warn_of_left_out()?;
        context.warn_of_bulk()?;
    }
    let data = CommitData { sha, verified };
    let result = move_branch(context, &staged, data, message.subject())?;
    if installed_hooks.contains(CommitHook::PostCommit) {
        commit_hooks::run_post_commit(context, &settings.author_env()?)?;
    }
    Ok(result)
}

/// Keeps the work off the branch if the user wrote to the live session while it was being checked.
fn pause_after_user_message(context: &StepContext) -> Result<()> {
    if !context.user_message_file().exists() {
        return Ok(());
    }
    let message = "you wrote to the session during the checks, so the work is not committed yet";
    Err(Error::new(ErrorKind::UserMessage, message).hint("Resume the run to commit it."))
}

/// Returns the result for an empty commit. An unchanged vault is not a failure.
fn nothing_to_commit(scope: CommitScope) -> StepResult {
    let outcome = if scope == CommitScope::Vault {
        Outcome::Ok
    } else {
        Outcome::Fail
    };
    StepResult::new(outcome, "there is nothing to commit")
}

/// Moves the branch to the new commit, and returns the step's result. The workspace records the
/// result first, so that it is not lost in a crash.
fn move_branch(
    context: &mut StepContext,
    staged: &StagedCommit,
    data: CommitData,
    subject: &str,
) -> Result<StepResult> {
    let result = StepResult {
        work: Some(staged.next_work.clone()),
        previous_work_id: Some(staged.work.clone()),
        base: Some(data.sha.clone()),
        data: data.to_json(),
        ..StepResult::new(Outcome::Ok, format!("{} {subject}", data.sha.short()))
    };
    let pending = PendingCommit {
        step: context.step_name.clone(),
        commit: data.sha,
        next_base: staged.next_base.clone(),
        result: result.clone(),
    };
    let workspace = context.workspace()?;
    workspace.commits().land(&staged.parent, pending, subject)?;
    Ok(result)
}
