//! Taking a run's own worktree through its stages: empty, filled, ready. Each is journaled, so a
//! resume finishes what a crash cut short.

use super::environment::Engine;
use crate::git::Repo;
use crate::journal::{RunEvent, WorktreeStage};
use crate::process::{self, Confinement, LaunchSpec, Launcher, ProcessEnd};
use crate::steps::command::SLOT_VARIABLE;
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::{files, text};
use crate::workspace::{SetupWrites, WorkLog, check_out_submodules};

pub fn current_stage(engine: &Engine) -> Option<WorktreeStage> {
    engine.top.read(|run| run.worktree_stage)
}

pub fn record_stage(engine: &Engine, stage: WorktreeStage) -> Result<()> {
    engine.top.record(RunEvent::Worktree { stage })
}

/// Creates the run's worktree, if it should have one and that is not there.
pub fn create_if_missing(engine: &Engine) -> Result<()> {
    let (Some(worktree), Some(_)) = (&engine.start.worktree, &engine.project.repo) else {
        return Ok(());
    };
    let stage = current_stage(engine);
    if stage == Some(WorktreeStage::Empty) {
        worktree.wait_for_checkout()?;
    }
    if worktree.exists() {
        // With no stage, an earlier run of the same name made it, and its files stay as they are.
        if stage.is_none() {
            record_stage(engine, WorktreeStage::Filled)?;
        }
        return Ok(());
    }
    let path = worktree.path.display();
    if !files::list_folder(&worktree.path).is_empty() {
        let message = format!("{path} is no longer a git worktree");
        return Err(Error::new(ErrorKind::Repository, message)
            .hint("Move that folder away, and the worktree is made again."));
    }
    if stage.is_some() {
        let notice = format!("the worktree {path} has vanished, and is being made again");
        engine.top.notice(notice)?;
    }
    record_stage(engine, WorktreeStage::Empty)?;
    let last_head = engine.top.read(|run| run.workspace.base_commit().cloned());
    let base = last_head.or(engine.start.base.clone());
    let base = base.ok_or_else(no_commit_to_start_from)?;
    engine.project.worktrees()?.create(worktree, &base)
}

pub fn no_commit_to_start_from() -> Error {
    let message = "a worktree needs a commit to start from, and this repository has none";
    Error::new(ErrorKind::Repository, message)
        .hint("Make a first one: git add -A && git commit -m 'Start'")
}

/// Makes a filled worktree ready, by checking out its submodules and running `worktree.setup`.
pub fn make_ready(engine: &Engine, confinement: Option<&Confinement>) -> OrHalt<()> {
    if current_stage(engine) != Some(WorktreeStage::Filled) {
        return Ok(());
    }
    let workdir = &engine.start.workdir;
    std::fs::create_dir_all(workdir).cannot("create", workdir)?;
    let repo = Repo::discover(workdir)?;
    if let Some(repo) = &repo {
        fill_submodules(engine, repo)?;
    }
    if !engine.settings.needs_setup && engine.item.is_none() {
        return Ok(record_stage(engine, WorktreeStage::Ready)?);
    }
    if let Some(command) = &engine.pinned.config.worktree.setup {
        let set_up = || run_setup_command(engine, command, confinement);
        match &repo {
            Some(repo) => SetupWrites::record(repo, set_up)??,
            None => set_up()?,
        }
    }
    require_hooks_folder(engine)?;
    Ok(record_stage(engine, WorktreeStage::Ready)?)
}

/// Checks out the submodules that the user has checked out. The set-up may still see to the others.
fn fill_submodules(engine: &Engine, worktree: &Repo) -> Result<()> {
    // A worktree that is used again has its submodules where the last run left them.
    if worktree.git_dir.join("modules").exists() {
        return Ok(());
    }
    match check_out_submodules(&worktree.top, engine.project.top()) {
        Ok(empty) if empty.is_empty() => Ok(()),
        Ok(empty) => engine.top.notice(format!(
            "the submodule {} is empty in the worktree, as in your checkout",
            text::list(empty, 8)
        )),
        Err(error) => engine.top.warn(format!(
            "the submodules could not be checked out in the worktree: {}",
            text::one_line(&error.message)
        )),
    }
}

fn run_setup_command(
    engine: &Engine,
    command: &str,
    confinement: Option<&Confinement>,
) -> OrHalt<()> {
    engine
        .top
        .notice(format!("setting up the worktree: {command}"))?;
    let timeouts = engine.pinned.config.timeouts;
    let mut launch = LaunchSpec {
        argv: process::shell_argv(command),
        folder: engine.start.workdir.clone(),
        env: vec![(
            "LOOPCRAFT_CHECKOUT".into(),
            engine.start.checkout.clone().into(),
        )],
        stdin: None,
        timeout: timeouts.step.0,
        idle_timeout: timeouts.idle.0,
        log: engine.top.folder.file("setup.log"),
        ignores_signals: false,
        may_change_files: true,
        confinement: confinement.cloned(),
    };
    launch.push_env(SLOT_VARIABLE, engine.context().slot.to_string());
    launch.adjust_sandbox(Confinement::discard_git_writes);
    let result = engine.supervisor.run(&launch, None)?;
    match result.end {
        ProcessEnd::Exited(0) => Ok(()),
        ProcessEnd::Interrupted(signal) => Err(Halt::Signal(signal)),
        _ => {
            let heading = format!("`worktree.setup` failed: {command}");
            let refusal = confinement.and_then(|it| it.describe_refusal(&result.output));
            let message = text::paragraphs([
                heading.as_str(),
                &result.output,
                &refusal.unwrap_or_default(),
            ]);
            Err(Halt::Pause(Error::new(ErrorKind::Command, message).hint(
                "Fix the cause. If that is the command itself, resume with --reload.",
            )))
        }
    }
}

/// Fails if the checkout has a hooks folder that the worktree lacks, such as one that a package
/// manager generates.
fn require_hooks_folder(engine: &Engine) -> Result<()> {
    let worktree_repo = Repo::discover(&engine.start.workdir)?;
    if let (Some(checkout), Some(worktree)) = (&engine.project.repo, worktree_repo)
        && checkout.hooks.is_dir()
        && !worktree.hooks.is_dir()
        && engine.settings.commits
    {
        let message = format!(
            "the hooks folder {} is missing in the worktree, so commits would skip the project's \
             hooks",
            worktree.hooks.display()
        );
        return Err(Error::new(ErrorKind::Repository, message).hint(
            "Set `worktree.setup` in .loop/config.json to what installs them, such as `npm ci`, \
             and resume with --reload.",
        ));
    }
    Ok(())
}
