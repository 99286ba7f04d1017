//! A commit's message, with the `Loop-*` trailers that only the engine may write.

use crate::machine::CheckDetails;
use crate::util::{secrets, text};

pub const TREE: &str = "Loop-Tree";
pub const PATCH: &str = "Loop-Patch";
pub const VERIFIED: &str = "Loop-Verified";
pub const TESTS_CHANGED: &str = "Loop-Tests-Changed";
pub const RECORDS: &str = "Loop-Records";
const RUN: &str = "Loop-Run";

/// `n/m` over the required judges' rubrics, or `1/1` where they had none.
pub fn verified(finding: &CheckDetails) -> String {
    match finding
        .scores
        .values()
        .fold((0, 0), |(passed, scored), score| {
            (passed + score.passed, scored + score.scored)
        }) {
        (_, 0) => "1/1".into(),
        (passed, scored) => format!("{passed}/{scored}"),
    }
}

pub struct CommitMessage {
    body: String,
    own: Vec<String>,
    engine: Vec<String>,
}

fn trailer(key: &str, value: &str) -> String {
    format!(
        "{key}: {}",
        text::one_line(&text::printable(&secrets::mask(value)))
    )
}

fn looks_like_ours(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| {
        key.trim().to_lowercase().starts_with("loop-") && !key.trim().contains(' ')
    })
}

/// Quotes lines that would pass for our trailers, or end the message early for `git am`.
fn defused(body: &str) -> String {
    let line = |line: &str| {
        if looks_like_ours(line) || line.starts_with("---") {
            format!("> {line}")
        } else {
            line.trim_end().to_owned()
        }
    };
    body.trim().lines().map(line).collect::<Vec<_>>().join("\n")
}

impl CommitMessage {
    pub fn new(body: &str, trailers: &[(String, String)], run_id: &str) -> Self {
        let own = trailers
            .iter()
            .filter(|(_, value)| !value.trim().is_empty())
            .map(|(key, value)| trailer(key, value))
            .collect();
        Self {
            body: defused(&text::printable(&secrets::mask(body))),
            own,
            engine: vec![trailer(RUN, run_id)],
        }
    }

    pub fn vouch(&mut self, finding: &CheckDetails, tree: &str, patch: &str) {
        let unscorable = finding.scores.values().flat_map(|score| &score.unscorable);
        self.engine.extend(
            unscorable.map(|criterion| trailer("Loop-Unscorable", &text::clip(criterion, 80))),
        );
        self.engine.extend(
            finding
                .tests_changed
                .iter()
                .map(|path| trailer(TESTS_CHANGED, path)),
        );
        self.engine.extend([
            trailer(TREE, tree),
            trailer(PATCH, patch),
            trailer(VERIFIED, &verified(finding)),
        ]);
    }

    /// For a commit with no work in it, so that an audit can tell it from an unverified one.
    pub fn name_records(&mut self, paths: &[String]) {
        self.engine
            .extend(paths.iter().map(|path| trailer(RECORDS, path)));
    }

    pub fn subject(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        format!(
            "{}\n\n{}\n",
            self.body,
            [self.own.as_slice(), &self.engine].concat().join("\n")
        )
    }

    /// Takes a hook's edit of the message, except for what it did to the engine's trailers.
    pub fn after_hooks(&self, edited: &str) -> String {
        let kept: Vec<&str> = edited
            .trim_end()
            .lines()
            .filter(|line| !looks_like_ours(line))
            .collect();
        let body = defused(&kept.join("\n"));
        // The end of the message's own text is never made into trailers, whatever it looks like.
        let has_trailers = body != self.body
            && git2::message_trailers_strs(&body).is_ok_and(|trailers| trailers.len() > 0);
        format!(
            "{body}\n{}{}\n",
            if has_trailers { "" } else { "\n" },
            self.engine.join("\n")
        )
    }
}
