//! `loopcraft adapter`. It exits 2 when it is called wrongly, and 1 when the tracker fails.

use clap::{Args, Subcommand};

use super::Exit;
use crate::forges::{self, GitHub, Jira, Tracker, variable};
use crate::tasks::backlog::BacklogItem;
use crate::util::error::{Error, Result};
use crate::view;

#[derive(Args)]
pub struct Adapter {
    #[command(subcommand)]
    source: Source,
    /// Accepted like everywhere else; items are always JSON
    #[arg(long, global = true, hide = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Source {
    /// GitHub issues, through `gh` and its login
    #[command(subcommand)]
    Github(GitHubCall),
    /// Jira Cloud or Data Center, with JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN
    #[command(subcommand)]
    Jira(JiraCall),
}

#[derive(Subcommand)]
enum GitHubCall {
    /// Print the open issues, oldest first
    List {
        /// Only those with this label
        #[arg(long)]
        label: Option<String>,
    },
    #[command(flatten)]
    Common(Common),
    /// Open a draft pull request from LOOP_BRANCH to LOOP_BASE, and print its URL
    Pr,
    /// Create the labels loop:ready, loop:manual and loop:blocked
    Labels,
}

#[derive(Subcommand)]
enum JiraCall {
    /// Print the issues that a search finds
    List {
        /// The search [default: unfinished issues labelled loop-ready]
        #[arg(long)]
        jql: Option<String>,
    },
    #[command(flatten)]
    Common(Common),
}

#[derive(Subcommand)]
enum Common {
    /// Print one issue, and whether it is ready
    Get { id: String },
    /// Comment LOOP_EVENT on the issue LOOP_ITEM_ID
    Report,
}

impl Adapter {
    pub fn execute(self) -> Result<Exit> {
        forges::declare_repeatable();
        let called = match self.source {
            Source::Github(GitHubCall::List { label }) => list(&GitHub, label),
            Source::Github(GitHubCall::Common(call)) => call.on(&GitHub)?,
            Source::Github(GitHubCall::Pr) => GitHub
                .pull_request(
                    &required("ITEM_ID")?,
                    &required("BRANCH")?,
                    &required("BASE")?,
                )
                .map(view::out),
            Source::Github(GitHubCall::Labels) => GitHub
                .create_labels()
                .map(|names| names.into_iter().for_each(view::out)),
            Source::Jira(JiraCall::List { jql }) => list(&Jira::from_environment()?, jql),
            Source::Jira(JiraCall::Common(call)) => call.on(&Jira::from_environment()?)?,
        };
        Ok(called
            .inspect_err(view::problem)
            .map_or(Exit::Failed, |()| Exit::Done))
    }
}

impl Common {
    /// The outer error is one of usage.
    fn on<T: Tracker>(self, tracker: &T) -> Result<Result<()>> {
        Ok(match self {
            Self::Get { id } => tracker.get(&T::id(&id)?).map(|item| view::out_json(&item)),
            Self::Report => {
                let event = required("EVENT")?;
                let event = event.parse().map_err(|_| {
                    Error::untyped(format!("LOOP_EVENT cannot be `{event}`"))
                        .hint("It is started, verified or escalated.")
                })?;
                forges::report(tracker, &T::id(&required("ITEM_ID")?)?, event)
            }
        })
    }
}

fn list(tracker: &impl Tracker, filter: Option<String>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let items = tracker
        .list(filter.as_deref())?
        .into_iter()
        .filter(|item| seen.insert(item.id.clone()));
    view::out_json(
        &items
            .map(|item| BacklogItem {
                ready: None,
                ..item
            })
            .collect::<Vec<_>>(),
    );
    Ok(())
}

fn required(name: &str) -> Result<String> {
    let missing = || {
        Error::untyped(format!("LOOP_{name} is not set"))
            .hint("`loopcraft run backlog` sets it when it calls this.")
    };
    Some(variable(name))
        .filter(|value| !value.is_empty())
        .ok_or_else(missing)
}
