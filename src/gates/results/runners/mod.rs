//! A file for each test runner. Each one registers itself.

mod node;
mod watch_mode;
