//! Does for a commit what `git commit` does and `git commit-tree` does not: cleaning the message
//! up, reading text in the project's encoding, and naming the author.

use std::ffi::OsString;

use encoding_rs::Encoding;

use crate::git::{self, Git, GitConfig};
use crate::util::error::{Error, ErrorKind, Result};

/// What `commit.cleanup` does to a message that no editor was opened for.
#[derive(Clone, Copy, PartialEq)]
enum Cleanup {
    Verbatim,
    Whitespace,
    /// Comment lines are removed too.
    Strip,
}

/// The settings of git that shape a commit's message and author.
pub struct CommitSettings {
    git: Git,
    cleanup: Cleanup,
    /// The value of `i18n.commitEncoding`. Hooks and names may use it, but commits are written in
    /// UTF-8, which holds any text and which git converts for whoever reads it.
    encoding: Option<&'static Encoding>,
}

impl CommitSettings {
    pub fn read(git: &Git, config: &GitConfig) -> Result<Self> {
        let value_of = |wanted: &str| {
            let entry = config.iter().rfind(|(key, _)| key == wanted);
            entry.map(|(_, value)| value.as_str())
        };
        let cleanup = match value_of("commit.cleanup") {
            None | Some("default" | "whitespace" | "scissors") => Cleanup::Whitespace,
            Some("verbatim") => Cleanup::Verbatim,
            Some("strip") => Cleanup::Strip,
            Some(other) => {
                let message = format!("git's commit.cleanup is `{other}`, which git does not know");
                return Err(Error::new(ErrorKind::Repository, message)
                    .hint("Set it to strip, whitespace, verbatim, scissors or default."));
            }
        };
        let label = value_of("i18n.commitencoding");
        Ok(Self {
            git: git.clone(),
            cleanup,
            encoding: label.and_then(|label| Encoding::for_label(label.as_bytes())),
        })
    }

    /// Cleans `message` up. A line equal to `subject` stays even if it looks like a comment, since
    /// a task may well begin with `#12`.
    pub fn clean_up(&self, message: &str, subject: &str) -> Result<String> {
        if self.cleanup != Cleanup::Strip {
            return Ok(self.tidy(message));
        }
        let arguments = ["stripspace", "--strip-comments"];
        let stripped = self.git.run_mutation_with_input(&arguments, message)?;
        let has_subject = |text: &str| text.lines().any(|line| line.trim() == subject.trim());
        if has_subject(message) && !has_subject(&stripped) {
            return Ok(self.tidy(&format!("{subject}\n\n{stripped}")));
        }
        Ok(stripped)
    }

    /// Removes white space at the ends of lines, and each blank line that follows another, unless
    /// the message is to stay verbatim. The result has no final line break.
    pub fn tidy(&self, message: &str) -> String {
        if self.cleanup == Cleanup::Verbatim {
            return message.trim_end().to_owned();
        }
        let mut lines: Vec<&str> = message.trim().lines().map(str::trim_end).collect();
        lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
        lines.join("\n")
    }

    /// Reads a message to which hooks may have added lines in the project's encoding.
    pub fn decode(&self, bytes: &[u8]) -> String {
        let decode_line = |line| match (str::from_utf8(line), self.encoding) {
            (Err(_), Some(encoding)) => encoding.decode_without_bom_handling(line).0,
            _ => String::from_utf8_lossy(line),
        };
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        lines.map(decode_line).collect()
    }

    /// Returns the variables in which `git commit` tells its hooks who the author is.
    pub fn author_env(&self) -> Result<Vec<(String, OsString)>> {
        self.identity_env("AUTHOR")
    }

    /// Returns the variables that give the names in UTF-8, if git's config may hold them otherwise.
    pub fn names_in_utf8(&self) -> Result<Vec<(String, OsString)>> {
        if self.encoding.is_none() {
            return Ok(Vec::new());
        }
        Ok([
            self.identity_env("AUTHOR")?,
            self.identity_env("COMMITTER")?,
        ]
        .concat())
    }

    fn identity_env(&self, role: &str) -> Result<Vec<(String, OsString)>> {
        let printed = self.git.run(&["var", &format!("GIT_{role}_IDENT")])?;
        let identity = match self.encoding {
            Some(_) => self.decode(git::to_os_path(&printed).as_os_str().as_encoded_bytes()),
            None => printed,
        };
        // Git prints `NAME <EMAIL> SECONDS ZONE`, and allows no angle bracket in the first two.
        let (name, rest) = identity.split_once(" <").unwrap_or_default();
        let (email, date) = rest.split_once("> ").unwrap_or_default();
        let date = format!("@{date}");
        let variable =
            |(part, value)| (format!("GIT_{role}_{part}"), git::to_os_path(value).into());
        Ok([("NAME", name), ("EMAIL", email), ("DATE", &date)]
            .map(variable)
            .into())
    }
}
