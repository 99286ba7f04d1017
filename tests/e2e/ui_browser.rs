//! Tests of `loopcraft ui` in a real browser.

use serde_json::{Value, json};

use crate::backlog::{WORKER, run_backlog, with_items};
use crate::browser::Browser;
use crate::harness::{TestProject, assert_has, eventually};
use crate::ui::{ASKING_WORKFLOW, Ui, latest_run};

const NO_PROBLEMS: [Value; 0] = [];

#[test]
#[ignore = "needs Chromium"]
fn a_live_run_is_watched_and_its_question_is_answered() {
    let project = TestProject::with_failing_gate();
    let ui = Ui::start(&project);
    let mut browser = Browser::start(&project);
    browser.open(&ui.url);
    browser.wait_for_text("main", "There is no run here yet");
    project
        .run_workflow(ASKING_WORKFLOW, &["--detach"])
        .exits(0);
    browser.click("#running a", 1);
    browser.wait_for_text("#now", "building");
    browser.wait_for_text("#graph .present", "first");

    project.write(project.out("go"), "");
    browser.wait_for_text("#controls", "Which <b>colour</b>?");
    browser.wait_for_text("#graph .present", "colour");
    browser.press(&["r"]);
    browser.type_text("deep blue");
    browser.click("#controls button", 2);
    browser.wait_for_text("#controls", "Once more?");
    browser.wait_until("!document.querySelector('form[aria-busy]')");
    browser.click("#controls button[value=no]", 1);
    browser.wait_for_text("h1", "done");
    assert_eq!(project.read(project.out("answers")), "deep blue\n");
    assert_eq!(browser.problems, NO_PROBLEMS);

    ui.server.kill();
    browser.wait_until("!document.getElementById('offline').hidden");
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_is_sent_a_note_stopped_and_resumed() {
    let project = TestProject::with_failing_gate();
    project.worker("until [ -e $OUT/go ]; do sleep 0.05; done; [ $CALL = 1 ] || echo fixed > app.txt; echo $CALL > b");
    project.run_task(&["--detach"]).exits(0);
    let ui = Ui::start(&project);
    let mut browser = Browser::start(&project);
    browser.open(&format!("{}runs/{}", ui.url, latest_run(&project)));
    browser.wait_for_text("#now", "attempt 1");
    browser.press(&["r"]);
    browser.type_text("Look in app.txt");
    browser.press(&["Enter"]);
    browser.wait_for_text("#result", "gets this note");
    browser.click("[data-verb=stop] button", 1);
    browser.wait_for_text("#controls", "Stopping after this step");
    project.write(project.out("go"), "");
    browser.click("[data-verb=resume] button", 1);
    browser.wait_for_text("h1", "done");
    assert_has(&project.prompts("worker")[1], "Look in app.txt");
}

#[test]
#[ignore = "needs Chromium"]
fn a_night_is_reviewed_by_keyboard_and_git_has_the_result() {
    let project = with_items(&["Make a", "Make b"], json!({}));
    project.worker(&format!(
        "{WORKER}\nif grep -q 'Say more' \"$PROMPT\"; then echo more >> b; fi"
    ));
    run_backlog(&project, &[]).exits(0);
    let run = latest_run(&project);
    let ui = Ui::start(&project);
    let mut browser = Browser::start(&project);
    browser.open(&ui.url);
    browser.press(&["j", "Enter"]);
    browser.wait_for_text(".line.added", "made");
    browser.wait_for_text("#evidence", "looks right");
    browser.press(&["t", "Enter"]);

    browser.wait_for_text("h1", "Make b");
    assert_eq!(project.sh("git log -1 --format=%s main"), "Make a");
    browser.wait_for_text(".line.added", "made");
    browser.press(&["n", "ArrowDown", "Enter"]);
    browser.type_text("Say more");
    browser.press(&["Escape", "r"]);
    browser.call(
        "Input.dispatchKeyEvent",
        json!({"type": "keyDown", "key": "Enter", "modifiers": 2}),
    );

    browser.wait_for_text("h1", "Inbox");
    eventually("the redo ends", || project.status()["status"] == "done");
    assert_has(&project.prompts("worker")[2], "At b:1, \"made\":\nSay more");
    browser.open(&format!("{}runs/{run}/items/2?from=1&to=2", ui.url));
    browser.wait_for_text(".line.added", "more");
    assert_eq!(
        browser.evaluate("document.querySelectorAll('.lines textarea').length"),
        0
    );
    browser.click("button[data-verb=take]", 2);
    browser.wait_for_text("main", "Nothing needs you");
    assert_eq!(project.sh("git show main:a main:b"), "made\nmade\nmore");
    project.run(&["audit", "main~2..main", "--strict"]).exits(0);
    assert_eq!(browser.problems, NO_PROBLEMS);
}

#[test]
#[ignore = "needs Chromium"]
fn every_page_keeps_text_as_text_and_fits_a_phone_in_the_dark() {
    let markup = "<img src=x class=injected><script class=injected>1</script>";
    let project = with_items(&[&format!("Make a {markup}")], json!({}));
    project.worker(&format!(
        "echo '{markup}' | tee '\"><i class=injected>.html'; echo 'CAVEAT: {markup}'"
    ));
    project
        .write(
            ".loop/memory/notes/a.md",
            &format!("# {markup}\n\n{markup}\n"),
        )
        .commit_all();
    run_backlog(&project, &[]).exits(0);
    let run = latest_run(&project);
    let ui = Ui::start(&project);
    let mut browser = Browser::start(&project);
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false}),
    );
    browser.call(
        "Emulation.setEmulatedMedia",
        json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}),
    );
    let checks = "[document.querySelectorAll('.injected').length,
        document.documentElement.scrollWidth <= innerWidth,
        getComputedStyle(document.body).color,
        [...document.querySelectorAll('input, textarea, select, button, a')]
            .every((it) => it.ariaLabel || it.textContent.trim())]";
    for (path, part) in [
        (String::new(), "main"),
        (format!("runs/{run}"), "#items"),
        (format!("runs/{run}/items/1"), ".line.added"),
        ("vault".into(), "main"),
        ("vault/a".into(), "article"),
    ] {
        browser.open(&format!("{}{path}", ui.url));
        browser.wait_for_text(part, "<img src=x class=injected>");
        assert_eq!(
            browser.evaluate(checks),
            json!([0, true, "rgb(230, 237, 243)", true]),
            "{path}"
        );
    }
    assert_eq!(browser.problems, NO_PROBLEMS);
}
