//! Some CLIs read in the file that follows an `@`. A task or a diff must not be able to ask for that.

use super::AgentRequest;
use crate::process::LaunchSpec;
use crate::util::error::Result;
use crate::util::files;

const NOTE: &str = include_str!("../../workflows/prompts/engine/escaped.md");

/// Where a CLI takes an `@` for the start of a file's name.
#[derive(Clone, Copy, PartialEq)]
pub enum Mentions {
    Anywhere,
    OutsideWords,
}

impl Mentions {
    /// Gives the CLI `prompt` with no mention left in it.
    pub fn send_escaped(
        self,
        prompt: &str,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        let file = request.file("stdin.md");
        files::write(&file, self.escape(prompt))?;
        launch.stdin = Some(file);
        Ok(())
    }

    fn escape(self, prompt: &str) -> String {
        let mut escaped = String::with_capacity(prompt.len());
        for c in prompt.chars() {
            if c == '@'
                && (self == Self::Anywhere
                    || !escaped.ends_with(|last: char| last.is_ascii_alphanumeric()))
            {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        if escaped.len() == prompt.len() {
            escaped
        } else {
            format!("{escaped}\n\n{NOTE}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Mentions, NOTE};

    #[test]
    fn only_what_a_cli_would_expand_is_escaped() {
        assert_eq!(
            Mentions::OutsideWords.escape("me@example.invalid"),
            "me@example.invalid"
        );
        assert_eq!(
            Mentions::OutsideWords.escape("@a b@c"),
            format!("\\@a b@c\n\n{NOTE}")
        );
        assert_eq!(
            Mentions::Anywhere.escape("@a b@c"),
            format!("\\@a b\\@c\n\n{NOTE}")
        );
    }
}
