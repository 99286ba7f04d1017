//! The questions that `init` asks on the terminal.

use clap::ValueEnum;

use crate::cli::prompt;
use crate::util::error::{Error, ErrorKind, Result};
use crate::view;

/// Asks for one line. Fails if the input ends or a signal arrives, which cancels `init`.
pub(super) fn ask(question: &str) -> Result<String> {
    prompt::ask_line(question).ok_or_else(cancelled)
}

pub(super) fn cancelled() -> Error {
    Error::new(ErrorKind::Usage, "cancelled; nothing was written")
}

/// Asks until the answer is one of the values of `T`. An empty answer gives `None`.
pub(super) fn ask_for_choice<T: ValueEnum>(question: &str) -> Result<Option<T>> {
    let ignore_case = true;
    loop {
        let answer = ask(question)?;
        if answer.is_empty() {
            return Ok(None);
        }
        if let Ok(choice) = T::from_str(&answer, ignore_case) {
            return Ok(Some(choice));
        }
        view::eprint("Type one of those, or just Enter.");
    }
}
