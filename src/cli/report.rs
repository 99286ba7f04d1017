//! `loopcraft report` writes a run as an HTML page.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::select::select_run;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::files;
use crate::view;

#[derive(Args)]
pub struct ReportCommand {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Where to write it [default: report.html in the run's folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the file's path as JSON
    #[arg(long)]
    json: bool,
}

impl ReportCommand {
    pub fn execute(self) -> Result<Exit> {
        let folder = select_run(&Project::here()?, self.run.as_deref())?;
        let file = self.output.unwrap_or_else(|| folder.file("report.html"));
        files::write(&file, view::report::render(&folder)?)?;
        let file = std::path::absolute(&file).unwrap_or(file);
        let path = file.to_string_lossy();
        if self.json {
            view::print_json(&json!({"id": folder.id(), "file": path}));
        } else {
            view::print(path);
        }
        Ok(Exit::Done)
    }
}
