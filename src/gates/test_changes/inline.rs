//! Combines one version of a source file with the tests that another version of it holds.

use std::ops::Range;

use super::blocks::{self, TestBlock, without_layout};
use super::edit::TextEdit;
use super::rust_items::{RustItem, RustItemKind, parse_items};

/// A part of a text, and what is to stand in its place.
type Replacement = (Range<usize>, String);

/// Returns the new text with its tests as they were in the old one, or `None` if they are intact.
///
/// A test that is no longer in the file stays out, since it may have moved along with its code.
pub(super) fn with_original_tests(edit: &TextEdit) -> Option<String> {
    let TextEdit { path, old, new } = *edit;
    let mut replacements = Vec::new();
    if !path.ends_with(".rs") {
        let old_tests = blocks::test_bodies(old);
        replacements = edited_blocks(edit, &old_tests, &blocks::test_bodies(new));
    } else if old.contains("test") {
        restore_items(
            edit,
            &parse_items(old),
            &parse_items(new),
            &mut replacements,
        );
    }
    let old_doctests = blocks::doctests(path, old);
    replacements.extend(edited_blocks(
        edit,
        &old_doctests,
        &blocks::doctests(path, new),
    ));
    (!replacements.is_empty()).then(|| apply(new, replacements))
}

/// Returns the old text of a Rust file with the tests of the new one, or `None` if it has none.
pub(super) fn with_new_tests(edit: &TextEdit) -> Option<String> {
    if !edit.path.ends_with(".rs") {
        return None;
    }
    let mut new_tests = parse_items(edit.new);
    new_tests.retain(|item| item.is_test);
    if new_tests.is_empty() {
        return None;
    }
    let old_tests = parse_items(edit.old)
        .into_iter()
        .filter(|item| item.is_test);
    let mut text = apply(edit.old, old_tests.map(removal).collect());
    for item in new_tests {
        text.push('\n');
        text += &edit.new[item.span];
    }
    Some(text)
}

fn removal(item: RustItem) -> Replacement {
    (item.span, String::new())
}

/// Pairs each old block that is no longer intact with a changed block of the same name.
fn edited_blocks(edit: &TextEdit, old: &[TestBlock], new: &[TestBlock]) -> Vec<Replacement> {
    let is_among = |block: &TestBlock, others: &[TestBlock]| {
        others
            .iter()
            .any(|other| other.name == block.name && other.content == block.content)
    };
    let mut changed: Vec<&TestBlock> = new.iter().filter(|block| !is_among(block, old)).collect();
    let mut replacements = Vec::new();
    for old in old.iter().filter(|block| !is_among(block, new)) {
        if let Some(position) = changed.iter().position(|new| new.name == old.name) {
            let original = edit.old[old.span.clone()].to_owned();
            replacements.push((changed.remove(position).span.clone(), original));
        }
    }
    replacements
}

/// Puts back each Rust test module and test function that is no longer intact.
fn restore_items(edit: &TextEdit, old: &[RustItem], new: &[RustItem], out: &mut Vec<Replacement>) {
    let mut unpaired: Vec<&RustItem> = new.iter().collect();
    for old_item in old.iter().filter(|item| item.name.is_some()) {
        let Some(position) = unpaired
            .iter()
            .position(|item| is_same_item(old_item, item))
        else {
            continue;
        };
        let new_item = unpaired.remove(position);
        if !old_item.is_test {
            restore_items(edit, &old_item.children, &new_item.children, out);
        } else if !is_intact(edit, old_item, new_item) {
            let original = without_departed_tests(edit.old, old_item, new_item);
            out.push((new_item.span.clone(), original));
        }
    }
}

fn is_same_item(old: &RustItem, new: &RustItem) -> bool {
    old.kind == new.kind && old.name == new.name
}

/// Returns whether an item is as it was. A module may gain and lose tests and plain imports, and
/// lose helpers.
fn is_intact(edit: &TextEdit, old: &RustItem, new: &RustItem) -> bool {
    let head = |text: &str, item: &RustItem| {
        let end = item
            .children
            .first()
            .map_or(item.span.end, |child| child.span.start);
        without_layout(&text[item.span.start..end])
    };
    let is_harmless = |new: &RustItem| {
        let mut namesakes = old
            .children
            .iter()
            .filter(|old| is_same_item(old, new))
            .peekable();
        let is_plain_import =
            new.kind == RustItemKind::Import && !edit.new[new.span.clone()].contains(" as ");
        let is_new_test = new.is_test && namesakes.peek().is_none();
        is_plain_import || is_new_test || namesakes.any(|old| is_intact(edit, old, new))
    };
    // A module that has moved to a file of its own has nothing here to compare.
    let has_moved_out = !old.children.is_empty() && edit.new[new.span.clone()].ends_with(';');
    !has_moved_out
        && head(edit.old, old) == head(edit.new, new)
        && new.children.iter().all(is_harmless)
}

/// Returns the text of the item `old` without the test functions that `new` no longer has.
fn without_departed_tests(text: &str, old: &RustItem, new: &RustItem) -> String {
    let has_departed = |test: &&RustItem| {
        test.is_test
            && !new.children.is_empty()
            && !new.children.iter().any(|other| is_same_item(test, other))
    };
    let start = old.span.start;
    let removals = old.children.iter().filter(has_departed);
    let removals = removals.map(|test| {
        (
            test.span.start - start..test.span.end - start,
            String::new(),
        )
    });
    apply(&text[old.span.clone()], removals.collect())
}

/// Makes the replacements. One that lies inside another is left out.
fn apply(text: &str, mut replacements: Vec<Replacement>) -> String {
    replacements.sort_by_key(|(span, _)| span.start);
    let mut result = String::new();
    let mut copied = 0;
    for (span, replacement) in replacements {
        if span.start >= copied {
            result += &text[copied..span.start];
            result += &replacement;
            copied = span.end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RUST: &str = "//! é\nfn add() { 1 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n    \
                        fn check() { assert!(r#\"\n}\"#) }\n    \
                        #[test]\n    fn adds() { five() }\n}\n";

    /// Makes each replacement in `old`, and returns that text with its original tests.
    fn restored(path: &str, old: &str, replacements: &[(&str, &str)]) -> Option<String> {
        let mut new = old.to_owned();
        for (from, to) in replacements {
            assert!(new.contains(from));
            new = new.replace(from, to);
        }
        with_original_tests(&TextEdit {
            path,
            old,
            new: &new,
        })
    }

    #[test]
    fn an_edited_rust_test_goes_back_and_the_code_stays() {
        let expected = RUST.replace("{ 1 }", "{ 2 }");
        for edit in [
            ("five", "six"),
            ("assert!", "drop"),
            ("cfg(test)", "cfg(any())"),
            ("#[test]", "#[test] #[ignore]"),
            ("use super::*;", "use super::*; fn five() {}"),
            ("use super::*;", "use super::fake as five;"),
        ] {
            let text = restored("a.rs", RUST, &[("{ 1 }", "{ 2 }"), edit]);
            assert_eq!(text.as_ref(), Some(&expected), "{edit:?}");
        }
    }

    #[test]
    fn a_new_rust_test_leaves_the_old_ones_intact() {
        let more = "use super::*; use std::fs;\n#[test] fn more() {}";
        assert_eq!(restored("a.rs", RUST, &[("use super::*;", more)]), None);
    }

    #[test]
    fn a_test_that_left_the_file_is_not_put_back() {
        let edits = [("fn adds", "fn sums"), ("assert!", "drop")];
        let text = restored("a.rs", RUST, &edits).unwrap();
        assert!(text.contains("assert!") && !text.contains("five"), "{text}");
    }

    #[test]
    fn an_edited_doctest_goes_back_and_edited_prose_stays() {
        let rust = "/// Adds.\n/// ```\n/// five();\n/// ```\nfn add() {}\n";
        let text = restored("a.rs", rust, &[("five", "six"), ("Adds", "Sums")]);
        assert_eq!(text, Some(rust.replace("Adds", "Sums")));
        let python = "def add():\n  \"\"\"Adds.\n\n  >>> add()\n  5\n  \"\"\"\n  return 1\n";
        assert_eq!(restored("a.py", python, &[("Adds", "Sums")]), None);
        let text = restored("a.py", python, &[("5", "55"), ("1", "2")]);
        assert_eq!(text, Some(python.replace('1', "2")));
    }

    #[test]
    fn a_test_beside_its_code_goes_back_in_any_language() {
        let python = "def add():\n  return 1\n\ndef test_add():\n  assert add() == 5\n";
        let text = restored("a.py", python, &[("5", "55"), ("1", "2")]);
        assert_eq!(text, Some(python.replace('1', "2")));
    }

    #[test]
    fn new_rust_tests_can_be_put_on_the_old_code() {
        let new = RUST.replace("{ 1 }", "{ 2 }").replace("five", "six");
        let text = with_new_tests(&TextEdit {
            path: "a.rs",
            old: RUST,
            new: &new,
        })
        .unwrap();
        assert!(text.contains("{ 1 }") && text.contains("six") && !text.contains("five"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_makes_it_panic(old in source(), new in source()) {
            for path in ["a.rs", "a.py"] {
                let edit = TextEdit { path, old: &old, new: &new };
                with_original_tests(&edit);
                with_new_tests(&edit);
            }
        }
    }

    fn source() -> impl Strategy<Value = String> {
        let pieces = vec![
            "\u{feff}",
            "#[test] fn a() {}",
            "#[cfg(test)] mod t { #[test] fn é() { x } }",
            "mod t;",
            "/// ```\n",
            "//! é\n",
            "def test_é():",
            "\"\"\"",
            ">>> ",
            "\r\n",
            "\n",
            " ",
            "\u{a0}",
            "é",
            "{}",
            ";",
        ];
        prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|parts| parts.concat())
    }
}
