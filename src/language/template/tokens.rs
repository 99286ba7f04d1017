//! Splits the code of a template into tokens.

/// Returns the strings, names, numbers, `==` and `!=` in `code`. Any other character is a token of
/// its own. This is written by hand, because compiling a regex for it would take longer.
pub(super) fn tokenize(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = code.trim_ascii_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => string_length(rest, first).unwrap_or(1),
            'A'..='Z' | 'a'..='z' | '_' => {
                prefix_length(rest, |next| next.is_ascii_alphanumeric() || next == '_')
            }
            '0'..='9' => prefix_length(rest, |next| next.is_ascii_digit() || next == '.'),
            '=' | '!' if rest[1..].starts_with('=') => 2,
            other => other.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_ascii_start();
    }
    tokens
}

/// If the token is a string, returns what is between its quotes. Escapes stay as they are written.
pub(super) fn string_contents(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}

fn prefix_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|next| !belongs(next)).unwrap_or(text.len())
}

/// Returns the length of the string that `text` starts with, or `None` if it is never closed.
fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    for (position, character) in text.char_indices().skip(1) {
        if !is_escaped && character == quote {
            return Some(position + 1);
        }
        is_escaped = !is_escaped && character == '\\';
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_one_token_whatever_it_holds() {
        let tokens = tokenize(r#" a_1.b!='é\' x\\'|"'" 1.5é'"#);
        let expected = [
            "a_1",
            ".",
            "b",
            "!=",
            r"'é\' x\\'",
            "|",
            "\"'\"",
            "1.5",
            "é",
            "'",
        ];
        assert_eq!(tokens, expected);
    }
}
