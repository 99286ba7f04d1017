//! Asking the person at the terminal.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::util::text;
use crate::{process, view};

/// `None` at the end of input, or on a signal.
pub fn line(question: &str) -> Option<String> {
    let _ = write!(std::io::stderr(), "{} ", text::printable(question));
    let (sender, receiver) = channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next().and_then(Result::ok)));
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) if process::interruption().is_none() => {}
            Ok(Some(answer)) => return Some(answer.trim().to_owned()),
            _ => {
                view::err("");
                return None;
            }
        }
    }
}

/// Takes a choice, or the start of exactly one; with no choices, any text.
pub fn choose(question: &str, choices: &[String]) -> Option<String> {
    view::err(question);
    if choices.is_empty() {
        return std::iter::from_fn(|| line(">")).find(|answer| !answer.is_empty());
    }
    loop {
        let typed = line(&format!("[{}]", choices.join("/")))?.to_lowercase();
        let begun: Vec<&String> = choices
            .iter()
            .filter(|choice| !typed.is_empty() && choice.to_lowercase().starts_with(&typed))
            .collect();
        if let Some(choice) = begun
            .iter()
            .find(|choice| choice.to_lowercase() == typed || begun.len() == 1)
        {
            return Some((*choice).clone());
        }
        view::err("Type one of these, or enough of its start to tell which.");
    }
}
