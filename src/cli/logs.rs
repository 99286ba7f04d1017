//! `loopcraft logs`.

use std::time::Duration;

use clap::Args;

use super::Exit;
use super::select::select;
use crate::run::Project;
use crate::util::error::Result;
use crate::view;
use crate::view::logs::Printer;
use crate::view::summary::Summary;

#[derive(Args)]
pub struct Logs {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Keep printing until the run stops
    #[arg(short, long)]
    follow: bool,
    /// Print the journal's events, one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Logs {
    pub fn execute(self) -> Result<Exit> {
        let folder = select(&Project::here()?, self.run.as_deref(), |_, _| true)?;
        let mut printer = Printer::new(folder.clone(), self.json);
        while self.follow && folder.engine().is_some() {
            printer.catch_up()?;
            printer.follow();
            std::thread::sleep(Duration::from_millis(100));
        }
        printer.catch_up()?;
        printer.finish();
        if self.follow && !self.json {
            // A killed engine writes no last event, so the journal alone may not say why the lines stopped.
            view::err(Summary::read(&folder)?.render());
        }
        Ok(Exit::Done)
    }
}
