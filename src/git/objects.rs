//! Reads the content of many blobs with one git process.

use std::io::{self, BufRead, BufReader, Read};

use super::command::Git;
use super::diff::FileChange;
use super::path::to_bytes;
use crate::util::error::{IoContext, Result};

/// The text of a file before and after a change. A side on which there is no file is empty.
pub struct ChangeTexts {
    pub old: String,
    pub new: String,
}

impl Git {
    /// Returns the text of each named blob. The text is empty for a blob that is missing, or is
    /// larger than `max_bytes`.
    pub fn read_blobs(&self, names: &[&str], max_bytes: u64) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        self.cat_file(names, max_bytes)
            .cannot("run", "git cat-file")
    }

    /// Returns both texts of each change. A text that is larger than `max_bytes` is empty.
    pub fn read_change_texts(
        &self,
        changes: &[&FileChange],
        max_bytes: u64,
    ) -> Result<Vec<ChangeTexts>> {
        let names: Vec<&str> = changes
            .iter()
            .flat_map(|change| [&change.old, &change.new])
            .map(|blob| blob.as_ref().map_or("none", |blob| &blob.id))
            .collect();
        let mut texts = self.read_blobs(&names, max_bytes)?.into_iter();
        let mut pairs = Vec::new();
        while let (Some(old), Some(new)) = (texts.next(), texts.next()) {
            pairs.push(ChangeTexts { old, new });
        }
        Ok(pairs)
    }

    fn cat_file(&self, names: &[&str], max_bytes: u64) -> io::Result<Vec<String>> {
        let input: String = names
            .iter()
            .map(|name| format!("{}\n", name.replace('\n', " ")))
            .collect();
        let reader = self
            .expression(&["cat-file", "--batch"])
            .stdin_bytes(to_bytes(&input))
            .stderr_null()
            .reader()?;
        let mut output = BufReader::new(reader);
        let mut texts = Vec::new();
        for _ in names {
            texts.push(read_object(&mut output, max_bytes)?);
        }
        // Reading to the end waits for git, and reports its failure.
        output.read_to_end(&mut Vec::new())?;
        Ok(texts)
    }
}

/// Reads one answer of `git cat-file --batch`: a header that ends in the size, the content and a
/// line end. For a missing object there is only a header, without a size.
fn read_object(output: &mut impl BufRead, max_bytes: u64) -> io::Result<String> {
    let mut header = Vec::new();
    output.read_until(b'\n', &mut header)?;
    let header = String::from_utf8_lossy(&header);
    let last_word = header.trim_end().rsplit(' ').next();
    let Some(size) = last_word.and_then(|word| word.parse::<u64>().ok()) else {
        return Ok(String::new());
    };
    let is_wanted = size <= max_bytes && header.contains(" blob ");
    let kept = if is_wanted { size } else { 0 };
    let mut content = Vec::new();
    output.by_ref().take(kept).read_to_end(&mut content)?;
    io::copy(&mut output.by_ref().take(size - kept + 1), &mut io::sink())?;
    Ok(String::from_utf8_lossy(&content).into_owned())
}
