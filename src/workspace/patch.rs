//! Writes the patch that a judge reads, in which the work cannot pass its text off as binary.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::layout::WorkspaceLayout;
use super::trees::temporary_index;
use crate::git::{self, FileChange};
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::TreeId;

/// This many files are read at once, and fit on one command line.
const FILES_PER_COMMAND: usize = 50;
/// A larger file is left as git shows it.
const MAX_TEXT_BYTES: u64 = 8 << 20;
/// Git takes a file for binary if there is a NUL among this many bytes at its start.
const BYTES_THAT_GIT_TESTS: usize = 8000;

/// Writes the patch from `base` to `tree` into `file`.
///
/// Git follows the attributes in the work tree, which the work may have changed, and before 2.41 it
/// cannot be told otherwise. So each text file that it calls binary is added as text, unless the
/// base's own attributes say that it is not to be shown.
pub(super) fn write_patch(
    layout: &WorkspaceLayout,
    base: &TreeId,
    tree: &TreeId,
    file: &Path,
) -> Result<()> {
    let git = layout.git();
    git.run_to_file(&["diff-tree", "-p", "-M", base, tree], file)?;
    if !mentions_binary_files(file).cannot("read", file)? {
        return Ok(());
    }
    let paths = hidden_text_files(layout, base, tree)?;
    let part = layout.run_file("part.patch");
    for chunk in paths.chunks(FILES_PER_COMMAND) {
        let mut arguments = vec![
            "--literal-pathspecs",
            "diff-tree",
            "-p",
            "--text",
            base,
            tree,
            "--",
        ];
        arguments.extend(chunk.iter().map(String::as_str));
        git.run_to_file(&arguments, &part)?;
        let append = || {
            io::copy(
                &mut File::open(&part)?,
                &mut File::options().append(true).open(file)?,
            )
        };
        append().cannot("write", file)?;
    }
    // The part has not had its secrets masked.
    files::remove_if_present(&part)
}

fn mentions_binary_files(patch: &Path) -> io::Result<bool> {
    for line in BufReader::new(File::open(patch)?).split(b'\n') {
        if line?.starts_with(b"Binary files ") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn hidden_text_files(
    layout: &WorkspaceLayout,
    base: &TreeId,
    tree: &TreeId,
) -> Result<Vec<String>> {
    let git = layout.git();
    let counts = git.run_for_list(&[
        "diff-tree",
        "-r",
        "-z",
        "--no-renames",
        "--numstat",
        base,
        tree,
    ])?;
    let mut binary: BTreeSet<&str> = counts
        .iter()
        .filter_map(|entry| entry.strip_prefix("-\t-\t"))
        .collect();
    for path in not_shown_on_base(layout, base, &binary)? {
        binary.remove(path.as_str());
    }
    let changes = git.diff_trees(base, tree)?;
    let candidates: Vec<&FileChange> = changes
        .iter()
        .filter(|change| binary.contains(change.path.as_str()))
        .collect();
    let mut paths = Vec::new();
    for chunk in candidates.chunks(FILES_PER_COMMAND) {
        for (change, texts) in chunk
            .iter()
            .zip(git.read_change_texts(chunk, MAX_TEXT_BYTES)?)
        {
            if is_text(&texts.old) || is_text(&texts.new) {
                paths.push(change.path.clone());
            }
        }
    }
    Ok(paths)
}

/// Returns those of `paths` that have the attribute `-diff` in the base.
fn not_shown_on_base(
    layout: &WorkspaceLayout,
    base: &TreeId,
    paths: &BTreeSet<&str>,
) -> Result<Vec<String>> {
    // An agent can reach the user's global attributes, and no watch puts those back.
    let git = temporary_index(layout).with_setting("core.attributesFile=/dev/null");
    git.read_tree(base)?;
    let arguments = ["check-attr", "--cached", "-z", "--stdin", "diff"];
    let answer = git.run_mutation_with_input(&arguments, &git::null_terminated(paths))?;
    let fields: Vec<&str> = answer.split('\0').collect();
    let unset = fields.chunks_exact(3).filter(|entry| entry[2] == "unset");
    Ok(unset.map(|entry| entry[0].to_owned()).collect())
}

/// Returns whether `content` is text by git's own test, or is text with a stray NUL in it.
fn is_text(content: &str) -> bool {
    let is_odd = |c: &char| *c == '\u{fffd}' || (c.is_control() && !c.is_whitespace());
    let passes_gits_test = !content
        .bytes()
        .take(BYTES_THAT_GIT_TESTS)
        .any(|byte| byte == 0);
    !content.is_empty()
        && (passes_gits_test
            || content.chars().filter(is_odd).count() * 10 < content.chars().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_code_with_a_nul_is_text_and_an_image_is_not() {
        assert!(is_text("// \0\nexports.add = () => 5;\n"));
        assert!(!is_text("\u{fffd}PNG\r\n\u{1a}\n\0\0\0\rIHDR\0\0"));
        assert!(!is_text(""));
    }
}
