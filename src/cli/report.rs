//! `loopcraft report`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Exit;
use super::select::select;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::files;
use crate::view;

#[derive(Args)]
pub struct Report {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Where to write it [default: report.html in the run's folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the file's path as JSON
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn execute(self) -> Result<Exit> {
        let folder = select(&Project::here()?, self.run.as_deref(), |_, _| true)?;
        let file = self.output.unwrap_or_else(|| folder.file("report.html"));
        files::write(&file, view::report::page(&folder)?)?;
        let file = std::path::absolute(&file)
            .unwrap_or(file)
            .to_string_lossy()
            .into_owned();
        if self.json {
            view::out_json(&json!({"id": folder.id(), "file": file}));
        } else {
            view::out(file);
        }
        Ok(Exit::Done)
    }
}
