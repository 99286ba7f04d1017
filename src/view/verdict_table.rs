//! A judge's verdict as a table for the terminal, with a row for each criterion.

use console::measure_text_width;

use super::{formatting, terminal};
use crate::steps::{CriterionData, Grade};
use crate::util::text;

const MAX_EVIDENCE_LENGTH: usize = 300;
const MIN_EVIDENCE_WIDTH: usize = 20;
/// The columns of the terminal that are left free, for an item's prefix or a time.
const MARGIN: usize = 8;

pub fn render(criteria: &[CriterionData]) -> String {
    let first_columns: Vec<Vec<String>> = criteria
        .iter()
        .map(|criterion| {
            vec![
                format!("    {}", cell(&criterion.id.to_string(), 4)),
                cell(&criterion.verdict.to_string(), 10),
                cell(&criterion.title, 26),
                "│".into(),
            ]
        })
        .collect();
    let rows: Vec<String> = formatting::table(&first_columns)
        .lines()
        .zip(criteria)
        .map(|(start, criterion)| with_evidence(start, criterion))
        .collect();
    rows.join("\n")
}

fn cell(text: &str, max_length: usize) -> String {
    text::truncate(&text::one_line(&text::printable(text)), max_length)
}

/// Adds the last column to the `start` of a row. The evidence of a pass is cut to the width of the
/// column. Any other evidence matters more, so it wraps within the column.
fn with_evidence(start: &str, criterion: &CriterionData) -> String {
    let indent = measure_text_width(start);
    let column_width = match terminal::width() {
        Some(width) => MIN_EVIDENCE_WIDTH.max(width.saturating_sub(indent + MARGIN)),
        None => MAX_EVIDENCE_LENGTH,
    };
    let max_length = if criterion.verdict == Grade::Pass {
        column_width
    } else {
        MAX_EVIDENCE_LENGTH
    };
    let mut lines = Vec::new();
    let mut line = start.to_owned();
    for word in cell(&criterion.evidence, max_length).split(' ') {
        let width = measure_text_width(&line);
        if width > indent && width + word.chars().count() > indent + column_width {
            lines.push(line);
            line = format!("{}│", " ".repeat(indent - 1));
        }
        line.push(' ');
        line.push_str(word);
    }
    lines.push(line);
    lines.join("\n")
}
