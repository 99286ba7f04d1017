//! What each ecosystem's detection returns.

/// The commands that the build files of one ecosystem call for.
pub(super) struct EcosystemCommands {
    pub gates: Vec<String>,
    /// The command that makes a fresh worktree usable.
    pub setup: Option<String>,
}

impl EcosystemCommands {
    pub fn new(gates: Vec<String>, setup: Option<&str>) -> Self {
        Self {
            gates,
            setup: setup.map(str::to_owned),
        }
    }
}

/// Quotes a word for the shell, if it needs that.
pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
