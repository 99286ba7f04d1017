//! Small helpers that know nothing about workflows or runs.

pub mod change_counter;
pub mod decode;
pub mod duration;
pub mod error;
pub mod files;
pub mod globs;
pub mod ids;
pub mod json;
pub mod limits;
pub mod markdown;
pub mod secrets;
pub mod shell_syntax;
pub mod shell_tokens;
pub mod sync;
pub mod text;
pub mod url;
