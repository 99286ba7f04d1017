//! `loopcraft resume` and `loopcraft answer`.

use std::path::Path;

use clap::{Arg, Args, Command};

use super::flags::{self, Shared, is_on, switch};
use super::select::{run_and_word, select};
use super::worker::hire;
use super::{Exit, foreground};
use crate::engine::{self, WorkerChoice};
use crate::process;
use crate::run::{Project, RunStatus};
use crate::util::error::Result;
use crate::view::watch::{self, Volume};

#[derive(Args)]
pub struct Resume {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn command(shared: &Shared) -> Command {
    let own = [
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
        .after_help("Examples:\n  loopcraft resume\n  loopcraft resume --max-cost 20 --judge codex\n  loopcraft resume k3 --retry --detach") .args(own)
        .args(shared.arguments())
}

impl Resume {
    pub fn execute(self) -> Result<Exit> {
        let words = flags::raw_words()?;
        let named_roles = words.iter().filter_map(|word| {
            let flag = word.strip_prefix("--")?.split('=').next()?;
            ["-provider", "-model", "-arg"]
                .iter()
                .find_map(|suffix| flag.strip_suffix(suffix))
                .map(|role| role.replace('-', "_"))
        });
        let named_roles: Vec<String> = named_roles
            .filter(|role| crate::util::text::is_identifier(role))
            .collect();
        let shared = Shared::for_roles(named_roles.iter().map(String::as_str));
        let matches = command(&shared).get_matches_from(&words);
        let (wanted, retry) = (
            flags::one::<String>(&matches, "run"),
            is_on(&matches, "retry"),
        );
        let fits = |status| {
            if retry {
                status == RunStatus::Blocked
            } else {
                matches!(
                    status,
                    RunStatus::Paused | RunStatus::Waiting | RunStatus::Interrupted
                )
            }
        };
        let folder = select(&Project::here()?, wanted.as_deref(), |_, status| {
            fits(status)
        })?;
        if is_on(&matches, "detach") {
            let id = wanted.is_none().then(|| folder.id());
            return foreground::detach(
                &folder,
                Path::new("."),
                &["resume".into()]
                    .into_iter()
                    .chain(id.map(|id| id.to_string()))
                    .chain(words.into_iter().filter(|word| word != "--detach"))
                    .collect::<Vec<_>>(),
                is_on(&matches, "json"),
            );
        }
        let request = engine::ResumeRequest {
            reload: is_on(&matches, "reload"),
            discard: is_on(&matches, "discard"),
            retry,
            include_dirty: is_on(&matches, "include-dirty"),
            worker: flags::session(&matches)?.map_or(WorkerChoice::Spawned, WorkerChoice::Session),
            overrides: shared.overrides(&matches)?,
            ..engine::ResumeRequest::default()
        };
        process::catch_signals()?;
        foreground::conclude(
            &folder,
            engine::resume(
                &folder,
                request,
                watch::observer(flags::volume(&matches)),
                hire,
            )?,
            is_on(&matches, "json"),
            flags::volume(&matches),
        )
    }
}

#[derive(Args)]
#[command(override_usage = "loopcraft answer [OPTIONS] [RUN] <CHOICE>")]
pub struct Answer {
    /// The answer. RUN defaults to the latest that asks
    #[arg(required = true, value_name = "CHOICE")]
    words: Vec<String>,
    /// Go on in the background
    #[arg(long)]
    detach: bool,
    /// End with the run's status as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Answer {
    pub fn execute(self) -> Result<Exit> {
        let (run, choice) = run_and_word(&self.words)?;
        let folder = select(&Project::here()?, run, |ledger, _| ledger.takes_answer())?;
        if self.detach {
            return foreground::detach(
                &folder,
                Path::new("."),
                &[
                    "answer".into(),
                    folder.id().to_string(),
                    "--".into(),
                    choice.into(),
                ],
                self.json,
            );
        }
        process::catch_signals()?;
        let request = engine::ResumeRequest {
            answer: Some(choice.to_owned()),
            ..engine::ResumeRequest::default()
        };
        foreground::conclude(
            &folder,
            engine::resume(&folder, request, watch::observer(Volume::Normal), hire)?,
            self.json,
            Volume::Normal,
        )
    }
}
