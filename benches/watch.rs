//! The benchmark of `backlog --watch`.

use crate::harness::BenchProject;

/// An adapter's `list` that finds nothing. It notes the engine's memory after 1,000 and 10,000
/// polls, and then stops the run.
const LIST: &str = r#"read -r polls < ../polls; polls=$((polls + 1)); echo $polls > ../polls
case $polls in 1000 | 10000) ps -o rss= -p "$(cat .git/loopcraft/runs/*/lock)" >> ../memory;; esac
[ $polls != 10000 ] || kill "$(cat .git/loopcraft/runs/*/lock)"
echo []"#;

pub fn idle_polls() {
    let project = BenchProject::new();
    let config = r#"{
        "backlog": {"source": "mine", "list": "sh list.sh", "comments": "false"},
        "pull_request": {"command": "echo [] #"},
        "agents": {"worker": "cmd:false", "judge": "cmd:false"}
    }"#;
    project
        .write("list.sh", LIST)
        .write("../polls", "0\n")
        .write(".loop/config.json", config)
        .commit();
    let time = project.sh(
        "\"$0\" run backlog --watch --every 1ms || du -sk .git/loopcraft | cut -f1 >> ../memory",
    );
    let noted = std::fs::read_to_string(project.path("../memory")).unwrap();
    let megabytes = |kilobytes: &str| kilobytes.parse::<f64>().unwrap() / 1e3;
    let [early, late, disk] = Vec::from_iter(noted.split_whitespace().map(megabytes))[..] else {
        panic!("the run ended early: {noted}");
    };
    println!(
        "memory after 1,000 and 10,000 polls: {early:.1} and {late:.1} MB; \
         {:.0} ms a poll; {disk:.0} MB on disk",
        time / 1e4
    );
}
