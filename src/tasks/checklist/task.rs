//! One task of a checklist.

use serde::Serialize;

use crate::util::json;

/// What a task's checkbox says.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskStatus {
    Open,
    Done,
    Blocked,
}

impl TaskStatus {
    /// Reads what stands between the brackets of a checkbox.
    pub(super) fn from_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            " " => Some(Self::Open),
            "x" | "X" => Some(Self::Done),
            "!" => Some(Self::Blocked),
            _ => None,
        }
    }

    /// Returns what is written between the brackets of a checkbox.
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Open => " ",
            Self::Done => "x",
            Self::Blocked => "!",
        }
    }
}

/// A list item or a heading that starts with a checkbox. Templates read its JSON form.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ChecklistTask {
    /// A hash of the task's sections, title and check, and a number that tells apart tasks with
    /// the same hash. The id therefore stays the same when the text around the task is edited.
    pub id: String,
    pub title: String,
    /// The command after `| verify:`.
    #[serde(with = "json::empty_as_none")]
    pub check: Option<String>,
    /// The text under the title.
    pub body: String,
    /// The headings above the task, with the outermost first.
    pub sections: Vec<String>,
    /// The number of the task's first line, counted from 1.
    pub line: usize,
    #[serde(skip)]
    pub status: TaskStatus,
    /// The places, among the document's tasks, of those that this one depends on.
    #[serde(skip)]
    pub after: Vec<usize>,
    /// The title of a prerequisite that is no task, because its box has another mark.
    #[serde(skip)]
    pub awaited_box: Option<String>,
    /// The number before the task, if it is in a numbered list.
    #[serde(skip)]
    pub(super) list_number: Option<u32>,
    /// This is false for a plain bullet, which is a task only in a backlog.
    #[serde(skip)]
    pub(in crate::tasks) has_checkbox: bool,
    /// The offset in the source of the byte between the brackets, or of a plain bullet.
    #[serde(skip)]
    pub(super) offset: usize,
}
