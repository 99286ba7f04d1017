//! The benchmark of parallel items that land on one branch.

use serde_json::json;

use crate::harness::{APPROVE, BINARY, BenchProject, time};

const ITEMS: usize = 8;
/// The gates before any work, the agent, the item's gates, and the gates on the new base.
const CRITICAL_PATH_SECONDS: f64 = 8.0;

/// Times eight items at once, with an agent and a gate that take two seconds each. The bad item
/// passes alone, and fails together with any other.
pub fn eight_items() {
    for (what, bad_item, code) in [("eight good items", "", 0), ("one bad item", "4", 1)] {
        let mut seconds: Vec<f64> = (0..3).map(|_| run_once(bad_item, code) / 1000.0).collect();
        seconds.sort_by(f64::total_cmp);
        let median = seconds[1];
        let ratio = median / CRITICAL_PATH_SECONDS;
        println!("{what}: {median:.1} s; {ratio:.2}× the critical path of eight good ones");
    }
}

fn run_once(bad_item: &str, code: i32) -> f64 {
    let items = (1..=ITEMS).map(|id| json!({"id": id, "title": format!("Item {id}")}));
    let config = json!({
        "gates": ["sh gate.sh"],
        "maxRetries": 0,
        "tests": {"author": "none"},
        "agents": {"worker": "cmd:sh worker.sh", "judge": APPROVE},
        "backlog": {"source": "command", "list": "cat items.json"},
    });
    // The bad item takes a little longer, so that it is never the first to land.
    let worker = format!(
        "id=$(sed -n 's/^Item //p'); sleep 2; touch item-$id; \
         if [ $id = '{bad_item}' ]; then sleep 0.2; touch bad; fi"
    );
    let project = BenchProject::new();
    project
        .write("items.json", &json!(Vec::from_iter(items)).to_string())
        .write(".loop/config.json", &config.to_string())
        .write("worker.sh", &worker)
        .write(
            "gate.sh",
            "sleep 2; [ ! -e bad ] || [ $(ls item-* | wc -l) = 1 ]",
        )
        .commit();
    let count = ITEMS.to_string();
    let words = [BINARY, "run", "backlog", &count, "--parallel", &count];
    time(&mut project.command(&words), code)
}
