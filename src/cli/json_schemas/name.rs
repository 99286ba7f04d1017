//! The names of the schemas, and their text.

/// One of the files in `schemas/`.
#[derive(Clone, Copy, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum SchemaName {
    Workflow,
    Test,
    Config,
    Verdict,
    Item,
    Event,
}

impl SchemaName {
    /// Returns the contents of the file, which are built into the program.
    pub fn text(self) -> &'static str {
        match self {
            Self::Workflow => include_str!("../../../schemas/workflow.json"),
            Self::Test => include_str!("../../../schemas/test.json"),
            Self::Config => include_str!("../../../schemas/config.json"),
            Self::Verdict => include_str!("../../../schemas/verdict.json"),
            Self::Item => include_str!("../../../schemas/item.json"),
            Self::Event => include_str!("../../../schemas/event.json"),
        }
    }
}
