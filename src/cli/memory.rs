//! `loopcraft memory` searches or checks the vault.

use clap::{Args, Subcommand};

use super::exit::Exit;
use crate::memory::Vault;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view::{self, OutputFormat};

#[derive(Args)]
pub struct MemoryCommand {
    #[command(subcommand)]
    command: MemorySubcommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum MemorySubcommand {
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

impl MemoryCommand {
    pub fn execute(self) -> Result<Exit> {
        let vault = Vault::require(&Project::here()?.root)?;
        let format = OutputFormat::json_if(self.json);
        match self.command {
            MemorySubcommand::Search { query, limit } => {
                search(&vault, &query.join(" "), limit, format);
                Ok(Exit::Done)
            }
            MemorySubcommand::Check => Ok(check(&vault, format)),
        }
    }
}

fn search(vault: &Vault, query: &str, limit: usize, format: OutputFormat) {
    let hits = vault.search(query, limit);
    if format == OutputFormat::Json {
        view::print_json(&hits);
    } else if hits.is_empty() {
        view::eprint("no note matches");
    } else {
        for hit in &hits {
            let caveat = if hit.verified { "" } else { " (hypothesis)" };
            view::print(format!("{}{caveat}\n  {}", hit.title, hit.path));
        }
    }
}

fn check(vault: &Vault, format: OutputFormat) -> Exit {
    let findings = vault.check();
    if format == OutputFormat::Json {
        view::print_json(&findings);
    } else {
        for finding in &findings {
            view::print(format!(
                "{}: {}: {}",
                finding.file, finding.kind, finding.message
            ));
        }
        view::print(text::count(findings.len(), "problem"));
    }
    if findings.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    }
}
