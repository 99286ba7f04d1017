//! Tests of real package managers in the sandbox. Each fetches a package from a folder.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::harness::TestProject;
use crate::sandbox::confined;

/// Makes a project with these programs of this machine on its PATH.
fn project_with(programs: &[&str], gate: &str) -> TestProject {
    let config = json!({"gates": [gate], "maxRetries": 0, "tests": {"baseline": false}});
    let project = confined(json!({}), config);
    let path = std::env::var_os("PATH").unwrap();
    for name in programs {
        let mut places = std::env::split_paths(&path).map(|folder| folder.join(name));
        let program = places.find(|program| program.exists()).expect(name);
        symlink(program.canonicalize().unwrap(), project.bin().join(name)).unwrap();
    }
    project.write(".gitignore", "target/\n").commit_all();
    project
}

/// The worker fetches a package whose source is then removed, so the gate needs the run's cache.
/// The user's own cache must stay empty.
fn assert_fetches(project: &TestProject, fetch: &str, cache: &str) {
    project.worker(&format!("set -e; {fetch}; rm -rf \"$OUT/source\""));
    project.run_task(&[]).exits(0);
    assert_eq!(project.sh(&format!("find ~/{cache} -type f")), "");
    assert_eq!(project.sh("ls ~/.local/state/loopcraft/sandbox"), "");
}

#[test]
#[ignore = "needs bubblewrap and the package managers; .ci/run installs them"]
fn cargo_fetches_a_dependency() {
    let mut project = project_with(&[], "cargo test --offline");
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", project.sh("echo \"$PATH\""));
    project.env.push(("PATH".into(), path));
    project.sh(
        "cargo new -q --lib \"$OUT/source\"; cd \"$OUT/source\"; git add -A; git commit -qm one",
    );
    let fetch = "cargo init -q --lib --name app --vcs none; \
                 cargo add -q --git \"file://$OUT/source\" source; cargo fetch";
    assert_fetches(&project, fetch, ".cargo");
}

#[test]
#[ignore = "needs bubblewrap and the package managers; .ci/run installs them"]
fn npm_fetches_a_dependency() {
    let project = project_with(
        &["node", "npm"],
        "npm ci --offline --no-audit && node -e 'require(\"dep\")'",
    );
    project.write(
        project.out("source/package/package.json"),
        r#"{"name": "dep", "version": "1.0.0"}"#,
    );
    project.write(project.out("source/package/index.js"), "");
    project.sh("cd \"$OUT/source\"; tar czf dep.tgz package");
    let fetch =
        "echo '{}' > package.json; npm install --offline --no-audit \"$OUT/source/dep.tgz\"";
    assert_fetches(&project, fetch, ".npm");
}

#[test]
#[ignore = "needs bubblewrap and the package managers; .ci/run installs them"]
fn go_fetches_a_dependency() {
    let mut project = project_with(&["go"], "go build ./...");
    let proxy = format!("file://{}", project.out("source").display());
    project.env.push(("GOPROXY".into(), proxy));
    project.env.push(("GONOSUMDB".into(), "dep.test".into()));
    project.sh(
        "mkdir -p \"$OUT/source/dep.test/@v\" \"$OUT/dep.test@v1.0.0\"; cd \"$OUT\"
         echo 'module dep.test' | tee dep.test@v1.0.0/go.mod > source/dep.test/@v/v1.0.0.mod
         echo 'package dep' > dep.test@v1.0.0/dep.go
         echo '{\"Version\": \"v1.0.0\"}' > source/dep.test/@v/v1.0.0.info
         git init -q zipped; cp dep.test@v1.0.0/* zipped; cd zipped; git add -A
         git archive --prefix=dep.test@v1.0.0/ -o ../source/dep.test/@v/v1.0.0.zip $(git write-tree)",
    );
    let fetch = "go mod init app; printf 'package app\\nimport _ \"dep.test\"\\n' > app.go; \
                 go get dep.test@v1.0.0";
    assert_fetches(&project, fetch, "go");
}

#[test]
#[ignore = "needs bubblewrap and the package managers; .ci/run installs them"]
fn uv_fetches_a_dependency() {
    let project = project_with(&["uv"], ".venv/bin/python -c 'import dep'");
    project.sh(
        "mkdir -p \"$OUT/source/dep-1.dist-info\"; cd \"$OUT/source\"; touch dep.py dep-1.dist-info/RECORD
         printf 'Metadata-Version: 2.1\\nName: dep\\nVersion: 1\\n' > dep-1.dist-info/METADATA
         printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > dep-1.dist-info/WHEEL
         python3 -m zipfile -c dep-1-py3-none-any.whl dep.py dep-1.dist-info",
    );
    let fetch = "uv venv -q; uv pip install --offline --no-index -f \"$OUT/source\" dep; \
                 echo dep > requirements.txt";
    assert_fetches(&project, fetch, ".cache");
}

#[test]
#[ignore = "needs bubblewrap and the package managers; .ci/run installs them"]
fn an_edit_of_a_cache_reaches_neither_the_user_nor_the_clean_checkout() {
    let gate = "cat ~/.cache/package >> \"$OUT/seen\"";
    let project = confined(
        json!({}),
        json!({"gates": [gate], "tests": {"strict": true}}),
    );
    let package = project.home().join(".cache/package");
    project.write(&package, "real\n");
    project.worker("echo patched > ~/.cache/package; touch new");
    project.run_task(&[]).exits(0);
    assert_eq!(project.read(project.out("seen")), "real\npatched\nreal\n");
    assert_eq!(project.read(package), "real\n");
}
