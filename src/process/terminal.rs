//! Whether this process has a terminal, and whether a child is waiting for it.

use std::io::IsTerminal;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// Returns whether a person could be asked a question and type an answer.
pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Returns whether the child with this id was stopped for using the terminal. That happens to any
/// process outside the terminal's foreground group, such as one that asks for a passphrase.
pub(super) fn waits_for_terminal(child: i32) -> bool {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let status = Pid::from_raw(child).and_then(|pid| waitid(WaitId::Pid(pid), options).ok()?);
    let signal = status.and_then(|status| status.stopping_signal());
    matches!(signal, Some(libc::SIGTTIN | libc::SIGTTOU))
}
