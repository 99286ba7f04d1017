//! One item's refs on the git remote.
//!
//! The coordinator writes `order` and `answer`. Workers write `state`, which is a chain of commits.
//! A worker can add a commit only on top of the one that it last saw. So once a new attempt has
//! added its claim, an older attempt can add nothing.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::git::{Git, RemoteOutcome};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, RunId};

pub const DEFAULT_REMOTE: &str = "origin";

/// The name of the local ref that holds the latest commit that this side wrote for pushing.
pub const SENT_REF: &str = "sent";

/// How long one push or fetch may take. The first push may carry much history.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(300);
const REMOTE_TRIES: u32 = 3;
/// The wait after the first failed try. Each further wait is longer by as much.
const RETRY_DELAY: Duration = Duration::from_millis(300);

/// One of the refs that an item has on the remote.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ExchangeRef {
    /// The commit has an `OrderMessage`, and holds the files that the item starts with.
    Order,
    /// The commit has an `AnswerMessage`, and holds no files.
    Answer,
    /// The commit has a `StateMessage`, and holds the item's files as they are now.
    State,
}

/// A commit whose message has been parsed.
pub struct MessageCommit<T> {
    pub id: CommitId,
    pub message: T,
}

/// Pushes, fetches and reads the refs of one item.
///
/// [`Exchange::fetch`] copies the refs into this clone, and [`Exchange::read`] reads those copies.
pub struct Exchange {
    pub git: Git,
    remote: String,
    /// The start of the refs' names on the remote. It ends in a slash.
    remote_prefix: String,
    /// The start of the names of their copies in this clone. It ends in a slash.
    local_prefix: String,
}

pub fn taken_over() -> Error {
    let message = "another worker has taken the item over";
    Error::new(ErrorKind::TakenOver, message)
}

/// Fails if `remote` is a URL that holds a login. The remote is stored with the run as it was
/// typed, and is quoted in errors that reach Temporal.
pub fn refuse_login_in(remote: &str) -> Result<()> {
    let Some((_, after_scheme)) = remote.split_once("://") else {
        return Ok(());
    };
    let authority = after_scheme.split('/').next().unwrap_or_default();
    if let Some((login, _)) = authority.rsplit_once('@')
        && (remote.starts_with("http") || login.contains(':'))
    {
        let message = "the URL given to --exchange holds a login, which would be stored with the \
                       run and sent to other machines";
        return Err(Error::new(ErrorKind::Usage, message)
            .hint("Add it with `git remote add`, and give its name."));
    }
    Ok(())
}

impl Exchange {
    /// `reader` becomes part of the names of the local copies. It keeps them apart from those of
    /// any other coordinator or attempt in this clone.
    pub fn new(git: Git, remote: &str, item: &RunId, reader: &str) -> Self {
        let run = item.top();
        let below_run = item.below_top().unwrap_or_default();
        let git = git
            .with_setting(format!("remote.{remote}.mirror=false"))
            .with_setting("gc.auto=0")
            .with_setting("maintenance.auto=false");
        Self {
            git,
            remote: remote.to_owned(),
            remote_prefix: format!("refs/loopcraft/{run}/fleet/{below_run}/"),
            local_prefix: format!("refs/loopcraft/{run}/{reader}/{below_run}/"),
        }
    }

    fn remote_ref(&self, reference: ExchangeRef) -> String {
        format!("{}{reference}", self.remote_prefix)
    }

    /// Returns the full name of a ref that stays in this clone, and that no fetch prunes.
    pub fn local_ref(&self, name: &str) -> String {
        format!("{}-{name}", self.local_prefix.trim_end_matches('/'))
    }

    /// Makes the local copies the same as the refs on the remote.
    pub fn fetch(&self) -> Result<()> {
        let command = [
            "fetch",
            "--prune",
            "--no-prune-tags",
            "--no-tags",
            "--no-write-fetch-head",
            "--refmap=",
        ];
        let refspec = format!("+{}*:{}*", self.remote_prefix, self.local_prefix);
        self.run_with_retries(&command, &[refspec])
    }

    /// Returns the commit that `reference` pointed to at the last fetch.
    pub fn read<T: DeserializeOwned>(
        &self,
        reference: ExchangeRef,
    ) -> Result<Option<MessageCommit<T>>> {
        let copy = format!("{}{reference}", self.local_prefix);
        Ok(self.log(&["-1", &copy])?.pop())
    }

    /// Returns the commits that `git log` selects with these arguments, oldest first. A commit
    /// whose message is not a `T` is left out.
    pub fn log<T: DeserializeOwned>(&self, selection: &[&str]) -> Result<Vec<MessageCommit<T>>> {
        let command = [
            "log",
            "--ignore-missing",
            "--first-parent",
            "--reverse",
            "--no-show-signature",
            "-z",
            "--format=%H %B",
        ];
        let arguments = [&command[..], selection, &["--"]].concat();
        let entries = self.git.run_for_list(&arguments)?;
        let commits = entries.iter().filter_map(|entry| {
            let (id, message) = entry.split_once(' ')?;
            Some(MessageCommit {
                id: CommitId::new(id),
                message: serde_json::from_str(message).ok()?,
            })
        });
        Ok(commits.collect())
    }

    /// Points `reference` at `commit` on the remote, whatever it pointed to before.
    pub fn overwrite(&self, reference: ExchangeRef, commit: &CommitId) -> Result<()> {
        self.push(&[], &[format!("+{commit}:{}", self.remote_ref(reference))])
    }

    /// Moves `state` from `previous` to `commit`. With no `previous`, the ref must not exist yet.
    /// Fails with [`ErrorKind::TakenOver`] if the ref is anywhere else.
    pub fn advance_state(&self, previous: Option<&CommitId>, commit: &CommitId) -> Result<()> {
        let state = self.remote_ref(ExchangeRef::State);
        let expected = previous.map_or("", CommitId::as_str);
        let condition = format!("--force-with-lease={state}:{expected}");
        self.push(&[&condition], &[format!("{commit}:{state}")])
    }

    pub fn delete_remote_refs(&self) -> Result<()> {
        let deletions = [ExchangeRef::Order, ExchangeRef::Answer, ExchangeRef::State]
            .map(|reference| format!(":{}", self.remote_ref(reference)));
        self.push(&[], &deletions).map_err(|error| {
            error
                .in_context(format!("{} stays on the remote", self.remote_prefix))
                .hint("`git push --delete` removes the refs in it.")
        })
    }

    pub fn has_local_copies(&self) -> Result<bool> {
        let arguments = ["for-each-ref", "--count=1", &self.local_prefix];
        Ok(!self.git.run(&arguments)?.is_empty())
    }

    /// Deletes the local copies, and every local ref that is one of `others` or is under one.
    pub fn delete_local_copies(&self, others: &[&str]) -> Result<()> {
        let names = [&[self.local_prefix.as_str()], others].concat();
        self.git.delete_refs(&names)
    }

    fn push(&self, options: &[&str], refspecs: &[String]) -> Result<()> {
        // The project's own hooks are for its branches, so they do not run.
        let command = [&["push", "--no-verify", "--no-follow-tags"], options].concat();
        self.run_with_retries(&command, refspecs)
    }

    /// Runs a push or a fetch, and repeats it a few times if it fails.
    fn run_with_retries(&self, command: &[&str], refspecs: &[String]) -> Result<()> {
        let mut arguments = command.to_vec();
        arguments.extend(["--quiet", "--recurse-submodules=no", "--", &self.remote]);
        arguments.extend(refspecs.iter().map(String::as_str));
        let mut tries = 1;
        loop {
            match self.git.run_remote(REMOTE_TIMEOUT, &arguments) {
                Ok(RemoteOutcome::Done) => return Ok(()),
                Ok(RemoteOutcome::StaleLease) => return Err(taken_over()),
                Err(_) if tries < REMOTE_TRIES => std::thread::sleep(RETRY_DELAY * tries),
                Err(error) => {
                    return Err(error
                        .with_kind(ErrorKind::Fleet)
                        .in_context(format!("cannot use the remote `{}`", self.remote))
                        .hint("Check the remote and its login; --exchange names another."));
                }
            }
            tries += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_refs_keep_their_released_names() {
        let item = RunId::new("k3m9x2ab-4-2");
        let exchange = Exchange::new(Git::at(Path::new(".")), "origin", &item, "fetched");
        let names = [ExchangeRef::Order, ExchangeRef::Answer, ExchangeRef::State]
            .map(|reference| exchange.remote_ref(reference));
        let released = [
            "refs/loopcraft/k3m9x2ab/fleet/4-2/order",
            "refs/loopcraft/k3m9x2ab/fleet/4-2/answer",
            "refs/loopcraft/k3m9x2ab/fleet/4-2/state",
        ];
        assert_eq!(names, released);
        assert_eq!(
            exchange.local_ref(SENT_REF),
            "refs/loopcraft/k3m9x2ab/fetched/4-2-sent"
        );
    }
}
