//! Runs the cases of one test file, and finds the transitions that none of them takes.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::expectations;
use super::script::CaseSimulator;
use super::simulation::{SimulatedRun, TakenRoute, simulate_run};
use super::test_file::{self, LocatedCase};
use crate::language::check::{Program, Transition, transitions};
use crate::language::definition::{LocatedDiagnostic, Workflow};
use crate::language::parse_config;
use crate::machine::{RunContext, bind_inputs_with_reported};
use crate::util::error::Result;
use crate::util::ids::{CommitId, RunId};
use crate::util::text;

/// The time that every case sees, so that results do not depend on when the tests are run.
const FIXED_TIME: &str = "2000-01-01T00:00:00+00:00";

/// The results of one test file. Its JSON form is part of `test --json`.
#[derive(Serialize)]
pub struct SuiteResult {
    pub file: String,
    pub cases: Vec<CaseResult>,
    /// The number of transitions that the workflow has.
    pub transitions: usize,
    /// A description of each transition that no case took.
    pub untaken: Vec<String>,
}

/// The result of one test case.
#[derive(Serialize)]
pub struct CaseResult {
    pub name: String,
    /// The line of the test file where the case starts.
    pub line: usize,
    /// The names of the states that were entered and not skipped.
    pub path: Vec<String>,
    /// A message for each expectation that was not met. The case passed if there are none.
    pub failures: Vec<String>,
}

impl SuiteResult {
    /// Runs the cases in `source`, the text of `file`. If the file has mistakes, it runs none of
    /// them and returns the mistakes.
    pub fn run(
        program: &Program,
        file: &str,
        source: &str,
    ) -> Result<Self, Vec<LocatedDiagnostic>> {
        let cases = test_file::read(source, program).map_err(|diagnostics| {
            diagnostics
                .into_iter()
                .map(|diagnostic| diagnostic.locate(file, source))
                .collect::<Vec<_>>()
        })?;
        let workflow = &program.root().workflow;
        let mut untaken = transitions(workflow);
        let transition_count = untaken.len();
        let mut results = Vec::new();
        for (number, LocatedCase { case, line }) in (1..).zip(cases) {
            let mut result = CaseResult {
                name: match case.name.as_str() {
                    "" => format!("case {number}"),
                    name => name.to_owned(),
                },
                line,
                path: Vec::new(),
                failures: Vec::new(),
            };
            let mut simulator = CaseSimulator::new(&case);
            match run_case(program, &mut simulator) {
                Ok(run) => {
                    for route in &run.routes_taken {
                        untaken.retain(|transition| !is_same_route(workflow, transition, route));
                    }
                    result.failures = expectations::failures(&simulator, &run);
                    result.path = run.path;
                }
                Err(error) => result.failures.push(error.full_text()),
            }
            results.push(result);
        }
        Ok(Self {
            file: file.to_owned(),
            cases: results,
            transitions: transition_count,
            untaken: untaken
                .iter()
                .map(|transition| describe_transition(workflow, transition))
                .collect(),
        })
    }
}

/// Simulates the run of one case. This fails if the case's config or inputs are not valid.
fn run_case(program: &Program, simulator: &mut CaseSimulator) -> Result<SimulatedRun> {
    let case = simulator.case;
    let root = program.root();
    let config = parse_config(&json!(case.config).to_string())?;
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
        config: serde_json::to_value(config).unwrap_or_default(),
        item: case.item.clone(),
        scripted_calls: case.outcomes.keys().cloned().collect(),
        ..RunContext::default()
    });
    // The engine can give a `then` workflow an empty input, so a case may do that too.
    let empty_inputs: Vec<&str> = case
        .inputs
        .iter()
        .filter(|(_, value)| *value == "")
        .map(|(name, _)| name.as_str())
        .collect();
    let inputs =
        bind_inputs_with_reported(root, &context, &case.inputs, &empty_inputs, FIXED_TIME)?;

    Ok(simulate_run(
        program, &context, &root.key, inputs, FIXED_TIME, simulator,
    ))
}

fn is_same_route(workflow: &Workflow, transition: &Transition, route: &TakenRoute) -> bool {
    workflow.states[transition.from].name.value == route.from
        && transition.outcomes.contains(&route.outcome)
        && transition.guard == route.guard.as_deref()
        && transition.to == route.to
}

/// Describes a transition, as in `test (fail, if vars.quick) → work`.
fn describe_transition(workflow: &Workflow, transition: &Transition) -> String {
    let from = &workflow.states[transition.from].name.value;
    let outcomes = transition.label();
    let to = &transition.to;
    match transition.guard {
        Some(guard) => format!("{from} ({outcomes}, if {}) → {to}", text::one_line(guard)),
        None => format!("{from} ({outcomes}) → {to}"),
    }
}
