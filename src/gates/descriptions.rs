//! Puts the results of gates into words, for people and for prompts.

use super::outcome::GateOutcome;
use super::results::{TestResults, TestStatus};
use crate::util::text;

const MAX_FAILURES_NAMED: usize = 100;
/// The room that all the messages of failing tests share.
const MESSAGES_BYTES: usize = 8 * 1024;
const OUTPUT_TAIL_BYTES: usize = 4 * 1024;

/// Returns a command in backticks, shortened to fit in a line.
pub fn quoted(command: &str) -> String {
    format!("`{}`", text::truncate(&text::one_line(command), 120))
}

/// Returns a line such as "120 passed, 1 skipped", which also names the gates that showed no test.
pub fn summary<'a>(outcomes: impl IntoIterator<Item = (&'a str, &'a GateOutcome)>) -> String {
    let mut seen: Vec<&TestResults> = Vec::new();
    let mut unseen = Vec::new();
    for (command, outcome) in outcomes {
        match &outcome.results {
            Some(results) => seen.push(results),
            None => unseen.push(quoted(command)),
        }
    }
    let mut parts = Vec::new();
    if !seen.is_empty() {
        parts.push(counts(&seen));
    }
    if !unseen.is_empty() {
        parts.push(format!(
            "no test results could be seen from {}, so only the exit code counts",
            text::list(&unseen, 3)
        ));
    }
    parts.join("; ")
}

fn counts(results: &[&TestResults]) -> String {
    let labels = [
        (TestStatus::Passed, "passed"),
        (TestStatus::Failed, "failed"),
        (TestStatus::Skipped, "skipped"),
        (TestStatus::Broken, "could not be run"),
    ];
    let mut parts = Vec::new();
    for (status, label) in labels {
        let count: usize = results.iter().map(|results| results.count(status)).sum();
        match (count, status) {
            (0, _) => {}
            (_, TestStatus::Broken) => {
                parts.push(format!("{} {label}", text::count(count, "suite")))
            }
            _ => parts.push(format!("{count} {label}")),
        }
    }
    if parts.is_empty() {
        return "the runner found no test".into();
    }
    parts.join(", ")
}

/// Returns the failing tests with their messages, followed by the end of the gate's `output`.
/// Without failing tests it returns `output` whole.
///
/// The tests that did not fail on the `base` come first, since they are the ones to fix.
pub fn failure_output(outcome: &GateOutcome, base: Option<&GateOutcome>, output: &str) -> String {
    let failed_before = |id| {
        base.and_then(|base| base.status_of(id))
            .is_some_and(TestStatus::is_failure)
    };
    let (old, mut failures): (Vec<_>, Vec<_>) =
        outcome.failures().partition(|id| failed_before(*id));
    failures.extend(old);
    let Some(results) = outcome.results.as_ref().filter(|_| !failures.is_empty()) else {
        return output.to_owned();
    };

    let named = &failures[..failures.len().min(MAX_FAILURES_NAMED)];
    let message_end_bytes = MESSAGES_BYTES / named.len() / 2;
    let mut lines = vec![format!("Failing tests ({}):", failures.len())];
    for &id in named {
        let remark = if failed_before(id) {
            " (it failed before the work too)"
        } else {
            ""
        };
        lines.push(format!(
            "- {}{remark}",
            text::truncate(&id.to_string(), 200)
        ));
        if let Some(message) = results.message(id).filter(|message| !message.is_empty()) {
            let message = text::head_and_tail(message, message_end_bytes, message_end_bytes);
            lines.push(text::indent(&message, "    "));
        }
    }
    if failures.len() > named.len() {
        lines.push(format!("- and {} more", failures.len() - named.len()));
    }
    if !output.is_empty() {
        let end = text::head_and_tail(output, 0, OUTPUT_TAIL_BYTES);
        lines.push(format!("\nThe end of the output:\n{}", end.trim_start()));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::outcome::GateStatus::Failed;
    use crate::gates::outcome::examples::outcome;

    #[test]
    fn new_failures_come_before_old_ones_and_before_the_output() {
        let base = outcome(Failed, "a::x=failed a::y");
        let work = outcome(Failed, "a::x=failed a::y=failed a::z");
        let expected = "Failing tests (2):\n- a::y\n- a::x (it failed before the work too)\n\n\
                        The end of the output:\ndots";
        assert_eq!(failure_output(&work, Some(&base), "dots"), expected);
    }

    #[test]
    fn the_summary_names_a_gate_whose_results_were_not_seen() {
        let tests = outcome(Failed, "a::x a::y a::z=skipped");
        let mut lint = tests.clone();
        lint.results = None;
        let expected = "2 passed, 1 skipped; no test results could be seen from `lint`, \
                        so only the exit code counts";
        assert_eq!(summary([("test", &tests), ("lint", &lint)]), expected);
    }
}
