//! Running an item that has its own worktree, in an engine process of its own.
//!
//! The parent gives an [`ItemSpec`] to an [`ItemExecutor`], and answers the item through a
//! [`ParentHandle`]. The item's engine reaches the parent through a [`ParentConnection`].

mod interface;
mod local;
mod parent_connection;
mod protocol;

pub use interface::{ItemExecutor, ParentHandle, StopRequest};
pub use local::{ConnectFleet, ITEM_COMMAND, LocalExecutor, choose_executor};
pub use parent_connection::ParentConnection;
pub use protocol::ItemSpec;
