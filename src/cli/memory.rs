//! `loopcraft memory`.

use clap::{Args, Subcommand};

use super::Exit;
use crate::memory::Vault;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;

#[derive(Args)]
pub struct Memory {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Rank the vault's notes by relevance
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many to show
        #[arg(long, default_value_t = 10)]
        limit: usize,
    },
    /// Find bad front matter, dangling links, near-duplicates, unindexed notes and open failures
    Check,
}

impl Memory {
    pub fn execute(self) -> Result<Exit> {
        let vault = Vault::require(&Project::here()?.root)?;
        match self.command {
            Command::Search { query, limit } => {
                let hits = vault.search(&query.join(" "), limit);
                match hits.as_slice() {
                    _ if self.json => view::out_json(&hits),
                    [] => view::err("no note matches"),
                    _ => hits.iter().for_each(|hit| {
                        view::out(format!(
                            "{}{}\n  {}",
                            hit.title,
                            if hit.verified { "" } else { " (hypothesis)" },
                            hit.path
                        ))
                    }),
                }
                Ok(Exit::Done)
            }
            Command::Check => {
                let flaws = vault.check();
                if self.json {
                    view::out_json(&flaws);
                } else {
                    flaws.iter().for_each(|flaw| {
                        view::out(format!("{}: {}: {}", flaw.file, flaw.kind, flaw.message))
                    });
                    view::out(text::count(flaws.len(), "problem"));
                }
                Ok(if flaws.is_empty() {
                    Exit::Done
                } else {
                    Exit::Failed
                })
            }
        }
    }
}
