//! Takes the files as a git tree, through an index that belongs to the run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::case_renames::find_case_renames;
use super::events::Baseline;
use super::ignore_rules::PINNED_EXCLUDES;
use super::layout::WorkspaceLayout;
use super::rules::{PathRules, built_in_scratch_patterns};
use super::untracked_files::UntrackedFiles;
use crate::git::{self, Git, Head};
use crate::memory::Vault;
use crate::util::change_counter::ChangeCounter;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::TreeId;

/// The name of the snapshot index in the run's folder.
const INDEX_FILE: &str = "index";

/// The lock files that a killed git may have left on the run's indexes.
const INDEX_LOCKS: [&str; 2] = ["index.lock", "tree.index.lock"];

/// The files at one moment.
#[derive(Debug, Clone)]
pub(super) struct Snapshot {
    /// The tree of every file that is neither ignored nor scratch.
    pub tree: TreeId,
    pub head: Head,
    /// The paths that the tree leaves out. A folder ends in `/`.
    pub ignored: Vec<String>,
    /// The nested repositories and dirty submodules, whose content the tree cannot hold.
    pub nested_repositories: BTreeSet<String>,
}

/// Owns the snapshot index, and remembers the latest snapshot for as long as no file can have
/// changed. The user's index is only ever read.
pub(super) struct Snapshots {
    layout: Rc<WorkspaceLayout>,
    git: Git,
    /// The latest snapshot, for as long as the index holds exactly its tree.
    latest: Option<Snapshot>,
    counter: Arc<ChangeCounter>,
    /// The value of `counter` at which `latest` shows the files as they are.
    valid_at: Option<u64>,
}

impl Snapshots {
    pub fn open(layout: Rc<WorkspaceLayout>) -> Result<Self> {
        for lock in INDEX_LOCKS {
            files::remove_if_present(&layout.run_file(lock))?;
        }
        let mut excludes = OsString::from("core.excludesFile=");
        excludes.push(pin_excludes(&layout)?);
        let git = layout.git().with_index(&layout.run_file(INDEX_FILE));
        Ok(Self {
            git: git.with_setting(excludes),
            latest: None,
            counter: ChangeCounter::start(layout.run_folder()),
            valid_at: None,
            layout,
        })
    }

    /// Returns a `Git` that uses the snapshot index. Call `forget_latest` before changing the
    /// index through it.
    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn index_file(&self) -> PathBuf {
        self.layout.run_file(INDEX_FILE)
    }

    /// Returns the files as they are now. It runs git only if they may have changed.
    pub fn current(&mut self, rules: &PathRules, baseline: &Baseline) -> Result<Snapshot> {
        // The count is read first, so that a change during the scan is noticed the next time.
        let count = self.counter.count();
        if let Some(latest) = &self.latest
            && self.valid_at == Some(count)
        {
            return Ok(latest.clone());
        }
        if self.latest.is_none() && self.layout.repo().is_some() && !self.index_file().exists() {
            self.reset_index(baseline)?;
        }
        let layout = Rc::clone(&self.layout);
        let mut is_retry = false;
        let snapshot = layout.objects.retry(|| {
            // The index may name an object that is gone, and git would not store that file again.
            if std::mem::replace(&mut is_retry, true) {
                self.reset_index(baseline)?;
            }
            self.follow_case_renames(baseline)?;
            let snapshot = self.scan(rules)?;
            layout.objects.hold(&snapshot.tree)?;
            Ok(snapshot)
        })?;
        self.latest = Some(snapshot.clone());
        self.valid_at = Some(count);
        Ok(snapshot)
    }

    /// Makes the next snapshot look at the files, whatever the counter says. This is for moments,
    /// such as just before a commit, at which even a person's edit must not be missed.
    pub fn force_rescan(&mut self) {
        self.valid_at = None;
    }

    /// Drops the latest snapshot, because the index is about to differ from it.
    pub fn forget_latest(&mut self) {
        self.latest = None;
    }

    /// Corrects the latest snapshot after the run itself has moved HEAD, which saves a scan.
    pub fn update_head(&mut self, update: impl FnOnce(&mut Head)) {
        if let Some(latest) = &mut self.latest {
            update(&mut latest.head);
        }
    }

    /// Puts files into the snapshots from now on, even if they are ignored.
    pub fn track(&mut self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            self.forget_latest();
        }
        self.git.stage_files(paths)
    }

    /// Takes files out of the index, so that the ignore rules apply to them again.
    pub fn untrack(&mut self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            self.forget_latest();
        }
        self.git.remove_from_index(paths)
    }

    /// Starts again from a copy of the user's index, which knows what is tracked and unchanged.
    pub fn reset_index(&mut self, baseline: &Baseline) -> Result<()> {
        let index = self.index_file();
        files::remove_if_present(&index)?;
        self.forget_latest();
        if let Some(user_index) = self.layout.user_index().filter(|file| file.exists()) {
            git::copy_index(&user_index, &index)?;
            self.clear_flags_that_hide_changes()?;
        }
        self.git.stage_files(&baseline.ignored_work)
    }

    /// Clears `assume-unchanged` everywhere, and `skip-worktree` wherever the file exists.
    fn clear_flags_that_hide_changes(&self) -> Result<()> {
        let entries = self.git.run_for_list(&["ls-files", "-v", "-z"])?;
        let mut assumed_unchanged = Vec::new();
        let mut skipped = Vec::new();
        for (tag, path) in entries.iter().filter_map(|entry| entry.split_once(' ')) {
            if tag.chars().all(char::is_lowercase) {
                assumed_unchanged.push(path);
            }
            if tag.eq_ignore_ascii_case("s") && self.layout.file(path).symlink_metadata().is_ok() {
                skipped.push(path);
            }
        }
        let clear = |option, paths| self.git.update_index(&[option, "-z", "--stdin"], paths);
        clear("--no-assume-unchanged", assumed_unchanged)?;
        clear("--no-skip-worktree", skipped)
    }

    /// Gives each file in the index the case that its name has been changed to.
    fn follow_case_renames(&mut self, baseline: &Baseline) -> Result<()> {
        let Some(respelt) = &baseline.respelt else {
            return Ok(());
        };
        let (old_paths, mut new_paths): (Vec<String>, Vec<String>) =
            find_case_renames(&self.layout, &self.git)?
                .into_iter()
                .filter(|rename| !respelt.contains(&rename.on_disk))
                .map(|rename| (rename.in_index, rename.on_disk))
                .unzip();
        new_paths.retain(|path| !self.is_plain_folder(path) && !self.is_behind_link(path));
        self.untrack(&old_paths)?;
        self.track(&new_paths)
    }

    /// Brings the index up to date with the files, and returns what it then holds.
    fn scan(&mut self, rules: &PathRules) -> Result<Snapshot> {
        // Git fails on, or cuts short, a note that an item or another run replaces as it is read.
        let _vault_lock =
            Vault::find(self.layout.project_root()).and_then(|vault| vault.lock_shared());
        let status = self.git.status()?;

        // A file that became a folder has to leave the index before git will list what is in it.
        let (replaced, mut changed): (Vec<String>, Vec<String>) = status
            .modified
            .into_iter()
            .filter(|path| !rules.is_named_scratch(path))
            .partition(|path| self.is_plain_folder(path) || self.is_behind_link(path));
        self.git.remove_from_index(&replaced)?;
        let mut entries = status.untracked;
        for path in replaced.iter().filter(|path| !self.is_behind_link(path)) {
            entries.push(format!("{path}/"));
        }
        let untracked = UntrackedFiles::find(&self.layout, &self.git, rules, entries)?;
        changed.extend(untracked.files);

        let previous = self.latest.take();
        self.git.stage_files(&changed)?;
        let tree = match previous {
            Some(previous) if changed.is_empty() && replaced.is_empty() => previous.tree,
            _ => self.git.write_tree()?,
        };
        let mut ignored = status.ignored;
        ignored.extend(untracked.scratch);
        let mut nested_repositories = BTreeSet::from_iter(status.dirty_submodules);
        nested_repositories.extend(untracked.repositories);
        Ok(Snapshot {
            tree,
            head: status.head,
            ignored,
            nested_repositories,
        })
    }

    /// Returns whether `path` is a folder, and not a repository.
    fn is_plain_folder(&self, path: &str) -> bool {
        let file = self.layout.file(path);
        file.symlink_metadata().is_ok_and(|found| found.is_dir()) && !file.join(".git").exists()
    }

    /// Returns whether one of the folders that lead to `path` is a symbolic link.
    pub fn is_behind_link(&self, path: &str) -> bool {
        path.match_indices('/')
            .any(|(slash, _)| self.layout.file(&path[..slash]).is_symlink())
    }
}

/// Returns the ignore file that snapshots use. It holds the patterns that are always scratch, and
/// the user's global ignore rules as they were when the run started.
fn pin_excludes(layout: &WorkspaceLayout) -> Result<PathBuf> {
    let pinned = layout.run_file(PINNED_EXCLUDES);
    if pinned.exists() {
        return Ok(pinned);
    }
    let mut patterns = format!("{}\n", built_in_scratch_patterns().join("\n")).into_bytes();
    if let Some(global) = global_ignore_file(layout.git())?.filter(|file| file.is_file()) {
        patterns.extend(std::fs::read(&global).cannot("read", &global)?);
    }
    files::write_atomic(&pinned, patterns)?;
    Ok(pinned)
}

fn global_ignore_file(git: &Git) -> Result<Option<PathBuf>> {
    if let Some(path) = git.try_run(&["config", "--path", "core.excludesFile"])? {
        return Ok(Some(git::to_os_path(&path)));
    }
    let own_folder = files::user_folder("XDG_CONFIG_HOME", ".config");
    Ok(own_folder.map(|folder| folder.with_file_name("git/ignore")))
}
