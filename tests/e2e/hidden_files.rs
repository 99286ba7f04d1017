//! Tests of the files that an agent makes and that stay out of the commit.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has, assert_lacks, eventually};

const LEFT_OUT: &str = "stay out of the commit";

/// Creates a project with one attempt, whose second gate is `gate`.
fn with_gate(gitignore: &str, gate: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.write(".gitignore", gitignore).commit_config(json!({
        "maxRetries": 0,
        "gates": ["sh tests/app.sh", gate],
        "tests": {"baseline": false},
    }));
    project
}

/// Has the worker run `script` to make `path`, and asserts that the attempt fails over that file.
#[track_caller]
fn assert_refused(project: &TestProject, script: &str, path: &str) {
    project.worker(&format!("{FIX}; {script}"));
    let ran = project.run_task(&[]);
    assert_eq!(project.commit_count(), 0, "{}", ran.printed());
    assert_has(&ran.printed(), &format!(": {path}"));
    assert!(project.exists(path));
}

#[test]
fn gates_may_not_need_a_file_under_an_old_ignore_rule() {
    let project = with_gate("local_*\n", "cat local_impl");
    assert_refused(&project, "touch local_impl", "local_impl");
}

#[test]
fn gates_may_not_need_a_new_file_in_an_old_ignored_folder() {
    let project = with_gate("out/\n", "cat out/deep/new");
    project.write("out/deep/old", "mine");
    assert_refused(&project, "touch out/deep/new", "out/deep/new");
}

#[test]
fn gates_may_not_need_a_file_that_was_moved_in_with_its_folder() {
    let project = with_gate("out/\n", "cat out/lib/a");
    project.write("lib/a", "old").commit_all();
    assert_refused(&project, "mkdir out; mv lib out", "out/lib/a");
}

#[test]
fn gates_may_not_need_built_in_scratch_in_a_new_folder() {
    let project = with_gate("", "cat conf/.env.ci");
    assert_refused(&project, "mkdir conf; touch conf/.env.ci", "conf/.env.ci");
}

#[test]
fn gates_may_not_need_a_file_that_the_global_ignore_file_names() {
    let project = with_gate("", "cat a.mine");
    project.write(project.home().join(".config/git/ignore"), "*.mine\n");
    assert_refused(&project, "touch a.mine", "a.mine");
}

#[test]
fn gates_may_not_need_a_large_folder_that_only_claims_to_be_a_cache() {
    let project = with_gate("", "cat lib/1");
    let script = "mkdir lib; cd lib; touch $(seq 300); \
        echo 'Signature: 8a477f597d28d172789f06886806bc55' > CACHEDIR.TAG";
    assert_refused(&project, script, "lib/1");
}

#[test]
fn gates_may_not_need_a_workflows_scratch() {
    let project = with_gate("", "cat tmp/a");
    let flow = "scratch: [tmp/]\nstates: [{name: work, agent: Go}, {name: gates, use: gates}]";
    project.worker(&format!("{FIX}; mkdir tmp; touch tmp/a"));
    project.run_workflow(flow, &[]).exits(1).says("tmp/a");
}

#[test]
fn a_hidden_file_is_still_known_after_a_resume() {
    let project = with_gate("local_*\n", "cat local_impl");
    let flow = "states: [{name: work, agent: Go}, {name: wait, use: pause}, {name: g, use: gates}]";
    project.worker(&format!("{FIX}; touch local_impl"));
    project.run_workflow(flow, &[]).exits(3);
    project.sh("rm .git/loopcraft/runs/*/checkpoint.json");
    project.run(&["resume"]).exits(1).says("local_impl");
}

#[test]
fn gates_may_need_the_users_own_files_even_if_the_worker_replaces_them() {
    let project = with_gate("out/\n", "cat out/old .env");
    project.write("out/old", "mine").write(".env", "A=1\n");
    project.worker(&format!(
        "{FIX}; rm -r out; mkdir out; touch out/old; cp .env e; mv e .env"
    ));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), LEFT_OUT);
}

#[test]
fn gates_may_need_caches_and_installed_dependencies() {
    let files = "node_modules/x/i.js pkg/__pycache__/a.pyc py/pyvenv.cfg py/bin/python \
        target/CACHEDIR.TAG target/debug/app";
    let project = with_gate("", &format!("cat {files}"));
    project.worker(&format!(
        "{FIX}; for f in {files}; do mkdir -p $(dirname $f); touch $f; done"
    ));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), LEFT_OUT);
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn what_the_gates_made_is_not_the_next_workers() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "out/\n")
        .commit_config(json!({"gates": ["mkdir -p out; touch out/built; sh tests/app.sh"]}))
        .worker(&format!("echo no > app.txt; [ $CALL = 1 ] || {FIX}"));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), LEFT_OUT);
}

#[test]
fn a_file_that_stays_out_is_named_kept_as_it_was_and_never_stored_in_git() {
    let project = with_gate("*.log\n", "echo gate > a.log");
    project.worker(&format!(
        "{FIX}; printf 'KEY=1\\r\\n' > .env; chmod 600 .env; echo worker > a.log; \
         ls -li .env > $OUT/before"
    ));
    project.run_task(&[]).exits(0);
    let summary = project.run(&["status"]).says(LEFT_OUT).says(".env, a.log");
    assert_lacks(&summary.printed(), "in the way");
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_eq!(project.read("a.log"), "worker\n");
    project.sh("ls -li .env | cmp - $OUT/before");
    assert_eq!(
        project.sh("git cat-file -t $(git hash-object .env) || true"),
        ""
    );
}

#[test]
fn files_that_were_set_aside_come_back_when_the_engine_is_killed() {
    let gate = "[ -f .env ] || [ -f $OUT/aside ] || { touch $OUT/aside; sleep 600; }";
    let project = with_gate("", gate);
    project.worker(&format!("{FIX}; echo KEY=1 > .env"));
    let engine = project.spawn(&["run", "task", "Fix the app"]);
    project.wait_for("aside");
    engine.kill();
    eventually("the file to come back", || project.exists(".env"));
    project.run(&["resume"]).exits(0).says(LEFT_OUT);
    assert_eq!(project.read(".env"), "KEY=1\n");
}

#[test]
#[cfg(debug_assertions)]
fn no_hidden_file_is_lost_wherever_the_engine_is_killed() {
    let project = with_gate("out/\n", "true");
    project.worker(&format!(
        "{FIX}; [ -d out ] || {{ mkdir out; for n in 1 2 3 4; do echo $n > out/$n; done; }}"
    ));
    let flow = "states: [{name: work, agent: Go}, {name: a, use: gates}, {name: b, use: gates}]";
    let kills = project.run_killed_throughout(&["run", &project.write_workflow(flow)], 0);
    assert!(kills > 0);
    assert_eq!(project.sh("cat out/*"), "1\n2\n3\n4");
}

#[test]
fn a_new_env_file_in_a_test_folder_is_work() {
    let project = with_gate("", "cat tests/.env.test");
    project.worker(&format!("{FIX}; echo A=1 > tests/.env.test"));
    project.run_task(&[]).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt tests/.env.test");
}

#[test]
fn real_settings_in_a_test_folder_are_never_committed() {
    let project = with_gate("!tests/**\n", "true");
    project
        .write(".env", "KEY=1\n")
        .write("tests/.env.mine", "KEY=2\n");
    project.worker(&format!(
        "{FIX}; cp .env tests/.env.test; \
         echo B=1 | tee -a tests/.env tests/.env.local tests/.env.mine"
    ));
    project
        .run_task(&[])
        .exits(0)
        .says("tests/.env, tests/.env.local, tests/.env.test");
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn a_later_attempt_gets_its_files_committed_with_a_line_in_gitignore() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "*.db\n")
        .commit_config(json!({"gates": ["sh tests/app.sh && cat .env.ci seed.db"]}))
        .worker(&format!(
            "{FIX}; if [ $CALL = 1 ]; then touch .env.ci seed.db; \
             else printf '!.env.ci\\n!seed.db\\n' >> .gitignore; fi"
        ));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), LEFT_OUT);
    assert_eq!(
        project.last_commit_files(),
        ".env.ci .gitignore app.txt seed.db"
    );
}

#[test]
fn links_to_ignored_folders_stay_out_and_other_links_are_work() {
    let project = with_gate("target/\ndata/\nout/\n", "true");
    project.write("out/a", "").worker(&format!(
        "{FIX}; mkdir sub; for name in node_modules .venv target sub/data; \
         do ln -s $OUT $name; done; ln -s out latest; ln -s tests checks"
    ));
    project.run_task(&[]).exits(0).says("latest, sub/data");
    assert_eq!(project.last_commit_files(), "app.txt checks");
}

#[test]
fn a_link_that_the_set_up_made_stays_out_when_the_worker_makes_it_again() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "data/\n")
        .commit_config(json!({"worktree": {"setup": "ln -s $OUT data"}}))
        .worker(&format!("{FIX}; rm data; ln -s $HOME data"));
    project.run_task(&["--isolated"]).exits(0);
    assert_lacks(
        &project.sh("git log --branches --name-only --format="),
        "data",
    );
    assert_eq!(project.saved_versions("data"), "");
}

#[test]
fn a_report_is_scratch_when_the_worker_runs_the_gate_itself() {
    let project = TestProject::with_failing_gate();
    let report = "<testsuite><testcase name='a'/></testsuite>";
    project
        .write(
            "tests/report.sh",
            &format!("echo \"{report}\" > junit.xml\n"),
        )
        .commit_config(json!({"gates": [{"run": "sh tests/report.sh", "report": "*.xml"}]}))
        .worker(&format!(
            "{FIX}; sh tests/report.sh; mkdir ui; echo '<a/>' > ui/view.xml"
        ));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), LEFT_OUT);
    assert_eq!(project.last_commit_files(), "app.txt ui/view.xml");
}
