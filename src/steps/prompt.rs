//! Renders the engine's own prompts, which wrap the prompt that a workflow gives.

use super::halt::{Halt, OrHalt};
use crate::language::definition::engine_prompt;
use crate::util::error::{Error, ErrorKind};
use crate::util::json::Json;
use crate::util::limits;

/// Renders `prompts/engine/NAME.md`. These templates are built in, so only their size can be wrong.
pub fn render_engine_prompt(name: &str, values: &Json) -> OrHalt<String> {
    engine_prompt(name, values).map_err(|_| {
        let message = format!(
            "the prompt is larger than the limit of {} MiB",
            limits::RENDERED_BYTES >> 20
        );
        let error = Error::new(ErrorKind::TooLarge, message)
            .hint("Name a file in it instead of quoting the file.");
        Halt::Error(error)
    })
}
