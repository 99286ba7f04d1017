//! What loopcraft needs of a forge that hosts code, and what it does the same way on all of them.

use super::environment::{required_variable, variable};
use super::pull::{Check, Comment, Pull};
use super::tracker::Tracker;
use crate::util::error::Result;
use crate::util::{markdown, secrets};

/// A pull request that is yet to be opened.
pub struct Draft {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
}

/// A connection to a forge that hosts code. Each `id` has come from [`Tracker::parse_id`].
pub trait CodeHost: Tracker {
    /// Creates those of the three labels that do not exist yet, and returns their names.
    fn create_labels(&self) -> Result<Vec<&'static str>>;
    /// Returns all open pull requests. It must fail rather than return only some.
    fn open_pulls(&self) -> Result<Vec<Pull>>;
    fn pull(&self, id: &str) -> Result<Pull>;
    /// Opens a draft, and returns its URL.
    fn create_draft(&self, draft: &Draft) -> Result<String>;
    fn checks(&self, pull: &Pull) -> Result<Vec<Check>>;
    /// Returns the comments, apart from those in threads that are resolved. `writer` is left false.
    fn pull_comments(&self, id: &str) -> Result<Vec<Comment>>;
    /// Adds a comment to a thread, or without one to the pull request itself.
    fn add_pull_comment(&self, id: &str, thread: Option<&str>, text: &str) -> Result<()>;
}

/// Opens a draft from `LOOP_BRANCH` to `LOOP_BASE` unless there is one, and returns its URL.
pub fn open_draft_from_environment(connect: fn() -> Result<Box<dyn CodeHost>>) -> Result<String> {
    let item_id = required_variable("LOOP_ITEM_ID")?;
    let branch = required_variable("LOOP_BRANCH")?;
    let base = required_variable("LOOP_BASE")?;
    let host = connect()?;
    let mut open = host.open_pulls()?.into_iter();
    if let Some(existing) = open.find(|pull| !pull.foreign && pull.branch == branch) {
        return Ok(existing.url);
    }
    let item_url = variable("LOOP_ITEM_REF");
    let (subject, first_line) = match own_issue_number(&*host, &item_id, item_url.as_deref()) {
        Some(number) => (format!("#{number}"), format!("Closes #{number}")),
        None => {
            let item = markdown::escape(&format!("{item_id} {}", item_url.unwrap_or_default()));
            (
                item_id.replace(['#', '@'], ""),
                format!("For {}", item.trim_end()),
            )
        }
    };
    let body = variable("LOOP_PR_BODY").unwrap_or_else(|| {
        let verdict = markdown::escape(&variable("LOOP_VERDICT").unwrap_or_default());
        format!("loopcraft verified {verdict}.")
    });
    host.create_draft(&Draft {
        title: variable("LOOP_PR_TITLE").unwrap_or_else(|| format!("loopcraft: {subject}")),
        body: secrets::mask(&format!("{first_line}\n\n{body}")),
        branch,
        base,
    })
}

/// Returns the item's number if the item is an issue of this repository. Another tracker may also
/// number its items, and `Closes` with such a number would close an unrelated issue.
fn own_issue_number(host: &dyn CodeHost, item_id: &str, item_url: Option<&str>) -> Option<String> {
    let number = host.parse_id(item_id).ok()?;
    let Some(item_url) = item_url else {
        return Some(number);
    };
    let issue = host.get(&number).ok()?;
    issue.url.eq_ignore_ascii_case(item_url).then_some(number)
}

/// Posts `LOOP_TEXT` and `LOOP_MARK` in the thread `LOOP_THREAD`, unless that mark is there already.
pub fn reply_from_environment(host: &dyn CodeHost, id: &str) -> Result<()> {
    let mark = required_variable("LOOP_MARK")?;
    let text = secrets::mask(&required_variable("LOOP_TEXT")?);
    let thread = variable("LOOP_THREAD");
    let comments = host.with_permissions(id, host.pull_comments(id)?)?;
    let is_this_reply = |comment: &Comment| {
        (comment.own || comment.writer) && comment.body.lines().any(|line| line.trim() == mark)
    };
    // A thread that has gone was resolved meanwhile, and its comments can no longer be seen.
    let is_resolved = |thread: &String| comments.iter().all(|comment| comment.thread != *thread);
    if comments.iter().any(is_this_reply) || thread.as_ref().is_some_and(is_resolved) {
        return Ok(());
    }
    let lines = Vec::from_iter(text.lines().map(markdown::escape));
    host.add_pull_comment(
        id,
        thread.as_deref(),
        &format!("{}\n\n{mark}", lines.join("\n")),
    )
}
