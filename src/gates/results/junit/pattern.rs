//! Finds the files that a gate's `report` names.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;

use crate::util::error::{Error, ErrorKind, Result};

/// A wildcard does not enter these folders, which are large and hold other projects' reports.
const SKIPPED_FOLDERS: [&str; 3] = [".git", ".loop", "node_modules"];

/// A path or a glob. Unlike the config's other globs it also matches ignored files.
pub struct ReportPattern {
    /// The pattern as the config has it.
    pub written: String,
    /// The part before the first wildcard. Nothing outside it is searched.
    start: PathBuf,
    wildcards: Option<Wildcards>,
}

struct Wildcards {
    /// Matches a path from the pattern's `start`.
    matcher: GlobMatcher,
    max_depth: Option<usize>,
}

impl ReportPattern {
    pub fn new(root: &Path, written: &str) -> Result<Self> {
        let is_plain = |part: &Component| {
            let name = part.as_os_str().to_string_lossy();
            !name.contains(['*', '?', '[', '{'])
        };
        let parts = Path::new(written).components();
        let plain: PathBuf = parts.clone().take_while(is_plain).collect();
        let rest: PathBuf = parts.skip_while(is_plain).collect();
        let wildcards = match rest.to_string_lossy().as_ref() {
            "" => None,
            glob => Some(Wildcards::new(glob).map_err(|error| {
                let message = format!("the report {written} is not a valid glob: {}", error.kind());
                Error::new(ErrorKind::Config, message)
                    .hint("Correct the gate's `report` in the config.")
            })?),
        };
        Ok(Self {
            written: written.to_owned(),
            start: root.join(plain).components().collect(),
            wildcards,
        })
    }

    pub fn find_files(&self) -> Vec<PathBuf> {
        let mut found = match &self.wildcards {
            Some(wildcards) => wildcards.find_under(&self.start),
            None => vec![self.start.clone()],
        };
        found.retain(|path| path.is_file());
        found
    }
}

impl Wildcards {
    fn new(glob: &str) -> Result<Self, globset::Error> {
        let compiled = GlobBuilder::new(glob).literal_separator(true).build()?;
        Ok(Self {
            matcher: compiled.compile_matcher(),
            max_depth: (!glob.contains("**")).then(|| glob.split('/').count()),
        })
    }

    fn find_under(&self, start: &Path) -> Vec<PathBuf> {
        let matches = |path: &PathBuf| {
            path.strip_prefix(start)
                .is_ok_and(|rest| self.matcher.is_match(rest))
        };
        WalkBuilder::new(start)
            .standard_filters(false)
            .max_depth(self.max_depth)
            // With no limit on the depth, a link could lead through the whole disk.
            .follow_links(self.max_depth.is_some())
            .filter_entry(|entry| {
                !SKIPPED_FOLDERS
                    .iter()
                    .any(|name| entry.file_name() == *name)
            })
            .build()
            .flatten()
            .map(ignore::DirEntry::into_path)
            .filter(matches)
            .collect()
    }
}
