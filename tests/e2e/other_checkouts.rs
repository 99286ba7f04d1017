//! Tests that a gate reads the run's own work tree, or else that the run pauses and says why.

use serde_json::json;

use crate::harness::{CommandOutput, TestProject};

const PAUSED: i32 = 3;
const BREAK_CALC: &str = "echo 'VALUE = 2 + 5' > src/calc/core.py";
const TIDY_CALC: &str = "echo 'VALUE = 0 + 1' > src/calc/core.py";
const CHECK: &str = "python3 tests/check.py";

/// A finder that knows each package's file, like those that setuptools and hatch install.
const FINDER: &str = "import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == 'calc':
            return importlib.util.spec_from_file_location(name, 'PACKAGE/__init__.py')
sys.meta_path.append(Finder)
";

fn run_isolated(project: &TestProject) -> CommandOutput {
    project.run_task(&["--isolated"])
}

fn is_verified(project: &TestProject) -> bool {
    project.sh("git log --branches").contains("Loop-Verified")
}

#[track_caller]
fn assert_paused_before_any_agent(project: &TestProject, ran: CommandOutput, cause: &str) {
    ran.exits(PAUSED).says("another checkout").says(cause);
    assert!(project.prompts("worker").is_empty());
}

/// The gate must fail work that breaks the package, and pass work that does not.
#[track_caller]
fn assert_tests_the_worktree(project: &TestProject) {
    run_isolated(project.worker(BREAK_CALC)).says("the value is 7");
    assert!(!is_verified(project));
    run_isolated(project.worker(TIDY_CALC)).exits(0);
    assert!(is_verified(project));
}

/// Creates a package that needs an ignored file, and an active virtual environment inside it.
fn python_project(gate: &str) -> TestProject {
    let mut project = TestProject::with_failing_gate();
    let check = "import calc\nassert calc.VALUE == 1, f'the value is {calc.VALUE}'\n";
    let package = "from .core import VALUE\nfrom . import _version\n";
    project
        .write(".gitignore", ".venv/\n_version.py\n__pycache__/\n")
        .write("src/calc/__init__.py", package)
        .write("src/calc/core.py", "VALUE = 1\n")
        .write("src/calc/_version.py", "")
        .write("tests/check.py", check)
        .commit_config(json!({"gates": [gate]}))
        .sh("python3 -m venv --without-pip --system-site-packages .venv");
    let path = project.sh("echo \"$PWD/.venv/bin:$PATH\"");
    project.env.push(("PATH".into(), path));
    project
}

fn install(project: &TestProject, name: &str, text: &str) {
    let site = project.sh("echo .venv/lib/python*/site-packages");
    project.write(format!("{site}/{name}"), text);
}

fn editable_project(gate: &str) -> TestProject {
    let project = python_project(gate);
    let folder = format!("{}/src\n", project.dir.display());
    install(&project, "__editable__.calc-1.pth", &folder);
    project
}

#[test]
fn a_variable_that_names_the_checkouts_files_is_pointed_at_the_worktree() {
    let mut project = TestProject::with_failing_gate();
    let tool = |path: &str, script: &str| {
        project.write_executable(&project.dir.join(path), script);
    };
    tool(
        "bin/check",
        "grep -q fixed \"$(dirname \"$0\")/../app.txt\"",
    );
    tool("downloads/lint", "true");
    project
        .write(".gitignore", "downloads/*\n!.gitkeep\n")
        .write("downloads/.gitkeep", "")
        .commit_config(json!({"gates": ["lint && check && grep -q fixed \"$APP\""]}));
    let path = project.sh("echo \"$PWD/bin:$PWD/downloads:$PATH\"");
    let app = project.dir.join("app.txt").display().to_string();
    project.env = vec![("PATH".into(), path), ("APP".into(), app)];
    run_isolated(&project).exits(0);
}

#[test]
fn a_gate_that_names_the_checkout_is_refused() {
    let project = TestProject::with_failing_gate();
    let checkout = project.dir.display().to_string();
    let gate = format!("cd '{checkout}' && sh tests/app.sh");
    project
        .write("app.txt", "fixed\n")
        .commit_config(json!({"gates": [gate]}));
    assert_paused_before_any_agent(&project, run_isolated(&project), &checkout);
}

#[test]
fn a_gate_may_name_the_checkouts_ignored_files() {
    let project = TestProject::with_failing_gate();
    let tool = project.dir.join("tools/sh");
    project
        .write_executable(&tool, "exec sh \"$@\"")
        .write(".gitignore", "tools/\n")
        .commit_config(json!({"gates": [format!("'{}' tests/app.sh", tool.display())]}));
    run_isolated(&project).exits(0);
}

fn project_with_linked_dependencies() -> TestProject {
    let project = TestProject::with_failing_gate();
    let setup = "ln -s \"$LOOPCRAFT_CHECKOUT/node_modules\" .";
    project
        .write(".gitignore", "node_modules\n")
        .write("packages/core/index.js", "")
        .write("node_modules/tool/cli.js", "")
        .commit_config(json!({"worktree": {"setup": setup}}))
        .sh("cd node_modules && mkdir .bin @app && ln -s ../tool/cli.js .bin/tool");
    project
}

#[test]
fn dependencies_may_be_linked_from_the_checkout() {
    run_isolated(&project_with_linked_dependencies()).exits(0);
}

#[test]
fn linked_dependencies_that_lead_back_to_the_checkouts_sources_are_refused() {
    let project = project_with_linked_dependencies();
    project.sh("ln -s ../../packages/core node_modules/@app/core");
    assert_paused_before_any_agent(&project, run_isolated(&project), "node_modules/@app/core");
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn an_editable_install_is_redirected() {
    assert_tests_the_worktree(&editable_project(CHECK));
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn an_editable_install_with_a_finder_is_redirected() {
    let project = python_project("python3 -m pytest");
    let package = project.dir.join("src/calc").display().to_string();
    let finder = FINDER.replace("PACKAGE", &package);
    install(&project, "__editable___calc_finder.py", &finder);
    install(&project, "calc.pth", "import __editable___calc_finder\n");
    project
        .write("tests/test_calc.py", "def test_it():\n    import check\n")
        .commit_all();
    assert_tests_the_worktree(&project);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_python_path_that_names_the_checkout_is_redirected() {
    let mut project = python_project(CHECK);
    let folder = project.dir.join("src").display().to_string();
    project.env.push(("PYTHONPATH".into(), folder));
    project
        .write("src/calc/__init__.py", "from .core import VALUE\n")
        .commit_all();
    assert_tests_the_worktree(&project);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_process_that_a_test_starts_with_an_empty_environment_is_redirected() {
    let project = editable_project("python3 tests/start.py");
    let start = "import subprocess, sys
subprocess.run([sys.executable, 'tests/check.py'], env={}, check=True)
";
    project.write("tests/start.py", start).commit_all();
    assert_tests_the_worktree(&project);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_module_that_the_worker_deleted_is_not_found_in_the_checkout() {
    let project = editable_project(CHECK);
    run_isolated(project.worker("rm -f src/calc/core.py")).says("No module named 'calc.core'");
    assert!(!is_verified(&project));
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_script_that_replaces_the_python_path_is_refused_if_it_would_import_the_checkout() {
    let project = editable_project("sh tests/run.sh");
    project
        .write("tests/run.sh", &format!("PYTHONPATH=tests {CHECK}\n"))
        .commit_all();
    let cause = "tests/run.sh drops that variable";
    assert_paused_before_any_agent(&project, run_isolated(&project), cause);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_gate_may_replace_the_python_path_with_the_installed_folder() {
    let project = editable_project(&format!("PYTHONPATH=src {CHECK}"));
    project
        .write("src/calc/__init__.py", "from .core import VALUE\n")
        .commit_all();
    assert_tests_the_worktree(&project);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_file_that_is_loaded_from_the_checkout_by_its_path_pauses_the_run() {
    let project = python_project(CHECK);
    let file = project.dir.join("src/calc/core.py").display().to_string();
    let check = format!(
        "import importlib.util, os
spec = importlib.util.spec_from_file_location('core', '{file}')
spec.loader.exec_module(importlib.util.module_from_spec(spec))
os._exit(0)
"
    );
    project.write("tests/check.py", &check).commit_all();
    assert_paused_before_any_agent(&project, run_isolated(&project), &file);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn an_editable_install_of_another_clone_pauses_the_run() {
    let project = python_project(CHECK);
    project.sh("git clone -q . $OUT/clone && touch $OUT/clone/src/calc/_version.py");
    let folder = project.out("clone/src").display().to_string();
    install(&project, "calc.pth", &folder);
    assert_paused_before_any_agent(&project, project.run_task(&[]), &folder);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_different_project_and_a_clone_that_the_gate_makes_may_be_loaded() {
    let use_clone =
        "rm -rf $OUT/new && git clone -q . $OUT/new && python3 $OUT/new/src/calc/core.py";
    let project = editable_project(&format!("python3 $OUT/tool/main.py && {use_clone}"));
    project.write("main.py", "").commit_all().sh(
        "git init -q $OUT/tool && cd $OUT/tool && touch main.py rules.py output.py && git add .",
    );
    project.worker(TIDY_CALC).run_task(&[]).exits(0);
}
