//! `loopcraft init`: sets up a project's `.loop/` folder.

mod backlog;
mod candidate;
mod ci;
mod command;
mod copy;
mod detect;
mod known_checks;
mod question;
mod sandbox;
mod scheduled;
mod selection;
mod strict;
mod trial;
mod verdict;

pub use command::{GITIGNORE_TEXT, InitCommand};
pub use copy::CheckoutCopy;
