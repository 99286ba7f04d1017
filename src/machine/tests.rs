//! Seeded random workflows under random outcomes, on the real checker and machine.

use std::collections::HashMap;
use std::sync::Arc;

use proptest::prelude::{ProptestConfig, any};
use proptest::test_runner::RngSeed;
use proptest::{prop_assert, prop_assert_eq, proptest};

use super::{Effect, Fact, Input, Observation, RunState, StepResult, TreeId, Work, step};
use crate::check::{self, Program};
use crate::definition::{self, Bundle, Outcome};

/// The same random workflow in YAML and in KDL.
fn workflow(random: &mut fastrand::Rng) -> (String, String) {
    let kinds: Vec<&str> =
        std::iter::repeat_with(|| ["run", "run", "agent", "judge", "commit"][random.usize(..5)]).take(6).collect();
    let kinds = &kinds[..random.usize(2..=6)];
    let (mut yaml, mut kdl) = (String::from("states:\n"), String::new());
    for (index, kind) in kinds.iter().enumerate() {
        yaml += &format!("- name: s{index}\n  {kind}: \"x {{{{ failure }}}}\"\n");
        kdl += &format!("state s{index} {{\n  {kind} \"x {{{{ failure }}}}\"\n");
        let mut outcomes = vec!["fail"];
        if random.bool() {
            let max = random.u8(1..4);
            (yaml, kdl) = (format!("{yaml}  max: {max}\n"), format!("{kdl}  max {max}\n"));
            outcomes.push("exhausted");
        }
        let checks: Vec<usize> = (0..index).filter(|earlier| ["run", "judge"].contains(&kinds[*earlier])).collect();
        if let Some(check) = random.choice(checks).filter(|_| *kind == "commit") {
            (yaml, kdl) = (format!("{yaml}  requires: [s{check}]\n"), format!("{kdl}  requires s{check}\n"));
        }
        outcomes.retain(|_| random.bool());
        let routes: Vec<(&str, usize)> =
            outcomes.into_iter().map(|outcome| (outcome, random.usize(..kinds.len()))).collect();
        yaml += &format!(
            "  on: {{{}}}\n",
            routes.iter().map(|(outcome, to)| format!("{outcome}: s{to}, ")).collect::<String>()
        );
        kdl += &format!(
            "  on{}\n}}\n",
            routes.iter().map(|(outcome, to)| format!(" {outcome}=s{to}")).collect::<String>()
        );
    }
    (yaml, kdl)
}

fn compile(name: &str, source: &str) -> Option<Program> {
    let bundle = Bundle { root: name.into(), files: [(name.into(), source.into())].into(), ..Bundle::default() };
    check::check(definition::load(name, &bundle).ok()?).program
}

/// Plays a world in which any step may fail, change the work or be interrupted. Gives the facts and the final state.
fn play(program: &Program, random: &mut fastrand::Rng) -> (Vec<Fact>, RunState) {
    let (mut state, mut facts, mut tree) = (RunState::default(), Vec::new(), 0);
    let mut passed_on: HashMap<String, Option<u32>> = HashMap::new();
    let mut input = Input::Start { workflow: program.root().key.clone(), inputs: Default::default() };
    loop {
        let (next, taken) = step(program, &Arc::default(), state, input, "");
        state = next;
        facts.extend(taken.facts);
        assert!(facts.len() < 20_000, "an accepted workflow must end");
        input = match taken.effect {
            Effect::End => return (facts, state),
            Effect::Pause(problem) => panic!("{problem}"),
            Effect::Continue => Input::Continue,
            Effect::Observe { .. } => {
                Input::Observed(Observation { work: Some(TreeId(tree.to_string())), ..Observation::default() })
            }
            Effect::Perform(_) if random.u8(..8) == 0 => Input::Interrupted,
            Effect::Perform(job) => {
                let declared = &program.root().workflow.states[program.root().position(&job.state).unwrap()];
                for required in declared.requires.iter().flat_map(|requirement| &requirement.any) {
                    assert_eq!(passed_on.get(&required.value), Some(&Some(tree)), "a commit without its evidence");
                }
                tree += u32::from(matches!(job.work, Work::Agent { .. }) || random.u8(..4) == 0);
                let outcome = if random.u8(..3) == 0 { Outcome::Fail } else { Outcome::Ok };
                passed_on.insert(job.state, (outcome == Outcome::Ok).then_some(tree));
                Input::Performed(Box::new(StepResult {
                    work: Some(TreeId(tree.to_string())),
                    ..StepResult::new(outcome, "why")
                }))
            }
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_formats_give_one_model(seed in any::<u64>()) {
        let (yaml, kdl) = workflow(&mut fastrand::Rng::with_seed(seed));
        let (from_yaml, from_kdl) = (definition::parse("w.yaml", &yaml), definition::parse("w.kdl", &kdl));
        prop_assert!(from_yaml.1.is_empty(), "{:?}", from_yaml.1);
        prop_assert_eq!(from_yaml, from_kdl);
    }

    #[test]
    fn what_is_accepted_ends_with_its_evidence_and_replays_from_its_facts(seed in any::<u64>()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let program = std::iter::repeat_with(|| compile("w.yaml", &workflow(&mut random).0)).take(1000).flatten().next().unwrap();
        let (facts, state) = play(&program, &mut random);
        let mut replayed = RunState::default();
        for fact in facts {
            replayed.apply(&serde_json::from_str(&serde_json::to_string(&fact).unwrap()).unwrap());
        }
        prop_assert_eq!(replayed, state);
    }

    #[test]
    fn a_mangled_file_never_panics(seed in any::<u64>()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (yaml, kdl) = workflow(&mut random);
        let pieces = ["{", "}", "{{", "%}", "{%", "\"", "'", "\\", "#", "/-", "/*", "한", "\n", ":", "- ", "&a", "*a", "[", "=", "\t", "$((", "<<'"];
        for (name, mut source) in [("w.yaml", yaml), ("w.kdl", kdl)] {
            for _ in 0..random.usize(1..4) {
                let at = source.floor_char_boundary(random.usize(..source.len()));
                source.replace_range(at..source.ceil_char_boundary((at + random.usize(..3)).min(source.len())), pieces[random.usize(..pieces.len())]);
            }
            compile(name, &source);
        }
    }
}
