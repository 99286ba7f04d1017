//! `loopcraft ui` serves the project's runs as web pages.

use clap::Args;

use super::exit::Exit;
use crate::run::Project;
use crate::ui::UiServer;
use crate::util::error::Result;
use crate::view;

#[derive(Args)]
pub struct UiCommand {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

impl UiCommand {
    pub fn execute(self) -> Result<Exit> {
        serve(Project::here()?, self.port, !self.no_open)
    }
}

/// Serves the pages until the process is ended.
pub fn serve(project: Project, port: Option<u16>, opens_browser: bool) -> Result<Exit> {
    let server = UiServer::bind(project, port.unwrap_or(0))?;
    view::print(server.url());
    view::eprint(
        "Whoever has this address can start agents as you. Ctrl-C stops the server, and no run.",
    );
    if opens_browser && let Err(error) = open::that_detached(server.url()) {
        view::eprint(format!(
            "No browser could be opened ({error}), so open the address yourself."
        ));
    }
    server.serve()?;
    Ok(Exit::Done)
}
