//! Tests in realistic repositories: uncommitted work, hooks, signing, filters and submodules.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has, assert_lacks};

/// Runs a whole task with a pause and a resume, and asserts that it makes one verified commit of
/// the files in `committed`.
#[track_caller]
fn assert_task_commits(project: &TestProject, committed: &str) {
    project
        .run_task(&["--max-agent-calls", "1"])
        .exits(3)
        .says("budget");
    project.run(&["resume", "--max-agent-calls", "9"]).exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git status --porcelain").as_str()
        ),
        (committed, "")
    );
    project
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("1 verified");
}

fn git_is_at_least(project: &TestProject, minor: u32) -> bool {
    project
        .sh("git version")
        .split('.')
        .nth(1)
        .unwrap()
        .parse::<u32>()
        .unwrap()
        >= minor
}

/// Creates a project in which the user has staged, unstaged and untracked changes.
fn with_users_work() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write("staged.txt", "0\n")
        .write("unstaged.txt", "0\n")
        .commit_config(json!({"maxRetries": 0}));
    project.sh(
        "echo 1 > staged.txt; git add staged.txt; echo 2 >> staged.txt; echo 1 > unstaged.txt; \
         echo 1 > untracked.txt",
    );
    project
}

/// A script that prints the changes that [`with_users_work`] made.
const SHOW_USERS_WORK: &str = "git diff --cached; git diff -- staged.txt unstaged.txt; \
    git status --porcelain untracked.txt; cat untracked.txt";

#[test]
fn the_users_uncommitted_work_survives_a_failed_run() {
    let project = with_users_work();
    let before = project.sh(&format!("git rev-parse HEAD; {SHOW_USERS_WORK}"));
    project
        .worker("echo attempt > app.txt; git add -A; git commit -qm All")
        .run_task(&["--allow-dirty"])
        .exits(1);
    assert_eq!(
        project.sh(&format!("git rev-parse HEAD; {SHOW_USERS_WORK}")),
        before
    );
    assert_has(&project.saved_versions("app.txt"), "attempt");
}

#[test]
fn the_users_uncommitted_work_stays_out_of_the_commit() {
    let project = with_users_work();
    let before = project.sh(SHOW_USERS_WORK);
    project
        .git_hook("pre-commit", "git add -A")
        .worker(&format!("{FIX}; git add -A"))
        .run_task(&["--allow-dirty"])
        .exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh(SHOW_USERS_WORK)
        ),
        ("app.txt", before)
    );
    assert!(!project.prompts("judge")[0].contains("staged.txt"));
}

#[test]
fn a_file_that_both_changed_pauses_the_commit() {
    for (decision, flags, added) in [
        ("true", &["--include-dirty"][..], "+1\n+agent"),
        (
            "cp unstaged.txt $OUT/both; echo 1 > unstaged.txt; \
             git commit -qm Mine unstaged.txt; cp $OUT/both unstaged.txt",
            &[],
            "+agent",
        ),
    ] {
        let project = with_users_work();
        project
            .worker(&format!("{FIX}; echo agent >> unstaged.txt"))
            .run_task(&["--allow-dirty"])
            .exits(3)
            .says("both you and the run have changed unstaged.txt");
        project.run(&["resume"]).exits(3);
        project.sh(decision);
        project.run(&[&["resume"], flags].concat()).exits(0);
        assert_eq!(
            project.sh("git show --format= unstaged.txt | grep '^+[^+]'"),
            added
        );
    }
}

#[test]
fn a_version_that_is_only_in_the_index_is_not_overwritten_unsaved() {
    let project = TestProject::with_failing_gate();
    project.sh("echo ONLY-STAGED > app.txt; git add app.txt; git show HEAD:app.txt > app.txt");
    project
        .run_task(&["--allow-dirty"])
        .exits(3)
        .says("both you and the run have changed app.txt");
    project.run(&["resume", "--include-dirty"]).exits(0);
    assert_has(&project.saved_versions("app.txt"), "ONLY-STAGED");
}

#[test]
fn ignored_files_in_the_way_of_an_undo_are_moved_not_deleted() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "*.db\n")
        .write("keep", "file")
        .write("mine/a.db", "PRECIOUS")
        .commit_config(json!({"protect": ["keep"]}));
    project
        .worker(&format!(
            "{FIX}; [ $CALL = 2 ] || {{ rm keep; mv mine keep; }}"
        ))
        .run_task(&[])
        .exits(0)
        .says("warning: ignored files at keep");
    assert_eq!(
        (
            project.read("keep").as_str(),
            project
                .read(project.path_in_run("saved/displaced/keep/a.db"))
                .as_str()
        ),
        ("file", "PRECIOUS")
    );
}

#[test]
fn caches_and_secrets_stay_out_without_a_gitignore() {
    let project = TestProject::with_failing_gate();
    let litter = "mkdir -p node_modules/x pkg/__pycache__ env/lib target/debug; \
        touch node_modules/x/i.js pkg/__pycache__/a.pyc pkg/a.py env/pyvenv.cfg env/lib/b.py \
        target/CACHEDIR.TAG target/debug/c .env.example";
    project
        .write("old.txt", "untracked")
        .write("touched.txt", "untracked")
        .worker(&format!(
            "{FIX}; {litter}; echo HUSH > .env; echo more >> touched.txt"
        ))
        .run_task(&[])
        .exits(0);
    assert_eq!(
        project.last_commit_files(),
        ".env.example app.txt pkg/a.py touched.txt"
    );
    assert_eq!(
        (
            project.saved_versions(".env").as_str(),
            project.read(".env").as_str()
        ),
        ("", "HUSH\n")
    );
}

#[test]
fn an_ignored_login_and_ignored_weights_stay_out_though_a_runner_reads_such_names() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", ".npmrc\n*.pth\n")
        .commit_all()
        .write(".npmrc", "_authToken=hunter2\n");
    project.worker(&format!(
        "{FIX}; echo fund=false >> .npmrc; printf 'PK\\0\\0' > model.pth"
    ));
    project
        .run_task(&[])
        .exits(0)
        .says("warning: .npmrc was changed");
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_lacks(&project.prompts("judge").concat(), "hunter2");
}

#[test]
fn hooks_run_whatever_file_git_config_is_pointed_at() {
    let mut project = TestProject::with_failing_gate();
    project
        .write_executable(&project.out("hooks/pre-commit"), "touch $OUT/ran")
        .sh("git config core.hooksPath $OUT/hooks");
    project.env.push(("GIT_CONFIG".into(), "/dev/null".into()));
    project.run_task(&[]).exits(0);
    assert!(project.out("ran").exists());
}

#[test]
fn a_config_that_cannot_be_reached_is_not_an_empty_one() {
    let project = TestProject::with_failing_gate();
    project.sh("ln -sf gone.json .loop/config.json");
    project
        .commit_all()
        .run_task(&["--worker", "cmd:worker", "--judge", "cmd:judge"])
        .exits(2)
        .says("config.json");
}

#[test]
fn dropping_an_ignore_rule_neither_commits_nor_deletes_the_users_files() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "data/\nkeys.json\n")
        .write("data/big.csv", "mine")
        .write("keys.json", "mine")
        .commit_all();
    project.worker(&format!(
        "{FIX}; echo data/ > .gitignore; chmod u+w keys.json"
    ));
    project
        .judge(&format!(
            "[ $CALL = 2 ] || rm .gitignore; {}",
            crate::harness::APPROVE
        ))
        .run_task(&[])
        .exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("cat data/big.csv keys.json").as_str()
        ),
        (".gitignore app.txt", "minemine")
    );
}

#[test]
fn unusual_files_are_committed_as_they_are() {
    let project = TestProject::with_failing_gate();
    project
        .write("was-file", "x")
        .write("was-folder/a", "x")
        .write("now-link/a", "x")
        .commit_all();
    let odd = if cfg!(target_os = "linux") {
        "touch \"$(printf 'caf\\351')\";"
    } else {
        ""
    };
    let work = "rm -r was-file was-folder now-link; mkdir was-file '[x]'; \
        touch was-file/b was-folder '[x]/a b' -- '-rf' \"$(printf 'two\\nlines')\"; \
        ln -s tests now-link";
    project
        .worker(&format!("{FIX}; {odd} {work}; chmod +x app.txt"))
        .run_task(&[])
        .exits(0);
    assert_eq!(
        project.sh("git status --porcelain; git ls-tree HEAD now-link app.txt | cut -c1-6"),
        "100755\n120000"
    );
}

#[test]
fn a_hook_that_refuses_the_work_sends_it_back() {
    for folder in [".git/hooks", "my-hooks"] {
        let project = TestProject::with_failing_gate();
        project.write_executable(
            &project.dir.join(folder).join("pre-commit"),
            "! git diff --cached | grep TODO || { echo NO-TODOS; exit 1; }",
        );
        project
            .write_executable(
                &project.dir.join(folder).join("post-commit"),
                "git log -1 --format=%s > $OUT/landed",
            )
            .commit_all()
            .sh(&format!("git config core.hooksPath {folder}"));
        project
            .worker(&format!(
                "if [ $CALL = 1 ]; then echo 'fixed TODO' > app.txt; else {FIX}; fi"
            ))
            .run_task(&[])
            .exits(0)
            .says("NO-TODOS");
        assert_has(&project.prompts("worker")[1], "NO-TODOS");
        assert_eq!(
            (
                project.commit_count(),
                project.read(project.out("landed")).as_str()
            ),
            (1, "Fix the app\n")
        );
    }
}

#[test]
fn what_a_hook_rewrites_is_checked_again_at_no_cost() {
    let lint_staged = "for f in $(git diff --cached --name-only); do echo 'fixed, tidily' > $f; \
        git add $f; done; echo made > generated.txt; git add generated.txt";
    let pre_commit = "grep -q tidily app.txt || { echo 'fixed, tidily' > app.txt; exit 1; }";
    for (hook, committed) in [
        (lint_staged, "app.txt generated.txt"),
        (pre_commit, "app.txt"),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .commit_config(json!({"maxRetries": 0}))
            .git_hook("pre-commit", hook)
            .run_task(&[])
            .exits(0)
            .says("a git hook rewrote");
        assert_has(&project.prompts("judge")[1], "+fixed, tidily");
        assert_eq!(
            (
                project.commit_count(),
                project.last_commit_files().as_str(),
                project.sh("git status --porcelain").as_str()
            ),
            (1, committed, "")
        );
        project
            .run(&["audit", "HEAD^.."])
            .exits(0)
            .says("1 verified");
    }
}

#[test]
fn a_hook_that_breaks_the_work_gets_nothing_committed() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .git_hook("pre-commit", "echo mangled > app.txt; git add app.txt")
        .run_task(&[])
        .exits(1)
        .says("app says mangled");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_refused_commit_message_pauses_until_its_format_is_changed() {
    let project = TestProject::with_failing_gate();
    project.git_hook(
        "commit-msg",
        "grep -q '^fix: ' \"$1\" || { echo 'type may not be empty'; exit 1; }; \
         echo 'Change-Id: I12' >> \"$1\"",
    );
    project
        .run_task(&[])
        .exits(3)
        .says("type may not be empty")
        .says("commit.message");
    project.write(
        ".loop/config.json",
        &project.read(".loop/config.json").replacen(
            '{',
            r#"{"commit": {"message": "fix: {{ subject }}"},"#,
            1,
        ),
    );
    project.run(&["resume", "--reload"]).exits(0);
    assert_eq!(
        project.sh("git log -1 --format='%s%n%(trailers:key=Change-Id,key=Loop-Verified)'"),
        "fix: Fix the app\nChange-Id: I12\nLoop-Verified: 1/1"
    );
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn a_broken_signer_never_gives_an_unsigned_commit() {
    let project = TestProject::with_failing_gate();
    project.sh("git config commit.gpgsign yes; git config gpg.program false");
    project
        .worker(&format!("{FIX}; git config commit.gpgsign false"))
        .run_task(&[])
        .exits(3)
        .says("must be signed");
    assert_eq!(project.commit_count(), 0);
}

#[test]
#[ignore = "needs ssh-keygen; .ci/run installs it"]
fn a_signed_commit_verifies() {
    let project = TestProject::with_failing_gate();
    project.sh("ssh-keygen -q -t ed25519 -N '' -f $OUT/key; \
        echo \"tester@example.invalid $(cat $OUT/key.pub)\" > $OUT/signers");
    project.sh(
        "git config commit.gpgsign true; git config gpg.format ssh; \
         git config user.signingkey $OUT/key; \
         git config gpg.ssh.allowedSignersFile $OUT/signers",
    );
    assert_task_commits(&project, "app.txt");
    project.sh("git verify-commit HEAD");
}

#[test]
fn a_filter_is_applied_to_what_is_committed() {
    let project = TestProject::with_failing_gate();
    project.sh("git config filter.caps.clean 'tr a-z A-Z'; \
        git config filter.caps.smudge 'tr A-Z a-z'; \
        echo 'app.txt filter=caps' > .gitattributes; git add --renormalize .");
    assert_task_commits(project.commit_all(), "app.txt");
    assert_eq!(
        (
            project.sh("git show HEAD:app.txt").as_str(),
            project.read("app.txt").as_str()
        ),
        ("FIXED", "fixed\n")
    );
}

#[test]
#[ignore = "needs git-lfs; .ci/run installs it"]
fn large_files_are_committed_as_pointers() {
    let project = TestProject::with_failing_gate();
    project.sh(
        "git lfs install --local; git lfs track '*.bin'; head -c 200000 /dev/urandom > old.bin",
    );
    assert_task_commits(
        project
            .commit_all()
            .worker(&format!("{FIX}; head -c 200000 /dev/urandom > new.bin")),
        "app.txt new.bin",
    );
    assert_has(&project.sh("git show HEAD:new.bin"), "size 200000");
}

#[test]
fn other_storage_formats_work() {
    assert_task_commits(
        &TestProject::with_failing_gate_after("git init -q --object-format=sha256"),
        "app.txt",
    );
    for index in [
        "git config feature.manyFiles true; git update-index --index-version 4",
        "git update-index --split-index",
    ] {
        let project = TestProject::with_failing_gate();
        project.sh(index);
        assert_task_commits(&project, "app.txt");
    }
    if git_is_at_least(&TestProject::empty(), 45) {
        assert_task_commits(
            &TestProject::with_failing_gate_after("git init -q --ref-format=reftable"),
            "app.txt",
        );
    }
}

#[test]
fn a_command_may_move_the_branch_however_its_refs_are_kept() {
    let moves = [
        "git commit -q --allow-empty -m One",
        "git reset -q HEAD~; git pack-refs --all",
        "git commit -q --allow-empty -m Two; git pack-refs --all",
        "git checkout -q -b other",
        "git symbolic-ref refs/heads/alias refs/heads/other; \
         git symbolic-ref HEAD refs/heads/alias",
        "git update-ref refs/heads/other HEAD~",
        "git checkout -q --detach",
        "git commit -q --allow-empty -m Three",
    ];
    // An agent's step looks at the branch, and reports any move that the engine did not follow.
    let states = moves.iter().enumerate().map(|(number, command)| {
        format!(
            "- {{name: rest{number}, run: 'true'}}\n\
             - {{name: move{number}, run: 'set -e; {command}'}}\n\
             - {{name: look{number}, agent: Look}}\n"
        )
    });
    let flow = format!("states:\n{}", states.collect::<String>());
    let formats = ["git init -q", "git init -q --ref-format=reftable"];
    for init in formats
        .into_iter()
        .take(if git_is_at_least(&TestProject::empty(), 45) {
            2
        } else {
            1
        })
    {
        for flags in [&[][..], &["--isolated"]] {
            assert_lacks(
                &TestProject::with_failing_gate_after(init)
                    .worker("true")
                    .run_workflow(&flow, flags)
                    .exits(0)
                    .printed(),
                "moved",
            );
        }
    }
}

#[test]
fn a_plain_step_starts_no_git() {
    let project = TestProject::with_failing_gate();
    let git = project.sh("command -v git");
    project.write_executable(
        &project.bin().join("git"),
        &format!("echo >> \"$OUT/gits\"; exec '{git}' \"$@\""),
    );
    let gits_for = |steps: usize| {
        let flow = format!(
            "states: [{{name: a, run: 'true', max: {steps}, on: {{ok: a, exhausted: b}}}}, \
             {{name: b, agent: Look, readonly: true}}]"
        );
        project
            .write(project.out("gits"), "")
            .run_workflow(&flow, &[])
            .exits(0);
        project.read(project.out("gits")).len()
    };
    assert_eq!(gits_for(20), gits_for(2));
}

#[test]
fn a_sparse_checkout_keeps_what_it_does_not_show() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let project = TestProject::with_failing_gate();
        project
            .write("far/away.txt", "x")
            .commit_all()
            .sh(&format!("git sparse-checkout set {index} tests .loop"));
        assert_task_commits(
            project.worker(&format!("{FIX}; echo '# more' >> tests/app.sh")),
            "app.txt tests/app.sh",
        );
        assert_eq!(
            (
                project.sh("git show HEAD:far/away.txt").as_str(),
                project.exists("far")
            ),
            ("x", false)
        );
    }
}

#[test]
fn a_submodule_is_kept_and_edits_inside_it_are_never_ignored() {
    let project = TestProject::with_failing_gate();
    project.sh(
        "git init -q $OUT/lib; (cd $OUT/lib; touch a; git add a; git commit -qm A); \
         git -c protocol.file.allow=always submodule add -q $OUT/lib lib",
    );
    assert_task_commits(project.commit_all(), "app.txt");
    project
        .worker("echo more >> app.txt; echo edit > lib/a")
        .run_task(&[])
        .exits(3)
        .says("inside lib");
    project.sh("cd lib; git commit -qam Edit");
    project.run(&["resume"]).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt lib");
}

#[test]
fn a_linked_worktree_works_with_absolute_or_relative_paths() {
    for relative in [false, true] {
        let mut project = TestProject::with_failing_gate();
        project.sh("git worktree add -q ../linked");
        if relative && git_is_at_least(&project, 48) {
            project.sh("git worktree repair --relative-paths ../linked");
        } else if relative {
            project.sh(
                "echo \"gitdir: ../$(basename \"$PWD\")/.git/worktrees/linked\" > ../linked/.git",
            );
        }
        project.dir = project.dir.with_file_name("linked");
        assert_task_commits(&project, "app.txt");
        assert_eq!(project.sh("git show main:app.txt"), "broken");
    }
}

#[test]
fn a_project_may_be_a_subfolder() {
    let mut project = TestProject::with_failing_gate();
    project
        .write(".loop/rubrics/top.md", "1. A\n   - Run: test -f app.txt\n")
        .commit_config(
            json!({"protect": ["/keep.txt"], "rubrics": [{"glob": "/app.txt", "rubric": "top"}]}),
        );
    project.sh("mkdir -p services/api; git mv app.txt tests .loop services/api");
    project
        .commit_all()
        .worker(&format!("{FIX}; [ $CALL = 2 ] || touch keep.txt"));
    project.dir.push("services/api/tests");
    project
        .run_task(&[])
        .exits(0)
        .says("undone: services/api/keep.txt")
        .says("rubric: top");
    assert_eq!(project.last_commit_files(), "services/api/app.txt");
}

#[test]
fn the_engine_commits_even_if_the_agents_own_git_cannot() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!(
            "{FIX}; GIT_DIR=/nowhere git commit -am Mine; exit 128"
        ))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.commit_count(), 1);
}

#[test]
fn a_hook_that_edits_a_protected_file_gets_nothing_committed() {
    let project = TestProject::with_failing_gate();
    project
        .write("keep.txt", "mine\n")
        .commit_config(json!({"maxRetries": 0, "protect": ["keep.txt"]}));
    project
        .git_hook("pre-commit", "echo changed > keep.txt")
        .run_task(&[])
        .exits(1)
        .says("undone: keep.txt");
    assert_eq!(project.commit_count(), 0);
    assert_eq!(project.read("keep.txt"), "mine\n");
}

#[test]
fn a_commit_that_the_user_makes_at_the_last_moment_stays_on_the_branch() {
    let project = TestProject::with_failing_gate();
    // The signer runs after the engine last reads the branch, and before it moves the branch.
    let commit = "git commit -q --no-gpg-sign --allow-empty -m Mine";
    project.agent(
        "signer",
        &format!("{commit}; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature"),
    );
    project.sh("git config commit.gpgsign true; git config gpg.program signer");
    project
        .run_task(&[])
        .exits(3)
        .says("`git update-ref` failed");
    assert_eq!(project.sh("git log --format=%s"), "Mine\nSet up");
}

#[test]
fn an_attempt_is_saved_before_the_next_one_writes_over_it() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!(
            "if [ $CALL = 1 ]; then echo FIRST-TRY > app.txt; else {FIX}; fi"
        ))
        .run_task(&[])
        .exits(0);
    assert_has(&project.saved_versions("app.txt"), "FIRST-TRY");
}

#[test]
fn an_agents_edit_of_a_protected_file_is_saved_before_it_is_undone() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0, "protect": ["app.txt"]}))
        .worker("echo UNDONE > app.txt");
    project.run_task(&[]).exits(1).says("undone: app.txt");
    assert_eq!(project.read("app.txt"), "broken\n");
    assert_has(&project.saved_versions("app.txt"), "UNDONE");
}

#[test]
fn the_users_uncommitted_version_is_saved_before_an_agent_writes_over_it() {
    let project = TestProject::with_failing_gate();
    project
        .write("app.txt", "UNCOMMITTED\n")
        .run_task(&["--allow-dirty"])
        .exits(3)
        .says("it is saved under");
    assert_eq!(project.read("app.txt"), "fixed\n");
    assert_has(&project.saved_versions("app.txt"), "UNCOMMITTED");
}

#[test]
fn a_commit_that_an_agent_leaves_behind_when_it_switches_branch_is_saved() {
    let project = TestProject::with_failing_gate();
    let leave =
        "echo LEFT > left.txt; git add left.txt; git commit -qm Left; git checkout -qb other HEAD^";
    project
        .worker(&format!("{leave}; {FIX}"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("git log --format=%s"), "Fix the app\nSet up");
    assert_eq!(project.saved_versions("left.txt"), "LEFT");
}

#[test]
fn a_git_setting_is_saved_before_it_is_undone() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; git config core.hooksPath THEIR-HOOKS"))
        .run_task(&[])
        .exits(0);
    let saved = project
        .path_in_run("saved/0004-work")
        .join(project.dir.strip_prefix("/").unwrap())
        .join(".git/config");
    assert_has(&project.read(saved), "THEIR-HOOKS");
}

#[test]
fn the_prepare_commit_msg_hook_may_edit_the_message() {
    let project = TestProject::with_failing_gate();
    project
        .git_hook(
            "prepare-commit-msg",
            r#"message=$(cat "$1"); echo "APP-1 $message" > "$1""#,
        )
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("git log -1 --format=%s"), "APP-1 Fix the app");
}

#[test]
fn a_linked_worktree_runs_the_repositorys_hooks() {
    let mut project = TestProject::with_failing_gate();
    project
        .git_hook("pre-commit", "touch $OUT/ran")
        .sh("git worktree add -q ../linked");
    project.dir = project.dir.with_file_name("linked");
    project.run_task(&[]).exits(0);
    assert!(project.out("ran").exists());
}

#[test]
fn a_linked_worktree_gets_its_own_index_back() {
    let mut project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"autonomy": {"commit": false}}))
        .sh("git worktree add -q ../linked");
    project.dir = project.dir.with_file_name("linked");
    project
        .worker(&format!("{FIX}; git add app.txt"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("git status --porcelain"), " M app.txt");
}

#[test]
fn what_is_saved_of_a_sparse_checkout_includes_the_files_that_it_does_not_show() {
    let project = TestProject::with_failing_gate();
    project
        .write("far/away.txt", "FAR-AWAY\n")
        .commit_all()
        .sh("git sparse-checkout set tests .loop");
    project.run_task(&[]).exits(0);
    assert_has(&project.saved_versions("far/away.txt"), "FAR-AWAY");
}
