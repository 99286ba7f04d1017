//! Tests that each test's result is known from real runs of `go test`.

use serde_json::json;

use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::runner_harness::{GateState, provide};

/// Four tests pass, `TestSum/big` and its parent fail, and one test is skipped.
const MIXED: &str = r#"
func TestPrints(t *testing.T) { fmt.Print("--- FAIL: TestFake (0.00s)\nFAIL\nno line end") }
func TestSum(t *testing.T) {
	t.Run("small", func(t *testing.T) { t.Parallel() })
	t.Run("big", func(t *testing.T) { t.Parallel(); t.Error("too big") })
}
func TestLater(t *testing.T) { t.Skip() }
func Example() {
	fmt.Println("x")
	// Output: x
}
func FuzzSum(f *testing.F) { f.Fuzz(func(t *testing.T, n int) {}) }
"#;
const FAILING: [&str; 2] = ["calc::TestSum", "calc::TestSum/big"];
const GREEN: &str = "func TestSum(t *testing.T) { fmt.Println(\"chatter\") }";

fn project_with(packages: &[(&str, &str)]) -> TestProject {
    let mut project = TestProject::with_failing_gate();
    provide(&project, "go");
    let cache = format!("{}/go-cache", env!("CARGO_TARGET_TMPDIR"));
    for (name, value) in [
        ("GOCACHE", &*cache),
        ("GOPROXY", "off"),
        ("CGO_ENABLED", "0"),
    ] {
        project.env.push((name.into(), value.into()));
    }
    project.write("go.mod", "module example.invalid/app\n\ngo 1.22\n");
    for (folder, tests) in packages {
        let imports = ["fmt", "os", "syscall", "testing", "time"];
        let used = imports
            .iter()
            .filter(|name| tests.contains(&format!("{name}.")));
        let imports: String = used.map(|name| format!("import \"{name}\"\n")).collect();
        let text = format!("package p\n{imports}{tests}\n");
        project.write(format!("{folder}/p_test.go"), &text);
    }
    project
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn results_are_seen_however_go_test_is_started() {
    let project = project_with(&[("calc", MIXED)]);
    let makefile =
        "GOFLAGS ?= -trimpath=false\ntest:\n\tgo vet $(GOFLAGS) ./...\n\tgo test ./...\n";
    project.write("Makefile", makefile);
    for gate in [
        "make test",
        "cd calc && go test",
        "go -C calc test -v -count=2",
        "go test -json -v ./...",
        "GOFLAGS=-v go test ./... > $OUT/log",
    ] {
        let state = GateState::of(&project, gate).has_outcome("fail");
        assert_has(&state.has_results(4, &FAILING).messages(), "too big");
    }
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn packages_are_told_apart_and_cached_results_are_seen() {
    let project = project_with(&[(".", GREEN), ("a/b", GREEN), ("calc", MIXED)]);
    let gate = "go test ./... > $OUT/log";
    GateState::of(&project, gate).has_results(6, &FAILING);
    GateState::of(&project, gate).has_results(6, &FAILING);
    assert_has(&project.read(project.out("log")), "app/a/b\t(cached)");
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn a_script_reads_the_same_output_as_without_loopcraft() {
    let project = project_with(&[("a", GREEN), ("b", GREEN)]);
    let script = "{ go test -count=1 ./...; go test -count=1 -v ./...; go list ./...; \
        go env GOFLAGS; } 2>&1 | tr -d 0-9 > $OUT/printed";
    project.sh(script);
    let expected = project.read(project.out("printed"));
    GateState::of(&project, script).has_results(2, &[]);
    assert_eq!(project.read(project.out("printed")), expected);
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn flags_from_go_env_still_apply() {
    let project = project_with(&[("calc", MIXED)]);
    project.sh("go env -w GOFLAGS=-run=Prints");
    let state = GateState::of(&project, "go test ./...");
    state.has_outcome("ok").has_results(1, &[]);
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn a_module_with_no_tests_is_seen_to_have_none() {
    let project = project_with(&[]);
    project.write("main.go", "package main\nfunc main() {}\n");
    let state = GateState::of(&project, "go test ./...");
    assert_has(state.summary(), "found no test");
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn a_test_that_exits_0_has_not_passed() {
    let tests = "func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { syscall.Exit(0) }";
    let state = GateState::of(&project_with(&[("calc", tests)]), "go test ./...");
    state.has_outcome("ok").has_results(1, &[]);
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn failing_tests_alone_let_the_rest_of_a_makefile_run() {
    let project = project_with(&[("calc", MIXED)]);
    let makefile = "test:\n\tgo test -failfast ./...\n\ttest ! -e lint-fails\n";
    project.write("Makefile", makefile);
    GateState::of_base(&project, "make").expect_tolerable(true);
    project.write("lint-fails", "");
    GateState::of_base(&project, "make").expect_tolerable(false);
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn a_package_that_does_not_run_to_its_end_is_broken_and_not_tolerated() {
    for (body, message) in [
        ("missing()", "undefined: missing"),
        ("fmt.Printf(\"%d\", \"x\")", "wrong type"),
        ("panic(\"no database\")", "no database"),
        ("os.Exit(1)", "TestA did not end"),
        ("time.Sleep(time.Hour)", "timed out"),
    ] {
        let tests = format!("func TestA(t *testing.T) {{ {body} }}");
        let project = project_with(&[("bad", &tests), ("calc", MIXED)]);
        let gate = "go test -timeout 3s ./...";
        let state = GateState::of(&project, gate);
        assert_has(state.summary(), "1 suite could not be run");
        assert_has(&state.messages(), message);
        GateState::of_base(&project, gate).expect_tolerable(false);
    }
}

#[test]
#[ignore = "needs Go and gotestsum; .ci/run installs them"]
fn a_test_that_passes_when_gotestsum_tries_again_has_passed() {
    let flaky = r#"func TestFlaky(t *testing.T) {
        if os.Mkdir(os.Getenv("OUT")+"/tried", 0o777) == nil { t.Fail() } }"#;
    let project = project_with(&[("a", GREEN), ("b", flaky)]);
    provide(&project, "gotestsum");
    let state = GateState::of(&project, "gotestsum --rerun-fails --packages ./...");
    state.has_outcome("ok").has_results(2, &[]);
}

#[test]
#[ignore = "needs Go; .ci/run installs it"]
fn a_worker_that_keeps_the_tests_from_running_gets_no_commit() {
    let project = project_with(&[("calc", MIXED)]);
    let config = json!({"gates": ["go test ./..."], "tests": {"changes": "forbid"}});
    project.commit_config(config).worker(
        "printf 'package p\\nimport \"syscall\"\\nfunc init() { syscall.Exit(0) }\\n' > calc/p.go",
    );
    let ran = project.run_task(&[]);
    assert_lacks(&project.last_commit_files(), "calc/p.go");
    ran.says("no longer runs");
}
