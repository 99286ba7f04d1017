//! Keeps the work as git trees: it takes snapshots, undoes forbidden changes, restores earlier
//! versions, and commits exactly what was checked.
//!
//! The *base* is the files without the run's work. A *snapshot* is the files as they are now. The
//! *work* is the difference between the two, without records, the vault and scratch files.
//!
//! Start reading at [`Workspace`], which owns the other parts.

mod audit;
mod bulk;
mod caches;
mod case_renames;
mod checkout;
mod clean_checkout;
mod commit;
mod env_files;
mod events;
mod exposure;
mod file_times;
mod git_settings;
mod handle;
mod hidden;
mod history;
mod ignore_rules;
mod ignored_files;
mod journal;
mod late_edits;
mod layout;
mod made_files;
mod merge;
mod object_keeper;
mod patch;
mod policy;
mod recovery;
mod ref_changes;
mod restore;
mod rules;
mod saved_refs;
mod set_aside;
mod setup_writes;
mod shared_refs;
mod snapshots;
mod stale_locks;
mod standing;
mod stashed_changes;
mod state;
mod step_commits;
mod submodules;
mod test_runner_files;
mod tracker;
mod trailers;
mod transfer;
mod trees;
mod unseen;
mod untracked_backup;
mod untracked_files;
mod user_files;
mod vault_writes;
mod watch;
mod watch_end;
mod worktree;

pub use audit::{AuditStatus, audit};
pub use clean_checkout::{CleanCheckout, tree_to_commit};
pub use commit::{DirtyFiles, StagedCommit};
pub use events::{PendingCommit, WorkEvent};
pub use handle::Workspace;
pub use history::delete_saved_refs;
pub use journal::WorkLog;
pub use layout::{WorkspaceConfig, git_for_snapshots};
pub use object_keeper::OBJECT_TRIES;
pub use policy::WritePolicy;
pub use recovery::CrashTime;
pub use rules::{PathRules, SETUP_PATHS};
pub use saved_refs::saved_refs_prefix;
pub use set_aside::has_files_set_aside;
pub use setup_writes::SetupWrites;
pub use standing::TrailerHistory;
pub use state::WorkspaceState;
pub use submodules::check_out_submodules;
pub use test_runner_files::is_test_runner_setup;
pub use trailers::{
    CommitMessage, PATCH_TRAILER, VERIFIED_TRAILER, verified_score, with_merged_patch,
};
pub use transfer::ItemResult;
pub use trees::parse_tree_id;
pub use untracked_backup::BACKUP_FOLDER;
pub use vault_writes::announce_vault_write;
pub use watch_end::StepChanges;
pub use worktree::{Removal, Worktree, Worktrees};
