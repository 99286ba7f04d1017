//! What a resumed engine was asked to do before it carries on.

use serde::{Deserialize, Serialize};

/// The requests of one `resume` or `answer`. A fresh run has the default.
///
/// The runner passes this down to whichever child run was interrupted. That run takes the answer,
/// the reply or the discard, so that each is used once.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ResumeOptions {
    /// The pinned files have just been replaced. An item's engine works this out for itself.
    #[serde(skip)]
    pub is_reloading: bool,
    /// The last engine died. An item's engine works this out for itself.
    #[serde(skip)]
    pub follows_crash: bool,
    /// The edits of the interrupted step are to be undone.
    pub discard: bool,
    /// A blocked run is to get fresh attempts.
    pub retry: bool,
    /// The user's uncommitted edits may go into the commit.
    pub include_dirty: bool,
    pub answer: Option<String>,
    /// The last message of the live session, which has just stopped.
    pub reply: Option<String>,
    /// The answer is free text, not one of several choices.
    pub is_open_question: bool,
}
