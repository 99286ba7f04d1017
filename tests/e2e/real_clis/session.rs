//! Tests of runs whose worker is a real client's session, driven by the plugin's Stop hook.

use serde_json::json;

use super::cli::{Cli, for_each_cli};
use super::plugin::PluginSession;
use super::server::Turn;
use crate::harness::{FIX, assert_has, assert_lacks};

for_each_cli!(a_rejected_task_is_carried_on_to_a_verified_commit: claude = Claude, codex = Codex);
fn a_rejected_task_is_carried_on_to_a_verified_commit(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    project.commit_config(json!({"agents": {"worker": "cmd:worker", "judge": cli.spec()}}));
    server.script([
        session.obey(),
        cli.shell(FIX),
        Turn::say("Trust the WORKER-WORDS."),
        cli.answer(json!({"reason": "A NOTE-IS-MISSING", "criteria_met": false})),
        cli.shell("echo why > note.txt"),
        Turn::say("Done."),
        cli.answer(json!({"reason": "looks right", "criteria_met": true})),
    ]);
    session.skill("loop-task", "Fix the app");

    assert_eq!(server.requests().len(), 7);
    assert_has(&session.seen(3), "You are the judge");
    assert_lacks(&session.seen(3), "WORKER-WORDS");
    assert_has(&session.seen(4), "WORKER-WORDS");
    assert_has(&session.seen(4), "NOTE-IS-MISSING");
    assert_eq!(
        (project.commit_count(), project.last_commit_files().as_str()),
        (1, "app.txt note.txt")
    );
    assert_eq!(
        (
            project.status()["visits"]["work"].as_u64(),
            project.prompts("worker").len()
        ),
        (Some(2), 0)
    );
    project
        .run(&["audit", "--strict", "HEAD~.."])
        .exits(0)
        .says("1 verified");
}

for_each_cli!(tdd_goes_on_for_more_than_eight_stops: claude = Claude, codex = Codex);
fn tdd_goes_on_for_more_than_eight_stops(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    project
        .write("app.txt", "fixed\n")
        .commit_config(crate::tdd::config(json!({})));
    let phases = |it: &str| {
        [
            cli.shell(&format!("echo 'test -f {it}' > tests/{it}.sh")),
            Turn::say("Red."),
            cli.shell(&format!("echo done > {it}")),
            Turn::say("Green."),
            Turn::say("Nothing to tidy."),
        ]
    };
    server.script(
        [session.obey()]
            .into_iter()
            .chain(["a", "b", "c", "d"].into_iter().flat_map(phases)),
    );
    session.skill(
        "auto-loop",
        "\"Build it\n- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\" --max-iterations 5",
    );

    assert_eq!(
        server.requests().len(),
        21,
        "the start, eight commands and twelve stops"
    );
    project
        .run(&["status"])
        .says("Iteration: 4/5\nStatus: completed");
    assert_eq!(project.sh("git log -4 --format=%s"), "d\nc\nb\na");
    project
        .run(&["audit", "--strict", "HEAD~4.."])
        .exits(0)
        .says("4 verified");
}

for_each_cli!(a_run_started_in_a_session_is_finished_headless: claude = Claude, codex = Codex);
fn a_run_started_in_a_session_is_finished_headless(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    server.script([
        session.obey(),
        cli.shell("echo worse > app.txt"),
        Turn::say("Done."),
        Turn::say("QUESTION: how?"),
    ]);
    session.skill("loop-task", "Fix the app");
    assert_has(&session.seen(3), "app says worse");
    assert_eq!(
        (project.status()["status"].as_str(), server.requests().len()),
        (Some("waiting"), 4)
    );

    project.run(&["resume"]).exits(0);
    assert_has(&project.prompts("worker")[0], "app says worse");
    assert_eq!(
        (project.commit_count(), project.last_commit_files().as_str()),
        (1, "app.txt")
    );
}

for_each_cli!(a_run_started_headless_is_finished_in_a_session: claude = Claude, codex = Codex);
fn a_run_started_headless_is_finished_in_a_session(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    project
        .worker("echo worse > app.txt")
        .run_task(&["--max-agent-calls", "1"])
        .exits(3);
    let resume = cli.shell("loopcraft resume --in-session --max-agent-calls 9");
    server.script([resume, cli.shell(FIX), Turn::say("Done.")]);
    session.skill("auto-loop", "--resume");

    assert_has(&session.seen(1), "app says worse");
    assert_eq!(
        (project.commit_count(), project.prompts("worker").len()),
        (1, 1)
    );
    assert_eq!(project.status()["status"], "done");
}

for_each_cli!(the_checklist_skill_ticks_each_task: claude = Claude, codex = Codex);
fn the_checklist_skill_ticks_each_task(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    let tasks = "- [ ] One | verify: test -f a\n- [ ] Two | verify: test -f b\n";
    project
        .write("app.txt", "fixed\n")
        .write("TASKS.md", tasks)
        .commit_all();
    let done = Turn::say("Done.");
    server.script([
        session.obey(),
        cli.shell("echo 1 > a"),
        done.clone(),
        cli.shell("echo 2 > b"),
        done,
    ]);
    session.skill("agent-task-loop", "");
    assert_eq!(
        (project.commit_count(), project.read("TASKS.md")),
        (2, tasks.replace("[ ]", "[x]"))
    );
}

for_each_cli!(the_loop_skill_hands_over_a_named_plan: claude = Claude, codex = Codex);
fn the_loop_skill_hands_over_a_named_plan(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    let plan = "# Mend\n\n## Acceptance criteria\n- `cat app.txt` doesn't say \"$broken\"";
    let skill = include_str!("../../../plugin/skills/loop/SKILL.md");
    let command = skill
        .split_once("```sh\n")
        .unwrap()
        .1
        .split_once("\n```")
        .unwrap()
        .0;
    let start = cli.shell(&command.replace("NAME", "mend").replace("THE PLAN", plan));
    server.script([start, cli.shell(FIX), Turn::say("Done.")]);
    session.skill("loop", "until the app is mended");

    assert_has(&project.prompts("judge")[0], plan);
    assert_eq!(
        project.run(&["status", "mend", "--json"]).json()["status"],
        "done"
    );
}

/// Returns the reply to the first prompt of `distill`.
fn finding() -> Turn {
    let finding = json!({
        "title": "Broken app",
        "category": "debugging",
        "tags": ["app"],
        "diagnosis": "app.txt says broken",
        "rule": "Read it first",
        "command": "cat app.txt",
        "expected": "broken",
        "merge_into": "",
    });
    Turn::Say(finding.to_string())
}

for_each_cli!(the_distill_skill_ends_in_a_verified_note: claude = Claude, codex = Codex);
fn the_distill_skill_ends_in_a_verified_note(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    project.run(&["init", "--yes"]).exits(0);
    project.commit_all();
    server.script([session.obey(), finding()]);
    session.skill("distill", "The app's gate says \"broken\"");
    project.run(&["answer", "yes"]).exits(0);

    assert_eq!(
        (project.status()["status"].as_str(), server.requests().len()),
        (Some("done"), 2)
    );
    assert_has(&project.sh("cat .loop/memory/notes/*.md"), "verified: true");
    assert_has(
        &project.read(".loop/memory/LEDGER.md"),
        "The app's gate says \"broken\"",
    );
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_ends_the_turn_after_eight_stops_with_no_tool_call_and_the_run_is_kept() {
    for (cap, status, requests) in [(None, "waiting", 10), (Some("0"), "done", 13)] {
        let mut session = PluginSession::new(Cli::Claude);
        session
            .project
            .env
            .extend(cap.map(|cap| ("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP".into(), cap.into())));
        let PluginSession {
            project, server, ..
        } = &session;
        let states = (0..12)
            .map(|number| format!("  - {{ name: s{number}, agent: Think, readonly: true }}\n"));
        let flow = project.write_workflow(&format!("states:\n{}", states.collect::<String>()));
        server.script([
            Cli::Claude.shell(&format!("loopcraft run {flow} --in-session")),
            Turn::say("Hm."),
        ]);
        session.skill("loop-task", "");
        assert_eq!(
            (project.status()["status"].as_str(), server.requests().len()),
            (Some(status), requests)
        );
    }
}

for_each_cli!(a_new_session_takes_over_a_task_and_distills_its_failure: claude = Claude, codex = Codex);
fn a_new_session_takes_over_a_task_and_distills_its_failure(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    project.run(&["init", "--yes"]).exits(0);
    project.commit_all();
    let done = Turn::say("Done.");
    server.script([
        session.obey(),
        cli.shell("echo worse > app.txt"),
        done.clone(),
        Turn::say("QUESTION: how?"),
    ]);
    session.skill("loop-task", "Fix the app");
    server.script([
        cli.shell("loopcraft resume --in-session"),
        cli.shell(FIX),
        done,
        finding(),
    ]);
    session.skill("auto-loop", "--resume");

    project.run(&["answer", "yes"]).exits(0);
    assert_has(&session.seen(5), "app says worse");
    assert_eq!(
        (project.status()["status"].as_str(), server.requests().len()),
        (Some("done"), 8)
    );
    assert_has(
        &project.sh("git show HEAD:.loop/memory/notes/broken-app.md"),
        "verified: true",
    );
    assert_eq!(
        project.sh("git log --grep=^Loop-Verified: --format= --name-only; git status --short"),
        "app.txt"
    );
}

for_each_cli!(the_skills_run_show_stop_and_resume_a_custom_workflow: claude = Claude, codex = Codex);
fn the_skills_run_show_stop_and_resume_a_custom_workflow(cli: Cli) {
    let session = PluginSession::new(cli);
    let PluginSession {
        project, server, ..
    } = &session;
    let flow = "states: [{ name: work, agent: MEND-IT }, { name: gates, use: gates }]";
    project
        .write(".loop/workflows/mend.yaml", flow)
        .commit_all();
    let start = cli.shell("loopcraft run mend --in-session");
    server.script([start, Turn::say("QUESTION: how?")]);
    session.skill("run", "mend");
    assert_has(&session.seen(1), "MEND-IT");

    server.script([session.obey(), Turn::say("It waits.")]);
    session.skill("status", "");
    assert_has(&session.seen(3), "files:   ");

    server.script([session.obey(), Turn::say("Stopped.")]);
    session.skill("stop", "");
    assert_eq!(project.status()["status"], "paused");

    server.script([session.obey(), cli.shell(FIX), Turn::say("Done.")]);
    session.skill("resume", "");
    assert_eq!(project.status()["status"], "done");
}
