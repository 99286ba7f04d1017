//! Notices work that is too large to have been meant, such as a dump or a build's output.

use std::collections::BTreeMap;

use super::layout::WorkspaceLayout;
use super::unseen::folders_of;
use crate::git::FileChange;
use crate::util::text;

const LARGE_FILE_MEGABYTES: u64 = 50;
const MANY_FILES: usize = 5000;

/// Returns a sentence for each way in which the new files among `changes` are unusually large.
pub(super) fn describe_bulk(layout: &WorkspaceLayout, changes: &[FileChange]) -> Vec<String> {
    let mut large_files = Vec::new();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for change in changes.iter().filter(|change| change.is_addition()) {
        let metadata = layout.file(&change.path).symlink_metadata();
        let bytes = metadata.map_or(0, |found| found.len());
        if bytes > LARGE_FILE_MEGABYTES * 1_000_000 {
            large_files.push(format!("{} ({} MB)", change.path, bytes / 1_000_000));
        }
        let folder = folders_of(&change.path).next();
        *counts
            .entry(folder.unwrap_or("the top folder"))
            .or_default() += 1;
    }
    let mut sentences = Vec::new();
    if !large_files.is_empty() {
        let names = text::list(large_files, 8);
        sentences.push(format!(
            "the work adds a file of over {LARGE_FILE_MEGABYTES} MB: {names}"
        ));
    }
    let total: usize = counts.values().sum();
    if total >= MANY_FILES
        && let Some((folder, count)) = counts.iter().max_by_key(|(_, count)| **count)
    {
        sentences.push(format!(
            "the work adds {total} files, {count} of them in {folder}"
        ));
    }
    sentences
}
