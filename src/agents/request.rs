//! What an agent is asked in one call.

use std::path::{Path, PathBuf};

use crate::util::error::Result;
use crate::util::files;
use crate::util::json::Json;

/// The prompt and the options of one call, whichever agent takes it.
pub struct AgentRequest<'a> {
    pub prompt: &'a str,
    /// The JSON Schema of the answer, if a JSON answer is wanted.
    pub schema: Option<&'a Json>,
    /// Whether the agent is a judge. A judge must not load the project's instructions or memory.
    pub is_judge: bool,
    /// The reasoning effort, for CLIs that have such a setting.
    pub thinking: Option<&'a str>,
    /// Each file of this call is named by this path plus an extension. The caller must write the
    /// prompt to [`Self::prompt_file`].
    pub path_stem: &'a Path,
}

impl AgentRequest<'_> {
    /// Returns the path of this call's file with the given extension.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.path_stem.with_added_extension(extension)
    }

    pub fn prompt_file(&self) -> PathBuf {
        self.file("prompt.md")
    }

    /// Writes a schema to a file of this call, and returns its path.
    pub(super) fn write_schema(&self, schema: &Json) -> Result<PathBuf> {
        let file = self.file("schema.json");
        files::write(&file, schema.to_string())?;
        Ok(file)
    }
}
