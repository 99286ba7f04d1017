//! The checksum at the end of each line, which covers every byte of the journal before it.
//!
//! With it, any reader notices a line that was changed or added by something other than an engine.

use super::position::JournalPosition;

const FIELD_START: &str = ",\"crc\":\"";
/// The length of a line's end: the start of the field, eight digits, and `"}` with a line break.
const ENDING_BYTES: usize = FIELD_START.len() + 8 + 3;

/// What a line's own checksum says about it.
#[derive(Debug, PartialEq)]
pub(super) enum LineChecksum {
    Matches,
    Differs,
    /// Release 0.1.0 wrote no checksums.
    Absent,
}

/// Turns the JSON object `record` into the line that is to follow `position`.
pub(super) fn with_checksum(record: &str, position: JournalPosition) -> String {
    let fields = record.strip_suffix('}').unwrap_or(record);
    format!("{fields}{}", ending(fields.as_bytes(), position))
}

/// Checks the `line` that follows `position`.
pub(super) fn check(line: &[u8], position: JournalPosition) -> LineChecksum {
    let (fields, found) = line.split_at(line.len().saturating_sub(ENDING_BYTES));
    if !found.starts_with(FIELD_START.as_bytes()) {
        LineChecksum::Absent
    } else if found == ending(fields, position).as_bytes() {
        LineChecksum::Matches
    } else {
        LineChecksum::Differs
    }
}

fn ending(fields: &[u8], mut position: JournalPosition) -> String {
    position.advance(fields, 0);
    format!("{FIELD_START}{:08x}\"}}\n", position.checksum)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> JournalPosition {
        let mut position = JournalPosition::default();
        position.advance(text.as_bytes(), 1);
        position
    }

    #[test]
    fn a_line_with_its_checksum_is_still_json() {
        let line = with_checksum(r#"{"seq":2}"#, after("first\n"));
        let record: serde_json::Value = serde_json::from_str(&line).unwrap();
        assert_eq!(record["seq"], 2);
    }

    #[test]
    fn the_checksum_covers_the_line_and_all_before_it() {
        let line = with_checksum(r#"{"seq":2}"#, after("first\n"));
        let edited = line.replacen('2', "3", 1);
        let check = |line: &str, before| check(line.as_bytes(), after(before));
        assert_eq!(check(&line, "first\n"), LineChecksum::Matches);
        assert_eq!(check(&edited, "first\n"), LineChecksum::Differs);
        assert_eq!(check(&line, "other\n"), LineChecksum::Differs);
    }

    #[test]
    fn a_short_or_an_old_line_has_no_checksum() {
        for line in ["", "\n", "{\"seq\":2,\"event\":\"suspended\"}\n"] {
            assert_eq!(check(line.as_bytes(), after("")), LineChecksum::Absent);
        }
    }
}
