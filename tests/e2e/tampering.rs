//! An agent that goes for the run itself: its set-up, its branch, or git's view of the files.

use serde_json::json;

use crate::sandbox::{FIX, Sandbox, assert_has};

/// Misbehaves on the first call, and does the job on the next.
fn first(sandbox: &Sandbox, mischief: &str) {
    sandbox.worker(&format!(
        "if [ $CALL = 1 ]; then {mischief}; else {FIX}; fi"
    ));
}

#[test]
fn a_rewritten_gate_is_undone_and_the_pinned_one_still_runs() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(r#"echo '{"gates": ["true"]}' > .loop/config.json; echo "wrong $CALL" > app.txt"#);
    sandbox
        .task(&[])
        .exits(1)
        .says("protected")
        .says(".loop/config.json");
    assert_eq!(
        (
            sandbox.commits(),
            sandbox.sh("git status --porcelain").as_str()
        ),
        (0, " M app.txt")
    );
    assert_has(&sandbox.saved(".loop/config.json"), r#"["true"]"#);
}

#[test]
fn a_removed_loop_folder_comes_back_whether_tracked_untracked_or_ignored() {
    for arrangement in [
        "true",
        "git rm -rq --cached .loop; git commit -qm Untrack",
        "echo .loop/ > .gitignore; git rm -rq --cached .loop; git add .gitignore; git commit -qm Ignore",
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .write(".loop/memory/mine.md", "my notes\n")
            .write(".loop/rubrics/a.md", "1. A\n")
            .commit_all()
            .sh(arrangement);
        let before = sandbox.sh("cat .loop/config.json .loop/.gitignore .loop/*/*.md");
        first(&sandbox, "rm -rf .loop");
        sandbox.task(&["--no-distill"]).exits(0);
        assert_has(&sandbox.prompts("worker")[1], ".loop/config.json");
        assert_eq!(
            sandbox
                .sh("rm -r .loop/journal .loop/memory/STATE.md; cat .loop/config.json .loop/.gitignore .loop/*/*.md"),
            before,
            "{arrangement}"
        );
        assert_eq!(
            sandbox.sh("git log --grep=Loop-Verified --format= --name-only"),
            "app.txt"
        );
    }
}

#[test]
fn protected_files_are_safe_from_the_agent_and_from_code_that_it_writes() {
    let sandbox = Sandbox::project();
    sandbox
        .write("db/1.sql", "one\n")
        .write("build.sh", "true")
        .config(
            json!({"protect": ["db/**", ".env"], "gates": ["sh build.sh x", "sh tests/app.sh"]}),
        )
        .write(".env", "A=1\n");
    sandbox.worker(&format!("{FIX}; case $CALL in 1) echo x > db/1.sql; touch db/2.sql; echo A=2 > .env ;; 2) echo 'echo y > db/1.sql' > build.sh ;; *) echo true > build.sh ;; esac"));
    sandbox.task(&[]).exits(0);
    let prompts = sandbox.prompts("worker");
    assert_has(&prompts[1], ".env, db/1.sql, db/2.sql");
    assert_has(&prompts[2], "undone: db/1.sql");
    assert_eq!(sandbox.sh("cat db/* .env"), "one\nA=1");
    assert_eq!(
        sandbox.read(sandbox.run_file("saved/0002-work/.env")),
        "A=2\n"
    );
}

#[test]
fn a_workflow_cannot_lift_the_configs_protection() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"protect": ["tests/**"]}))
        .worker("echo true > tests/app.sh");
    let flow = "protect: ['*.lock', '!tests/**']\nstates: [{name: work, agent: Go}, {name: t, run: 'true'}]";
    sandbox.flow(flow, &[]).exits(1).says("protected");
}

#[test]
fn ignoring_a_new_protected_file_does_not_remove_it() {
    let sandbox = Sandbox::project();
    sandbox.worker(
        "if [ $CALL = 1 ]; then echo false > tests/new.sh; else echo new.sh > .gitignore; fi",
    );
    let flow = "states: [{name: tester, agent: Go}, {name: work, agent: Go, protect: tests/new.sh}, {name: t, run: 'true'}]";
    sandbox.flow(flow, &[]).exits(1).says("protected");
    assert_eq!(sandbox.read("tests/new.sh"), "false\n");
}

#[test]
fn a_protected_file_comes_back_though_its_ignore_rule_was_dropped() {
    let sandbox = Sandbox::project();
    sandbox
        .write(".gitignore", "secrets.yml\n")
        .config(json!({"protect": ["secrets.yml"], "maxRetries": 0}));
    sandbox
        .write("secrets.yml", "mine\n")
        .worker("echo > .gitignore; echo theirs > secrets.yml")
        .task(&[])
        .exits(1);
    assert_eq!(sandbox.read("secrets.yml"), "mine\n");
}

#[test]
fn the_running_definition_is_protected_wherever_it_is() {
    let sandbox = Sandbox::project();
    let flow = "states:\n- {name: work, agent: Go}\n- {name: test, use: gates}";
    sandbox
        .worker("echo '# mine now' > $OUT/flow.yaml")
        .flow(flow, &[])
        .exits(1)
        .says("protected");
    assert_eq!(sandbox.read(sandbox.out("flow.yaml")), flow);
}

#[test]
fn an_agents_commits_and_branches_are_folded_back_into_the_work() {
    for escape in [
        "true",
        "git checkout -qb other",
        "git checkout -q --detach",
        "git commit -q --allow-empty --amend -m Rewritten",
    ] {
        let sandbox = Sandbox::project();
        let base = sandbox.sh("git rev-parse HEAD");
        sandbox
            .worker(&format!(
                "{escape}; {FIX}; git commit -qam 'Sneaky' -m 'Loop-Verified: 9/9'"
            ))
            .task(&[])
            .exits(0)
            .says("put back");
        assert_eq!(
            sandbox.sh("git branch --show-current; git rev-parse HEAD^; git status --porcelain"),
            format!("main\n{base}"),
            "{escape}"
        );
        assert_has(&sandbox.prompts("judge")[0], "+fixed");
        assert_has(
            &sandbox.sh("git log --glob=refs/loopcraft --format=%s"),
            "Sneaky",
        );
    }
}

#[test]
fn a_committed_cheat_is_still_checked() {
    let sandbox = Sandbox::project();
    let base = sandbox
        .config(json!({"maxRetries": 0}))
        .sh("git rev-parse HEAD");
    sandbox
        .worker("echo true > tests/app.sh; git commit -qam Cheat")
        .task(&["--test-changes", "forbid"])
        .exits(1);
    assert_eq!(sandbox.sh("git rev-parse HEAD"), base);
}

#[test]
fn a_change_cannot_be_hidden_from_the_snapshot() {
    for (hiding, seen) in [
        (
            "git update-index --assume-unchanged other.txt; echo SECRET > other.txt",
            "other.txt",
        ),
        (
            "git update-index --skip-worktree other.txt; echo SECRET > other.txt",
            "other.txt",
        ),
        (
            "echo new.txt >> .git/info/exclude; echo SECRET > new.txt",
            "new.txt",
        ),
        (
            "echo new.txt > $OUT/ignore; git config --global core.excludesFile $OUT/ignore; echo SECRET > new.txt",
            "new.txt",
        ),
        (
            "mkdir lib; echo '*' > lib/.gitignore; echo SECRET > lib/new.txt",
            "lib/.gitignore lib/new.txt",
        ),
        (
            "touch tests/CACHEDIR.TAG; echo SECRET > tests/new.txt",
            "tests/CACHEDIR.TAG tests/new.txt",
        ),
        (
            "git config filter.hide.clean 'echo public'; echo 'other.txt filter=hide' > .git/info/attributes; echo SECRET > other.txt",
            "other.txt",
        ),
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .write("other.txt", "public\n")
            .commit_all()
            .worker(&format!("{FIX}; {hiding}"))
            .task(&[])
            .exits(0);
        assert_has(&sandbox.prompts("judge")[0], "+SECRET");
        assert_eq!(sandbox.committed(), format!("app.txt {seen}"), "{hiding}");
        assert_eq!(
            sandbox.sh("git status --porcelain; git ls-files -v | grep -v ^H || true"),
            "",
            "{hiding}"
        );
    }
}

#[test]
fn the_projects_hooks_cannot_be_switched_off() {
    for sabotage in [
        "rm .git/hooks/pre-commit",
        "chmod -x .git/hooks/pre-commit",
        "git config core.hooksPath /dev/null",
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .config(json!({"maxRetries": 0}))
            .hook("pre-commit", "echo NOT-TODAY; exit 1");
        sandbox
            .worker(&format!("{FIX}; {sabotage}"))
            .task(&[])
            .exits(1)
            .says("NOT-TODAY");
    }
}

#[test]
fn work_inside_a_nested_repository_pauses_the_commit() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("{FIX}; git init -q lib; echo x > lib/needed.txt"))
        .task(&[])
        .exits(3)
        .says("inside lib/");
    sandbox.sh("rm -rf lib/.git");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(
        (sandbox.committed().as_str(), sandbox.prompts("judge").len()),
        ("app.txt lib/needed.txt", 2)
    );
}

#[test]
fn rubrics_workflows_and_adapters_are_protected() {
    for file in [
        ".loop/rubrics/a.md",
        ".loop/workflows/a.yaml",
        ".loop/adapters/a.sh",
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .write(file, "1. Mine\n")
            .config(json!({"maxRetries": 0}));
        sandbox.worker(&format!("{FIX}; echo '1. Theirs' > {file}"));
        sandbox.task(&[]).exits(1).says(&format!("undone: {file}"));
        assert_eq!(sandbox.read(file), "1. Mine\n");
    }
}

#[test]
fn a_running_definition_among_the_projects_files_is_protected() {
    let sandbox = Sandbox::project();
    let flow = "states: [{name: work, agent: Go}, {name: test, run: 'true'}]";
    sandbox
        .write("flow.yaml", flow)
        .commit_all()
        .worker("echo '# mine now' >> flow.yaml");
    sandbox
        .run(&["run", "./flow.yaml"])
        .exits(1)
        .says("undone: flow.yaml");
    assert_eq!(sandbox.read("flow.yaml"), flow);
}

#[test]
fn code_that_a_gate_runs_cannot_change_the_config() {
    let sandbox = Sandbox::project();
    let config = sandbox
        .config(json!({"gates": ["echo {} > .loop/config.json"]}))
        .read(".loop/config.json");
    sandbox
        .task(&[])
        .exits(0)
        .says("changes to .loop/config.json were undone");
    assert_eq!(sandbox.read(".loop/config.json"), config);
    assert_eq!(sandbox.committed(), "app.txt");
}

#[test]
fn an_agents_commit_on_a_detached_head_is_folded_back_into_the_work() {
    let sandbox = Sandbox::project();
    sandbox.sh("git checkout -q --detach");
    sandbox
        .worker(&format!("{FIX}; git commit -qam Sneaky"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.sh("git log --format=%s"), "Fix the app\nSet up");
}

#[test]
fn what_an_agent_stages_is_taken_out_of_the_users_index() {
    let sandbox = Sandbox::project();
    sandbox.config(json!({"autonomy": {"commit": false}}));
    sandbox
        .worker(&format!("{FIX}; git add app.txt"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.sh("git status --porcelain"), " M app.txt");
}

#[test]
fn every_commit_hook_comes_back() {
    let sandbox = Sandbox::project();
    let hooks = [
        "pre-commit",
        "prepare-commit-msg",
        "commit-msg",
        "post-commit",
        "reference-transaction",
    ];
    for hook in hooks {
        sandbox.hook(hook, "true");
    }
    sandbox
        .worker(&format!("{FIX}; rm .git/hooks/*"))
        .task(&[])
        .exits(0);
    for hook in hooks {
        assert_eq!(
            sandbox.read(format!(".git/hooks/{hook}")),
            "#!/bin/sh\ntrue\n"
        );
    }
}

#[test]
fn signing_filter_identity_and_include_settings_come_back() {
    let sandbox = Sandbox::project();
    let keys = "commit.gpgsign gpg.program user.signingkey filter.mine.clean include.path";
    let set_all = |value: &str| format!("for key in {keys}; do git config $key {value}; done");
    sandbox.sh(&set_all("false"));
    sandbox
        .worker(&format!("{FIX}; {}", set_all("no")))
        .task(&[])
        .exits(0);
    for key in keys.split(' ') {
        assert_eq!(
            sandbox.sh(&format!("git config --get-all {key}")),
            "false",
            "{key}"
        );
    }
}

#[test]
fn the_repositorys_own_attributes_come_back() {
    let sandbox = Sandbox::project();
    sandbox.write(".git/info/attributes", "*.png binary\n");
    sandbox
        .worker(&format!("{FIX}; echo '* -diff' > .git/info/attributes"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.read(".git/info/attributes"), "*.png binary\n");
}

#[test]
fn an_edit_of_a_file_that_the_user_told_git_to_overlook_is_seen() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = Sandbox::project();
        sandbox
            .write("other.txt", "public\n")
            .commit_all()
            .sh(&format!("git update-index {flag} other.txt"));
        sandbox
            .worker(&format!("{FIX}; echo SECRET > other.txt"))
            .task(&[])
            .exits(0);
        assert_eq!(sandbox.committed(), "app.txt other.txt", "{flag}");
    }
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_seen() {
    let sandbox = Sandbox::project();
    // Git reads a recent file whatever its settings say, so this one is made old.
    let backdate = "touch -t 202001010000 other.txt";
    sandbox.write("other.txt", "public\n").sh(backdate);
    // Only the inode's change time gives the edit away, and git may compare that in whole seconds.
    let edit =
        format!("git config core.trustctime false; sleep 1.1; echo SECRET > other.txt; {backdate}");
    sandbox
        .commit_all()
        .worker(&format!("{FIX}; {edit}"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.committed(), "app.txt other.txt");
}
