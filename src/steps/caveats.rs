//! Finds the assumptions and caveats that an agent marks in its reply.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::{secrets, text};

const MAX_CAVEATS: usize = 8;
const MAX_CAVEAT_CHARS: usize = 300;

/// Matches a line that starts with `ASSUMPTION:` or `CAVEAT:`. It may be a bullet, and may be bold.
static MARKED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[-*] +)?\**(?i-u:(assumption|caveat))\**:(?:\*\*)?(.*)")
        .expect("the pattern is valid")
});

/// Matches the words with which a commit message closes an issue on a code host.
static CLOSING_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b((?:clos|fix|resolv)[a-z]*:? (?:issue )?)#([0-9])")
        .expect("the pattern is valid")
});

/// Returns each marked line as one short line of plain text, such as `caveat: it is slow`.
///
/// A line that only repeats a line of the prompt is skipped, since the agent is quoting it.
pub(super) fn find_caveats(reply: &str, prompt: &str) -> Vec<String> {
    let mut caveats = Vec::new();
    for line in reply.lines().map(str::trim) {
        let Some(marked) = MARKED_LINE.captures(line) else {
            continue;
        };
        let words = text::one_line(&text::printable(&secrets::mask(&marked[2])));
        let says_nothing =
            ["", "none", "n/a"].contains(&words.trim_end_matches('.').to_lowercase().as_str());
        if says_nothing || prompt.lines().any(|original| original.trim() == line) {
            continue;
        }
        // In a commit message, "this does not fix #12" would close that issue.
        let words = CLOSING_WORDS.replace_all(&words, "${1}no. ${2}");
        let kind = marked[1].to_lowercase();
        let caveat = format!("{kind}: {}", text::truncate(&words, MAX_CAVEAT_CHARS));
        if !caveats.contains(&caveat) {
            caveats.push(caveat);
        }
        if caveats.len() == MAX_CAVEATS {
            break;
        }
    }
    caveats
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marked_lines_are_taken() {
        let reply = "Done. One caveat: not this.\nASSUMPTION: times are UTC\n\
                     - **Caveat:** it is \x1b[31mslow\nCAVEAT: None.\nASSUMPTION: times are UTC";
        let expected = ["assumption: times are UTC", "caveat: it is slow"];
        assert_eq!(find_caveats(reply, ""), expected);
    }

    #[test]
    fn a_line_of_the_prompt_is_not_the_agents_own() {
        let line = "CAVEAT: from the task";
        assert!(find_caveats(line, &format!("Do it\n  {line}\n")).is_empty());
    }

    #[test]
    fn they_are_few_and_short() {
        let lines: Vec<String> = (0..50)
            .map(|number| format!("CAVEAT: {number} {}", "é".repeat(1000)))
            .collect();
        let caveats = find_caveats(&lines.join("\n"), "");
        assert_eq!(caveats.len(), MAX_CAVEATS);
        let length = caveats[0].chars().count();
        assert_eq!(length, "caveat: ".len() + MAX_CAVEAT_CHARS);
    }

    #[test]
    fn a_caveat_closes_no_issue() {
        let caveats = find_caveats("CAVEAT: this does not fix #12; see #13", "");
        assert_eq!(caveats, ["caveat: this does not fix no. 12; see #13"]);
    }
}
