//! `loopcraft status` and `loopcraft runs`.

use clap::Args;

use super::Exit;
use super::select::select;
use crate::run::Project;
use crate::util::error::Result;
use crate::util::text;
use crate::view;
use crate::view::summary::Summary;

#[derive(Args)]
pub struct Status {
    /// An id, the start of one, or a name [default: the latest]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn execute(self) -> Result<Exit> {
        print(
            &Summary::read(&select(&Project::here()?, self.run.as_deref(), |_, _| {
                true
            })?)?,
            self.json,
        );
        Ok(Exit::Done)
    }
}

pub fn print(summary: &Summary, as_json: bool) {
    if as_json {
        view::out_json(summary)
    } else {
        view::out(summary.render())
    }
}

#[derive(Args)]
pub struct Runs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub fn execute(self) -> Result<Exit> {
        let runs: Vec<Summary> = Project::here()?
            .store
            .list()
            .iter()
            .filter_map(|run| Summary::read(&run.folder).inspect_err(view::problem).ok())
            .collect();
        let row = |run: &Summary| {
            let started = run
                .started
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M")
                .to_string();
            vec![
                run.id.to_string(),
                started,
                text::clip(&text::one_line(&run.name), 24),
                run.status.to_string(),
                run.state.clone(),
                run.cost(),
            ]
        };
        let heading = ["RUN", "STARTED", "NAME", "STATUS", "STATE", "COST"]
            .map(String::from)
            .into();
        match runs.as_slice() {
            _ if self.json => view::out_json(&runs),
            [] => view::err("there is no run here yet"),
            _ => view::out(view::table(
                &std::iter::once(heading)
                    .chain(runs.iter().map(row))
                    .collect::<Vec<_>>(),
            )),
        }
        Ok(Exit::Done)
    }
}
