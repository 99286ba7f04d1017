//! `loopcraft schema`.

use clap::Args;
use strum::VariantArray;

use super::Exit;
use super::json_schemas::Name;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
pub struct Schema {
    /// Which one [default: list them]
    name: Option<Name>,
    /// Print it, or the list, on one line
    #[arg(long)]
    json: bool,
}

impl Schema {
    pub fn execute(self) -> Result<Exit> {
        let names: Vec<String> = Name::VARIANTS.iter().map(Name::to_string).collect();
        match (self.name, self.json) {
            (Some(name), false) => view::out(name.text().trim_end()),
            (Some(name), true) => {
                view::out_json(&crate::util::json::parse(name.text()).unwrap_or_default())
            }
            (None, false) => view::out(names.join("\n")),
            (None, true) => view::out_json(&names),
        }
        Ok(Exit::Done)
    }
}
