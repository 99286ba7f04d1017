//! Reads which of loopcraft's commits a history has, and which of those were reverted.

use std::collections::HashSet;

use crate::git::Git;
use crate::util::error::Result;

/// The words with which `git revert` names a commit.
const REVERT_WORDS: &str = "This reverts commit ";

/// The `Loop-*` trailers of a range of commits. A trailer may stand anywhere in a message, since a
/// squash moves it.
#[derive(Default)]
pub struct TrailerHistory {
    /// The whole lines, from the commits that have not been reverted.
    standing: HashSet<String>,
    reverted: HashSet<String>,
}

impl TrailerHistory {
    pub fn read(git: &Git, range: &str) -> Result<Self> {
        let commits = git.run_for_list(&[
            "log",
            "-z",
            "--topo-order",
            "--no-show-signature",
            "--format=%H%n%B",
            "--fixed-strings",
            "--grep=Loop-",
            &format!("--grep={REVERT_WORDS}"),
            "--end-of-options",
            range,
            "--",
        ])?;
        let mut history = Self::default();
        let mut reverted_commits = HashSet::new();
        // The newest comes first, so a revert that was itself reverted has no effect.
        for commit in &commits {
            let id = commit.lines().next().unwrap_or_default();
            let trailers = commit.lines().filter(|line| line.starts_with("Loop-"));
            let trailers = trailers.map(|line| line.trim_end().to_owned());
            if reverted_commits.contains(id) {
                history.reverted.extend(trailers);
                continue;
            }
            history.standing.extend(trailers);
            let named = commit
                .lines()
                .filter_map(|line| line.strip_prefix(REVERT_WORDS));
            reverted_commits.extend(named.filter_map(|rest| rest.split(['.', ',', ' ']).next()));
        }
        Ok(history)
    }

    /// Returns the values that the trailer `key` has in the commits that stand.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let lines = self.standing.iter();
        lines.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn has(&self, key: &str, value: &str) -> bool {
        self.standing.contains(&format!("{key}: {value}"))
    }

    /// Returns whether only commits that were reverted have this trailer.
    pub fn has_lost(&self, key: &str, value: &str) -> bool {
        self.reverted.contains(&format!("{key}: {value}")) && !self.has(key, value)
    }
}
