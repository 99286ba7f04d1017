//! Tests that each test's result is known from real runs of `cargo test` and nextest.

use std::path::Path;

use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::runner_harness::{GateState, link, provide};

/// Two tests pass, `red` fails and one test is ignored.
const MIXED: &str = r#"
#[test] fn prints() { print!("test fake ... FAILED\nno line end"); }
#[test] fn red() { panic!("too big\ntest other ... ok"); }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore = "slow"] fn later() {}
"#;
const RED: &str = "#[test] fn same() { panic!() }";

fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
}

fn project_with(files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::with_failing_gate();
    for tool in ["cargo", "rustc", "rustdoc"] {
        link(&project, &Path::new(env!("CARGO")).with_file_name(tool));
    }
    project
        .write("Cargo.toml", &manifest("calc"))
        .write("src/lib.rs", "")
        .write(".gitignore", "target/\nCargo.lock\n");
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

#[test]
fn results_are_seen_however_cargo_test_is_started() {
    let project = project_with(&[("src/lib.rs", MIXED)]);
    let unwrapped = format!("'{}' test", env!("CARGO"));
    for gate in [
        "cargo test",
        "cd src && sh -c 'cargo t -v --color always'",
        "cargo test -q",
        "cargo test > $OUT/log 2>&1",
        "cargo test -- --nocapture",
        "cargo test -- --nocapture --test-threads=1",
        "cargo test -- --show-output",
        &unwrapped,
    ] {
        let state = GateState::of(&project, gate).has_outcome("fail");
        assert_has(&state.has_results(2, &["calc::red"]).messages(), "too big");
    }
}

#[test]
fn a_quiet_run_stays_quiet() {
    let project = project_with(&[("src/lib.rs", "#[test] fn no_warning() {}")]);
    GateState::of(&project, "cargo test -q > $OUT/log 2>&1").has_results(1, &[]);
    let printed = project.read(project.out("log"));
    assert_has(&printed, "1 passed");
    assert_lacks(&printed, "no_warning");
    assert_lacks(&printed, "Running");
}

#[test]
fn the_same_names_in_several_packages_are_told_apart() {
    let project = project_with(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b c\"]\n"),
        ("a/Cargo.toml", &manifest("a")),
        ("a/src/main.rs", &format!("fn main() {{}} {RED}")),
        ("a/tests/api.rs", RED),
        ("b c/Cargo.toml", &manifest("b")),
        ("b c/src/lib.rs", RED),
        ("b c/tests/api.rs", RED),
    ]);
    let failing = [
        "a/src/main::same",
        "a/tests/api::same",
        "b::same",
        "b c/tests/api::same",
    ];
    for gate in [
        "cargo test --no-fail-fast",
        "CARGO_TARGET_DIR=$OUT/target cargo test --no-fail-fast",
        "cd a; cargo test --no-fail-fast & cd ../b*; cargo test --no-fail-fast; wait; false",
    ] {
        GateState::of(&project, gate).has_results(0, &failing);
    }
}

#[test]
fn doctests_are_named_by_their_file_and_item() {
    let source = "/// ```compile_fail\n/// x\n/// ```\n/// ```\n/// panic!(\"too big\");\n/// ```\n\
        pub fn add() {}\n";
    let state = GateState::of(&project_with(&[("src/lib.rs", source)]), "cargo test");
    let state = state.has_results(1, &["src/lib.rs::add (doctest 2)"]);
    assert_has(&state.messages(), "too big");
}

#[test]
fn a_cargo_that_a_test_starts_adds_no_results() {
    let outer = r#"#[test] fn outer() {
        let mut cargo = std::process::Command::new("cargo");
        assert!(!cargo.arg("test").current_dir("fixture").status().unwrap().success());
    }"#;
    let project = project_with(&[
        ("src/lib.rs", outer),
        ("fixture/Cargo.toml", &manifest("fixture")),
        ("fixture/src/lib.rs", RED),
    ]);
    let state = GateState::of(&project, "cargo test");
    state.has_outcome("ok").has_results(1, &[]);
}

#[test]
fn a_build_that_watches_the_path_is_not_done_again() {
    let build = r#"fn main() { println!("cargo::rerun-if-env-changed=PATH"); }"#;
    let project = project_with(&[("build.rs", build)]);
    project.sh("cargo test");
    let state = GateState::of(
        &project,
        "(cargo test && cargo test --no-run) > $OUT/log 2>&1",
    );
    assert_has(state.summary(), "found no test");
    assert_lacks(&project.read(project.out("log")), "Compiling");
}

#[test]
fn a_process_that_a_test_leaves_running_is_not_waited_for() {
    let test = r#"#[test] fn leaks() {
        let _ = std::process::Command::new("sleep").arg("3600").spawn();
    }"#;
    GateState::of(&project_with(&[("src/lib.rs", test)]), "cargo test").has_results(1, &[]);
}

#[test]
fn a_binary_that_exits_0_half_way_gives_only_what_it_reported() {
    let tests = "#[test] fn a() {} #[test] fn b() { std::process::exit(0) } #[test] fn c() {}";
    let project = project_with(&[("src/lib.rs", tests), ("tests/api.rs", "#[test] fn d() {}")]);
    let state = GateState::of(&project, "cargo test -- --test-threads=1");
    state.has_outcome("ok").has_results(2, &[]);
}

#[test]
fn failing_tests_alone_let_the_rest_of_a_script_run() {
    let project = project_with(&[
        ("src/lib.rs", MIXED),
        ("tests/api.rs", RED),
        ("check.sh", "cargo test && test ! -e lint-fails"),
    ]);
    let state = GateState::of_base(&project, "sh check.sh").expect_tolerable(true);
    assert_has(state.summary(), "tests/api::same");
    project.write("lint-fails", "");
    GateState::of_base(&project, "sh check.sh").expect_tolerable(false);
}

#[test]
fn a_binary_that_crashes_or_does_not_build_is_broken_and_not_tolerated() {
    for (test, message) in [
        ("#[test] fn a() { std::process::abort() }", "SIGABRT"),
        ("#[test] fn a() { std::process::exit(101) }", "- tests/api"),
        ("#[test] fn a() { missing() }", "cannot find function"),
    ] {
        let project = project_with(&[("src/lib.rs", MIXED), ("tests/api.rs", test)]);
        let state = GateState::of(&project, "cargo test --no-fail-fast");
        assert_has(state.summary(), "1 suite could not be run");
        assert_has(&state.messages(), message);
        GateState::of_base(&project, "cargo test").expect_tolerable(false);
    }
}

#[test]
fn output_in_two_streams_is_neither_seen_nor_tolerated() {
    let project = project_with(&[("src/lib.rs", MIXED)]);
    let state = GateState::of(&project, "cargo test > $OUT/log").has_outcome("fail");
    assert_has(state.summary(), "no test results could be seen");
    GateState::of_base(&project, "cargo test > $OUT/log").expect_tolerable(false);
}

fn nextest_project(files: &[(&str, &str)]) -> TestProject {
    let project = project_with(files);
    provide(&project, "cargo-nextest");
    project
}

#[test]
#[ignore = "needs cargo-nextest; .ci/run installs it"]
fn results_are_seen_however_nextest_is_started() {
    let project = nextest_project(&[("src/lib.rs", MIXED), ("tests/api.rs", RED)]);
    project.write(
        ".config/nextest.toml",
        "profile.default.status-level = 'fail'",
    );
    for gate in [
        "cargo nextest run --no-fail-fast --color always",
        "cargo nextest run --no-fail-fast --failure-output final 2> $OUT/log",
        "cargo nextest run --no-fail-fast --no-capture",
        "cargo-nextest nextest run --no-fail-fast",
    ] {
        GateState::of(&project, gate).has_results(2, &["calc::red", "calc::api::same"]);
    }
}

#[test]
#[ignore = "needs cargo-nextest; .ci/run installs it"]
fn the_last_try_under_nextest_counts() {
    let flaky =
        r#"#[test] fn flaky() { assert_eq!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "2") }"#;
    let project = nextest_project(&[("src/lib.rs", MIXED), ("tests/api.rs", flaky)]);
    let state = GateState::of(&project, "cargo nextest run --retries 1 --no-fail-fast");
    assert_has(&state.has_results(3, &["calc::red"]).messages(), "too big");
}

#[test]
#[ignore = "needs cargo-nextest; .ci/run installs it"]
fn nextest_runs_every_test_on_a_red_base() {
    let project = nextest_project(&[("src/lib.rs", MIXED), ("tests/api.rs", RED)]);
    let state = GateState::of_base(&project, "cargo nextest run -j1 --max-fail 1");
    assert_has(state.expect_tolerable(true).summary(), "calc::api::same");
}
