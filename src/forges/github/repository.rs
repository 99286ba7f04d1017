//! Finds the GitHub repository that a project's issues and pull requests are in.

use std::path::Path;

use crate::forges::environment::variable;
use crate::forges::remote::RemoteAddress;
use crate::git::Git;
use crate::util::error::{Error, ErrorKind, Result};

pub struct Repository {
    /// The host. With `None`, `gh` takes its default.
    pub host: Option<String>,
    /// `OWNER/NAME`.
    pub path: String,
    /// The `OWNER/NAME` of the fork that branches are pushed to, if they are pushed to one.
    pub fork: Option<String>,
}

impl Repository {
    /// Chooses the repository as `gh` does. `gh api` itself would leave out the remote's host, and
    /// send everything to github.com.
    pub fn find() -> Result<Self> {
        let here = Path::new(".");
        let pushed_to = RemoteAddress::of_push_remote(here);
        let remote = preferred_remote(here).or(pushed_to.clone());
        let (host, path) = match (variable("GH_REPO"), remote) {
            (Some(given), remote) => match given
                .trim_start_matches("https://")
                .splitn(3, '/')
                .collect::<Vec<_>>()[..]
            {
                [host, owner, name] => (Some(host.to_owned()), format!("{owner}/{name}")),
                _ => {
                    let same = remote.filter(|remote| remote.path.eq_ignore_ascii_case(&given));
                    (
                        variable("GH_HOST").or(same.map(|remote| remote.host().to_owned())),
                        given,
                    )
                }
            },
            (None, Some(remote)) => (
                variable("GH_HOST").or(Some(remote.host().to_owned())),
                remote.path,
            ),
            (None, None) => {
                return Err(Error::new(
                    ErrorKind::Usage,
                    "no git remote says where the repository is",
                )
                .hint("Add one, or set GH_REPO."));
            }
        };
        let is_fork = |pushed_to: &RemoteAddress| {
            pushed_to.host() == host.as_deref().unwrap_or("github.com")
                && !pushed_to.path.eq_ignore_ascii_case(&path)
        };
        let fork = pushed_to.filter(is_fork).map(|pushed_to| pushed_to.path);
        Ok(Self { host, path, fork })
    }
}

/// Returns the remote that `gh repo set-default` chose, or else one with a name that `gh` prefers.
fn preferred_remote(folder: &Path) -> Option<RemoteAddress> {
    let setting = [
        "config",
        "--name-only",
        "--get-regexp",
        r"^remote\..*\.gh-resolved$",
    ];
    let setting = Git::at(folder)
        .try_run(&setting)
        .ok()
        .flatten()
        .unwrap_or_default();
    let chosen = setting
        .lines()
        .filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".gh-resolved"));
    chosen
        .chain(["upstream", "github"])
        .find_map(|name| RemoteAddress::of_remote(folder, name))
}
