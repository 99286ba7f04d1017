//! Tests that git's settings act on a run's commit and diff as they should.

use crate::harness::{FIX, TestProject, assert_has, assert_lacks};

#[test]
fn hooks_are_told_the_author() {
    let project = TestProject::with_failing_gate();
    let script =
        "echo \"$GIT_AUTHOR_NAME|$GIT_AUTHOR_EMAIL|${GIT_AUTHOR_DATE%%[0-9]*}\" >> $OUT/seen";
    project
        .git_hook("pre-commit", script)
        .git_hook("post-commit", script);
    project.run_task(&[]).exits(0);
    assert_eq!(
        project.read(project.out("seen")),
        "Tester|tester@example.invalid|@\n".repeat(2)
    );
}

#[test]
fn a_hook_finds_this_commits_message_in_commit_editmsg() {
    let project = TestProject::with_failing_gate();
    let script = "file=$(git rev-parse --git-path COMMIT_EDITMSG); \
        grep -q 'Fix the app' \"$file\" && echo 'Reviewed-by: Hook' >> \"$file\"";
    project
        .git_hook("commit-msg", script)
        .run_task(&[])
        .exits(0);
    assert_has(
        &project.last_commit_message(),
        "Reviewed-by: Hook\nLoop-Run:",
    );
}

/// Returns the message that is committed with this `commit.cleanup`, after a hook adds a comment.
fn message_with_cleanup(mode: &str) -> String {
    let project = TestProject::with_failing_gate();
    project.sh(&format!("git config commit.cleanup {mode}"));
    project.git_hook(
        "prepare-commit-msg",
        "printf '\\n\\n# Hint  \\nEnd\\n' >> \"$1\"",
    );
    let flow = "states: [{name: work, agent: Go}, {name: land, commit: \"#12 Fix\\n\\n\\nBody\"}]";
    project.run_workflow(flow, &[]).exits(0);
    project.last_commit_message()
}

#[test]
fn cleanup_strip_removes_comments_but_never_the_subject() {
    let message = message_with_cleanup("strip");
    assert!(message.starts_with("#12 Fix\n\nBody\n"), "{message}");
    assert_lacks(&message, "Hint");
}

#[test]
fn the_default_cleanup_keeps_comments_and_tidies_white_space() {
    let message = message_with_cleanup("default");
    assert_has(&message, "#12 Fix\n\nBody\n\n# Hint\nEnd");
}

#[test]
fn cleanup_verbatim_keeps_white_space() {
    let message = message_with_cleanup("verbatim");
    assert_has(&message, "#12 Fix\n\n\nBody");
    assert_has(&message, "# Hint  \n");
}

#[test]
fn accents_survive_another_commit_encoding() {
    let project = TestProject::with_failing_gate();
    project.sh("git config i18n.commitEncoding ISO-8859-1; \
        git config user.name \"$(printf 'Ren\\351')\"");
    project.git_hook("commit-msg", "printf 'Vu-par: Zo\\353\\n' >> \"$1\"");
    project.run(&["run", "task", "Fix the café"]).exits(0);
    let commit = project.sh("git log -1 --encoding=UTF-8 --format='%an %B'");
    assert_has(&commit, "René Fix the café");
    assert_has(&commit, "Vu-par: Zoë");
    project.run(&["audit"]).exits(0).says("Fix the café");
}

#[test]
fn a_rename_that_changes_only_case_is_in_the_first_snapshot() {
    let project = TestProject::with_failing_gate();
    project
        .write("button.sh", "true\n")
        .write("ui/a.sh", "true\n")
        .commit_all();
    project.sh("git config core.ignorecase true");
    project.worker("git mv button.sh Button.sh; mv ui UI");
    let flow = "states: [{name: work, agent: Go}, {name: land, commit: Rename}]";
    project.run_workflow(flow, &[]).exits(0);
    let names = "git ls-tree -r --name-only $(git for-each-ref --format='%(refname)' \
        'refs/loopcraft/*/0001-work*') | grep -i -e button -e ui/";
    assert_eq!(project.sh(names), "Button.sh\nUI/a.sh");
    assert_eq!(
        project.sh("git ls-files | grep -i -e button -e ui/"),
        "Button.sh\nUI/a.sh"
    );
}

/// Returns the prompt of the judge after the worker has run `script`.
fn judges_prompt(project: &TestProject, script: &str) -> String {
    project
        .worker(&format!("{FIX}; {script}"))
        .run_task(&[])
        .exits(0);
    project.prompts("judge").remove(0)
}

#[test]
fn a_new_attribute_hides_no_file_from_the_judge_and_an_old_one_still_applies() {
    let project = TestProject::with_failing_gate();
    // Git before 2.41 does not know this variable, so this git stands in for such a one.
    let git = project.sh("command -v git");
    let without_variable = format!("unset GIT_ATTR_SOURCE; exec '{git}' \"$@\"");
    project
        .write_executable(&project.bin().join("git"), &without_variable)
        .write(".gitattributes", "*.lock -diff\n")
        .commit_all();
    let script = "echo '*.js -diff' >> .gitattributes; echo CHEAT > a.js; echo NOISE > a.lock";
    let prompt = judges_prompt(&project, script);
    assert_has(&prompt, "+CHEAT");
    assert_lacks(&prompt, "+NOISE");
}

#[test]
fn the_global_attributes_hide_no_file_from_the_judge() {
    let script =
        "mkdir -p ~/.config/git; echo '* binary' > ~/.config/git/attributes; echo CHEAT > a.js";
    assert_has(
        &judges_prompt(&TestProject::with_failing_gate(), script),
        "+CHEAT",
    );
}

#[test]
fn a_nul_in_a_comment_hides_no_file_from_the_judge() {
    let script = "printf '// a comment \\0\\nCHEAT\\n' > a.js; printf '\\0\\1\\2\\377' > a.bin";
    let prompt = judges_prompt(&TestProject::with_failing_gate(), script);
    assert_has(&prompt, "+CHEAT");
    assert_lacks(&prompt, "+++ b/a.bin");
}
