//! `loopcraft audit`.

use crate::sandbox::Sandbox;

fn standing(sandbox: &Sandbox, exit: i32) -> String {
    sandbox
        .run(&["audit", "HEAD^!", "--json"])
        .exits(exit)
        .json()[0]["status"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_fresh_clone_tells_verified_moved_changed_and_unverified_commits_apart() {
    let mut sandbox = Sandbox::project();
    sandbox.write("long.txt", "1\n2\n3\n4\n5\n6\n").commit_all();
    sandbox
        .worker("echo fixed > app.txt; printf '1\\n2\\n3\\n4\\n  five\\n6\\n' > long.txt; printf 'a\\0b' > blob.bin")
        .task(&[])
        .exits(0);
    sandbox.sh("git clone -q . $OUT/clone");
    sandbox.dir = sandbox.out("clone");
    assert_eq!(standing(&sandbox, 0), "verified");
    sandbox
        .run(&["audit"])
        .exits(0)
        .says("1 verified, 2 unverified");
    sandbox.run(&["audit", "--strict"]).exits(1);
    sandbox.run(&["audit", "--strict", "HEAD^.."]).exits(0);

    sandbox.sh("git checkout -qb moved main^; printf '0\\n1\\ntwo\\n3\\n4\\n5\\n6\\n' > long.txt; git commit -qam Other; git cherry-pick -x main");
    assert_eq!(standing(&sandbox, 0), "rebased");
    for edit in [
        "echo more >> app.txt",
        "printf '1\\n2\\n3\\n4\\nfive\\n6\\n' > long.txt",
        "printf 'a\\0c' > blob.bin",
        "chmod +x app.txt",
    ] {
        sandbox.sh(&format!(
            "git checkout -q --detach main; {edit}; git commit -qa --amend --no-edit"
        ));
        assert_eq!(standing(&sandbox, 1), "changed", "{edit}");
    }
    sandbox.sh("git checkout -q --detach main; git reset -q --soft HEAD~2; git commit -q -C main");
    assert_eq!(
        standing(&sandbox, 1),
        "changed",
        "a squash keeps the tree but not the patch"
    );
    sandbox.sh("echo x >> app.txt; git commit -qam Typed -m 'Loop-Verified: 3/3'");
    assert_eq!(standing(&sandbox, 0), "unverified");
    sandbox
        .write(".loop/memory/STATE.md", "notes")
        .commit_all()
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("records");
    sandbox
        .run(&["audit", "nope..HEAD"])
        .exits(2)
        .says("main..HEAD");
}
