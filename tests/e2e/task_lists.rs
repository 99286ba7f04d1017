//! Tests of the kinds of file that a backlog or a checklist is read from.

use serde_json::json;

use crate::backlog::{backlog_project, run_backlog};
use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::night::{WORKER, checkout_state};

/// Returns what `--list` shows of the source at `path`.
fn listed(project: &TestProject, path: &str, flags: &[&str]) -> String {
    let flags = [&["9", "--list", "--json", "--file", path], flags].concat();
    let status = run_backlog(project, &flags).exits(0).json();
    let lines = status["shown"].as_str().unwrap().lines();
    Vec::from_iter(lines.filter(|line| !line.starts_with("In a run"))).join("\n")
}

#[test]
fn only_boxes_are_items_and_each_carries_its_headings() {
    let project = backlog_project(json!({}));
    let plan = "## Legend\n- `[ ]` is open\n## Payments\n- [x]* Old\n-\u{a0}[ ] Make a\n## Do not touch\n- Make b\n";
    project.write("BACKLOG.md", plan);
    run_backlog(&project, &[]).exits(0).says("done 1 ");
    for role in ["triage", "worker", "judge"] {
        assert_has(&project.prompts(role)[0], "Payments");
    }
}

#[test]
fn a_list_costs_nothing_and_leaves_nothing() {
    let project = backlog_project(json!({"worktree": {"setup": "touch $OUT/set-up"}}));
    project
        .write(
            "BACKLOG.md",
            "# Now\n- [ ] Make a\n- [ ] Make b\n- [!] Make c\n",
        )
        .write("app.txt", "mine");
    let before = checkout_state(&project) + &project.sh("git branch; git worktree list");
    run_backlog(&project, &["1", "--list"])
        .exits(0)
        .says("1. Make a [Now]\nReady too, beyond the 1 that this run would take:\n2. Make b")
        .says("skipped: Make c (blocked)");
    assert_eq!(project.sh("ls $OUT; ls .loop"), "config.json");
    assert_eq!(
        checkout_state(&project) + &project.sh("git branch; git worktree list"),
        before
    );
}

#[test]
fn a_file_with_no_task_is_an_error() {
    let project = backlog_project(json!({}));
    project
        .write("notes.md", "Just prose.\n")
        .write("data.json", "{\"a\": 1}")
        .write("bad.json", "{")
        .commit_all();
    for file in ["notes.md", "data.json", "bad.json"] {
        run_backlog(&project, &["--file", file]).exits(1).says(file);
        project
            .run(&["run", "checklist", "--tasks", file])
            .exits(2)
            .says("holds no task");
    }
}

#[test]
fn an_open_box_under_a_ticked_one_is_in_the_checklists_summary() {
    let project = backlog_project(json!({}));
    project
        .write("TASKS.md", "- [x] Store\n  - [ ] Index\n")
        .commit_all();
    project.run(&["run", "checklist"]).exits(0);
    assert_has(&project.warnings(), "TASKS.md: line 2: this open box");
}

#[test]
fn ralphs_stories_are_worked_on_by_priority_and_a_new_plan_may_use_their_ids_again() {
    let project = backlog_project(json!({}));
    let plan = |title: &str| {
        json!({"userStories": [
            {"id": "US-1", "title": title, "priority": 2, "passes": false, "acceptanceCriteria": ["It is there"]},
            {"id": "US-2", "title": "Make old", "priority": 1, "passes": true},
        ]})
    };
    project
        .worker(WORKER)
        .write("prd.json", &plan("Make a").to_string());
    run_backlog(&project, &["--file", "prd.json"])
        .exits(0)
        .says("done 1 ");
    assert_has(
        &project.prompts("worker")[0],
        "Acceptance criteria:\n- It is there",
    );
    assert_lacks(&listed(&project, "prd.json", &[]), "US-1");
    project.write("prd.json", &plan("Make b").to_string());
    assert_eq!(listed(&project, "prd.json", &[]), "1. US-1 Make b");
}

#[test]
fn task_masters_tags_statuses_and_dependencies_are_read() {
    let project = backlog_project(json!({}));
    let file = json!({
        "master": {"tasks": [
            {"id": 1, "title": "Old", "status": "done"},
            {"id": 2, "title": "Page", "status": "pending", "priority": "high", "dependencies": [1, "3.1"]},
            {"id": 3, "title": "Store", "status": "pending", "subtasks": [{"id": 1, "title": "Table"}]},
            {"id": 4, "title": "Later", "status": "deferred"},
        ]},
        "docs": {"tasks": [{"id": 1, "title": "Manual", "status": "pending"}]},
    });
    project.write("tasks.json", &file.to_string());
    assert_eq!(
        listed(&project, "tasks.json", &[]),
        "1. 3 Store\n2. 2 Page, after: Store\nskipped: Later (its status is deferred)"
    );
    assert_eq!(
        listed(&project, "tasks.json", &["--section", "docs"]),
        "1. 1 Manual"
    );
}

#[test]
fn only_a_blocking_link_of_beads_is_a_dependency() {
    let project = backlog_project(json!({}));
    let link = |kind: &str, id: &str| json!([{"type": kind, "depends_on_id": id}]);
    let issues = [
        json!({"id": "b-1", "title": "Epic", "status": "open", "issue_type": "epic"}),
        json!({"id": "b-2", "title": "Part", "status": "open", "dependencies": link("parent-child", "b-1")}),
        json!({"id": "b-3", "title": "Next", "priority": 0, "dependencies": link("blocks", "b-2")}),
        json!({"id": "b-4", "title": "Gone", "status": "tombstone"}),
    ];
    project.write(
        "issues.jsonl",
        &issues.map(|issue| format!("{issue}\r\n")).concat(),
    );
    assert_eq!(
        listed(&project, "issues.jsonl", &[]),
        "1. b-2 Part\n2. b-3 Next, after: Part\nskipped: Epic (its type is epic)"
    );
}

#[test]
fn the_folder_of_backlog_md_is_read() {
    let project = backlog_project(json!({}));
    for (name, fields) in [
        (
            "task-10 - Page.md",
            "id: TASK-10\ntitle: Page\nstatus: To Do\ndependencies:\n  - task-002",
        ),
        (
            "task-2 - Store.md",
            "id: task-2\ntitle: 'Store: one'\nstatus: To Do\nassignee: @me",
        ),
        ("task-3 - Old.md", "id: task-3\ntitle: Old\nstatus: Done"),
    ] {
        project.write(
            format!("backlog/tasks/{name}"),
            &format!("---\n{fields}\n---\n- [ ] #1 It works\n"),
        );
    }
    assert_eq!(
        listed(&project, "backlog", &[]),
        "1. task-2 Store: one\n2. task-10 Page, after: Store: one"
    );
}
