//! Telling a tracker how an item ended, with a comment and a label.

use super::environment::{required_variable, variable};
use super::issue::LabelNames;
use super::tracker::Tracker;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{secrets, text};

/// Every report starts with this.
pub const REPORT_PREFIX: &str = "loopcraft: ";

/// The values of `LOOP_EVENT`.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum ReportedEvent {
    Started,
    Verified,
    Escalated,
}

/// Reports `LOOP_EVENT` on the issue `LOOP_ITEM_ID`.
pub fn report_from_environment(tracker: &dyn Tracker, labels: &LabelNames) -> Result<()> {
    let event = required_variable("LOOP_EVENT")?;
    let event = event.parse().map_err(|_| {
        Error::new(ErrorKind::Usage, format!("LOOP_EVENT cannot be `{event}`"))
            .hint("It is started, verified or escalated.")
    })?;
    let id = tracker.parse_id(&required_variable("LOOP_ITEM_ID")?)?;
    match event {
        ReportedEvent::Started => Ok(()),
        ReportedEvent::Verified => {
            // Removing the label keeps another clone from taking the issue again. The comment is
            // the report itself, so a failure to remove the label is ignored.
            let _ = tracker.remove_label(&id, labels.ready);
            if variable("LOOP_WAS_BLOCKED").is_some() {
                let _ = tracker.remove_label(&id, labels.blocked);
            }
            comment_once(tracker, &id, &verified_comment(tracker))
        }
        ReportedEvent::Escalated => {
            // The comment is tried even if the label could not be added.
            let labelled = tracker.add_label(&id, labels.blocked);
            comment_once(tracker, &id, &escalated_comment(tracker))?;
            labelled
        }
    }
}

fn verified_comment(tracker: &dyn Tracker) -> String {
    let escaped = |name| tracker.escape(&variable(name).unwrap_or_default());
    let mut comment = format!(
        "{REPORT_PREFIX}verified {} · commit {} · branch {}",
        escaped("LOOP_VERDICT"),
        escaped("LOOP_COMMIT"),
        escaped("LOOP_BRANCH")
    );
    if let Some(url) = variable("LOOP_PR_URL") {
        comment.push_str(&format!(" · PR {url}"));
    }
    comment
}

fn escalated_comment(tracker: &dyn Tracker) -> String {
    let note = secrets::mask(&variable("LOOP_NOTE").unwrap_or_default());
    let note = tracker.escape(&text::one_line(&note));
    format!("{REPORT_PREFIX}escalated — {note}")
}

/// Adds the comment, unless the issue already has it.
fn comment_once(tracker: &dyn Tracker, id: &str, text: &str) -> Result<()> {
    let is_repeated_call = variable("LOOP_REPEATED").is_some_and(|value| value == "1");
    match tracker.comments(id) {
        Ok(comments)
            if comments
                .iter()
                .any(|comment| comment.body.trim() == text.trim()) =>
        {
            Ok(())
        }
        // The earlier call may have added the comment, and there is no way to find out.
        Err(error) if is_repeated_call => Err(error),
        _ => tracker.add_comment(id, text),
    }
}
