//! `loopcraft report` writes a run as an HTML page.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::morning::read_table;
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
    /// Report on only one item, by its number in `loopcraft items` or its id
    #[arg(long, value_name = "ITEM")]
    item: Option<String>,
}

impl ReportCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let (folder, name, page) = match &self.item {
            Some(item) => {
                let table = read_table(&project, self.run.as_deref())?.compare_with(&project.root);
                let item = table.find(item)?;
                let page = view::report::render_item(&table, item)?;
                (
                    table.folder.clone(),
                    format!("report-{}.html", item.number),
                    page,
                )
            }
            None => {
                let folder = select_run(&project, self.run.as_deref())?;
                let page = view::report::render(&folder)?;
                (folder, "report.html".into(), page)
            }
        };
        let file = self.output.unwrap_or_else(|| folder.file(name));
        files::write(&file, page)?;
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
