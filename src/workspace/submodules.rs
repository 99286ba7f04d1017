//! Checks submodules out in a worktree, and saves the commits that were made in them.
//!
//! Each worktree has clones of its own, which git deletes along with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::git::{self, Git, Repo};
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::CommitId;

/// Checks out each submodule of the work tree `top` from the clone that the work tree `source` has,
/// so no network is needed. Returns the paths of those that stay empty, since `source` has none.
pub fn check_out_submodules(top: &Path, source: &Path) -> Result<Vec<String>> {
    let mut empty = Vec::new();
    if !top.join(".gitmodules").is_file() {
        return Ok(empty);
    }
    let git = local_git(top);
    for (key, path) in git.list_config(&["--file", ".gitmodules"])? {
        let Some(section) = key.strip_suffix(".path") else {
            continue;
        };
        let Some(commit) = recorded_commit(&git, &path)? else {
            continue;
        };
        let folder = top.join(git::to_os_path(&path));
        let original = source.join(git::to_os_path(&path));
        let is_checked_out = folder.join(".git").exists();
        if !original.join(".git").exists() {
            empty.extend((!is_checked_out).then(|| path.clone()));
            continue;
        }
        let original_path = git::from_os_path(&original);
        if is_checked_out {
            move_submodule(&folder, &original_path, &commit)?;
        } else {
            let update = [
                "submodule",
                "update",
                "--quiet",
                "--init",
                "--checkout",
                "--",
                &path,
            ];
            let git = git
                .clone()
                .with_setting(format!("{section}.url={original_path}"));
            git.run_mutation(&update)?;
        }
        let inner = check_out_submodules(&folder, &original)?;
        empty.extend(inner.iter().map(|inner| format!("{path}/{inner}")));
    }
    Ok(empty)
}

/// Returns the commit that the index has for the submodule at `path`.
fn recorded_commit(git: &Git, path: &str) -> Result<Option<String>> {
    let entry = git.try_run(&[
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "--stage",
        "--",
        path,
    ])?;
    let commit = entry.as_deref().and_then(|entry| {
        let (commit, rest) = entry.strip_prefix("160000 ")?.split_once(' ')?;
        (rest == format!("0\t{path}\0")).then(|| commit.to_owned())
    });
    Ok(commit)
}

/// Checks `commit` out in the submodule at `folder`, and first fetches it from `remote` if need be.
pub(super) fn move_submodule(folder: &Path, remote: &str, commit: &str) -> Result<()> {
    let git = local_git(folder);
    if git.head()?.commit.as_deref() == Some(commit) {
        return Ok(());
    }
    if !has_object(&git, commit)? {
        fetch(&git, remote, commit)?;
    }
    git.run_mutation(&["checkout", "--quiet", "--detach", commit])?;
    Ok(())
}

/// Copies the commits that only the clones in `modules` have into the submodules of the `checkout`,
/// under refs that start with `prefix`.
pub(super) fn save_commits(modules: &Path, checkout: &Repo, prefix: &str) -> Result<SavedCommits> {
    let mut saved = SavedCommits::default();
    for clone in clones_in(modules) {
        let name = clone.strip_prefix(modules).unwrap_or(&clone);
        let users_clone = checkout.git_dir.join("modules").join(name);
        let unpushed = [
            "rev-list",
            "--parents",
            "--all",
            "--reflog",
            "--not",
            "--remotes",
        ];
        for commit in newest_commits(&git_in(&clone).run(&unpushed)?) {
            let short = CommitId::new(commit).short().to_owned();
            let described = format!("the commit {short} of the submodule {}", name.display());
            if !is_clone(&users_clone) {
                saved.has_unsaved = true;
                saved.warnings.push(format!("{described} is only in the run's worktree, and is moved to .git/loopcraft/ as submodules.git when that is removed"));
            } else if !has_object(&git_in(&users_clone), commit)? {
                let reference = format!("{prefix}{short}");
                let refspec = format!("{commit}:{reference}");
                fetch(&git_in(&users_clone), &git::from_os_path(&clone), &refspec)?;
                saved.warnings.push(format!(
                    "{described} is not pushed; it is saved in your submodule \
                     (`git branch NAME {reference}` there)"
                ));
            }
        }
    }
    Ok(saved)
}

/// What came of saving the commits of a worktree's submodules.
#[derive(Default)]
pub(super) struct SavedCommits {
    pub warnings: Vec<String>,
    /// Whether a clone has commits for which the checkout has no clone to take them.
    pub has_unsaved: bool,
}

/// Returns the commits in the output of `rev-list --parents` that are no other's parent.
fn newest_commits(listing: &str) -> Vec<&str> {
    let parents: BTreeSet<&str> = listing
        .lines()
        .flat_map(|line| line.split(' ').skip(1))
        .collect();
    let commits = listing.lines().filter_map(|line| line.split(' ').next());
    commits.filter(|commit| !parents.contains(commit)).collect()
}

/// Returns the git folder of every clone in `folder`, also of submodules of submodules.
fn clones_in(folder: &Path) -> Vec<PathBuf> {
    let mut clones = Vec::new();
    for entry in files::list_folder(folder)
        .into_iter()
        .filter(|entry| !entry.is_symlink())
    {
        if is_clone(&entry) {
            clones.extend(clones_in(&entry.join("modules")));
            clones.push(entry);
        } else {
            clones.extend(clones_in(&entry));
        }
    }
    clones
}

fn is_clone(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// Returns a `Git` for a clone's git folder, whose work tree may be gone.
fn git_in(git_dir: &Path) -> Git {
    local_git(git_dir)
        .with_env("GIT_DIR", git_dir)
        .with_env("GIT_WORK_TREE", git_dir)
}

/// Returns a `Git` that may fetch any commit from a folder on this machine.
fn local_git(folder: &Path) -> Git {
    Git::at(folder)
        .with_setting("protocol.file.allow=always")
        .with_setting("protocol.version=2")
}

fn has_object(git: &Git, id: &str) -> Result<bool> {
    Ok(git.try_run(&["cat-file", "-e", id])?.is_some())
}

fn fetch(git: &Git, remote: &str, refspec: &str) -> Result<()> {
    let options = [
        "--quiet",
        "--no-tags",
        "--no-recurse-submodules",
        "--no-auto-gc",
    ];
    git.run_mutation(&[&["fetch"], &options[..], &["--", remote, refspec]].concat())?;
    Ok(())
}
