//! The rules in the config that choose a rubric for each changed file.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

/// Says which rubric grades the changed files that match a glob.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RubricRule {
    /// The changed files that the rubric grades. A glob with no `/` matches at any depth.
    pub glob: String,
    /// The rubric's file name, without `.md`.
    pub rubric: String,
}

impl RubricRule {
    /// Compiles the glob. As in .gitignore, a glob with no slash matches at any depth, and a plain
    /// name also matches everything in a folder of that name.
    pub fn matcher(&self) -> Result<GlobMatcher, globset::Error> {
        let glob = self.glob.trim_start_matches("./");
        let is_anchored = glob.trim_end_matches('/').contains('/');
        let prefix = if is_anchored { "" } else { "**/" };
        let suffix = if glob.ends_with('/') {
            "**"
        } else if glob.contains(['*', '?', '[', '{']) {
            ""
        } else {
            "{,/**}"
        };
        let pattern = format!("{prefix}{}{suffix}", glob.trim_start_matches('/'));
        let glob = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .empty_alternates(true)
            .build()?;
        Ok(glob.compile_matcher())
    }
}
