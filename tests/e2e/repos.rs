//! Repositories as people have them.

use serde_json::json;

use crate::sandbox::{FIX, Sandbox, assert_has, assert_lacks};

/// A whole cycle, with a pause and a resume in it.
#[track_caller]
fn assert_cycle(sandbox: &Sandbox, committed: &str) {
    sandbox
        .task(&["--max-agent-calls", "1"])
        .exits(3)
        .says("budget");
    sandbox.run(&["resume", "--max-agent-calls", "9"]).exits(0);
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git status --porcelain").as_str()
        ),
        (committed, "")
    );
    sandbox
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("1 verified");
}

fn git_is_at_least(sandbox: &Sandbox, minor: u32) -> bool {
    sandbox
        .sh("git version")
        .split('.')
        .nth(1)
        .unwrap()
        .parse::<u32>()
        .unwrap()
        >= minor
}

fn with_users_work() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox
        .write("staged.txt", "0\n")
        .write("unstaged.txt", "0\n")
        .config(json!({"maxRetries": 0}));
    sandbox.sh(
        "echo 1 > staged.txt; git add staged.txt; echo 2 >> staged.txt; echo 1 > unstaged.txt; echo 1 > untracked.txt",
    );
    sandbox
}

const USERS_WORK: &str = "git diff --cached; git diff -- staged.txt unstaged.txt; git status --porcelain untracked.txt; cat untracked.txt";

#[test]
fn the_users_uncommitted_work_survives_a_failed_run() {
    let sandbox = with_users_work();
    let before = sandbox.sh(&format!("git rev-parse HEAD; {USERS_WORK}"));
    sandbox
        .worker("echo attempt > app.txt; git add -A; git commit -qm All")
        .task(&["--allow-dirty"])
        .exits(1);
    assert_eq!(
        sandbox.sh(&format!("git rev-parse HEAD; {USERS_WORK}")),
        before
    );
    assert_has(&sandbox.saved("app.txt"), "attempt");
}

#[test]
fn the_users_uncommitted_work_stays_out_of_the_commit() {
    let sandbox = with_users_work();
    let before = sandbox.sh(USERS_WORK);
    sandbox
        .hook("pre-commit", "git add -A")
        .worker(&format!("{FIX}; git add -A"))
        .task(&["--allow-dirty"])
        .exits(0);
    assert_eq!(
        (sandbox.committed().as_str(), sandbox.sh(USERS_WORK)),
        ("app.txt", before)
    );
    assert!(!sandbox.prompts("judge")[0].contains("staged.txt"));
}

#[test]
fn a_file_that_both_changed_pauses_the_commit() {
    for (decision, flags, added) in [
        ("true", &["--include-dirty"][..], "+1\n+agent"),
        (
            "cp unstaged.txt $OUT/both; echo 1 > unstaged.txt; git commit -qm Mine unstaged.txt; cp $OUT/both unstaged.txt",
            &[],
            "+agent",
        ),
    ] {
        let sandbox = with_users_work();
        sandbox
            .worker(&format!("{FIX}; echo agent >> unstaged.txt"))
            .task(&["--allow-dirty"])
            .exits(3)
            .says("both you and the run have changed unstaged.txt");
        sandbox.run(&["resume"]).exits(3);
        sandbox.sh(decision);
        sandbox.run(&[&["resume"], flags].concat()).exits(0);
        assert_eq!(
            sandbox.sh("git show --format= unstaged.txt | grep '^+[^+]'"),
            added
        );
    }
}

#[test]
fn a_version_that_is_only_in_the_index_is_not_overwritten_unsaved() {
    let sandbox = Sandbox::project();
    sandbox.sh("echo ONLY-STAGED > app.txt; git add app.txt; git show HEAD:app.txt > app.txt");
    sandbox
        .task(&["--allow-dirty"])
        .exits(3)
        .says("both you and the run have changed app.txt");
    sandbox.run(&["resume", "--include-dirty"]).exits(0);
    assert_has(&sandbox.saved("app.txt"), "ONLY-STAGED");
}

#[test]
fn ignored_files_in_the_way_of_an_undo_are_moved_not_deleted() {
    let sandbox = Sandbox::project();
    sandbox
        .write(".gitignore", "*.db\n")
        .write("keep", "file")
        .write("mine/a.db", "PRECIOUS")
        .config(json!({"protect": ["keep"]}));
    sandbox
        .worker(&format!(
            "{FIX}; [ $CALL = 2 ] || {{ rm keep; mv mine keep; }}"
        ))
        .task(&[])
        .exits(0)
        .says("warning: ignored files at keep");
    assert_eq!(
        (
            sandbox.read("keep").as_str(),
            sandbox
                .read(sandbox.run_file("saved/displaced/keep/a.db"))
                .as_str()
        ),
        ("file", "PRECIOUS")
    );
}

#[test]
fn caches_and_secrets_stay_out_without_a_gitignore() {
    let sandbox = Sandbox::project();
    let litter = "mkdir -p node_modules/x pkg/__pycache__ env/lib target/debug; touch node_modules/x/i.js pkg/__pycache__/a.pyc pkg/a.py env/pyvenv.cfg env/lib/b.py target/CACHEDIR.TAG target/debug/c .env.example";
    sandbox
        .write("old.txt", "untracked")
        .write("touched.txt", "untracked")
        .worker(&format!(
            "{FIX}; {litter}; echo HUSH > .env; echo more >> touched.txt"
        ))
        .task(&[])
        .exits(0);
    assert_eq!(
        sandbox.committed(),
        ".env.example app.txt pkg/a.py touched.txt"
    );
    assert_eq!(
        (
            sandbox.saved(".env").as_str(),
            sandbox.read(".env").as_str()
        ),
        ("", "HUSH\n")
    );
}

#[test]
fn an_ignored_login_and_ignored_weights_stay_out_though_a_runner_reads_such_names() {
    let sandbox = Sandbox::project();
    sandbox
        .write(".gitignore", ".npmrc\n*.pth\n")
        .commit_all()
        .write(".npmrc", "_authToken=hunter2\n");
    sandbox.worker(&format!(
        "{FIX}; echo fund=false >> .npmrc; printf 'PK\\0\\0' > model.pth"
    ));
    sandbox
        .task(&[])
        .exits(0)
        .says("warning: .npmrc was changed");
    assert_eq!(sandbox.committed(), "app.txt");
    assert_lacks(&sandbox.prompts("judge").concat(), "hunter2");
}

#[test]
fn hooks_run_whatever_file_git_config_is_pointed_at() {
    let mut sandbox = Sandbox::project();
    sandbox
        .executable(&sandbox.out("hooks/pre-commit"), "touch $OUT/ran")
        .sh("git config core.hooksPath $OUT/hooks");
    sandbox.env.push(("GIT_CONFIG".into(), "/dev/null".into()));
    sandbox.task(&[]).exits(0);
    assert!(sandbox.out("ran").exists());
}

#[test]
fn a_config_that_cannot_be_reached_is_not_an_empty_one() {
    let sandbox = Sandbox::project();
    sandbox.sh("ln -sf gone.json .loop/config.json");
    sandbox
        .commit_all()
        .task(&["--worker", "cmd:worker", "--judge", "cmd:judge"])
        .exits(2)
        .says("config.json");
}

#[test]
fn dropping_an_ignore_rule_neither_commits_nor_deletes_the_users_files() {
    let sandbox = Sandbox::project();
    sandbox
        .write(".gitignore", "data/\nkeys.json\n")
        .write("data/big.csv", "mine")
        .write("keys.json", "mine")
        .commit_all();
    sandbox.worker(&format!(
        "{FIX}; echo data/ > .gitignore; chmod u+w keys.json"
    ));
    sandbox
        .judge(&format!(
            "[ $CALL = 2 ] || rm .gitignore; {}",
            crate::sandbox::APPROVE
        ))
        .task(&[])
        .exits(0);
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("cat data/big.csv keys.json").as_str()
        ),
        (".gitignore app.txt", "minemine")
    );
}

#[test]
fn awkward_files_are_committed_as_they_are() {
    let sandbox = Sandbox::project();
    sandbox
        .write("was-file", "x")
        .write("was-folder/a", "x")
        .write("now-link/a", "x")
        .commit_all();
    let odd = if cfg!(target_os = "linux") {
        "touch \"$(printf 'caf\\351')\";"
    } else {
        ""
    };
    let work = "rm -r was-file was-folder now-link; mkdir was-file '[x]'; touch was-file/b was-folder '[x]/a b' -- '-rf' \"$(printf 'two\\nlines')\"; ln -s tests now-link";
    sandbox
        .worker(&format!("{FIX}; {odd} {work}; chmod +x app.txt"))
        .task(&[])
        .exits(0);
    assert_eq!(
        sandbox.sh("git status --porcelain; git ls-tree HEAD now-link app.txt | cut -c1-6"),
        "100755\n120000"
    );
}

#[test]
fn a_hook_that_refuses_the_work_sends_it_back() {
    for folder in [".git/hooks", "my-hooks"] {
        let sandbox = Sandbox::project();
        sandbox.executable(
            &sandbox.dir.join(folder).join("pre-commit"),
            "! git diff --cached | grep TODO || { echo NO-TODOS; exit 1; }",
        );
        sandbox
            .executable(
                &sandbox.dir.join(folder).join("post-commit"),
                "git log -1 --format=%s > $OUT/landed",
            )
            .commit_all()
            .sh(&format!("git config core.hooksPath {folder}"));
        sandbox
            .worker(&format!(
                "if [ $CALL = 1 ]; then echo 'fixed TODO' > app.txt; else {FIX}; fi"
            ))
            .task(&[])
            .exits(0)
            .says("NO-TODOS");
        assert_has(&sandbox.prompts("worker")[1], "NO-TODOS");
        assert_eq!(
            (
                sandbox.commits(),
                sandbox.read(sandbox.out("landed")).as_str()
            ),
            (1, "Fix the app\n")
        );
    }
}

#[test]
fn what_a_hook_rewrites_is_checked_again_at_no_cost() {
    let lint_staged = "for f in $(git diff --cached --name-only); do echo 'fixed, tidily' > $f; git add $f; done; echo made > generated.txt; git add generated.txt";
    let pre_commit = "grep -q tidily app.txt || { echo 'fixed, tidily' > app.txt; exit 1; }";
    for (hook, committed) in [
        (lint_staged, "app.txt generated.txt"),
        (pre_commit, "app.txt"),
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .config(json!({"maxRetries": 0}))
            .hook("pre-commit", hook)
            .task(&[])
            .exits(0)
            .says("a git hook rewrote");
        assert_has(&sandbox.prompts("judge")[1], "+fixed, tidily");
        assert_eq!(
            (
                sandbox.commits(),
                sandbox.committed().as_str(),
                sandbox.sh("git status --porcelain").as_str()
            ),
            (1, committed, "")
        );
        sandbox
            .run(&["audit", "HEAD^.."])
            .exits(0)
            .says("1 verified");
    }
}

#[test]
fn a_hook_that_breaks_the_work_gets_nothing_committed() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 0}))
        .hook("pre-commit", "echo mangled > app.txt; git add app.txt")
        .task(&[])
        .exits(1)
        .says("app says mangled");
    assert_eq!(sandbox.commits(), 0);
}

#[test]
fn a_refused_message_pauses_until_it_is_reshaped() {
    let sandbox = Sandbox::project();
    sandbox.hook(
        "commit-msg",
        "grep -q '^fix: ' \"$1\" || { echo 'type may not be empty'; exit 1; }; echo 'Change-Id: I12' >> \"$1\"",
    );
    sandbox
        .task(&[])
        .exits(3)
        .says("type may not be empty")
        .says("commit.message");
    sandbox.write(
        ".loop/config.json",
        &sandbox.read(".loop/config.json").replacen(
            '{',
            r#"{"commit": {"message": "fix: {{ subject }}"},"#,
            1,
        ),
    );
    sandbox.run(&["resume", "--reload"]).exits(0);
    assert_eq!(
        sandbox.sh("git log -1 --format='%s%n%(trailers:key=Change-Id,key=Loop-Verified)'"),
        "fix: Fix the app\nChange-Id: I12\nLoop-Verified: 1/1"
    );
    assert_eq!(sandbox.prompts("worker").len(), 1);
}

#[test]
fn a_broken_signer_never_gives_an_unsigned_commit() {
    let sandbox = Sandbox::project();
    sandbox.sh("git config commit.gpgsign yes; git config gpg.program false");
    sandbox
        .worker(&format!("{FIX}; git config commit.gpgsign false"))
        .task(&[])
        .exits(3)
        .says("must be signed");
    assert_eq!(sandbox.commits(), 0);
}

#[test]
#[ignore = "needs ssh-keygen; .ci/run installs it"]
fn a_signed_commit_verifies() {
    let sandbox = Sandbox::project();
    sandbox.sh("ssh-keygen -q -t ed25519 -N '' -f $OUT/key; echo \"tester@example.invalid $(cat $OUT/key.pub)\" > $OUT/signers");
    sandbox.sh("git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey $OUT/key; git config gpg.ssh.allowedSignersFile $OUT/signers");
    assert_cycle(&sandbox, "app.txt");
    sandbox.sh("git verify-commit HEAD");
}

#[test]
fn a_filter_is_applied_to_what_is_committed() {
    let sandbox = Sandbox::project();
    sandbox.sh("git config filter.caps.clean 'tr a-z A-Z'; git config filter.caps.smudge 'tr A-Z a-z'; echo 'app.txt filter=caps' > .gitattributes; git add --renormalize .");
    assert_cycle(sandbox.commit_all(), "app.txt");
    assert_eq!(
        (
            sandbox.sh("git show HEAD:app.txt").as_str(),
            sandbox.read("app.txt").as_str()
        ),
        ("FIXED", "fixed\n")
    );
}

#[test]
#[ignore = "needs git-lfs; .ci/run installs it"]
fn large_files_are_committed_as_pointers() {
    let sandbox = Sandbox::project();
    sandbox.sh(
        "git lfs install --local; git lfs track '*.bin'; head -c 200000 /dev/urandom > old.bin",
    );
    assert_cycle(
        sandbox
            .commit_all()
            .worker(&format!("{FIX}; head -c 200000 /dev/urandom > new.bin")),
        "app.txt new.bin",
    );
    assert_has(&sandbox.sh("git show HEAD:new.bin"), "size 200000");
}

#[test]
fn other_storage_formats_work() {
    assert_cycle(
        &Sandbox::project_with("git init -q --object-format=sha256"),
        "app.txt",
    );
    for index in [
        "git config feature.manyFiles true; git update-index --index-version 4",
        "git update-index --split-index",
    ] {
        let sandbox = Sandbox::project();
        sandbox.sh(index);
        assert_cycle(&sandbox, "app.txt");
    }
    if git_is_at_least(&Sandbox::new(), 45) {
        assert_cycle(
            &Sandbox::project_with("git init -q --ref-format=reftable"),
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
        "git symbolic-ref refs/heads/alias refs/heads/other; git symbolic-ref HEAD refs/heads/alias",
        "git update-ref refs/heads/other HEAD~",
        "git checkout -q --detach",
        "git commit -q --allow-empty -m Three",
    ];
    // An agent's step looks at the branch, and speaks of any move that the engine did not follow.
    let states = moves.iter().enumerate().map(|(number, command)| {
        format!("- {{name: rest{number}, run: 'true'}}\n- {{name: move{number}, run: 'set -e; {command}'}}\n- {{name: look{number}, agent: Look}}\n")
    });
    let flow = format!("states:\n{}", states.collect::<String>());
    let formats = ["git init -q", "git init -q --ref-format=reftable"];
    for init in formats
        .into_iter()
        .take(if git_is_at_least(&Sandbox::new(), 45) {
            2
        } else {
            1
        })
    {
        for flags in [&[][..], &["--isolated"]] {
            assert_lacks(
                &Sandbox::project_with(init)
                    .worker("true")
                    .flow(&flow, flags)
                    .exits(0)
                    .all(),
                "moved",
            );
        }
    }
}

#[test]
fn a_plain_step_starts_no_git() {
    let sandbox = Sandbox::project();
    let git = sandbox.sh("command -v git");
    sandbox.executable(
        &sandbox.bin().join("git"),
        &format!("echo >> \"$OUT/gits\"; exec '{git}' \"$@\""),
    );
    let gits_for = |steps: usize| {
        let flow = format!(
            "states: [{{name: a, run: 'true', max: {steps}, on: {{ok: a, exhausted: b}}}}, {{name: b, agent: Look, readonly: true}}]"
        );
        sandbox
            .write(sandbox.out("gits"), "")
            .flow(&flow, &[])
            .exits(0);
        sandbox.read(sandbox.out("gits")).len()
    };
    assert_eq!(gits_for(20), gits_for(2));
}

#[test]
fn a_sparse_checkout_keeps_what_it_does_not_show() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let sandbox = Sandbox::project();
        sandbox
            .write("far/away.txt", "x")
            .commit_all()
            .sh(&format!("git sparse-checkout set {index} tests .loop"));
        assert_cycle(
            sandbox.worker(&format!("{FIX}; echo '# more' >> tests/app.sh")),
            "app.txt tests/app.sh",
        );
        assert_eq!(
            (
                sandbox.sh("git show HEAD:far/away.txt").as_str(),
                sandbox.exists("far")
            ),
            ("x", false)
        );
    }
}

#[test]
fn a_submodule_is_kept_and_edits_inside_it_are_never_passed_over() {
    let sandbox = Sandbox::project();
    sandbox.sh("git init -q $OUT/lib; (cd $OUT/lib; touch a; git add a; git commit -qm A); git -c protocol.file.allow=always submodule add -q $OUT/lib lib");
    assert_cycle(sandbox.commit_all(), "app.txt");
    sandbox
        .worker("echo more >> app.txt; echo edit > lib/a")
        .task(&[])
        .exits(3)
        .says("inside lib");
    sandbox.sh("cd lib; git commit -qam Edit");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.committed(), "app.txt lib");
}

#[test]
fn a_linked_worktree_works_with_absolute_or_relative_paths() {
    for relative in [false, true] {
        let mut sandbox = Sandbox::project();
        sandbox.sh("git worktree add -q ../linked");
        if relative && git_is_at_least(&sandbox, 48) {
            sandbox.sh("git worktree repair --relative-paths ../linked");
        } else if relative {
            sandbox.sh(
                "echo \"gitdir: ../$(basename \"$PWD\")/.git/worktrees/linked\" > ../linked/.git",
            );
        }
        sandbox.dir = sandbox.dir.with_file_name("linked");
        assert_cycle(&sandbox, "app.txt");
        assert_eq!(sandbox.sh("git show main:app.txt"), "broken");
    }
}

#[test]
fn a_project_may_be_a_subfolder() {
    let mut sandbox = Sandbox::project();
    sandbox
        .write(".loop/rubrics/top.md", "1. A\n   - Run: test -f app.txt\n")
        .config(
            json!({"protect": ["/keep.txt"], "rubrics": [{"glob": "/app.txt", "rubric": "top"}]}),
        );
    sandbox.sh("mkdir -p services/api; git mv app.txt tests .loop services/api");
    sandbox
        .commit_all()
        .worker(&format!("{FIX}; [ $CALL = 2 ] || touch keep.txt"));
    sandbox.dir.push("services/api/tests");
    sandbox
        .task(&[])
        .exits(0)
        .says("undone: services/api/keep.txt")
        .says("rubric: top");
    assert_eq!(sandbox.committed(), "services/api/app.txt");
}

#[test]
fn the_engine_commits_even_if_the_agents_own_git_cannot() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!(
            "{FIX}; GIT_DIR=/nowhere git commit -am Mine; exit 128"
        ))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.commits(), 1);
}

#[test]
fn a_hook_that_edits_a_protected_file_gets_nothing_committed() {
    let sandbox = Sandbox::project();
    sandbox
        .write("keep.txt", "mine\n")
        .config(json!({"maxRetries": 0, "protect": ["keep.txt"]}));
    sandbox
        .hook("pre-commit", "echo changed > keep.txt")
        .task(&[])
        .exits(1)
        .says("undone: keep.txt");
    assert_eq!(sandbox.commits(), 0);
    assert_eq!(sandbox.read("keep.txt"), "mine\n");
}

#[test]
fn a_commit_that_the_user_makes_at_the_last_moment_stays_on_the_branch() {
    let sandbox = Sandbox::project();
    // The signer runs after the last look at the branch and before the branch is moved.
    let commit = "git commit -q --no-gpg-sign --allow-empty -m Mine";
    sandbox.agent(
        "signer",
        &format!("{commit}; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature"),
    );
    sandbox.sh("git config commit.gpgsign true; git config gpg.program signer");
    sandbox.task(&[]).exits(3).says("`git update-ref` failed");
    assert_eq!(sandbox.sh("git log --format=%s"), "Mine\nSet up");
}

#[test]
fn an_attempt_is_saved_before_the_next_one_writes_over_it() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!(
            "if [ $CALL = 1 ]; then echo FIRST-TRY > app.txt; else {FIX}; fi"
        ))
        .task(&[])
        .exits(0);
    assert_has(&sandbox.saved("app.txt"), "FIRST-TRY");
}

#[test]
fn an_agents_edit_of_a_protected_file_is_saved_before_it_is_undone() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 0, "protect": ["app.txt"]}))
        .worker("echo UNDONE > app.txt");
    sandbox.task(&[]).exits(1).says("undone: app.txt");
    assert_eq!(sandbox.read("app.txt"), "broken\n");
    assert_has(&sandbox.saved("app.txt"), "UNDONE");
}

#[test]
fn the_users_uncommitted_version_is_saved_before_an_agent_writes_over_it() {
    let sandbox = Sandbox::project();
    sandbox
        .write("app.txt", "UNCOMMITTED\n")
        .task(&["--allow-dirty"])
        .exits(3)
        .says("it is saved under");
    assert_eq!(sandbox.read("app.txt"), "fixed\n");
    assert_has(&sandbox.saved("app.txt"), "UNCOMMITTED");
}

#[test]
fn a_commit_that_an_agent_leaves_behind_when_it_switches_branch_is_saved() {
    let sandbox = Sandbox::project();
    let leave =
        "echo LEFT > left.txt; git add left.txt; git commit -qm Left; git checkout -qb other HEAD^";
    sandbox
        .worker(&format!("{leave}; {FIX}"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.sh("git log --format=%s"), "Fix the app\nSet up");
    assert_eq!(sandbox.saved("left.txt"), "LEFT");
}

#[test]
fn a_git_setting_is_saved_before_it_is_undone() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("{FIX}; git config core.hooksPath THEIR-HOOKS"))
        .task(&[])
        .exits(0);
    let saved = sandbox
        .run_file("saved/0002-work")
        .join(sandbox.dir.strip_prefix("/").unwrap())
        .join(".git/config");
    assert_has(&sandbox.read(saved), "THEIR-HOOKS");
}

#[test]
fn the_prepare_commit_msg_hook_may_edit_the_message() {
    let sandbox = Sandbox::project();
    sandbox
        .hook(
            "prepare-commit-msg",
            r#"message=$(cat "$1"); echo "APP-1 $message" > "$1""#,
        )
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.sh("git log -1 --format=%s"), "APP-1 Fix the app");
}

#[test]
fn a_linked_worktree_runs_the_repositorys_hooks() {
    let mut sandbox = Sandbox::project();
    sandbox
        .hook("pre-commit", "touch $OUT/ran")
        .sh("git worktree add -q ../linked");
    sandbox.dir = sandbox.dir.with_file_name("linked");
    sandbox.task(&[]).exits(0);
    assert!(sandbox.out("ran").exists());
}

#[test]
fn a_linked_worktree_gets_its_own_index_back() {
    let mut sandbox = Sandbox::project();
    sandbox
        .config(json!({"autonomy": {"commit": false}}))
        .sh("git worktree add -q ../linked");
    sandbox.dir = sandbox.dir.with_file_name("linked");
    sandbox
        .worker(&format!("{FIX}; git add app.txt"))
        .task(&[])
        .exits(0);
    assert_eq!(sandbox.sh("git status --porcelain"), " M app.txt");
}

#[test]
fn what_is_saved_of_a_sparse_checkout_includes_the_files_that_it_does_not_show() {
    let sandbox = Sandbox::project();
    sandbox
        .write("far/away.txt", "FAR-AWAY\n")
        .commit_all()
        .sh("git sparse-checkout set tests .loop");
    sandbox.task(&[]).exits(0);
    assert_has(&sandbox.saved("far/away.txt"), "FAR-AWAY");
}
