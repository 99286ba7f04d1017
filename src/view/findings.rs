//! The checker's findings, for a terminal and for GitHub Actions.

use std::path::Path;

use unicode_width::UnicodeWidthStr;

use super::formatting::relative_path;
use super::output::eprint;
use crate::language::definition::LocatedDiagnostic;

/// Of a long source line, this many characters are shown before the mistake, of it, and after it.
const EXCERPT_LENGTH: usize = 60;

/// Prints each finding on stderr, with its source line and its hint.
pub fn print(findings: &[LocatedDiagnostic]) {
    for finding in findings {
        eprint(render(finding));
    }
}

/// Returns `FILE:LINE:COLUMN`.
pub fn location(finding: &LocatedDiagnostic) -> String {
    let file = relative_path(&finding.file);
    format!("{file}:{}:{}", finding.line, finding.column)
}

fn render(finding: &LocatedDiagnostic) -> String {
    let LocatedDiagnostic {
        severity,
        code,
        line,
        message,
        hint,
        ..
    } = finding;
    let characters: Vec<char> = finding
        .source
        .replace(char::is_control, " ")
        .chars()
        .collect();
    let slice = |from: usize, to: usize| characters.iter().take(to).skip(from).collect::<String>();
    let start = finding.column - 1;
    let end = start + finding.length.min(EXCERPT_LENGTH);

    let mut before = slice(start.saturating_sub(EXCERPT_LENGTH), start);
    if start > EXCERPT_LENGTH {
        before.insert(0, '…');
    }
    let mistake = slice(start, end);
    let mut after = slice(end, end + EXCERPT_LENGTH);
    if characters.len() > end + EXCERPT_LENGTH {
        after.push('…');
    }
    let underline = " ".repeat(before.width()) + &"^".repeat(mistake.width().max(1));
    let gutter = " ".repeat(line.to_string().len());
    [
        format!("{}: {severity}[{code}]: {message}\n", location(finding)),
        format!(" {line} | {before}{mistake}{after}\n"),
        format!(" {gutter} | {underline}\n"),
        format!(" {gutter} = {hint}\n"),
    ]
    .concat()
}

/// Returns the workflow command that makes GitHub Actions show a finding beside its source.
pub fn github_annotation(finding: &LocatedDiagnostic, repository_root: &Path) -> String {
    let LocatedDiagnostic {
        severity,
        code,
        line,
        column,
        ..
    } = finding;
    let file = Path::new(&finding.file);
    let file = file.strip_prefix(repository_root).unwrap_or(file);
    let file = escape_property(&file.to_string_lossy());
    let end = column + finding.length;
    let text = escape_data(&format!("{}\n{}", finding.message, finding.hint));
    format!(
        "::{severity} file={file},line={line},col={column},endColumn={end},title={code}::{text}"
    )
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
