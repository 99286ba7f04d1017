//! All the rubrics of a project, and choosing among them by name or by path.

use std::collections::BTreeMap;

use super::file::Rubric;
use crate::config::{Config, RUBRICS_FOLDER};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// The project's rubrics by name. One that is not valid is an error only when it is asked for.
#[derive(Default)]
pub struct RubricSet(BTreeMap<String, Result<Rubric>>);

impl RubricSet {
    /// Parses the text of each rubric. The keys of `sources` are the rubrics' names.
    pub fn parse(sources: &BTreeMap<String, String>) -> Self {
        let rubrics = sources
            .iter()
            .map(|(name, source)| (name.clone(), Rubric::parse(name, source)));
        Self(rubrics.collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Returns the rubric with this name, which may end in `.md`.
    pub fn get(&self, name: &str) -> Result<&Rubric> {
        match self.0.get(name.trim_end_matches(".md")) {
            Some(Ok(rubric)) => Ok(rubric),
            Some(Err(error)) => Err(error.clone()),
            None => Err(self.not_found(name)),
        }
    }

    /// Returns each rubric whose glob in the config matches one of `paths`, in the config's order.
    pub fn matching(&self, config: &Config, paths: &[&str]) -> Result<Vec<&Rubric>> {
        let mut found: Vec<&Rubric> = Vec::new();
        for rule in &config.rubrics {
            let applies = rule
                .matcher()
                .is_ok_and(|glob| paths.iter().any(|path| glob.is_match(path)));
            if !applies {
                continue;
            }
            let rubric = self.get(&rule.rubric)?;
            if !found.contains(&rubric) {
                found.push(rubric);
            }
        }
        Ok(found)
    }

    fn not_found(&self, name: &str) -> Error {
        let hint = if self.0.is_empty() {
            format!("Write {RUBRICS_FOLDER}/{name}.md.")
        } else {
            let suggestion = text::suggest(name, self.names());
            format!("Write {RUBRICS_FOLDER}/{name}.md, or {suggestion}")
        };
        let message = format!("there is no rubric `{name}` in {RUBRICS_FOLDER}/");
        Error::new(ErrorKind::NotFound, message).hint(hint)
    }
}
