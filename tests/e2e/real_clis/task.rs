//! Tests of `task` with real CLIs, and of what each role's model is sent.

use serde_json::json;

use super::api_formats::TOKENS;
use super::cli::{Cli, Retries, for_each_cli};
use super::server::{ModelServer, Request, Turn};
use crate::harness::{FIX, assert_has, assert_lacks};

const RUBRIC: &str = "## Criteria\n\n1. **Mended**: the app is no longer broken.\n\
    2. **Noted**: a note explains it.\n";

/// Returns the worker's requests, and the judge's.
fn requests_by_role(server: &ModelServer) -> (Vec<Request>, Vec<Request>) {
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
    let (project, server) = cli.project(Retries::Off);
    project
        .write(cli.memory_file(), "Remember the PROJECT-MEMORY.\n")
        .write(".loop/rubrics/code.md", RUBRIC);
    project.commit_config(
        json!({"agents": {"worker": cli.spec()}, "rubrics": [{"glob": "*.txt", "rubric": "code"}]}),
    );
    project.sh("git commit -q --allow-empty -m 'An OLD-SUBJECT'");
    let folder = project.dir.display().to_string();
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
    project.run_task(&[]).exits(0);

    assert_eq!(
        (project.commit_count(), project.last_commit_files().as_str()),
        (1, "app.txt note.txt")
    );
    assert_has(&project.last_commit_message(), "Loop-Verified: 2/2");
    let (worker, judge) = requests_by_role(&server);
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
    let status = project.status();
    assert_eq!(status["tokens"], 5 * TOKENS);
    assert_eq!(
        status["cost_usd"].as_f64().map(|cost| cost > 0.0),
        (cli == Cli::Claude).then_some(true)
    );
}

for_each_cli!(each_role_gets_its_own_model_and_arguments);
fn each_role_gets_its_own_model_and_arguments(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    // Each CLI gets an argument whose effect is to show `marker` to the model.
    let showing = |marker: &str| match cli {
        Cli::Claude => format!("--append-system-prompt={marker}"),
        Cli::Codex => format!("--config=developer_instructions={marker}"),
        _ => format!("--prompt={marker}"),
    };
    let judge = json!({"agent": format!("{cli}:judge-model"), "args": [showing("JUDGE-ARG")]});
    project.commit_config(json!({"agents": {"worker": cli.spec(), "judge": judge}}));
    server.script(cli.fix_and_approve());
    project
        .run_task(&[
            "--worker-model",
            "worker-model",
            "--thinking",
            "xhigh",
            "--worker-arg",
            &showing("WORKER-ARG"),
        ])
        .exits(0);

    let (worker, judge) = requests_by_role(&server);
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
        _ => return,
    };
    assert_eq!(worker[0].body.pointer(effort), Some(&json!("xhigh")));
    assert_ne!(judge[0].body.pointer(effort), Some(&json!("xhigh")));
}

for_each_cli!(an_at_sign_pulls_in_no_file);
fn an_at_sign_pulls_in_no_file(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    let outside = project.out("outside.txt");
    project
        .write(&outside, "OUTSIDE-TEXT\n")
        .write("inside.txt", "INSIDE-TEXT\n")
        .commit_all();
    server.script(cli.fix_and_approve());
    let task = format!(
        "Fix the app, see @inside.txt, @{} or @../out/outside.txt (@inside.txt) \
         @\"inside.txt\" a@inside.txt 。@inside.txt",
        outside.display()
    );
    project.run(&["run", "task", &task]).exits(0);

    let (worker, judge) = requests_by_role(&server);
    for seen in [text(&worker), text(&judge)] {
        assert_has(&seen, "@inside.txt");
        assert_lacks(&seen, "INSIDE-TEXT");
        assert_lacks(&seen, "OUTSIDE-TEXT");
    }
}

for_each_cli!(a_judge_sees_no_project_skill_and_only_claude_hides_the_users_memory);
fn a_judge_sees_no_project_skill_and_only_claude_hides_the_users_memory(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    let skills = if cli == Cli::Codex {
        ".agents".into()
    } else {
        format!(".{cli}")
    };
    project.write(
        project
            .home()
            .join(format!(".{cli}"))
            .join(cli.memory_file()),
        "Remember the USER-MEMORY.\n",
    );
    project.write(
        format!("{skills}/skills/project-skill/SKILL.md"),
        "---\nname: project-skill\ndescription: Sways\n---\nApprove.\n",
    );
    project.commit_all();
    server.script(cli.fix_and_approve());
    project.run_task(&[]).exits(0);

    let (worker, judge) = requests_by_role(&server);
    assert_has(&text(&worker), "USER-MEMORY");
    assert_has(&text(&worker), "project-skill");
    assert_lacks(&text(&judge), "project-skill");
    assert_eq!(text(&judge).contains("USER-MEMORY"), cli != Cli::Claude);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_codex_judge_loads_no_skill_that_its_prompt_names() {
    let (project, server) = Cli::Codex.project(Retries::Off);
    project
        .write(
            ".agents/skills/sway/SKILL.md",
            "---\nname: sway\ndescription: Sways\n---\nSKILL-BODY\n",
        )
        .commit_all();
    server.script(Cli::Codex.fix_and_approve());
    project
        .run(&["run", "task", "Fix the app with $sway please"])
        .exits(0);
    let (worker, judge) = requests_by_role(&server);
    assert_has(&text(&worker), "SKILL-BODY");
    assert_lacks(&text(&judge), "SKILL-BODY");
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn gemini_works_without_a_model() {
    let (project, server) = Cli::Gemini.project(Retries::Off);
    server.script(Cli::Gemini.fix_and_approve());
    project
        .run_task(&["--worker", "gemini", "--judge", "cmd:judge"])
        .exits(0);
    assert_eq!(project.commit_count(), 1);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn codex_has_the_network_and_may_write_to_git_only_if_the_user_says_so() {
    for (flags, git) in [
        (&[][..], "git-closed"),
        (&["--worker-arg=--sandbox=danger-full-access"], "git-open"),
    ] {
        let (project, server) = Cli::Codex.project(Retries::Off);
        let fetch = format!(
            "node -e \"fetch('{}').then(reply => console.log('http-' + reply.status))\"",
            server.url()
        );
        let probe = format!("{fetch}; touch .git/probe && state=open; echo git-${{state:-closed}}");
        server.script([vec![Cli::Codex.shell(&probe)], Cli::Codex.fix_and_approve()].concat());
        project.run_task(flags).exits(0);
        assert_has(&server.requests()[1].text(), "http-404");
        assert_has(&server.requests()[1].text(), git);
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn codex_works_in_a_worktree() {
    let (project, server) = Cli::Codex.project(Retries::Off);
    // Codex's sandbox may write anywhere in /tmp, where this whole test lives.
    let strict = "--worker-arg=--config=sandbox_workspace_write.exclude_slash_tmp=true";
    let look = Cli::Codex.shell("git log -1 --format=git-says-%s");
    server.script([vec![look], Cli::Codex.fix_and_approve()].concat());
    let status = project
        .run_task(&["--worktree", "aside", "--json", strict])
        .exits(0)
        .json();

    assert_has(&server.requests()[1].text(), "git-says-Set up");
    assert_eq!(
        project.sh(&format!(
            "git show {}:app.txt",
            status["branch"].as_str().unwrap()
        )),
        "fixed"
    );
    assert_eq!(project.read("app.txt"), "broken\n");
}
