//! Follows a shell's quoting through a command, to find values that it would misread.

use std::ops::Range;

use super::tags::tags;

const SINGLE_QUOTES: &str = "single quotes";
const ARITHMETIC: &str = "arithmetic";
const QUOTED_HERE_DOCUMENT: &str = "a quoted here-document";

/// A `{{ }}` in a place where the shell would not expand its value, or would evaluate it.
pub struct MisreadValue {
    pub tag: Range<usize>,
    /// The name of that place, for a message.
    pub place: &'static str,
}

/// Returns the first value in a command that the shell would misread.
pub fn misread_interpolation(source: &str) -> Option<MisreadValue> {
    let scanner = QuotingScanner {
        source,
        tags: &tags(source),
        position: 0,
        open: Vec::new(),
        here_document: None,
    };
    scanner.find_misread_value()
}

/// Returns whether the shell reads what is at `position` as code. It does not in quotes, in a
/// comment or in a here-document.
pub fn is_code_at(source: &str, position: usize) -> bool {
    // A single quote opens a string only in code, so this puts one there and looks for its effect.
    let probe = format!("{}'{{{{ x }}}}'", &source[..position]);
    misread_interpolation(&probe)
        .is_some_and(|misread| misread.tag.start == position + 1 && misread.place == SINGLE_QUOTES)
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Single,
    Double,
    /// A `$( )` or a `( )`.
    Subshell,
    /// A `$(( ))` or a `(( ))`.
    Arithmetic,
}

struct HereDocument {
    delimiter: String,
    /// Whether the delimiter is quoted, so that the shell expands nothing in the body.
    is_quoted: bool,
}

impl HereDocument {
    /// Reads the delimiter from the text that follows `<<`.
    fn announced_by(text: &str) -> Self {
        const QUOTES: [char; 3] = ['\'', '"', '\\'];
        let word = text
            .trim_start_matches(['-', ' '])
            .split(|c: char| c.is_whitespace() || ";|&>)".contains(c))
            .next()
            .unwrap_or_default();
        Self {
            delimiter: word.replace(QUOTES, ""),
            is_quoted: word.contains(QUOTES),
        }
    }
}

/// Reads a command once from start to end, and keeps track of the quoting at each position.
struct QuotingScanner<'a> {
    source: &'a str,
    tags: &'a [Range<usize>],
    position: usize,
    /// The quotes and brackets that are open at `position`, outermost first.
    open: Vec<Quoting>,
    /// The here-document whose body starts on the next line.
    here_document: Option<HereDocument>,
}

impl<'a> QuotingScanner<'a> {
    fn find_misread_value(mut self) -> Option<MisreadValue> {
        let mut later_tags = self.tags.iter().peekable();
        while let Some(character) = self.rest().chars().next() {
            // Tags in a comment or a here-document have been passed over.
            while later_tags
                .next_if(|tag| tag.start < self.position)
                .is_some()
            {}
            let misread = match later_tags.next_if(|tag| tag.start == self.position) {
                Some(tag) => self.read_tag(tag),
                None => self.read_character(character),
            };
            if misread.is_some() {
                return misread;
            }
        }
        None
    }

    fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    /// Returns whether the tag gives a value. A statement does not, and `| shell` gives code.
    fn is_value(&self, tag: &Range<usize>) -> bool {
        let code = &self.source[tag.clone()];
        let last_filter = code
            .trim_end_matches(['}', '-'])
            .rsplit_once('|')
            .map(|(_, name)| name.trim());
        code.starts_with("{{") && last_filter != Some("shell")
    }

    fn read_tag(&mut self, tag: &Range<usize>) -> Option<MisreadValue> {
        self.position = tag.end;
        let place = if self.open.last() == Some(&Quoting::Single) {
            SINGLE_QUOTES
        } else if self.open.contains(&Quoting::Arithmetic) {
            ARITHMETIC
        } else {
            return None;
        };
        self.is_value(tag).then(|| MisreadValue {
            tag: tag.clone(),
            place,
        })
    }

    fn read_character(&mut self, character: char) -> Option<MisreadValue> {
        let text = self.rest();
        let starts_word = self.source[..self.position]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace);
        self.position += character.len_utf8();
        match (self.open.last(), character) {
            (Some(Quoting::Single), '\'')
            | (Some(Quoting::Double), '"')
            | (Some(Quoting::Subshell | Quoting::Arithmetic), ')') => {
                self.open.pop();
            }
            (Some(Quoting::Single), _) => {}
            (_, '\\') => self.position += self.rest().chars().next().map_or(0, char::len_utf8),
            (_, '$') if text.starts_with("$(") => {
                self.open_bracket(&text[1..]);
                self.position += 1;
            }
            (Some(Quoting::Double), _) => {}
            (_, '(') => self.open_bracket(text),
            (_, '\'') => self.open.push(Quoting::Single),
            (_, '"') => self.open.push(Quoting::Double),
            (_, '#') if starts_word => {
                self.position += self.rest().find('\n').unwrap_or(self.rest().len());
            }
            (_, '<') if text.starts_with("<<<") => self.position += 2,
            (_, '<') if text.starts_with("<<") && !self.open.contains(&Quoting::Arithmetic) => {
                self.here_document = Some(HereDocument::announced_by(&text[2..]));
            }
            (_, '\n') => return self.read_here_document(),
            _ => {}
        }
        None
    }

    /// Opens the bracket that `text` starts with.
    fn open_bracket(&mut self, text: &str) {
        self.open.push(if text.starts_with("((") {
            Quoting::Arithmetic
        } else {
            Quoting::Subshell
        });
    }

    /// Reads the body of the here-document that the line before announced, if there is one.
    fn read_here_document(&mut self) -> Option<MisreadValue> {
        let document = self.here_document.take()?;
        let length: usize = self
            .rest()
            .split_inclusive('\n')
            .take_while(|line| line.trim() != document.delimiter)
            .map(str::len)
            .sum();
        let body = self.position..self.position + length;
        self.position = body.end;
        if !document.is_quoted {
            return None;
        }
        let tag = self
            .tags
            .iter()
            .find(|tag| body.contains(&tag.start) && self.is_value(tag))?;
        Some(MisreadValue {
            tag: tag.clone(),
            place: QUOTED_HERE_DOCUMENT,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::misread_interpolation;

    #[test]
    fn only_places_that_the_shell_misreads_are_found() {
        for (script, place) in [
            ("echo {{ x }} \"it's {{ y['k'] }}\" # don't {{ z }}", None),
            ("echo 'a' \"$(cat '{{ x | shell }}')\" {{ x }}", None),
            (
                "cat <<END\nit's {{ x }}\nEND\necho $((1 << 2)) {{ y }}",
                None,
            ),
            ("echo 'a {{ x }}'", Some("single quotes")),
            ("echo '{{ login_shell }}'", Some("single quotes")),
            ("echo \"$(grep '{{ x }}' f)\"", Some("single quotes")),
            ("echo $(( (1) + {{ x }} ))", Some("arithmetic")),
            (
                "cat <<'END' > f\n{{ x }}\nEND",
                Some("a quoted here-document"),
            ),
        ] {
            assert_eq!(
                misread_interpolation(script).map(|misread| misread.place),
                place,
                "{script}"
            );
        }
    }
}
