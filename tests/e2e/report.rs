//! Tests of `loopcraft report`, read as text and shown in a real browser.

use serde_json::json;

use crate::backlog::{run_backlog, with_items};
use crate::harness::{APPROVE, TestProject, assert_has, assert_lacks};

const HOSTILE: &str =
    r#"</pre></title><script>document.title="ran"</script><img src=x onerror=alert(1)>"#;

/// Runs a task of two attempts, with markup in the task, the run's name, the work, the gate's
/// output and the verdict.
fn run_with_hostile_markup() -> TestProject {
    let mut project = TestProject::with_failing_gate();
    project
        .env
        .push(("API_TOKEN".into(), "s3cr3t-value".into()));
    project.write(project.out("hostile"), HOSTILE).worker(
        "cat $OUT/hostile > app.txt; echo $API_TOKEN >> app.txt; \
         [ $CALL = 1 ] || echo fixed > app.txt",
    );
    let verdict = json!({
        "criteria_met": true,
        "reason": HOSTILE,
        "criteria": [{"id": 1, "verdict": "pass", "evidence": HOSTILE}],
    });
    project
        .write(".loop/rubrics/code.md", "1. **It works**: yes")
        .judge(&format!("echo '{verdict}'"))
        .commit_config(json!({"rubrics": [{"glob": "*", "rubric": "code"}]}));
    project
        .run(&["run", "task", &format!("Fix {HOSTILE}"), "--name", HOSTILE])
        .exits(0);
    project
}

fn report_html(project: &TestProject) -> String {
    project.read(project.run(&["report"]).exits(0).stdout.trim_end())
}

#[test]
fn the_report_holds_each_attempt_and_no_markup_or_secret_from_the_run() {
    let page = report_html(&run_with_hostile_markup());
    for part in [
        "attempt 1 of 4",
        "attempt 2 of 4",
        "Make this change",
        "<span class=\"del\">-broken</span>",
        "<span class=\"add\">+fixed</span>",
        "app says &#60;/pre&#62;",
        "<td>It works<td>",
        "work ×2",
        "<td>verify<td class=\"n\">1",
    ] {
        assert_has(&page, part);
    }
    for part in ["<script", "<img", "s3cr3t", "src=\"", "href=\"http"] {
        assert_lacks(&page, part);
    }
}

#[test]
fn a_secret_split_by_colour_codes_is_masked() {
    let mut project = TestProject::empty();
    project
        .env
        .push(("DEPLOY_TOKEN".into(), "first-half-second-half".into()));
    let script =
        r"printf '%s\033[31m%s\n' ${DEPLOY_TOKEN%-second*} -${DEPLOY_TOKEN#*half-}; exit 1";
    let ran = project
        .agent("leak", script)
        .run_workflow("states: [{name: a, run: leak}]", &[])
        .exits(1);
    let journal = project.read(project.path_in_run("journal.jsonl"));
    for shown in [
        ran.printed(),
        project.run(&["logs"]).stdout,
        report_html(&project),
        journal,
    ] {
        assert_lacks(&shown, "first-half-second-half");
    }
}

#[test]
fn a_backlog_has_a_row_for_each_item() {
    let project = with_items(&["Make a", "Break b", "Make c"], json!({}));
    let commit = run_backlog(&project, &["--parallel", "2", "--json"])
        .exits(1)
        .json()["outputs"]["items"][2]["commit"]
        .as_str()
        .unwrap()[..10]
        .to_owned();
    project
        .run(&["report", "--output", "out/night.html"])
        .exits(0);
    let page = project.read("out/night.html");
    let rows: Vec<&str> = page
        .split("id=\"items\"")
        .nth(1)
        .unwrap()
        .split("</table>")
        .next()
        .unwrap()
        .split("<tr>")
        .skip(2)
        .collect();
    assert!(
        rows.len() == 3 && rows[1].contains(">blocked<") && rows[2].contains(&commit),
        "{rows:?}"
    );
    assert_has(&page, "+b ");
}

#[test]
fn a_run_outside_git_or_cut_short_has_a_report() {
    let project = TestProject::empty();
    project
        .worker("echo new > a")
        .judge(APPROVE)
        .run_workflow(
            "states: [{name: a, agent: x}, {name: b, ask: Well?}]",
            &["--worker", "cmd:worker"],
        )
        .exits(3);
    for part in ["+new", ">unfinished<", "loopcraft answer"] {
        assert_has(&report_html(&project), part);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_the_report_in_light_and_dark_and_runs_nothing_from_it() {
    let project = run_with_hostile_markup();
    // The page's security policy is removed, so that only the escaping is tested. The test adds a
    // script of its own to measure the page.
    let probe = "<script>onload=()=>document.body.dataset.seen=[getComputedStyle(document.body).backgroundColor,document.querySelectorAll('img,script').length,\
        document.querySelector('svg .on rect').getBoundingClientRect().width>0,document.documentElement.scrollWidth<=innerWidth,document.title.slice(0,4)].join(' ')</script>";
    let page = report_html(&project);
    project.write(
        project.out("page.html"),
        &(page.replace("Content-Security-Policy", "None") + probe),
    );
    let as_root = if rustix::process::geteuid().is_root() {
        "--no-sandbox"
    } else {
        ""
    };
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync";
    for (scheme, background) in [(1, "rgb(255, 255, 255)"), (0, "rgb(13, 17, 23)")] {
        let shown = project.sh(&format!(
            "chromium {quiet} {as_root} --user-data-dir=$OUT/profile{scheme} \
             --blink-settings=preferredColorScheme={scheme} --dump-dom file://$OUT/page.html"
        ));
        assert_has(
            &shown,
            &format!("data-seen=\"{background} 1 true true done\""),
        );
    }
}
