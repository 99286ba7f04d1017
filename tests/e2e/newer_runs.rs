//! Tests that a run written by a newer loopcraft is refused as newer and left unchanged.
//!
//! Only a run that is really damaged may be reported as damaged.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};

const NEWER: &str = "written by a newer loopcraft";
const DAMAGED: &str = "damaged";

/// A run whose journal the test rewrites.
struct StoredRun {
    project: TestProject,
    journal: PathBuf,
}

impl StoredRun {
    fn latest(project: TestProject) -> Self {
        let journal = project.path_in_run("journal.jsonl");
        Self { project, journal }
    }

    /// Starts a task that pauses before its judge, and that `resume` would finish.
    fn paused() -> Self {
        let project = TestProject::with_failing_gate();
        project.judge("exit 1").run_task(&[]).exits(3);
        project.judge(APPROVE);
        Self::latest(project)
    }

    fn records(&self) -> Vec<Value> {
        self.project
            .read(&self.journal)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn edit_records(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut records = self.records();
        edit(&mut records);
        let text: String = records.iter().map(|record| format!("{record}\n")).collect();
        self.project.write(&self.journal, &text);
    }

    /// Returns the event as the record that would come next in the journal.
    fn next_record(&self, mut event: Value) -> Value {
        let records = self.records();
        event["seq"] = json!(records.len() + 1);
        event["at"] = records.last().unwrap()["at"].clone();
        event
    }

    fn append_event(&self, event: Value) {
        self.append_text(&format!("{}\n", self.next_record(event)));
    }

    fn append_text(&self, text: &str) {
        self.project
            .write(&self.journal, &(self.project.read(&self.journal) + text));
    }

    /// Runs each command that reads runs. Each must print `expected` and not `wrong`, and must
    /// change nothing.
    #[track_caller]
    fn assert_diagnosis(&self, expected: &str, wrong: &str) {
        let before = self.project.read(&self.journal);
        let commands: [&[&str]; 7] = [
            &["status"],
            &["runs"],
            &["resume"],
            &["logs"],
            &["report"],
            &["clean"],
            &["clean", "--history"],
        ];
        for command in commands {
            let ran = self.project.run(command);
            let printed = ran.printed();
            assert_eq!(
                self.project.read(&self.journal),
                before,
                "{command:?} changed the journal"
            );
            assert!(
                printed.contains(expected),
                "{command:?} did not say {expected:?}:\n{printed}"
            );
            assert!(
                !printed.contains(wrong),
                "{command:?} said {wrong:?}:\n{printed}"
            );
            // These two commands cover all runs, so they may continue with the other runs.
            if !["runs", "clean"].contains(&command[0]) {
                ran.exits(2);
            }
        }
    }

    #[track_caller]
    fn assert_called_newer(&self) {
        self.assert_diagnosis(NEWER, DAMAGED);
    }

    #[track_caller]
    fn assert_called_damaged(&self) {
        self.assert_diagnosis(DAMAGED, NEWER);
    }
}

#[test]
fn a_higher_format_is_newer() {
    let run = StoredRun::paused();
    run.edit_records(|records| records[0]["format"] = json!(2));
    run.assert_called_newer();
}

#[test]
fn a_higher_format_is_newer_whatever_else_the_file_holds() {
    let run = StoredRun::paused();
    run.project.write(
        &run.journal,
        "{\"format\": 2, \"run\": {\"id\": [1, 2]}}\nno JSON here\nand no line end",
    );
    run.assert_called_newer();
}

#[test]
fn an_unknown_event_in_the_middle_is_newer() {
    let run = StoredRun::paused();
    run.edit_records(|records| {
        records[3] = json!({"seq": 4, "at": records[3]["at"], "event": "from_the_future"})
    });
    run.assert_called_newer();
}

#[test]
fn an_unknown_event_at_the_end_is_newer_and_is_not_cut_off() {
    let run = StoredRun::paused();
    run.append_event(json!({"event": "from_the_future", "detail": {"count": 1}}));
    run.assert_called_newer();
}

#[test]
fn an_unknown_enum_value_in_the_middle_is_newer() {
    let run = StoredRun::paused();
    run.edit_records(|records| {
        let entered = records
            .iter_mut()
            .find(|record| record["event"] == "entered")
            .unwrap();
        entered["kind"] = json!("from_the_future");
    });
    run.assert_called_newer();
}

#[test]
fn an_unknown_enum_value_at_the_end_is_newer_and_is_not_cut_off() {
    let run = StoredRun::paused();
    run.append_event(json!({"event": "ended", "ending": "from_the_future", "reason": ""}));
    run.assert_called_newer();
}

#[test]
fn clean_keeps_the_worktree_and_the_history_of_a_newer_run() {
    let project = TestProject::with_failing_gate();
    let status = project.run_task(&["--isolated", "--json"]).exits(0).json();
    let worktree = Path::new(status["workdir"].as_str().unwrap());
    project
        .run(&["clean", "--history", "--dry-run"])
        .exits(0)
        .says(&format!("would remove {}", worktree.display()));
    let run = StoredRun::latest(project);
    run.append_event(json!({"event": "from_the_future"}));

    run.assert_called_newer();

    assert!(worktree.join("app.txt").exists());
}

#[test]
fn the_list_of_runs_shows_the_others_beside_a_newer_run() {
    let run = StoredRun::paused();
    let other = run
        .project
        .run_task(&["--isolated", "--json"])
        .exits(0)
        .json();
    run.append_event(json!({"event": "from_the_future"}));

    let listed = run.project.run(&["runs"]).exits(0).says(NEWER);

    assert_has(&listed.stdout, other["id"].as_str().unwrap());
}

#[test]
fn the_stop_hook_lets_a_session_go_if_its_run_is_newer() {
    let project = TestProject::with_failing_gate();
    let mut start = project.command(&["run", "task", "Fix the app", "--in-session"]);
    assert!(
        start
            .env("CLAUDE_CODE_SESSION_ID", "A")
            .output()
            .unwrap()
            .status
            .success()
    );
    project.sh(FIX);
    let run = StoredRun::latest(project);
    run.append_event(json!({"event": "from_the_future"}));
    let before = run.project.read(&run.journal);

    let response = run
        .project
        .session_hook("stop", json!({"session_id": "A"}))
        .json();

    assert!(response.get("decision").is_none(), "{response}");
    assert_has(response["systemMessage"].as_str().unwrap(), NEWER);
    assert_eq!(run.project.read(&run.journal), before);
}

#[test]
fn pinned_files_in_a_higher_format_are_newer() {
    let run = StoredRun::paused();
    run.project.write(
        run.journal.with_file_name("pinned-1.json"),
        r#"{"format": 2, "sources": []}"#,
    );
    let before = run.project.read(&run.journal);

    let ran = run.project.run(&["resume"]).exits(2).says(NEWER);

    assert_lacks(&ran.printed(), DAMAGED);
    assert_eq!(run.project.read(&run.journal), before);
}

#[test]
fn a_line_that_is_not_json_is_damage() {
    let run = StoredRun::paused();
    run.append_text("{\"seq\": 9, \"event\": \"from_the\n");
    run.assert_called_damaged();
}

#[test]
fn a_record_without_an_event_is_damage() {
    let run = StoredRun::paused();
    run.edit_records(|records| records[3] = json!({"seq": 4, "at": records[3]["at"]}));
    run.assert_called_damaged();
}

#[test]
fn a_missing_line_is_damage() {
    let run = StoredRun::paused();
    run.edit_records(|records| {
        records.remove(3);
    });
    run.assert_called_damaged();
}

#[test]
fn an_unknown_event_out_of_sequence_is_damage() {
    let run = StoredRun::paused();
    run.edit_records(|records| {
        records[3] = json!({"seq": 40, "at": records[3]["at"], "event": "from_the_future"})
    });
    run.assert_called_damaged();
}

#[test]
fn a_partly_written_last_line_is_still_dropped() {
    let run = StoredRun::paused();
    let record = run
        .next_record(json!({"event": "from_the_future"}))
        .to_string();
    run.append_text(record.trim_end_matches('}'));

    run.project.run(&["resume"]).exits(0);

    assert_eq!(run.project.commit_count(), 1);
    assert_lacks(&run.project.read(&run.journal), "from_the_future");
}
