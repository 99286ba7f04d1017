//! `loopcraft answer` answers a run's question, and resumes the run.

use std::path::Path;

use clap::Args;

use super::exit::Exit;
use super::select::{select_run_preferring, split_run_and_text};
use super::{detach, foreground};
use crate::engine::{ResumeRequest, WorkerChoice};
use crate::journal::RunFolder;
use crate::run::{Project, RunSnapshot};
use crate::util::error::Result;
use crate::util::ids::SessionId;
use crate::view::OutputFormat;
use crate::view::watch::Verbosity;

#[derive(Args)]
#[command(override_usage = "loopcraft answer [OPTIONS] [RUN] <CHOICE>")]
pub struct AnswerCommand {
    /// The answer. RUN defaults to the latest that asks
    #[arg(required = true, value_name = "CHOICE")]
    words: Vec<String>,
    /// Go on in the background
    #[arg(long)]
    detach: bool,
    /// End with the run's status as one line of JSON
    #[arg(long)]
    json: bool,
}

impl AnswerCommand {
    pub fn execute(self) -> Result<Exit> {
        let (named_run, answer) = split_run_and_text(&self.words)?;
        let project = Project::here()?;
        let folder = select_run_preferring(&project, named_run, |run, _| run.takes_answer())?;
        let format = OutputFormat::json_if(self.json);
        if self.detach {
            let words = ["answer", folder.id().as_str(), "--", answer].map(str::to_owned);
            return detach::detach(&folder, Path::new("."), &words, format);
        }
        let request = ResumeRequest {
            answer: Some(answer.to_owned()),
            worker: choose_worker(&folder)?,
            ..ResumeRequest::default()
        };
        foreground::resume(&folder, request, format, Verbosity::Normal)
    }
}

/// A session that answers another session's run becomes its worker, as after `/clear`.
fn choose_worker(folder: &RunFolder) -> Result<WorkerChoice> {
    Ok(match SessionId::of_caller() {
        Ok(caller) if RunSnapshot::read(folder)?.session.is_some() => WorkerChoice::Session(caller),
        _ => WorkerChoice::AsBefore,
    })
}
