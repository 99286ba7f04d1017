//! Collects what was printed about each failure.

use std::collections::HashMap;

use crate::gates::results::runners::excerpt::Excerpt;

const MAX_MESSAGES: usize = 200;

#[derive(Default)]
pub struct Messages {
    by_test: HashMap<String, Excerpt>,
    /// The test that the next lines are about, and its lines so far.
    current: Option<(String, Excerpt)>,
}

impl Messages {
    /// Takes the lines that follow as this test's message, in place of any earlier one.
    pub fn start(&mut self, test: &str) {
        self.stop();
        self.current = Some((test.to_owned(), Excerpt::default()));
    }

    pub fn is_collecting(&self) -> bool {
        self.current.is_some()
    }

    pub fn push_line(&mut self, line: &str) {
        if let Some((_, message)) = &mut self.current {
            message.push_line(line);
        }
    }

    pub fn stop(&mut self) {
        if let Some((test, message)) = self.current.take()
            && !message.text().trim().is_empty()
            && self.by_test.len() < MAX_MESSAGES
        {
            self.by_test.insert(test, message);
        }
    }

    pub fn forget(&mut self, test: &str) {
        self.by_test.remove(test);
    }

    pub fn take(&mut self, test: &str) -> Option<String> {
        self.stop();
        let message = self.by_test.remove(test)?;
        Some(message.text().to_owned())
    }
}
