//! `loopcraft resume` goes on with a run that has stopped.

use std::path::Path;

use clap::{Arg, Args, Command};

use super::engine_flags::{self, EngineFlags};
use super::exit::Exit;
use super::flags::{self, is_on, switch};
use super::select::select_run_preferring;
use super::{detach, foreground};
use crate::engine::{ResumeRequest, WorkerChoice};
use crate::run::{Project, RunStatus};
use crate::util::error::Result;

const EXAMPLES: &str = "Examples:
  loopcraft resume
  loopcraft resume --max-cost 20 --judge codex
  loopcraft resume k3 --retry --detach";

/// Accepts any words, because the flags depend on the run's roles. [`execute`] parses them.
#[derive(Args)]
pub struct ResumeCommand {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn execute(words: Vec<String>) -> Result<Exit> {
    let shared_flags = EngineFlags::for_roles_named_in(&words);
    let matches = flags::parse_or_exit(command(&shared_flags), &words);
    let named_run: Option<String> = flags::value(&matches, "run");
    let retry = is_on(&matches, "retry");
    let resumable: &[RunStatus] = if retry {
        &[RunStatus::Blocked]
    } else {
        &[
            RunStatus::Paused,
            RunStatus::Waiting,
            RunStatus::Interrupted,
        ]
    };
    let folder = select_run_preferring(&Project::here()?, named_run.as_deref(), |_, status| {
        resumable.contains(&status)
    })?;
    let format = engine_flags::output_format(&matches);

    if is_on(&matches, "detach") {
        let mut detached_words = vec!["resume".to_owned()];
        if named_run.is_none() {
            detached_words.push(folder.id().to_string());
        }
        detached_words.extend(words.into_iter().filter(|word| word != "--detach"));
        return detach::detach(&folder, Path::new("."), &detached_words, format);
    }

    let worker = match engine_flags::session(&matches)? {
        Some(session) => WorkerChoice::Session(session),
        None => WorkerChoice::Spawned,
    };
    let request = ResumeRequest {
        reload: is_on(&matches, "reload"),
        discard: is_on(&matches, "discard"),
        retry,
        include_dirty: is_on(&matches, "include-dirty"),
        worker,
        overrides: shared_flags.overrides(&matches)?,
        ..ResumeRequest::default()
    };
    foreground::resume(&folder, request, format, engine_flags::verbosity(&matches))
}

/// Builds `resume` with all its flags.
pub fn command(shared_flags: &EngineFlags) -> Command {
    let own_arguments = [
        Arg::new("run")
            .value_name("RUN")
            .help("An id, the start of one, or a name [default: the latest that can go on]"),
        switch(
            "reload",
            "Take the definition, prompts, config and rubrics as they are now",
        ),
        switch(
            "discard",
            "Save and roll back the edits of the half-done step",
        ),
        switch("retry", "Give a blocked run fresh attempts"),
        switch(
            "include-dirty",
            "Commit a file that both you and the run have changed, with both changes",
        ),
    ];
    flags::command("loopcraft resume".into())
        .about("Go on with a run that was paused or killed")
        .after_help(EXAMPLES)
        .args(own_arguments)
        .args(shared_flags.arguments())
}
