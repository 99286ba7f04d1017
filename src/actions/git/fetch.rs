//! The `git.fetch` action.

use super::commits::resolve_commit;
use super::remote::{GitRemote, USUAL_DEFAULT_BRANCHES};
use crate::actions::prelude::*;
use crate::git::{self, Git};
use crate::util::ids::CommitId;
use crate::util::{json, text};

action_arguments! {
    struct GitFetch {
        /// The branch, as `main` or `origin/main`. The default is the remote's default branch.
        branch: Option<String>,
    }
}

action_data! {
    struct GitFetchData {
        branch: String,
        /// The branch's tip on the remote, or else the tip of the local branch.
        commit: CommitId,
        /// The name of the remote.
        #[serde(with = "json::empty_as_none")]
        remote: Option<String>,
    }
}

impl ActionDefinition for GitFetch {
    type Data = GitFetchData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        starts_processes: true,
        ..signature::<Self>("git.fetch", "Fetches a branch of the remote.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let git = context.workspace()?.git().clone();
        let remote = GitRemote::find(&git)?;
        let remote_prefix = match &remote {
            Some(remote) => format!("{}/", remote.name),
            None => String::new(),
        };
        let given = self.branch.unwrap_or_default();
        let wanted = Some(given.strip_prefix(&remote_prefix).unwrap_or(&given))
            .filter(|name| !name.is_empty());
        let Some(branch) = choose_branch(context, &git, remote.as_ref(), wanted)? else {
            return Err(no_such_branch(&given));
        };

        let tracking_ref = format!("refs/remotes/{remote_prefix}{branch}");
        let local_ref = format!("refs/heads/{branch}");
        if let Some(remote) = &remote {
            let refspec = format!("+{local_ref}:{tracking_ref}");
            match remote.run(context, &["fetch", "--quiet", "--no-tags"], &[&refspec]) {
                Ok(_) => {}
                Err(ActionFailure::Fail(reason)) => context.warn(format!(
                    "{branch} could not be fetched, so what is here is used: {}",
                    text::one_line(&reason)
                ))?,
                Err(halt) => return Err(halt),
            }
        }
        let commit = resolve_commit(&git, &tracking_ref)
            .or_else(|_| resolve_commit(&git, &local_ref))
            .map_err(|_| no_such_branch(&branch))?;
        let result = ActionResult::ok().with_reason(format!("{branch} at {}", commit.short()));
        Ok(result.with_data(GitFetchData {
            branch,
            commit,
            remote: remote.map(|remote| remote.name),
        }))
    }
}

register_action!(GitFetch);

/// Takes the first of these that there is: `wanted`, the remote's default branch, a local branch
/// with a usual default name, and the user's current branch. Returns it if its name is valid.
fn choose_branch(
    context: &mut StepContext,
    git: &Git,
    remote: Option<&GitRemote>,
    wanted: Option<&str>,
) -> OrFail<Option<String>> {
    let mut branch = wanted.map(str::to_owned);
    if branch.is_none()
        && let Some(remote) = remote
    {
        branch = match remote.default_branch(context) {
            Err(ActionFailure::Fail(_)) => None,
            other => other?,
        };
    }
    if branch.is_none() {
        branch = USUAL_DEFAULT_BRANCHES
            .into_iter()
            .find(|name| git.has_branch(name) == Ok(true))
            .map(str::to_owned);
    }
    let current = Git::at(context.checkout).head()?.branch;
    Ok(branch
        .or(current)
        .filter(|name| git::is_valid_branch_name(name)))
}

fn no_such_branch(name: &str) -> ActionFailure {
    ActionFailure::Fail(format!("there is no branch `{name}` to start from"))
}
