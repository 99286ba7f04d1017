//! What loopcraft needs of an issue tracker.

use super::issue::Issue;
use super::pull::Comment;
use crate::util::error::{Error, ErrorKind, Result};

/// A connection to a tracker. Each `id` that is passed in has come from [`Tracker::parse_id`].
pub trait Tracker {
    /// Returns the id as the tracker writes it, or a `Usage` error. Ids become parts of URLs, so
    /// this must refuse any other text.
    fn parse_id(&self, text: &str) -> Result<String>;
    /// Returns `text` in a form that a comment shows as it is, with no markup, link or mention.
    fn escape(&self, text: &str) -> String;
    /// Returns all the issues that match the filter. It must fail rather than return only some.
    fn list(&self, filter: Option<&str>) -> Result<Vec<Issue>>;
    fn get(&self, id: &str) -> Result<Issue>;
    /// Returns every comment on the issue, oldest first, with `writer` left false.
    fn comments(&self, id: &str) -> Result<Vec<Comment>>;
    /// Returns whether the author of a comment on this issue has write permission.
    fn is_writer(&self, id: &str, author: &str) -> Result<bool>;
    fn add_comment(&self, id: &str, text: &str) -> Result<()>;
    fn add_label(&self, id: &str, label: &str) -> Result<()>;
    fn remove_label(&self, id: &str, label: &str) -> Result<()>;

    /// Fills in `writer`, and asks once for each author.
    fn with_permissions(&self, id: &str, mut comments: Vec<Comment>) -> Result<Vec<Comment>> {
        for place in 0..comments.len() {
            let author = &comments[place].author;
            comments[place].writer = match comments[..place].iter().find(|it| it.author == *author)
            {
                Some(earlier) => earlier.writer,
                None => !author.is_empty() && self.is_writer(id, author)?,
            };
        }
        Ok(comments)
    }
}

/// Reads the id of a tracker that numbers its issues.
pub fn parse_number(text: &str, tracker: &str) -> Result<String> {
    let Ok(number) = text.trim_start_matches(['#', '!']).parse::<u64>() else {
        let message = format!("`{text}` is not the number of a {tracker} issue");
        return Err(Error::new(ErrorKind::Usage, message).hint("Write it as 123 or #123."));
    };
    Ok(number.to_string())
}
