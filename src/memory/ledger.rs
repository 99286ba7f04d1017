//! Reading and writing LEDGER.md, a table of failures and how far each is understood.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::layout::{LEDGER_FILE, LEDGER_HEADER};
use super::vault::{LockedVault, Vault};
use crate::util::error::Result;
use crate::util::text;

/// This is room for the whole reason of a worker that gave up.
const MAX_SYMPTOM_CHARS: usize = 4000;
const EMPTY_CELL: &str = " ";

/// How far a failure is understood. It is open until it is `distilled` into a note.
#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Stage"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FailureStage {
    Fail,
    Investigate,
    Verify,
    Distilled,
}

/// What a row of the ledger says about one failure.
pub struct LedgerEntry {
    pub symptom: String,
    pub stage: FailureStage,
}

impl LedgerEntry {
    /// A row may hold only the start of a long symptom.
    fn has_symptom(&self, symptom: &str) -> bool {
        match self.symptom.strip_suffix('…') {
            Some(start) if !start.is_empty() => symptom.starts_with(start),
            _ => self.symptom == symptom,
        }
    }

    fn is_open(&self) -> bool {
        self.stage != FailureStage::Distilled
    }
}

impl Vault {
    /// Returns the failures that have not been distilled.
    pub fn open_failures(&self) -> Vec<LedgerEntry> {
        let text = self.read_file(LEDGER_FILE).unwrap_or_default();
        let Some(columns) = LedgerColumns::detect(text.lines()) else {
            return Vec::new();
        };
        text.lines()
            .filter_map(|line| columns.read_entry(line))
            .filter(LedgerEntry::is_open)
            .collect()
    }
}

impl LockedVault<'_> {
    /// Moves the symptom's open row to `stage`, and links it to `note`. If the symptom has no open
    /// row, this adds one.
    pub(super) fn set_failure_stage(
        &self,
        symptom: &str,
        stage: FailureStage,
        note: Option<&str>,
    ) -> Result<()> {
        // A bar that is escaped already must not be escaped twice.
        let symptom = text::truncate(&text::one_line(symptom), MAX_SYMPTOM_CHARS)
            .replace("\\|", "|")
            .replace('|', "\\|");
        self.edit_file(LEDGER_FILE, |lines| {
            let Some(columns) = find_or_add_table(lines) else {
                return;
            };
            let index = match columns.find_row(lines, &symptom, stage) {
                Some(index) => index,
                None => columns.add_row(lines, &symptom, &self.today),
            };
            lines[index] = columns.updated_row(&lines[index], stage, note);
        })
    }
}

fn find_or_add_table(lines: &mut Vec<String>) -> Option<LedgerColumns> {
    if let Some(columns) = LedgerColumns::detect(lines.iter().map(String::as_str)) {
        return Some(columns);
    }
    lines.push(String::new());
    lines.extend(LEDGER_HEADER.map(str::to_owned));
    LedgerColumns::detect(lines.iter().map(String::as_str))
}

/// The index of each column of the ledger's table. People may reorder, add and remove columns.
struct LedgerColumns {
    count: usize,
    date: Option<usize>,
    symptom: usize,
    stage: usize,
    note: Option<usize>,
}

impl LedgerColumns {
    /// Finds the columns by the table's header, or else by the width of its first row. It never
    /// looks at what the rows hold, so that a symptom that reads "fail" is not taken for a stage.
    fn detect<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let mut rows = lines.filter_map(split_cells);
        let from_header = rows.clone().find_map(|row| Self::from_header(&row));
        from_header.or_else(|| Self::from_width(rows.next()?.len()))
    }

    fn from_header(header: &[&str]) -> Option<Self> {
        let find = |names: [&str; 2]| {
            header
                .iter()
                .position(|cell| names.contains(&cell.trim().to_lowercase().as_str()))
        };
        Some(Self {
            count: header.len(),
            date: find(["date", "날짜"]),
            symptom: find(["symptom", "증상"]).unwrap_or(0),
            stage: find(["stage", "단계"])?,
            note: find(["note", "노트"]),
        })
    }

    fn from_width(count: usize) -> Option<Self> {
        match count {
            0..3 => None,
            3 => Some(Self {
                count,
                date: None,
                symptom: 0,
                stage: 1,
                note: Some(2),
            }),
            _ => Some(Self {
                count,
                date: Some(0),
                symptom: 1,
                stage: 2,
                note: Some(3),
            }),
        }
    }

    /// Returns a row's cells. If there are too many and the stage is not in its column, then the
    /// symptom holds a `|` that is not escaped, and its pieces are joined again.
    fn read_cells(&self, line: &str) -> Option<Vec<String>> {
        let mut cells: Vec<String> = split_cells(line)?.into_iter().map(str::to_owned).collect();
        if cells.len() > self.count && parse_stage(cells.get(self.stage)?).is_none() {
            let extra = cells.len() - self.count;
            let pieces: Vec<String> = cells.drain(self.symptom..=self.symptom + extra).collect();
            cells.insert(self.symptom, pieces.join("\\|"));
        }
        Some(cells)
    }

    fn read_entry(&self, line: &str) -> Option<LedgerEntry> {
        let cells = self.read_cells(line)?;
        Some(LedgerEntry {
            symptom: cells.get(self.symptom)?.trim().to_owned(),
            stage: parse_stage(cells.get(self.stage)?)?,
        })
    }

    /// Returns the index of the last row for `symptom` that may be moved to `new_stage`.
    fn find_row(&self, lines: &[String], symptom: &str, new_stage: FailureStage) -> Option<usize> {
        // A distilled row may be distilled again, since a step runs again after a crash.
        let may_move = |entry: &LedgerEntry| entry.is_open() || entry.stage == new_stage;
        lines.iter().rposition(|line| {
            self.read_entry(line)
                .is_some_and(|entry| entry.has_symptom(symptom) && may_move(&entry))
        })
    }

    /// Adds a row that has no stage yet at the end of the table, and returns its index.
    fn add_row(&self, lines: &mut Vec<String>, symptom: &str, today: &str) -> usize {
        let mut cells = vec![EMPTY_CELL.to_owned(); self.count];
        if let Some(date) = self.date {
            cells[date] = format!(" {today} ");
        }
        cells[self.symptom] = format!(" {symptom} ");

        let header = lines
            .iter()
            .position(|line| split_cells(line).is_some_and(|cells| cells.len() == self.count))
            .unwrap_or(0);
        let row_count = lines[header..]
            .iter()
            .take_while(|line| split_cells(line).is_some())
            .count();
        let end = header + row_count;
        lines.insert(end, join_cells(&cells));
        end
    }

    /// Returns the row with its stage replaced, and with a link to `note`.
    fn updated_row(&self, line: &str, stage: FailureStage, note: Option<&str>) -> String {
        let mut cells = self.read_cells(line).unwrap_or_default();
        if cells.len() < self.count {
            cells.resize(self.count, EMPTY_CELL.into());
        }
        cells[self.stage] = format!(" {stage} ");
        if let Some(column) = self.note
            && let Some(slug) = note.filter(|slug| !slug.is_empty())
        {
            let link = format!("[[{slug}]]");
            if !cells[column].contains(&link) {
                cells[column] = format!("{} {link} ", cells[column].trim_end());
            }
        }
        join_cells(&cells)
    }
}

/// Returns the cells of a table row with their spaces, or `None` if the line is not a row.
fn split_cells(line: &str) -> Option<Vec<&str>> {
    let row = line.trim().strip_prefix('|')?;
    let mut cells = Vec::new();
    let mut start = 0;
    for (bar, _) in row.match_indices('|') {
        let is_escaped = row[..bar].ends_with('\\');
        if !is_escaped {
            cells.push(&row[start..bar]);
            start = bar + 1;
        }
    }
    let after_last_bar = &row[start..];
    if !after_last_bar.trim().is_empty() {
        cells.push(after_last_bar);
    }
    Some(cells)
}

fn join_cells(cells: &[String]) -> String {
    format!("|{}|", cells.join("|"))
}

fn parse_stage(cell: &str) -> Option<FailureStage> {
    let word = cell.trim().trim_matches(['`', '*']);
    word.to_lowercase().parse().ok()
}
