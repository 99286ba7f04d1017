//! Reading the settings in a rubric's front matter.

use crate::language::definition::{
    self, Diagnostic, DiagnosticCode, Node, NodeValue, SpannedString,
};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json;

const KNOWN_KEYS: [&str; 2] = ["gates", "max_retries"];

/// The values of the keys that loopcraft knows. Any other key is the author's own.
#[derive(Default)]
pub struct RubricSettings {
    pub gates: Option<Vec<String>>,
    pub max_retries: Option<u64>,
}

impl RubricSettings {
    /// Reads the front matter of the rubric that errors will call `file`.
    pub fn parse(file: &str, front_matter: &str) -> Result<Self> {
        Self::from_yaml(front_matter).map_err(|diagnostic| {
            let located = diagnostic.locate(file, front_matter);
            // The opening `---` is the first line of the file.
            let line = located.line + 1;
            let message = format!("{file}:{line}: {}", located.message);
            Error::new(ErrorKind::Config, message).hint(located.hint)
        })
    }

    fn from_yaml(source: &str) -> Result<Self, Diagnostic> {
        let mut settings = Self::default();
        let NodeValue::Map(entries) = definition::parse_yaml(source)?.value else {
            return Ok(settings);
        };
        for (key, node) in entries.iter().filter(|(_, node)| !node.is_null()) {
            match key.value.as_str() {
                "gates" => settings.gates = Some(read_gates(key, node)?),
                "max_retries" => settings.max_retries = Some(read_max_retries(key, node)?),
                _ => reject_misspelling(key)?,
            }
        }
        Ok(settings)
    }
}

fn read_gates(key: &SpannedString, node: &Node) -> Result<Vec<String>, Diagnostic> {
    let read_command = |item: &Node| match item.as_text() {
        Some(command) => Ok(command.to_owned()),
        None => Err(bad_value(
            key,
            "`gates` must be a list of commands",
            "Quote a command that holds `: `.",
        )),
    };
    node.items().iter().map(read_command).collect()
}

fn read_max_retries(key: &SpannedString, node: &Node) -> Result<u64, Diagnostic> {
    json::to_text(&node.to_json()).parse().map_err(|_| {
        let message = "`max_retries` must be a whole number";
        bad_value(key, message, "Write `max_retries: 3`.")
    })
}

/// Refuses a key that is close to a known one. To ignore it would drop a gate in silence.
fn reject_misspelling(key: &SpannedString) -> Result<(), Diagnostic> {
    let written = key.value.as_str();
    let lower_case = written.to_lowercase();
    for known in KNOWN_KEYS {
        // "dates" is one letter away from "gates", but is a word of its own.
        let is_typo = strsim::osa_distance(&lower_case, known) <= 1 && written != "dates";
        if is_typo || lower_case.ends_with(known) {
            let message = format!("unknown key `{written}`");
            return Err(bad_value(
                key,
                &message,
                &format!("did you mean `{known}`?"),
            ));
        }
    }
    Ok(())
}

fn bad_value(key: &SpannedString, message: &str, hint: &str) -> Diagnostic {
    Diagnostic::new(DiagnosticCode::BadValue, key.span, message, hint)
}
