//! Tests of which notes and decisions reach a worker.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has, assert_lacks};
use crate::memory::{investigation_script, set_worker_that_fails_once, write_note};

fn project_with_notes() -> TestProject {
    let project = TestProject::with_failing_gate();
    let rule = "Kill idle connections before you make a migration, and add a time-out.";
    write_note(
        &project,
        "locks",
        "Advisory locks block migrations",
        true,
        rule,
    );
    write_note(
        &project,
        "korean",
        "캐시를 지워야 빌드가 된다",
        true,
        "오래된 캐시가 원인이다.",
    );
    project.init_vault();
    project
}

fn first_prompt(project: &TestProject, task: &str) -> String {
    project.run(&["run", "task", task]).exits(0);
    project.prompts("worker").remove(0)
}

#[test]
fn another_form_of_a_word_finds_the_note_once() {
    let prompt = first_prompt(&project_with_notes(), "Migrate the users table");
    assert_eq!(prompt.matches("<note ").count(), 1, "{prompt}");
    assert_has(&prompt, "Advisory locks");
}

#[test]
fn everyday_words_find_no_note() {
    assert_lacks(
        &first_prompt(&project_with_notes(), "Make and add a footer"),
        "<note ",
    );
}

#[test]
fn one_word_of_a_notes_body_is_not_enough() {
    assert_lacks(
        &first_prompt(&project_with_notes(), "Draw the idle spinner in blue"),
        "<note ",
    );
}

#[test]
fn a_task_in_another_script_finds_its_note() {
    assert_has(
        &first_prompt(&project_with_notes(), "캐시 문제를 고쳐줘"),
        "name=\"korean\"",
    );
}

#[test]
fn a_note_is_found_by_a_file_that_its_task_changed() {
    let project = project_with_notes();
    set_worker_that_fails_once(&project, &investigation_script(json!({})));
    project.run(&["run", "task", "Mend the greeting"]).exits(0);
    project
        .worker("echo more >> app.txt")
        .run(&["run", "task", "Sort the lines of ./app.txt."])
        .exits(0);
    assert_has(&project.prompts("worker")[3], "Stale caches");
}

#[test]
fn the_lesson_that_matches_a_failure_goes_to_the_next_attempt() {
    let project = project_with_notes();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then echo 'the migration waits for an advisory lock' > app.txt; \
         else {FIX}; fi"
    ));
    project.run_task(&["--no-distill"]).exits(0);
    let prompts = project.prompts("worker");
    assert_lacks(&prompts[0], "Kill idle connections");
    assert_has(&prompts[1], "Kill idle connections");
}

#[test]
fn a_lesson_is_not_given_for_another_failure_of_the_same_gate() {
    let project = project_with_notes();
    let gate = "python_unittest_discover=verbose sh tests/app.sh";
    set_worker_that_fails_once(
        project.commit_config(json!({"gates": [gate]})),
        &investigation_script(json!({})),
    );
    project.run(&["run", "task", "Mend the greeting"]).exits(0);
    project.write("app.txt", "broken").commit_all();
    project
        .run(&["run", "task", "Paint the footer", "--no-distill"])
        .exits(0);
    assert_lacks(&project.prompts("worker")[4], "<note ");
}

#[test]
fn every_built_in_gives_its_worker_the_notes_and_the_decisions() {
    let work = "Migrate the users table";
    let list = format!("- [ ] {work}");
    for arguments in [
        &["task", work][..],
        &["plan", work, "--max-iterations", "1"],
        &["tdd", &list],
        &["checklist"],
        &["backlog", "--file", "TASKS.md"],
        &["distill", "The migration waits for a lock"],
    ] {
        let project = project_with_notes();
        project
            .write("app.txt", "fixed")
            .write("TASKS.md", &list)
            .write(
                ".loop/memory/STATE.md",
                "## Next steps\n- LATER\n\n## Recent decisions\n- Never use eval\n",
            )
            .commit_config(json!({"tests": {"author": "none"}}))
            .worker(r#"[ $LOOPCRAFT_STATE = triage ] || cp $PROMPT $OUT/seen; echo 'BLOCKED: no'"#)
            .run(&[&["run"], arguments].concat());
        let prompt = project.read(project.out("seen"));
        assert_has(&prompt, "Kill idle connections");
        assert_has(&prompt, "- Never use eval");
        assert_has(&prompt, ".loop/memory/INDEX.md lists every lesson");
        assert_lacks(&prompt, "LATER");
    }
}

#[test]
fn an_agent_without_consult_gets_nothing_from_the_vault() {
    let project = project_with_notes();
    project.write(
        ".loop/memory/STATE.md",
        "## Recent decisions\n- Never use eval\n",
    );
    project
        .run_workflow("states: [{name: a, agent: Migrate the users table}]", &[])
        .exits(0);
    assert_lacks(&project.prompts("worker")[0], "Never use eval");
    assert_lacks(&project.prompts("worker")[0], "<note ");
}
