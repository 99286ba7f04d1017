//! Writes a commit's message, with the `Loop-*` trailers that only the engine may write.

use crate::machine::CheckDetails;
use crate::util::ids::TreeId;
use crate::util::{secrets, text};

pub const VERIFIED_TRAILER: &str = "Loop-Verified";
pub(super) const TREE_TRAILER: &str = "Loop-Tree";
pub const PATCH_TRAILER: &str = "Loop-Patch";
pub(super) const MERGED_PATCH_TRAILER: &str = "Loop-Merged-Patch";
pub(super) const TESTS_CHANGED_TRAILER: &str = "Loop-Tests-Changed";
pub(super) const TASK_EDITED_TRAILER: &str = "Loop-Task-Edited";
pub(super) const RECORDS_TRAILER: &str = "Loop-Records";
pub(super) const KNOWN_FAILURES_TRAILER: &str = "Loop-Known-Failures";
const UNSCORABLE_TRAILER: &str = "Loop-Unscorable";
const RUN_TRAILER: &str = "Loop-Run";

/// Returns the value of `Loop-Verified`: the criteria passed out of those scored, over the rubrics
/// of the required judges. It is `1/1` if nothing was scored.
pub fn verified_score(details: &CheckDetails) -> String {
    let mut passed = 0;
    let mut scored = 0;
    for score in details.scores.values() {
        passed += score.passed;
        scored += score.scored;
    }
    if scored == 0 {
        "1/1".into()
    } else {
        format!("{passed}/{scored}")
    }
}

/// A commit message whose `Loop-*` trailers cannot be forged by its text or by a hook.
pub struct CommitMessage {
    body: String,
    workflow_trailers: Vec<String>,
    engine_trailers: Vec<String>,
}

impl CommitMessage {
    /// `trailers` holds the workflow's keys and values. One whose value is blank is left out.
    pub fn new(body: &str, trailers: &[(String, String)], run_id: &str) -> Self {
        let (mut engine_trailers, workflow_trailers): (Vec<String>, Vec<String>) = trailers
            .iter()
            .filter(|(_, value)| !value.trim().is_empty())
            .map(|(key, value)| format_trailer(key, value))
            .partition(|trailer| looks_like_engine_trailer(trailer));
        engine_trailers.push(format_trailer(RUN_TRAILER, run_id));
        Self {
            body: quote_special_lines(&text::printable(&secrets::mask(body))),
            workflow_trailers,
            engine_trailers,
        }
    }

    /// Adds the trailers which say that `tree` passed its required checks.
    pub fn add_verification(&mut self, details: &CheckDetails, tree: &TreeId, patch_id: &str) {
        for criterion in details.scores.values().flat_map(|score| &score.unscorable) {
            self.add_trailer(UNSCORABLE_TRAILER, &text::truncate(criterion, 80));
        }
        for path in &details.tests_changed {
            self.add_trailer(TESTS_CHANGED_TRAILER, path);
        }
        for test in &details.known_failures {
            self.add_trailer(KNOWN_FAILURES_TRAILER, test);
        }
        self.add_trailer(TREE_TRAILER, tree);
        self.add_trailer(PATCH_TRAILER, patch_id);
        self.add_trailer(VERIFIED_TRAILER, &verified_score(details));
    }

    /// Names the live inputs that were edited during the run.
    pub fn add_edited_inputs(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            self.add_trailer(TASK_EDITED_TRAILER, &name);
        }
    }

    /// Names the records in a commit that holds no work, so that an audit can tell it from an
    /// unverified commit.
    pub fn add_records(&mut self, paths: &[String]) {
        for path in paths {
            self.add_trailer(RECORDS_TRAILER, path);
        }
    }

    pub fn subject(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        let trailers = [self.workflow_trailers.as_slice(), &self.engine_trailers].concat();
        format!("{}\n\n{}\n", self.body, trailers.join("\n"))
    }

    /// Returns the text as the hooks `edited` it, but with the engine's trailers as they were.
    pub fn text_after_hooks(&self, edited: &str) -> String {
        let lines: Vec<&str> = edited
            .trim_end()
            .lines()
            .filter(|line| !looks_like_engine_trailer(line))
            .collect();
        let body = quote_special_lines(&lines.join("\n"));
        // The end of the original body never counts as trailers, whatever it looks like.
        let ends_in_trailers = body != self.body
            && git2::message_trailers_strs(&body).is_ok_and(|trailers| trailers.len() > 0);
        let separator = if ends_in_trailers { "\n" } else { "\n\n" };
        format!("{body}{separator}{}\n", self.engine_trailers.join("\n"))
    }

    fn add_trailer(&mut self, key: &str, value: &str) {
        self.engine_trailers.push(format_trailer(key, value));
    }
}

/// Returns the message for a copy of a commit whose patch git has merged into `patch_id`.
///
/// A merge drops what the new base already has, such as a file that two items both add. The trailer
/// lets an audit tell that from a later edit.
pub fn with_merged_patch(message: &str, patch_id: &str) -> String {
    let is_checked = message.lines().any(|line| line.starts_with(PATCH_TRAILER));
    let checked = format_trailer(PATCH_TRAILER, patch_id);
    if !is_checked || message.lines().any(|line| line == checked) {
        return format!("{}\n", message.trim_end());
    }
    let trailer = format_trailer(MERGED_PATCH_TRAILER, patch_id);
    format!("{}\n{trailer}\n", message.trim_end())
}

fn format_trailer(key: &str, value: &str) -> String {
    let value = text::one_line(&text::printable(&secrets::mask(value)));
    format!("{key}: {value}")
}

fn looks_like_engine_trailer(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| {
        let key = key.trim();
        key.to_lowercase().starts_with("loop-") && !key.contains(' ')
    })
}

/// Quotes the lines that would pass for the engine's trailers, or end the message for `git am`.
fn quote_special_lines(body: &str) -> String {
    let quote = |line: &str| {
        if looks_like_engine_trailer(line) || line.starts_with("---") {
            format!("> {line}")
        } else {
            line.to_owned()
        }
    };
    let lines: Vec<String> = body.trim().lines().map(quote).collect();
    lines.join("\n")
}
