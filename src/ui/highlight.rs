//! Splits lines of code into parts for colouring.

use serde::Serialize;
use synoptic::TokOpt;

const TAB: &str = "    ";
/// A longer line is not coloured, since that would be slow.
const MAX_LINE_BYTES: usize = 400;

#[derive(Debug, PartialEq, Serialize)]
pub struct CodePart {
    text: String,
    /// Such as `keyword`, `string` or `comment`. It is empty for plain text.
    kind: String,
}

/// Returns the parts of each line. They always add up to the line, with spaces for its tabs.
pub fn highlight(path: &str, lines: &[&str]) -> Vec<Vec<CodePart>> {
    let extension = path.rsplit('.').next().unwrap_or_default();
    let lines = Vec::from_iter(lines.iter().map(|line| line.replace('\t', TAB)));
    let short = |line: &String| {
        if line.len() <= MAX_LINE_BYTES {
            line.clone()
        } else {
            String::new()
        }
    };
    let short_lines = Vec::from_iter(lines.iter().map(short));
    let mut highlighter = synoptic::from_extension(extension, TAB.len());
    if let Some(highlighter) = &mut highlighter {
        highlighter.run(&short_lines);
    }
    let parts_of = |(number, line): (usize, String)| {
        let tokens = highlighter
            .iter()
            .flat_map(|it| it.line(number, &short_lines[number]));
        let parts = Vec::from_iter(tokens.map(|token| match token {
            TokOpt::Some(text, kind) => CodePart { text, kind },
            TokOpt::None(text) => CodePart {
                text,
                kind: String::new(),
            },
        }));
        if String::from_iter(parts.iter().map(|part| part.text.as_str())) == line {
            return parts;
        }
        vec![CodePart {
            text: line,
            kind: String::new(),
        }]
    };
    lines.into_iter().enumerate().map(parts_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]
        #[test]
        fn no_text_is_lost(lines in proptest::collection::vec("[a-z\"'`/*#{}$ é한\\\\]{0,30}", 0..8), path in "a\\.(py|rs|js|sh|x)") {
            let lines = Vec::from_iter(lines.iter().map(String::as_str));
            for (parts, line) in highlight(&path, &lines).iter().zip(&lines) {
                assert_eq!(String::from_iter(parts.iter().map(|part| part.text.as_str())), *line);
            }
        }
    }
}
