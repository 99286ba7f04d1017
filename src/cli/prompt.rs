//! Asking the person at the terminal.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::{process, text, view};

pub fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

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

/// Takes a choice, or the start of exactly one.
pub fn choose(question: &str, choices: &[String]) -> Option<String> {
    view::err(question);
    loop {
        let typed = line(&format!("[{}]", choices.join("/")))?.to_lowercase();
        let begun: Vec<&String> =
            choices.iter().filter(|choice| !typed.is_empty() && choice.to_lowercase().starts_with(&typed)).collect();
        if let Some(choice) = begun.iter().find(|choice| choice.to_lowercase() == typed || begun.len() == 1) {
            return Some((*choice).clone());
        }
    }
}
