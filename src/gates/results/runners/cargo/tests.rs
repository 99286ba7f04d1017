use std::path::Path;

use super::output::CargoOutput;
use crate::gates::results::model::TestId;

const HEADER: &str = "     Running tests/api.rs (target/debug/deps/api-0123456789abcdef)";

fn read(lines: &[&str]) -> CargoOutput {
    let mut output = CargoOutput::of_gate(Path::new("/no/such/project"));
    for line in lines.join("\n").lines() {
        output.read_line(line.trim_end());
    }
    output
}

fn results(lines: &[&str]) -> Option<String> {
    let results = read(lines).finish()?;
    let described = results
        .iter()
        .map(|(id, result)| format!("{id} {:?}", result.status));
    Some(described.collect::<Vec<_>>().join(", "))
}

fn totals(passed: usize, failed: usize, ignored: usize) -> String {
    format!("\ntest result: ok. {passed} passed; {failed} failed; {ignored} ignored; 0 measured;")
}

#[test]
fn text_between_a_name_and_its_status_changes_nothing() {
    let found = results(&[
        HEADER,
        "running 3 tests",
        "a test printed thistest a ... ok",
        "test b - should panic ... ok, says a child",
        "FAILEDtest c ... ",
        "ignored, as test d ... is",
        "\nfailures:\n\nfailures:\n    b",
        &totals(1, 1, 1),
    ]);
    let expected = "tests/api::a Passed, tests/api::b Failed, tests/api::c Skipped";
    assert_eq!(found.unwrap(), expected);
}

#[test]
fn a_run_in_captured_output_is_only_a_message() {
    let nested = format!(
        "{HEADER}\nrunning 1 test\ntest inner ... FAILED\n\nfailures:\n    inner{}\n\
         error: test failed, to rerun pass `--lib`",
        totals(0, 1, 0)
    );
    let mut output = read(&[
        HEADER,
        "running 1 test\ntest outer ... FAILED\n\nfailures:\n\n---- outer stdout ----\nwhy",
        &nested,
        "\nfailures:\n    outer",
        &totals(0, 1, 0),
        "error: test failed, to rerun pass `--test api`",
    ]);
    let results = output.finish().unwrap();
    let outer = TestId {
        suite: "tests/api",
        name: "outer",
    };
    assert_eq!(
        results.iter().map(|(id, _)| id).collect::<Vec<_>>(),
        [outer]
    );
    assert!(results.message(outer).unwrap().starts_with("why"));
    assert!(!output.has_other_problem());
}

#[test]
fn names_that_disagree_with_the_totals_are_not_seen() {
    let all = totals(2, 0, 0);
    let surplus = "test a ... ok\ntest b ... ok\ntest c ... ok";
    assert_eq!(results(&[HEADER, "running 2 tests", surplus, &all]), None);
    let whole = [HEADER, "running 1 test\ntest a ... ok", &totals(1, 0, 0)].join("\n");
    assert_eq!(results(&[&whole, "running 2 tests\n..", &all]), None);
}

#[test]
fn no_tests_are_seen_but_another_program_is_not() {
    let none = results(&[HEADER, "running 0 tests", &totals(0, 0, 0)]);
    assert_eq!(none.unwrap(), "");
    assert_eq!(results(&["running 3 tests", "all fine"]), None);
}

#[test]
fn a_binary_that_ends_early_is_broken_only_if_cargo_says_so() {
    let start = format!("{HEADER}\nrunning 3 tests\ntest a ... ok\ntest b ... ");
    let next = format!("{start}{}", HEADER.replace("api", "more"));
    let found = results(&[&next, "running 1 test\ntest c ... ok", &totals(1, 0, 0)]);
    assert_eq!(found.unwrap(), "tests/api::a Passed, tests/more::c Passed");
    let crash = format!("{start}error: test failed, to rerun pass `--test api`");
    let expected = "tests/api Broken, tests/api::a Passed";
    assert_eq!(results(&[&crash]).unwrap(), expected);
}

#[test]
fn doctests_are_numbered_in_the_order_of_their_lines() {
    let found = results(&[
        "   Doc-tests calc",
        "running 2 tests",
        "test src/lib.rs - S<T>::f (line 20) ... ok",
        "test src/lib.rs - (line 1) ... ignored",
        &totals(1, 0, 1),
        "running 1 test",
        "test src/lib.rs - S<T>::f (line 9) - compile fail ... FAILED",
        "\nfailures:\n    src/lib.rs - S<T>::f (line 9)",
        &totals(0, 1, 0),
    ]);
    let expected = "src/lib.rs::(doctest 1) Skipped, src/lib.rs::S<T>::f (doctest 1) Failed, \
        src/lib.rs::S<T>::f (doctest 2) Passed";
    assert_eq!(found.unwrap(), expected);
}

#[test]
fn nextest_counts_the_last_try_and_not_what_a_test_printed() {
    let lines = [
        "    Starting 3 tests across 1 binary",
        "  TRY 1 FAIL [   0.028s] (───) a::it flaky",
        "            PASS [   0.012s] (1/1) nested test",
        "  TRY 2 PASS [   0.032s] (1/3) a::it flaky",
        "        SLOW [>  0.300s] (───) a slow",
        "     TIMEOUT [   0.604s] a slow",
        "running 1 test\ntest uncaptured ... ok",
        " FAIL + LEAK [   0.604s] ( 3/3) a leaks",
        "     Summary [   1.291s] 3 tests run: 1 passed (1 flaky), 2 failed, 0 skipped",
    ];
    let expected = "a::leaks Failed, a::slow Failed, a::it::flaky Passed";
    assert_eq!(results(&lines).unwrap(), expected);
    assert_eq!(results(&[lines[0], lines[5], lines[8]]), None);
}
