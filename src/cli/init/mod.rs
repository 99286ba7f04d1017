//! `loopcraft init`: sets up a project's `.loop/` folder.

mod backlog;
mod command;
mod detect;
mod question;

pub use command::{GITIGNORE_TEXT, InitCommand};
