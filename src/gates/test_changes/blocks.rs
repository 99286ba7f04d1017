//! Finds the text of each test and doctest in a file, to compare versions and to put one back.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::declarations::find_tests;
use super::edit::TextEdit;

/// The delimiters of strings whose lines may be indented less than the code around them.
const LONG_STRING_QUOTES: [&str; 3] = ["\"\"\"", "'''", "`"];

static RUST_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:fn|struct|enum|trait|type|static|mod|macro_rules!) +([A-Za-z0-9_]+)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches either the start of a Python definition, with its name, or a triple-quoted string.
static PYTHON_DEFINITION_OR_STRING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ms)^[ \t]*(?:async +)?(?:def|class) +([A-Za-z0-9_]+)|""".*?"""|'''.*?'''"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The part of a file that makes up one test.
pub(super) struct TestBlock<'a> {
    /// The test's name, or the name of the item that a doctest documents.
    pub name: &'a str,
    pub span: Range<usize>,
    /// What the test does, in a form that a formatter does not change.
    pub content: String,
}

/// Returns `text` without white space, and without the commas that formatters add and remove.
pub(super) fn without_layout(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == ',', "")
}

/// Returns each declared test. Its span runs from the end of its name to the end of its body.
pub(super) fn test_bodies(text: &str) -> Vec<TestBlock<'_>> {
    let block = |name_span: Range<usize>| {
        let span = name_span.end..end_of_indented_block(text, name_span.start).max(name_span.end);
        TestBlock {
            name: &text[name_span],
            content: without_layout(&text[span.clone()]),
            span,
        }
    };
    let tests = find_tests(text).into_iter();
    tests.map(|test| block(test.name_span)).collect()
}

/// Returns the end of the line at `offset`, together with the lines that are indented below it and
/// those that close its brackets.
fn end_of_indented_block(text: &str, offset: usize) -> usize {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let own_indentation = indentation(&text[start..]);
    let mut open_quote = None;
    let mut line_start = start;
    let mut end = start;
    for line in text[start..].split_inclusive('\n') {
        let code = line.trim();
        let is_bracket = code.starts_with(['}', ')', ']', '{']) || code == "end";
        let belongs = line_start == start
            || open_quote.is_some()
            || indentation(line) > own_indentation
            || (indentation(line) == own_indentation && is_bracket);
        if !code.is_empty() {
            if !belongs {
                break;
            }
            end = line_start + line.trim_end().len();
        }
        let is_unpaired = |quote: &&str| line.matches(quote).count() % 2 == 1;
        open_quote = match open_quote {
            Some(quote) if is_unpaired(&quote) => None,
            Some(quote) => Some(quote),
            None => LONG_STRING_QUOTES.into_iter().find(is_unpaired),
        };
        line_start += line.len();
    }
    end
}

/// Returns the tests and the doctests of a file.
pub(super) fn all_blocks<'a>(path: &str, text: &'a str) -> Vec<TestBlock<'a>> {
    let mut blocks = test_bodies(text);
    blocks.extend(doctests(path, text));
    blocks
}

/// Returns whether an edit adds, removes or changes any test.
pub(super) fn has_other_tests(edit: &TextEdit) -> bool {
    let tests = |text| {
        all_blocks(edit.path, text)
            .into_iter()
            .map(|block| (block.name, block.content))
    };
    !tests(edit.old).eq(tests(edit.new))
}

pub(super) fn doctests<'a>(path: &str, text: &'a str) -> Vec<TestBlock<'a>> {
    if path.ends_with(".rs") && text.contains("```") {
        rust_doctests(text)
    } else if path.ends_with(".py") && text.contains(">>>") {
        python_doctests(text)
    } else {
        Vec::new()
    }
}

/// Returns the fenced blocks of doc comments, with their fences.
fn rust_doctests(text: &str) -> Vec<TestBlock<'_>> {
    let mut blocks = Vec::new();
    let mut fence_start = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let code = line.trim_start();
        let is_of_module = code.starts_with("//!");
        let end = offset + line.len();
        if !is_of_module && !code.starts_with("///") {
            fence_start = None;
        } else if code[3..].trim_start().starts_with("```") {
            match fence_start.take() {
                None => fence_start = Some(offset),
                Some(start) => blocks.push(TestBlock {
                    name: if is_of_module {
                        ""
                    } else {
                        documented_item(&text[end..])
                    },
                    span: start..end,
                    content: without_layout(&text[start..end]),
                }),
            }
        }
        offset = end;
    }
    blocks
}

/// Returns the name of the item that follows the rest of a doc comment.
fn documented_item(rest: &str) -> &str {
    let mut lines = rest.lines().map(str::trim_start);
    let item = lines.find(|line| !line.starts_with(['/', '#']));
    let name = item.and_then(|line| RUST_ITEM.captures(line)?.get(1));
    name.map_or("", |name| name.as_str())
}

/// Returns the docstrings that hold examples.
fn python_doctests(text: &str) -> Vec<TestBlock<'_>> {
    let mut blocks = Vec::new();
    let mut name = "";
    for groups in PYTHON_DEFINITION_OR_STRING.captures_iter(text) {
        let whole = groups.get_match();
        if let Some(defined) = groups.get(1) {
            name = defined.as_str();
        } else if whole.as_str().contains(">>>") {
            blocks.push(TestBlock {
                name,
                span: whole.range(),
                content: python_examples(whole.as_str().trim_end_matches(['"', '\''])),
            });
        }
    }
    blocks
}

/// Returns a docstring without its prose. An example runs from `>>>` to the next blank line.
fn python_examples(docstring: &str) -> String {
    let mut examples = String::new();
    let mut is_in_example = false;
    for line in docstring.lines().map(str::trim) {
        is_in_example = line.contains(">>>") || (is_in_example && !line.is_empty());
        if is_in_example {
            examples += line;
            examples.push('\n');
        }
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies(text: &str) -> Vec<&str> {
        let blocks = test_bodies(text).into_iter();
        blocks.map(|block| &text[block.span]).collect()
    }

    #[test]
    fn a_python_body_ends_before_the_next_definition() {
        let text = "def test_a(\n  x,\n):\n  a = '''\nraw\n'''\n\n  b\n\ndef other():\n  c\n";
        assert_eq!(bodies(text), ["(\n  x,\n):\n  a = '''\nraw\n'''\n\n  b"]);
    }

    #[test]
    fn a_nested_body_ends_with_its_own_bracket() {
        let text = "describe('g', () => {\n  it('a', () => {\n    x\n  })\n})\n";
        assert_eq!(bodies(text), ["', () => {\n    x\n  })"]);
    }

    #[test]
    fn a_doctest_is_named_after_its_item() {
        let rust = "/// ```\n/// a();\n/// ```\n/// More.\n#[inline]\npub const fn add() {}\n";
        assert_eq!(doctests("a.rs", rust)[0].name, "add");
        let python = "def add():\n  '''Adds.\n\n  >>> add()\n  5\n  '''\n";
        let block = &doctests("a.py", python)[0];
        assert_eq!((block.name, &*block.content), ("add", ">>> add()\n5\n"));
    }
}
