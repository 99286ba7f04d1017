use std::fs;

use tempfile::TempDir;

use super::*;
use crate::gates::results::model::TestId;

const PASSING: &str = r#"<testsuite name="s"><testcase name="a"/></testsuite>"#;

fn write(root: &TempDir, path: &str, content: impl AsRef<[u8]>) {
    let path = root.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn watch(root: &TempDir, glob: &str) -> JunitReports {
    JunitReports::before_run(root.path(), &[glob.to_owned()]).unwrap()
}

fn read(content: impl AsRef<[u8]>) -> Result<TestResults> {
    let root = TempDir::new().unwrap();
    let reports = watch(&root, "report.xml");
    write(&root, "report.xml", content);
    reports.read()
}

fn lines(results: Result<TestResults>) -> Vec<String> {
    let results = results.unwrap();
    let lines = results
        .iter()
        .map(|(id, result)| format!("{:?} {id} ({})", result.status, result.declared));
    lines.collect()
}

#[test]
fn tests_outside_a_suite_and_in_nested_suites_are_told_apart() {
    let report = r#"<?xml version="1.0"?><testsuites>
        <testcase name="adds" classname="test"><failure message="no"/></testcase>
        <testsuite name="calc"><testcase name="adds" classname="test"/>
          <testsuite name="big"><testcase name="adds" classname="test"><skipped/></testcase>
          <testcase name="later" classname="test"><skipped type="todo"/><failure/></testcase>
        </testsuite></testsuite></testsuites>"#;
    let expected = [
        "Failed adds (adds)",
        "Passed calc::adds (adds)",
        "Skipped calc::big > adds (adds)",
        "Skipped calc::big > later (later)",
    ];
    assert_eq!(lines(read(report)), expected);
}

#[test]
fn the_last_try_of_a_test_counts() {
    let report = r#"<testsuite name="a.B" failures="2">
        <testcase classname="a.B" name="flaky()"><flakyFailure message="x"/></testcase>
        <testcase classname="a.B" name="red[1]"><error/><rerunError/></testcase></testsuite>"#;
    let expected = ["Passed a.B::flaky() (flaky)", "Failed a.B::red[1] (red)"];
    assert_eq!(lines(read(report)), expected);
}

#[test]
fn a_failure_outside_every_test_breaks_its_suite() {
    let report = r#"<testsuites errors="3">
        <testsuite name="counted" errors="1"><testcase name="a"/></testsuite>
        <testsuite name="hook"><error message="no database"/></testsuite>
        <testsuite name="pytest" errors="1"><testcase classname="" name="tests.test_b">
          <error message="collection failure">ImportError</error></testcase></testsuite>
        </testsuites>"#;
    let expected = [
        "Broken counted ()",
        "Passed counted::a (a)",
        "Broken hook ()",
        "Broken tests.test_b ()",
    ];
    assert_eq!(lines(read(report)), expected);
}

#[test]
fn a_failure_keeps_its_message_and_its_text() {
    let report = r#"<testsuite><testcase name="a"><failure message="1 &lt; 2">at &quot;x&#34;
<![CDATA[<here>]]></failure><system-out>noise</system-out></testcase></testsuite>"#;
    let id = TestId {
        suite: "",
        name: "a",
    };
    let results = read(report).unwrap();
    assert_eq!(results.message(id), Some("1 < 2\nat \"x\"\n<here>"));
}

#[test]
fn byte_order_marks_and_stray_bytes_are_read() {
    let report = "\u{feff}<testsuite><testcase name=\"é\"/></testsuite>";
    let little: Vec<u8> = report.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = report.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let stray = b"<testsuite><testcase name=\"\xc3\xa9\">\xff\x1b&#0;</testcase></testsuite>";
    for content in [report.as_bytes(), &little, &big, stray] {
        assert_eq!(lines(read(content)), ["Passed é (é)"]);
    }
}

#[test]
fn ids_hold_no_checkout_and_no_time() {
    let root = TempDir::new().unwrap();
    let reports = watch(&root, "*/out/*.xml");
    let top = root.path().display();
    let report = format!(
        r#"<testsuite name="T-20260102030405">
        <testcase classname="T" name="a" file="{top}/t/a.py"/>
        <testcase classname="T" name="b" file="./b.js"/></testsuite>"#
    );
    write(&root, "web/b.js", "");
    write(&root, "web/out/1.xml", report);
    let expected = ["Passed t/a.py::T > a (a)", "Passed web/b.js::T > b (b)"];
    assert_eq!(lines(reports.read()), expected);
}

#[test]
fn a_report_that_is_not_whole_junit_is_an_error() {
    let cases = [
        ("", "it is empty"),
        ("3 tests passed", "not XML"),
        ("<coverage/>", "it starts with <coverage>"),
        ("<testsuite><testcase name='a'/>", "cut short"),
        ("<testsuite><testcase name='a", "malformed"),
        ("<testsuite><testcase></testsuite>", "malformed"),
        ("<testsuite><testcase name=a/></testsuite>", "malformed"),
        ("<testsuite><x><testcase/></x></testsuite>", "outside"),
        (&"<testsuite>".repeat(1000), "nested"),
    ];
    for (content, problem) in cases {
        let error = read(content).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Command);
        assert!(error.message.contains("report.xml"), "{error}");
        assert!(error.message.contains(problem), "{content}: {error}");
    }
}

#[test]
fn only_reports_of_this_run_are_read() {
    let root = TempDir::new().unwrap();
    let problem = |reports: &JunitReports| reports.read().unwrap_err().message;
    assert!(problem(&watch(&root, "**/*.xml")).contains("missing"));
    write(&root, "out/old.xml", "not read");
    let reports = watch(&root, "**/*.xml");
    write(&root, "node_modules/other.xml", "not read");
    assert!(problem(&reports).contains("stale"));
    write(&root, ".out/deep/new.xml", PASSING);
    assert_eq!(lines(reports.read()), ["Passed s::a (a)"]);
}

#[test]
fn each_pattern_needs_a_report_and_may_be_absolute() {
    let root = TempDir::new().unwrap();
    let outside = TempDir::new().unwrap();
    let globs = [
        "./a.xml".into(),
        format!("{}/*.xml", outside.path().display()),
    ];
    let reports = JunitReports::before_run(root.path(), &globs).unwrap();
    write(&root, "a.xml", PASSING);
    assert!(reports.read().unwrap_err().message.contains("*.xml"));
    write(&outside, "b.xml", PASSING.replace("\"a\"", "\"b\""));
    assert_eq!(lines(reports.read()).len(), 2);
}
