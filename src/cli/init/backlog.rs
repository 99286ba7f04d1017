//! The backlog's part of `init`: its source, its write-back, and the wrapper round a bundled adapter.

use std::path::Path;

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::forges::{GitHub, Jira, Tracker};
use crate::git::Git;
use crate::util::error::{Error, Result};
use crate::util::json::JsonMap;
use crate::view;

const USUAL_FILES: [&str; 4] = ["docs/backlog.md", "BACKLOG.md", "backlog.md", "TODO.md"];

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Source {
    File,
    Github,
    Jira,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Writeback {
    None,
    Comment,
    DraftPr,
}

#[derive(Args)]
pub struct Backlog {
    /// Set up this source for `run backlog`
    #[arg(long = "backlog", value_name = "SOURCE")]
    source: Option<Source>,
    /// What a tracker is told of each item [default: comment]
    #[arg(long, requires = "source")]
    writeback: Option<Writeback>,
    /// Create the loop:* labels on GitHub
    #[arg(long, requires = "source")]
    labels: bool,
}

fn choose<T: ValueEnum>(ask: &dyn Fn(&str) -> Result<String>, question: &str) -> Result<Option<T>> {
    loop {
        match ask(question)?.as_str() {
            "" => return Ok(None),
            answer if T::from_str(answer, true).is_ok() => {
                return Ok(T::from_str(answer, true).ok());
            }
            _ => view::err("Type one of those, or just Enter."),
        }
    }
}

fn usual_file(root: &Path) -> Option<&'static str> {
    USUAL_FILES
        .into_iter()
        .find(|file| root.join(file).is_file())
}

fn has_remote(root: &Path) -> bool {
    Git::at(root)
        .ask(&["remote"])
        .is_ok_and(|names| names.is_some_and(|names| !names.is_empty()))
}

impl Backlog {
    /// Asks for what the flags left open.
    pub fn interview(&mut self, root: &Path, ask: &dyn Fn(&str) -> Result<String>) -> Result<()> {
        if self.source.is_none() {
            self.source = choose(
                ask,
                "Where is your backlog: file, github or jira? (Enter for none)",
            )?;
        }
        if self.tracker().is_some() && self.writeback.is_none() {
            let choices = if has_remote(root) {
                "none, comment or draft-pr"
            } else {
                "none or comment"
            };
            self.writeback = choose(
                ask,
                &format!("What should it be told: {choices}? (Enter for comment)"),
            )?;
        }
        if self.source == Some(Source::Github) && !self.labels {
            self.labels =
                ask("Create the labels loop:ready, loop:manual and loop:blocked there? [y/N]")?
                    .to_lowercase()
                    .starts_with('y');
        }
        Ok(())
    }

    fn tracker(&self) -> Option<Source> {
        self.source.filter(|source| *source != Source::File)
    }

    pub fn was_asked_for(&self) -> bool {
        self.source.is_some()
    }

    pub fn validate(&self, root: &Path) -> Result<()> {
        if self.writeback == Some(Writeback::DraftPr) && !has_remote(root) {
            return Err(Error::untyped(
                "draft-pr pushes branches, and this repository has no remote",
            )
            .hint("Add one, or choose --writeback comment."));
        }
        Ok(())
    }

    /// The config's keys.
    pub fn config(&self, root: &Path) -> JsonMap {
        let mut config = match (self.tracker(), usual_file(root)) {
            (None, None) if self.source.is_none() => json!({}),
            (None, file) => {
                json!({"backlog": {"source": "file", "file": file.unwrap_or(USUAL_FILES[0])}})
            }
            (Some(tracker), _) => {
                let call = |words: &str| format!("bash {} {words}", script(tracker));
                let filter = if tracker == Source::Jira {
                    format!("--jql '{}'", Jira::READY)
                } else {
                    format!("--label {}", GitHub::LABELS.ready)
                };
                json!({"backlog": {
                    "source": tracker.to_string(), "list": call(&format!("list {filter}")), "get": call("get"), "report": call("report"),
                    "writeback": self.writeback.unwrap_or(Writeback::Comment).to_string(),
                }})
            }
        };
        if self.writeback == Some(Writeback::DraftPr) {
            config["pr"] = format!("bash {} pr", script(Source::Github)).into();
        }
        config.as_object().cloned().unwrap_or_default()
    }

    /// Each script that those keys call, with its text.
    pub fn scripts(&self) -> Vec<(String, String)> {
        let host = (self.writeback == Some(Writeback::DraftPr)
            && self.tracker() != Some(Source::Github))
        .then_some(Source::Github);
        let file = |source: Source| {
            (
                script(source),
                include_str!("adapter.sh").replace("TRACKER", &source.to_string()),
            )
        };
        self.tracker().into_iter().chain(host).map(file).collect()
    }

    /// Creates the labels if that was asked for, and says what is left to do.
    pub fn finish(&self, root: &Path) -> Option<String> {
        Some(match self.source? {
            Source::File => format!("list the items as bullets in {}", usual_file(root).unwrap_or(USUAL_FILES[0])),
            Source::Jira => "set JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN, and label issues loop-ready".into(),
            Source::Github if self.labels && GitHub.create_labels().inspect_err(view::problem).is_ok() => {
                "label issues loop:ready".into()
            }
            Source::Github => {
                "create the labels with `loopcraft adapter github labels`, and label issues loop:ready".into()
            }
        })
    }
}

fn script(source: Source) -> String {
    format!(".loop/adapters/{source}.sh")
}
