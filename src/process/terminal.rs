//! Whether this process is attached to a terminal.

use std::io::IsTerminal;

/// Returns whether a person could be asked a question and type an answer.
pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}
