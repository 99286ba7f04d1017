//! Reads a test file into cases that are ready to run.

use serde_path_to_error::Segment;

use super::case::{TestCase, TestFile};
use super::lint::CaseLinter;
use super::position::FilePosition;
use crate::language::check::Program;
use crate::language::definition::{self, Diagnostic, DiagnosticCode, Node, NodeValue};
use crate::util::decode::{self, DecodeError, DecodeMismatch};
use crate::util::text;

/// A case with the file's defaults filled in, and the line where it starts.
pub(super) struct LocatedCase {
    pub case: TestCase,
    pub line: usize,
}

/// Reads the cases for the root workflow of `program`, or returns the mistakes in the file.
pub(super) fn read(source: &str, program: &Program) -> Result<Vec<LocatedCase>, Vec<Diagnostic>> {
    let mut root = definition::parse_yaml(source).map_err(|diagnostic| vec![diagnostic])?;
    // An empty file should be told that it lacks `cases`, and not that it has the wrong type.
    if root.is_null() {
        root = Node::new(NodeValue::Map(Vec::new()), root.span);
    }
    let top = FilePosition::top(&root, source);
    let TestFile { defaults, cases } =
        decode::from_json(root.to_json()).map_err(|error| vec![describe_mismatch(top, error)])?;

    let mut linter = CaseLinter::new(program);
    linter.check_case(&defaults, top.key("defaults"));
    let at_cases = top.key("cases");
    if cases.is_empty() {
        linter.report(
            DiagnosticCode::MissingKey,
            at_cases.span,
            "there is no case",
            "add one, such as `- { ending: done }`",
        );
    }
    let mut located = Vec::new();
    for (index, case) in cases.into_iter().enumerate() {
        let at = at_cases.item(index);
        linter.check_case(&case, at);
        let case = case.with_defaults(&defaults);
        if !case.expects_something() {
            linter.report(
                DiagnosticCode::MissingKey,
                at.span,
                "this case expects nothing, so it cannot fail",
                "add `ending`, `path`, `prompts` or `outputs`",
            );
        }
        let line = at.span.line_number(source);
        located.push(LocatedCase { case, line });
    }
    if !linter.diagnostics.is_empty() {
        return Err(linter.diagnostics);
    }
    Ok(located)
}

fn describe_mismatch(top: FilePosition, error: DecodeError) -> Diagnostic {
    let at = error.path.iter().fold(top, |at, segment| match segment {
        Segment::Seq { index } => at.item(*index),
        Segment::Map { key } | Segment::Enum { variant: key } => at.key(key),
        Segment::Unknown => at,
    });
    match error.mismatch {
        DecodeMismatch::UnknownKey { key, known } => Diagnostic::new(
            DiagnosticCode::UnknownKey,
            at.span_of_next(&key),
            format!("there is no key `{key}` here"),
            text::suggest(&key, known.iter().copied()),
        ),
        DecodeMismatch::UnknownValue { value, known } => Diagnostic::new(
            DiagnosticCode::BadValue,
            at.span_of_next(&value),
            format!("there is no value `{value}` here"),
            text::suggest(&value, known.iter().copied()),
        ),
        DecodeMismatch::Other(message) => Diagnostic::new(
            DiagnosticCode::BadValue,
            at.span,
            message,
            "`loopcraft schema test` gives the format, which starts with `cases:`",
        ),
    }
}
