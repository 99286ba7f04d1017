//! The JSON Schemas in `schemas/`. The tests here write them from the code, and fail if the files differ.

#[cfg(test)]
mod tests;
#[cfg(test)]
mod workflow;

#[derive(Clone, Copy, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Name {
    Workflow,
    Test,
    Config,
    Verdict,
    Item,
    Event,
}

impl Name {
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
