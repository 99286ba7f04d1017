//! Builds the run's sandbox from its config and its folders, and proves that it works.

use std::path::{Path, PathBuf};

use super::environment::Engine;
use crate::agents;
use crate::config::SandboxOptions;
use crate::git::Repo;
use crate::process::{self, Confinement};
use crate::run::Project;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::workspace::{BACKUP_FOLDER, SETUP_PATHS};

/// Fails unless this machine has a working sandbox.
pub fn require_sandbox() -> Result<()> {
    let scratch = tempfile::tempdir().cannot("create", "a temporary folder")?;
    let work_tree = scratch.path().join("work");
    std::fs::create_dir(&work_tree).cannot("create", &work_tree)?;
    let mut confinement = Confinement::new(&work_tree, scratch.path().join("own"));
    confinement.keep_visible(scratch.path());
    // This is the mode of a judge, which asks the most of the system.
    confinement.discards_writes = cfg!(target_os = "linux");
    process::prove_sandbox_works(&mut confinement, &work_tree, &scratch.path().join("probe"))
}

/// Returns what the run's processes may do, or `None` if the run has no sandbox. `definitions` are
/// the files of its workflows.
pub(super) fn build(engine: &Engine, definitions: &[PathBuf]) -> Result<Option<Confinement>> {
    let Some(options) = engine.pinned.sandbox() else {
        return Ok(None);
    };
    let workdir = &engine.start.workdir;
    std::fs::create_dir_all(workdir).cannot("create", workdir)?;
    let mut confinement = confine_to(engine.project, workdir, options, cache_folder(engine))?;
    let folder = &engine.top.folder;
    confinement.keep_visible(folder.path());
    confinement.hide(folder.file(BACKUP_FOLDER));
    for file in definitions {
        let path = file.strip_prefix(confinement.work_tree()).unwrap_or(file);
        confinement.protect(path);
        // A workflow may run the scripts beside it.
        confinement.keep_visible(file.parent().unwrap_or(file));
    }
    process::prove_sandbox_works(&mut confinement, workdir, &folder.file("probe"))?;
    Ok(Some(confinement))
}

/// Returns what a process may do in `workdir`, which is the project's root in one of its work trees.
/// The sandbox keeps its own files in `own_folder`.
pub fn confine_to(
    project: &Project,
    workdir: &Path,
    options: &SandboxOptions,
    own_folder: PathBuf,
) -> Result<Confinement> {
    let repo = Repo::discover(workdir)?;
    let top = repo.as_ref().map_or(workdir, |repo| &repo.top);
    let from_top = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
    let root = from_top(workdir);

    let mut confinement = Confinement::new(top, own_folder);
    confinement.add_user_defaults();
    agents::guard_agent_files(&mut confinement, &root);
    confinement.keep_visible(project.top());
    confinement.protect(project.store.path());
    for path in SETUP_PATHS {
        confinement.protect(root.join(path));
        confinement.protect(project.root.join(path));
    }
    if let Some(repo) = &repo {
        confinement.keep_visible(&repo.common_dir);
        confinement.protect_git_folder(&repo.common_dir);
        if repo.hooks != *top {
            confinement.protect_git_folder(from_top(&repo.hooks));
        }
    }
    apply_options(&mut confinement, options, &project.root, &root)?;
    Ok(confinement)
}

/// Returns the folder of what the run's processes write to package caches. It is outside the
/// repository, since some test runners search even `.git`.
fn cache_folder(engine: &Engine) -> PathBuf {
    match files::user_folder("XDG_STATE_HOME", ".local/state") {
        Some(state) => state.join("sandbox").join(engine.start.id.as_str()),
        None => engine.top.folder.file("sandbox"),
    }
}

/// Removes the run's layers over the package caches, which may be large.
pub(super) fn remove_caches(engine: &Engine) -> Result<()> {
    files::remove_if_present(&cache_folder(engine))
}

/// `root` is the project's root from the top of the work tree.
fn apply_options(
    confinement: &mut Confinement,
    options: &SandboxOptions,
    checkout: &Path,
    root: &Path,
) -> Result<()> {
    confinement.has_network = options.network;
    for entry in &options.write {
        let path = checkout.join(expand_home(entry));
        if !path.exists() {
            std::fs::create_dir_all(&path)
                .cannot("create", &path)
                .map_err(|error| error.in_context("`sandbox.write`"))?;
        }
        confinement.allow_writing(&path);
    }
    for entry in &options.hide {
        if let Some(pattern) = entry.strip_prefix("!$") {
            confinement.show_variables(pattern);
        } else if let Some(pattern) = entry.strip_prefix('$') {
            confinement.hide_variables(pattern);
        } else {
            let path = expand_home(entry.trim_start_matches('!'));
            for path in [checkout.join(&path), root.join(&path)] {
                if entry.starts_with('!') {
                    confinement.show(&path);
                    confinement.keep_visible(path);
                } else {
                    confinement.hide(path);
                }
            }
        }
    }
    Ok(())
}

fn expand_home(entry: &str) -> PathBuf {
    match (Path::new(entry).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => entry.into(),
    }
}
