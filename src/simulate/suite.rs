//! Playing a workflow's cases, and holding each against what it expects.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::case::{Case, End, Visit};
use super::lint::{self, ANY_STATES};
use super::play::{Played, SimulatedStep, Simulator, Stop, made_up, play};
use crate::config::Config;
use crate::language::check::{Program, transitions};
use crate::language::definition::{Diagnostic, DiagnosticCode, Ending, LocatedDiagnostic, Outcome};
use crate::machine::{JobKind, RunContext, StepResult, bind_reported};
use crate::util::error::Result;
use crate::util::ids::{CommitId, RunId};
use crate::util::json::Json;
use crate::util::text;

const NOW: &str = "2000-01-01T00:00:00+00:00";

/// Its JSON form is part of `test --json`.
#[derive(Serialize)]
pub struct Suite {
    pub file: String,
    pub cases: Vec<Verdict>,
    pub transitions: usize,
    /// The transitions that no case took.
    pub untaken: Vec<String>,
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: String,
    pub line: usize,
    pub path: Vec<String>,
    /// Empty if it passed.
    pub failures: Vec<String>,
}

struct Script<'a> {
    case: &'a Case,
    /// What each state was given, visit by visit.
    given: BTreeMap<String, Vec<String>>,
}

impl Simulator for Script<'_> {
    fn perform(&mut self, cue: &SimulatedStep) -> Option<(StepResult, bool)> {
        let given = self.given.entry(cue.place.to_owned()).or_default();
        given.push(cue.text());
        let visit = self
            .case
            .outcomes
            .get(cue.place)
            .and_then(|visits| visits.0.get(given.len() - 1).or(visits.0.last()));
        Some(visit.map_or_else(|| made_up(cue.job), |visit| scripted(cue, &visit.0)))
    }

    fn caps(&self) -> Vec<(String, u64)> {
        self.case.max.clone().into_iter().collect()
    }
}

fn scripted(cue: &SimulatedStep, visit: &Visit) -> (StepResult, bool) {
    let (mut result, changes) = made_up(cue.job);
    let implied = (visit.has_failed() == Some(true)).then_some("fail");
    match (
        visit
            .outcome
            .as_ref()
            .map(|word| word.0.as_str())
            .or(implied),
        &cue.job.kind,
    ) {
        (None, _) => {}
        (Some(answer), JobKind::Ask { choices, .. }) if answer != "error" => {
            result.outcome = if choices.is_empty() {
                Outcome::Ok
            } else {
                Outcome::of_choice(answer)
            };
            let choice = choices
                .iter()
                .find(|choice| Outcome::of_choice(choice) == result.outcome);
            result.data = json!({"choice": choice.map_or(answer, String::as_str)});
        }
        (Some("ok"), _) => {}
        (Some(word), work) => {
            let reason = if word == "skipped" {
                String::new()
            } else {
                format!("`{}` gave `{word}`", cue.job.state)
            };
            result = StepResult {
                exit: result.exit.map(|_| 1),
                ..StepResult::new(word.into(), reason)
            };
            if matches!(work, JobKind::Judge { .. }) {
                result.data = json!({"criteria_met": false, "score": "0/1"});
            }
        }
    }
    result.reason = visit.reason.clone().unwrap_or(result.reason);
    (result.output, result.exit) = (visit.output.clone(), visit.exit.or(result.exit));
    if matches!(cue.job.kind, JobKind::Judge { .. }) && result.data.is_object() {
        result.data["reason"] = result.reason.clone().into();
    }
    match (&mut result.data, &visit.data) {
        (_, Json::Null) => {}
        (Json::Object(fields), Json::Object(given)) => fields.extend(given.clone()),
        (data, given) => *data = given.clone(),
    }
    (result, visit.changes.unwrap_or(changes))
}

impl Suite {
    /// Or the mistakes in the file.
    pub fn run(
        program: &Program,
        file: &str,
        source: &str,
    ) -> Result<Self, Vec<LocatedDiagnostic>> {
        let locate = |diagnostic: Diagnostic| diagnostic.locate(file, source);
        let cases = lint::read(source, program)
            .map_err(|found| found.into_iter().map(locate).collect::<Vec<_>>())?;
        let workflow = &program.root().workflow;
        let (mut untaken, mut verdicts) = (transitions(workflow), Vec::new());
        let transitions = untaken.len();
        for ((case, span), number) in cases.iter().zip(1..) {
            let mut script = Script {
                case,
                given: BTreeMap::new(),
            };
            let (path, failures) = match rehearse(program, &mut script) {
                Err(problem) => (Vec::new(), vec![problem.full_text()]),
                Ok(played) => {
                    for (from, outcome, guard, to) in &played.taken {
                        untaken.retain(|way| {
                            !(workflow.states[way.from].name.value == *from
                                && way.outcomes.contains(outcome)
                                && way.guard == guard.as_deref()
                                && way.to == *to)
                        });
                    }
                    let failures = [
                        wrong_course(case, &played),
                        wrong_texts(&script),
                        unplayed(&script),
                    ]
                    .concat();
                    (played.path, failures)
                }
            };
            let name = if case.name.is_empty() {
                format!("case {number}")
            } else {
                case.name.clone()
            };
            verdicts.push(Verdict {
                name,
                line: locate(Diagnostic::new(DiagnosticCode::BadValue, *span, "", "")).line,
                path,
                failures,
            });
        }
        let untaken = untaken.iter().map(|way| {
            let guard = way
                .guard
                .map(|guard| format!(", if {}", text::one_line(guard)))
                .unwrap_or_default();
            format!(
                "{} ({}{guard}) → {}",
                workflow.states[way.from].name.value,
                way.label(),
                way.to
            )
        });
        Ok(Self {
            file: file.to_owned(),
            cases: verdicts,
            transitions,
            untaken: untaken.collect(),
        })
    }
}

fn rehearse(program: &Program, script: &mut Script) -> Result<Played> {
    let (case, root) = (script.case, program.root());
    let context = Arc::new(RunContext {
        id: Some(RunId::new("test")),
        name: root.workflow.name.clone(),
        dir: "/run".into(),
        home: "/project".into(),
        checkout: "/project".into(),
        base: Some(CommitId::new("0".repeat(40))),
        is_git: case.run.git.unwrap_or(true),
        has_terminal: case.run.terminal.unwrap_or(false),
        rubrics: case.run.rubrics.clone().unwrap_or_default(),
        config: serde_json::to_value(Config::parse(&json!(case.config).to_string())?)
            .unwrap_or_default(),
        item: case.item.clone(),
        scripted_calls: case.outcomes.keys().cloned().collect(),
        ..RunContext::default()
    });
    let empty: Vec<&str> = case
        .inputs
        .iter()
        .filter(|(_, value)| *value == "")
        .map(|(name, _)| name.as_str())
        .collect();
    let inputs = bind_reported(root, &context, &case.inputs, &empty, NOW)?;
    Ok(play(program, &context, (&root.key, inputs), NOW, script))
}

fn fits(pattern: &[String], path: &[String]) -> bool {
    let mut pieces = pattern.split(|name| name == ANY_STATES);
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back());
    let Some(last) = last else {
        return path == first;
    };
    let middle = path
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let after = |rest: &[String], piece: &[String]| {
        rest.windows(piece.len())
            .position(|window| window == piece)
            .map(|at| at + piece.len())
    };
    middle
        .and_then(|middle| {
            pieces
                .filter(|piece| !piece.is_empty())
                .try_fold(middle, |rest, piece| Some(&rest[after(rest, piece)?..]))
        })
        .is_some()
}

fn wrong_course(case: &Case, played: &Played) -> Vec<String> {
    let (end, reason, outputs) = match &played.stop {
        Stop::Ended(conclusion) => {
            let end = match conclusion.ending {
                Some(Ending::Done) => End::Done,
                Some(Ending::Blocked) => End::Blocked,
                Some(Ending::Failed) | None => End::Failed,
            };
            (end, conclusion.reason.clone(), Some(&conclusion.outputs))
        }
        Stop::Refused(reason) => (End::Failed, reason.clone(), None),
        Stop::Paused(problem) => (End::Paused, problem.full_text(), None),
        Stop::Abandoned => (End::Paused, String::new(), None),
    };
    let mut wrong = Vec::new();
    // A pause is most often a template that cannot be rendered, so it never passes unless it is asked for.
    if case
        .ending
        .map_or(end == End::Paused, |expected| expected != end)
    {
        let expected = case
            .ending
            .map(|expected| format!(", not {expected}"))
            .unwrap_or_default();
        wrong.push(format!(
            "it ended {end}{expected}{}{}",
            if reason.is_empty() { "" } else { ": " },
            text::one_line(&reason)
        ));
    }
    if let Some(expected) = case
        .path
        .as_ref()
        .filter(|expected| !fits(expected, &played.path))
    {
        wrong.push(format!(
            "the path was [{}], not [{}]",
            text::list(&played.path, 80),
            expected.join(", ")
        ));
    }
    for (name, expected) in &case.outputs {
        let found = outputs
            .and_then(|outputs| outputs.get(name))
            .unwrap_or(&Json::Null);
        wrong.extend(
            (found != expected).then(|| format!("the output `{name}` was {found}, not {expected}")),
        );
    }
    wrong
}

/// `STATE#2` as the state and the visit.
pub(super) fn split_visit(place: &str) -> (&str, Option<usize>) {
    place
        .split_once('#')
        .and_then(|(state, visit)| Some((state, Some(visit.parse().ok()?))))
        .unwrap_or((place, None))
}

/// A case that scripts what never happens shows less than it seems to.
fn unplayed(Script { case, given }: &Script) -> Vec<String> {
    let short = |place: &String| {
        let (scripted, played) = (
            case.outcomes[place].0.len(),
            given.get(place).map_or(0, Vec::len),
        );
        (played < scripted).then(|| {
            format!(
                "`{place}` is scripted for {}, and had {played}",
                text::count(scripted, "visit")
            )
        })
    };
    case.own_outcomes.iter().filter_map(short).collect()
}

fn wrong_texts(Script { case, given }: &Script) -> Vec<String> {
    let mut wrong = Vec::new();
    for (expectations, must_hold) in [(&case.prompts, true), (&case.prompts_lack, false)] {
        for (place, texts) in expectations {
            let (state, visit) = split_visit(place);
            let all = given.get(state).into_iter().flatten().zip(1..);
            let seen: Vec<&String> = all
                .filter(|(_, number)| visit.is_none_or(|visit| visit == *number))
                .map(|(text, _)| text)
                .collect();
            let Some(last) = seen.last() else {
                wrong.push(format!("`{place}` was never given anything"));
                continue;
            };
            for words in texts
                .0
                .iter()
                .map(|words| &words.0)
                .filter(|words| seen.iter().any(|text| text.contains(*words)) != must_hold)
            {
                let shown = text::indent(
                    &text::head_and_tail(
                        seen.iter()
                            .find(|text| text.contains(words))
                            .unwrap_or(last),
                        600,
                        600,
                    ),
                    "  │ ",
                );
                wrong.push(format!(
                    "what `{place}` was given {} {words:?}:\n{shown}",
                    if must_hold { "lacks" } else { "holds" }
                ));
            }
        }
    }
    wrong
}
