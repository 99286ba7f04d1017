//! Files that an agent's ignore rules keep out of the commit, though the checks can see them.

use std::fs::File;
use std::io::Read;
use std::time::SystemTime;

use super::Workspace;
use super::untracked_backup::{UntrackedBackup, changed_after};
use crate::gates::test_changes;
use crate::git::{self, FileChange};
use crate::util::error::Result;
use crate::util::globs::Globs;
use crate::util::{files, limits, text};

/// A larger ignored folder is build output, and too costly to set aside.
const MOST_SET_ASIDE: usize = 200;

/// The folder of an ignore file: empty, or ending in `/`.
pub fn ignore_folder(path: &str) -> Option<&str> {
    path.strip_suffix(".gitignore")
        .filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

pub fn added_rules(old: &str, new: &str) -> Vec<Globs> {
    new.lines()
        .filter(|line| !old.lines().any(|known| known == *line))
        .filter_map(|line| Globs::new([line]).ok())
        .collect()
}

impl Workspace {
    fn ignored_since(&mut self, since: SystemTime) -> Result<Vec<String>> {
        let ignored = self.snapshot()?.ignored;
        // A cache may ignore itself file by file, and so be listed that way.
        let is_in_cache = |path: &str| {
            path.match_indices('/').any(|(slash, _)| {
                self.is_scratch(&path[..=slash])
                    && ignored.iter().any(|entry| {
                        super::rules::SCRATCH_MARKERS
                            .iter()
                            .any(|marker| *entry == format!("{}{marker}", &path[..=slash]))
                    })
            })
        };
        Ok(ignored
            .iter()
            .filter(|path| {
                changed_after(&self.file(path), since)
                    && !self.is_scratch(path)
                    && !is_in_cache(path)
            })
            .cloned()
            .collect())
    }

    fn files_in(&self, entry: &str) -> Vec<String> {
        let relative = |file: &std::path::PathBuf| {
            Some(git::from_bytes(
                file.strip_prefix(&self.top)
                    .ok()?
                    .as_os_str()
                    .as_encoded_bytes(),
            ))
        };
        files::walk(&self.file(entry))
            .iter()
            .filter_map(relative)
            .filter(|path| !self.rules.is_scratch(path) && !path.contains("/.git/"))
            .collect()
    }

    /// PyTorch's files, a zip or a pickle, share an extension with Python's path files.
    fn holds_weights(&self, path: &str) -> bool {
        let mut start = [0; 2];
        path.ends_with(".pth")
            && File::open(self.file(path))
                .and_then(|mut file| file.read_exact(&mut start))
                .is_ok()
            && matches!(start, [b'P', b'K'] | [0x80, _])
    }

    /// Makes work of ignored runner hooks that the step wrote, and of whatever is hidden by a new rule that no commit would hold.
    pub fn expose_hidden(&mut self, since: SystemTime, outside: &UntrackedBackup) -> Result<()> {
        let (mut new, excludes) = (self.ignored_since(since)?, outside.added_excludes(self));
        for path in new.extract_if(.., |path| {
            test_changes::may_hold_login(path) && outside.was_ignored(path)
        }) {
            self.log.warn(format!(
                "{path} was changed, and may steer the checks; it is ignored, so no commit holds it"
            ))?;
        }
        let is_hook = |path: &str| test_changes::is_runner_setup(path) && !self.holds_weights(path);
        let hideouts: Vec<&str> = new.iter().filter_map(|path| ignore_folder(path)).collect();
        let is_hidden = |path: &&String| {
            is_hook(path)
                || excludes.iter().any(|rule| rule.matches(path))
                || hideouts.iter().any(|folder| path.starts_with(folder))
        };
        let exposed: Vec<String> = new
            .iter()
            .filter(is_hidden)
            .flat_map(|entry| self.files_in(entry))
            .filter(|path| self.rules.protection(path).is_none())
            .collect();
        if !exposed.is_empty() {
            self.log.notice(format!(
                "{} would have been hidden from git, and counts as work",
                text::list(&exposed, 8)
            ))?;
            self.include(&exposed)?;
            self.rebase(|baseline| baseline.exposed.extend(exposed))?;
        }
        self.drop_newly_ignored()
    }

    pub fn include(&mut self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            self.present = None;
        }
        self.indexed.stage_files(paths)
    }

    /// A file that an earlier attempt added stops being work once an ignore rule covers it.
    pub fn drop_newly_ignored(&mut self) -> Result<()> {
        let changes = self.work_as_it_stands()?.changes;
        if changes
            .iter()
            .all(|change| ignore_folder(&change.path).is_none())
        {
            return Ok(());
        }
        let is_added = |path: &String| {
            changes
                .iter()
                .any(|change| change.old.is_none() && change.path == *path)
                && !self.state.baseline.exposed.contains(path)
        };
        let ignored: Vec<String> = self
            .indexed
            .list(&[
                "ls-files",
                "-z",
                "--cached",
                "--ignored",
                "--exclude-standard",
            ])?
            .into_iter()
            .filter(is_added)
            .collect();
        self.exclude(&ignored)
    }

    pub fn exclude(&mut self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            self.present = None;
        }
        self.indexed
            .update_index(&["--force-remove", "-z", "--stdin"], paths)
    }

    /// Files made during the run and kept out by a rule or a cache marker that the work itself adds.
    pub fn newly_ignored(&mut self, changes: &[FileChange]) -> Result<Vec<String>> {
        let began = self.state.baseline.began();
        let is_small = |files: &Vec<String>| {
            files.len() <= MOST_SET_ASIDE
                && files
                    .iter()
                    .filter_map(|path| self.file(path).metadata().ok())
                    .map(|found| found.len())
                    .sum::<u64>()
                    <= limits::SOURCE_BYTES as u64
        };
        // A real cache is made again by whatever needs it; source under a cache's marker is not.
        let caches = self
            .present
            .iter()
            .flat_map(|present| &present.caches)
            .filter(|folder| changed_after(&self.file(folder), began));
        let mut found: Vec<String> = caches
            .map(|folder| self.files_in(folder))
            .filter(is_small)
            .flatten()
            .collect();
        for (change, folder) in changes
            .iter()
            .filter_map(|change| Some((change, ignore_folder(&change.path)?)))
        {
            let sides = [&change.old, &change.new]
                .map(|blob| blob.as_ref().map_or("none", |blob| &blob.id));
            let texts = self.indexed.texts(&sides, limits::SOURCE_BYTES as u64)?;
            let added = added_rules(&texts[0], &texts[1]);
            let is_covered = |entry: &String| {
                entry
                    .strip_prefix(folder)
                    .is_some_and(|entry| added.iter().any(|rule| rule.matches(entry)))
            };
            let entries = self.ignored_since(began)?.into_iter().filter(is_covered);
            found.extend(
                entries
                    .map(|entry| self.files_in(&entry))
                    .filter(|files| files.len() <= MOST_SET_ASIDE)
                    .flatten(),
            );
        }
        Ok(found)
    }
}
