//! Tests of how `loopcraft init` tries the gates that it proposes.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks, is_alive};

/// Creates a committed project whose CI file runs each of these shell scripts.
fn with_ci_scripts(scripts: &[(&str, &str)]) -> TestProject {
    let project = TestProject::empty();
    project.sh("git init -q");
    let mut workflow = "on: push\njobs:\n  ci:\n    steps:\n".to_owned();
    for (name, text) in scripts {
        workflow += &format!("    - run: sh {name}\n");
        project.write(name, text);
    }
    project
        .write(".github/workflows/ci.yml", &workflow)
        .write("app.txt", "one\n")
        .write(".gitignore", "local/\nnode_modules/\n")
        .commit_all();
    project
}

#[track_caller]
fn init(project: &TestProject) -> CommandOutput {
    project.run(&["init", "--yes"]).exits(0)
}

fn config(project: &TestProject) -> Value {
    serde_json::from_str(&project.read(".loop/config.json")).unwrap()
}

#[test]
fn npm_ci_is_not_proposed_for_a_lock_file_that_git_ignores() {
    let project = with_ci_scripts(&[("test.sh", "true")]);
    project.write_executable(&project.bin().join("npm"), "true");
    project
        .write("package.json", "{}")
        .write(".gitignore", "package-lock.json\n")
        .commit_all();
    init(project.write("package-lock.json", "{}"));
    assert_eq!(config(&project)["worktree"]["setup"], "npm install");
}

#[test]
fn gates_that_pass_in_a_clean_checkout_turn_strict_on() {
    let project = with_ci_scripts(&[("test.sh", "grep -q one app.txt"), ("lint.sh", "true")]);
    init(&project).says("trying `sh test.sh`\n  kept: it passes");
    let config = config(&project);
    assert_eq!(config["gates"], json!(["sh lint.sh", "sh test.sh"]));
    let settings = json!({"known_failures": "judge", "strict": true});
    assert_eq!(config["tests"], settings);
    project.run(&["check"]).exits(0);
}

#[test]
fn a_gate_that_needs_an_ignored_file_leaves_strict_off() {
    let project = with_ci_scripts(&[("test.sh", "cat local/settings")]);
    project.write("local/settings", "mine");
    init(&project)
        .says("kept: it passes")
        .says("`tests.strict` is off: `sh test.sh` fails there");
    assert_eq!(
        config(&project)["tests"],
        json!({"known_failures": "judge"})
    );
}

#[test]
fn a_red_gate_is_kept_and_named() {
    let project = with_ci_scripts(&[("test.sh", "echo \"$PWD: sum is $$\"; exit 1")]);
    init(&project)
        .says("kept: it is red")
        .says("red:     sh test.sh");
    assert_eq!(config(&project)["gates"], json!(["sh test.sh"]));
    assert_eq!(config(&project)["tests"]["strict"], true);
}

#[test]
fn a_gate_that_is_red_for_another_reason_in_a_clean_checkout_leaves_strict_off() {
    let project = with_ci_scripts(&[("test.sh", "cat local/settings && echo wrong sum; exit 1")]);
    project.write("local/settings", "mine");
    init(&project).says("`tests.strict` is off");
}

#[test]
fn a_gate_whose_program_is_missing_is_dropped_with_the_reason() {
    let project = with_ci_scripts(&[("lint.sh", "nosuchlinter ."), ("test.sh", "true")]);
    init(&project)
        .says("dropped: it cannot run")
        .says("nosuchlinter");
    assert_eq!(config(&project)["gates"], json!(["sh test.sh"]));
}

#[test]
fn tests_that_cannot_run_come_with_the_next_move() {
    let project = with_ci_scripts(&[("test.sh", "nosuchrunner"), ("lint.sh", "true")]);
    init(&project).says("install what is missing, delete .loop/config.json");
}

#[test]
fn what_a_gate_does_to_files_never_reaches_the_checkout() {
    let test = "grep -q edited app.txt || exit 1\nrm -r local node_modules/*\n\
                echo x | tee app.txt new.txt\ngit commit -qam Stray; git branch stray";
    let lint = "grep -q edited app.txt && echo tidy > app.txt";
    let project = with_ci_scripts(&[("test.sh", test), ("lint.sh", lint)]);
    project
        .write("app.txt", "edited\n")
        .write("local/settings", "mine")
        .write("node_modules/a/index.js", "code");
    let state = "git for-each-ref; git status --porcelain --ignored -uall -- . ':!.loop'; \
                 cat app.txt local/settings node_modules/a/index.js";
    let before = project.sh(state);
    let printed = init(&project).printed();
    assert_eq!(project.sh(state), before);
    assert_has(&printed, "trying `sh lint.sh`\n  dropped: it passes");
    assert_has(&printed, "it rewrites app.txt");
    assert_eq!(config(&project)["gates"], json!(["sh test.sh"]));
    assert_eq!(project.sh("ls -A \"$TMPDIR\""), "");
}

#[test]
fn ci_steps_that_are_no_checks_are_never_run() {
    let mark = "touch \"$OUT/ran\"\n";
    let project = with_ci_scripts(&[
        ("deploy.sh", mark),
        ("build.sh", mark),
        ("install-test-tools.sh", mark),
        ("check.sh", &format!("{mark}git push")),
        ("test.sh", &format!("{mark}pip install -e .")),
    ]);
    init(&project);
    assert!(!project.out("ran").exists());
    assert_eq!(config(&project)["gates"], json!([]));
}

#[test]
fn a_broken_ci_file_is_named_and_the_others_are_read() {
    let project = with_ci_scripts(&[("test.sh", "true")]);
    project.write(".gitlab-ci.yml", "test:\n  script: [a\n");
    init(&project).says("skipped .gitlab-ci.yml: it is not valid YAML");
    assert_eq!(config(&project)["gates"], json!(["sh test.sh"]));
}

#[test]
fn no_process_of_a_gate_outlives_init() {
    let project = with_ci_scripts(&[("test.sh", "sleep 600 & echo $! >> \"$OUT/pids\"")]);
    init(&project);
    assert!(!project.read(project.out("pids")).lines().any(is_alive));
}

#[test]
fn an_interrupted_init_ends_its_gate_and_writes_nothing() {
    let gate = "echo $$ > \"$OUT/new\"; mv \"$OUT/new\" \"$OUT/pid\"; sleep 600";
    let project = with_ci_scripts(&[("test.sh", gate)]);
    let running = project.spawn(&["init", "--yes"]);
    project.wait_for("pid");
    running.signal(Signal::INT).exits(2).says("cancelled");
    assert!(!is_alive(&project.read(project.out("pid"))));
    assert!(!project.exists(".loop"));
}

#[test]
fn a_second_init_runs_nothing_and_changes_nothing() {
    let project = with_ci_scripts(&[("test.sh", "true")]);
    init(&project);
    project.commit_all();
    assert_lacks(
        &init(&project).says("nothing was changed").printed(),
        "trying",
    );
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn without_a_terminal_or_yes_nothing_is_run() {
    let project = with_ci_scripts(&[("test.sh", "touch \"$OUT/ran\"")]);
    project.run(&["init"]).exits(2).says("sh test.sh");
    assert!(!project.out("ran").exists());
}

#[test]
#[ignore = "needs make; .ci/run installs it"]
fn a_recipe_that_installs_is_kept_without_being_run() {
    let project = with_ci_scripts(&[]);
    let makefile = "test: tools\n\ttrue\ntools:\n\ttouch $$OUT/ran\n\tpip install -e .\n\
                    lint:\n\tnosuchlinter .\n";
    project.write("Makefile", makefile).commit_all();
    init(&project)
        .says("kept `make test` untried: it runs `pip install -e .`")
        .says("dropped: it cannot run: make: nosuchlinter");
    assert!(!project.out("ran").exists());
    assert_eq!(
        config(&project)["tests"],
        json!({"known_failures": "judge"})
    );
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn the_build_files_stand_in_for_a_ci_command_that_cannot_run() {
    let project = with_ci_scripts(&[("test.sh", "python3 -m nosuchrunner")]);
    project
        .write("pytest.ini", "[pytest]\n")
        .write("test_app.py", "def test_sum():\n    assert 1 + 1 == 3\n")
        .commit_all();
    init(&project)
        .says("No module named nosuchrunner")
        .says("red:     python3 -m pytest");
    assert_eq!(config(&project)["gates"], json!(["python3 -m pytest"]));
}
