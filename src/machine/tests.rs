//! Tests of single rules of the machine, on small workflows.

use std::sync::Arc;

use serde_json::json;

use super::effect::Effect;
use super::fact::{Fact, StepResult};
use super::property_tests::compile;
use super::settings::{WorkflowSettings, bind_inputs};
use super::state::MachineState;
use super::step::{MachineInput, step};
use crate::language::check::Program;
use crate::language::definition::Outcome;
use crate::util::error::{Error, ErrorKind};
use crate::util::json::JsonMap;

const INNER: &str = "states: [{name: inner, run: x}]";

fn program(source: &str) -> Program {
    compile("w.yaml", source, INNER).expect("the workflow is valid")
}

struct TestRun {
    facts: Vec<Fact>,
    /// The error that paused the run, unless it ended.
    pause: Option<Error>,
}

/// Runs a workflow until it ends or pauses. Every job has the same `result`.
fn run(source: &str, result: &StepResult) -> TestRun {
    let program = program(source);
    let context = Arc::default();
    let mut input = MachineInput::Start {
        workflow: program.root().key.clone(),
        inputs: bind_inputs(program.root(), &context, &JsonMap::new(), "").unwrap(),
    };
    let mut state = MachineState::default();
    let mut facts = Vec::new();
    loop {
        let (next, output) = step(&program, &context, state, input, "");
        state = next;
        facts.extend(output.facts);
        input = match output.effect {
            Effect::Continue => MachineInput::Continue,
            Effect::Perform(_) => MachineInput::Performed(Box::new(result.clone())),
            Effect::Observe { .. } => panic!("these workflows observe nothing"),
            Effect::End | Effect::Refuse(_) => return TestRun { facts, pause: None },
            Effect::Pause(error) => {
                let pause = Some(error);
                return TestRun { facts, pause };
            }
        };
    }
}

/// Returns whether a state with this `max` is entered at all.
fn is_entered_with_max(max: &str) -> bool {
    let source = format!(
        "inputs: {{env_vars: {{type: int, default: 0}}, states: {{type: int, default: 0}}}}\n\
         states: [{{name: a, run: x, max: \"{max}\"}}, {{name: b, set: {{n: 1}}}}]"
    );
    let facts = run(&source, &StepResult::ok()).facts;
    facts.iter().any(|fact| matches!(fact, Fact::Entered(_)))
}

#[test]
fn the_name_of_an_input_does_not_change_what_max_does() {
    assert!(!is_entered_with_max("{{ inputs.env_vars }}"));
    assert!(!is_entered_with_max("{{ inputs.states }}"));
}

#[test]
fn a_max_of_zero_that_may_still_change_allows_the_first_entry() {
    assert!(is_entered_with_max("{{ states['b'].visits }}"));
    assert!(is_entered_with_max("{{ vars.n | default(0) }}"));
}

fn pause_kind(source: &str, result: &StepResult) -> Option<ErrorKind> {
    run(source, result).pause.map(|error| error.kind)
}

fn disk_full() -> StepResult {
    StepResult::error(&Error::new(ErrorKind::DiskFull, "no space"))
}

#[test]
fn a_pause_has_the_kind_of_the_error_of_its_step() {
    let kind = pause_kind("states: [{name: a, call: inner}]", &disk_full());
    assert_eq!(kind, Some(ErrorKind::DiskFull));
}

#[test]
fn an_error_without_a_kind_pauses_as_unknown() {
    let result = StepResult::new(Outcome::Error, "why");
    assert_eq!(pause_kind(INNER, &result), Some(ErrorKind::Unknown));
}

#[test]
fn a_template_that_fails_pauses_as_an_error_of_the_workflow() {
    let kind = pause_kind(
        "states: [{name: a, run: '{{ 1 // 0 }}'}]",
        &StepResult::ok(),
    );
    assert_eq!(kind, Some(ErrorKind::Workflow));
}

#[test]
fn an_error_keeps_its_kind_when_it_goes_up_to_a_caller() {
    let source = "states: [{name: a, call: inner, on: {error: failed}}]";
    let facts = run(source, &disk_full()).facts;
    let kind = facts.iter().find_map(|fact| match fact {
        Fact::Finished { state, result } if state == "a" => result.error_kind,
        _ => None,
    });
    assert_eq!(kind, Some(ErrorKind::DiskFull));
}

#[test]
fn a_guard_that_slices_an_output_does_not_rule_its_state_out() {
    let program = program(
        "states: [{name: a, run: x}, {name: b, agent: x, if: \"states.a.output[:2] == 'go'\"}]",
    );
    let context = Arc::default();
    let settings = WorkflowSettings::new(program.root(), &context, &JsonMap::new(), "");
    assert_eq!(settings.possible_states(&program, &context).len(), 2);
}

#[test]
fn a_setting_that_reads_a_given_input_in_brackets_overrides_the_config() {
    let program = program(&format!(
        "inputs: {{n: {{type: int}}}}\nbudget: {{tokens: \"{{{{ inputs['n'] }}}}\"}}\n{INNER}"
    ));
    let given = JsonMap::from_iter([("n".to_owned(), json!(5))]);
    let settings = WorkflowSettings::new(program.root(), &Arc::default(), &given, "");
    let budget = &program.root().workflow.budget;
    let ranked = settings.ranked_settings::<JsonMap>(budget, &given, "budget");
    assert_eq!(ranked.unwrap().from_given_inputs["tokens"], 5);
}
