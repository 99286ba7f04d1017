//! What is decided before a run takes a step: its inputs, its pinned files and its settings.

pub mod inputs;
pub mod pin;
pub mod settings;
