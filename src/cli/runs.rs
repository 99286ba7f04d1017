//! `loopcraft runs` lists the project's runs.

use clap::Args;

use super::exit::Exit;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;
use crate::view::summary::RunSummary;

const HEADINGS: [&str; 6] = ["RUN", "STARTED", "NAME", "STATUS", "STATE", "COST"];

#[derive(Args)]
pub struct RunsCommand {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl RunsCommand {
    pub fn execute(self) -> Result<Exit> {
        let mut runs = Vec::new();
        for run in Project::here()?.store.list() {
            match RunSummary::read(&run.folder) {
                Ok(summary) => runs.push(summary),
                // One damaged run must not hide the others.
                Err(error) => view::print_error(&error),
            }
        }
        if self.json {
            view::print_json(&runs);
        } else if runs.is_empty() {
            view::eprint("there is no run here yet");
        } else {
            let mut rows = vec![HEADINGS.map(String::from).to_vec()];
            rows.extend(runs.iter().map(row));
            view::print(view::table(&rows));
        }
        Ok(Exit::Done)
    }
}

fn row(run: &RunSummary) -> Vec<String> {
    vec![
        run.id.to_string(),
        view::local_time(run.started, "%Y-%m-%d %H:%M"),
        text::truncate(&text::one_line(&run.name), 24),
        run.status.to_string(),
        run.state.clone().unwrap_or_default(),
        run.cost().unwrap_or_default(),
    ]
}
