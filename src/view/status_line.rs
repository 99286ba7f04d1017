//! A run in one short line, for a status line or a shell's prompt.

use std::time::Duration;

use jiff::Timestamp;

use crate::language::definition::StateKindName;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::duration::HumanDuration;
use crate::util::text;

const MAX_NAME_CHARS: usize = 30;

/// Returns a line such as "task: running · work, attempt 2 of 4 · 3m · $0.40".
pub fn status_line(run: &RunSnapshot, status: RunStatus) -> String {
    let name = text::truncate(&text::one_line(&run.start.name), MAX_NAME_CHARS);
    let state = match status {
        RunStatus::Waiting if run.handover.is_some() => "with the session".to_owned(),
        _ if run.takes_answer() => "needs your answer".to_owned(),
        _ => status.to_string(),
    };
    let mut parts = vec![format!("{name}: {state}")];
    if !status.is_finished() {
        parts.extend(position(run));
    }
    let commits = run.workspace.commits.len();
    if commits > 0 {
        parts.push(text::count(commits, "commit"));
    }
    if status == RunStatus::Running {
        let seconds = run.time_spent(Timestamp::now()).as_secs();
        parts.push(HumanDuration::rounded(Duration::from_secs(seconds)).to_string());
    }
    if run.spend.cost_usd.known > 0.0 {
        let is_whole = run.spend.cost_usd.total(run.spend.agent_calls).is_some();
        let more = if is_whole { "" } else { "+" };
        parts.push(format!("${:.2}{more}", run.spend.cost_usd.known));
    }
    parts.join(" · ")
}

/// Names the innermost state, with its attempt if it is an agent's.
fn position(run: &RunSnapshot) -> Option<String> {
    let (_workflow, state) = run.machine.positions().last()?;
    let step = run
        .machine
        .running_step()
        .filter(|step| step.kind == StateKindName::Agent);
    Some(match step.and_then(|step| Some((step.visit, step.max?))) {
        Some((visit, max)) => format!("{state}, attempt {visit} of {max}"),
        None => state.to_owned(),
    })
}
