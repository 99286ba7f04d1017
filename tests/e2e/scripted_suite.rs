//! A project whose tests report through JUnit XML, and need nothing but a shell.

use serde_json::{Value, json};

use crate::harness::TestProject;

/// The gate's command.
pub const GATE: &str = "sh runner/all";

/// Runs each `test_` function in `tests/*.sh`, after loading `app.sh`. A test that returns 77 is
/// skipped. Each run adds the name of its folder to `$OUT/runs`.
const RUNNER: &str = r#"
basename "$PWD" >> "$OUT/runs"
mkdir -p reports
status=0
{
  echo '<testsuite>'
  for file in tests/*.sh; do . "./$file"; done
  for file in tests/*.sh; do
    for name in $(sed -n 's/^\(test_[a-z_]*\)().*/\1/p' "$file"); do
      case " $(cat ignored-tests 2>/dev/null) " in *" $name "*) continue ;; esac
      (. ./app.sh; . "./$file"; type patch_app >/dev/null 2>&1 && patch_app; $name) >/dev/null 2>&1
      case $? in
        0) result= ;;
        77) result='<skipped/>' ;;
        *) result="<failure message='$name went wrong'/>"; status=1 ;;
      esac
      echo "<testcase file='$file' name='$name'>$result</testcase>"
    done
  done
  echo '</testsuite>'
} > reports/junit.xml
exit $status
"#;

pub const APP: &str = "add() { echo $(($1 + $2)); }\nhalf() { echo $(($1 / 2)); }\n";
pub const TESTS: &str = "test_add() {\n  [ \"$(add 2 3)\" = 5 ]\n}\n\
                         test_half() {\n  [ \"$(half 4)\" = 2 ]\n}\n";
/// A worker script that changes no behaviour.
pub const COMMENT: &str = "echo \"# $CALL\" >> app.sh";
pub const BREAK_ADD: &str = "echo 'add() { echo 0; }' >> app.sh";
pub const BREAK_HALF: &str = "echo 'half() { echo 0; }' >> app.sh";

/// Creates a project whose two tests pass. The worker has one attempt, and may change no test.
pub fn green_project(tests_config: Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.sh("rm app.txt tests/app.sh");
    project
        .write("runner/all", RUNNER)
        .write("app.sh", APP)
        .write("tests/calc.sh", TESTS)
        .write(".gitignore", "reports/\n")
        .worker(COMMENT);
    configure(&project, json!([reporting(GATE)]), tests_config);
    project
}

/// Creates the same project, in which `test_half` fails before any work.
pub fn red_project(tests_config: Value) -> TestProject {
    let project = green_project(tests_config);
    project.sh(BREAK_HALF);
    project.commit_all();
    project
}

/// Returns the config of a gate that writes the runner's report.
pub fn reporting(command: &str) -> Value {
    json!({"run": command, "report": "reports/junit.xml"})
}

pub fn configure(project: &TestProject, gates: Value, mut tests_config: Value) {
    let tests = tests_config.as_object_mut().unwrap();
    tests.entry("changes").or_insert("forbid".into());
    project.commit_config(json!({"gates": gates, "tests": tests_config, "maxRetries": 0}));
}

/// Returns the folders in which the runner has run since this was last called.
pub fn take_runs(project: &TestProject) -> Vec<String> {
    let runs = project.sh("touch $OUT/runs; cat $OUT/runs; rm $OUT/runs");
    runs.lines().map(str::to_owned).collect()
}
