//! What the user has decided about a run's items. The run may have ended, or may still be writing
//! its journal, so this has a file of its own in the run's folder.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::journal::RunFolder;
use crate::run::snapshot::RunSnapshot;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::{CommitId, RunId};

pub const REVIEWS_FILE: &str = "reviews.jsonl";

/// Returns whether the run is about the items of another run, which its input `run` names.
pub fn is_review(run: &RunSnapshot) -> bool {
    ["take", "reject", "redo"].contains(&run.start.workflow.as_str())
}

/// One decision about an item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "review", rename_all = "snake_case")]
pub enum Review {
    /// The item's change is in the history of this commit.
    Taken {
        commit: CommitId,
    },
    Rejected {
        reason: Option<String>,
    },
    /// The run that made the decision works on the item again.
    Redone {
        note: Option<String>,
    },
}

/// One line of the file.
#[derive(Serialize, Deserialize)]
pub struct ReviewRecord {
    pub at: Timestamp,
    /// The item's number.
    pub item: usize,
    /// The run that made the decision.
    pub by: RunId,
    #[serde(flatten)]
    pub review: Review,
}

/// Adds a decision about an item of the run in `folder`, unless it is there already.
pub fn record_review(folder: &RunFolder, item: usize, by: RunId, review: Review) -> Result<()> {
    let is_same =
        |known: &ReviewRecord| known.item == item && known.by == by && known.review == review;
    if read(folder)?.iter().any(is_same) {
        return Ok(());
    }
    let at = Timestamp::now();
    let record = ReviewRecord {
        at,
        item,
        by,
        review,
    };
    files::append_json_line(&folder.file(REVIEWS_FILE), &record)
}

/// Returns the decisions, oldest first.
pub fn read(folder: &RunFolder) -> Result<Vec<ReviewRecord>> {
    files::read_json_lines(&folder.file(REVIEWS_FILE))
}
