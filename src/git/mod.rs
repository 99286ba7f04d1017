//! Runs the `git` program, which alone knows filters, sparse checkouts, hooks and every storage
//! format.
//!
//! [`Git`] starts the commands. The other files add its methods for one subject each.

mod command;
mod diff;
mod head;
mod index;
mod objects;
mod path;
mod refs;
#[cfg(feature = "temporal")]
mod remote;
mod repo;
mod status;
mod time_limit;

pub use command::Git;
pub use diff::{Blob, FileChange};
pub use head::{Head, HeadCache};
pub use index::copy_index;
pub use objects::ChangeTexts;
pub use path::{from_os_path, null_terminated, to_os_path};
pub use refs::{is_valid_branch_name, unused_branch_name};
#[cfg(feature = "temporal")]
pub use remote::RemoteOutcome;
pub use repo::{GitConfig, Repo, find_work_tree};
pub use status::GitStatus;
pub use time_limit::set_time_limit;
