//! The vault, `distill`, and what `task` does with them.

use serde_json::{Value, json};

use crate::sandbox::{APPROVE, FIX, Sandbox, assert_has, assert_lacks};

fn note(sandbox: &Sandbox, slug: &str, title: &str, is_verified: bool, body: &str) {
    let front = format!(
        "title: \"{title}\"\ntags:\n  - mine\ncategory: pattern  # or debugging\nverified: {is_verified}  # earned\nupdated: 2020-01-01\nsources:\n  - commit:abc # why"
    );
    sandbox.write(
        format!(".loop/memory/notes/{slug}.md"),
        &format!("---\n{front}\n---\n{body}\n"),
    );
}

/// A worker's script that investigates, with these fields changed.
pub fn investigating(changes: Value) -> String {
    let mut lesson = json!({
        "title": "Stale caches break the build", "category": "environment", "tags": ["build cache"], "diagnosis": "DIAGNOSIS", "rule": "RULE",
        "command": "cat .loop/memory/LEDGER.md; touch scribble; exit 3", "expected": "exit 3", "merge_into": "",
    });
    lesson
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    format!("cp .loop/memory/LEDGER.md $OUT/ledger; echo '{lesson}'")
}

fn memory(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(format!(".loop/memory/{name}"))
}

#[test]
fn search_ranks_by_relevance_in_any_script() {
    let sandbox = Sandbox::project();
    sandbox
        .run(&["memory", "search", "x"])
        .exits(2)
        .says("loopcraft init");
    note(
        &sandbox,
        "locks",
        "Database locks time out under load",
        true,
        "The migration holds a lock.",
    );
    note(
        &sandbox,
        "long",
        "Release notes",
        true,
        &format!("{} database", "The build is slow. ".repeat(50)),
    );
    note(
        &sandbox,
        "deep/korean",
        "캐시를 지워야 빌드가 된다",
        false,
        "오래된 캐시가 원인이다.",
    );
    note(
        &sandbox,
        "chinese",
        "时区导致测试失败",
        true,
        "Привет, часовой пояс.",
    );
    let found = |query: &str| {
        let hits = sandbox
            .run(&["memory", "search", query, "--json"])
            .exits(0)
            .json();
        hits.as_array()
            .unwrap()
            .iter()
            .map(|hit| hit["slug"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        [
            "the database is locking",
            "캐시 문제",
            "测试",
            "ПОЯС",
            "of the",
            "zebra"
        ]
        .map(found),
        ["locks long", "korean", "chinese", "chinese", "", ""]
    );
    sandbox
        .run(&["memory", "search", "빌드"])
        .says("(hypothesis)\n  .loop/memory/notes/deep/korean.md");
}

#[test]
fn check_finds_each_kind_of_flaw() {
    let sandbox = Sandbox::project();
    note(
        sandbox.vault(),
        "a",
        "Locks time out under load",
        true,
        "See [[B|that]], [[gone]] and `[[code]]`.",
    );
    note(
        &sandbox,
        "b",
        "Under load, locks time out",
        true,
        "Other words.",
    );
    sandbox
        .write(
            ".loop/memory/notes/c.md",
            "---\ntitle: C\ncategory: misc\nverified: yes\n---\n",
        )
        .write(".loop/memory/INDEX.md", "- [[a]]\n- [b](notes/b.md)\n");
    sandbox.write(
        ".loop/memory/LEDGER.md",
        "| id | stage | note |\n|---|---|---|\n| 1 | 2 | `Verify` | |\n| 2 | distilled | fail |\n",
    );
    let flaws = sandbox.run(&["memory", "check", "--json"]).exits(1).json();
    let brief: Vec<String> = flaws
        .as_array()
        .unwrap()
        .iter()
        .map(|flaw| {
            format!(
                "{} {}",
                flaw["kind"].as_str().unwrap(),
                &flaw["file"].as_str().unwrap()[13..]
            )
        })
        .collect();
    assert_eq!(
        brief,
        [
            "dangling-link notes/a.md",
            "near-duplicate notes/b.md",
            "front-matter notes/c.md",
            "front-matter notes/c.md",
            "unindexed notes/c.md",
            "open-failure LEDGER.md"
        ]
    );
}

#[test]
fn a_verified_note_is_earned_by_an_experiment_and_a_judge() {
    let sandbox = Sandbox::project();
    sandbox
        .vault()
        .worker(&investigating(json!({})))
        .write("app.txt", "my uncommitted edit");
    sandbox
        .run(&["run", "distill", "cargo | fails after a pull"])
        .exits(0);
    let row = |stage: &str| format!("| cargo \\| fails after a pull | {stage} |");
    assert_has(&sandbox.read(sandbox.out("ledger")), &row("investigate"));
    ["DIAGNOSIS", "exit=\"3\"", &row("verify")]
        .iter()
        .for_each(|part| assert_has(&sandbox.prompts("judge")[0], part));
    assert!(memory(&sandbox, "LEDGER.md").ends_with(&format!(
        "{} [[stale-caches-break-the-build]] |\n",
        row("distilled")
    )));
    let written = memory(&sandbox, "notes/stale-caches-break-the-build.md");
    [
        "verified: true\n",
        "category: environment\n",
        "tags: [\"build-cache\"]\n",
        "**Rule:** RULE",
    ]
    .iter()
    .for_each(|part| assert_has(&written, part));
    assert_has(
        &memory(&sandbox, "INDEX.md"),
        "> notes 1 · verified 100% · updated: 20",
    );
    assert_has(
        &memory(&sandbox, "INDEX.md"),
        "## environment\n- [[stale-caches-break-the-build]] — Stale caches",
    );
    assert_eq!(sandbox.sh("git status --porcelain"), " M app.txt");
    sandbox.run(&["memory", "check"]).exits(0);
    sandbox
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("1 records");
}

#[test]
fn anything_less_is_kept_as_a_hypothesis() {
    for (changes, judge) in [
        (json!({"command": "", "verified": true}), APPROVE),
        (
            json!({}),
            r#"echo '{"criteria_met": false, "reason": "it shows nothing"}'"#,
        ),
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .run(&["run", "distill", "x"])
            .exits(2)
            .says("no vault");
        sandbox
            .vault()
            .worker(&investigating(changes))
            .judge(judge)
            .run(&["run", "distill", "The build fails"])
            .exits(0)
            .says("as a hypothesis");
        assert_has(
            &memory(&sandbox, "notes/stale-caches-break-the-build.md"),
            "confidence: low\nverified: false\n",
        );
        assert_has(&memory(&sandbox, "INDEX.md"), "verified 0%");
    }
}

#[test]
fn a_related_note_is_merged_into_and_a_korean_vault_keeps_every_hand_edit() {
    for changes in [
        json!({"merge_into": "cache", "title": "Something new"}),
        json!({"title": "The stale cache breaks builds"}),
    ] {
        let sandbox = Sandbox::project();
        note(
            &sandbox,
            "cache",
            "Stale caches break the build",
            false,
            "MY OWN WORDS on the build",
        );
        let index = "\u{feff}# Memory Index\r\n> 노트 0 · verified 0% · 갱신: YYYY-MM-DD\r\n\r\n## pattern\r\n- [[cache]] 내 설명\r\n";
        let ledger = "# LEDGER — 실패 원장\n\n손으로\r\n| 날짜 | 증상 | 단계 | 노트 |\n|---|---|---|---|\n| 2020-01-01 | the build fails | fail | 메모 |\n\n맺음말\n";
        sandbox
            .write(".loop/memory/INDEX.md", index)
            .write(".loop/memory/LEDGER.md", ledger)
            .commit_all();
        sandbox
            .worker(&investigating(changes))
            .run(&["run", "distill", "the build fails"])
            .exits(0);

        assert_has(
            &sandbox.prompts("worker")[0],
            "name=\"cache\" status=\"hypothesis\"",
        );
        assert_eq!(sandbox.sh("ls .loop/memory/notes"), "cache.md");
        let merged = memory(&sandbox, "notes/cache.md");
        [
            "tags:\n  - mine\ncategory: pattern  # or debugging\nverified: true  # earned\n",
            "\"\n  - commit:abc # why\n",
            "---\nMY OWN WORDS on the build\n\n## 20",
            "DIAGNOSIS",
        ]
        .iter()
        .for_each(|part| assert_has(&merged, part));
        let today = merged.split("updated: ").nth(1).unwrap()[..10].to_owned();
        assert_eq!(
            memory(&sandbox, "INDEX.md"),
            index
                .replace("0 · verified 0%", "1 · verified 100%")
                .replace("YYYY-MM-DD", &today)
        );
        assert_eq!(
            memory(&sandbox, "LEDGER.md"),
            ledger.replace("| fail | 메모 |", "| distilled | 메모 [[cache]] |")
        );
    }
}

/// Fails once before it fixes the app, and investigates like this.
fn stumbling(sandbox: &Sandbox, investigation: &str) {
    sandbox.worker(&format!("case $LOOPCRAFT_STATE$LOOPCRAFT_VISIT in work1) echo nope > app.txt ;; work2) {FIX} ;; *) {investigation} ;; esac"));
}

#[test]
fn task_consults_distills_and_hands_off_in_commits_of_their_own() {
    let sandbox = Sandbox::project();
    note(&sandbox, "app", "The app needs care", false, "REMEMBERED");
    note(&sandbox, "other", "Zebras", true, "UNRELATED");
    sandbox
        .write(
            ".loop/memory/STATE.md",
            "# STATE — 세션 인계\n\n## 지금 하던 것\n- 내 메모\n\n## 열린 질문\n- (없음)\n",
        )
        .vault();
    stumbling(&sandbox, &investigating(json!({})));
    sandbox.task(&[]).exits(0);
    let workers = sandbox.prompts("worker");
    assert_has(
        &workers[0],
        "status=\"hypothesis\">\nThe app needs care\n\nREMEMBERED",
    );
    assert_lacks(&workers[0], "UNRELATED");
    assert_lacks(&sandbox.prompts("judge").concat(), "REMEMBERED");
    assert_has(&workers[2], "app says nope");
    assert_has(
        &memory(&sandbox, "STATE.md"),
        "## 지금 하던 것\n- 내 메모\n- Fix the app: verified 1/1, commit ",
    );
    assert_eq!(
        sandbox.sh("git show --format=%s --name-only HEAD~2; git status --porcelain"),
        "Fix the app\n\napp.txt"
    );
    sandbox
        .run(&["audit", "--strict", "HEAD~3.."])
        .exits(0)
        .says("1 verified, 2 records");
}

#[test]
fn a_skipped_or_failed_distill_never_fails_the_task() {
    for (investigation, flags) in [
        ("touch $OUT/asked", &["--no-distill"][..]),
        ("exit 1", &[]),
        ("echo nonsense", &[]),
        ("echo 'BLOCKED: no idea'", &[]),
    ] {
        let sandbox = Sandbox::project();
        stumbling(sandbox.vault(), investigation);
        sandbox
            .hook("commit-msg", "! grep -q ^docs \"$1\"")
            .task(flags)
            .exits(0);
        assert_eq!(
            (sandbox.committed().as_str(), sandbox.out("asked").exists()),
            ("app.txt", false)
        );
        assert_eq!(
            memory(&sandbox, "LEDGER.md").contains("| investigate |"),
            flags.is_empty()
        );
        assert_has(&memory(&sandbox, "STATE.md"), "Fix the app: verified");
    }
}

#[test]
fn an_escalation_is_recorded_and_the_work_stays_out_of_that_commit() {
    let sandbox = Sandbox::project();
    stumbling(
        sandbox.vault().config(json!({"maxRetries": 0})),
        &investigating(json!({})),
    );
    sandbox.task(&[]).exits(1).says("app says nope");
    assert_has(
        &memory(&sandbox, "LEDGER.md"),
        "| Fix the app: `sh tests/app.sh` exited 2 | fail |",
    );
    assert_has(
        &memory(&sandbox, "STATE.md"),
        "## Open questions\n- Fix the app: `sh tests/app.sh` exited 2",
    );
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git status --porcelain").as_str()
        ),
        (".loop/memory/LEDGER.md .loop/memory/STATE.md", " M app.txt")
    );
    sandbox.run(&["resume", "--retry"]).exits(0);
    assert_has(
        &memory(&sandbox, "STATE.md"),
        "## Open questions\n- (none)\n",
    );
    sandbox.run(&["memory", "check"]).exits(0);
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let sandbox = Sandbox::project();
    let flow = sandbox.vault().flow_file("inputs: {who: Who}\nstates: [{name: a, use: vault.ledger, with: {symptom: '{{ inputs.who }} {{ states.a.visits }}', stage: fail}, max: 15, on: {ok: a, exhausted: done}}]");
    for writer in ["x", "y", "z"].map(|who| sandbox.spawn(&["run", &flow, who])) {
        writer.wait().exits(0);
    }
    assert_eq!(
        memory(&sandbox, "LEDGER.md").matches("| fail |").count(),
        45
    );
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_writes_each_thing_once() {
    let sandbox = Sandbox::project();
    stumbling(sandbox.vault(), &investigating(json!({})));
    assert!(sandbox.run_killed_throughout(&["run", "task", "Fix the app"], 0) > 10);
    let counts = [
        ("LEDGER.md", "Fix the app"),
        ("INDEX.md", "[["),
        ("STATE.md", "Fix the app"),
        ("notes/stale-caches-break-the-build.md", "DIAGNOSIS"),
    ];
    assert_eq!(
        (
            counts.map(|(name, part)| memory(&sandbox, name).matches(part).count()),
            sandbox.commits()
        ),
        ([1; 4], 3)
    );
}

#[test]
fn no_writer_gets_at_the_vault_while_git_reads_it() {
    let sandbox = Sandbox::project();
    let filter =
        "touch $OUT/reading; until [ -e $OUT/go ] || [ ! -d $OUT ]; do sleep 0.02; done; cat";
    sandbox
        .vault()
        .executable(&sandbox.bin().join("slow"), filter)
        .write(".loop/memory/notes/new.md", "mine");
    sandbox
        .sh("git config filter.slow.clean slow; echo 'new.md filter=slow' > .git/info/attributes");
    let running = sandbox.spawn(&["run", "task", "Fix the app"]);
    sandbox.wait_for("reading");
    assert!(
        std::fs::File::open(sandbox.dir.join(".loop/memory"))
            .unwrap()
            .try_lock()
            .is_err()
    );
    sandbox.write(sandbox.out("go"), "");
    running.wait().exits(0);
}

#[test]
fn a_write_to_the_vault_that_ends_during_a_step_is_not_undone() {
    let sandbox = Sandbox::project();
    let half_written = ".loop/memory/.loopcraft-tmp-1";
    sandbox
        .vault()
        .write(half_written, "")
        .worker(&format!("rm {half_written}; {FIX}"))
        .task(&[])
        .exits(0);
    assert!(!sandbox.exists(half_written));
}

#[test]
fn a_line_of_the_hand_off_that_a_person_has_edited_is_kept() {
    let sandbox = Sandbox::project();
    let flow = r#"
inputs: { text: The line }
states: [{ name: write, use: vault.state, with: { section: next, key: plan, text: "{{ inputs.text }}" } }]
"#;
    sandbox.vault().flow(flow, &["First plan"]).exits(0);
    sandbox.write(
        ".loop/memory/STATE.md",
        &memory(&sandbox, "STATE.md").replace("First plan", "My own plan"),
    );
    sandbox.flow(flow, &["Second plan"]).exits(0);
    assert_has(&memory(&sandbox, "STATE.md"), "- My own plan");
    assert_has(&memory(&sandbox, "STATE.md"), "- Second plan");
}
