//! Benchmarks of how the cost grows when the input is ten times as large.

use std::time::Instant;

use crate::harness::{BINARY, BenchProject, shell_loop, side_by_side, time};

/// Prints the times for two sizes, and their ratio. The small size is timed before and after the
/// large one, in case the machine's speed changes.
fn print_ratio(what: &str, sizes: [usize; 2], measure: impl Fn(usize) -> f64) {
    let [before, large, after] = [sizes[0], sizes[1], sizes[0]].map(measure);
    let small = (before + after) / 2.0;
    println!(
        "{} and {} {what}: {small:.0} and {large:.0} ms; {:.1}×",
        sizes[0],
        sizes[1],
        large / small
    );
}

/// Runs the command, and returns its time in milliseconds and its peak memory in MB.
pub fn time_and_peak_memory(command: &mut std::process::Command) -> (f64, f64) {
    let started = Instant::now();
    let (status, memory) = wait_for_peak_memory(command.spawn().unwrap());
    assert_eq!(status, 0, "{command:?}");
    (started.elapsed().as_secs_f64() * 1000.0, memory)
}

/// Waits for the process, and returns its status and its peak memory in MB.
pub fn wait_for_peak_memory(child: std::process::Child) -> (i32, f64) {
    // SAFETY: `wait4` only fills in the status and the zeroed struct.
    let (status, usage) = unsafe {
        let mut status = 0;
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    let units_per_megabyte = if cfg!(target_os = "macos") { 1e6 } else { 1e3 };
    (status, usage.ru_maxrss as f64 / units_per_megabyte)
}

/// Times runs of many steps. Each ends waiting for a session, so that `status`, the stop hook and
/// `resume` have a run to work on.
pub fn long_run() {
    for steps in [1_000, 10_000, 100_000] {
        let project = BenchProject::new();
        project
            .write(
                "w.yaml",
                &shell_loop(steps, "true", "- {name: after, agent: Wait}"),
            )
            .commit();
        let in_session = |words: &[&str]| {
            let mut command = project.command(&[&[BINARY], words, &["--in-session"]].concat());
            command.env("CLAUDE_CODE_SESSION_ID", "long");
            command
        };
        let (total, memory) = time_and_peak_memory(&mut in_session(&["run", "w.yaml"]));
        let (status, reading) = side_by_side(
            9,
            || project.run(&[BINARY, "status"]),
            || project.sh("cat .git/loopcraft/runs/*/journal.jsonl"),
        );
        let (hook, resume) = side_by_side(
            9,
            || project.stop_hook("long"),
            || time(&mut in_session(&["resume"]), 0),
        );
        println!(
            "{steps} steps: {total:.0} ms, peak {memory:.1} MB; \
             then status {status:.0} ms, hook stop {hook:.0} ms, resume {resume:.0} ms; \
             cat of the journal: {reading:.0} ms"
        );
    }
    let project = BenchProject::new();
    project.write("w.yaml", &shell_loop(1, "yes | head -c 1000000000", ""));
    println!(
        "a step that prints 1 GB: peak {:.1} MB",
        time_and_peak_memory(&mut project.command(&[BINARY, "run", "w.yaml"])).1
    );
}

/// Times checking and running a workflow with many states.
pub fn states() {
    print_ratio("states", [500, 5_000], |states| {
        let project = BenchProject::new();
        let state = |number| {
            format!(
                "- {{name: s{number}, set: {{last: '{{{{ states.s{}.visits }}}}'}}}}\n",
                number / 2
            )
        };
        project.write(
            "w.yaml",
            &format!("states:\n{}", (0..states).map(state).collect::<String>()),
        );
        side_by_side(5, || project.run(&[BINARY, "run", "w.yaml"]), || 0.0).0
    });
}

/// Times a search of the vault. Each note has 200 words out of 20,000, and the common words are far
/// more frequent.
pub fn search() {
    print_ratio("notes searched", [500, 5_000], |notes| {
        let project = BenchProject::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = |count| {
            let word = |rank: u64| {
                (0..6)
                    .map(|letter| {
                        char::from(b'a' + ((rank * 2_654_435_761) >> (5 * letter) & 15) as u8)
                    })
                    .collect::<String>()
            };
            (0..count)
                .map(|_| word(20_000_f64.powf(random.f64()) as u64))
                .collect::<Vec<_>>()
                .join(" ")
        };
        for number in 0..notes {
            let text = format!(
                "---\ntitle: \"{}\"\ntags: [{}]\ncategory: pattern\nverified: true\n---\n{}\n",
                words(8),
                words(1),
                words(200)
            );
            project.write(&format!(".loop/memory/notes/note-{number}.md"), &text);
        }
        let search = format!("\"$0\" memory search {} | grep -q note-", words(8));
        side_by_side(9, || project.sh(&search), || 0.0).0
    });
}

/// Times a checklist with an instant worker and one check for each task, so that the number of
/// checks is linear in the tasks.
pub fn checklist() {
    print_ratio("checklist tasks", [100, 1_000], |tasks| {
        let project = BenchProject::new();
        let list: String = (0..tasks)
            .map(|number| format!("- [ ] Write n{number} | verify: grep -qx n{number} app.txt\n"))
            .collect();
        project
            .write("TASKS.md", &list)
            .write("app.txt", "")
            .commit();
        project.run(&[
            BINARY,
            "run",
            "checklist",
            "--no-regress",
            "--agent",
            "sed -n 's/^Write //p' > app.txt",
        ])
    });
}
