//! Creating and removing the git worktrees in which runs work, outside the user's checkout.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::rules::built_in_scratch_patterns;
use super::setup_writes::SetupWrites;
use super::state::WorkspaceState;
use super::submodules::{self, SavedCommits};
use crate::git::{self, Git, GitStatus, Repo};
use crate::process;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::globs::Globs;
use crate::util::ids::{CommitId, RunId};
use crate::util::{files, text};

/// How long a `git worktree add` that outlived its engine may take to finish.
const CHECKOUT_TIMEOUT: Duration = Duration::from_secs(120);

const LIST_UNTRACKED: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

/// The name, branch and folder of a run's own worktree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Worktree {
    pub name: String,
    /// An item's worktree is on no branch.
    pub branch: Option<String>,
    pub path: PathBuf,
}

impl Worktree {
    /// Returns the name of a worktree that is made for this run alone.
    pub fn name_for(run: &RunId) -> String {
        format!("loopcraft-{run}")
    }

    pub fn exists(&self) -> bool {
        self.path.join(".git").exists()
    }

    /// Waits for a `git worktree add` that may have outlived its engine.
    pub fn wait_for_checkout(&self) -> Result<()> {
        let is_checking_out = || match Repo::discover(&self.path) {
            Ok(Some(repo)) => repo.git_dir.join("locked").exists(),
            _ => false,
        };
        process::sleep_interruptibly(CHECKOUT_TIMEOUT, || !is_checking_out());
        if is_checking_out() {
            let path = self.path.display();
            let message = format!("git never finished checking out the worktree {path}");
            return Err(Error::new(ErrorKind::Repository, message)
                .hint("Delete that folder and resume, and it is made again."));
        }
        Ok(())
    }
}

/// What came of asking for a worktree to be removed.
#[derive(PartialEq)]
pub enum Removal {
    /// The worktree was removed, or in a dry run would be.
    Removed,
    /// The worktree stays, for this reason.
    Kept(String),
}

/// The worktrees that loopcraft makes for one project. `Project::worktrees` returns it.
pub struct Worktrees<'a> {
    pub repo: &'a Repo,
    /// The project's root in the user's checkout.
    pub project_root: &'a Path,
    /// The folder for files that all runs of the repository share.
    pub store: &'a Path,
}

impl Worktrees<'_> {
    /// Decides the folder and the branch of the worktree called `name`. Nothing is created yet.
    pub fn plan(&self, name: &str, wanted_branch: &str) -> Result<Worktree> {
        if !git::is_valid_branch_name(wanted_branch) {
            let message = "that name cannot be a worktree's";
            return Err(Error::new(ErrorKind::Usage, message).hint("Use letters or digits in it."));
        }
        let branch = match files::read_text_if_present(&self.branch_record(name))? {
            Some(branch) => branch,
            None => {
                let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
                let taken = self.repo.git().run(&list)?;
                git::unused_branch_name(wanted_branch, 1, &taken.lines().collect::<Vec<_>>())
            }
        };
        Ok(Worktree {
            branch: Some(branch),
            ..self.locate(name)?
        })
    }

    /// Plans the worktree again, and creates its branch at `base` unless that exists. Two runs that
    /// start at the same time would otherwise pick the same branch.
    pub fn reserve(&self, name: &str, wanted_branch: &str, base: &CommitId) -> Result<Worktree> {
        let _lock = self.lock()?;
        let worktree = self.plan(name, wanted_branch)?;
        if let Some(branch) = &worktree.branch {
            self.create_branch(name, branch, base)?;
        }
        Ok(worktree)
    }

    fn create_branch(&self, name: &str, branch: &str, base: &CommitId) -> Result<()> {
        files::write_atomic(&self.branch_record(name), branch)?;
        let git = self.repo.git();
        if !git.has_branch(branch)? {
            git.run_mutation(&["branch", "--no-track", branch, base])?;
        }
        Ok(())
    }

    /// Returns the worktree that the item with this id has, or would have, on this machine.
    pub fn of_item(&self, item: &RunId) -> Result<Worktree> {
        self.locate(&Worktree::name_for(item))
    }

    pub(super) fn locate(&self, name: &str) -> Result<Worktree> {
        let state = files::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| {
            Error::new(ErrorKind::Usage, "there is no home folder for worktrees")
                .hint("Set HOME or XDG_STATE_HOME.")
        })?;
        let git_dir = &self.repo.common_dir;
        let repo_name = git_dir
            .ancestors()
            .filter_map(Path::file_name)
            .find(|name| *name != ".git")
            .unwrap_or_default();
        let folder = state.join(format!(
            "worktrees/{}-{:08x}",
            text::slug(&repo_name.to_string_lossy()),
            crc32fast::hash(git_dir.as_os_str().as_encoded_bytes())
        ));
        files::create_parent(&folder.join(name))?;
        Ok(Worktree {
            name: name.to_owned(),
            branch: None,
            path: folder.canonicalize().unwrap_or(folder).join(name),
        })
    }

    /// Returns the file that records which branch `name` was given, so that a name never takes
    /// over a branch of the user's.
    fn branch_record(&self, name: &str) -> PathBuf {
        self.store.join("worktrees").join(name)
    }

    /// Takes the lock for adding or removing a worktree. Git fails on a worktree that another git
    /// is halfway through adding or removing.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.store.join("worktrees.lock");
        files::create_parent(&path)?;
        let file = File::create(&path).cannot("lock", &path)?;
        file.lock().cannot("lock", &path)?;
        Ok(file)
    }

    /// Makes git forget a worktree whose folder is gone. `git worktree prune` would also forget
    /// the user's own worktrees on a disk that is not mounted.
    pub(super) fn unregister(&self, worktree: &Worktree) -> Result<()> {
        let path = worktree.path.to_string_lossy();
        let remove = ["worktree", "remove", "--force", "--force", &path];
        self.repo.git().try_run(&remove)?;
        Ok(())
    }

    /// Creates the worktree at `base`. If its branch exists already, that is checked out as it is.
    pub fn create(&self, worktree: &Worktree, base: &CommitId) -> Result<()> {
        let git = self.repo.git();
        let path = worktree.path.to_string_lossy();
        let _lock = self.lock()?;
        self.unregister(worktree)?;
        let Some(branch) = &worktree.branch else {
            git.run_mutation(&["worktree", "add", "--quiet", "--detach", &path, base])?;
            return Ok(());
        };
        self.create_branch(&worktree.name, branch, base)?;
        git.run_mutation(&["worktree", "add", "--quiet", &path, branch])?;
        Ok(())
    }

    /// Removes the worktree if all its work is on its branch. `last` is the state in which the
    /// last run left it. The caller must hold the claim on it.
    pub fn remove_if_saved(
        &self,
        worktree: &Worktree,
        last: &WorkspaceState,
        is_dry_run: bool,
    ) -> Result<Removal> {
        let found = Repo::discover(&worktree.path)?;
        let Some(repo) = found.filter(|repo| repo.top == worktree.path) else {
            return Ok(Removal::Kept("it is no longer a git worktree".into()));
        };
        let git = repo.git();
        let status = git.status()?;
        let mut unsaved = git.uncommitted_paths()?;
        if !status.untracked.is_empty() {
            let scratch = Globs::new(built_in_scratch_patterns())?;
            let is_work = |path: &String| !scratch.matches(path) && !last.is_leftover(path);
            unsaved.extend(
                git.run_for_list(&LIST_UNTRACKED)?
                    .into_iter()
                    .filter(is_work),
            );
        }
        let by_setup = SetupWrites::load(&repo);
        unsaved.retain(|path| !by_setup.contains(path));
        if !unsaved.is_empty() {
            let reason = format!("it has uncommitted work: {}", text::list(unsaved, 5));
            return Ok(Removal::Kept(reason));
        }
        if status.head.branch.is_none() {
            return Ok(Removal::Kept("it is on no branch".into()));
        }
        if !is_dry_run {
            self.remove(worktree, &status, &self.leftovers_folder(worktree))?;
        }
        Ok(Removal::Removed)
    }

    /// Returns the folder that takes what no commit holds, when a run's worktree is removed.
    pub fn leftovers_folder(&self, worktree: &Worktree) -> PathBuf {
        self.store.join("cleaned").join(&worktree.name)
    }

    /// Copies the commits that were made in the worktree's submodules to the user's submodules, and
    /// returns a warning for each.
    pub fn save_submodule_commits(&self, worktree: &Worktree) -> Result<Vec<String>> {
        Ok(self.save_submodules(worktree, None)?.warnings)
    }

    /// Clones whose commits have nowhere else to go are moved to `keep_in`, if that is given.
    fn save_submodules(&self, worktree: &Worktree, keep_in: Option<&Path>) -> Result<SavedCommits> {
        let link = std::fs::read_to_string(worktree.path.join(".git")).unwrap_or_default();
        let git_dir = link.trim_end().strip_prefix("gitdir: ");
        let modules = git_dir.map(|folder| worktree.path.join(folder).join("modules"));
        let Some(modules) = modules.filter(|folder| folder.is_dir()) else {
            return Ok(SavedCommits::default());
        };
        let prefix = format!("refs/loopcraft/{}/", worktree.name);
        let saved = submodules::save_commits(&modules, self.repo, &prefix)?;
        if let Some(folder) = keep_in.filter(|_| saved.has_unsaved) {
            files::move_without_overwriting(&modules, &folder.join("submodules.git"))?;
        }
        Ok(saved)
    }

    /// Removes the worktree of an item whose work is saved under `refs/loopcraft/`. What no ref can
    /// hold is moved to `keep_in`. Returns whether the worktree was still there.
    pub fn remove_item(&self, worktree: &Worktree, keep_in: &Path) -> Result<bool> {
        let existed = worktree.exists();
        let mut status = GitStatus::default();
        if existed {
            self.move_records_to_checkout(worktree)?;
            let git = Git::at(&worktree.path);
            // A removal that was cut short leaves a folder that git no longer knows.
            if git.try_run(&["rev-parse", "--git-dir"])?.is_some() {
                status = git.status()?;
                let untracked = git.run_for_list(&LIST_UNTRACKED)?;
                let nested_repositories = untracked.iter().filter(|path| path.ends_with('/'));
                for path in nested_repositories.chain(&status.dirty_submodules) {
                    move_out(worktree, path, keep_in)?;
                }
                // The other untracked files are in the saved work.
                status.untracked.clear();
            }
        }
        self.remove(worktree, &status, keep_in)?;
        Ok(existed)
    }

    /// Moves what the item wrote in `.loop/journal/` to the same place in the user's checkout.
    fn move_records_to_checkout(&self, worktree: &Worktree) -> Result<()> {
        let below_top = self.project_root.strip_prefix(&self.repo.top);
        let root = worktree.path.join(below_top.unwrap_or(Path::new("")));
        for record in files::walk(&root.join(".loop/journal")) {
            let relative = record.strip_prefix(&root).unwrap_or(&record);
            let mut destination = self.project_root.join(relative);
            if destination.exists() {
                let name = record.file_name().unwrap_or_default().to_string_lossy();
                destination.set_file_name(format!("{}-{name}", worktree.name));
            }
            files::move_without_overwriting(&record, &destination)?;
        }
        Ok(())
    }

    fn remove(&self, worktree: &Worktree, status: &GitStatus, keep_in: &Path) -> Result<()> {
        for path in status.ignored.iter().chain(&status.untracked) {
            // An ignored folder is build output. A single ignored file, such as `.env`, may be
            // someone's only copy.
            let is_build_output = path.ends_with('/') || path.ends_with(".pyc");
            if !is_build_output || path.ends_with(".loop/journal/") {
                move_out(worktree, path, keep_in)?;
            }
        }
        self.save_submodules(worktree, Some(keep_in))?;
        files::remove_if_present(&worktree.path)?;
        let _lock = self.lock()?;
        self.unregister(worktree)
    }
}

/// Moves `path`, as git lists it, from the worktree to the same place under `keep_in`.
fn move_out(worktree: &Worktree, path: &str, keep_in: &Path) -> Result<()> {
    let path = git::to_os_path(path.trim_end_matches('/'));
    files::move_without_overwriting(&worktree.path.join(&path), &keep_in.join(path))?;
    Ok(())
}
