//! Tests of what is proposed for a project, before anything is tried.

use super::{Proposal, setup_command};
use crate::util::files;

const PACKAGE: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"test": "jest", "lint": "eslint .", "start": "x"}}"#,
);

/// Asserts the gates and the set-up command for a project with these files.
#[track_caller]
fn assert_proposes(project: &[(&str, &str)], gates: &[&str], setup: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in project {
        files::write(&root.join(name), text).unwrap();
    }
    let proposal = Proposal::gather(&root, &root);
    let found = proposal.untried_gates();
    let commands: Vec<&str> = found.iter().map(|gate| gate.command.as_str()).collect();
    assert_eq!(commands, gates, "{:?}", proposal.notes);
    assert_eq!(setup_command(&root, &found).as_deref(), setup);
}

#[test]
fn compiled_languages_get_their_own_tools() {
    let cargo = [("Cargo.toml", "[package]"), ("Cargo.lock", "")];
    assert_proposes(&cargo, &["cargo test"], Some("cargo fetch"));
    let go = [("go.mod", ""), ("go.sum", "")];
    let gates = ["go vet ./...", "go test ./..."];
    assert_proposes(&go, &gates, Some("go mod download"));
    assert_proposes(&[("pom.xml", "")], &["mvn -B test"], None);
    let gradle = [("build.gradle.kts", ""), ("gradlew", "")];
    assert_proposes(&gradle, &["./gradlew test"], None);
    let dotnet = [("My App.sln", ""), ("a.csproj", "")];
    assert_proposes(&dotnet, &["dotnet test 'My App.sln'"], None);
}

#[test]
fn each_module_of_a_go_workspace_is_named() {
    let work = "go 1.22\nuse (\n\t./a // first\n\t../outside\n)\nuse b\nreplace x => ./c\n";
    let gates = ["go vet ./a/... ./b/...", "go test ./a/... ./b/..."];
    assert_proposes(&[("go.work", work)], &gates, None);
}

#[test]
fn the_lock_file_chooses_the_package_manager() {
    for (lock, gates, setup) in [
        ("package-lock.json", ["npm run lint", "npm test"], "npm ci"),
        (
            "pnpm-lock.yaml",
            ["pnpm run lint", "pnpm test"],
            "pnpm install --frozen-lockfile",
        ),
        (
            "yarn.lock",
            ["yarn run lint", "yarn test"],
            "yarn install --frozen-lockfile",
        ),
        (
            "bun.lockb",
            ["bun run lint", "bun run test"],
            "bun install --frozen-lockfile",
        ),
    ] {
        assert_proposes(&[PACKAGE, (lock, "")], &gates, Some(setup));
    }
}

#[test]
fn the_test_script_that_npm_init_writes_is_no_gate() {
    let package = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert_proposes(&[("package.json", package)], &[], None);
}

#[test]
fn a_test_script_that_lints_is_not_run_beside_lint() {
    for scripts in [
        r#""test": "npm run lint && jest""#,
        r#""test": "eslint . && mocha""#,
        r#""pretest": "npm run lint", "test": "node test.js""#,
        r#""test": "run-s lint unit", "unit": "jest""#,
    ] {
        let package = format!(r#"{{"scripts": {{"lint": "eslint .", {scripts}}}}}"#);
        assert_proposes(&[("package.json", &package)], &["npm test"], None);
    }
}

#[test]
fn a_workspace_without_root_scripts_runs_those_of_its_packages() {
    let member = (
        "packages/a/package.json",
        r#"{"scripts": {"test": "vitest"}}"#,
    );
    let project = [("pnpm-workspace.yaml", ""), ("package.json", "{}"), member];
    assert_proposes(&project, &["CI=true pnpm -r run test"], None);
}

#[test]
fn a_virtual_environment_is_used_and_made_again() {
    let project = [
        ("requirements.txt", "pytest"),
        ("ruff.toml", "fix = true"),
        ("mypy.ini", "[mypy]\nfiles = app\n"),
        (".venv/pyvenv.cfg", ""),
        (".venv/bin/ruff", ""),
    ];
    let gates = [
        ".venv/bin/ruff check . --no-fix",
        "mypy",
        ".venv/bin/python -m pytest",
    ];
    let setup = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt ruff";
    assert_proposes(&project, &gates, Some(setup));
}

#[test]
fn uv_is_told_of_the_extra_or_group_that_has_the_tools() {
    for (pyproject, options) in [
        ("[tool.pytest]", ""),
        (
            "[project.optional-dependencies]\nall = ['pytest']\ntest = ['pytest>=8']",
            " --extra test",
        ),
        (
            "[dependency-groups]\ndev = ['x']\nqa = ['pytest-cov']",
            " --group qa",
        ),
        (
            "[dependency-groups]\ndev = [{include-group = 'qa'}]\nqa = ['pytest']",
            "",
        ),
    ] {
        assert_proposes(
            &[("pyproject.toml", pyproject), ("uv.lock", "")],
            &[&format!("uv run{options} python -m pytest")],
            Some(&format!("uv sync --frozen{options}")),
        );
    }
}

#[test]
fn pdm_django_and_unittest_get_their_own_commands() {
    let pdm = [("pyproject.toml", ""), ("pdm.lock", "")];
    assert_proposes(&pdm, &["pdm run python -m pytest"], Some("pdm sync"));
    assert_proposes(
        &[("manage.py", "import django")],
        &["python3 manage.py test"],
        None,
    );
    let unittest = [("setup.py", ""), ("tests/test_a.py", "class A(TestCase)")];
    assert_proposes(&unittest, &["python3 -m unittest discover -s tests"], None);
}

#[test]
fn recipes_replace_the_commands_that_they_run() {
    let makefile = ".PHONY: lint\ntest := 1\nall check: a\n\ttrue\n";
    assert_proposes(
        &[("Makefile", makefile), ("Cargo.toml", "")],
        &["make check"],
        None,
    );
    let justfile = "lint:\n  x\ntest *args:\n  y\n";
    assert_proposes(&[("justfile", justfile)], &["just lint", "just test"], None);
    let makefile = "PY ?= python3\ntest:\n\t@$(PY) -m pytest\ncheck:\n\truff check .\n";
    let project = [("Makefile", makefile), ("pyproject.toml", "[tool.ruff]")];
    assert_proposes(&project, &["make check", "make test"], None);
    let makefile = "lint:\n\tflake8\ntest:\n\tpytest\ncheck: lint test\n";
    assert_proposes(&[("Makefile", makefile)], &["make check"], None);
}

#[test]
fn github_actions_give_their_checks_and_nothing_else() {
    let workflow = "\u{feff}\
name: Test and release
on: [push]
jobs:
  test:
    strategy: {matrix: {python: [3.9, '3.10'], include: [{run: make test-all}]}}
    env: {DJANGO_SETTINGS_MODULE: app.test, COLOR: 1}
    steps:
      - uses: actions/checkout@v4
      - run: |
          pip install -r requirements.txt  # it's needed
          black .
          flake8 --exit-zero
          mypy app || true
          python -m pytest \\
            -q 2>&1 | tee log
          if [ -f x ]; then pylint app; fi
      - run: pytest --python ${{ matrix.python }} other
      - run: pytest tests/integration
      - run: pytest api
        env: {KEY: '${{ secrets.KEY }}'}
      - {run: pyright, continue-on-error: true}
  web:
    defaults: {run: {working-directory: ./my web}}
    steps: [{run: npm ci && npm run lint -- --fix && npm start && npm test}]
  database:
    services: {db: {image: postgres}}
    steps: [{run: pytest db}]
  release:
    steps: [{run: cargo test}]
"
    .replace('\n', "\r\n");
    let project = [
        (".github/workflows/ci.yml", workflow.as_str()),
        (
            ".github/workflows/tag.yml",
            "on: {push: {tags: [v*]}}\njobs: {a: {steps: [run: go test]}}",
        ),
        (".github/workflows/broken.yml", "jobs: [\n\trun: 'go vet"),
        ("my web/package.json", PACKAGE.1),
        ("my web/package-lock.json", ""),
    ];
    let gates = [
        "DJANGO_SETTINGS_MODULE=app.test python3 -m pytest -q",
        "cd 'my web' && npm test",
    ];
    assert_proposes(&project, &gates, Some("(cd 'my web' && npm ci)"));
}

#[test]
fn gitlab_jobs_are_read_with_their_anchors_and_templates() {
    let pipeline = "\
.lint: &lint
  - cargo fmt --check
  - cargo fmt
.unused: {script: go test}
.base: &base {before_script: [cd core]}
.tests: {script: [cargo test, cargo test --release, cargo +nightly test --doc x]}
.production: {environment: production}
lint:
  script: [*lint, !reference [.unused, script]]
test:
  <<: *base
  extends: .tests
verify: {extends: [.production], script: pytest}
by-hand: {when: manual, script: mypy}
release: {script: cargo publish}
";
    let project = [(".gitlab-ci.yml", pipeline), ("core/lib.rs", "")];
    assert_proposes(
        &project,
        &["cargo fmt --check", "cd core && cargo test"],
        None,
    );
}

#[test]
fn circleci_and_travis_are_read_too() {
    let circle = "jobs:\n  a:\n    working_directory: ~/repo\n    steps:\n    - checkout\n    \
                  - run: {name: Tests, command: go test -race ./...}\n";
    let project = [
        (".circleci/config.yml", circle),
        (".travis.yml", "install: pip install x\nscript:\n- flake8\n"),
        ("go.mod", ""),
    ];
    let gates = ["flake8", "go vet ./...", "go test -race ./..."];
    assert_proposes(&project, &gates, None);
}

#[test]
fn a_part_of_the_tests_does_not_stand_in_for_all_of_them() {
    let travis = "script: [cargo test --doc, cargo test $FEATURES]";
    let project = [(".travis.yml", travis), ("Cargo.toml", "")];
    assert_proposes(&project, &["cargo test --doc", "cargo test"], None);
    let travis = "script: ci/test-completion";
    let project = [
        (".travis.yml", travis),
        ("ci/test-completion", ""),
        ("Cargo.toml", ""),
    ];
    assert_proposes(&project, &["ci/test-completion", "cargo test"], None);
}

#[test]
fn jobs_that_extend_themselves_are_read_to_an_end() {
    let pipeline = "a: {extends: [a, a], inner: {extends: a}, script: flake8}";
    assert_proposes(&[(".gitlab-ci.yml", pipeline)], &["flake8"], None);
}

#[test]
fn a_task_that_publishes_is_never_proposed() {
    let package = r#"{"scripts": {"test": "jest", "posttest": "git push"}}"#;
    let project = [
        ("package.json", package),
        (".travis.yml", "script: npm test"),
    ];
    assert_proposes(&project, &[], None);
}
