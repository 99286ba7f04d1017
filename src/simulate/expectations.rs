//! Compares what happened in a simulated run with what its test case expects.

use super::case::{ANY_STATES, CaseEnding, ScalarText, TestCase, split_visit_number};
use super::script::CaseSimulator;
use super::simulation::{SimulatedRun, SimulationEnd};
use crate::language::definition::Ending;
use crate::util::json::Json;
use crate::util::text;

/// The number of bytes that a failure shows from each end of a step's text.
const EXCERPT_BYTES: usize = 600;
/// The number of states that a failure shows of the path that was taken.
const MAX_SHOWN_STATES: usize = 80;

/// Returns a message for each way in which the run differs from what the case expects.
pub(super) fn failures(simulator: &CaseSimulator, run: &SimulatedRun) -> Vec<String> {
    let case = simulator.case;
    let mut failures = Vec::new();
    failures.extend(check_ending(case, &run.end));
    failures.extend(check_path(case, &run.path));
    failures.extend(check_outputs(case, &run.end));
    for (key, texts) in &case.prompts {
        failures.extend(check_texts(simulator, key, &texts.0, TextRule::Required));
    }
    for (key, texts) in &case.prompts_lack {
        failures.extend(check_texts(simulator, key, &texts.0, TextRule::Forbidden));
    }
    failures.extend(check_all_visits_happened(simulator));
    failures
}

fn check_ending(case: &TestCase, stop: &SimulationEnd) -> Option<String> {
    let ending = ending_of(stop);
    let mut message = match case.ending {
        Some(expected) if expected != ending => format!("it ended {ending}, not {expected}"),
        // A pause most often means that a template cannot be rendered, so it passes only if the
        // case asks for it.
        None if ending == CaseEnding::Paused => format!("it ended {ending}"),
        _ => return None,
    };
    let reason = match stop {
        SimulationEnd::Ended(result) => result.reason.clone(),
        SimulationEnd::Refused(reason) => reason.clone(),
        SimulationEnd::Paused(error) => error.full_text(),
        SimulationEnd::Unfinished => return Some(message),
    };
    if !reason.is_empty() {
        message = format!("{message}: {}", text::one_line(&reason));
    }
    Some(message)
}

fn ending_of(stop: &SimulationEnd) -> CaseEnding {
    match stop {
        SimulationEnd::Ended(result) => match result.ending {
            Some(Ending::Done) => CaseEnding::Done,
            Some(Ending::Blocked) => CaseEnding::Blocked,
            Some(Ending::Failed) | None => CaseEnding::Failed,
        },
        SimulationEnd::Refused(_) => CaseEnding::Failed,
        SimulationEnd::Paused(_) | SimulationEnd::Unfinished => CaseEnding::Paused,
    }
}

fn check_path(case: &TestCase, path: &[String]) -> Option<String> {
    let pattern = case.path.as_ref()?;
    if path_matches(pattern, path) {
        return None;
    }
    let path = text::list(path, MAX_SHOWN_STATES);
    let pattern = pattern.join(", ");
    Some(format!("the path was [{path}], not [{pattern}]"))
}

/// Returns whether `path` matches `pattern`, in which `...` stands for any number of states.
fn path_matches(pattern: &[String], path: &[String]) -> bool {
    let pieces: Vec<&[String]> = pattern.split(|name| name == ANY_STATES).collect();
    let [first, middle @ .., last] = pieces.as_slice() else {
        return path == pattern;
    };
    let after_first = path.strip_prefix(*first);
    let Some(mut rest) = after_first.and_then(|rest| rest.strip_suffix(*last)) else {
        return false;
    };
    for piece in middle.iter().filter(|piece| !piece.is_empty()) {
        let mut windows = rest.windows(piece.len());
        let Some(start) = windows.position(|window| window == *piece) else {
            return false;
        };
        rest = &rest[start + piece.len()..];
    }
    true
}

fn check_outputs(case: &TestCase, stop: &SimulationEnd) -> Vec<String> {
    let mut failures = Vec::new();
    for (name, expected) in &case.outputs {
        let actual = match stop {
            SimulationEnd::Ended(result) => result.outputs.get(name).unwrap_or(&Json::Null),
            _ => &Json::Null,
        };
        if actual != expected {
            failures.push(format!("the output `{name}` was {actual}, not {expected}"));
        }
    }
    failures
}

/// Whether a text has to be in what a step was given, or must not be.
#[derive(Clone, Copy)]
enum TextRule {
    Required,
    Forbidden,
}

/// Checks one entry of `prompts` or `prompts_lack`, whose key is `STATE` or `STATE#VISIT`.
fn check_texts(
    simulator: &CaseSimulator,
    key: &str,
    texts: &[ScalarText],
    rule: TextRule,
) -> Vec<String> {
    let (state_path, wanted_visit) = split_visit_number(key);
    let given: Vec<&String> = (1..)
        .zip(simulator.texts_given_to(state_path))
        .filter(|(visit, _)| wanted_visit.is_none_or(|wanted| wanted == *visit))
        .map(|(_, text)| text)
        .collect();
    let Some(last_given) = given.last() else {
        return vec![format!("`{key}` was never given anything")];
    };
    let mut failures = Vec::new();
    for ScalarText(words) in texts {
        let containing = given.iter().find(|text| text.contains(words));
        let (verb, shown) = match (rule, containing) {
            (TextRule::Required, None) => ("lacks", last_given),
            (TextRule::Forbidden, Some(text)) => ("holds", text),
            _ => continue,
        };
        let excerpt = text::head_and_tail(shown, EXCERPT_BYTES, EXCERPT_BYTES);
        let excerpt = text::indent(&excerpt, "  │ ");
        let failure = format!("what `{key}` was given {verb} {words:?}:\n{excerpt}");
        failures.push(failure);
    }
    failures
}

/// A case that scripts a visit that never happens would test less than it seems to.
fn check_all_visits_happened(simulator: &CaseSimulator) -> Vec<String> {
    let case = simulator.case;
    let mut failures = Vec::new();
    for state_path in &case.own_outcomes {
        let scripted = case.outcomes[state_path].0.len();
        let actual = simulator.texts_given_to(state_path).len();
        if actual < scripted {
            let scripted = text::count(scripted, "visit");
            failures.push(format!(
                "`{state_path}` is scripted for {scripted}, and had {actual}"
            ));
        }
    }
    failures
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_owned));
        path_matches(&words(pattern), &words(path))
    }

    #[test]
    fn a_pattern_without_dots_matches_only_itself() {
        assert!(matches("", ""));
        assert!(matches("a b", "a b"));
        assert!(!matches("a", "a b"));
    }

    #[test]
    fn dots_match_any_number_of_states_but_no_state_matches_twice() {
        assert!(matches("a ... b", "a b"));
        assert!(matches("... b ... ... d", "a b c d"));
        assert!(!matches("a ... a", "a"));
        assert!(!matches("... c ... b ...", "a b c"));
    }
}
