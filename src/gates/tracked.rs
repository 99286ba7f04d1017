//! Tells whether a path leads to files that another checkout tracks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use crate::git::{self, Git};
use crate::util::error::Result;

/// These files are often tracked only to keep a folder of ignored files in being.
const PLACEHOLDERS: [&str; 3] = [".gitkeep", ".keep", ".gitignore"];
const SUBMODULE_MODE: &str = "160000";

/// The project's other work trees. Git is asked for the files of each at most once.
pub(super) struct OtherCheckouts {
    tops: Vec<PathBuf>,
    /// The sorted paths of the tracked files, for each top that was asked about.
    files: BTreeMap<PathBuf, Vec<String>>,
}

impl OtherCheckouts {
    pub fn new(top: &Path, other_tops: &[PathBuf]) -> Self {
        let own = top.canonicalize().ok();
        let tops = other_tops.iter().filter_map(|top| top.canonicalize().ok());
        Self {
            tops: tops.filter(|top| Some(top) != own.as_ref()).collect(),
            files: BTreeMap::new(),
        }
    }

    /// Returns the top of the other checkout that holds `real_path`, which has no links in it.
    pub fn top_of<'a>(&self, real_path: &'a Path) -> Option<&'a Path> {
        git::find_work_tree(real_path).filter(|top| self.tops.iter().any(|other| other == top))
    }

    /// If `path` is absolute and leads to a file that another checkout tracks, or to a folder that
    /// holds one, returns its place from that checkout's top.
    pub fn tracked_path(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        if !path.is_absolute() {
            return Ok(None);
        }
        let Ok(real_path) = path.canonicalize() else {
            return Ok(None);
        };
        let Some(top) = self.top_of(&real_path) else {
            return Ok(None);
        };
        let inside = real_path.strip_prefix(top).unwrap_or(&real_path);
        let files = match self.files.entry(top.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(list_tracked(top)?),
        };
        Ok(has_file_at_or_under(files, &git::from_os_path(inside)).then(|| inside.to_owned()))
    }
}

/// Returns the mode and the path of each entry in a work tree's index.
pub(super) fn index_entries(top: &Path) -> Result<Vec<(String, String)>> {
    let entries = Git::at(top).run_for_list(&["ls-files", "-z", "--stage"])?;
    let parse = |entry: String| {
        let (mode, _) = entry.split_once(' ')?;
        let (_, path) = entry.split_once('\t')?;
        Some((mode.to_owned(), path.to_owned()))
    };
    Ok(entries.into_iter().filter_map(parse).collect())
}

fn list_tracked(top: &Path) -> Result<Vec<String>> {
    let is_placeholder = |path: &str| {
        let name = path.rsplit('/').next();
        name.is_some_and(|name| PLACEHOLDERS.contains(&name))
    };
    let entries = index_entries(top)?.into_iter();
    let files = entries.filter(|(mode, path)| mode != SUBMODULE_MODE && !is_placeholder(path));
    let mut paths: Vec<String> = files.map(|(_, path)| path).collect();
    paths.sort_unstable();
    Ok(paths)
}

fn has_file_at_or_under(sorted_files: &[String], path: &str) -> bool {
    let first_from = |start: &str| {
        let position = sorted_files.partition_point(|file| file.as_str() < start);
        sorted_files.get(position)
    };
    let folder = format!("{path}/");
    path.is_empty()
        || first_from(path).is_some_and(|file| file == path)
        || first_from(&folder).is_some_and(|file| file.starts_with(&folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_not_confused_with_names_that_start_like_it() {
        let files = ["src-old/a", "src.txt", "src/a", "tools/b"].map(str::to_owned);
        for path in ["", "src", "src/a", "src.txt", "tools"] {
            assert!(has_file_at_or_under(&files, path), "{path}");
        }
        for path in ["sr", "src/b", "tool", ".venv"] {
            assert!(!has_file_at_or_under(&files, path), "{path}");
        }
    }
}
