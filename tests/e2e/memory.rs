//! Tests of the vault, of `distill`, and of how `task` uses them.

use serde_json::{Value, json};

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};

/// Writes a note as a person would, with comments in its front matter.
pub fn write_note(project: &TestProject, slug: &str, title: &str, is_verified: bool, body: &str) {
    let front = format!(
        "title: \"{title}\"\ntags:\n  - mine\ncategory: pattern  # or debugging\n\
         verified: {is_verified}  # earned\nupdated: 2020-01-01\nsources:\n  - commit:abc # why"
    );
    project.write(
        format!(".loop/memory/notes/{slug}.md"),
        &format!("---\n{front}\n---\n{body}\n"),
    );
}

/// Returns a worker script that answers `distill` with a lesson. The keys of `changes` override the
/// lesson's.
pub fn investigation_script(changes: Value) -> String {
    let mut lesson = json!({
        "title": "Stale caches break the build",
        "category": "environment",
        "tags": ["build cache"],
        "diagnosis": "DIAGNOSIS",
        "rule": "RULE",
        "command": "cat .loop/memory/LEDGER.md; touch scribble; exit 3",
        "expected": "exit 3",
        "merge_into": "",
    });
    lesson
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    format!("cp .loop/memory/LEDGER.md $OUT/ledger; echo '{lesson}'")
}

pub fn read_vault_file(project: &TestProject, name: &str) -> String {
    project.read(format!(".loop/memory/{name}"))
}

#[test]
fn search_ranks_by_relevance_in_any_script() {
    let project = TestProject::with_failing_gate();
    project
        .run(&["memory", "search", "x"])
        .exits(2)
        .says("loopcraft init");
    write_note(
        &project,
        "locks",
        "Database locks time out under load",
        true,
        "The migration holds a lock.",
    );
    write_note(
        &project,
        "long",
        "Release notes",
        true,
        &format!("{} database", "The build is slow. ".repeat(50)),
    );
    write_note(
        &project,
        "deep/korean",
        "캐시를 지워야 빌드가 된다",
        false,
        "오래된 캐시가 원인이다.",
    );
    write_note(
        &project,
        "chinese",
        "时区导致测试失败",
        true,
        "Привет, часовой пояс.",
    );
    let found = |query: &str| {
        let hits = project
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
    project
        .run(&["memory", "search", "빌드"])
        .says("(hypothesis)\n  .loop/memory/notes/deep/korean.md");
}

#[test]
fn memory_check_finds_each_kind_of_error() {
    let project = TestProject::with_failing_gate();
    write_note(
        project.init_vault(),
        "a",
        "Locks time out under load",
        true,
        "See [[B|that]], [[gone]] and `[[code]]`.",
    );
    write_note(
        &project,
        "b",
        "Under load, locks time out",
        true,
        "Other words.",
    );
    project
        .write(
            ".loop/memory/notes/c.md",
            "---\ntitle: C\ncategory: misc\nverified: yes\n---\n",
        )
        .write(".loop/memory/INDEX.md", "- [[a]]\n- [b](notes/b.md)\n");
    project.write(
        ".loop/memory/LEDGER.md",
        "| id | stage | note |\n|---|---|---|\n| 1 | 2 | `Verify` | |\n| 2 | distilled | fail |\n",
    );
    let flaws = project.run(&["memory", "check", "--json"]).exits(1).json();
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
fn a_note_is_verified_by_an_experiment_and_a_judge() {
    let project = TestProject::with_failing_gate();
    project
        .init_vault()
        .worker(&investigation_script(json!({})))
        .write("app.txt", "my uncommitted edit");
    project
        .run(&["run", "distill", "cargo | fails after a pull"])
        .exits(0);
    let row = |stage: &str| format!("| cargo \\| fails after a pull | {stage} |");
    assert_has(&project.read(project.out("ledger")), &row("investigate"));
    for part in ["DIAGNOSIS", "exit=\"3\"", &row("verify")] {
        assert_has(&project.prompts("judge")[0], part);
    }
    assert!(read_vault_file(&project, "LEDGER.md").ends_with(&format!(
        "{} [[stale-caches-break-the-build]] |\n",
        row("distilled")
    )));
    let written = read_vault_file(&project, "notes/stale-caches-break-the-build.md");
    for part in [
        "verified: true\n",
        "category: environment\n",
        "tags: [\"build-cache\"]\n",
        "**Rule:** RULE",
    ] {
        assert_has(&written, part);
    }
    assert_has(
        &read_vault_file(&project, "INDEX.md"),
        "> notes 1 · verified 100% · updated: 20",
    );
    assert_has(
        &read_vault_file(&project, "INDEX.md"),
        "## environment\n- [[stale-caches-break-the-build]] — Stale caches",
    );
    assert_eq!(project.sh("git status --porcelain"), " M app.txt");
    project.run(&["memory", "check"]).exits(0);
    project
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("1 records");
}

#[test]
fn a_lesson_that_is_not_verified_is_kept_as_a_hypothesis() {
    for (changes, judge) in [
        (json!({"command": "", "verified": true}), APPROVE),
        (
            json!({}),
            r#"echo '{"criteria_met": false, "reason": "it shows nothing"}'"#,
        ),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .run(&["run", "distill", "x"])
            .exits(2)
            .says("no vault");
        project
            .init_vault()
            .worker(&investigation_script(changes))
            .judge(judge)
            .run(&["run", "distill", "The build fails"])
            .exits(0)
            .says("as a hypothesis");
        assert_has(
            &read_vault_file(&project, "notes/stale-caches-break-the-build.md"),
            "confidence: low\nverified: false\n",
        );
        assert_has(&read_vault_file(&project, "INDEX.md"), "verified 0%");
    }
}

#[test]
fn a_related_note_is_merged_into_and_a_korean_vault_keeps_every_hand_edit() {
    for changes in [
        json!({"merge_into": "cache", "title": "Something new"}),
        json!({"title": "The stale cache breaks builds"}),
    ] {
        let project = TestProject::with_failing_gate();
        write_note(
            &project,
            "cache",
            "Stale caches break the build",
            false,
            "MY OWN WORDS on the build",
        );
        let index = "\u{feff}# Memory Index\r\n> 노트 0 · verified 0% · 갱신: YYYY-MM-DD\r\n\r\n\
            ## pattern\r\n- [[cache]] 내 설명\r\n";
        let ledger = "# LEDGER — 실패 원장\n\n손으로\r\n| 날짜 | 증상 | 단계 | 노트 |\n|---|---|---|---|\n\
            | 2020-01-01 | the build fails | fail | 메모 |\n\n맺음말\n";
        project
            .write(".loop/memory/INDEX.md", index)
            .write(".loop/memory/LEDGER.md", ledger)
            .commit_all();
        project
            .worker(&investigation_script(changes))
            .run(&["run", "distill", "the build fails"])
            .exits(0);

        assert_has(
            &project.prompts("worker")[0],
            "name=\"cache\" status=\"hypothesis\"",
        );
        assert_eq!(project.sh("ls .loop/memory/notes"), "cache.md");
        let merged = read_vault_file(&project, "notes/cache.md");
        for part in [
            "tags:\n  - mine\ncategory: pattern  # or debugging\nverified: true  # earned\n",
            "\"\n  - commit:abc # why\n",
            "---\nMY OWN WORDS on the build\n\n## 20",
            "DIAGNOSIS",
        ] {
            assert_has(&merged, part);
        }
        let today = merged.split("updated: ").nth(1).unwrap()[..10].to_owned();
        assert_eq!(
            read_vault_file(&project, "INDEX.md"),
            index
                .replace("0 · verified 0%", "1 · verified 100%")
                .replace("YYYY-MM-DD", &today)
        );
        assert_eq!(
            read_vault_file(&project, "LEDGER.md"),
            ledger.replace("| fail | 메모 |", "| distilled | 메모 [[cache]] |")
        );
    }
}

/// Installs a worker that fails once before it fixes the app, and that runs `investigation` in
/// every other step.
pub fn set_worker_that_fails_once(project: &TestProject, investigation: &str) {
    project.worker(&format!(
        "case $LOOPCRAFT_STATE$LOOPCRAFT_VISIT in work1) echo nope > app.txt ;; \
         work2) {FIX} ;; *) {investigation} ;; esac"
    ));
}

#[test]
fn task_consults_distills_and_hands_off_in_one_commit_of_its_own() {
    let project = TestProject::with_failing_gate();
    write_note(&project, "app", "The app needs care", false, "REMEMBERED");
    write_note(&project, "other", "Zebras", true, "UNRELATED");
    project
        .write(
            ".loop/memory/STATE.md",
            "# STATE — 세션 인계\n\n## 지금 하던 것\n- 내 메모\n\n## 열린 질문\n- (없음)\n",
        )
        .init_vault();
    set_worker_that_fails_once(&project, &investigation_script(json!({})));
    project.run_task(&[]).exits(0);
    let workers = project.prompts("worker");
    assert_has(
        &workers[0],
        "status=\"hypothesis\">\nThe app needs care\n\nREMEMBERED",
    );
    assert_lacks(&workers[0], "UNRELATED");
    assert_lacks(&project.prompts("judge").concat(), "REMEMBERED");
    assert_has(&workers[2], "app says nope");
    assert_has(
        &read_vault_file(&project, "STATE.md"),
        "## 지금 하던 것\n- 내 메모\n- Fix the app: verified 1/1, commit ",
    );
    assert_eq!(
        project.sh("git show --format=%s --name-only HEAD~1; git status --porcelain"),
        "Fix the app\n\napp.txt"
    );
    project
        .run(&["audit", "--strict", "HEAD~2.."])
        .exits(0)
        .says("1 verified, 1 records");
}

#[test]
fn a_skipped_or_failed_distill_never_fails_the_task() {
    for (investigation, flags) in [
        ("touch $OUT/asked", &["--no-distill"][..]),
        ("exit 1", &[]),
        ("echo nonsense", &[]),
        ("echo 'BLOCKED: no idea'", &[]),
    ] {
        let project = TestProject::with_failing_gate();
        set_worker_that_fails_once(project.init_vault(), investigation);
        project
            .git_hook("commit-msg", "! grep -q ^docs \"$1\"")
            .run_task(flags)
            .exits(0);
        assert_eq!(
            (
                project.last_commit_files().as_str(),
                project.out("asked").exists()
            ),
            ("app.txt", false)
        );
        assert_eq!(
            read_vault_file(&project, "LEDGER.md").contains("| investigate |"),
            flags.is_empty()
        );
        assert_has(
            &read_vault_file(&project, "STATE.md"),
            "Fix the app: verified",
        );
    }
}

#[test]
fn an_escalation_is_recorded_and_the_work_stays_out_of_that_commit() {
    let project = TestProject::with_failing_gate();
    set_worker_that_fails_once(
        project.init_vault().commit_config(json!({"maxRetries": 0})),
        &investigation_script(json!({})),
    );
    project.run_task(&[]).exits(1).says("app says nope");
    assert_has(
        &read_vault_file(&project, "LEDGER.md"),
        "| Fix the app: `sh tests/app.sh` exited 2 (it was already failing before the work) | fail |",
    );
    assert_has(
        &read_vault_file(&project, "STATE.md"),
        "## Open questions\n- Fix the app: `sh tests/app.sh` exited 2",
    );
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git status --porcelain").as_str()
        ),
        (".loop/memory/LEDGER.md .loop/memory/STATE.md", " M app.txt")
    );
    project.run(&["resume", "--retry"]).exits(0);
    assert_has(
        &read_vault_file(&project, "STATE.md"),
        "## Open questions\n- (none)\n",
    );
    project.run(&["memory", "check"]).exits(0);
}

#[test]
fn concurrent_writers_lose_nothing() {
    let project = TestProject::with_failing_gate();
    let flow = project.init_vault().write_workflow(
        "inputs: {who: Who}\n\
         states: [{name: a, use: vault.ledger, \
         with: {symptom: '{{ inputs.who }} {{ states.a.visits }}', stage: fail}, \
         max: 15, on: {ok: a, exhausted: done}}]",
    );
    for writer in ["x", "y", "z"].map(|who| project.spawn(&["run", &flow, who])) {
        writer.wait().exits(0);
    }
    assert_eq!(
        read_vault_file(&project, "LEDGER.md")
            .matches("| fail |")
            .count(),
        45
    );
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_writes_each_thing_once() {
    let project = TestProject::with_failing_gate();
    set_worker_that_fails_once(project.init_vault(), &investigation_script(json!({})));
    assert!(project.run_killed_throughout(&["run", "task", "Fix the app"], 0) > 10);
    let counts = [
        ("LEDGER.md", "Fix the app"),
        ("INDEX.md", "[["),
        ("STATE.md", "Fix the app"),
        ("notes/stale-caches-break-the-build.md", "DIAGNOSIS"),
    ];
    assert_eq!(
        (
            counts.map(|(name, part)| read_vault_file(&project, name).matches(part).count()),
            project.commit_count()
        ),
        ([1; 4], 2)
    );
}

#[test]
fn no_writer_changes_the_vault_while_git_reads_it() {
    let project = TestProject::with_failing_gate();
    let filter =
        "touch $OUT/reading; until [ -e $OUT/go ] || [ ! -d $OUT ]; do sleep 0.02; done; cat";
    project
        .init_vault()
        .write_executable(&project.bin().join("slow"), filter)
        .write(".loop/memory/notes/new.md", "mine");
    project
        .sh("git config filter.slow.clean slow; echo 'new.md filter=slow' > .git/info/attributes");
    let running = project.spawn(&["run", "task", "Fix the app"]);
    project.wait_for("reading");
    assert!(
        std::fs::File::open(project.dir.join(".loop/memory"))
            .unwrap()
            .try_lock()
            .is_err()
    );
    project.write(project.out("go"), "");
    running.wait().exits(0);
}

#[test]
fn a_write_to_the_vault_that_ends_during_a_step_is_not_undone() {
    let project = TestProject::with_failing_gate();
    let half_written = ".loop/memory/.loopcraft-tmp-1";
    project
        .init_vault()
        .write(half_written, "")
        .worker(&format!("rm {half_written}; {FIX}"))
        .run_task(&[])
        .exits(0);
    assert!(!project.exists(half_written));
}

#[test]
fn a_line_of_the_hand_off_that_a_person_has_edited_is_kept() {
    let project = TestProject::with_failing_gate();
    let flow = r#"
inputs: { text: The line }
states: [{ name: write, use: vault.state, with: { section: next, key: plan, text: "{{ inputs.text }}" } }]
"#;
    project
        .init_vault()
        .run_workflow(flow, &["First plan"])
        .exits(0);
    project.write(
        ".loop/memory/STATE.md",
        &read_vault_file(&project, "STATE.md").replace("First plan", "My own plan"),
    );
    project.run_workflow(flow, &["Second plan"]).exits(0);
    assert_has(&read_vault_file(&project, "STATE.md"), "- My own plan");
    assert_has(&read_vault_file(&project, "STATE.md"), "- Second plan");
}

/// Distills "The migration hangs" into a lesson with these `changes`, which the judge confirms or not.
fn distill_hang(project: &TestProject, changes: Value, is_confirmed: bool) {
    project
        .worker(&investigation_script(changes))
        .judge(&format!(
            r#"echo '{{"criteria_met": {is_confirmed}, "reason": "so"}}'"#
        ))
        .run(&["run", "distill", "The migration hangs"])
        .exits(0);
}

#[test]
fn a_refuted_title_stays_a_hypothesis_when_another_cause_is_confirmed() {
    for confirmed in [
        json!({"title": "CI has too few connections"}),
        json!({"title": "CI has too few connections", "merge_into": "advisory-locks-block-schema-migrations"}),
        json!({"title": "Advisory locks do not block schema migrations"}),
    ] {
        let project = TestProject::with_failing_gate();
        let refuted = json!({"title": "Advisory locks block schema migrations"});
        distill_hang(project.init_vault(), refuted, false);
        distill_hang(&project, confirmed.clone(), true);
        let index = read_vault_file(&project, "INDEX.md");
        assert_has(
            &index,
            "— Advisory locks block schema migrations (hypothesis)\n",
        );
        assert_has(
            &index,
            &format!("— {}\n", confirmed["title"].as_str().unwrap()),
        );
        assert_has(
            &read_vault_file(&project, "notes/advisory-locks-block-schema-migrations.md"),
            "verified: false",
        );
    }
}

#[test]
fn a_hypothesis_that_is_confirmed_loses_its_mark() {
    let project = TestProject::with_failing_gate();
    distill_hang(
        project.init_vault(),
        json!({"title": "Locks block migrations"}),
        false,
    );
    distill_hang(
        &project,
        json!({"title": "A lock blocks the migration"}),
        true,
    );
    assert_has(
        &read_vault_file(&project, "INDEX.md"),
        "## environment\n- [[locks-block-migrations]] — A lock blocks the migration\n\n",
    );
}

#[test]
fn a_hand_written_hypothesis_takes_the_title_that_was_confirmed() {
    let project = TestProject::with_failing_gate();
    write_note(
        project.init_vault(),
        "hang",
        "Locks block migrations",
        false,
        "A guess",
    );
    distill_hang(
        &project,
        json!({"title": "CI has too few connections", "merge_into": "hang"}),
        true,
    );
    let note = read_vault_file(&project, "notes/hang.md");
    assert!(
        note.starts_with("---\ntitle: \"CI has too few connections\"\n"),
        "{note}"
    );
    assert_has(
        &note,
        "The title of the hypothesis was: Locks block migrations",
    );
}

#[test]
fn a_worker_that_gives_up_is_recorded_with_its_whole_reason() {
    let project = TestProject::with_failing_gate();
    let reason = format!(
        "{}\nSo ask for THE-SCHEMA.",
        "The table is not described. ".repeat(50)
    );
    project.init_vault().worker(&format!(
        "if [ $CALL = 1 ]; then echo nope > app.txt; else echo 'BLOCKED: {reason}'; fi"
    ));
    project.run_task(&[]).exits(1);
    for file in ["STATE.md", "LEDGER.md"] {
        assert_has(&read_vault_file(&project, file), &reason.replace('\n', ""));
    }
}
