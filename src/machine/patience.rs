//! Telling progress from going round in circles.

use std::sync::LazyLock;

use regex::Regex;

use super::fact::Streak;
use super::state::AttemptCounter;

/// What differs between two runs of the same failure. Counts are not here: fewer failures is progress.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.,]+(?:Z|[+-][0-9:]{4,5})?)?",
        r"(?-u:\b)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?-u:\b)",
        r"(?-u:\b)(?:[0-9]+(?:\.[0-9]+)? ?(?:ns|µs|us|ms|seconds?|secs?|s|minutes?|min|m|h))+(?-u:\b)",
        r"duration_ms:? [0-9.]+",
        r"0x[0-9a-fA-F]{6,}",
        r"(?:localhost|127\.0\.0\.1):[0-9]+",
        r"(?:/private)?(?:/tmp|/var/tmp|/var/folders)/[^ \t\n:'\x22]+",
        r"(?:pid[ =:]+|' \()[0-9]+",
    ];
    Regex::new(&kinds.join("|")).expect("the patterns are valid")
});

/// Blind to the order of lines too, which parallel test runners shuffle.
fn signature(failure: &str) -> u32 {
    let masked = NOISE.replace_all(failure, "#");
    let mut lines: Vec<&str> = masked.lines().map(str::trim).collect();
    lines.sort_unstable();
    crc32fast::hash(lines.join("\n").as_bytes())
}

/// The streak once the latest visit, which led to `failure`, is counted.
pub fn streak(allowance: &AttemptCounter, failure: Option<&str>) -> Streak {
    let (Some(before), Some(failure)) = (allowance.streak, failure) else {
        return Streak::default();
    };
    let signature = signature(failure);
    Streak {
        signature,
        length: if before.signature == signature {
            before.length + 1
        } else {
            1
        },
    }
}

/// Why the state should not be entered again, if it should not.
pub fn lost(allowance: &AttemptCounter, streak: Streak, patience: u64) -> Option<String> {
    let times = if patience == 2 {
        "twice".into()
    } else {
        format!("{patience} times")
    };
    if allowance.repeats >= patience.max(1) {
        Some(format!("changed nothing new {times} in a row"))
    } else {
        (streak.length >= patience.max(1))
            .then(|| format!("led to the same failure {times} in a row"))
    }
}

#[cfg(test)]
mod tests {
    use super::signature;

    #[test]
    fn noise_is_ignored_and_counts_are_not() {
        let report = |failed, time, took, address, folder| {
            format!("{time} {failed} failed in {took}\nat {address} {folder}/x.py")
        };
        let first = signature(&report(
            5,
            "2026-01-02T10:00:01Z",
            "0.31s",
            "0x7f00aa10",
            "/tmp/a1",
        ));
        assert_eq!(
            first,
            signature(&report(
                5,
                "2026-01-03T11:20:09Z",
                "1m12s",
                "0x7f99bb20",
                "/tmp/zz9"
            ))
        );
        assert_ne!(
            first,
            signature(&report(
                2,
                "2026-01-02T10:00:01Z",
                "0.31s",
                "0x7f00aa10",
                "/tmp/a1"
            ))
        );
    }
}
