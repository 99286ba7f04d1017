//! GitHub, and GitHub Enterprise.

mod api;
mod issues;
mod pulls;
mod repository;

use super::issue::CODE_HOST_LABELS;
use super::registry::{CodeHostInfo, Forge, ListCommandHelp};
use api::GitHubApi;
use repository::Repository;

inventory::submit!(Forge {
    name: "github",
    rank: 10,
    about: "GitHub issues, through `gh` and its login",
    list: ListCommandHelp::BY_LABEL,
    labels: CODE_HOST_LABELS,
    setup_step: None,
    connect: || Ok(Box::new(GitHubApi {
        repository: Repository::find()?
    })),
    code_host: Some(CodeHostInfo {
        connect: || Ok(Box::new(GitHubApi {
            repository: Repository::find()?
        })),
        host_words: &["github", ".ghe.com"],
        address_variable: "GH_HOST",
        probe_path: "api/v3/meta",
    }),
});
