//! Tests the real checker and machine on seeded random workflows with random outcomes.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use proptest::prelude::{ProptestConfig, any};
use proptest::test_runner::RngSeed;
use proptest::{prop_assert, prop_assert_eq, proptest};

use super::effect::{Effect, Job, JobKind};
use super::fact::{Fact, MemberResult, StepResult};
use super::state::MachineState;
use super::step::{MachineInput, Observation, step};
use super::together::count_passes;
use crate::language::check::{self, Program};
use crate::language::definition::{self, Outcome, SourceBundle, StateKindName};
use crate::util::ids::TreeId;

const KINDS_WITHOUT_CALL: &[&str] = &["run", "run", "agent", "judge", "together", "commit"];
const ALL_KINDS: &[&str] = &["run", "run", "agent", "judge", "together", "commit", "call"];

/// The same workflow in both formats. Its calls are to `inner`.
struct RandomWorkflow {
    yaml: String,
    kdl: String,
}

type Pairs = Vec<(&'static str, String)>;

struct RandomState {
    keys: Pairs,
    routes: Pairs,
}

fn random_workflow(random: &mut Rng, choices: &[&'static str]) -> RandomWorkflow {
    let mut kinds: Vec<&str> = std::iter::repeat_with(|| choices[random.usize(..choices.len())])
        .take(6)
        .collect();
    kinds.truncate(random.usize(2..=6));
    let join = |pairs: &Pairs, write: fn(&str, &str) -> String| -> String {
        pairs.iter().map(|(key, value)| write(key, value)).collect()
    };
    let mut yaml = String::from("states:\n");
    let mut kdl = String::new();
    for index in 0..kinds.len() {
        let RandomState { keys, routes } = random_state(random, &kinds, index);
        yaml += &format!(
            "- name: s{index}\n{}  on: {{{}}}\n",
            join(&keys, |key, value| format!("  {key}: {value}\n")),
            join(&routes, |outcome, to| format!("{outcome}: {to}, ")),
        );
        kdl += &format!(
            "state s{index} {{\n{}  on{}\n",
            join(&keys, |key, value| format!("  {key} {value}\n")),
            join(&routes, |outcome, to| format!(" {outcome}={to}")),
        );
        if kinds[index] == "together" {
            let [a, b, c] = ["a", "b", "c"].map(|letter| format!("s{index}{letter}"));
            yaml += &format!(
                "  together: [{{name: {a}, judge: x}}, {{name: {b}, judge: x}}, {{name: {c}, run: x}}]\n"
            );
            kdl += &format!(
                "  together {{ state {a} judge=x; state {b} judge=x; state {c} run=x }}\n"
            );
        }
        kdl += "}\n";
    }
    yaml += "let: {said: \"{{ failure }}\"}\n";
    kdl += "let said=\"{{ failure }}\"\n";
    if random.u8(..3) == 0 {
        let kind = ["run", "judge"][random.usize(..2)];
        yaml += &format!("finally: [{{name: last, {kind}: x}}]\n");
        kdl += &format!("finally {{ state last {kind}=x }}\n");
    }
    if random.u8(..3) == 0 {
        let guard = ["\"1 > 2\"", "\"1 > 2\"", "\"2 > 1\""][random.usize(..3)];
        yaml += &format!("refuse: [{{if: {guard}, reason: never}}]\n");
        kdl += &format!("refuse if={guard} reason=never\n");
    }
    RandomWorkflow { yaml, kdl }
}

/// Makes the state at `index` of a workflow whose states have these `kinds`.
fn random_state(random: &mut Rng, kinds: &[&'static str], index: usize) -> RandomState {
    let kind = kinds[index];
    let mut keys = vec![match kind {
        "call" => (kind, "inner".to_owned()),
        "together" => (
            "need",
            ["all", "any", "majority"][random.usize(..3)].to_owned(),
        ),
        _ => (kind, "\"x {{ vars.said }}\"".to_owned()),
    }];
    let mut outcomes = vec!["ok", "fail", "error"];
    if ["agent", "call"].contains(&kind) {
        outcomes.push("blocked");
    }
    if random.bool() {
        keys.push(("max", random.u8(1..4).to_string()));
        outcomes.push("exhausted");
    }
    if random.u8(..5) == 0 {
        keys.push(("if", "\"failure == ''\"".into()));
        outcomes.push("skipped");
    }
    if kind == "agent" && random.bool() {
        keys.push(("patience", "2".into()));
    }
    let earlier_checks: Vec<String> = (0..index)
        .flat_map(|earlier| match kinds[earlier] {
            "run" | "judge" => vec![format!("s{earlier}")],
            "together" => vec![format!("s{earlier}"), format!("s{earlier}a")],
            _ => Vec::new(),
        })
        .collect();
    if let Some(check) = random.choice(earlier_checks)
        && kind == "commit"
    {
        keys.push(("requires", check));
    }
    outcomes.retain(|_| random.u8(..3) == 0);
    let routes = outcomes
        .into_iter()
        .map(|outcome| (outcome, format!("s{}", random.usize(..kinds.len()))))
        .collect();
    RandomState { keys, routes }
}

/// Checks the workflow in the file `name`, which may call `inner`. Returns `None` if it is refused.
pub(super) fn compile(name: &str, source: &str, inner: &str) -> Option<Program> {
    let bundle = SourceBundle {
        root: name.into(),
        files: [
            (name.into(), source.into()),
            ("inner.yaml".into(), inner.into()),
        ]
        .into(),
        links: [(name.into(), [("inner".into(), "inner.yaml".into())].into())].into(),
    };
    check::check(definition::load(name, &bundle).ok()?).program
}

/// Makes random workflows until the checker accepts one.
fn accepted_program(random: &mut Rng) -> Program {
    let inner = std::iter::repeat_with(|| random_workflow(random, KINDS_WITHOUT_CALL).yaml)
        .find(|inner| compile("w.yaml", inner, "").is_some())
        .unwrap();
    std::iter::repeat_with(|| random_workflow(random, ALL_KINDS).yaml)
        .find_map(|outer| compile("w.yaml", &outer, &inner))
        .unwrap()
}

/// Stands in for the engine. Any step may have any outcome, and may change the work.
#[derive(Default)]
struct RandomEngine {
    /// The number of changes to the work so far, which serves as its id.
    tree: u32,
    /// The tree on which each state passed at its latest visit, by workflow name and state.
    passed_on: HashMap<(String, String), u32>,
}

impl RandomEngine {
    fn work(&self) -> Option<TreeId> {
        Some(TreeId::new(self.tree.to_string()))
    }

    fn assert_requirements_hold(&self, program: &Program, job: &Job) {
        let checked = program
            .workflows()
            .find(|checked| checked.workflow.name == job.workflow)
            .unwrap();
        let state = &checked.workflow.states[checked.position(&job.state).unwrap()];
        for required in state
            .requires
            .iter()
            .flat_map(|requirement| &requirement.alternatives)
        {
            let key = (job.workflow.clone(), required.value.clone());
            let passed_on = self.passed_on.get(&key);
            assert_eq!(passed_on, Some(&self.tree), "a commit without its evidence");
        }
    }

    fn perform(&mut self, job: Job, random: &mut Rng) -> StepResult {
        let is_agent = matches!(job.kind, JobKind::Agent(_));
        if is_agent || random.u8(..4) == 0 {
            self.tree += 1;
        }
        let JobKind::Together(together) = job.kind else {
            let outcome = random_outcome(random, is_agent);
            return self.finish(job.workflow, job.state, outcome);
        };
        let members = together.members.into_iter().map(|member| MemberResult {
            state: member.state.clone(),
            result: self.finish(member.workflow, member.state, random_outcome(random, false)),
        });
        let members = members.collect();
        let result = count_passes(together.need, members, self.work().unwrap());
        self.finish(job.workflow, job.state, result.outcome.clone());
        result
    }

    fn finish(&mut self, workflow: String, state: String, outcome: Outcome) -> StepResult {
        let key = (workflow, state);
        if outcome == Outcome::Ok {
            self.passed_on.insert(key, self.tree);
        } else {
            self.passed_on.remove(&key);
        }
        StepResult {
            work: self.work(),
            ..StepResult::new(outcome, "why")
        }
    }
}

fn random_outcome(random: &mut Rng, is_agent: bool) -> Outcome {
    match random.u8(..10) {
        0..=3 => Outcome::Fail,
        4 => Outcome::Error,
        5 if is_agent => Outcome::Blocked,
        _ => Outcome::Ok,
    }
}

/// Runs a program to its end, and interrupts some steps. Returns the facts and the final state.
fn run_randomly(program: &Program, random: &mut Rng) -> (Vec<Fact>, MachineState) {
    let mut engine = RandomEngine::default();
    let mut state = MachineState::default();
    let mut facts = Vec::new();
    let mut input = MachineInput::Start {
        workflow: program.root().key.clone(),
        inputs: Default::default(),
    };
    loop {
        let (next, output) = step(program, &Arc::default(), state, input, "");
        state = next;
        facts.extend(output.facts);
        assert!(facts.len() < 20_000, "an accepted workflow must end");
        input = match output.effect {
            Effect::End | Effect::Refuse(_) => return (facts, state),
            Effect::Pause(error) => {
                assert!(error.message.ends_with("why"), "only an `error` pauses it");
                MachineInput::Continue
            }
            Effect::Continue => MachineInput::Continue,
            Effect::Observe { .. } => MachineInput::Observed(Observation {
                work: engine.work(),
                ..Observation::default()
            }),
            Effect::Perform(_) if random.u8(..8) == 0 => MachineInput::Interrupted,
            Effect::Perform(job) => {
                engine.assert_requirements_hold(program, &job);
                MachineInput::Performed(Box::new(engine.perform(*job, random)))
            }
        };
    }
}

/// Counts the `agent` and `judge` steps that were carried out to their end.
fn finished_agent_calls(facts: &[Fact]) -> u64 {
    let calls = |pair: &[Fact]| match pair {
        [Fact::Entered(step), Fact::Finished { .. }] if step.has_begun => match step.kind {
            StateKindName::Agent | StateKindName::Judge => 1,
            StateKindName::Together => 2,
            _ => 0,
        },
        _ => 0,
    };
    facts.windows(2).map(calls).sum()
}

/// Replaces a few characters of `source` by pieces of syntax.
fn mangle(source: &mut String, random: &mut Rng) {
    const PIECES: [&str; 26] = [
        "{", "}", "{{", "%}", "{%", "\"", "'", "\\", "#", "/-", "/*", "한", "\n", ":", "- ", "&a",
        "*a", "[", "=", "\t", "$((", "<<'", "|", " is ", ".", "(",
    ];
    for _ in 0..random.usize(1..4) {
        let start = source.floor_char_boundary(random.usize(..source.len()));
        let end = source.ceil_char_boundary((start + random.usize(..3)).min(source.len()));
        source.replace_range(start..end, PIECES[random.usize(..PIECES.len())]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn both_formats_give_one_model(seed in any::<u64>()) {
        let workflow = random_workflow(&mut Rng::with_seed(seed), ALL_KINDS);
        let from_yaml = definition::parse("w.yaml", &workflow.yaml);
        let from_kdl = definition::parse("w.kdl", &workflow.kdl);
        prop_assert!(from_yaml.1.is_empty(), "{:?}", from_yaml.1);
        prop_assert_eq!(from_yaml, from_kdl);
    }

    #[test]
    fn what_is_accepted_ends_within_its_bound_with_its_evidence_and_replays_from_its_facts(
        seed in any::<u64>()
    ) {
        let mut random = Rng::with_seed(seed);
        let program = accepted_program(&mut random);
        let bound = check::most_agent_calls(&program, &|_| None).as_number().unwrap();
        for _ in 0..10 {
            let (facts, _) = run_randomly(&program, &mut random);
            let calls = finished_agent_calls(&facts);
            let files = &program.bundle().files;
            prop_assert!(calls <= bound, "{calls} calls, with a bound of {bound}: {files:?}");
        }
        let (facts, state) = run_randomly(&program, &mut random);
        let mut replayed = MachineState::default();
        for fact in facts {
            let stored = serde_json::to_string(&fact).unwrap();
            replayed.apply(&serde_json::from_str(&stored).unwrap());
        }
        prop_assert_eq!(replayed, state);
    }

    #[test]
    fn a_final_state_runs_once_and_leaves_the_ending_as_it_was_decided(seed in any::<u64>()) {
        let mut random = Rng::with_seed(seed);
        let program = accepted_program(&mut random);
        let (facts, state) = run_randomly(&program, &mut random);
        let has_finally = program.root().workflow.first_final_state().is_some();
        if let Some(ending) = state.result().and_then(|result| result.ending)
            && has_finally
        {
            let start = facts.iter().rposition(|fact| matches!(fact, Fact::Decided { .. }));
            let rest = &facts[start.unwrap()..];
            let is_kept = matches!(rest[0], Fact::Decided { ending: decided, .. } if decided == ending);
            prop_assert!(is_kept);
            let finished = rest.iter().filter(|fact| matches!(fact, Fact::Finished { .. }));
            prop_assert_eq!(finished.count(), 1);
        }
    }

    #[test]
    fn a_mangled_file_never_panics(seed in any::<u64>()) {
        let mut random = Rng::with_seed(seed);
        let workflow = random_workflow(&mut random, ALL_KINDS);
        for (name, mut source) in [("w.yaml", workflow.yaml), ("w.kdl", workflow.kdl)] {
            mangle(&mut source, &mut random);
            if let Some(program) = compile(name, &source, "states: [{name: a, agent: b}]") {
                check::most_agent_calls(&program, &|_| None);
            }
        }
    }
}
