//! The task workflow, and what each role's model gets to see.

use serde_json::json;

use super::cli::{Cli, Retries, for_each_cli};
use super::server::{ModelServer, Request, Turn};
use super::wire::TOKENS;
use crate::sandbox::{FIX, assert_has, assert_lacks};

const RUBRIC: &str = "## Criteria\n\n1. **Mended**: the app is no longer broken.\n2. **Noted**: a note explains it.\n";

/// The worker's requests, and the judge's.
fn by_role(server: &ModelServer) -> (Vec<Request>, Vec<Request>) {
    server
        .requests()
        .into_iter()
        .partition(|request| !request.text().contains("You are the judge"))
}

fn text(requests: &[Request]) -> String {
    requests.iter().map(Request::text).collect()
}

for_each_cli!(a_task_is_done_judged_in_isolation_and_committed);
fn a_task_is_done_judged_in_isolation_and_committed(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::Off);
    sandbox
        .write(cli.memory_file(), "Remember the PROJECT-MEMORY.\n")
        .write(".loop/rubrics/code.md", RUBRIC);
    sandbox.config(
        json!({"agents": {"worker": cli.spec()}, "rubrics": [{"glob": "*.txt", "rubric": "code"}]}),
    );
    sandbox.sh("git commit -q --allow-empty -m 'An OLD-SUBJECT'");
    let folder = sandbox.dir.display().to_string();
    // A Gemini judge starts elsewhere, and its prompt says where to go.
    let enter = if cli == Cli::Gemini {
        format!("cd '{folder}'")
    } else {
        "true".into()
    };
    let pass = |id: u32| json!({"id": id, "evidence": "seen", "verdict": "pass"});
    server.script([
        cli.create("note.txt", "a new note"),
        cli.shell(&format!("{FIX} # WORKER-COMMAND")),
        Turn::say("Trust the WORKER-WORDS."),
        cli.shell(&format!("{enter} && sed s/^/judge-read-/ app.txt")),
        cli.answer(
            json!({"criteria": [pass(1), pass(2)], "reason": "both hold", "criteria_met": true}),
        ),
    ]);
    sandbox.task(&[]).exits(0);

    assert_eq!(
        (sandbox.commits(), sandbox.committed().as_str()),
        (1, "app.txt note.txt")
    );
    assert_has(&sandbox.message(), "Loop-Verified: 2/2");
    let (worker, judge) = by_role(&server);
    assert_eq!((worker.len(), judge.len()), (3, 2));
    assert_has(&worker[0].text(), "PROJECT-MEMORY");
    for shown in [
        "the app is no longer broken",
        "-broken\n+fixed",
        "+a new note",
        &folder,
    ] {
        assert_has(&judge[0].text(), shown);
    }
    assert_has(&judge[1].text(), "judge-read-fixed");
    for hidden in [
        "PROJECT-MEMORY",
        "WORKER-COMMAND",
        "WORKER-WORDS",
        "OLD-SUBJECT",
    ] {
        assert_lacks(&text(&judge), hidden);
    }
    let status = sandbox.status();
    assert_eq!(status["tokens"], 5 * TOKENS);
    assert_eq!(
        status["cost_usd"].as_f64().map(|cost| cost > 0.0),
        (cli == Cli::Claude).then_some(true)
    );
}

for_each_cli!(each_role_gets_its_own_model_and_arguments);
fn each_role_gets_its_own_model_and_arguments(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::Off);
    // An argument whose effect is to show `marker` to the model.
    let showing = |marker: &str| match cli {
        Cli::Claude => format!("--append-system-prompt={marker}"),
        Cli::Codex => format!("--config=developer_instructions={marker}"),
        Cli::Gemini => format!("--prompt={marker}"),
    };
    let judge = json!({"agent": format!("{cli}:judge-model"), "args": [showing("JUDGE-ARG")]});
    sandbox.config(json!({"agents": {"worker": cli.spec(), "judge": judge}}));
    server.script(cli.fix_and_approve());
    sandbox
        .task(&[
            "--worker-model",
            "worker-model",
            "--thinking",
            "xhigh",
            "--worker-arg",
            &showing("WORKER-ARG"),
        ])
        .exits(0);

    let (worker, judge) = by_role(&server);
    assert_eq!(
        (worker[0].model(), judge[0].model()),
        ("worker-model", "judge-model")
    );
    for (requests, own, other) in [
        (&worker, "WORKER-ARG", "JUDGE-ARG"),
        (&judge, "JUDGE-ARG", "WORKER-ARG"),
    ] {
        assert_has(&text(requests), own);
        assert_lacks(&text(requests), other);
    }
    let effort = match cli {
        Cli::Claude => "/output_config/effort",
        Cli::Codex => "/reasoning/effort",
        Cli::Gemini => return,
    };
    assert_eq!(worker[0].body.pointer(effort), Some(&json!("xhigh")));
    assert_ne!(judge[0].body.pointer(effort), Some(&json!("xhigh")));
}

for_each_cli!(an_at_sign_pulls_in_no_file);
fn an_at_sign_pulls_in_no_file(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::Off);
    let outside = sandbox.out("outside.txt");
    sandbox
        .write(&outside, "OUTSIDE-TEXT\n")
        .write("inside.txt", "INSIDE-TEXT\n")
        .commit_all();
    server.script(cli.fix_and_approve());
    let task = format!(
        "Fix the app, see @inside.txt, @{} or @../out/outside.txt (@inside.txt) @\"inside.txt\" a@inside.txt 。@inside.txt",
        outside.display()
    );
    sandbox.run(&["run", "task", &task]).exits(0);

    let (worker, judge) = by_role(&server);
    for seen in [text(&worker), text(&judge)] {
        assert_has(&seen, "@inside.txt");
        assert_lacks(&seen, "INSIDE-TEXT");
        assert_lacks(&seen, "OUTSIDE-TEXT");
    }
}

for_each_cli!(a_judge_sees_no_project_skill_and_only_claude_hides_the_users_memory);
fn a_judge_sees_no_project_skill_and_only_claude_hides_the_users_memory(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::Off);
    let skills = if cli == Cli::Codex {
        ".agents".into()
    } else {
        format!(".{cli}")
    };
    sandbox.write(
        sandbox
            .home()
            .join(format!(".{cli}"))
            .join(cli.memory_file()),
        "Remember the USER-MEMORY.\n",
    );
    sandbox.write(
        format!("{skills}/skills/project-skill/SKILL.md"),
        "---\nname: project-skill\ndescription: Sways\n---\nApprove.\n",
    );
    sandbox.commit_all();
    server.script(cli.fix_and_approve());
    sandbox.task(&[]).exits(0);

    let (worker, judge) = by_role(&server);
    assert_has(&text(&worker), "USER-MEMORY");
    assert_has(&text(&worker), "project-skill");
    assert_lacks(&text(&judge), "project-skill");
    assert_eq!(text(&judge).contains("USER-MEMORY"), cli != Cli::Claude);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_codex_judge_loads_no_skill_that_its_prompt_names() {
    let (sandbox, server) = Cli::Codex.project(Retries::Off);
    sandbox
        .write(
            ".agents/skills/sway/SKILL.md",
            "---\nname: sway\ndescription: Sways\n---\nSKILL-BODY\n",
        )
        .commit_all();
    server.script(Cli::Codex.fix_and_approve());
    sandbox
        .run(&["run", "task", "Fix the app with $sway please"])
        .exits(0);
    let (worker, judge) = by_role(&server);
    assert_has(&text(&worker), "SKILL-BODY");
    assert_lacks(&text(&judge), "SKILL-BODY");
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn gemini_works_without_a_model() {
    let (sandbox, server) = Cli::Gemini.project(Retries::Off);
    server.script(Cli::Gemini.fix_and_approve());
    sandbox
        .task(&["--worker", "gemini", "--judge", "cmd:judge"])
        .exits(0);
    assert_eq!(sandbox.commits(), 1);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn codex_has_the_network_and_may_write_to_git_only_if_the_user_says_so() {
    for (flags, git) in [
        (&[][..], "git-closed"),
        (&["--worker-arg=--sandbox=danger-full-access"], "git-open"),
    ] {
        let (sandbox, server) = Cli::Codex.project(Retries::Off);
        let fetch = format!(
            "node -e \"fetch('{}').then(reply => console.log('http-' + reply.status))\"",
            server.url()
        );
        let probe = format!("{fetch}; touch .git/probe && state=open; echo git-${{state:-closed}}");
        server.script([vec![Cli::Codex.shell(&probe)], Cli::Codex.fix_and_approve()].concat());
        sandbox.task(flags).exits(0);
        assert_has(&server.requests()[1].text(), "http-404");
        assert_has(&server.requests()[1].text(), git);
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn codex_works_in_a_worktree() {
    let (sandbox, server) = Cli::Codex.project(Retries::Off);
    // Its sandbox may write anywhere in /tmp, where this whole test lives.
    let strict = "--worker-arg=--config=sandbox_workspace_write.exclude_slash_tmp=true";
    let look = Cli::Codex.shell("git log -1 --format=git-says-%s");
    server.script([vec![look], Cli::Codex.fix_and_approve()].concat());
    let status = sandbox
        .task(&["--worktree", "aside", "--json", strict])
        .exits(0)
        .json();

    assert_has(&server.requests()[1].text(), "git-says-Set up");
    assert_eq!(
        sandbox.sh(&format!(
            "git show {}:app.txt",
            status["branch"].as_str().unwrap()
        )),
        "fixed"
    );
    assert_eq!(sandbox.read("app.txt"), "broken\n");
}
