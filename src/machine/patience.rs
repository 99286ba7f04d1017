//! Tells whether an agent makes progress or only repeats itself, for a state's `patience`.

use std::sync::LazyLock;

use regex::Regex;

use super::fact::FailureStreak;
use super::frame::AttemptCounter;

/// Matches what differs between two reports of the same failure: dates, times, durations, memory
/// addresses, ports, temporary paths and process ids. It does not match counts, because fewer
/// failures are progress.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.,]+(?:Z|[+-][0-9:]{4,5})?)?",
        r"(?-u:\b)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?-u:\b)",
        concat!(
            r"(?-u:\b)(?:[0-9]+(?:\.[0-9]+)? ?",
            r"(?:ns|µs|us|ms|seconds?|secs?|s|minutes?|min|m|h))+(?-u:\b)",
        ),
        r"duration_ms:? [0-9.]+",
        r"0x[0-9a-fA-F]{6,}",
        r"(?:localhost|127\.0\.0\.1):[0-9]+",
        r"(?:/private)?(?:/tmp|/var/tmp|/var/folders)/[^ \t\n:'\x22]+",
        r"(?:pid[ =:]+|' \()[0-9]+",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// Hashes a failure without its noise. The order of lines is ignored too, because parallel test
/// runners shuffle them.
fn signature(failure: &str) -> u32 {
    let masked = NOISE.replace_all(failure, "#");
    let mut lines: Vec<&str> = masked.lines().map(str::trim).collect();
    lines.sort_unstable();
    crc32fast::hash(lines.join("\n").as_bytes())
}

/// Returns the streak after counting the latest visit, which led to `failure`.
pub(super) fn next_streak(attempts: &AttemptCounter, failure: Option<&str>) -> FailureStreak {
    let (Some(previous), Some(failure)) = (attempts.streak, failure) else {
        return FailureStreak::default();
    };
    let signature = signature(failure);
    let length = if previous.signature == signature {
        previous.length + 1
    } else {
        1
    };
    FailureStreak { signature, length }
}

/// Returns why the state should not be entered again, or `None` if it has patience left.
pub(super) fn reason_to_block(
    attempts: &AttemptCounter,
    streak: FailureStreak,
    patience: u64,
) -> Option<String> {
    let times = if patience == 2 {
        "twice".into()
    } else {
        format!("{patience} times")
    };
    if attempts.repeated_trees >= patience.max(1) {
        Some(format!("changed nothing new {times} in a row"))
    } else if streak.length >= patience.max(1) {
        Some(format!("led to the same failure {times} in a row"))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::signature;

    const REPORT: &str = "2026-01-02T10:00:01Z 5 failed in 0.31s\nat 0x7f00aa10 /tmp/a1/x.py";

    #[test]
    fn noise_does_not_make_failures_differ() {
        let later = "2026-01-03T11:20:09Z 5 failed in 1m12s\nat 0x7f99bb20 /tmp/zz9/x.py";
        assert_eq!(signature(REPORT), signature(later));
    }

    #[test]
    fn a_count_makes_failures_differ() {
        let fewer = REPORT.replace("5 failed", "2 failed");
        assert_ne!(signature(REPORT), signature(&fewer));
    }
}
