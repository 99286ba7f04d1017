//! The results of node:test, jest and vitest, and runners in watch mode.
//!
//! Most scenarios run twice: on Node 20 with jest 29 and vitest 3, and on Node 24 with jest 30 and
//! vitest 5.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks};

const NODE_VERSIONS: [&str; 2] = ["20", NEWER_NODE];
const NEWER_NODE: &str = "24";
const NODE_TEST: &str = "node --test";
const JEST: &str = "jest";
const VITEST: &str = "vitest run --globals";
const RUNNERS: [&str; 3] = [NODE_TEST, JEST, VITEST];
const ONE_FAILURE: &str = "test('good', () => {});\ntest('bad', () => assert.equal(1, 2));\n";

/// Runs the gates, and saves what they found.
const REPORTING_WORKFLOW: &str = r#"
states:
  - { name: gates, use: gates, on: { fail: save } }
  - name: save
    run: printf %s "$DATA" > "$OUT/data"; printf %s "$OUTPUT" > "$OUT/output"
    env: { DATA: "{{ states.gates.data | tojson }}", OUTPUT: "{{ states.gates.output }}" }
"#;
/// Commits a change if the gates allow it.
const COMMITTING_WORKFLOW: &str = r"
states:
  - { name: base, use: gates.baseline }
  - { name: work, agent: Go }
  - { name: gates, use: gates }
  - { name: commit, commit: Work, requires: gates }
";

/// A project with one version of Node and its runners on PATH.
struct NodeProject {
    project: TestProject,
    /// The command that `npm test` runs.
    runner: &'static str,
}

impl NodeProject {
    fn new(version: &str, runner: &'static str) -> Self {
        let prefix = std::env::var_os("LOOPCRAFT_TEST_NODE")
            .expect("set LOOPCRAFT_TEST_NODE to the folder of Node versions, as .ci/run does");
        let prefix = PathBuf::from(prefix).join(version);
        let mut project = TestProject::with_failing_gate();
        for name in ["node", "npm", "npx"] {
            symlink(prefix.join("bin").join(name), project.bin().join(name)).unwrap();
        }
        for program in prefix.join("node_modules/.bin").read_dir().unwrap() {
            let program = program.unwrap();
            symlink(program.path(), project.bin().join(program.file_name())).unwrap();
        }
        let quiet = ("npm_config_update_notifier".into(), "false".into());
        project.env.push(quiet);
        let manifest = json!({"name": "sample", "scripts": {"test": runner}});
        project
            .write("package.json", &manifest.to_string())
            .write(".gitignore", "node_modules\ncoverage\n");
        Self { project, runner }
    }

    /// Returns a project for each version of Node and each of these runners.
    fn each(runners: &[&'static str]) -> impl Iterator<Item = Self> {
        NODE_VERSIONS.into_iter().flat_map(move |version| {
            runners.iter().map(move |runner| {
                println!("{runner} on Node {version}");
                Self::new(version, runner)
            })
        })
    }

    /// Writes a test file, with a first line that defines `test`, `describe` and `assert`.
    fn test_file(&self, path: &str, body: &str) -> &Self {
        let mut imports = String::from("const assert = require('node:assert');");
        if self.runner == NODE_TEST {
            imports.push_str(" const { test, describe } = require('node:test');");
        }
        self.project.write(path, &format!("{imports}\n{body}"));
        self
    }

    fn run_gate(&self, gate: &str) -> CommandOutput {
        // A watcher that goes unnoticed then fails the test, and does not hang it.
        let config = json!({"gates": [gate], "timeouts": {"step": "2m"}});
        self.project.commit_config(config);
        self.project.run_workflow(REPORTING_WORKFLOW, &[])
    }

    /// Returns the data of the `gates` action.
    fn observe(&self, gate: &str) -> Value {
        self.run_gate(gate).exits(0);
        serde_json::from_str(&self.project.read(self.project.out("data"))).unwrap()
    }

    /// Runs in a worktree whose `node_modules` is a link to the user's. A test loads a package from
    /// there, which has this source.
    fn run_with_linked_package(&self, source: &str) -> CommandOutput {
        self.test_file("a.test.js", "test('loads', () => { require('sum'); });");
        let setup = "ln -s \"$LOOPCRAFT_CHECKOUT/node_modules\" .";
        self.project
            .write("lib.js", "exports.one = 1;\n")
            .write("node_modules/sum/index.js", source)
            .commit_config(json!({"gates": [self.runner], "worktree": {"setup": setup}}))
            .run_workflow(COMMITTING_WORKFLOW, &["--isolated"])
    }

    /// Returns whether a change lands, if the tests that failed on the base may go on failing.
    fn lands_with_known_failures(&self, gate: &str) -> bool {
        let config = json!({"gates": [gate], "tests": {"known_failures": "allow"}});
        self.project.commit_config(config);
        let run = self.project.run_workflow(COMMITTING_WORKFLOW, &[]);
        println!("{}", run.printed());
        assert_eq!(self.project.prompts("worker").len(), 1);
        self.project.commit_count() == 1
    }
}

fn summary(data: &Value) -> &str {
    data["summary"].as_str().unwrap()
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn each_test_is_named_by_its_file_and_groups_with_its_failure() {
    for node in NodeProject::each(&RUNNERS) {
        node.test_file(
            "my tests/calc.test.js",
            "describe('outer', () => describe('inner', () => {
               test('twice', () => {});
               test('twice', () => assert.strictEqual(2 + 3, 6, 'wrong sum'));
               test.skip('later', () => {});
               test.todo('some day');
             }));",
        );
        node.test_file("load.test.js", "require('./missing');");
        let data = node.observe("npm test > \"$OUT/log\" 2>&1");
        let failed = "my tests/calc.test.js::outer > inner > twice #2";
        assert_eq!(data["failing"], json!(["load.test.js", failed]));
        assert_has(summary(&data), "2 skipped");
        assert_eq!(data["passed"], 1);
        let output = node.project.read(node.project.out("output"));
        for part in ["wrong sum", "my tests/calc.test.js:4", "./missing"] {
            assert_has(&output, part);
        }
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn two_runs_in_subfolders_are_both_named_from_the_root() {
    for node in NodeProject::each(&RUNNERS) {
        for folder in ["one", "two"] {
            let manifest = node.project.read("package.json");
            node.project
                .write(format!("{folder}/package.json"), &manifest);
            node.test_file(&format!("{folder}/a.test.js"), ONE_FAILURE);
        }
        let makefile = "test:\n\t-cd one && npm test\n\tcd two && npm test\n";
        node.project.write("Makefile", makefile);
        let failing = json!(["one/a.test.js::bad", "two/a.test.js::bad"]);
        assert_eq!(node.observe("make test")["failing"], failing);
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_runner_that_a_test_starts_fails_as_usual_and_adds_no_result() {
    for node in NodeProject::each(&RUNNERS) {
        let inner = "require('node:test')('inner', () => { throw new Error(); });";
        node.project.write("inner.js", inner);
        let outer = "test('outer', () => {
            const { PATH, NODE_OPTIONS } = process.env;
            const options = { env: { PATH, NODE_OPTIONS } };
            const ran = require('child_process').spawnSync('node', ['--test', 'inner.js'], options);
            assert.equal(ran.status, 1);
        });";
        node.test_file("a.test.js", &format!("{ONE_FAILURE}{outer}"));
        assert!(node.lands_with_known_failures(node.runner));
        let message = node.project.last_commit_message();
        assert_has(&message, "a.test.js::bad");
        assert_lacks(&message, "inner");
        assert_lacks(&message, "outer");
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_run_with_no_test_is_seen() {
    for node in NodeProject::each(&RUNNERS) {
        let data = node.observe(node.runner);
        assert_eq!(data["passed"], 0);
        assert_lacks(summary(&data), "could be seen");
    }
}

#[test]
#[ignore = "needs Node; .ci/run installs it"]
fn a_node_program_that_is_no_runner_is_not_seen() {
    let node = NodeProject::new(NEWER_NODE, "node -e 0");
    assert_has(summary(&node.observe("npm test")), "could be seen");
}

#[test]
#[ignore = "needs Node; .ci/run installs it"]
fn a_file_that_declares_no_test_is_no_passing_test() {
    for node in NodeProject::each(&[NODE_TEST]) {
        node.test_file("a.test.js", "test('good', () => {});");
        node.test_file("empty.test.js", "");
        assert_eq!(node.observe(NODE_TEST)["passed"], 1);
    }
}

#[test]
#[ignore = "needs Node and jest; .ci/run installs them"]
fn a_file_that_exits_0_half_way_is_broken() {
    for node in NodeProject::each(&[NODE_TEST, JEST]) {
        let tests = "test('exits', () => process.exit(0));\ntest('unreached', () => {});";
        node.test_file("a.test.js", tests);
        let data = node.observe(node.runner);
        assert_has(summary(&data), "could not be run");
        assert_eq!(data["passed"], 0);
    }
}

#[test]
#[ignore = "needs Node and tsx; .ci/run installs them"]
fn node_test_is_seen_however_it_is_started() {
    for gate in [
        "node a.test.js",
        "tsx --test a.test.js",
        "node --test --test-isolation=none",
        "node --test --test-reporter=dot",
        "NODE_OPTIONS=--no-warnings node --test",
    ] {
        let node = NodeProject::new(NEWER_NODE, NODE_TEST);
        let data = node.test_file("a.test.js", ONE_FAILURE).observe(gate);
        assert_eq!(data["failing"], json!(["a.test.js::bad"]), "{gate}");
        assert_eq!(data["passed"], 1, "{gate}");
    }
}

#[test]
#[ignore = "needs Node; .ci/run installs it"]
fn the_observer_does_not_lower_the_coverage() {
    let node = NodeProject::new(NEWER_NODE, NODE_TEST);
    node.test_file("a.test.js", "test('good', () => require('./lib.js'));");
    node.project.write("lib.js", "exports.one = 1;\n");
    let data = node.observe("node --test --experimental-test-coverage --test-coverage-lines=100");
    assert_eq!((&data["failed"], &data["passed"]), (&json!(""), &json!(1)));
}

#[test]
#[ignore = "needs Node and jest; .ci/run installs them"]
fn jest_still_writes_the_users_own_report() {
    for node in NodeProject::each(&["jest --json --outputFile=\"$OUT/own.json\""]) {
        let data = node.test_file("a.test.js", ONE_FAILURE).observe("npm test");
        assert_eq!(data["failing"], json!(["a.test.js::bad"]));
        let own = node.project.read(node.project.out("own.json"));
        assert_has(&own, "\"numFailedTests\":1");
    }
}

#[test]
#[ignore = "needs Node and vitest; .ci/run installs them"]
fn vitest_still_uses_the_reporters_of_its_config() {
    for node in NodeProject::each(&[VITEST]) {
        let config = "const outputFile = `${process.env.OUT}/own.xml`;
            export default { test: { reporters: [['junit', { outputFile }]] } };";
        node.project.write("vitest.config.mjs", config);
        let data = node.test_file("a.test.js", ONE_FAILURE).observe(VITEST);
        assert_eq!(data["failing"], json!(["a.test.js::bad"]));
        assert_has(&node.project.read(node.project.out("own.xml")), "<failure");
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn the_last_try_of_a_retried_test_counts() {
    for node in NodeProject::each(&[JEST, "vitest run --globals --retry=1"]) {
        let tests = "if (typeof jest !== 'undefined') jest.retryTimes(1);
            let tries = 0;
            test('second time', () => assert.equal(++tries, 2));";
        let data = node.test_file("a.test.js", tests).observe(node.runner);
        assert_eq!((&data["failing"], &data["passed"]), (&json!([]), &json!(1)));
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn known_failures_are_all_found_in_spite_of_bail() {
    let runners = [
        "jest --bail -i",
        "vitest run --globals --bail=1 --no-file-parallelism",
    ];
    for node in NodeProject::each(&runners) {
        node.test_file("a.test.js", ONE_FAILURE);
        node.test_file("b.test.js", ONE_FAILURE);
        assert!(node.lands_with_known_failures(node.runner));
        let message = node.project.last_commit_message();
        assert_has(&message, "a.test.js::bad");
        assert_has(&message, "b.test.js::bad");
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_known_failure_does_not_hide_too_little_coverage() {
    let options = [
        (
            JEST,
            r#"--coverage --coverageThreshold='{"global": {"lines": MIN}}'"#,
        ),
        (
            NODE_TEST,
            "--experimental-test-coverage --test-coverage-lines=MIN",
        ),
        (
            VITEST,
            "--coverage --coverage.include=lib.js --coverage.thresholds.lines=MIN",
        ),
    ];
    for (runner, options) in options {
        for (minimum, lands) in [("0", true), ("100", false)] {
            let node = NodeProject::new(NEWER_NODE, runner);
            node.project
                .write("lib.js", "exports.unused = () => {\n  return 1;\n};\n");
            node.test_file("a.test.js", &format!("require('./lib.js');\n{ONE_FAILURE}"));
            let gate = format!("{runner} {}", options.replace("MIN", minimum));
            assert_eq!(node.lands_with_known_failures(&gate), lands, "{gate}");
        }
    }
}

#[test]
#[ignore = "needs Node and vitest; .ci/run installs them"]
fn a_known_failure_does_not_hide_an_unhandled_error() {
    for node in NodeProject::each(&[NODE_TEST, VITEST]) {
        let late = "test('leaks', () => { setTimeout(() => { throw new Error('late'); }, 1); });
            test('waits', () => new Promise((resolve) => setTimeout(resolve, 100)));";
        node.test_file("a.test.js", &format!("{ONE_FAILURE}{late}"));
        assert!(!node.lands_with_known_failures(node.runner));
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_run_that_is_cut_short_is_never_excused() {
    for node in NodeProject::each(&RUNNERS) {
        node.test_file("a.test.js", ONE_FAILURE);
        node.test_file(
            "b.test.js",
            "test('dies', () => process.kill(process.pid, 'SIGKILL'));",
        );
        assert!(!node.lands_with_known_failures(node.runner));
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_source_that_is_loaded_from_the_users_checkout_pauses_the_run() {
    for node in NodeProject::each(&RUNNERS) {
        let run = node.run_with_linked_package("require('../../lib.js');");
        run.says("reads another checkout").says("lib.js");
        assert!(node.project.prompts("worker").is_empty());
    }
}

#[test]
#[ignore = "needs Node, jest and vitest; .ci/run installs them"]
fn a_link_to_the_users_own_node_modules_is_fine() {
    for node in NodeProject::each(&RUNNERS) {
        node.run_with_linked_package("exports.two = 2;").exits(0);
    }
}

#[test]
#[ignore = "needs Node and several watchers; .ci/run installs them"]
fn a_gate_in_watch_mode_is_ended_and_named() {
    let watchers = [
        (
            "node --test --watch",
            "node --test was started with --watch",
        ),
        (
            "jest --watch > \"$OUT/log\" 2>&1",
            "jest was started with --watch",
        ),
        ("npm test -- --watchAll", "jest was started with --watchAll"),
        ("vitest --watch", "vitest was started in watch mode"),
        ("mocha --watch quiet.js", "mocha was started with --watch"),
        ("karma start", "karma was started without singleRun"),
        (
            "tsc --watch --noEmit --noLib quiet.ts",
            "Watching for file changes",
        ),
        ("nodemon quiet.js", "waiting for changes before restart"),
        ("node --watch quiet.js", "Completed running"),
    ];
    for (gate, cause) in watchers {
        let node = NodeProject::new(NEWER_NODE, JEST);
        node.project.write("quiet.js", "").write("quiet.ts", "");
        node.run_gate(gate).says("is in watch mode").says(cause);
    }
}

#[test]
fn a_gate_that_only_prints_a_watchers_words_is_not_stopped() {
    let project = TestProject::with_failing_gate();
    let gate = "echo '[nodemon] clean exit - waiting for changes before restart'; sleep 0.2";
    project.commit_config(json!({"gates": [gate]}));
    project.run_workflow(COMMITTING_WORKFLOW, &[]).exits(0);
}

#[test]
fn a_program_that_says_that_it_waits_for_changes_is_ended() {
    let project = TestProject::with_failing_gate();
    let watcher = "echo '[Finished running. Exit status: 0]'; sleep 100";
    project
        .write_executable(&project.bin().join("cargo-watch"), watcher)
        .commit_config(json!({"gates": ["cargo-watch"]}));
    let run = project.run_workflow(COMMITTING_WORKFLOW, &[]);
    run.says("is in watch mode").says("Finished running");
}
