//! Tests of a run's progress output: piped, and in a real terminal of 80 columns.

use serde_json::json;

use crate::backlog::{WORKER, with_items};
use crate::harness::{FIX, TestProject, assert_has, assert_lacks, eventually};

const WAIT: &str = "until [ -e $OUT/go ]; do sleep 0.05; done";

/// A terminal in a tmux server of its own. The server ends when this value is dropped.
struct Terminal<'a>(&'a TestProject);

impl<'a> Terminal<'a> {
    fn run(project: &'a TestProject, command: &str) -> Self {
        project.write(
            project.out("typed"),
            &format!("{command}; echo \"exit $?\"; read -r line"),
        );
        project.sh("LANG=C.UTF-8 tmux -u -S $OUT/tmux new-session -d -x 80 -y 50 'sh $OUT/typed'");
        Self(project)
    }

    fn screen(&self, flags: &str) -> String {
        self.0
            .sh(&format!("tmux -u -S $OUT/tmux capture-pane -p {flags}"))
    }

    #[track_caller]
    fn shows(&self, text: &str) -> String {
        let mut screen = String::new();
        eventually(text, || {
            screen = self.screen("");
            screen.contains(text)
        });
        screen
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self
            .0
            .program("tmux")
            .arg("-S")
            .arg(self.0.out("tmux"))
            .arg("kill-server")
            .status();
    }
}

#[test]
fn piped_progress_is_plain_lines_and_quiet_has_none() {
    let mut project = TestProject::empty();
    project.env.push(("TERM".into(), "xterm-256color".into()));
    let ran = project.run(&["demo", "here"]).exits(0);
    assert!(!ran.printed().contains(['\x1b', '\r', '●']));
    assert_has(
        &ran.stderr,
        "✗ verify 2/3: An email of only spaces still signs up.\n    1  fail  Blank input  │ sh ",
    );
    let quiet = TestProject::with_failing_gate()
        .run_task(&["--quiet"])
        .exits(0);
    assert_eq!(
        (quiet.stderr.as_str(), &quiet.stdout[..10]),
        ("", "done: task")
    );
}

#[test]
fn following_shows_output_while_the_step_runs() {
    let project = TestProject::empty();
    project
        .run_workflow(
            &format!("states: [{{name: a, run: 'echo early; {WAIT}; echo late'}}]"),
            &["--detach"],
        )
        .exits(0);
    let follower = project
        .program("sh")
        .args([
            "-c",
            "\"$LOOPCRAFT\" logs -f > $OUT/followed 2> $OUT/summary",
        ])
        .spawn()
        .unwrap();
    eventually("the first line", || {
        std::fs::read_to_string(project.out("followed")).is_ok_and(|text| text.contains("│ early"))
    });
    project.write(project.out("go"), "");
    crate::harness::RunningProcess(Some(follower))
        .wait()
        .exits(0);
    assert_has(&project.read(project.out("summary")), "done: ");
    let followed = project.read(project.out("followed"));
    assert_eq!(
        (
            followed.matches("│ early").count(),
            followed.matches("│ late").count()
        ),
        (1, 1),
        "{followed}"
    );
}

#[test]
fn following_a_run_that_is_killed_says_so_and_how_to_go_on() {
    let project = TestProject::empty();
    let flow = project.write_workflow(&format!(
        "states: [{{name: a, run: 'touch $OUT/busy; {WAIT}'}}]"
    ));
    let running = project.spawn(&["run", &flow]);
    project.wait_for("busy");
    let follower = project.spawn(&["logs", "-f"]);
    let as_json = project.spawn(&["logs", "-f", "--json"]);
    running.kill();
    let followed = follower.wait().exits(0);
    assert_has(&followed.stderr, "interrupted at `a`");
    assert_has(&followed.stderr, "next:    loopcraft resume ");
    assert_lacks(&followed.stdout, "next:");
    assert_eq!(as_json.wait().exits(0).stderr, "");
}

#[test]
#[ignore = "needs tmux"]
fn a_terminal_shows_the_state_the_attempt_and_the_latest_action_and_then_clears_them() {
    for (variable, has_colour) in [("NO_COLOR=", true), ("NO_COLOR=1", false)] {
        let project = TestProject::with_failing_gate();
        let action = json!({
            "type": "assistant",
            "message": {
                "content": [
                    {"type": "tool_use", "name": "Bash", "input": {"command": "make ".repeat(40)}},
                ],
            },
        });
        project.worker(&format!(
            "if [ $CALL = 1 ]; then echo no > app.txt; else echo '{action}'; {WAIT}; {FIX}; fi"
        ));
        let terminal = Terminal::run(&project, &format!("{variable} \"$LOOPCRAFT\" run task Fix"));
        let screen = terminal.shows("Bash make make");
        assert_has(&screen, "\n● work · attempt 2 of 4 · ");
        assert!(
            screen.ends_with("s in all") && screen.lines().rev().nth(1).unwrap().ends_with('…'),
            "{screen}"
        );
        project.write(project.out("go"), "");
        let screen = terminal.shows("exit 0");
        assert_lacks(&screen, "in all");
        assert_has(&screen, "\nnext:    git log -p ");
        assert_eq!(terminal.screen("-e").contains("\x1b[32m"), has_colour);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_terminal_shows_a_bar_over_items() {
    let project = with_items(&["Make a", "Make slow1", "Make slow2", "Make d"], json!({}));
    project.worker(&format!(
        "{WORKER}; case $2 in slow*) echo thinking about $2; {WAIT};; esac"
    ));
    let terminal = Terminal::run(&project, "\"$LOOPCRAFT\" run backlog 4 --parallel 2");
    assert_has(
        &terminal.shows("thinking about slow2"),
        "██████░░░░░░░░░░░░░░░░░░ 1 of 4 items",
    );
    assert_has(&terminal.screen(""), "● [3] work · attempt 1 of 1 · ");
    project.write(project.out("go"), "");
    terminal.shows("exit 0");
}
