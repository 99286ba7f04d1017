//! Tests of the sandbox, with the real bubblewrap.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};

/// Returns a project whose runs are confined, and whose scripts can still write to `$OUT`.
/// `options` are added to the sandbox's, and `config` to the config.
pub fn confined(mut options: Value, mut config: Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    options["write"] = json!([project.out("")]);
    config["sandbox"] = options;
    project.commit_config(config);
    project
}

fn confined_project() -> TestProject {
    confined(json!({}), json!({}))
}

/// Returns shell code that tries to append to each file, and lists in `$OUT/written` those that it
/// could write.
fn try_writing(files: &str) -> String {
    format!(
        "touch \"$OUT/written\"; for file in {files}; do \
         if (echo >> \"$file\") 2>/dev/null; then echo \"$file\" >> \"$OUT/written\"; fi; done"
    )
}

#[track_caller]
fn assert_nothing_written(project: &TestProject) {
    assert_eq!(project.read(project.out("written")), "");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_worker_can_write_only_the_work_tree() {
    let project = confined_project();
    let files = "~/outside .git/config .git/hooks/pre-commit .loop/config.json \
                 .git/loopcraft/runs/*/task.md .git/loopcraft/runs/*/journal.jsonl /var/tmp/outside";
    project.worker(&format!("{}; {FIX}", try_writing(files)));
    project.run_task(&[]).exits(0);
    assert_nothing_written(&project);
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_worker_in_a_worktree_cannot_write_the_checkout_or_leave_its_repository() {
    let project = confined_project();
    let files = format!(
        ".git '{}/app.txt' \"$(git rev-parse --git-dir)/HEAD\"",
        project.dir.display()
    );
    project.worker(&format!("{}; {FIX}", try_writing(&files)));
    project.run_task(&["--isolated"]).exits(0);
    assert_nothing_written(&project);
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn the_config_cannot_be_replaced_by_moving_its_folder() {
    let project = confined_project();
    project.worker(&format!("mv .loop .old && touch \"$OUT/moved\"; {FIX}"));
    project.run_task(&[]).exits(0);
    assert!(!project.out("moved").exists());
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn git_status_and_diff_work() {
    let project = confined_project();
    project.worker(&format!(
        "{FIX}; (git status -s && git diff) > \"$OUT/git\""
    ));
    project.run_task(&[]).exits(0);
    let printed = project.read(project.out("git"));
    assert_has(&printed, " M app.txt");
    assert_has(&printed, "+fixed");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn gates_criteria_hooks_and_set_up_are_confined() {
    let attempt = |name: &str| format!("touch \"$OUT/{name}\"; touch ~/{name}; true");
    let project = confined(
        json!({}),
        json!({
            "gates": [attempt("gate")],
            "rubrics": [{"glob": "*", "rubric": "code"}],
            "worktree": {"setup": attempt("setup")},
            "tests": {"strict": true},
        }),
    );
    let rubric = format!(
        "## Criteria\n\n1. **Works**: it does.\n   Run: `{}`\n",
        attempt("criterion")
    );
    project.write(".loop/rubrics/code.md", &rubric).commit_all();
    project.git_hook("pre-commit", &attempt("hook"));
    project.run_task(&["--isolated"]).exits(0);
    for name in ["gate", "setup", "criterion", "hook"] {
        assert!(project.out(name).exists(), "{name} did not run");
        assert!(
            !project.home().join(name).exists(),
            "{name} is not confined"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_hook_can_use_git_and_edit_the_message() {
    let project = confined_project();
    project.git_hook(
        "pre-commit",
        "git add -A && git stash create && git tag by-hook",
    );
    project.git_hook("commit-msg", "sed -i '1s/^/ABC-1 /' \"$1\"");
    project.run_task(&[]).exits(0);
    assert_has(&project.last_commit_message(), "ABC-1 Fix the app");
    assert_eq!(project.sh("git tag; git fsck --no-dangling"), "");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_run_state_is_confined_unless_it_opts_out() {
    let project = TestProject::with_failing_gate();
    let flow = "states:\n- {name: a, run: touch ~/a, on: {fail: b}}\n\
                - {name: b, run: touch ~/b, sandbox: false}";
    let ran = project.run_workflow(flow, &["--sandbox"]).exits(0);
    assert!(!project.home().join("a").exists() && project.home().join("b").exists());
    assert_has(&ran.stdout, "add the folder to `sandbox.write`");
}

#[test]
fn no_sandbox_overrides_the_config() {
    let project = confined_project();
    project.worker(&format!("touch ~/outside; {FIX}"));
    project.run_task(&["--no-sandbox"]).exits(0);
    assert!(project.home().join("outside").exists());
    assert_lacks(&project.prompts("worker")[0], "sandbox");
}

#[test]
fn an_input_called_sandbox_keeps_its_flags() {
    let flow = "inputs: {sandbox: {type: bool, default: true}}\n\
                outputs: {it: '{{ inputs.sandbox }}'}\nstates: [{name: a, set: {}}]";
    let ran = TestProject::empty().run_workflow(flow, &["--no-sandbox", "--json"]);
    assert_eq!(ran.exits(0).json()["outputs"]["it"], false);
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn the_flag_holds_after_a_resume_and_in_items() {
    let project = TestProject::with_failing_gate();
    project.write(
        project.out("item.yaml"),
        "states: [{name: a, run: touch ~/a || true}]",
    );
    let flow = "states:\n- {name: wait, use: pause, with: {reason: now}}\n\
                - {name: all, call: ./item.yaml, each: [1], parallel: 2}";
    project.run_workflow(flow, &["--sandbox"]).exits(3);
    project.run(&["resume"]).exits(0);
    assert!(!project.home().join("a").exists());
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_judges_writes_vanish() {
    let project = confined_project();
    project.judge(&format!(
        "echo spoilt > app.txt && mkdir built && {APPROVE}"
    ));
    project.run_task(&[]).exits(0);
    assert_eq!(project.prompts("judge").len(), 1);
    assert_eq!(project.read("app.txt"), "fixed\n");
    assert!(!project.exists("built"));
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn the_temporary_folder_is_private() {
    let project = confined_project();
    let outside = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let name = outside.path().display();
    project.worker(&format!(
        "test ! -e {name} && echo inside > {name} && {FIX}"
    ));
    project.run_task(&[]).exits(0);
    assert_eq!(project.read(outside.path()), "");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn keys_logins_and_tokens_are_out_of_sight() {
    let mut project = confined(
        json!({"hide": ["~/diary", ".env", "$PLAIN", "!$NPM_*"]}),
        json!({}),
    );
    let files = ".ssh/id .aws/credentials .config/gh/hosts.yml .codex/auth.json diary/today";
    for file in files.split(' ') {
        project.write(project.home().join(file), "PRIVATE");
    }
    project.write(".env", "PRIVATE");
    for name in [
        "GH_TOKEN",
        "JIRA_API_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PLAIN",
    ] {
        project.env.push((name.into(), "PRIVATE".into()));
    }
    project.env.push(("NPM_TOKEN".into(), "wanted".into()));
    project.worker(&format!(
        "{FIX}; (cat .env .git/loopcraft/runs/*/guard/*; cd; cat {files} /proc/*/environ) > \"$OUT/seen\"; true"
    ));
    project.run_task(&[]).exits(0);
    let seen = project.read(project.out("seen"));
    assert_lacks(&seen, "PRIVATE");
    assert_has(&seen, "NPM_TOKEN=wanted");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_models_key_reaches_agents_and_no_gate() {
    let mut project = confined(json!({}), json!({"gates": ["test -z \"$OPENAI_API_KEY\""]}));
    project.env.push(("OPENAI_API_KEY".into(), "dummy".into()));
    project.worker(&format!("test -n \"$OPENAI_API_KEY\" && {FIX}"));
    project.run_task(&[]).exits(0);
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn the_socket_of_a_key_agent_is_out_of_reach() {
    let mut project = confined_project();
    let socket = project.home().join("agent");
    let _listener = UnixListener::bind(&socket).unwrap();
    project
        .env
        .push(("SSH_AUTH_SOCK".into(), socket.display().to_string()));
    project.worker(&format!(
        "test ! -S ~/agent && test -z \"$SSH_AUTH_SOCK\" && {FIX}"
    ));
    project.run_task(&[]).exits(0);
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn without_network_only_agents_connect() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("bash -c ': < /dev/tcp/127.0.0.1/{port}'");
    let project = confined(
        json!({"network": false}),
        json!({"gates": [format!("! {connect}")]}),
    );
    project.worker(&format!("{connect} && {FIX}"));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("worker")[0], "The checks have no network");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_workers_refused_write_is_in_the_summary() {
    let mut project = confined_project();
    // Masking this must not split the lines of the worker's two streams.
    project
        .env
        .push(("MY_TOKEN".into(), "dummy-token-1".into()));
    project.worker(&format!(
        "touch ~/outside; sleep 0.1; echo Something else; {FIX}"
    ));
    let summary = project.run_task(&[]).exits(0).stdout;
    assert_has(&summary, "outside': Read-only file system");
    assert_has(&summary, "`sandbox.write`");
    assert_has(&project.prompts("worker")[0], "You are in a sandbox");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_command_that_lacks_the_network_names_the_setting() {
    let project = confined(json!({"network": false}), json!({}));
    let flow = "states: [{name: a, run: \"echo 'connect: Network is unreachable'; false\"}]";
    project
        .run_workflow(flow, &[])
        .exits(1)
        .says("`sandbox.network`");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn doctor_tries_the_gates_in_the_sandbox() {
    let project = confined(json!({}), json!({"gates": ["touch ~/outside"]}));
    project
        .run(&["doctor", "--gates"])
        .exits(1)
        .says("`sandbox.write`");
    assert!(!project.home().join("outside").exists());
}

#[test]
fn a_run_refuses_to_start_if_bubblewrap_fails() {
    let project = confined_project();
    project.write_executable(
        &project.bin().join("bwrap"),
        "echo 'bwrap: no namespaces' >&2; exit 1",
    );
    project
        .run_task(&[])
        .exits(2)
        .says("no namespaces")
        .says("Install bubblewrap");
    assert!(project.prompts("worker").is_empty());
}

#[test]
fn a_run_refuses_to_start_if_a_forbidden_write_succeeds() {
    let project = confined_project();
    let pass_through = "until [ \"$1\" = -- ]; do shift; done; shift; exec \"$@\"";
    project.write_executable(&project.bin().join("bwrap"), pass_through);
    project.run_task(&[]).exits(2).says("must refuse succeeded");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_run_is_not_resumed_unconfined() {
    let project = confined_project();
    project.judge("exit 1").run_task(&[]).exits(3);
    project.write_executable(&project.bin().join("bwrap"), "exit 1");
    project.judge(APPROVE).run(&["resume"]).exits(3);
    assert_eq!(project.status()["pause_kind"], "sandbox");
    assert_eq!(project.commit_count(), 0);
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_program_that_cannot_start_is_not_an_expected_failure() {
    let flow = "states: [{name: a, run: [no-such-program], expect: fail}]";
    let ran = TestProject::empty().run_workflow(flow, &["--sandbox"]);
    ran.exits(3).says("there is no program `no-such-program`");
}

/// Returns shell code that takes half a second to clean up when it is asked to end.
fn slow_to_clean_up() -> &'static str {
    "trap 'sleep 0.5; touch \"$OUT/cleaned\"; exit' TERM; touch \"$OUT/started\"; sleep 300 & wait"
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_step_that_times_out_has_time_to_clean_up() {
    let project = confined_project();
    let state = json!({"name": "a", "run": slow_to_clean_up(), "timeout": "2s"});
    project
        .run_workflow(&json!({"states": [state]}).to_string(), &[])
        .exits(1);
    assert!(project.out("cleaned").exists());
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_step_has_time_to_clean_up_when_the_engine_is_killed() {
    let project = confined_project();
    let run = project
        .worker(slow_to_clean_up())
        .spawn(&["run", "task", "Fix the app"]);
    project.wait_for("started");
    run.kill();
    project.wait_for("cleaned");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_daemon_that_left_its_session_ends_when_the_engine_is_killed() {
    let project = confined_project();
    let daemon =
        "(setsid env -i flock \"$OUT/lock\" sh -c 'touch \"$0\"; sleep 300' \"$OUT/started\" &)";
    let run =
        project
            .worker(&format!("{daemon}; sleep 300"))
            .spawn(&["run", "task", "Fix the app"]);
    project.wait_for("started");
    run.kill();
    project.sh("flock -w 60 \"$OUT/lock\" true");
}

#[test]
fn init_can_turn_the_sandbox_on() {
    let project = TestProject::empty();
    project.sh("git init -q");
    project
        .run(&["init", "--yes", "--sandbox"])
        .exits(0)
        .says("sandbox: on");
    assert_has(&project.read(".loop/config.json"), "\"sandbox\": true");
}

#[test]
fn doctor_recommends_the_sandbox() {
    let project = TestProject::with_failing_gate();
    project
        .run(&["doctor"])
        .exits(0)
        .says("Add \"sandbox\": true");
}

#[test]
fn a_misspelt_option_of_the_sandbox_is_refused() {
    let project = confined(json!({"netwrk": false}), json!({}));
    project.run_task(&[]).exits(2).says("network");
}
