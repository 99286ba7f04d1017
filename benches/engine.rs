//! `cargo bench [NAME]`: times the real binary, each measure beside a baseline from the same run.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const BINARY: &str = env!("CARGO_BIN_EXE_loopcraft");

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, measure) in [("search", search as fn()), ("checklist", checklist)] {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            measure();
        }
    }
}

/// Runs a shell command in a cleared environment, with the binary as `$0`. Gives its milliseconds.
fn time(folder: &Path, script: &str) -> f64 {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script, BINARY])
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder)
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let started = Instant::now();
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(status.success(), "failed: {script}");
    started.elapsed().as_secs_f64() * 1000.0
}

fn median(folder: &Path, script: &str) -> f64 {
    let mut times: Vec<f64> = (0..9).map(|_| time(folder, script)).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Notes of 200 words, drawn from 20,000 with the common ones far more frequent.
fn search() {
    for notes in [500, 5_000] {
        let folder = tempfile::tempdir().unwrap();
        let place = folder.path().join(".loop/memory/notes");
        fs::create_dir_all(&place).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = |count| {
            let word = |rank: u64| {
                (0..6)
                    .map(|letter| char::from(b'a' + ((rank * 2_654_435_761) >> (5 * letter) & 15) as u8))
                    .collect::<String>()
            };
            (0..count).map(|_| word(20_000_f64.powf(random.f64()) as u64)).collect::<Vec<_>>().join(" ")
        };
        for number in 0..notes {
            let text = format!(
                "---\ntitle: \"{}\"\ntags: [{}]\ncategory: pattern\nverified: true\n---\n{}\n",
                words(8),
                words(1),
                words(200)
            );
            fs::write(place.join(format!("note-{number}.md")), text).unwrap();
        }
        let searching = median(folder.path(), &format!("\"$0\" memory search {} | grep -q note-", words(8)));
        let reading = median(folder.path(), "cat .loop/memory/notes/*");
        println!("search, {notes} notes: {searching:.0} ms (cat of the same files: {reading:.0} ms)");
    }
}

/// An instant worker and one check for each task, so the number of checks is linear in the tasks.
fn checklist() {
    for tasks in [100, 1_000] {
        let folder = tempfile::tempdir().unwrap();
        let list = (0..tasks).fold(String::new(), |mut list, number| {
            writeln!(list, "- [ ] Make f{number} | verify: test -f f{number}").unwrap();
            list
        });
        fs::write(folder.path().join("TASKS.md"), list).unwrap();
        time(
            folder.path(),
            "git init -q; git config user.name B; git config user.email b@example.invalid; git add -A; git commit -qm Start",
        );
        let total = time(folder.path(), r#""$0" run checklist --no-regress --agent 'touch $(sed -n "s/^Make //p")'"#);
        let status = median(folder.path(), "git status");
        println!(
            "checklist, {tasks} tasks: {:.1} s, {:.0} ms a task (one git status at the end: {status:.1} ms)",
            total / 1000.0,
            total / f64::from(tasks)
        );
    }
}
