//! `loopcraft report`, as text and in a real browser.

use serde_json::json;

use crate::backlog::{backlog, with_items};
use crate::sandbox::{APPROVE, Sandbox, assert_has, assert_lacks};

const HOSTILE: &str =
    r#"</pre></title><script>document.title="ran"</script><img src=x onerror=alert(1)>"#;

/// Two attempts, with markup in the task, the run's name, the work, the gate's output and the verdict.
fn eventful() -> Sandbox {
    let mut sandbox = Sandbox::project();
    sandbox
        .env
        .push(("API_TOKEN".into(), "s3cr3t-value".into()));
    sandbox
        .write(sandbox.out("hostile"), HOSTILE)
        .worker("cat $OUT/hostile > app.txt; echo $API_TOKEN >> app.txt; [ $CALL = 1 ] || echo fixed > app.txt");
    let verdict = json!({"criteria_met": true, "reason": HOSTILE, "criteria": [{"id": 1, "verdict": "pass", "evidence": HOSTILE}]});
    sandbox
        .write(".loop/rubrics/code.md", "1. **It works**: yes")
        .judge(&format!("echo '{verdict}'"))
        .config(json!({"rubrics": [{"glob": "*", "rubric": "code"}]}));
    sandbox
        .run(&["run", "task", &format!("Fix {HOSTILE}"), "--name", HOSTILE])
        .exits(0);
    sandbox
}

fn page(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.run(&["report"]).exits(0).stdout.trim_end())
}

#[test]
fn it_holds_each_attempt_and_no_markup_or_secret_from_the_run() {
    let page = page(&eventful());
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
fn a_secret_that_colours_had_split_is_masked_too() {
    let mut sandbox = Sandbox::new();
    sandbox
        .env
        .push(("DEPLOY_TOKEN".into(), "first-half-second-half".into()));
    let script =
        r"printf '%s\033[31m%s\n' ${DEPLOY_TOKEN%-second*} -${DEPLOY_TOKEN#*half-}; exit 1";
    let ran = sandbox
        .agent("leak", script)
        .flow("states: [{name: a, run: leak}]", &[])
        .exits(1);
    let journal = sandbox.read(sandbox.run_file("journal.jsonl"));
    for shown in [
        ran.all(),
        sandbox.run(&["logs"]).stdout,
        page(&sandbox),
        journal,
    ] {
        assert_lacks(&shown, "first-half-second-half");
    }
}

#[test]
fn a_backlog_has_a_row_for_each_item() {
    let sandbox = with_items(&["Make a", "Break b", "Make c"], json!({}));
    let commit = backlog(&sandbox, &["--parallel", "2", "--json"])
        .exits(1)
        .json()["outputs"]["items"][2]["commit"]
        .as_str()
        .unwrap()[..10]
        .to_owned();
    sandbox
        .run(&["report", "--output", "out/night.html"])
        .exits(0);
    let page = sandbox.read("out/night.html");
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
fn a_run_outside_git_or_cut_short_has_one_too() {
    let sandbox = Sandbox::new();
    sandbox
        .worker("echo new > a")
        .judge(APPROVE)
        .flow(
            "states: [{name: a, agent: x}, {name: b, ask: Well?}]",
            &["--worker", "cmd:worker"],
        )
        .exits(3);
    for part in ["+new", ">unfinished<", "loopcraft answer"] {
        assert_has(&page(&sandbox), part);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_it_in_light_and_dark_and_runs_nothing_from_it() {
    let sandbox = eventful();
    // Without its policy, so that the escaping alone is on trial; and with a script of the test's own, to measure.
    let probe = "<script>onload=()=>document.body.dataset.seen=[getComputedStyle(document.body).backgroundColor,document.querySelectorAll('img,script').length,\
        document.querySelector('svg .on rect').getBoundingClientRect().width>0,document.documentElement.scrollWidth<=innerWidth,document.title.slice(0,4)].join(' ')</script>";
    let page = page(&sandbox);
    sandbox.write(
        sandbox.out("page.html"),
        &(page.replace("Content-Security-Policy", "None") + probe),
    );
    let as_root = if rustix::process::geteuid().is_root() {
        "--no-sandbox"
    } else {
        ""
    };
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    for (scheme, background) in [(1, "rgb(255, 255, 255)"), (0, "rgb(13, 17, 23)")] {
        let shown = sandbox.sh(&format!("chromium {quiet} {as_root} --user-data-dir=$OUT/profile{scheme} --blink-settings=preferredColorScheme={scheme} --dump-dom file://$OUT/page.html"));
        assert_has(
            &shown,
            &format!("data-seen=\"{background} 1 true true done\""),
        );
    }
}
