//! Where a run stands, for people and as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::journal::RunFolder;
use crate::run::{RunSnapshot, RunStatus, flag_to_raise};
use crate::util::duration::HumanDuration;
use crate::util::error::Result;
use crate::util::ids::{CommitId, RunId};
use crate::util::json::JsonMap;
use crate::util::text;

/// Its JSON form is `status --json`: fields may be added, never changed.
#[derive(Serialize)]
pub struct Summary {
    pub id: RunId,
    pub name: String,
    pub workflow: String,
    pub status: RunStatus,
    pub state: String,
    pub reason: String,
    pub hint: Option<String>,
    pub choices: Vec<String>,
    /// The workflow's own account of where it stands.
    pub shown: String,
    pub warnings: Vec<String>,
    /// The live session that is its worker, and the prompt that waits for that.
    pub session: Option<String>,
    pub prompt: Option<String>,
    #[serde(skip)]
    pub was_declined: bool,
    pub dir: PathBuf,
    pub workdir: PathBuf,
    /// Of the run's own worktree.
    pub branch: Option<String>,
    pub visits: BTreeMap<String, u64>,
    pub commits: Vec<CommitId>,
    pub outputs: JsonMap,
    /// Null unless every call reported its cost. The same goes for `tokens`.
    pub cost_usd: Option<f64>,
    pub known_cost_usd: f64,
    pub tokens: Option<u64>,
    pub agent_calls: u64,
    pub started: Timestamp,
    pub seconds: f64,
}

impl Summary {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        RunSnapshot::with_status(folder).map(|(ledger, status)| Self::of(folder, &ledger, status))
    }

    pub fn of(folder: &RunFolder, ledger: &RunSnapshot, status: RunStatus) -> Self {
        let RunSnapshot {
            start,
            machine,
            spent,
            ..
        } = ledger;
        let time = if status == RunStatus::Running {
            ledger.time_spent(Timestamp::now())
        } else {
            spent.time
        };
        Self {
            id: start.id.clone(),
            name: start.name.clone(),
            workflow: start.workflow.clone(),
            status,
            state: machine
                .positions()
                .next()
                .map(|(_, state)| state.to_owned())
                .unwrap_or_default(),
            reason: if status == RunStatus::Interrupted {
                "its process is gone".into()
            } else {
                ledger.reason.clone()
            },
            hint: ledger.hint.clone(),
            choices: ledger.choices.clone(),
            shown: ledger.shown.clone(),
            session: ledger.session.as_ref().map(ToString::to_string),
            prompt: ledger
                .handover
                .as_ref()
                .map(|handover| handover.prompt.clone()),
            warnings: ledger.warnings.clone(),
            was_declined: ledger.was_declined,
            dir: folder.path().to_owned(),
            workdir: start.workdir.clone(),
            branch: start
                .worktree
                .as_ref()
                .and_then(|worktree| worktree.branch.clone()),
            visits: machine
                .visits()
                .into_iter()
                .map(|(state, visits)| (state.to_owned(), visits))
                .collect(),
            commits: ledger.work.commits.clone(),
            outputs: machine
                .conclusion()
                .map(|conclusion| conclusion.outputs.clone())
                .unwrap_or_default(),
            cost_usd: spent.cost_usd.total(spent.agent_calls),
            known_cost_usd: spent.cost_usd.known,
            tokens: spent.tokens.total(spent.agent_calls),
            agent_calls: spent.agent_calls,
            started: ledger.started,
            seconds: time.as_millis() as f64 / 1000.0,
        }
    }

    pub fn cost(&self) -> String {
        match self.cost_usd {
            Some(cost) => format!("${cost:.2}"),
            None if self.known_cost_usd > 0.0 => format!("at least ${:.2}", self.known_cost_usd),
            None if self.agent_calls > 0 => "cost unknown".into(),
            None => String::new(),
        }
    }

    pub fn next_command(&self) -> Option<String> {
        let id = &self.id;
        let mode = if self.session.is_some() {
            " --in-session"
        } else {
            ""
        };
        match self.status {
            RunStatus::Running => Some(format!("loopcraft logs {id} -f")),
            _ if !self.choices.is_empty() => {
                Some(format!("loopcraft answer {id} {}", self.choices.join("|")))
            }
            _ if self.was_declined || self.prompt.is_some() => None,
            RunStatus::Waiting => Some(format!("loopcraft answer {id} 'TEXT'")),
            RunStatus::Paused | RunStatus::Interrupted => {
                let raise = self
                    .hint
                    .as_deref()
                    .and_then(flag_to_raise)
                    .map(|flag| format!(" {flag} MORE"));
                Some(format!(
                    "loopcraft resume {id}{mode}{}",
                    raise.unwrap_or_default()
                ))
            }
            RunStatus::Blocked => Some(format!("loopcraft resume {id} --retry{mode}")),
            RunStatus::Failed => Some(format!("loopcraft logs {id}")),
            RunStatus::Done => self.commits.first().map(|first| {
                format!(
                    "git log -p {}^..{}",
                    short(first),
                    short(self.commits.last().unwrap_or(first))
                )
            }),
        }
    }

    pub fn render(&self) -> String {
        let at = if self.status.is_finished() || self.state.is_empty() {
            String::new()
        } else {
            format!(" at `{}`", self.state)
        };
        let calls = if self.agent_calls > 0 {
            text::count(self.agent_calls as usize, "agent call")
        } else {
            String::new()
        };
        let spent = [
            HumanDuration::rounded(Duration::from_secs_f64(self.seconds)).to_string(),
            calls,
            self.cost(),
        ];
        let spent = text::list(spent.iter().filter(|part| !part.is_empty()), 3);
        let mut lines = vec![format!(
            "{}{at}: {} (run {}; {spent})",
            self.status, self.name, self.id
        )];
        lines.extend(
            [&self.reason]
                .into_iter()
                .chain(&self.hint)
                .filter(|text| !text.is_empty())
                .map(|text| text::indent(&text::head_and_tail(text, 1500, 1500), "  ")),
        );
        lines.extend(self.shown.lines().map(str::to_owned));
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("warning: {warning}")),
        );
        let rows = [
            (
                "commits",
                Some(text::list(
                    self.commits.iter().map(|commit| short(commit)),
                    8,
                ))
                .filter(|commits| !commits.is_empty()),
            ),
            (
                "branch",
                self.branch
                    .as_ref()
                    .filter(|_| !self.status.is_finished() || self.workdir.exists())
                    .map(|branch| format!("{branch}, in {}", self.workdir.display())),
            ),
            ("files", Some(super::near(&self.dir.to_string_lossy()))),
            ("next", self.next_command()),
        ];
        lines.extend(
            rows.into_iter()
                .filter_map(|(name, value)| Some(format!("{:<9}{}", format!("{name}:"), value?))),
        );
        lines.extend(
            self.prompt
                .iter()
                .map(|prompt| format!("\n{}", prompt.trim_end())),
        );
        lines.join("\n")
    }
}

fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
