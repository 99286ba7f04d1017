//! `loopcraft schema` prints one of the JSON Schemas, or lists them.

use clap::Args;
use strum::VariantArray;

use super::exit::Exit;
use super::json_schemas::SchemaName;
use crate::util::error::Result;
use crate::util::json;
use crate::view;

#[derive(Args)]
pub struct SchemaCommand {
    /// Which one [default: list them]
    name: Option<SchemaName>,
    /// Print it, or the list, on one line
    #[arg(long)]
    json: bool,
}

impl SchemaCommand {
    pub fn execute(self) -> Result<Exit> {
        let names: Vec<String> = SchemaName::VARIANTS
            .iter()
            .map(SchemaName::to_string)
            .collect();
        match self.name {
            Some(name) if self.json => {
                view::print_json(&json::parse(name.text()).unwrap_or_default());
            }
            Some(name) => view::print(name.text().trim_end()),
            None if self.json => view::print_json(&names),
            None => view::print(names.join("\n")),
        }
        Ok(Exit::Done)
    }
}
