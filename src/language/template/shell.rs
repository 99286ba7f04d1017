//! Values in shell commands travel in the environment, so that they can never be read as code.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::{AutoEscape, Value};

use super::{Templates, display, failed, is_template, render, tags};
use crate::util::error::Result;

#[derive(Debug, Clone, PartialEq, Default)]
pub struct ShellScript {
    pub text: String,
    /// The variables that `text` refers to.
    pub values: Vec<(String, String)>,
}

impl ShellScript {
    /// For reading, with up to `chars` of each value in its place.
    pub fn shown(&self, chars: usize) -> String {
        self.values
            .iter()
            .fold(self.text.clone(), |shown, (name, value)| {
                let Some((before, after)) = shown.split_once(&format!("${{{name}+\"${name}\"}}"))
                else {
                    return shown;
                };
                let (value, line) = (
                    crate::util::text::clip(value, chars),
                    before.rsplit('\n').next().unwrap_or_default(),
                );
                // It stays one word, and has to look it.
                let is_bare = line.matches('"').count() % 2 == 0;
                let word = shlex::try_quote(&value)
                    .ok()
                    .filter(|_| is_bare)
                    .map_or(value.clone(), |word| word.into_owned());
                format!("{before}{word}{after}")
            })
    }
}

impl Templates {
    pub fn script(&self, source: &str, scope: &Value) -> Result<ShellScript> {
        if !is_template(source) {
            return Ok(ShellScript {
                text: source.to_owned(),
                values: Vec::new(),
            });
        }
        let values = Arc::new(Mutex::new(Vec::new()));
        let collected = Arc::clone(&values);
        let mut environment = self.environment.clone();
        // Auto-escaping marks `{% set %}` blocks and macros as safe, so their values are not wrapped twice.
        environment.clear_templates();
        environment.set_auto_escape_callback(|_| AutoEscape::Custom("sh".into()));
        environment.set_formatter(move |output, _, value| {
            if value.is_safe() {
                return Ok(output.write_str(&display(value)?)?);
            }
            let mut values = collected.lock().unwrap_or_else(PoisonError::into_inner);
            let name = format!("LOOPCRAFT_V{}", values.len());
            // The one form that is a single word bare, inside double quotes and in a here-document.
            write!(output, "${{{name}+\"${name}\"}}")?;
            values.push((name, display(value)?));
            Ok(())
        });
        // These would mark a value as safe, and so as code; only `shell` may do that.
        for filter in ["safe", "escape", "e"] {
            environment.remove_filter(filter);
        }
        environment.add_filter("tojson", |value: Value| {
            super::to_json(&value).map(|json| json.to_string())
        });
        let text = render(&environment, source, scope).map_err(|error| failed(source, &error))?;
        let values = std::mem::take(&mut *values.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(ShellScript { text, values })
    }
}

const SINGLE_QUOTES: &str = "single quotes";

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Single,
    Double,
    Substitution,
    Arithmetic,
}

/// The first `{{ }}` that stands where the shell would not expand it, or would evaluate it, and the name of that place.
pub fn misread_interpolation(source: &str) -> Option<(Range<usize>, &'static str)> {
    let all_tags = tags(source);
    let is_value = |tag: &Range<usize>| {
        let last_filter = source[tag.clone()]
            .trim_end_matches(['}', '-'])
            .rsplit_once('|')
            .map(|(_, name)| name.trim());
        source[tag.clone()].starts_with("{{") && last_filter != Some("shell")
    };
    let (mut open, mut at, mut next_tag) = (Vec::new(), 0, all_tags.iter().peekable());
    let mut here_document: Option<(String, bool)> = None;
    while let Some(character) = source[at..].chars().next() {
        while next_tag.next_if(|tag| tag.start < at).is_some() {}
        let (rest, inside) = (&source[at..], open.last().copied());
        if let Some(tag) = next_tag.next_if(|tag| tag.start == at) {
            match inside {
                Some(Quoting::Single) if is_value(tag) => {
                    return Some((tag.clone(), SINGLE_QUOTES));
                }
                _ if is_value(tag) && open.contains(&Quoting::Arithmetic) => {
                    return Some((tag.clone(), "arithmetic"));
                }
                _ => at = tag.end,
            }
            continue;
        }
        let starts_word = source[..at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace);
        at += character.len_utf8();
        match (inside, character) {
            (Some(Quoting::Single), '\'')
            | (Some(Quoting::Double), '"')
            | (Some(Quoting::Substitution | Quoting::Arithmetic), ')') => drop(open.pop()),
            (Some(Quoting::Single), _) => {}
            (_, '\\') => at += source[at..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$(") => {
                open.push(if rest.starts_with("$((") {
                    Quoting::Arithmetic
                } else {
                    Quoting::Substitution
                });
                at += 1;
            }
            (Some(Quoting::Double), _) => {}
            (_, '(') => open.push(if rest.starts_with("((") {
                Quoting::Arithmetic
            } else {
                Quoting::Substitution
            }),
            (_, '\'') => open.push(Quoting::Single),
            (_, '"') => open.push(Quoting::Double),
            (_, '#') if starts_word => at += source[at..].find('\n').unwrap_or(source.len() - at),
            (_, '<') if rest.starts_with("<<<") => at += 2,
            (_, '<') if rest.starts_with("<<") && !open.contains(&Quoting::Arithmetic) => {
                let word = rest[2..]
                    .trim_start_matches(['-', ' '])
                    .split(|c: char| c.is_whitespace() || ";|&>)".contains(c))
                    .next()
                    .unwrap_or_default();
                here_document = Some((
                    word.replace(['\'', '"', '\\'], ""),
                    word.contains(['\'', '"', '\\']),
                ));
            }
            (_, '\n') => {
                let Some((delimiter, is_quoted)) = here_document.take() else {
                    continue;
                };
                let body = at..at
                    + source[at..]
                        .split_inclusive('\n')
                        .take_while(|line| line.trim() != delimiter)
                        .map(str::len)
                        .sum::<usize>();
                if let Some(tag) = all_tags
                    .iter()
                    .find(|tag| is_quoted && body.contains(&tag.start) && is_value(tag))
                {
                    return Some((tag.clone(), "a quoted here-document"));
                }
                at = body.end;
            }
            _ => {}
        }
    }
    None
}

/// Whether the shell reads what stands here as code: not in quotes, a comment or a here-document.
pub fn is_code_at(source: &str, at: usize) -> bool {
    let probe = format!("{}'{{{{ x }}}}'", &source[..at]);
    misread_interpolation(&probe)
        .is_some_and(|(tag, place)| tag.start == at + 1 && place == SINGLE_QUOTES)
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
                misread_interpolation(script).map(|(_, place)| place),
                place,
                "{script}"
            );
        }
    }
}
