//! Work trees of a run's own, outside the user's checkout.

use std::fs::File;
use std::path::Path;

use super::Isolation;
use super::runner::Runner;
use crate::git::{self, Git, GitStatus, Repo};
use crate::journal::{RunEvent, RunStart, Worktree, WorktreeStage};
use crate::process::{self, LaunchSpec, Launcher, ProcessEnd};
use crate::run::{Project, RunSnapshot};
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, IoContext, Result};
use crate::util::globs::Globs;
use crate::util::{files, text};
use crate::workspace::{WorkLog, WorkspaceState, always_scratch};

const FILLING: std::time::Duration = std::time::Duration::from_secs(120);

/// Which branch each name was given, so that a name never takes over a branch of the user's.
fn branch_record(project: &Project, name: &str) -> std::path::PathBuf {
    project.store.file("worktrees").join(name)
}

/// Decides where it is and on which branch. Nothing is made yet.
pub fn choose(
    project: &Project,
    isolation: &Isolation,
    start: &RunStart,
    preferred: Option<&str>,
) -> Result<Worktree> {
    let repo = project.require_repo("a worktree was asked for")?;
    if start.base.is_none() {
        return Err(Error::untyped(
            "a worktree needs a commit to start from, and this repository has none",
        )
        .hint("Make a first one: git add -A && git commit -m 'Start'"));
    }
    let name = match isolation {
        Isolation::Named(name) => text::slug(name),
        Isolation::Fresh => fresh_name(start),
    };
    let wanted = preferred
        .filter(|_| *isolation == Isolation::Fresh)
        .unwrap_or(&name);
    if !git::is_branch_name(wanted) {
        return Err(
            Error::untyped("that name cannot be a worktree's").hint("Use letters or digits in it.")
        );
    }
    let branch = match files::read_text_if_present(&branch_record(project, &name))? {
        Some(branch) => branch,
        None => {
            let taken =
                repo.git()
                    .read(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
            git::free_branch(wanted, 1, &taken.lines().collect::<Vec<_>>())
        }
    };
    Ok(Worktree {
        branch: Some(branch),
        ..place(project, &name)?
    })
}

/// Where the worktree of this name is, or would be.
fn place(project: &Project, name: &str) -> Result<Worktree> {
    let repo = project.require_repo("a worktree was asked for")?;
    let state = files::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| {
        Error::untyped("there is no home folder for worktrees").hint("Set HOME or XDG_STATE_HOME.")
    })?;
    let owner = repo
        .common_dir
        .ancestors()
        .filter_map(Path::file_name)
        .find(|name| *name != ".git")
        .unwrap_or_default()
        .to_string_lossy();
    let folder = state.join(format!(
        "worktrees/{}-{:08x}",
        text::slug(&owner),
        crc32fast::hash(repo.common_dir.as_os_str().as_encoded_bytes())
    ));
    files::create_parent(&folder.join(name))?;
    Ok(Worktree {
        name: name.to_owned(),
        branch: None,
        path: folder.canonicalize().unwrap_or(folder).join(name),
    })
}

/// Where the item with this id works, if it works on this machine.
pub fn of_item(project: &Project, id: &str) -> Result<Worktree> {
    place(project, &format!("loopcraft-{id}"))
}

/// Git trips over a worktree that another git is halfway through adding or removing.
fn one_at_a_time(project: &Project) -> Result<File> {
    let path = project.store.file("worktrees.lock");
    File::create(&path)
        .and_then(|file| file.lock().map(|()| file))
        .cannot("lock", &path)
}

impl Runner<'_> {
    /// Makes the worktree if it is not there, and says how far along it is.
    pub fn make_worktree(&self) -> Result<Option<WorktreeStage>> {
        let (Some(Worktree { name, branch, path }), Some(repo)) =
            (&self.start.worktree, &self.project.repo)
        else {
            return Ok(None);
        };
        let stage = self.top.read(|ledger| ledger.worktree);
        if stage == Some(WorktreeStage::Empty) {
            // A `git worktree add` that outlived its engine may still be filling it.
            let is_filling = || {
                Repo::discover(path).is_ok_and(|found| {
                    found.is_some_and(|found| found.git_dir.join("locked").exists())
                })
            };
            process::nap(FILLING, || !is_filling());
            if is_filling() {
                return Err(Error::untyped(format!(
                    "the worktree {} was never filled to the end",
                    path.display()
                ))
                .hint("Delete that folder and resume, and it is made again."));
            }
        }
        if path.join(".git").exists() {
            if stage.is_none() {
                self.top.record(RunEvent::Worktree {
                    stage: WorktreeStage::Filled,
                })?;
            }
            return Ok(stage);
        }
        if !files::entries(path).is_empty() {
            return Err(
                Error::untyped(format!("{} is no longer a git worktree", path.display()))
                    .hint("Move that folder away, and the worktree is made again."),
            );
        }
        if stage.is_some() {
            self.top.notice(format!(
                "the worktree {} has vanished, and is being made again",
                path.display()
            ))?;
        }
        self.top.record(RunEvent::Worktree {
            stage: WorktreeStage::Empty,
        })?;
        let (git, place, _turn) = (
            repo.git(),
            path.to_string_lossy(),
            one_at_a_time(self.project)?,
        );
        // Forgets a vanished one. `prune` would also forget the user's own on an unmounted disk.
        git.ask(&["worktree", "remove", "--force", "--force", &place])?;
        let base = self
            .top
            .read(|ledger| ledger.work.head().cloned())
            .or(self.start.base.clone())
            .map(|base| base.to_string())
            .unwrap_or_default();
        match branch {
            None => git.write(&["worktree", "add", "--quiet", "--detach", &place, &base])?,
            Some(branch) => {
                files::write_atomic(&branch_record(self.project, name), branch)?;
                if !git.has_branch(branch)? {
                    git.write(&["branch", "--no-track", branch, &base])?;
                }
                git.write(&["worktree", "add", "--quiet", &place, branch])?
            }
        };
        Ok(Some(WorktreeStage::Empty))
    }

    pub fn set_up_worktree(&self) -> OrHalt<()> {
        if self.top.read(|ledger| ledger.worktree) != Some(WorktreeStage::Filled) {
            return Ok(());
        }
        std::fs::create_dir_all(&self.start.workdir).map_err(|error| {
            Error::untyped(format!(
                "cannot create {}: {error}",
                self.start.workdir.display()
            ))
        })?;
        let config = &self.pinned.config;
        if let Some(command) = &config.worktree.setup {
            self.top
                .notice(format!("setting up the worktree: {command}"))?;
            let launch = LaunchSpec {
                argv: process::shell(command),
                folder: self.start.workdir.clone(),
                env: vec![(
                    "LOOPCRAFT_CHECKOUT".into(),
                    self.start.checkout.clone().into(),
                )],
                stdin: None,
                timeout: config.timeouts.step.0,
                idle: config.timeouts.idle.0,
                log: self.top.folder.file("setup.log"),
                is_shielded: false,
            };
            let finished = self.supervisor.run(&launch, None)?;
            match finished.end {
                ProcessEnd::Exited(0) => {}
                ProcessEnd::Interrupted(signal) => return Err(Halt::Signal(signal)),
                _ => {
                    let problem = Error::untyped(text::paragraphs([
                        format!("`worktree.setup` failed: {command}").as_str(),
                        &finished.output,
                    ]));
                    return Err(problem
                        .hint(
                            "Mend the cause; if that is the command itself, resume with --reload.",
                        )
                        .into());
                }
            }
        }
        if let (Some(theirs), Some(ours)) =
            (&self.project.repo, Repo::discover(&self.start.workdir)?)
            && theirs.hooks.is_dir()
            && !ours.hooks.is_dir()
            && self.settings.commits
        {
            let problem = Error::untyped(format!(
                "the hooks folder {} is missing in the worktree, so commits would skip the project's hooks",
                ours.hooks.display()
            ));
            return Err(problem.hint("Set `worktree.setup` in .loop/config.json to what installs them, such as `npm ci`, and resume with --reload.").into());
        }
        Ok(self.top.record(RunEvent::Worktree {
            stage: WorktreeStage::Ready,
        })?)
    }
}

/// Removes a worktree whose every change is on its branch. Otherwise says why it stays.
pub fn remove_if_saved(
    project: &Project,
    worktree: &Worktree,
    last: &WorkspaceState,
    is_dry_run: bool,
) -> Result<Option<String>> {
    let Ok(_claim) = project.claim(&worktree.path, "clean") else {
        return Ok(Some("a run is working in it".into()));
    };
    remove_claimed(project, worktree, last, is_dry_run)
}

/// A run whose result is its branch leaves no worktree if it did no work, and no branch if that holds nothing.
pub fn remove_if_unused(project: &Project, ledger: &RunSnapshot) -> Result<()> {
    let (Some(worktree), Some(base), Some(repo)) =
        (&ledger.start.worktree, &ledger.start.base, &project.repo)
    else {
        return Ok(());
    };
    let (git, branch) = (
        repo.git(),
        format!(
            "refs/heads/{}",
            worktree.branch.as_deref().unwrap_or_default()
        ),
    );
    let is_own = worktree.name == fresh_name(&ledger.start);
    let changes = git.changes(base, &branch)?;
    if is_own
        && changes
            .iter()
            .all(|change| change.path.contains(crate::config::VAULT_FOLDER))
        && remove_claimed(project, worktree, &ledger.work, false)?.is_none()
    {
        git.ask(&["update-ref", "-d", &branch, base])?;
    }
    Ok(())
}

fn fresh_name(start: &RunStart) -> String {
    format!("loopcraft-{}", start.id)
}

fn remove_claimed(
    project: &Project,
    worktree: &Worktree,
    last: &WorkspaceState,
    is_dry_run: bool,
) -> Result<Option<String>> {
    let Some(repo) = Repo::discover(&worktree.path)?.filter(|repo| repo.top == worktree.path)
    else {
        return Ok(Some("it is no longer a git worktree".into()));
    };
    let (status, scratch) = (repo.git().status()?, Globs::new(always_scratch())?);
    let mut unsaved = repo.git().uncommitted()?;
    if !status.untracked.is_empty() {
        unsaved.extend(
            repo.git()
                .list(&["ls-files", "-z", "--others", "--exclude-standard"])?
                .into_iter()
                .filter(|path| !scratch.matches(path) && !last.is_leftover(path)),
        );
    }
    if !unsaved.is_empty() || status.head.branch.is_none() {
        return Ok(Some(if unsaved.is_empty() {
            "it is on no branch".into()
        } else {
            format!("it has uncommitted work: {}", text::list(unsaved, 5))
        }));
    }
    if !is_dry_run {
        remove(
            project,
            worktree,
            &status,
            &project.store.file("cleaned").join(&worktree.name),
        )?;
    }
    Ok(None)
}

/// Removes the worktree of an item that has ended. What no ref can hold goes to `left`. Says whether it was there.
pub fn dissolve(project: &Project, worktree: &Worktree, left: &Path) -> Result<bool> {
    let was_there = worktree.path.join(".git").exists();
    let mut status = GitStatus::default();
    if was_there {
        let (git, root) = (Git::at(&worktree.path), project.root_in(&worktree.path));
        for record in files::walk(&root.join(".loop/journal")) {
            let place = project
                .root
                .join(record.strip_prefix(&root).unwrap_or(&record));
            let name = format!(
                "{}-{}",
                worktree.name,
                place.file_name().unwrap_or_default().to_string_lossy()
            );
            files::move_aside(
                &record,
                &if place.exists() {
                    place.with_file_name(name)
                } else {
                    place
                },
            )?;
        }
        // A removal that was cut short leaves a folder that git no longer knows.
        let mut untracked = Vec::new();
        if git.ask(&["rev-parse", "--git-dir"])?.is_some() {
            (status, untracked) = (
                git.status()?,
                git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?,
            );
        }
        for nested in untracked
            .iter()
            .filter(|path| path.ends_with('/'))
            .chain(&status.dirty_submodules)
        {
            let nested = git::to_os(nested.trim_end_matches('/'));
            files::move_aside(&worktree.path.join(&nested), &left.join(nested))?;
        }
        status.untracked.clear();
    }
    remove(project, worktree, &status, left).map(|()| was_there)
}

fn remove(
    project: &Project,
    worktree: &Worktree,
    status: &GitStatus,
    keep_in: &Path,
) -> Result<()> {
    // An ignored folder is build output. A lone ignored file, such as `.env`, may be someone's only copy.
    let is_worth_keeping = |path: &&String| {
        (!path.ends_with('/') && !path.ends_with(".pyc")) || path.ends_with(".loop/journal/")
    };
    for path in status
        .ignored
        .iter()
        .chain(&status.untracked)
        .filter(is_worth_keeping)
    {
        let path = git::to_os(path.trim_end_matches('/'));
        files::move_aside(&worktree.path.join(&path), &keep_in.join(path))?;
    }
    files::remove_if_present(&worktree.path)?;
    let _turn = one_at_a_time(project)?;
    let forget = [
        "worktree",
        "remove",
        "--force",
        "--force",
        &worktree.path.to_string_lossy(),
    ];
    project
        .require_repo("there is a worktree")?
        .git()
        .ask(&forget)
        .map(drop)
}
