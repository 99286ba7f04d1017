//! Where a run stands, as text for people and as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::formatting::relative_path;
use super::output::{OutputFormat, print, print_json};
use crate::journal::RunFolder;
use crate::run::budget_flag;
use crate::run::items::RunItem;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::duration::HumanDuration;
use crate::util::error::{ErrorKind, Result};
use crate::util::ids::{CommitId, RunId, SessionId};
use crate::util::json::{self, JsonMap};
use crate::util::text;

/// Of a long reason or hint, this many bytes are shown from each end.
const REASON_END_BYTES: usize = 1500;
const MAX_COMMITS_SHOWN: usize = 8;

/// What `status` shows of a run, and what ends the output of `run` and `resume`.
///
/// Its JSON form is the output of `status --json`, so fields may be added but never changed.
#[derive(Serialize)]
pub struct RunSummary {
    pub id: RunId,
    pub name: String,
    workflow: String,
    pub status: RunStatus,
    /// The state that the run's own workflow is at.
    #[serde(with = "json::empty_as_none")]
    pub state: Option<String>,
    /// Why the run has stopped, or the question that it asks.
    pub reason: String,
    hint: Option<String>,
    /// The kind of the pause. It is `None` unless the run is paused.
    pause_kind: Option<ErrorKind>,
    /// The answers that would let the run go on.
    pub choices: Vec<String>,
    /// The workflow's own account of where it stands, from the `show` action.
    shown: String,
    warnings: Vec<String>,
    /// What the gates last showed of the tests.
    tests: Option<String>,
    /// The live session that is the run's worker.
    session: Option<SessionId>,
    /// The prompt that waits for that session.
    pub prompt: Option<String>,
    /// Whether the workflow refused its inputs.
    #[serde(skip)]
    pub was_declined: bool,
    #[serde(skip)]
    asks_consent: bool,
    #[serde(rename = "dir")]
    folder: PathBuf,
    workdir: PathBuf,
    /// The branch of the run's own worktree.
    branch: Option<String>,
    visits: BTreeMap<String, u64>,
    commits: Vec<CommitId>,
    outputs: JsonMap,
    /// The total cost, if every agent call reported its cost.
    cost_usd: Option<f64>,
    /// The sum of the costs that were reported.
    known_cost_usd: f64,
    /// The total of tokens, if every agent call reported its tokens.
    tokens: Option<u64>,
    agent_calls: u64,
    pub started: Timestamp,
    /// The running time, across resumes.
    pub seconds: f64,
}

impl RunSummary {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        let (run, status) = RunSnapshot::with_status(folder)?;
        Ok(Self::of(folder, &run, status))
    }

    pub fn of(folder: &RunFolder, run: &RunSnapshot, status: RunStatus) -> Self {
        let RunSnapshot {
            start,
            machine,
            spend: spent,
            ..
        } = run;
        let time = match status {
            RunStatus::Running => run.time_spent(Timestamp::now()),
            _ => spent.time,
        };
        let reason = match status {
            RunStatus::Interrupted => "its process is gone".into(),
            _ => run.reason.clone(),
        };
        let position = machine.positions().next();
        let handover = run.handover.as_ref();
        let worktree = start.worktree.as_ref();
        let visits = machine.visits().into_iter();
        let outputs = machine.result().map(|result| result.outputs.clone());
        Self {
            id: start.id.clone(),
            name: start.name.clone(),
            workflow: start.workflow.clone(),
            status,
            state: position.map(|(_workflow, state)| state.to_owned()),
            reason,
            hint: run.hint.clone(),
            pause_kind: run.pause_kind(),
            choices: run.choices.clone(),
            shown: run.shown.clone(),
            warnings: run.warnings.clone(),
            tests: run.gates.summary.clone(),
            session: run.session.clone(),
            prompt: handover.map(|handover| handover.prompt.clone()),
            was_declined: run.was_declined,
            asks_consent: run.asks_consent,
            folder: folder.path().to_owned(),
            workdir: start.workdir.clone(),
            branch: worktree.and_then(|worktree| worktree.branch.clone()),
            visits: visits.map(|(state, count)| (state.into(), count)).collect(),
            commits: run.workspace.commits.clone(),
            outputs: outputs.unwrap_or_default(),
            cost_usd: spent.cost_usd.total(spent.agent_calls),
            known_cost_usd: spent.cost_usd.known,
            tokens: spent.tokens.total(spent.agent_calls),
            agent_calls: spent.agent_calls,
            started: run.started,
            seconds: time.as_millis() as f64 / 1000.0,
        }
    }

    /// Makes this the summary of one of the run's items, which `account` describes.
    pub(super) fn narrow_to_item(&mut self, item: &RunItem, account: String) {
        self.name = format!("{}, {}", self.name, item.name());
        self.shown = account;
        self.reason.clear();
        self.warnings.clear();
        self.outputs.clear();
        self.tests.clone_from(&item.tests);
        self.commits = Vec::from_iter(item.commits.iter().map(|it| it.commit.clone()));
        self.cost_usd = item.cost_usd;
        self.known_cost_usd = item.known_cost_usd;
        self.tokens = None;
        self.agent_calls = item.agent_calls;
    }

    /// Prints the summary on stdout.
    pub fn print(&self, format: OutputFormat) {
        match format {
            OutputFormat::Text => print(self.render()),
            OutputFormat::Json => print_json(self),
        }
    }

    /// Returns the cost in words, or `None` if no agent was called.
    pub fn cost(&self) -> Option<String> {
        match self.cost_usd {
            Some(cost) => Some(format!("${cost:.2}")),
            None if self.known_cost_usd > 0.0 => {
                Some(format!("at least ${:.2}", self.known_cost_usd))
            }
            None if self.agent_calls > 0 => Some("cost unknown".into()),
            None => None,
        }
    }

    /// Returns the command that the user most likely wants next.
    pub fn next_command(&self) -> Option<String> {
        let id = &self.id;
        let in_session = match self.session {
            Some(_) => " --in-session",
            None => "",
        };
        let command = match self.status {
            RunStatus::Running => format!("loopcraft logs {id} -f"),
            _ if !self.choices.is_empty() => {
                // Without quotes, pasting this would give the first choice and pipe to the others.
                let choices = self.choices.join("|");
                let choices = shlex::try_quote(&choices).unwrap_or_default();
                format!("loopcraft answer {id} {choices}")
            }
            _ if self.was_declined || self.prompt.is_some() => return None,
            RunStatus::Waiting => format!("loopcraft answer {id} 'TEXT'"),
            RunStatus::Paused | RunStatus::Interrupted => {
                match self.pause_kind.and_then(budget_flag) {
                    Some(flag) => format!("loopcraft resume {id}{in_session} {flag} MORE"),
                    None => format!("loopcraft resume {id}{in_session}"),
                }
            }
            RunStatus::Blocked => format!("loopcraft resume {id} --retry{in_session}"),
            RunStatus::Failed => format!("loopcraft logs {id}"),
            RunStatus::Done => {
                let first = self.commits.first()?.short();
                let last = self.commits.last()?.short();
                format!("git log -p {first}^..{last}")
            }
        };
        Some(command)
    }

    pub fn render(&self) -> String {
        let mut lines = self.account(&[]);
        lines.push(format!(
            "files:   {}",
            relative_path(&self.folder.to_string_lossy())
        ));
        if let Some(command) = self.next_command() {
            lines.push(format!("next:    {command}"));
        }
        if let Some(prompt) = &self.prompt {
            lines.push(format!("\n{}", prompt.trim_end()));
        }
        lines.join("\n")
    }

    /// Returns the summary for a live session, where the user goes on by writing in the chat. If
    /// there are `results`, those lines take the place of the list of commits.
    pub fn render_for_session(&self, results: &[String]) -> String {
        let mut lines = self.account(results);
        let reply = match self.status {
            _ if !self.choices.is_empty() => Some(format!("reply {}", self.choices.join(" or "))),
            RunStatus::Waiting => Some("reply here".to_owned()),
            RunStatus::Paused if self.pause_kind == Some(ErrorKind::Repository) => {
                Some("see to that, then say \"continue\"".to_owned())
            }
            RunStatus::Paused | RunStatus::Interrupted => Some("say \"continue\"".to_owned()),
            RunStatus::Blocked => Some("say \"try again\"".to_owned()),
            RunStatus::Running | RunStatus::Done | RunStatus::Failed => None,
        };
        if let Some((reply, command)) = reply.zip(self.next_command()) {
            lines.push(format!("next:    {reply}, or run `{command}`"));
        }
        lines.join("\n")
    }

    /// Returns the lines that say where the run stands, and what has come of it.
    pub fn account(&self, results: &[String]) -> Vec<String> {
        let mut lines = vec![self.headline()];
        for text in std::iter::once(&self.reason).chain(&self.hint) {
            if text.is_empty() {
                continue;
            }
            // The user must see all of a command before allowing it.
            let text = if self.asks_consent {
                text.clone()
            } else {
                text::head_and_tail(text, REASON_END_BYTES, REASON_END_BYTES)
            };
            lines.push(text::indent(&text, "  "));
        }
        lines.extend(self.shown.lines().map(str::to_owned));
        for warning in &self.warnings {
            lines.push(format!("warning: {warning}"));
        }
        if let Some(tests) = &self.tests {
            lines.push(format!("tests:   {tests}"));
        }
        lines.extend_from_slice(results);
        if results.is_empty() && !self.commits.is_empty() {
            let commits = text::list(self.commits.iter().map(CommitId::short), MAX_COMMITS_SHOWN);
            lines.push(format!("commits: {commits}"));
        }
        // The worktree of a finished run may have been removed.
        if let Some(branch) = &self.branch
            && (!self.status.is_finished() || self.workdir.exists())
        {
            lines.push(format!("branch:  {branch}, in {}", self.workdir.display()));
        }
        lines
    }

    /// Returns a line such as "paused at `gates`: task (run k3m9x2ab; 2m, 3 agent calls, $0.40)".
    pub fn headline(&self) -> String {
        let mut status = self.status.to_string();
        if let Some(state) = &self.state
            && !self.status.is_finished()
        {
            status += &format!(" at `{state}`");
        }
        let time = HumanDuration::rounded(Duration::from_secs_f64(self.seconds));
        let mut spent = vec![time.to_string()];
        if self.agent_calls > 0 {
            spent.push(text::count(self.agent_calls as usize, "agent call"));
        }
        spent.extend(self.cost());
        let spent = text::list(&spent, spent.len());
        format!("{status}: {} (run {}; {spent})", self.name, self.id)
    }
}
