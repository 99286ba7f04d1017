//! `commit` states. The hooks run first and the branch moves last, so a commit that lands is exactly the tree that was checked.

use std::ffi::OsString;

use serde_json::json;

use super::command::judge_exit;
use super::watching::{conclude, watched};
use super::{Halt, OrHalt, StepContext};
use crate::git::GitConfig;
use crate::language::definition::{CommitScope, Outcome};
use crate::machine::{CommitRequest, StepResult};
use crate::process::crash;
use crate::process::{BoundedBuffer, LaunchSpec, ProcessEnd};
use crate::util::error::{Error, IoContext};
use crate::util::ids::CommitId;
use crate::util::{files, text};
use crate::workspace::{self, CommitMessage, PendingCommit, StagedCommit, WritePolicy};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Hook {
    PreCommit,
    PrepareCommitMsg,
    CommitMsg,
    PostCommit,
}

pub fn perform(stage: &mut StepContext, order: &CommitRequest) -> OrHalt<StepResult> {
    match commit(stage, order) {
        // A workflow may go on without its memory being committed.
        Err(Halt::Pause(problem))
            if order.scope == CommitScope::Vault && stage.host.check_for_stop().is_ok() =>
        {
            Err(Halt::Error(problem))
        }
        performed => performed,
    }
}

fn commit(
    stage: &mut StepContext,
    CommitRequest {
        message,
        trailers,
        proof,
        scope,
    }: &CommitRequest,
) -> OrHalt<StepResult> {
    let (proof, scope) = (proof.as_ref(), *scope);
    let mut message = CommitMessage::new(message, trailers, stage.run_id);
    if message.subject().is_empty() {
        return Err(Halt::Error(Error::untyped("the commit message is empty")));
    }
    let include_dirty = stage.include_dirty;
    let workspace = stage.workspace()?;
    workspace.invalidate();
    let Some(staged) = workspace.stage(scope, include_dirty)? else {
        return Ok(StepResult::new(
            if scope == CommitScope::Vault {
                Outcome::Ok
            } else {
                Outcome::Fail
            },
            "there is nothing to commit",
        ));
    };
    if proof.is_some_and(|proof| proof.tree != staged.work) {
        return Ok(StepResult::new(
            Outcome::Stale,
            "the work changed after it was checked",
        ));
    }
    let git = workspace.git().clone();
    let proof = proof.filter(|_| staged.has_work);
    match proof {
        Some(proof) => message.vouch(
            &proof.finding,
            &staged.tree,
            &git.patch_id(&staged.parent, &staged.tree)?,
        ),
        None if staged.has_work => {}
        None => message.name_records(&staged.records),
    }
    let mut settings = git.settings(&[])?;
    let has_configured_hooks = settings.iter().any(|(key, _)| key.starts_with("hook."));
    let hooks_folder = workspace.hooks_folder(&settings)?;
    let exists = |hook: &Hook| {
        has_configured_hooks || files::is_executable(&hooks_folder.join(hook.to_string()))
    };

    let message_file = stage.file("message");
    files::write(&message_file, message.text())?;
    let hooks: Vec<Hook> = [Hook::PreCommit, Hook::PrepareCommitMsg, Hook::CommitMsg]
        .into_iter()
        .filter(exists)
        .collect();
    if !hooks.is_empty() {
        if let Some(refusal) = consult(stage, &hooks, &staged)? {
            return Ok(refusal);
        }
        settings = git.settings(&[])?;
        let edited = std::fs::read(&message_file).cannot("read", &message_file)?;
        files::write(
            &message_file,
            message.after_hooks(&String::from_utf8_lossy(&edited)),
        )?;
    }

    let commit = create(stage, &settings, &staged.parent, &staged.tree, Vec::new())?;
    let verified = proof
        .map(|proof| workspace::verified(&proof.finding))
        .unwrap_or_default();
    let result = StepResult {
        work: Some(staged.next_work.clone()),
        formerly: Some(staged.work.clone()),
        base: Some(CommitId::new(&commit)),
        data: json!({"sha": commit, "verified": verified}),
        ..StepResult::new(
            Outcome::Ok,
            format!("{} {}", &commit[..10], message.subject()),
        )
    };
    let landing = PendingCommit {
        name: stage.name.clone(),
        commit: CommitId::new(commit),
        tree: staged.next_base.clone(),
        result: result.clone(),
    };
    stage
        .workspace()?
        .land(&staged.parent, landing, message.subject())?;
    if exists(&Hook::PostCommit) {
        let launch = hook_launch(stage, Hook::PostCommit, None)?;
        // Git ignores its result too.
        let _ = stage.supervisor.run(&launch, None);
        stage.workspace()?.follow_head()?;
    }
    Ok(result)
}

/// The result that ends the step, if a hook refuses or rewrites the work.
fn consult(
    stage: &mut StepContext,
    hooks: &[Hook],
    staged: &StagedCommit,
) -> OrHalt<Option<StepResult>> {
    let (refusal, aftermath) = watched(stage, WritePolicy::Check, |stage| {
        for hook in hooks {
            let launch = hook_launch(stage, *hook, Some(staged))?;
            let result = judge_exit("git", stage.execute(&launch, None)?)?;
            if result.outcome != Outcome::Ok {
                let refused = if *hook == Hook::PreCommit {
                    "work"
                } else {
                    "message"
                };
                return Ok(Some(StepResult {
                    reason: format!("the {hook} hook refused the {refused}"),
                    data: json!({"refused": refused}),
                    ..result
                }));
            }
        }
        Ok(None)
    })?;
    let workspace = stage.workspace()?;
    workspace.accept_staged(staged)?;
    let work = workspace.work()?.tree;
    Ok(match refusal {
        _ if !aftermath.tampered.is_empty() => Some(conclude(StepResult::ok(), &aftermath)),
        _ if work != staged.work => {
            let files = if aftermath.changed.is_empty() {
                "the work".into()
            } else {
                text::list(&aftermath.changed, 8)
            };
            Some(StepResult {
                work: Some(work),
                ..StepResult::new(Outcome::Stale, format!("a git hook rewrote {files}"))
            })
        }
        refusal => refusal,
    })
}

pub fn git_launch(stage: &mut StepContext, arguments: Vec<OsString>) -> OrHalt<LaunchSpec> {
    let folder = stage.workspace()?.top().to_owned();
    Ok(LaunchSpec {
        folder,
        ..stage.launch([vec!["git".into()], arguments].concat())
    })
}

fn hook_launch(
    stage: &mut StepContext,
    hook: Hook,
    staged: Option<&StagedCommit>,
) -> OrHalt<LaunchSpec> {
    let mut arguments: Vec<OsString> = ["hook", "run", "--ignore-missing", &hook.to_string(), "--"]
        .map(Into::into)
        .into();
    match hook {
        Hook::PrepareCommitMsg => {
            arguments.extend([stage.file("message").into(), "message".into()])
        }
        Hook::CommitMsg => arguments.push(stage.file("message").into()),
        Hook::PreCommit | Hook::PostCommit => {}
    }
    let mut launch = git_launch(stage, arguments)?;
    launch.env.push(("GIT_EDITOR".into(), ":".into()));
    launch
        .env
        .extend(staged.map(|staged| ("GIT_INDEX_FILE".into(), staged.index.clone().into())));
    Ok(launch)
}

/// Takes the step's message file. Supervised, because a signer may hang.
pub fn create(
    stage: &mut StepContext,
    settings: &GitConfig,
    parent: &str,
    tree: &str,
    author: Vec<(String, OsString)>,
) -> OrHalt<String> {
    let is_signed = settings.iter().any(|(key, _)| key == "commit.gpgsign")
        && stage.workspace()?.git().read(&[
            "config",
            "--type=bool",
            "--default=false",
            "commit.gpgsign",
        ])? == "true";
    let signing = if is_signed {
        "--gpg-sign"
    } else {
        "--no-gpg-sign"
    };
    let arguments = ["commit-tree", signing, "-p", parent, tree, "-F"]
        .map(OsString::from)
        .into_iter()
        .chain([stage.file("message").into()]);
    let (mut launch, mut stdout) = (
        git_launch(stage, arguments.collect())?,
        BoundedBuffer::default(),
    );
    launch.env.extend(author);
    let finished = stage.execute(&launch, Some(&mut stdout))?;
    crash::crash_point();
    match stdout.text().trim() {
        commit if finished.end == ProcessEnd::Exited(0) && commit.len() >= 40 => {
            Ok(commit.to_owned())
        }
        _ => {
            let hint = if is_signed {
                "Commits here must be signed; see that signing works without a prompt."
            } else {
                "See that `git commit` works here."
            };
            Err(Halt::Pause(
                Error::untyped(format!(
                    "git could not make the commit: {}",
                    finished.output
                ))
                .hint(hint),
            ))
        }
    }
}
