//! Seeded random workflows under random outcomes, on the real checker and machine.

use std::collections::HashMap;
use std::sync::Arc;

use proptest::prelude::{ProptestConfig, any};
use proptest::test_runner::RngSeed;
use proptest::{prop_assert, prop_assert_eq, proptest};

use super::{Effect, Fact, JobKind, MachineInput, MachineState, Observation, StepResult, step};
use crate::language::check::{self, Program};
use crate::language::definition::{self, Bundle, Outcome, StateKindName};
use crate::util::ids::TreeId;

/// The same random workflow in YAML and in KDL. It may call `inner`.
fn workflow(random: &mut fastrand::Rng, may_call: bool) -> (String, String) {
    let choices = &["run", "run", "agent", "judge", "commit", "call"][..5 + usize::from(may_call)];
    let kinds: Vec<&str> = std::iter::repeat_with(|| choices[random.usize(..choices.len())])
        .take(6)
        .collect();
    let kinds = &kinds[..random.usize(2..=6)];
    let (mut yaml, mut kdl) = (String::from("states:\n"), String::new());
    for (index, kind) in kinds.iter().enumerate() {
        let mut keys = vec![(
            *kind,
            if *kind == "call" {
                "inner"
            } else {
                "\"x {{ failure }}\""
            }
            .to_owned(),
        )];
        let mut outcomes = vec!["ok", "fail", "error"];
        outcomes.extend(["agent", "call"].contains(kind).then_some("blocked"));
        if random.bool() {
            keys.push(("max", random.u8(1..4).to_string()));
            outcomes.push("exhausted");
        }
        if random.u8(..5) == 0 {
            keys.push(("if", "\"failure == ''\"".into()));
            outcomes.push("skipped");
        }
        keys.extend((*kind == "agent" && random.bool()).then(|| ("patience", "2".into())));
        let checks: Vec<usize> = (0..index)
            .filter(|earlier| ["run", "judge"].contains(&kinds[*earlier]))
            .collect();
        keys.extend(
            random
                .choice(checks)
                .filter(|_| *kind == "commit")
                .map(|check| ("requires", format!("s{check}"))),
        );
        outcomes.retain(|_| random.u8(..3) == 0);
        let routes: Vec<(&str, String)> = outcomes
            .into_iter()
            .map(|outcome| (outcome, format!("s{}", random.usize(..kinds.len()))))
            .collect();
        let written = |pairs: &[(&str, String)], [before, between, after]: [&str; 3]| {
            pairs
                .iter()
                .map(|(key, value)| format!("{before}{key}{between}{value}{after}"))
                .collect::<String>()
        };
        yaml += &format!(
            "- name: s{index}\n{}  on: {{{}}}\n",
            written(&keys, ["  ", ": ", "\n"]),
            written(&routes, ["", ": ", ", "])
        );
        kdl += &format!(
            "state s{index} {{\n{}  on{}\n}}\n",
            written(&keys, ["  ", " ", "\n"]),
            written(&routes, [" ", "=", ""])
        );
    }
    (yaml, kdl)
}

fn compile(name: &str, source: &str, inner: &str) -> Option<Program> {
    let bundle = Bundle {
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

/// Random workflows until the checker accepts one.
fn accepted(random: &mut fastrand::Rng) -> Program {
    let inner = std::iter::repeat_with(|| workflow(random, false).0)
        .find(|inner| compile("w.yaml", inner, "").is_some())
        .unwrap();
    std::iter::repeat_with(|| compile("w.yaml", &workflow(random, true).0, &inner))
        .flatten()
        .next()
        .unwrap()
}

/// Plays a world in which any step may have any outcome, change the work or be interrupted. Gives the facts and the final state.
fn play(program: &Program, random: &mut fastrand::Rng) -> (Vec<Fact>, MachineState) {
    let (mut state, mut facts, mut tree) = (MachineState::default(), Vec::new(), 0);
    let mut passed_on: HashMap<(String, String), Option<u32>> = HashMap::new();
    let mut input = MachineInput::Start {
        workflow: program.root().key.clone(),
        inputs: Default::default(),
    };
    loop {
        let (next, taken) = step(program, &Arc::default(), state, input, "");
        state = next;
        facts.extend(taken.facts);
        assert!(facts.len() < 20_000, "an accepted workflow must end");
        input = match taken.effect {
            Effect::End => return (facts, state),
            Effect::Pause(problem) => {
                assert_eq!(problem.message, "why", "only an `error` pauses it");
                MachineInput::Continue
            }
            Effect::Continue => MachineInput::Continue,
            Effect::Observe { .. } => MachineInput::Observed(Observation {
                work: Some(TreeId::new(tree.to_string())),
                ..Observation::default()
            }),
            Effect::Perform(_) if random.u8(..8) == 0 => MachineInput::Interrupted,
            Effect::Perform(job) => {
                let checked = program
                    .workflows()
                    .find(|checked| checked.workflow.name == job.workflow)
                    .unwrap();
                let declared = &checked.workflow.states[checked.position(&job.state).unwrap()];
                for required in declared
                    .requires
                    .iter()
                    .flat_map(|requirement| &requirement.any)
                {
                    assert_eq!(
                        passed_on.get(&(job.workflow.clone(), required.value.clone())),
                        Some(&Some(tree)),
                        "a commit without its evidence"
                    );
                }
                tree += u32::from(matches!(job.kind, JobKind::Agent { .. }) || random.u8(..4) == 0);
                let outcome = match random.u8(..10) {
                    0..=3 => Outcome::Fail,
                    4 => Outcome::Error,
                    5 if matches!(job.kind, JobKind::Agent { .. }) => Outcome::Blocked,
                    _ => Outcome::Ok,
                };
                passed_on.insert(
                    (job.workflow, job.state),
                    (outcome == Outcome::Ok).then_some(tree),
                );
                MachineInput::Performed(Box::new(StepResult {
                    work: Some(TreeId::new(tree.to_string())),
                    ..StepResult::new(outcome, "why")
                }))
            }
        };
    }
}

/// Those that were carried out to their end.
fn agent_steps(facts: &[Fact]) -> u64 {
    let is_one = |pair: &&[Fact]| matches!(pair, [Fact::Entered(entry), Fact::Finished { .. }] if entry.begun && matches!(entry.kind, StateKindName::Agent | StateKindName::Judge));
    facts.windows(2).filter(is_one).count() as u64
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_formats_give_one_model(seed in any::<u64>()) {
        let (yaml, kdl) = workflow(&mut fastrand::Rng::with_seed(seed), true);
        let (from_yaml, from_kdl) = (definition::parse("w.yaml", &yaml), definition::parse("w.kdl", &kdl));
        prop_assert!(from_yaml.1.is_empty(), "{:?}", from_yaml.1);
        prop_assert_eq!(from_yaml, from_kdl);
    }

    #[test]
    fn what_is_accepted_ends_within_its_bound_with_its_evidence_and_replays_from_its_facts(seed in any::<u64>()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let program = accepted(&mut random);
        let bound = check::agent_calls(&program, &|_| None).as_number().unwrap();
        for _ in 0..10 {
            let calls = agent_steps(&play(&program, &mut random).0);
            prop_assert!(calls <= bound, "{calls} calls, with a bound of {bound}: {:?}", program.bundle().files);
        }
        let (facts, state) = play(&program, &mut random);
        let mut replayed = MachineState::default();
        for fact in facts {
            replayed.apply(&serde_json::from_str(&serde_json::to_string(&fact).unwrap()).unwrap());
        }
        prop_assert_eq!(replayed, state);
    }

    #[test]
    fn a_mangled_file_never_panics(seed in any::<u64>()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (yaml, kdl) = workflow(&mut random, true);
        let pieces = ["{", "}", "{{", "%}", "{%", "\"", "'", "\\", "#", "/-", "/*", "한", "\n", ":", "- ", "&a", "*a", "[", "=", "\t", "$((", "<<'", "|", " is ", ".", "("];
        for (name, mut source) in [("w.yaml", yaml), ("w.kdl", kdl)] {
            for _ in 0..random.usize(1..4) {
                let at = source.floor_char_boundary(random.usize(..source.len()));
                source.replace_range(at..source.ceil_char_boundary((at + random.usize(..3)).min(source.len())), pieces[random.usize(..pieces.len())]);
            }
            compile(name, &source, "states: [{name: a, agent: b}]").map(|program| check::agent_calls(&program, &|_| None));
        }
    }
}
