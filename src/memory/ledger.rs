//! LEDGER.md: a table of failures, each at a stage.

use super::{LEDGER, Locked, Vault, blank};
use crate::util::error::Result;
use crate::util::text;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    strum::Display,
    strum::EnumString,
    serde::Serialize,
    serde::Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Stage"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FailureStage {
    Fail,
    Investigate,
    Verify,
    Distilled,
}

struct Columns {
    count: usize,
    date: Option<usize>,
    symptom: usize,
    stage: usize,
    note: Option<usize>,
}

/// The cells of a table row, as written.
fn cells(line: &str) -> Option<Vec<&str>> {
    let row = line.trim().strip_prefix('|')?;
    let (mut cells, mut start) = (Vec::new(), 0);
    for (bar, _) in row
        .match_indices('|')
        .filter(|(bar, _)| !row[..*bar].ends_with('\\'))
    {
        cells.push(&row[start..bar]);
        start = bar + 1;
    }
    cells.extend(Some(&row[start..]).filter(|last| !last.trim().is_empty()));
    Some(cells)
}

impl Columns {
    /// By the header, so that a symptom which reads "fail" is not taken for a stage.
    fn of<'a>(mut lines: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let from_header = lines.clone().filter_map(cells).find_map(|header| {
            let find = |names: [&str; 2]| {
                header
                    .iter()
                    .position(|cell| names.contains(&cell.trim().to_lowercase().as_str()))
            };
            let symptom = find(["symptom", "증상"]).unwrap_or(0);
            Some(Self {
                count: header.len(),
                date: find(["date", "날짜"]),
                symptom,
                stage: find(["stage", "단계"])?,
                note: find(["note", "노트"]),
            })
        });
        from_header.or_else(|| match lines.find_map(cells)?.len() {
            3 => Some(Self {
                count: 3,
                date: None,
                symptom: 0,
                stage: 1,
                note: Some(2),
            }),
            count => (count > 3).then_some(Self {
                count,
                date: Some(0),
                symptom: 1,
                stage: 2,
                note: Some(3),
            }),
        })
    }

    /// Cells beyond the header's count come from a `|` in the symptom.
    fn row(&self, line: &str) -> Option<Vec<String>> {
        let mut row: Vec<String> = cells(line)?.into_iter().map(str::to_owned).collect();
        if row.len() > self.count && stage_in(row.get(self.stage)?).is_none() {
            let symptom: Vec<String> = row
                .drain(self.symptom..=self.symptom + row.len() - self.count)
                .collect();
            row.insert(self.symptom, symptom.join("\\|"));
        }
        Some(row)
    }

    fn read(&self, line: &str) -> Option<(String, FailureStage)> {
        let row = self.row(line)?;
        Some((
            row.get(self.symptom)?.trim().to_owned(),
            stage_in(row.get(self.stage)?)?,
        ))
    }
}

fn stage_in(cell: &str) -> Option<FailureStage> {
    cell.trim()
        .trim_matches(['`', '*'])
        .to_lowercase()
        .parse()
        .ok()
}

impl Vault {
    /// The symptom and stage of each failure that has not been distilled.
    pub fn open_failures(&self) -> Vec<(String, FailureStage)> {
        let text = self.text(LEDGER).unwrap_or_default();
        let Some(columns) = Columns::of(text.lines()) else {
            return Vec::new();
        };
        text.lines()
            .filter_map(|line| columns.read(line))
            .filter(|(_, stage)| *stage != FailureStage::Distilled)
            .collect()
    }
}

impl Locked<'_> {
    /// Moves the symptom's open row to `stage`, adding a row if it has none.
    pub fn set_stage(&self, symptom: &str, stage: FailureStage, note: &str) -> Result<()> {
        let symptom = text::clip(&text::one_line(symptom), 200)
            .replace("\\|", "|")
            .replace('|', "\\|");
        self.edit(LEDGER, |lines| {
            if Columns::of(lines.iter().map(String::as_str)).is_none() {
                lines.extend(
                    [String::new()].into_iter().chain(
                        blank(LEDGER, "")
                            .lines()
                            .filter(|line| line.starts_with('|'))
                            .map(str::to_owned),
                    ),
                );
            }
            let Some(columns) = Columns::of(lines.iter().map(String::as_str)) else {
                return;
            };
            // Distilling a row that is distilled is a step that runs again after a crash.
            let is_its_row = |line: &String| {
                columns.read(line).is_some_and(|(found, at)| {
                    found == symptom
                        && (at != FailureStage::Distilled || stage == FailureStage::Distilled)
                })
            };
            let at = lines.iter().rposition(is_its_row).unwrap_or_else(|| {
                let cell = |column| {
                    if column == columns.symptom {
                        format!(" {symptom} ")
                    } else if Some(column) == columns.date {
                        format!(" {} ", self.today)
                    } else {
                        " ".into()
                    }
                };
                let header = lines
                    .iter()
                    .position(|line| cells(line).is_some_and(|cells| cells.len() == columns.count))
                    .unwrap_or(0);
                let end = header
                    + lines[header..]
                        .iter()
                        .take_while(|line| cells(line).is_some())
                        .count();
                lines.insert(
                    end,
                    format!(
                        "|{}|",
                        (0..columns.count).map(cell).collect::<Vec<_>>().join("|")
                    ),
                );
                end
            });
            let mut row = columns.row(&lines[at]).unwrap_or_default();
            row.resize(row.len().max(columns.count), " ".into());
            row[columns.stage] = format!(" {stage} ");
            let link = format!("[[{note}]]");
            if let Some(column) = columns
                .note
                .filter(|column| !note.is_empty() && !row[*column].contains(&link))
            {
                row[column] = format!("{} {link} ", row[column].trim_end());
            }
            lines[at] = format!("|{}|", row.join("|"));
        })
    }
}
