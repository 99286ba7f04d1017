//! The vault, `.loop/memory/`: what a project has learnt, kept as plain Markdown.
//!
//! It holds a note for each lesson under `notes/`, an index of the notes, a hand-off between
//! sessions and a ledger of failures. People edit these files too, so a write changes only the
//! lines that it is about. Start at [`Vault`].

mod check;
mod edit;
mod front_matter;
mod handoff;
mod index;
mod layout;
mod ledger;
mod lesson;
mod lines;
mod note;
mod query;
mod search;
mod terms;
mod vault;

pub use edit::VaultEdit;
pub use layout::{
    ATTRIBUTES_FILE, HandoffSection, INDEX_FILE, LEDGER_FILE, STATE_FILE, initial_contents,
};
pub use ledger::FailureStage;
pub use lesson::Lesson;
pub use note::{Note, QuotedNote, link_target, link_targets};
pub use query::paths_in;
pub use vault::Vault;
