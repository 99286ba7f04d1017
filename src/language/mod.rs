//! The workflow language, from the text of a file to a checked program.

pub mod check;
pub mod definition;
pub mod template;
