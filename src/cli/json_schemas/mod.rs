//! The JSON Schemas in `schemas/`.
//!
//! The program only prints the files. The tests here generate them from the code, and fail if the
//! files differ.

mod name;
#[cfg(test)]
mod parts;
#[cfg(test)]
mod state;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod workflow;

pub use name::SchemaName;
