//! One item's refs on the remote.
//!
//! The coordinator writes `order` and `answer`. Workers write `state`, a chain of commits, each only on top of the one
//! that they last saw; so once a new attempt has added its claim, an older one can add nothing.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::agents::AgentUsage;
use crate::engine::StopRequest;
use crate::git::{Git, RemoteOutcome};
use crate::util::error::{Error, Result};

/// The first push may carry much history.
const PATIENCE: Duration = Duration::from_secs(300);
const TRIES: u32 = 3;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Slot {
    Order,
    Answer,
    State,
}

/// The message of an `order` commit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// Workers of another version could misread the journal.
    pub version: String,
    pub generation: u64,
    pub wish: StopRequest,
    /// A budget could refuse an agent call, so the worker waits for an answer to each.
    pub must_ask: bool,
    /// From the top of the repository to the project.
    pub project: std::path::PathBuf,
}

/// The message of an `answer` commit.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// The `state` commit that asked.
    pub to: String,
    pub granted: Result<()>,
}

/// The message of a `state` commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dispatch {
    /// The generation and the attempt.
    pub claim: (u64, u32),
    /// Since the commit before.
    pub spent: Vec<Spending>,
    /// The item's saved attempts, by their names under its refs. They are ancestors of this commit.
    pub saved: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spending {
    Asks { by: String, agent: String },
    Calls { by: String, agent: String },
    Returned { by: String, usage: AgentUsage },
}

pub struct Exchange {
    pub git: Git,
    remote: String,
    /// Ends in a slash, as `here` does.
    there: String,
    here: String,
}

pub fn taken_over() -> Error {
    Error::new(ErrorKind::Fleet, "another worker has taken the item over")
}

/// A remote as it was typed is kept with the run, and quoted in errors that reach Temporal.
pub fn refuse_login_in(remote: &str) -> Result<()> {
    let authority = remote
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next());
    let login = authority.and_then(|authority| authority.rsplit_once('@'));
    if login.is_some_and(|(login, _)| remote.starts_with("http") || login.contains(':')) {
        return Err(Error::new(
            ErrorKind::Fleet,
            "the URL given to --exchange holds a login, which would travel with the run",
        )
        .hint("Add it with `git remote add`, and give its name."));
    }
    Ok(())
}

impl Exchange {
    /// `reader` keeps its copies apart from those of anyone else in this clone.
    pub fn new(git: Git, remote: &str, item: &str, reader: &str) -> Self {
        let (run, place) = item.split_once('-').unwrap_or((item, ""));
        let git = git
            .with_setting(format!("remote.{remote}.mirror=false"))
            .with_setting("gc.auto=0")
            .with_setting("maintenance.auto=false");
        Self {
            git,
            remote: remote.to_owned(),
            there: format!("refs/loopcraft/{run}/fleet/{place}/"),
            here: format!("refs/loopcraft/{run}/{reader}/{place}/"),
        }
    }

    fn talk(&self, command: &[&str], refs: &[String]) -> Result<()> {
        let arguments: Vec<&str> = [
            command,
            &["--quiet", "--recurse-submodules=no", "--", &self.remote],
        ]
        .concat()
        .into_iter()
        .chain(refs.iter().map(String::as_str))
        .collect();
        let mut tries = 1..TRIES;
        loop {
            match (self.git.run_remote(PATIENCE, &arguments), tries.next()) {
                (Ok(RemoteOutcome::Done), _) => return Ok(()),
                (Ok(RemoteOutcome::StaleLease), _) => {
                    return Err(taken_over());
                }
                (Err(_), Some(tried)) => std::thread::sleep(Duration::from_millis(300) * tried),
                (Err(problem), None) => {
                    return Err(problem
                        .in_context(format!("cannot use the remote `{}`", self.remote))
                        .hint("Check the remote and its login; --exchange names another."));
                }
            }
        }
    }

    pub fn fetch(&self) -> Result<()> {
        self.talk(
            &[
                "fetch",
                "--prune",
                "--no-prune-tags",
                "--no-tags",
                "--no-write-fetch-head",
                "--refmap=",
            ],
            &[format!("+{}*:{}*", self.there, self.here)],
        )
    }

    /// As last fetched.
    pub fn read<T: DeserializeOwned>(&self, slot: Slot) -> Result<Option<(String, T)>> {
        Ok(self
            .messages(&["-1", &format!("{}{slot}", self.here)])?
            .pop())
    }

    /// Of the commits that `git log` selects, oldest first.
    pub fn messages<T: DeserializeOwned>(&self, selection: &[&str]) -> Result<Vec<(String, T)>> {
        let log = [
            "log",
            "--ignore-missing",
            "--first-parent",
            "--reverse",
            "--no-show-signature",
            "-z",
            "--format=%H %B",
        ];
        let entries = self
            .git
            .run_for_list(&[&log[..], selection, &["--"]].concat())?;
        Ok(entries
            .iter()
            .filter_map(|entry| entry.split_once(' '))
            .filter_map(|(commit, message)| {
                Some((commit.to_owned(), serde_json::from_str(message).ok()?))
            })
            .collect())
    }

    /// The project's own hooks are for its branches, so they do not run.
    fn push(&self, options: &[&str], refs: &[String]) -> Result<()> {
        self.talk(
            &[&["push", "--no-verify", "--no-follow-tags"], options].concat(),
            refs,
        )
    }

    pub fn put(&self, slot: Slot, commit: &str) -> Result<()> {
        self.push(&[], &[format!("+{commit}:{}{slot}", self.there)])
    }

    /// Only if `state` is still at `last`.
    pub fn advance(&self, last: Option<&str>, commit: &str) -> Result<()> {
        let state = format!("{}{}", self.there, Slot::State);
        self.push(
            &[&format!(
                "--force-with-lease={state}:{}",
                last.unwrap_or_default()
            )],
            &[format!("{commit}:{state}")],
        )
    }

    /// A ref that stays in this clone, and that no fetch prunes.
    pub fn own_ref(&self, name: &str) -> String {
        format!("{}-{name}", self.here.trim_end_matches('/'))
    }

    pub fn close(&self) -> Result<()> {
        self.push(
            &[],
            &[Slot::Order, Slot::Answer, Slot::State].map(|slot| format!(":{}{slot}", self.there)),
        )
        .map_err(|problem| {
            problem
                .in_context(format!("{} stays on the remote", self.there))
                .hint("`git push --delete` removes the refs in it.")
        })
    }

    pub fn has_copies(&self) -> Result<bool> {
        Ok(!self
            .git
            .run(&["for-each-ref", "--count=1", &self.here])?
            .is_empty())
    }

    /// Deletes this clone's refs that start so, and its copies of the remote's.
    pub fn forget(&self, also: &[&str]) -> Result<()> {
        self.git
            .delete_refs(&[&[self.here.as_str()], also].concat())
    }
}
