//! Asking the person at the terminal.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::util::text;
use crate::{process, view};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Asks for one line of text. Returns `None` at the end of input, or on a signal.
pub fn ask_line(question: &str) -> Option<String> {
    let _ = write!(std::io::stderr(), "{} ", text::printable(question));
    // Reading blocks, so another thread reads while this one watches for a signal.
    let (sender, receiver) = channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next().and_then(Result::ok)));
    loop {
        match receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) if process::received_signal().is_none() => {}
            Ok(Some(answer)) => return Some(answer.trim().to_owned()),
            _ => {
                // This ends the line of the question.
                view::eprint("");
                return None;
            }
        }
    }
}

/// Asks until the user types a choice, or the start of exactly one. With no choices, any text will
/// do. Returns `None` at the end of input, or on a signal.
pub fn choose(question: &str, choices: &[String]) -> Option<String> {
    view::eprint(question);
    if choices.is_empty() {
        return std::iter::from_fn(|| ask_line(">")).find(|answer| !answer.is_empty());
    }
    loop {
        let typed = ask_line(&format!("[{}]", choices.join("/")))?;
        if let Some(choice) = matching_choice(&typed.to_lowercase(), choices) {
            return Some(choice.clone());
        }
        view::eprint("Type one of these, or enough of its start to tell which.");
    }
}

fn matching_choice<'a>(typed: &str, choices: &'a [String]) -> Option<&'a String> {
    let candidates: Vec<&String> = choices
        .iter()
        .filter(|choice| !typed.is_empty() && choice.to_lowercase().starts_with(typed))
        .collect();
    match candidates[..] {
        [only] => Some(only),
        _ => candidates
            .into_iter()
            .find(|choice| choice.to_lowercase() == typed),
    }
}
