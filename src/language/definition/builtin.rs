//! The workflows and prompts that are compiled into the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::language::template::{self, Templates};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;

static BUILTIN_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");

/// Returns the text of the built-in file at `path`.
pub(super) fn read(path: impl AsRef<Path>) -> Option<&'static str> {
    BUILTIN_FILES.get_file(path)?.contents_utf8()
}

/// Returns the paths of the built-in files that are not in a subfolder.
pub(super) fn top_level_paths() -> impl Iterator<Item = &'static Path> {
    BUILTIN_FILES.files().map(|file| file.path())
}

/// Renders one of the prompts that the engine itself sends to agents.
pub fn engine_prompt(name: &str, values: &Json) -> Result<String> {
    let path = format!("prompts/engine/{name}.md");
    let source = read(&path)
        .ok_or_else(|| Error::new(ErrorKind::Internal, format!("this loopcraft has no {path}")))?;
    Templates::default().text(source, &template::to_template_value(values))
}
