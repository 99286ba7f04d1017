//! Small operations on text that people read or wrote.

const SUBJECT_CHARS: usize = 72;
const SLUG_CHARS: usize = 50;

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(80).collect();
    let allowed = (word.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&word, &lower);
            let overlaps =
                word.len().min(lower.len()) > 3 && (word.contains(&lower) || lower.contains(&word));
            (distance <= allowed || overlaps).then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A hint for an unknown name: the nearest valid one, or else the valid ones.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match nearest(word, candidates.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if candidates.is_empty() => "there are none to choose from".into(),
        None => format!("choose from: {}", list(&candidates, 24)),
    }
}

/// Up to `most` items joined by commas, and a count of the rest.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(most)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `chars` characters, cut at a word where one is near.
pub fn clip(text: &str, chars: usize) -> String {
    if text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(chars.saturating_sub(1)).collect();
    let end = kept
        .rfind(' ')
        .filter(|space| *space > kept.len() / 2)
        .unwrap_or(kept.len());
    format!("{}…", kept[..end].trim_end())
}

/// The first line that says something, short enough to head a commit.
pub fn subject(text: &str) -> String {
    let line = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default();
    let heading = line.trim_start_matches('#').strip_prefix(' ');
    clip(&one_line(heading.unwrap_or(line)), SUBJECT_CHARS)
}

/// Lower-case letters and digits of any script, joined by hyphens: safe as a file or branch name.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let joined: String = words.join("-").chars().take(SLUG_CHARS).collect();
    joined.trim_end_matches('-').to_owned()
}

/// Text that cannot steer a terminal: no escape sequence, and no control but newline and tab.
pub fn printable(text: &str) -> String {
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_control) {
        return text.to_owned();
    }
    // Piece by piece, so that an unfinished sequence cannot swallow the lines after it.
    let mut clean = String::with_capacity(text.len());
    for piece in text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .split_inclusive(['\n', '\t'])
    {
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

/// The start and the end of a long text, with a mark where it was cut.
pub fn head_and_tail(text: &str, head: usize, tail: usize) -> String {
    if text.len() <= head + tail {
        return text.to_owned();
    }
    let (end, start) = (
        text.floor_char_boundary(head),
        text.ceil_char_boundary(text.len() - tail),
    );
    format!(
        "{}{}{}",
        &text[..end],
        cut_mark((start - end) as u64),
        &text[start..]
    )
}

pub fn cut_mark(bytes: u64) -> String {
    format!("\n[… {bytes} bytes cut …]\n")
}

pub fn indent(text: &str, by: &str) -> String {
    text.lines()
        .map(|line| format!("{by}{line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The parts that are not empty, as paragraphs.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts
        .into_iter()
        .map(str::trim_end)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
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
        assert_eq!(subject("\n## Fix  it\nmore"), "Fix it");
        assert_eq!(subject("#12 stays"), "#12 stays");
        assert_eq!(subject(&"한".repeat(100)).chars().count(), 72);
    }
}
