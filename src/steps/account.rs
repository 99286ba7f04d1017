//! Reads the lines that an agent marks in its reply, such as its summary and its caveats.

use std::sync::LazyLock;

use regex::Regex;

use crate::run::step_data::AgentData;
use crate::util::{secrets, text};

const MAX_CAVEATS: usize = 8;
const MAX_CAVEAT_CHARS: usize = 300;
const MAX_TEXT_CHARS: usize = 1000;

/// Matches a line that starts with a marker such as `CAVEAT:`. It may be a bullet, and may be bold.
/// The markers that decide what happens next count only in capitals, since prose has those words.
static MARKED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let markers = "(?i-u:assumption|caveat|untested)|SUBJECT|SUMMARY|QUESTION|UNCHANGED|DISPUTE";
    Regex::new(&format!(r"^(?:[-*] +)?\**({markers})\**:(?:\*\*)?(.*)"))
        .expect("the pattern is valid")
});

/// Matches the words with which a commit message closes an issue on a code host.
static CLOSING_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b((?:clos|fix|resolv)[a-z]*:? (?:issue )?)#([0-9])")
        .expect("the pattern is valid")
});

/// Returns what the agent marked, each part as one line of plain text. A caveat keeps its marker,
/// as in `caveat: it is slow`.
///
/// A line that only repeats a line of the prompt is skipped, since the agent is quoting it.
pub(super) fn read_account(reply: &str, prompt: &str) -> AgentData {
    let mut account = AgentData::default();
    let mut lines = reply.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        let Some(marked) = MARKED_LINE.captures(line) else {
            continue;
        };
        if prompt.lines().any(|original| original.trim() == line) {
            continue;
        }
        let marker = marked[1].to_lowercase();
        let mut words = marked[2].to_owned();
        // These two may go on to the end of their paragraph.
        while ["summary", "question"].contains(&marker.as_str())
            && let Some(more) =
                lines.next_if(|next| !next.is_empty() && !MARKED_LINE.is_match(next))
        {
            words = format!("{words} {more}");
        }
        if let Some(words) = as_plain_text(&words) {
            add_part(&mut account, &marker, &words);
        }
    }
    account
}

/// Returns `None` if the words say that there is nothing to say.
fn as_plain_text(words: &str) -> Option<String> {
    let words = text::one_line(&text::printable(&secrets::mask(words)));
    if ["", "none", "n/a"].contains(&words.trim_end_matches('.').to_lowercase().as_str()) {
        return None;
    }
    // In a commit message, "this does not fix #12" would close that issue.
    Some(
        CLOSING_WORDS
            .replace_all(&words, "${1}no. ${2}")
            .into_owned(),
    )
}

fn add_part(account: &mut AgentData, marker: &str, words: &str) {
    let part = Some(text::truncate(words, MAX_TEXT_CHARS));
    match marker {
        "subject" => account.subject = Some(text::subject_line(words)),
        "summary" => account.summary = part,
        "question" => account.question = part,
        "unchanged" => account.unchanged = part,
        "dispute" => account.dispute = part,
        _ => {
            let caveat = format!("{marker}: {}", text::truncate(words, MAX_CAVEAT_CHARS));
            if account.caveats.len() < MAX_CAVEATS && !account.caveats.contains(&caveat) {
                account.caveats.push(caveat);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_caveats(reply: &str, prompt: &str) -> Vec<String> {
        read_account(reply, prompt).caveats
    }

    #[test]
    fn a_summary_ends_with_its_paragraph_or_at_the_next_marker() {
        let account = read_account("SUMMARY: It is\nfaster.\nUNTESTED: Windows\nMore.", "");
        assert_eq!(account.summary.as_deref(), Some("It is faster."));
        assert_eq!(account.caveats, ["untested: Windows"]);
    }

    #[test]
    fn prose_asks_no_question() {
        let reply = "Question: why did it fail? It was the cache.\nQUESTION: None.";
        assert_eq!(read_account(reply, ""), AgentData::default());
    }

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
