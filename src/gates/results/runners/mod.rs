//! A file for each test runner. Each one registers itself.

mod node;
mod python;
mod watch_mode;
