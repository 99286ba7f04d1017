//! The `LOOP_*` variables through which a run tells an adapter about an item.

use crate::util::error::{Error, ErrorKind, Result};

/// Returns the trimmed value of an environment variable, or `None` if it is unset or blank.
pub(super) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    (!value.is_empty()).then(|| value.to_owned())
}

/// Returns the value of a variable that a run always sets for this command.
pub(super) fn required_variable(name: &str) -> Result<String> {
    variable(name).ok_or_else(|| {
        Error::new(ErrorKind::Usage, format!("{name} is not set"))
            .hint("`loopcraft run backlog` sets it when it calls this.")
    })
}

/// Returns the first of these variables that is set. They hold a forge's token.
pub(super) fn token(names: &[&str], hint: &str) -> Result<String> {
    names
        .iter()
        .find_map(|name| variable(name))
        .ok_or_else(|| Error::new(ErrorKind::Usage, format!("{} is not set", names[0])).hint(hint))
}

/// Tells the engine that this call may be made again after a crash. That is safe because the
/// bundled adapters check for a comment or a pull request before they create it.
pub fn declare_repeatable() {
    if let Some(file) = std::env::var_os("LOOP_REPEATABLE") {
        // The file is only a hint to the engine, so the call goes on without it.
        let _ = std::fs::write(file, "");
    }
}
