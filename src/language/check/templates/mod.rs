//! Checks that templates parse, read only names that exist, and quote values safely for a shell.

mod diagnose;
mod known_names;
mod shell_quoting;
mod syntax_hint;

pub(super) use diagnose::check;
