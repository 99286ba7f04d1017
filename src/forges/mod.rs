//! The bundled backlog sources. They are reached only as commands, like any user's script.

mod github;
mod http;
mod jira;

pub use github::GitHub;
pub use jira::Jira;

use crate::tasks::backlog::BacklogItem;
use crate::util::error::{Error, Result};

/// The labels through which people hand items over, and get them back.
pub struct Labels {
    pub ready: &'static str,
    pub manual: &'static str,
    pub blocked: &'static str,
}

impl Labels {
    fn apply(&self, item: BacklogItem, labels: &[&str], is_open: bool) -> BacklogItem {
        let has = |wanted: &str| {
            labels
                .iter()
                .any(|label| label.eq_ignore_ascii_case(wanted))
        };
        let reason = [(self.manual, "manual"), (self.blocked, "blocked")]
            .into_iter()
            .find(|(label, _)| has(label));
        BacklogItem {
            skip: reason.is_some(),
            skip_reason: reason
                .map(|(_, reason)| reason.to_owned())
                .unwrap_or_default(),
            ready: Some(is_open && has(self.ready) && reason.is_none()),
            ..item
        }
    }
}

pub trait Tracker {
    const LABELS: Labels;
    /// The id as the tracker writes it. Nothing else reaches a URL.
    fn id(text: &str) -> Result<String>;
    /// `text` in a form that a comment shows as it is.
    fn literal(text: &str) -> String;
    fn list(&self, filter: Option<&str>) -> Result<Vec<BacklogItem>>;
    fn get(&self, id: &str) -> Result<BacklogItem>;
    fn comments(&self, id: &str) -> Result<Vec<String>>;
    fn comment(&self, id: &str, text: &str) -> Result<()>;
    fn add_label(&self, id: &str, label: &str) -> Result<()>;
    fn remove_label(&self, id: &str, label: &str) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Started,
    Verified,
    Escalated,
}

/// `LOOP_` plus `name`; empty if it is not set.
pub fn variable(name: &str) -> String {
    std::env::var(format!("LOOP_{name}"))
        .unwrap_or_default()
        .trim()
        .to_owned()
}

/// Tells the engine that this call looks before it writes, so it may be made again after a crash.
pub fn declare_repeatable() {
    let _is_only_a_hint = std::env::var_os("LOOP_REPEATABLE").map(|file| std::fs::write(file, ""));
}

/// Tries every call, and fails if any did.
pub fn report<T: Tracker>(tracker: &T, id: &str, event: Event) -> Result<()> {
    let (text, labelled) = match event {
        Event::Started => return Ok(()),
        Event::Verified => {
            let pr = Some(variable("PR_URL"))
                .filter(|url| !url.is_empty())
                .map(|url| format!(" · PR {url}"));
            let [verdict, commit, branch] =
                ["VERDICT", "COMMIT", "BRANCH"].map(|name| T::literal(&variable(name)));
            // So that no other clone takes it again. The comment is the report, and stands without this.
            let _best_effort = tracker.remove_label(id, T::LABELS.ready);
            (
                format!(
                    "loopcraft: verified {verdict} · commit {commit} · branch {branch}{}",
                    pr.unwrap_or_default()
                ),
                Ok(()),
            )
        }
        Event::Escalated => {
            let note = T::literal(&crate::util::text::one_line(&crate::util::secrets::mask(
                &variable("NOTE"),
            )));
            (
                format!("loopcraft: escalated — {note}"),
                tracker.add_label(id, T::LABELS.blocked),
            )
        }
    };
    let is_there = match tracker.comments(id) {
        Ok(comments) => comments.iter().any(|comment| comment.trim() == text.trim()),
        Err(problem) if variable("REPEATED") == "1" => return Err(problem),
        Err(_) => false,
    };
    if is_there {
        Ok(())
    } else {
        tracker.comment(id, &text)
    }
    .and(labelled)
}

fn misshapen(what: &str) -> Error {
    Error::untyped(format!("the answer holds no {what}"))
        .hint("Check the address; a login page or a proxy may have answered.")
}
