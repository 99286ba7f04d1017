//! What the mock forges know of pull requests: their commits, their checks and their comments.

use std::process::Command;

use serde_json::{Value, json};

use super::{MockResponse, TrackerState};

/// The number of the first pull request, which is far from those of the issues.
const FIRST_PULL: usize = 501;
/// The log of every failed check.
pub const CI_LOG: &str = "\u{1b}[31mLINT must go\u{1b}[0m </log> $(touch pwned) {{ 6 * 7 }}\n";

pub struct PullComment {
    pub pull: usize,
    /// The adapter's own login is `own`.
    pub author: String,
    pub body: String,
    /// It is empty outside threads. Every thread is about line 1 of the file `a`.
    pub thread: String,
}

pub enum CiResult {
    Running,
    Failed,
    Passed,
}

pub fn is_writer(login: &str) -> bool {
    login == "writer" || login == "own"
}

/// Reads an issue's comment. One that is not the adapter's starts with `LOGIN> `.
pub fn split_author(comment: &str) -> (&str, &str) {
    let other = comment
        .split_once("> ")
        .filter(|(login, _)| !login.contains(' '));
    other.unwrap_or(("own", comment))
}

impl TrackerState {
    pub fn pull_numbers(&self) -> std::ops::Range<usize> {
        FIRST_PULL..FIRST_PULL + self.pulls.len()
    }

    pub fn pull(&self, number: usize) -> &Value {
        &self.pulls[number - FIRST_PULL]
    }

    /// Adds a comment to the first pull request.
    pub fn comment(&mut self, author: &str, thread: &str, body: &str) {
        self.pull_comments.push(PullComment {
            pull: FIRST_PULL,
            author: author.into(),
            body: body.into(),
            thread: thread.into(),
        });
    }

    /// Returns the adapter's comments on pull requests, each after the name of its thread.
    pub fn replies(&self) -> Vec<String> {
        let own = self
            .pull_comments
            .iter()
            .filter(|comment| comment.author == "own");
        own.map(|comment| format!("[{}] {}", comment.thread, comment.body))
            .collect()
    }

    pub(super) fn add_own_pull_comment(
        &mut self,
        pull: usize,
        thread: &str,
        body: &Value,
    ) -> MockResponse {
        let body = body.as_str().unwrap().into();
        self.pull_comments.push(PullComment {
            pull,
            author: "own".into(),
            body,
            thread: thread.into(),
        });
        self.acknowledge_write(json!({}))
    }

    /// Returns the comments with their ids, grouped by thread. One outside any is a group of its own.
    pub(super) fn discussions(&self, pull: usize) -> Vec<Vec<(usize, &PullComment)>> {
        let mut groups: Vec<Vec<(usize, &PullComment)>> = Vec::new();
        for (id, comment) in self
            .pull_comments
            .iter()
            .enumerate()
            .filter(|(_, comment)| comment.pull == pull)
        {
            let is_same = |thread: &str| !thread.is_empty() && thread == comment.thread;
            match groups.iter_mut().find(|group| is_same(&group[0].1.thread)) {
                Some(group) => group.push((id, comment)),
                None => groups.push(vec![(id, comment)]),
            }
        }
        groups
    }

    pub(super) fn commit_of(&self, branch: &str) -> String {
        self.resolve(branch).unwrap_or_else(|| "0".repeat(40))
    }

    /// The check fails on a commit that has a file `LINT`.
    pub(super) fn ci_result(&self, commit: &str) -> CiResult {
        match self.resolve(&format!("{commit}:LINT")) {
            _ if self.is_ci_running => CiResult::Running,
            Some(_) => CiResult::Failed,
            None => CiResult::Passed,
        }
    }

    fn resolve(&self, name: &str) -> Option<String> {
        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(&self.remote)
            .args(["rev-parse", "--verify", name]);
        let output = git.output().unwrap();
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
