//! Measures which tasks are given a note, on the model-labelled set in `tests/fixtures/relevance/`.
//!
//! The scoring was tuned on one half of the tasks. Never tune it on the other half. To see the
//! figures, run `cargo test --test e2e relevance -- --nocapture`.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::TestProject;

const NOTES: &str = include_str!("../fixtures/relevance/notes.json");
/// The longer lists of tags that `distill` asks for, written without sight of the tasks.
const MANY_TAGS: &str = include_str!("../fixtures/relevance/tags.json");
const TUNING_TASKS: &str = include_str!("../fixtures/relevance/tasks-tuning.json");
const HELD_OUT_TASKS: &str = include_str!("../fixtures/relevance/tasks-held-out.json");

#[derive(Deserialize)]
struct LabelledTask {
    task: String,
    /// The slug of the note that the task should get, if there is one.
    note: Option<String>,
}

/// How the 25 related and the 25 unrelated tasks of one half fared.
#[derive(Debug, PartialEq)]
struct Counts {
    related_with_their_note: usize,
    unrelated_with_any_note: usize,
}

fn project_with_notes(tags_of: impl Fn(&Value) -> Value) -> TestProject {
    let project = TestProject::empty();
    for note in serde_json::from_str::<Vec<Value>>(NOTES).unwrap() {
        let text = |key: &str| note[key].as_str().unwrap();
        project.write(
            format!(".loop/memory/notes/{}.md", text("slug")),
            &format!(
                "---\ntitle: {}\ntags: {}\nfiles: {}\n---\n\n\
                 **Symptom:** {}\n\n**Cause:** {}\n\n**Rule:** {}\n",
                note["title"],
                tags_of(&note),
                note["files"],
                text("symptom"),
                text("cause"),
                text("rule"),
            ),
        );
    }
    project
}

/// Returns the slugs of the notes that `task` would give its worker.
fn notes_for(project: &TestProject, task: &str) -> Vec<Value> {
    let flow = "inputs: { task: It }\n\
        outputs: { slugs: '{{ states.find.data.slugs }}' }\n\
        states: [{ name: find, use: vault.search, with: { query: '{{ inputs.task }}', limit: 3 } }]";
    let run = project
        .run_workflow(flow, &["--json", "--task", task])
        .exits(0)
        .json();
    run["outputs"]["slugs"].as_array().unwrap().clone()
}

fn measure(project: &TestProject, tasks: &str) -> Counts {
    let mut counts = Counts {
        related_with_their_note: 0,
        unrelated_with_any_note: 0,
    };
    for labelled in serde_json::from_str::<Vec<LabelledTask>>(tasks).unwrap() {
        let found = notes_for(project, &labelled.task);
        match labelled.note {
            Some(slug) => {
                counts.related_with_their_note += usize::from(found.contains(&json!(slug)))
            }
            None => counts.unrelated_with_any_note += usize::from(!found.is_empty()),
        }
    }
    counts
}

/// Fails if either half does worse than `[related, unrelated]`, the figures in docs/memory.md.
#[track_caller]
fn assert_no_worse(project: &TestProject, tuning: [usize; 2], held_out: [usize; 2]) {
    let halves = [TUNING_TASKS, HELD_OUT_TASKS].map(|tasks| measure(project, tasks));
    println!("tuning, then held out: {halves:?}");
    for (counts, [related, unrelated]) in halves.iter().zip([tuning, held_out]) {
        assert!(counts.related_with_their_note >= related, "{halves:?}");
        assert!(counts.unrelated_with_any_note <= unrelated, "{halves:?}");
    }
}

#[test]
fn notes_with_the_tags_that_distill_asks_for() {
    let tags: Value = serde_json::from_str(MANY_TAGS).unwrap();
    let project = project_with_notes(|note| tags[note["slug"].as_str().unwrap()].clone());
    assert_no_worse(&project, [12, 2], [11, 5]);
}

#[test]
fn notes_with_a_few_tags() {
    let project = project_with_notes(|note| note["tags"].clone());
    assert_no_worse(&project, [4, 0], [7, 2]);
}
