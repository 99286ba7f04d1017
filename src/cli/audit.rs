//! `loopcraft audit` shows which commits are still as they were verified.

use clap::Args;

use super::exit::Exit;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;
use crate::workspace::{self, AuditStatus};

/// The statuses, in the order in which the last line counts them.
const STATUSES: [AuditStatus; 5] = [
    AuditStatus::Verified,
    AuditStatus::Rebased,
    AuditStatus::Changed,
    AuditStatus::Records,
    AuditStatus::Unverified,
];

#[derive(Args)]
pub struct AuditCommand {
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

impl AuditCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let git = project.require_repo("`audit` reads history")?.git();
        let commits = workspace::audit(&git, &self.range)
            .map_err(|error| error.hint("Give a range of commits, such as main..HEAD."))?;
        let count = |status: AuditStatus| {
            let with_status = commits.iter().filter(|commit| commit.status == status);
            with_status.count()
        };

        if self.json {
            view::print_json(&commits);
        } else if commits.is_empty() {
            view::print("no commits in that range");
        } else {
            let mut rows = Vec::new();
            for commit in &commits {
                let mut subject = commit.subject.clone();
                for (values, remark) in [
                    (&commit.tests_changed, " (tests changed)"),
                    (&commit.known_failures, " (known failures)"),
                    (&commit.task_edited, " (task edited)"),
                ] {
                    if !values.is_empty() {
                        subject += remark;
                    }
                }
                rows.push(vec![
                    commit.commit.chars().take(10).collect(),
                    commit.status.to_string(),
                    commit.verified.clone().unwrap_or_default(),
                    subject,
                ]);
            }
            let totals = STATUSES
                .into_iter()
                .filter(|status| count(*status) > 0)
                .map(|status| format!("{} {status}", count(status)));
            let totals = text::list(totals, STATUSES.len());
            view::print(text::paragraphs([view::table(&rows).as_str(), &totals]));
        }

        let has_failed =
            count(AuditStatus::Changed) > 0 || (self.strict && count(AuditStatus::Unverified) > 0);
        Ok(if has_failed { Exit::Failed } else { Exit::Done })
    }
}
