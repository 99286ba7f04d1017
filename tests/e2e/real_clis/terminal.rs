//! Tests that drive Claude Code's own terminal interface in tmux, as a user at the keyboard would.
//!
//! They assert on the screen, and on what reached the scripted server. To see the last screen of a
//! test, add `--nocapture`.

use serde_json::json;

use super::cli::Cli;
use super::plugin::PluginSession;
use super::server::{Request, Turn};
use crate::harness::{APPROVE, FIX, HOLD, TestProject, assert_has, assert_lacks, eventually};

/// Claude Code with the plugin, in a tmux server of this test's own.
struct Terminal {
    session: PluginSession,
}

impl Terminal {
    /// Starts the client in the session's project, and waits for its prompt.
    fn open(session: PluginSession) -> Self {
        let project = &session.project;
        let settings = project.home().join(".claude.json");
        let mut first_use: serde_json::Value =
            serde_json::from_str(&project.read(&settings)).unwrap();
        first_use["hasCompletedOnboarding"] = true.into();
        first_use["customApiKeyResponses"] = json!({"approved": ["dummy"]});
        first_use["projects"][project.dir.to_str().unwrap()] =
            json!({"hasTrustDialogAccepted": true});
        project.write(settings, &first_use.to_string());
        let terminal = Self { session };
        let client = "claude --permission-mode=acceptEdits --allowedTools=Bash";
        terminal.tmux(&["new-session", "-d", "-x", "110", "-y", "200", client]);
        terminal.wait_for("accept edits on");
        terminal
    }

    fn project(&self) -> &TestProject {
        &self.session.project
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.project().program("tmux");
        command
            .env("LANG", "C.UTF-8")
            .arg("-S")
            .arg(self.project().out("tmux"));
        String::from_utf8_lossy(&command.args(arguments).output().unwrap().stdout).into_owned()
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        // The client wraps long lines.
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        eventually(text, || words(&self.screen()).contains(&words(text)));
    }

    /// Types a message and sends it. The model then gives these turns.
    fn send(&self, message: &str, turns: impl IntoIterator<Item = Turn>) {
        self.session.server.script(turns);
        self.tmux(&["send-keys", "-l", message]);
        // Keys that arrive together count as pasted text, where Enter is only a new line.
        self.wait_for(&format!("❯ {message}"));
        self.tmux(&["send-keys", "Enter"]);
    }

    fn press_escape(&self) {
        self.tmux(&["send-keys", "Escape"]);
        self.wait_for("Interrupted");
    }

    /// Starts a task whose worker fixes the app, and presses Esc while its command still runs.
    fn interrupt_a_task(&self) {
        let turns = [self.session.obey(), shell(&format!("{FIX}; {HOLD}"))];
        self.send("/loopcraft:loop-task Fix the app", turns);
        self.project().wait_for("held");
        self.press_escape();
    }

    fn last_request(&self) -> String {
        self.session.server.requests().last().unwrap().text()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        println!("{}", self.screen().trim_end());
        self.tmux(&["kill-server"]);
    }
}

fn open_terminal() -> Terminal {
    Terminal::open(PluginSession::new(Cli::Claude))
}

fn shell(command: &str) -> Turn {
    Cli::Claude.shell(command)
}

/// Returns a turn that runs the command with this start which the hooks have last given the model.
fn told_command(request: &Request, start: &str, replacement: (&str, &str)) -> Turn {
    let text = request.text();
    let (_, told) = text.rsplit_once("<loopcraft-run>").unwrap_or_default();
    let command = told.split('`').rfind(|part| part.starts_with(start));
    shell(
        &command
            .unwrap_or("false")
            .replace(replacement.0, replacement.1),
    )
}

/// Returns a turn that reads the file which the Stop hook has named.
fn read_assignment(request: &Request) -> Turn {
    let text = request.text();
    let (before, _) = text
        .rsplit_once(" now, and do what it says.")
        .unwrap_or_default();
    let (_, file) = before.rsplit_once("Read ").unwrap_or_default();
    Turn::Tool("Read", json!({"file_path": file}))
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn the_screen_shows_the_checks_each_attempt_and_the_result() {
    let session = PluginSession::new(Cli::Claude);
    session.project.judge(&format!("{HOLD}; {APPROVE}"));
    let terminal = Terminal::open(session);
    let turns = [
        terminal.session.obey(),
        shell("echo worse > app.txt"),
        Turn::say("I have changed app.txt."),
        Turn::FromRequest(read_assignment),
        shell(FIX),
        Turn::say("That was the wrong word. It now says fixed."),
    ];
    terminal.send("/loopcraft:loop-task Fix the app", turns);
    terminal.project().wait_for("held");
    terminal.wait_for("loopcraft: running the checks");
    terminal.project().write(terminal.project().out("go"), "");
    terminal.wait_for("Fix the app (verified 1/1)");

    let screen = terminal.screen();
    assert_has(&screen, "✗ gates: `sh tests/app.sh` exited 2");
    assert_has(&screen, "2 of 4");
    assert_lacks(&screen, "reported a problem");
    assert_lacks(&screen, "Your previous attempt");
    assert_has(&terminal.session.seen(3), "app says worse");
    assert_has(&terminal.session.seen(4), "Your previous attempt");
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn escape_and_forget_it_commits_nothing() {
    let terminal = open_terminal();
    terminal.interrupt_a_task();
    terminal.send("forget it", [Turn::say("OK, I will leave it.")]);
    terminal.wait_for("is still waiting for this session's work");
    assert_has(
        &terminal.last_request(),
        "Their word comes before your assignment",
    );

    let stop = Turn::FromRequest(|request| told_command(request, "loopcraft stop", ("", "")));
    terminal.send("stop the run", [stop, Turn::say("It is stopped.")]);
    terminal.wait_for("It is stopped.");
    assert_eq!(terminal.project().status()["status"], "paused");
    assert_eq!(terminal.project().commit_count(), 0);
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn escape_and_a_correction_reaches_the_judge() {
    let terminal = open_terminal();
    terminal.interrupt_a_task();
    let amend = Turn::FromRequest(|request| {
        told_command(
            request,
            "loopcraft say",
            ("THEIR WORDS", "also write a note"),
        )
    });
    let turns = [
        amend,
        shell("echo why > note.txt"),
        Turn::say("FINISHED: with a note"),
    ];
    terminal.send("also write a note", turns);
    terminal.wait_for("(verified 1/1)");
    assert_has(
        &terminal.project().prompts("judge")[0],
        "Fix the app\n\nalso write a note",
    );
    assert_eq!(terminal.project().last_commit_files(), "app.txt note.txt");
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn escape_during_the_checks_and_forget_it_commits_nothing() {
    let session = PluginSession::new(Cli::Claude);
    session.project.judge(&format!("{HOLD}; {APPROVE}"));
    let terminal = Terminal::open(session);
    let turns = [terminal.session.obey(), shell(FIX), Turn::say("Done.")];
    terminal.send("/loopcraft:loop-task Fix the app", turns);
    let project = terminal.project();
    project.wait_for("held");
    terminal.press_escape();
    terminal.send("forget it", [Turn::say("OK, I will leave it.")]);
    terminal.wait_for("OK, I will leave it.");
    project.write(project.out("go"), "");
    eventually("the run to stop", || {
        project.status()["status"] != "running"
    });
    assert_eq!(project.commit_count(), 0);
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn yes_in_the_chat_answers_a_question() {
    let session = PluginSession::new(Cli::Claude);
    let flow = "states:\n- { name: plan, agent: Plan, readonly: true }\n\
                - { name: approve, ask: 'Build it this way?' }";
    session
        .project
        .write(".loop/workflows/build.yaml", flow)
        .commit_all();
    let terminal = Terminal::open(session);
    let turns = [
        shell("loopcraft run build --in-session"),
        Turn::say("A plan."),
    ];
    terminal.send("/loopcraft:run build", turns);
    terminal.wait_for("reply yes or no");
    assert_has(&terminal.screen(), "Build it this way?");

    let answer =
        Turn::FromRequest(|request| told_command(request, "loopcraft answer", ("ANSWER", "yes")));
    terminal.send("yes", [answer, Turn::say("It is approved.")]);
    terminal.wait_for("It is approved.");
    assert_eq!(terminal.project().status()["status"], "done");
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn after_clear_the_run_is_offered_and_continue_takes_it_up() {
    let terminal = open_terminal();
    terminal.interrupt_a_task();
    terminal.send("/clear", [Turn::say("Hello.")]);
    terminal.wait_for("to take it up here");
    let resume = Turn::FromRequest(|request| told_command(request, "loopcraft resume", ("", "")));
    terminal.send("continue", [resume, Turn::say("The app is fixed already.")]);
    terminal.wait_for("(verified 1/1)");
    assert_eq!(terminal.project().last_commit_files(), "app.txt");
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn a_status_command_in_shell_mode_is_not_a_turn() {
    let terminal = open_terminal();
    terminal.interrupt_a_task();
    terminal
        .session
        .server
        .script([Turn::say("It is at the first attempt.")]);
    terminal.tmux(&["send-keys", "!"]);
    terminal.tmux(&["send-keys", "-l", "loopcraft status --line"]);
    terminal.wait_for("loopcraft status --line");
    terminal.tmux(&["send-keys", "Enter"]);
    terminal.wait_for("task: with the session");
    terminal.wait_for("is still waiting for this session's work");
    assert_eq!(terminal.project().commit_count(), 0);
}

#[test]
#[ignore = "needs the agent CLIs and tmux; .ci/run installs them"]
fn compact_shows_no_json() {
    let session = PluginSession::new(Cli::Claude);
    session.project.init_vault();
    let terminal = Terminal::open(session);
    terminal.send("Hello", [Turn::say("Good morning.")]);
    terminal.wait_for("Good morning.");
    terminal.send("/compact", [Turn::say("A summary.")]);
    terminal.wait_for("Compacted");
    assert_has(&terminal.screen(), "STATE.md");
    assert_lacks(&terminal.screen(), "systemMessage");
}
