//! Escaping file mentions in a prompt.
//!
//! Some CLIs read in the file whose name follows an `@`. The text of a task or a diff must not be
//! able to make them do that.

use super::request::AgentRequest;
use crate::process::LaunchSpec;
use crate::util::error::Result;
use crate::util::files;

/// The note that tells the agent about the added backslashes.
const ESCAPE_NOTE: &str = include_str!("../../workflows/prompts/engine/escaped.md");

/// Where a CLI takes an `@` as the start of a file's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MentionSyntax {
    Anywhere,
    /// An `@` that follows a letter or a digit, as in an email address, is not a mention.
    OutsideWords,
}

impl MentionSyntax {
    /// Makes `prompt`, with every mention escaped, the stdin of `launch`.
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
        for character in prompt.chars() {
            if character == '@' && self.allows_mention_after(&escaped) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        if escaped.len() == prompt.len() {
            escaped
        } else {
            format!("{escaped}\n\n{ESCAPE_NOTE}")
        }
    }

    fn allows_mention_after(self, text: &str) -> bool {
        self == Self::Anywhere || !text.ends_with(|last: char| last.is_ascii_alphanumeric())
    }
}

#[cfg(test)]
mod tests {
    use super::{ESCAPE_NOTE, MentionSyntax};

    #[test]
    fn only_what_a_cli_would_expand_is_escaped() {
        assert_eq!(
            MentionSyntax::OutsideWords.escape("me@example.invalid"),
            "me@example.invalid"
        );
        assert_eq!(
            MentionSyntax::OutsideWords.escape("@a b@c"),
            format!("\\@a b@c\n\n{ESCAPE_NOTE}")
        );
        assert_eq!(
            MentionSyntax::Anywhere.escape("@a b@c"),
            format!("\\@a b\\@c\n\n{ESCAPE_NOTE}")
        );
    }
}
