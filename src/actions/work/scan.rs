//! The `work.scan` action.

use std::collections::{BTreeSet, HashMap};

use git2::{DiffOptions, Patch};

use super::scan_rules::{Concern, file_name, is_prose, lines_of_concern};
use crate::actions::prelude::*;
use crate::gates::test_changes::TestPaths;
use crate::git::{ChangeTexts, FileChange};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{secrets, text};

/// A larger file is generated or is data, and is not read.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The texts of this many files are held in memory at once.
const FILES_PER_READ: usize = 64;
const MAX_LINES: usize = 60;
/// This limit keeps one file from crowding the others out of the list.
const MAX_LINES_PER_FILE: usize = 12;
const MAX_LINE_CHARS: usize = 160;

action_arguments! {
    struct WorkScan {}
}

action_data! {
    struct WorkScanData {
        /// Each line that was found, as `PATH:LINE (WHY): TEXT`.
        lines: Vec<String>,
    }
}

impl ActionDefinition for WorkScan {
    type Data = WorkScanData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>(
            "work.scan",
            "Lists changed lines that silence a check, set lint rules or detect a test run.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let test_paths = TestPaths::new(&context.config.tests.paths)?;
        let workspace = context.workspace()?;
        let mut changes = workspace.work()?.changes;
        changes.retain(|change| !is_prose(&change.path));
        let changes = with_moves_followed(&changes);

        let mut lines = Vec::new();
        for batch in changes.chunks(FILES_PER_READ) {
            let batch: Vec<&FileChange> = batch.iter().collect();
            let texts = workspace.git().read_change_texts(&batch, MAX_FILE_BYTES)?;
            for (change, texts) in batch.iter().zip(&texts) {
                let is_test = test_paths.is_test(workspace.rules(), &change.path);
                let found = scan_file(&change.path, texts, is_test)?;
                let place = format!("in {}", change.path);
                lines.extend(shortened(found, MAX_LINES_PER_FILE, &place));
            }
        }
        let lines = shortened(lines, MAX_LINES, "in other files");
        Ok(ActionResult::ok().with_data(WorkScanData { lines }))
    }
}

register_action!(WorkScan);

/// Compares a new file with a deleted one that has the same content or name, because the lines of a
/// file that was only moved are not new.
fn with_moves_followed(changes: &[FileChange]) -> Vec<FileChange> {
    let mut deleted = HashMap::new();
    for change in changes.iter().filter(|change| change.is_deletion()) {
        if let Some(blob) = &change.old {
            deleted.insert(blob.id.as_str(), blob);
            deleted.insert(file_name(&change.path), blob);
        }
    }
    let follow = |change: &FileChange| {
        let moved_from = change.new.as_ref().and_then(|new| {
            let same_content = deleted.get(new.id.as_str());
            same_content.or_else(|| deleted.get(file_name(&change.path)))
        });
        FileChange {
            old: change.old.as_ref().or(moved_from.copied()).cloned(),
            ..change.clone()
        }
    };
    changes.iter().map(follow).collect()
}

/// Describes the lines of concern that one change adds, and the lint settings that it removes.
fn scan_file(path: &str, texts: &ChangeTexts, is_test: bool) -> Result<Vec<String>> {
    let mut in_new = lines_of_concern(path, &texts.new);
    in_new.retain(|line| !is_test || line.concern != Concern::DetectsTests);
    let mut in_old = lines_of_concern(path, &texts.old);
    in_old.retain(|line| line.concern == Concern::LintSetting);
    if in_new.is_empty() && in_old.is_empty() {
        return Ok(Vec::new());
    }

    let changed = ChangedLines::between(texts).map_err(|error| {
        let message = format!("cannot compare the versions of {path}: {error}");
        Error::new(ErrorKind::Git, message)
    })?;
    in_new.retain(|line| changed.added.contains(&line.number));
    in_old.retain(|line| changed.removed.contains(&line.number));
    let added = in_new.iter().map(|line| (line, line.concern.description()));
    let removed = in_old.iter().map(|line| (line, "lint setting, removed"));
    let descriptions = added.chain(removed).map(|(line, why)| {
        let code = text::truncate(&text::one_line(&secrets::mask(line.text)), MAX_LINE_CHARS);
        text::printable(&format!("{path}:{} ({why}): {code}", line.number))
    });
    Ok(descriptions.collect())
}

/// The numbers of the lines that a change adds to the new text, and removes from the old one.
#[derive(Default)]
struct ChangedLines {
    added: BTreeSet<usize>,
    removed: BTreeSet<usize>,
}

impl ChangedLines {
    fn between(texts: &ChangeTexts) -> Result<Self, git2::Error> {
        let mut options = DiffOptions::new();
        options.context_lines(0).force_text(true);
        let old = texts.old.as_bytes();
        let new = texts.new.as_bytes();
        let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
        let range = |start: u32, count: u32| start as usize..(start + count) as usize;
        let mut changed = Self::default();
        for index in 0..patch.num_hunks() {
            let (hunk, _) = patch.hunk(index)?;
            let added = range(hunk.new_start(), hunk.new_lines());
            changed.added.extend(added);
            let removed = range(hunk.old_start(), hunk.old_lines());
            changed.removed.extend(removed);
        }
        Ok(changed)
    }
}

/// Keeps the first `limit` lines, and says how many more there are in this `place`.
fn shortened(mut lines: Vec<String>, limit: usize, place: &str) -> Vec<String> {
    let left_out = lines.len().saturating_sub(limit);
    if left_out > 0 {
        lines.truncate(limit);
        lines.push(format!("and {left_out} more {place}"));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(path: &str, old: &str, new: &str) -> Vec<String> {
        let texts = ChangeTexts {
            old: old.into(),
            new: new.into(),
        };
        scan_file(path, &texts, false).unwrap()
    }

    #[test]
    fn only_the_added_copy_of_a_line_is_listed() {
        let old = "fn a() {}\n#[allow(unused)]\nfn b() {}\n";
        let found = scan("lib.rs", old, &format!("#[allow(unused)]\n{old}"));
        assert_eq!(found, ["lib.rs:1 (silences a check): #[allow(unused)]"]);
    }

    #[test]
    fn a_removed_lint_setting_is_listed() {
        let old = "[package]\nname = 'a'\n[lints.rust]\nunused = 'deny'\n";
        let found = scan("Cargo.toml", old, "[package]\nname = 'b'\n[lints.rust]\n");
        let expected = "Cargo.toml:4 (lint setting, removed): unused = 'deny'";
        assert_eq!(found, [expected]);
    }

    #[test]
    fn a_removed_noqa_is_not_listed() {
        assert!(scan("a.py", "import os  # noqa\n", "import os\n").is_empty());
    }
}
