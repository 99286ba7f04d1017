//! Small operations on text that people write or will read.

const MAX_SUBJECT_CHARS: usize = 72;
const MAX_SLUG_CHARS: usize = 50;
const MAX_COMPARED_CHARS: usize = 80;
const MAX_LISTED_CHOICES: usize = 28;

/// Returns the candidate that `word` is most likely a misspelling of, if any is close enough.
pub fn closest_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word: String = word
        .to_lowercase()
        .chars()
        .take(MAX_COMPARED_CHARS)
        .collect();
    let max_distance = (word.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&word, &lower);
            let overlaps =
                word.len().min(lower.len()) > 3 && (word.contains(&lower) || lower.contains(&word));
            (distance <= max_distance || overlaps).then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Returns a hint for an unknown name. It names the closest candidate, or else lists them.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match closest_match(word, candidates.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if candidates.is_empty() => "there are none to choose from".into(),
        None => format!("choose from: {}", list(&candidates, MAX_LISTED_CHOICES)),
    }
}

/// Joins at most `limit` items with commas, and says how many more there are.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(limit)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Returns a number with its noun, as in "1 file" and "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Trims the text, and replaces each run of white space in it with one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Shortens a text to at most `max_chars` characters, of which the last is then `…`. It cuts at a
/// space, unless that would lose half of the text.
pub fn truncate(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(max_chars.saturating_sub(1)).collect();
    let end = kept
        .rfind(' ')
        .filter(|space| *space > kept.len() / 2)
        .unwrap_or(kept.len());
    format!("{}…", kept[..end].trim_end())
}

/// Returns the first line that is not blank, in a form that suits the subject of a commit.
pub fn subject_line(text: &str) -> String {
    let line = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default();
    let heading = line.trim_start_matches('#').strip_prefix(' ');
    truncate(&one_line(heading.unwrap_or(line)), MAX_SUBJECT_CHARS)
}

/// Returns the words of a text in any script, in lower case and joined by hyphens. The result is
/// safe as the name of a file or a branch, but may be empty.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let joined: String = words.join("-").chars().take(MAX_SLUG_CHARS).collect();
    joined.trim_end_matches('-').to_owned()
}

/// Removes escape sequences and control characters other than newline and tab, so that the text
/// cannot control a terminal.
pub fn printable(text: &str) -> String {
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_control) {
        return text.to_owned();
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut clean = String::with_capacity(text.len());
    // Each piece is cleaned alone, so that an unfinished sequence cannot swallow later lines.
    for piece in text.split_inclusive(['\n', '\t']) {
        let body = piece.trim_end_matches(['\n', '\t']);
        clean.extend(
            strip_ansi_escapes::strip_str(body)
                .chars()
                .filter(|c| !is_control(*c)),
        );
        clean.push_str(&piece[body.len()..]);
    }
    clean
}

/// Keeps the start and the end of a long text, with a notice of how much was cut between them.
pub fn head_and_tail(text: &str, head_bytes: usize, tail_bytes: usize) -> String {
    if text.len() <= head_bytes + tail_bytes {
        return text.to_owned();
    }
    let head_end = text.floor_char_boundary(head_bytes);
    let tail_start = text.ceil_char_boundary(text.len() - tail_bytes);
    let notice = cut_notice((tail_start - head_end) as u64);
    format!("{}{notice}{}", &text[..head_end], &text[tail_start..])
}

/// Returns the line that stands in for bytes that were cut out of a text.
pub fn cut_notice(bytes: u64) -> String {
    format!("\n[… {bytes} bytes cut …]\n")
}

/// Puts `prefix` in front of each line, and leaves no line with spaces at its end.
pub fn indent(text: &str, prefix: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Joins the parts that are not blank, with an empty line between each two.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts
        .into_iter()
        .map(str::trim_end)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Returns whether `name` has only ASCII letters, digits and `_`, and starts with no digit.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Joins the items with commas, and with `conjunction` before the last one: "a, b or c".
pub fn series<S: AsRef<str>>(items: &[S], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.as_ref().to_owned(),
        [rest @ .., last] => format!("{} {conjunction} {}", list(rest, rest.len()), last.as_ref()),
    }
}

/// Refers to a shell variable in the only form that is a single word when it is bare, inside double
/// quotes and in a here-document.
pub fn shell_variable(name: &str) -> String {
    format!("${{{name}+\"${name}\"}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_and_text_stays() {
        assert_eq!(
            printable("\x1b[31mred\x1b[0m\tx\r\n\x1b]0;title\x07é\u{9b}\n\x1b]open\nnext"),
            "red\tx\né\n\nnext"
        );
    }

    #[test]
    fn subjects_are_one_short_line() {
        assert_eq!(subject_line("\n## Fix  it\nmore"), "Fix it");
        assert_eq!(subject_line("#12 stays"), "#12 stays");
        assert_eq!(subject_line(&"한".repeat(100)).chars().count(), 72);
    }
}
