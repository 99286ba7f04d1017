//! A workflow as a graph: in Mermaid, DOT, JSON or SVG.

mod folded;
mod labels;
mod svg;
mod text_formats;

pub use folded::FoldedGraph;
pub use svg::svg;
pub(super) use svg::{PathTaken, SVG_STYLE, svg_of_run};
pub use text_formats::{dot, json, mermaid};
