//! `git.rebase` and `git.land`: an item's commits become the work, which can be checked, and only then the branch.

use serde_json::json;

use super::Arguments;
use crate::git::{self, Git};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext, commit};
use crate::util::error::Error;
use crate::util::ids::CommitId;
use crate::util::ids::TreeId;
use crate::util::{files, text};
use crate::workspace::{PendingCommit, VERIFIED};

pub(super) fn commit_named(git: &Git, name: &str) -> OrHalt<String> {
    let found = git.ask(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &format!("{name}^{{commit}}"),
    ])?;
    found.ok_or_else(|| Halt::Error(Error::untyped(format!("`{name}` is not a commit"))))
}

fn field(git: &Git, commit: &str, format: &str) -> OrHalt<String> {
    Ok(git.read(&[
        "log",
        "-1",
        "--no-show-signature",
        "--date=raw",
        &format!("--format={format}"),
        commit,
        "--",
    ])?)
}

/// Its `n/m`, or nothing.
pub(super) fn verdict(git: &Git, commit: &str) -> OrHalt<String> {
    Ok(field(
        git,
        commit,
        &format!("%(trailers:key={VERIFIED},valueonly)"),
    )?
    .trim()
    .to_owned())
}

pub fn rebase(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let workspace = stage.workspace()?;
    workspace.work()?;
    let (git, head) = (
        workspace.git().clone(),
        workspace.require_base_commit()?.to_string(),
    );
    let (base, mut tip) = (
        commit_named(&git, &arguments.text("base"))?,
        commit_named(&git, &arguments.text("commit"))?,
    );
    let has_moved = git
        .changes(&base, &head)?
        .iter()
        .any(|change| !workspace.rules().is_vault(&change.path));
    if base != head {
        let commits = git.read(&[
            "rev-list",
            "--reverse",
            "--first-parent",
            &format!("{base}..{tip}"),
            "--",
        ])?;
        let settings = git.settings(&[])?;
        tip = head;
        for original in commits.lines() {
            let tree = match stage.workspace()?.replayed(original, &tip)? {
                Ok(tree) => tree,
                Err(why) => return Ok(StepResult::fail(why)),
            };
            files::write(
                &stage.file("message"),
                format!("{}\n", field(&git, original, "%B")?.trim_end()),
            )?;
            let author = field(&git, original, "%an%n%ae%n%ad")?;
            let names =
                ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].map(String::from);
            let author = names
                .into_iter()
                .zip(author.lines().map(|value| git::to_os(value).into()))
                .collect();
            tip = commit::create(stage, &settings, &tip, &tree, author)?;
        }
    }
    let name = stage.name.clone();
    stage.workspace()?.try_on(&name, &tip)?;
    let reason = if has_moved {
        "the branch has moved since the item started"
    } else {
        ""
    };
    Ok(StepResult::new(Outcome::Ok, reason).with_data(json!({"commit": tip, "moved": has_moved})))
}

pub fn land(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let name = stage.name.clone();
    let workspace = stage.workspace()?;
    if let Some(result) = workspace.landed(&name)? {
        return Ok(result);
    }
    let git = workspace.git().clone();
    let commit = commit_named(&git, &arguments.text("commit"))?;
    let Some((work, tree)) = workspace.match_work(&commit)? else {
        return Ok(StepResult::fail(
            "the work is no longer exactly what the commit holds",
        ));
    };
    let (parent, subject) = (
        workspace.require_base_commit()?.to_string(),
        text::subject(&field(&git, &commit, "%s")?),
    );
    let result = StepResult {
        work: Some(TreeId::new(tree.clone())),
        formerly: Some(work),
        base: Some(CommitId::new(&commit)),
        data: json!({"sha": commit, "verified": verdict(&git, &commit)?}),
        ..StepResult::new(Outcome::Ok, format!("{} {subject}", &commit[..10]))
    };
    workspace.land(
        &parent,
        PendingCommit {
            name,
            commit: CommitId::new(commit),
            tree,
            result: result.clone(),
        },
        &subject,
    )?;
    Ok(result)
}
