//! The checker's findings, each under its source line.

use unicode_width::UnicodeWidthStr;

use crate::language::definition::LocatedDiagnostic;

/// How much of a long line is shown on either side of the place.
const MARGIN: usize = 60;

pub fn render(finding: &LocatedDiagnostic) -> String {
    let LocatedDiagnostic {
        severity,
        code,
        file,
        line,
        column,
        length,
        message,
        hint,
        source,
    } = finding;
    let characters: Vec<char> = source
        .chars()
        .map(|character| {
            if character.is_control() {
                ' '
            } else {
                character
            }
        })
        .collect();
    let part = |from: usize, to: usize| characters.iter().take(to).skip(from).collect::<String>();
    let (start, end) = (column - 1, column - 1 + (*length).min(MARGIN));
    let before = format!(
        "{}{}",
        if start > MARGIN { "…" } else { "" },
        part(start.saturating_sub(MARGIN), start)
    );
    let after = format!(
        "{}{}",
        part(end, end + MARGIN),
        if characters.len() > end + MARGIN {
            "…"
        } else {
            ""
        }
    );
    let (place, gutter) = (part(start, end), " ".repeat(line.to_string().len()));
    let marker = format!(
        "{}{}",
        " ".repeat(before.width()),
        "^".repeat(place.width().max(1))
    );
    format!(
        "{}:{line}:{column}: {severity}[{code}]: {message}\n {line} | {before}{place}{after}\n {gutter} | {marker}\n {gutter} = {hint}\n",
        super::near(file)
    )
}

/// The line from which GitHub Actions puts a finding beside its source. Paths start at `top`.
pub fn annotation(finding: &LocatedDiagnostic, top: &std::path::Path) -> String {
    let LocatedDiagnostic {
        severity,
        code,
        file,
        line,
        column,
        length,
        message,
        hint,
        ..
    } = finding;
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let file = std::path::Path::new(file)
        .strip_prefix(top)
        .map_or(file.into(), |path| path.to_string_lossy());
    let file = data(&file).replace(':', "%3A").replace(',', "%2C");
    format!(
        "::{severity} file={file},line={line},col={column},endColumn={},title={code}::{}",
        column + length,
        data(&format!("{message}\n{hint}"))
    )
}
