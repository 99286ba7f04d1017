//! `loopcraft audit`.

use clap::Args;

use super::Exit;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;
use crate::workspace::{self, AuditStatus};

#[derive(Args)]
pub struct Audit {
    /// Commits, as for `git log`, such as main..HEAD
    #[arg(default_value = "HEAD")]
    range: String,
    /// Also fail on an unverified commit, unless it holds only records or memory
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub fn execute(self) -> Result<Exit> {
        let git = Project::here()?
            .require_repo("`audit` reads history")?
            .git();
        let commits = workspace::audit(&git, &self.range)
            .map_err(|problem| problem.hint("Give a range of commits, such as main..HEAD."))?;
        let count = |standing: AuditStatus| {
            commits
                .iter()
                .filter(|commit| commit.status == standing)
                .count()
        };
        if self.json {
            view::out_json(&commits);
        } else {
            let rows = commits.iter().map(|commit| {
                let note = if commit.tests_changed.is_empty() {
                    ""
                } else {
                    " (tests changed)"
                };
                vec![
                    commit.commit.chars().take(10).collect(),
                    commit.status.to_string(),
                    commit.verified.clone().unwrap_or_default(),
                    format!("{}{note}", commit.subject),
                ]
            });
            let standings = [
                AuditStatus::Verified,
                AuditStatus::Rebased,
                AuditStatus::Changed,
                AuditStatus::Records,
                AuditStatus::Unverified,
            ];
            let tally = standings
                .into_iter()
                .filter(|standing| count(*standing) > 0)
                .map(|standing| format!("{} {standing}", count(standing)));
            view::out(if commits.is_empty() {
                "no commits in that range".into()
            } else {
                text::paragraphs([
                    view::table(&rows.collect::<Vec<_>>()).as_str(),
                    &text::list(tally, 5),
                ])
            });
        }
        Ok(
            if count(AuditStatus::Changed) > 0
                || (self.strict && count(AuditStatus::Unverified) > 0)
            {
                Exit::Failed
            } else {
                Exit::Done
            },
        )
    }
}
