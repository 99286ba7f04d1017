//! `git.fetch`, `git.branch` and `git.push`. Nothing here forces, merges or moves a branch that exists.

use serde_json::json;

use super::Arguments;
use super::landing::{commit_named, verdict};
use crate::git::{self, Git};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::process::BoundedBuffer;
use crate::steps::command::judge_exit;
use crate::steps::commit::git_launch;
use crate::steps::{OrHalt, StepContext};
use crate::util::text;

const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

struct Remote(String);

impl Remote {
    /// `origin`, or else the first there is.
    fn of(git: &Git) -> OrHalt<Option<Self>> {
        let names = git.read(&["remote"])?;
        Ok(names
            .lines()
            .find(|name| *name == "origin")
            .or(names.lines().next())
            .map(|name| Self(name.to_owned())))
    }

    /// Supervised, because a network may hang. Gives its stdout, or why it failed.
    fn talk(
        &self,
        stage: &mut StepContext,
        command: &[&str],
        refs: &[&str],
    ) -> OrHalt<Result<String, String>> {
        let mirror = format!("remote.{}.mirror=false", self.0);
        let arguments = [&["-c", &mirror], command, &["--", &self.0], refs].concat();
        let (mut launch, mut stdout) = (
            git_launch(stage, arguments.into_iter().map(Into::into).collect())?,
            BoundedBuffer::default(),
        );
        launch.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        let result = judge_exit(
            &format!("git {}", command[0]),
            stage.execute(&launch, Some(&mut stdout))?,
        )?;
        Ok(match result.outcome {
            Outcome::Ok => Ok(stdout.text()),
            _ => Err(text::paragraphs([result.reason.as_str(), &result.output])),
        })
    }

    fn default_branch(&self, stage: &mut StepContext) -> OrHalt<Result<Option<String>, String>> {
        let named = |line: &str| {
            Some(
                line.strip_prefix("ref: refs/heads/")?
                    .strip_suffix("\tHEAD")?
                    .to_owned(),
            )
        };
        Ok(self
            .talk(stage, &["ls-remote", "--symref"], &["HEAD"])?
            .map(|listing| listing.lines().find_map(named)))
    }
}

pub fn fetch(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let git = stage.workspace()?.git().clone();
    let remote = Remote::of(&git)?;
    let prefix = remote
        .as_ref()
        .map(|remote| format!("{}/", remote.0))
        .unwrap_or_default();
    let named = arguments.text("branch");
    let mut branch = Some(named.strip_prefix(&prefix).unwrap_or(&named).to_owned())
        .filter(|name| !name.is_empty());
    if let (None, Some(remote)) = (&branch, &remote) {
        branch = remote.default_branch(stage)?.unwrap_or_default();
    }
    let usual = || {
        USUAL_DEFAULTS
            .into_iter()
            .find(|name| git.has_branch(name) == Ok(true))
            .map(str::to_owned)
    };
    let Some(branch) = branch
        .or_else(usual)
        .or(Git::at(stage.checkout).head()?.branch)
        .filter(|name| git::is_branch_name(name))
    else {
        return Ok(StepResult::fail(format!(
            "there is no branch `{named}` to start from"
        )));
    };
    let (tracking, local) = (
        format!("refs/remotes/{prefix}{branch}"),
        format!("refs/heads/{branch}"),
    );
    if let Some(remote) = &remote
        && let Err(why) = remote.talk(
            stage,
            &["fetch", "--quiet", "--no-tags"],
            &[&format!("+{local}:{tracking}")],
        )?
    {
        stage.warn(format!(
            "{branch} could not be fetched, so what is here is used: {}",
            text::one_line(&why)
        ))?;
    }
    Ok(match [tracking, local].iter().find_map(|name| commit_named(&git, name).ok()) {
        Some(commit) => StepResult::new(Outcome::Ok, format!("{branch} at {}", &commit[..10])).with_data(
            json!({"branch": branch, "commit": commit, "remote": remote.map(|remote| remote.0).unwrap_or_default()}),
        ),
        None => StepResult::fail(format!("there is no branch `{branch}` to start from")),
    })
}

/// Whatever the text, a name that git takes, with the slashes that it had only between plain words.
fn branch_name(wanted: &str) -> String {
    let plain = |part: &str| {
        let words: Vec<&str> = part
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        words.join("-").chars().take(60).collect::<String>()
    };
    let (folder, name) = wanted.split_once('/').unwrap_or(("", wanted));
    let name = Some(plain(name))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "item".into());
    format!("{}/{name}", plain(folder))
        .trim_start_matches('/')
        .to_owned()
}

/// A name that is taken, here or on the remote, gets a number. One that is at this commit is this step's own, from before a crash.
pub fn branch(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let git = stage.workspace()?.git().clone();
    let commit = commit_named(&git, &arguments.text("commit"))?;
    let mut listing = git.read(&[
        "for-each-ref",
        "--format=%(objectname)\t%(refname)",
        "refs/heads",
    ])?;
    if let Some(remote) = Remote::of(&git)? {
        listing = format!(
            "{listing}\n{}",
            remote
                .talk(stage, &["ls-remote", "--heads"], &[])?
                .unwrap_or_default()
        );
    }
    let branches = listing
        .lines()
        .filter_map(|line| line.split_once("\trefs/heads/"));
    let taken: Vec<&str> = branches
        .filter(|(tip, _)| *tip != commit)
        .map(|(_, name)| name)
        .collect();
    let name = git::free_branch(&branch_name(&arguments.text("name")), 2, &taken);
    if !git.has_branch(&name)? {
        git.write(&["branch", "--no-track", &name, &commit])?;
    }
    Ok(StepResult::new(Outcome::Ok, &name)
        .with_data(json!({"name": name, "sha": commit, "verified": verdict(&git, &commit)?})))
}

pub fn push(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let (git, branch) = (stage.workspace()?.git().clone(), arguments.text("branch"));
    let Some(remote) = Remote::of(&git)? else {
        return Ok(StepResult::fail("there is no remote"));
    };
    if !git::is_branch_name(&branch) {
        return Ok(StepResult::fail(format!("`{branch}` is not a branch")));
    }
    let default = match remote.default_branch(stage)? {
        Ok(default) => default,
        Err(why) => return Ok(StepResult::fail(why)),
    };
    if default.as_ref() == Some(&branch) || USUAL_DEFAULTS.contains(&branch.as_str()) {
        return Ok(StepResult::fail(format!(
            "`{branch}` is a default branch, which is never pushed"
        )));
    }
    let push = [
        "push",
        "--quiet",
        "--set-upstream",
        "--no-follow-tags",
        "--recurse-submodules=no",
    ];
    Ok(
        match remote.talk(
            stage,
            &push,
            &[&format!("refs/heads/{branch}:refs/heads/{branch}")],
        )? {
            Ok(_) => StepResult::new(Outcome::Ok, format!("{branch} to {}", remote.0)),
            Err(why) => StepResult::fail(why),
        },
    )
}
