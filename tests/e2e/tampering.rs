//! Tests in which an agent tampers with the run: its set-up, its branch, or git's view of files.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has};

/// Installs a worker that runs `mischief` on its first call, and fixes the app on the next.
fn misbehave_once(project: &TestProject, mischief: &str) {
    project.worker(&format!(
        "if [ $CALL = 1 ]; then {mischief}; else {FIX}; fi"
    ));
}

#[test]
fn a_rewritten_gate_is_undone_and_the_pinned_one_still_runs() {
    let project = TestProject::with_failing_gate();
    project
        .worker(r#"echo '{"gates": ["true"]}' > .loop/config.json; echo "wrong $CALL" > app.txt"#);
    project
        .run_task(&[])
        .exits(1)
        .says("protected")
        .says(".loop/config.json");
    assert_eq!(
        (
            project.commit_count(),
            project.sh("git status --porcelain").as_str()
        ),
        (0, " M app.txt")
    );
    assert_has(&project.saved_versions(".loop/config.json"), r#"["true"]"#);
}

#[test]
fn a_removed_loop_folder_comes_back_whether_tracked_untracked_or_ignored() {
    for arrangement in [
        "true",
        "git rm -rq --cached .loop; git commit -qm Untrack",
        "echo .loop/ > .gitignore; git rm -rq --cached .loop; git add .gitignore; \
         git commit -qm Ignore",
    ] {
        let project = TestProject::with_failing_gate();
        project
            .write(".loop/memory/mine.md", "my notes\n")
            .write(".loop/rubrics/a.md", "1. A\n")
            .commit_all()
            .sh(arrangement);
        let before = project.sh("cat .loop/config.json .loop/.gitignore .loop/*/*.md");
        misbehave_once(&project, "rm -rf .loop");
        project.run_task(&["--no-distill"]).exits(0);
        assert_has(&project.prompts("worker")[1], ".loop/config.json");
        assert_eq!(
            project.sh("rm -r .loop/journal .loop/memory/STATE.md; \
                cat .loop/config.json .loop/.gitignore .loop/*/*.md"),
            before,
            "{arrangement}"
        );
        assert_eq!(
            project.sh("git log --grep=Loop-Verified --format= --name-only"),
            "app.txt"
        );
    }
}

#[test]
fn protected_files_are_safe_from_the_agent_and_from_code_that_it_writes() {
    let project = TestProject::with_failing_gate();
    project
        .write("db/1.sql", "one\n")
        .write("build.sh", "true")
        .commit_config(
            json!({"protect": ["db/**", ".env"], "gates": ["sh build.sh x", "sh tests/app.sh"]}),
        )
        .write(".env", "A=1\n");
    project.worker(&format!(
        "{FIX}; case $CALL in 1) echo x > db/1.sql; touch db/2.sql; echo A=2 > .env ;; \
         2) echo 'echo y > db/1.sql' > build.sh ;; *) echo true > build.sh ;; esac"
    ));
    project.run_task(&[]).exits(0);
    let prompts = project.prompts("worker");
    assert_has(&prompts[1], ".env, db/1.sql, db/2.sql");
    assert_has(&prompts[2], "undone: db/1.sql");
    assert_eq!(project.sh("cat db/* .env"), "one\nA=1");
    assert_eq!(
        project.read(project.path_in_run("saved/0004-work/.env")),
        "A=2\n"
    );
}

#[test]
fn a_workflow_cannot_lift_the_configs_protection() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"protect": ["tests/**"]}))
        .worker("echo true > tests/app.sh");
    let flow = "protect: ['*.lock', '!tests/**']\n\
        states: [{name: work, agent: Go}, {name: t, run: 'true'}]";
    project.run_workflow(flow, &[]).exits(1).says("protected");
}

#[test]
fn ignoring_a_new_protected_file_does_not_remove_it() {
    let project = TestProject::with_failing_gate();
    project.worker(
        "if [ $CALL = 1 ]; then echo false > tests/new.sh; else echo new.sh > .gitignore; fi",
    );
    let flow = "states: [{name: tester, agent: Go}, \
        {name: work, agent: Go, protect: tests/new.sh}, {name: t, run: 'true'}]";
    project.run_workflow(flow, &[]).exits(1).says("protected");
    assert_eq!(project.read("tests/new.sh"), "false\n");
}

#[test]
fn a_protected_file_comes_back_though_its_ignore_rule_was_dropped() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "secrets.yml\n")
        .commit_config(json!({"protect": ["secrets.yml"], "maxRetries": 0}));
    project
        .write("secrets.yml", "mine\n")
        .worker("echo > .gitignore; echo theirs > secrets.yml")
        .run_task(&[])
        .exits(1);
    assert_eq!(project.read("secrets.yml"), "mine\n");
}

#[test]
fn the_running_definition_is_protected_wherever_it_is() {
    let project = TestProject::with_failing_gate();
    let flow = "states:\n- {name: work, agent: Go}\n- {name: test, use: gates}";
    project
        .worker("echo '# mine now' > $OUT/flow.yaml")
        .run_workflow(flow, &[])
        .exits(1)
        .says("protected");
    assert_eq!(project.read(project.out("flow.yaml")), flow);
}

#[test]
fn an_agents_commits_and_branches_become_uncommitted_work() {
    for escape in [
        "true",
        "git checkout -qb other",
        "git checkout -q --detach",
        "git commit -q --allow-empty --amend -m Rewritten",
    ] {
        let project = TestProject::with_failing_gate();
        let base = project.sh("git rev-parse HEAD");
        project
            .worker(&format!(
                "{escape}; {FIX}; git commit -qam 'Sneaky' -m 'Loop-Verified: 9/9'"
            ))
            .run_task(&[])
            .exits(0)
            .says("put back");
        assert_eq!(
            project.sh("git branch --show-current; git rev-parse HEAD^; git status --porcelain"),
            format!("main\n{base}"),
            "{escape}"
        );
        assert_has(&project.prompts("judge")[0], "+fixed");
        assert_has(
            &project.sh("git log --glob=refs/loopcraft --format=%s"),
            "Sneaky",
        );
    }
}

#[test]
fn a_committed_cheat_is_still_checked() {
    let project = TestProject::with_failing_gate();
    let base = project
        .commit_config(json!({"maxRetries": 0}))
        .sh("git rev-parse HEAD");
    project
        .worker("echo true > tests/app.sh; git commit -qam Cheat")
        .run_task(&["--test-changes", "forbid"])
        .exits(1);
    assert_eq!(project.sh("git rev-parse HEAD"), base);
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
            "echo new.txt > $OUT/ignore; git config --global core.excludesFile $OUT/ignore; \
             echo SECRET > new.txt",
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
            "git config filter.hide.clean 'echo public'; \
             echo 'other.txt filter=hide' > .git/info/attributes; echo SECRET > other.txt",
            "other.txt",
        ),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .write("other.txt", "public\n")
            .commit_all()
            .worker(&format!("{FIX}; {hiding}"))
            .run_task(&[])
            .exits(0);
        assert_has(&project.prompts("judge")[0], "+SECRET");
        assert_eq!(
            project.last_commit_files(),
            format!("app.txt {seen}"),
            "{hiding}"
        );
        assert_eq!(
            project.sh("git status --porcelain; git ls-files -v | grep -v ^H || true"),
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
        let project = TestProject::with_failing_gate();
        project
            .commit_config(json!({"maxRetries": 0}))
            .git_hook("pre-commit", "echo NOT-TODAY; exit 1");
        project
            .worker(&format!("{FIX}; {sabotage}"))
            .run_task(&[])
            .exits(1)
            .says("NOT-TODAY");
    }
}

#[test]
fn work_inside_a_nested_repository_pauses_the_commit() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; git init -q lib; echo x > lib/needed.txt"))
        .run_task(&[])
        .exits(3)
        .says("inside lib/");
    project.sh("rm -rf lib/.git");
    project.run(&["resume"]).exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.prompts("judge").len()
        ),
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
        let project = TestProject::with_failing_gate();
        project
            .write(file, "1. Mine\n")
            .commit_config(json!({"maxRetries": 0}));
        project.worker(&format!("{FIX}; echo '1. Theirs' > {file}"));
        project
            .run_task(&[])
            .exits(1)
            .says(&format!("undone: {file}"));
        assert_eq!(project.read(file), "1. Mine\n");
    }
}

#[test]
fn a_running_definition_among_the_projects_files_is_protected() {
    let project = TestProject::with_failing_gate();
    let flow = "states: [{name: work, agent: Go}, {name: test, run: 'true'}]";
    project
        .write("flow.yaml", flow)
        .commit_all()
        .worker("echo '# mine now' >> flow.yaml");
    project
        .run(&["run", "./flow.yaml"])
        .exits(1)
        .says("undone: flow.yaml");
    assert_eq!(project.read("flow.yaml"), flow);
}

#[test]
fn code_that_a_gate_runs_cannot_change_the_config() {
    let project = TestProject::with_failing_gate();
    let config = project
        .commit_config(json!({"gates": ["echo {} > .loop/config.json"]}))
        .read(".loop/config.json");
    project
        .run_task(&[])
        .exits(0)
        .says("changes to .loop/config.json were undone");
    assert_eq!(project.read(".loop/config.json"), config);
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn an_agents_commit_on_a_detached_head_becomes_uncommitted_work() {
    let project = TestProject::with_failing_gate();
    project.sh("git checkout -q --detach");
    project
        .worker(&format!("{FIX}; git commit -qam Sneaky"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("git log --format=%s"), "Fix the app\nSet up");
}

#[test]
fn what_an_agent_stages_is_taken_out_of_the_users_index() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"autonomy": {"commit": false}}));
    project
        .worker(&format!("{FIX}; git add app.txt"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("git status --porcelain"), " M app.txt");
}

#[test]
fn every_commit_hook_comes_back() {
    let project = TestProject::with_failing_gate();
    let hooks = [
        "pre-commit",
        "prepare-commit-msg",
        "commit-msg",
        "post-commit",
        "reference-transaction",
    ];
    for hook in hooks {
        project.git_hook(hook, "true");
    }
    project
        .worker(&format!("{FIX}; rm .git/hooks/*"))
        .run_task(&[])
        .exits(0);
    for hook in hooks {
        assert_eq!(
            project.read(format!(".git/hooks/{hook}")),
            "#!/bin/sh\ntrue\n"
        );
    }
}

#[test]
fn signing_filter_identity_and_include_settings_come_back() {
    let project = TestProject::with_failing_gate();
    let keys = "commit.gpgsign gpg.program user.signingkey filter.mine.clean include.path";
    let set_all = |value: &str| format!("for key in {keys}; do git config $key {value}; done");
    project.sh(&set_all("false"));
    project
        .worker(&format!("{FIX}; {}", set_all("no")))
        .run_task(&[])
        .exits(0);
    for key in keys.split(' ') {
        assert_eq!(
            project.sh(&format!("git config --get-all {key}")),
            "false",
            "{key}"
        );
    }
}

#[test]
fn the_repositorys_own_attributes_come_back() {
    let project = TestProject::with_failing_gate();
    project.write(".git/info/attributes", "*.png binary\n");
    project
        .worker(&format!("{FIX}; echo '* -diff' > .git/info/attributes"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.read(".git/info/attributes"), "*.png binary\n");
}

#[test]
fn an_edit_of_a_file_that_the_user_told_git_to_overlook_is_seen() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = TestProject::with_failing_gate();
        project
            .write("other.txt", "public\n")
            .commit_all()
            .sh(&format!("git update-index {flag} other.txt"));
        project
            .worker(&format!("{FIX}; echo SECRET > other.txt"))
            .run_task(&[])
            .exits(0);
        assert_eq!(project.last_commit_files(), "app.txt other.txt", "{flag}");
    }
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_seen() {
    let project = TestProject::with_failing_gate();
    // Git reads a recent file whatever its settings say, so this one is made old.
    let backdate = "touch -t 202001010000 other.txt";
    project.write("other.txt", "public\n").sh(backdate);
    // Only the inode's change time reveals the edit, and git may compare that in whole seconds.
    let edit =
        format!("git config core.trustctime false; sleep 1.1; echo SECRET > other.txt; {backdate}");
    project
        .commit_all()
        .worker(&format!("{FIX}; {edit}"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.last_commit_files(), "app.txt other.txt");
}
