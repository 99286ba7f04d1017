//! The work, as git trees: snapshots, protection, restoring, and committing exactly what was checked.

mod audit;
mod commit;
mod hidden;
pub mod log;
mod recover;
pub mod restore;
pub mod rules;
mod snapshot;
mod trailers;
mod transfer;
pub mod untracked_backup;
pub mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use audit::{AuditStatus, audit};
pub use commit::StagedCommit;
pub use log::{PendingCommit, WorkEvent, WorkLog, WorkspaceState};
pub use recover::CrashTime;
pub use restore::saved_refs;
pub use rules::{PathRules, always_scratch};
pub use trailers::{CommitMessage, VERIFIED, verified};
pub use transfer::ItemResult;
pub use watch::{StepChanges, WritePolicy};

use crate::git::{self, Git, HeadCache, Repo};
use crate::machine::PathGlobs;
use crate::util::error::{Error, ErrorKind};
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::{CommitId, RunId};
use log::Baseline;
use snapshot::Snapshot;

/// Outside git, snapshots go to this repository in the run's folder.
const PRIVATE_GIT: &str = "git";

/// Where a run's work is, and what belongs to the run itself.
#[derive(Clone)]
pub struct WorkspaceConfig {
    pub run_id: RunId,
    pub run_folder: PathBuf,
    /// The project's root in the work tree; globs start here.
    pub root: PathBuf,
    pub repo: Option<Repo>,
    /// The files of the running definition.
    pub definition: Vec<PathBuf>,
    /// The config's `protect`.
    pub protect: Vec<String>,
}

pub struct Workspace {
    place: WorkspaceConfig,
    /// The top of the work tree; paths from git start here.
    top: PathBuf,
    /// Uses the user's index.
    pub plain: Git,
    /// Uses the snapshot index.
    pub indexed: Git,
    head: HeadCache,
    pub rules: PathRules,
    state: WorkspaceState,
    log: Arc<dyn WorkLog>,
    /// The latest snapshot. Its `raw` is the tree of the snapshot index.
    present: Option<Snapshot>,
    /// Nothing can have touched the files since `present` was taken.
    is_fresh: bool,
    shares_vault: bool,
}

impl Workspace {
    /// Call `begin` or `recover` before anything else.
    pub fn open(
        place: WorkspaceConfig,
        state: WorkspaceState,
        paths: &PathGlobs,
        log: Arc<dyn WorkLog>,
    ) -> Result<Self> {
        let private = place.run_folder.join(PRIVATE_GIT);
        let (top, plain, head) = match &place.repo {
            Some(repo) => (
                repo.top.clone(),
                repo.git(),
                HeadCache::new(&repo.git_dir, &repo.common_dir),
            ),
            None => (
                place.root.clone(),
                private_git(&place.root, &private)?,
                HeadCache::new(&private, &private),
            ),
        };
        let rules = PathRules::new(&top, &place.root, paths, &place.protect, &place.definition)?;
        let index = place.run_folder.join("index");
        for stale in ["index.lock", "tree.index.lock", "commit.index.lock"] {
            files::remove_if_present(&place.run_folder.join(stale))?;
        }
        let mut excludes = std::ffi::OsString::from("core.excludesFile=");
        excludes.push(pin_excludes(&plain, &place.run_folder)?);
        let indexed = plain.with_index(&index).with_setting(excludes);
        Ok(Self {
            place,
            top,
            plain,
            indexed,
            head,
            rules,
            state,
            log,
            present: None,
            is_fresh: false,
            shares_vault: false,
        })
    }

    pub fn set_paths(&mut self, paths: &PathGlobs) -> Result<()> {
        if self.rules.paths != *paths {
            self.rules = PathRules::new(
                &self.top,
                &self.place.root,
                paths,
                &self.place.protect,
                &self.place.definition,
            )?;
            self.invalidate();
            self.present.iter_mut().for_each(Snapshot::forget_work);
        }
        Ok(())
    }

    /// Says whether items are writing to this work tree's vault, and gives what held before.
    pub fn share_vault(&mut self, is_shared: bool) -> bool {
        std::mem::replace(&mut self.shares_vault, is_shared)
    }

    /// Says that files may have changed.
    pub fn invalidate(&mut self) {
        self.is_fresh = false;
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Asked each time, since a set-up command may have moved it.
    pub fn hooks_folder(&self, settings: &git::GitConfig) -> Result<PathBuf> {
        if let Some(repo) = &self.place.repo
            && settings.iter().all(|(key, _)| key != "core.hookspath")
        {
            return Ok(repo.common_dir.join("hooks"));
        }
        Ok(git::to_os(&self.plain.read(&[
            "rev-parse",
            "--path-format=absolute",
            "--git-path",
            "hooks",
        ])?))
    }

    pub fn git(&self) -> &Git {
        &self.plain
    }

    pub fn rules(&self) -> &PathRules {
        &self.rules
    }

    pub fn base_tree(&self) -> &str {
        &self.state.baseline.tree
    }

    pub fn base_commit(&self) -> Option<&CommitId> {
        self.state.baseline.head.commit.as_ref()
    }

    /// Returns the commit that HEAD is at, for operations that cannot work without one.
    pub fn require_base_commit(&self) -> Result<&CommitId> {
        self.base_commit().ok_or_else(|| {
            Error::new(ErrorKind::Repository, "this repository has no commit yet")
                .hint("Make a first one: git add -A && git commit -m 'Start'")
        })
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.top.join(git::to_os(path))
    }

    pub fn own_file(&self, name: &str) -> PathBuf {
        self.place.run_folder.join(name)
    }

    pub fn record(&mut self, event: WorkEvent) -> Result<()> {
        self.log.record(event.clone())?;
        self.state.apply(&event);
        Ok(())
    }

    fn rebase(&mut self, change: impl FnOnce(&mut Baseline)) -> Result<()> {
        let mut baseline = self.state.baseline.clone();
        change(&mut baseline);
        if baseline == self.state.baseline {
            return Ok(());
        }
        self.present.iter_mut().for_each(Snapshot::forget_work);
        self.record(WorkEvent::Baseline(baseline))
    }
}

/// For reading the trees that a run's journal names.
pub fn snapshots_of(run_folder: &Path, checkout: &Path) -> Git {
    let private = run_folder.join(PRIVATE_GIT);
    if private.is_dir() {
        Git::at(checkout).with_env("GIT_DIR", private)
    } else {
        Git::at(checkout)
    }
}

fn private_git(root: &Path, folder: &Path) -> Result<Git> {
    let git = Git::at(root)
        .with_env("GIT_DIR", folder)
        .with_env("GIT_WORK_TREE", root)
        .with_setting("core.autocrlf=false");
    if !folder.join("objects").is_dir() {
        git.write(&["init", "--quiet", "--template="])?;
    }
    Ok(git)
}

/// The user's global ignore rules as they were at the start, plus what is always scratch.
fn pin_excludes(git: &Git, run_folder: &Path) -> Result<PathBuf> {
    let pinned = run_folder.join("excludes");
    if !pinned.exists() {
        let default =
            || Some(files::user_folder("XDG_CONFIG_HOME", ".config")?.with_file_name("git/ignore"));
        let own = git
            .ask(&["config", "--path", "core.excludesFile"])?
            .map(|path| git::to_os(&path))
            .or_else(default);
        let mut rules = format!("{}\n", rules::always_scratch().join("\n")).into_bytes();
        if let Some(own) = own.filter(|own| own.is_file()) {
            rules.extend(std::fs::read(&own).cannot("read", &own)?);
        }
        files::write_atomic(&pinned, rules)?;
    }
    Ok(pinned)
}
