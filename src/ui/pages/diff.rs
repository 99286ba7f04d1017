//! The files of a change, and the lines of one of them, a page at a time.

use std::io::{BufRead, BufReader};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::git::Git;
use crate::journal::RunFolder;
use crate::run::items::TreeChange;
use crate::ui::highlight::{CodePart, highlight};
use crate::ui::site::Site;
use crate::util::error::{IoContext, Result};
use crate::util::text;
use crate::view::sanitize;
use crate::workspace::git_for_snapshots;

const LINES_PER_PAGE: usize = 500;
/// Of a longer line, this many bytes are shown from each end.
const LINE_END_BYTES: usize = 2000;
/// Files are shown open until there are this many, or they have this many changed lines.
const OPEN_FILES: usize = 25;
const OPEN_LINES: u64 = 1500;

#[derive(Serialize)]
pub struct ChangedFile {
    path: String,
    /// It differs from `path` if the file was renamed.
    old_path: String,
    /// These are `None` for a binary file.
    added: Option<u64>,
    removed: Option<u64>,
    is_open: bool,
}

#[derive(Deserialize)]
pub struct DiffQuery {
    base: String,
    tree: String,
    path: String,
    old_path: String,
    /// The number of lines that are on the page already.
    #[serde(default)]
    skip: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum LineKind {
    Added,
    Removed,
    Same,
    /// A hunk's heading, or what git says of the file, such as its new mode.
    Note,
}

#[derive(Serialize)]
struct DiffLine {
    kind: LineKind,
    old: Option<u64>,
    new: Option<u64>,
    #[serde(skip)]
    text: String,
    parts: Vec<CodePart>,
}

/// Numbers the lines of a patch.
#[derive(Default)]
struct PatchReader {
    /// The numbers of the next old and new lines. It is `None` in a file's header.
    next: Option<(u64, u64)>,
}

fn git(site: &Site, folder: &RunFolder) -> Git {
    git_for_snapshots(folder.path(), site.project.top()).with_env("GIT_LITERAL_PATHSPECS", "1")
}

pub fn changed_files(
    site: &Site,
    folder: &RunFolder,
    change: &TreeChange,
) -> Result<Vec<ChangedFile>> {
    let arguments = [
        "diff-tree",
        "-r",
        "-z",
        "-M",
        "--numstat",
        &change.base,
        &change.tree,
        "--",
    ];
    let mut fields = git(site, folder).run_for_list(&arguments)?.into_iter();
    let mut files = Vec::new();
    let mut lines = 0;
    while let Some(field) = fields.next() {
        let [added, removed, path] = Vec::from_iter(field.splitn(3, '\t'))[..] else {
            continue;
        };
        // The two paths of a renamed file are the next fields.
        let [old_path, path] = [(); 2].map(|()| match path {
            "" => fields.next().unwrap_or_default(),
            path => path.to_owned(),
        });
        let [added, removed] = [added, removed].map(|count| count.parse::<u64>().ok());
        let size = added.unwrap_or(0) + removed.unwrap_or(0);
        let is_open = files.len() < OPEN_FILES && lines + size <= OPEN_LINES;
        lines += if is_open { size } else { 0 };
        files.push(ChangedFile {
            path,
            old_path,
            added,
            removed,
            is_open,
        });
    }
    Ok(files)
}

pub fn render(site: &Site, id: &str, query: &DiffQuery) -> Result<String> {
    let DiffQuery {
        base,
        tree,
        path,
        old_path,
        skip,
    } = query;
    let patch = tempfile::NamedTempFile::new().cannot("create", "a temporary file")?;
    let arguments = [
        "diff-tree",
        "-p",
        "-M",
        "--end-of-options",
        base,
        tree,
        "--",
        path,
        old_path,
    ];
    git(site, &site.run_folder(id)?).run_to_file(&arguments, patch.path())?;

    let mut reader = PatchReader::default();
    let raw_lines = BufReader::new(patch.reopen().cannot("read", patch.path())?).split(b'\n');
    let all = raw_lines
        .map_while(std::io::Result::ok)
        .filter_map(|line| reader.read(&String::from_utf8_lossy(&line)));
    let mut lines = Vec::from_iter(all.skip(*skip).take(LINES_PER_PAGE + 1));
    let has_more = lines.len() > LINES_PER_PAGE;
    lines.truncate(LINES_PER_PAGE);
    // Secrets are masked first, since colouring could split one.
    for line in &mut lines {
        line.text = text::head_and_tail(&sanitize(&line.text), LINE_END_BYTES, LINE_END_BYTES);
    }
    let (notes, code): (Vec<_>, Vec<_>) = lines
        .iter_mut()
        .partition(|line| line.kind == LineKind::Note);
    for (path, lines) in [("", notes), (path.as_str(), code)] {
        let parts = highlight(
            path,
            &Vec::from_iter(lines.iter().map(|line| line.text.as_str())),
        );
        for (line, parts) in lines.into_iter().zip(parts) {
            line.parts = parts;
        }
    }
    let more = has_more.then(|| skip + LINES_PER_PAGE);
    site.render("diff.html", &json!({"lines": lines, "more": more}))
}

impl PatchReader {
    /// Returns `None` for a line of the header that only repeats the file's name.
    fn read(&mut self, line: &str) -> Option<DiffLine> {
        let line = line.strip_suffix('\r').unwrap_or(line);
        let diff_line = |kind, old, new, text: &str| {
            Some(DiffLine {
                kind,
                old,
                new,
                text: text.into(),
                parts: Vec::new(),
            })
        };
        let take = |number: &mut u64| Some(std::mem::replace(number, *number + 1));
        match (line.split_at_checked(1), &mut self.next) {
            (Some(("+", text)), Some((_, new))) => {
                return diff_line(LineKind::Added, None, take(new), text);
            }
            (Some(("-", text)), Some((old, _))) => {
                return diff_line(LineKind::Removed, take(old), None, text);
            }
            (Some((" ", text)), Some((old, new))) => {
                return diff_line(LineKind::Same, take(old), take(new), text);
            }
            _ => {}
        }
        if line.starts_with("@@ ") {
            let start = |place| {
                line.split(' ')
                    .nth(place)?
                    .get(1..)?
                    .split(',')
                    .next()?
                    .parse()
                    .ok()
            };
            self.next = start(1).zip(start(2));
        } else if ["diff ", "index ", "--- ", "+++ "]
            .iter()
            .any(|start| line.starts_with(start))
        {
            self.next = None;
            return None;
        }
        diff_line(LineKind::Note, None, None, line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_code_that_looks_like_a_header_is_still_code() {
        let patch =
            "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9 @@ x\n--- a comment\n same\n+++ more";
        let mut reader = PatchReader::default();
        let lines = patch.lines().filter_map(|line| reader.read(line));
        assert_eq!(
            Vec::from_iter(lines.map(|line| (line.kind, line.old, line.new))),
            [
                (LineKind::Note, None, None),
                (LineKind::Removed, Some(7), None),
                (LineKind::Same, Some(8), Some(9)),
                (LineKind::Added, None, Some(10)),
            ]
        );
    }
}
