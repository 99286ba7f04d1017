//! Knows where a workspace's files are: the work tree, its repository and the run's folder.

use std::path::{Path, PathBuf};

use super::object_keeper::ObjectKeeper;
use super::rules::PathRules;
use crate::git::{self, Git, HeadCache, Repo};
use crate::machine::PathGlobs;
use crate::util::error::Result;
use crate::util::ids::RunId;

/// For a project outside git, snapshots go to a repository of this name in the run's folder.
const PRIVATE_REPOSITORY: &str = "git";

/// What is needed to open a run's workspace.
#[derive(Clone)]
pub struct WorkspaceConfig {
    pub run_id: RunId,
    pub run_folder: PathBuf,
    /// The folder for files that all runs of the repository share.
    pub store: PathBuf,
    /// The project's root in the work tree. Globs start here.
    pub root: PathBuf,
    /// The repository, or `None` if the project is outside git.
    pub repo: Option<Repo>,
    /// The files of the workflows that are running.
    pub workflow_files: Vec<PathBuf>,
    /// The globs in the config's `protect`.
    pub protect: Vec<String>,
    /// The globs in the config's `scratch`.
    pub scratch: Vec<String>,
    /// The globs of the reports that the config's gates write.
    pub reports: Vec<String>,
}

/// The places that a workspace uses. They do not change while it is open.
pub(super) struct WorkspaceLayout {
    config: WorkspaceConfig,
    top: PathBuf,
    git: Git,
    common_dir: PathBuf,
    pub objects: ObjectKeeper,
}

impl WorkspaceLayout {
    /// For a project outside git, this creates the private repository if there is none yet.
    pub fn open(config: WorkspaceConfig) -> Result<Self> {
        let (top, git, common_dir) = match &config.repo {
            Some(repo) => (repo.top.clone(), repo.git(), repo.common_dir.clone()),
            None => {
                let folder = config.run_folder.join(PRIVATE_REPOSITORY);
                let git = open_private_repository(&config.root, &folder)?;
                (config.root.clone(), git, folder)
            }
        };
        Ok(Self {
            objects: ObjectKeeper::new(&git, &common_dir, &config.run_id),
            config,
            top,
            git,
            common_dir,
        })
    }

    /// Returns the git folder that holds the run's objects and refs.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn store(&self) -> &Path {
        &self.config.store
    }

    pub fn run_id(&self) -> &RunId {
        &self.config.run_id
    }

    /// Returns the top folder of the work tree, where the paths from git start.
    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn project_root(&self) -> &Path {
        &self.config.root
    }

    pub fn run_folder(&self) -> &Path {
        &self.config.run_folder
    }

    pub fn repo(&self) -> Option<&Repo> {
        self.config.repo.as_ref()
    }

    pub fn workflow_files(&self) -> &[PathBuf] {
        &self.config.workflow_files
    }

    /// Returns a `Git` that uses the user's index.
    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Returns the file that git calls `path`. An absolute `path` stays as it is.
    pub fn file(&self, path: &str) -> PathBuf {
        self.top.join(git::to_os_path(path))
    }

    /// Returns git's path for `file`, or `None` if the file is outside the work tree.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        file.strip_prefix(&self.top).ok().map(git::from_os_path)
    }

    pub fn run_file(&self, name: &str) -> PathBuf {
        self.config.run_folder.join(name)
    }

    pub fn user_index(&self) -> Option<PathBuf> {
        Some(self.repo()?.git_dir.join("index"))
    }

    /// Returns whether this work tree shares its hooks and settings with a main checkout.
    pub fn is_linked_worktree(&self) -> bool {
        self.repo()
            .is_some_and(|repo| repo.git_dir != repo.common_dir)
    }

    pub fn head_cache(&self) -> HeadCache {
        let git_dir = self.repo().map_or(&self.common_dir, |repo| &repo.git_dir);
        HeadCache::new(git_dir, &self.common_dir)
    }

    pub fn path_rules(&self, paths: &PathGlobs) -> Result<PathRules> {
        let config = &self.config;
        PathRules::new(
            &self.top,
            &config.root,
            paths,
            &config.protect,
            &config.workflow_files,
        )?
        .with_config_scratch(&config.scratch)?
        .with_reports(&config.reports)
    }
}

/// Returns a `Git` that can read the trees that a run's journal names.
pub fn git_for_snapshots(run_folder: &Path, checkout: &Path) -> Git {
    let private = run_folder.join(PRIVATE_REPOSITORY);
    if private.is_dir() {
        Git::at(checkout).with_env("GIT_DIR", private)
    } else {
        Git::at(checkout)
    }
}

fn open_private_repository(root: &Path, folder: &Path) -> Result<Git> {
    let git = Git::at(root)
        .with_env("GIT_DIR", folder)
        .with_env("GIT_WORK_TREE", root)
        .with_setting("core.autocrlf=false");
    if !folder.join("objects").is_dir() {
        git.run_mutation(&["init", "--quiet", "--template="])?;
    }
    Ok(git)
}
