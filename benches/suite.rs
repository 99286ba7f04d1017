//! The benchmark of what a very large test suite costs the engine.

use serde_json::{Value, json};

use crate::harness::{APPROVE, BINARY, BenchProject, side_by_side};
use crate::scale::time_and_peak_memory;

const TESTS: usize = 100_000;
const TESTS_IN_MODULE: usize = 100;

fn for_each_test(line: impl Fn(&str, &str) -> String) -> String {
    let test = |number| {
        let module = format!("module_{}", number / TESTS_IN_MODULE);
        line(&module, &format!("accepts_the_input_number_{number}"))
    };
    (0..TESTS).map(test).collect()
}

fn junit_report() -> String {
    let cases = for_each_test(|module, name| {
        format!("<testcase classname=\"tests.{module}\" name=\"{name}\" time=\"0.001\"/>\n")
    });
    format!("<testsuite name=\"all\" tests=\"{TESTS}\">\n{cases}</testsuite>\n")
}

fn cargo_output() -> String {
    let lines = for_each_test(|module, name| format!("test {module}::tests::{name} ... ok\n"));
    format!(
        "     Running unittests src/lib.rs (target/debug/deps/app-0123456789abcdef)\n\n\
         running {TESTS} tests\n{lines}\n\
         test result: ok. {TESTS} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n"
    )
}

/// Makes a project whose gate only copies a prepared text, so that all the time is the engine's.
fn project_with(gate: &Value, results: fn() -> String) -> BenchProject {
    let project = BenchProject::new();
    let agents = json!({"worker": "cmd:echo $LOOPCRAFT_RUN > app.txt", "judge": APPROVE});
    let config = json!({"gates": [gate], "agents": agents});
    project
        .write("../results", &results())
        .write(".gitignore", "report.xml\n")
        .write(".loop/config.json", &config.to_string())
        .write(".loop/.gitignore", "journal/\nstate/\n")
        .commit();
    project
}

/// Times a whole task whose gate reports every test, beside one whose gate reports none.
pub fn large_suite() {
    let task = [BINARY, "run", "task", "Change it"];
    let plain = project_with(&json!("true"), String::new);
    let junit_gate = json!({"run": "cp ../results report.xml", "report": "report.xml"});
    let projects = [
        ("JUnit XML", project_with(&junit_gate, junit_report)),
        (
            "cargo's lines",
            project_with(&json!("cat ../results"), cargo_output),
        ),
    ];
    for (source, project) in projects {
        let (first, first_memory) = time_and_peak_memory(&mut project.command(&task));
        let mut memory = first_memory;
        let measure = || {
            let (time, peak) = time_and_peak_memory(&mut project.command(&task));
            memory = memory.max(peak);
            time
        };
        let (later, baseline) = side_by_side(5, measure, || plain.run(&task));
        // The figures mean nothing unless the engine has seen the tests.
        project.sh(&format!(
            "grep -q '{TESTS} passed' .git/loopcraft/runs/*/journal.jsonl"
        ));
        println!(
            "a task with {TESTS} tests from {source}: {first:.0} ms at first, then {later:.0} ms, \
             peak {memory:.1} MB; with no tests: {baseline:.0} ms"
        );
    }
}
