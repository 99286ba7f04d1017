//! The part of `init` that sets up a backlog: its source, its write-back and its adapter scripts.

use std::path::Path;
use std::sync::LazyLock;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::question::{ask, ask_for_choice};
use crate::forges::{Forge, detect_forge};
use crate::git::Git;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{Json, JsonMap};
use crate::util::text;
use crate::view;

/// The documents that are looked for as the backlog. The first one is the default.
const USUAL_DOCUMENTS: [&str; 4] = ["docs/backlog.md", "BACKLOG.md", "backlog.md", "TODO.md"];

/// A value of `--backlog`.
#[derive(Clone, Copy)]
enum SourceChoice {
    File,
    /// The forge that the repository's remote is on.
    Auto,
    Tracker(&'static Forge),
}

impl SourceChoice {
    fn name(&self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Auto => "auto",
            Self::Tracker(forge) => forge.name,
        }
    }
}

impl ValueEnum for SourceChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<SourceChoice>> = LazyLock::new(|| {
            let mut choices = vec![SourceChoice::File];
            choices.extend(Forge::all().into_iter().map(SourceChoice::Tracker));
            choices.push(SourceChoice::Auto);
            choices
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

/// A value of `--writeback`.
#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum WritebackChoice {
    None,
    Comment,
    DraftPr,
}

// The backlog flags of `init`. This is not a doc comment, since clap would show one in the help.
#[derive(Args)]
pub(super) struct BacklogSetup {
    /// Set up this source for `run backlog`; auto is the forge that the remote is on
    #[arg(long = "backlog", value_name = "SOURCE")]
    source: Option<SourceChoice>,
    /// What a tracker is told of each item [default: comment]
    #[arg(long, requires = "source")]
    writeback: Option<WritebackChoice>,
    /// Create the loop:* labels on the forge
    #[arg(long, requires = "source")]
    labels: bool,
    /// The forge that the remote is on, where that was needed and could be found.
    #[arg(skip)]
    remote_forge: Option<&'static Forge>,
}

impl BacklogSetup {
    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Asks the user for the choices that the flags did not make.
    pub fn ask_for_missing(&mut self, root: &Path) -> Result<()> {
        if self.source.is_none() {
            let sources = SourceChoice::value_variants();
            let names: Vec<&str> = sources.iter().map(SourceChoice::name).collect();
            let choices = text::series(&names, "or");
            let question = format!("Where is your backlog: {choices}? (Enter for none)");
            self.source = ask_for_choice(&question)?;
        }
        self.resolve(root)?;
        let Some(tracker) = self.tracker() else {
            return Ok(());
        };
        if self.writeback.is_none() {
            let choices = if has_remote(root) {
                "none, comment or draft-pr"
            } else {
                "none or comment"
            };
            let question = format!("What should it be told: {choices}? (Enter for comment)");
            self.writeback = ask_for_choice(&question)?;
        }
        if tracker.code_host.is_some() && !self.labels {
            let question = format!("Create the labels {} there? [y/N]", tracker.labels.list());
            self.labels = ask(&question)?.to_lowercase().starts_with('y');
        }
        Ok(())
    }

    /// Finds the forge where the choices leave it open, and fails if they cannot work.
    pub fn resolve(&mut self, root: &Path) -> Result<()> {
        let is_auto = matches!(self.source, Some(SourceChoice::Auto));
        let needs_host = self.writeback == Some(WritebackChoice::DraftPr)
            && self
                .tracker()
                .is_none_or(|tracker| tracker.code_host.is_none());
        if (is_auto || needs_host) && self.remote_forge.is_none() {
            self.remote_forge = detect_forge(root);
        }
        if is_auto {
            let forge = self.remote_forge.ok_or_else(|| {
                Error::new(
                    ErrorKind::Repository,
                    "no remote of this repository is on a known forge",
                )
                .hint("Name it, as in --backlog gitlab.")
            })?;
            self.source = Some(SourceChoice::Tracker(forge));
        }
        if self.writeback == Some(WritebackChoice::DraftPr) && !has_remote(root) {
            let message = "draft-pr pushes branches, and this repository has no remote";
            return Err(Error::new(ErrorKind::Repository, message)
                .hint("Add one, or choose --writeback comment."));
        }
        Ok(())
    }

    /// Returns the top-level keys that the config needs for these choices. If no source was chosen,
    /// a document with one of the usual names becomes the backlog.
    pub fn config_keys(&self, root: &Path) -> JsonMap {
        let mut keys = JsonMap::new();
        if let Some(tracker) = self.tracker() {
            keys.insert("backlog".into(), self.tracker_config(tracker));
        } else if self.has_source() || existing_document(root).is_some() {
            let backlog = json!({"source": "file", "file": backlog_document(root)});
            keys.insert("backlog".into(), backlog);
        }
        if let Some(host) = self.code_host() {
            keys.insert("pr".into(), AdapterScript(host).command("pr").into());
            keys.insert(
                "pull_request".into(),
                json!({"command": AdapterScript(host).command("")}),
            );
        }
        keys
    }

    fn tracker_config(&self, tracker: &'static Forge) -> Json {
        let script = AdapterScript(tracker);
        let option = tracker.list.filter_option;
        let filter = shell_word(tracker.list.ready_filter);
        json!({
            "source": tracker.name,
            "list": script.command(&format!("list --{option} {filter}")),
            "get": script.command("get"),
            "report": script.command("report"),
            "comments": script.command("comments"),
            "writeback": self.writeback.unwrap_or(WritebackChoice::Comment).to_string(),
        })
    }

    /// Returns the scripts that the commands in [`Self::config_keys`] call.
    pub fn scripts(&self) -> Vec<AdapterScript> {
        let mut forges: Vec<&Forge> = self.tracker().into_iter().chain(self.code_host()).collect();
        forges.dedup_by_key(|forge| forge.name);
        forges.into_iter().map(AdapterScript).collect()
    }

    /// Creates the labels if that was asked for, and returns what is left for the user to do.
    pub fn finish(&self, root: &Path) -> Option<String> {
        let SourceChoice::Tracker(tracker) = self.source? else {
            let document = backlog_document(root);
            return Some(format!("list the items as bullets in {document}"));
        };
        let mut steps = Vec::from_iter(tracker.setup_step.map(str::to_owned));
        if let Some(host) = &tracker.code_host {
            let create_labels = || (host.connect)()?.create_labels();
            let were_created =
                self.labels && create_labels().inspect_err(view::print_error).is_ok();
            if !were_created {
                let name = tracker.name;
                steps.push(format!(
                    "create the labels with `loopcraft adapter {name} labels`"
                ));
            }
        }
        steps.push(format!("label issues {}", tracker.labels.ready));
        Some(steps.join(", and "))
    }

    fn tracker(&self) -> Option<&'static Forge> {
        match self.source? {
            SourceChoice::File | SourceChoice::Auto => None,
            SourceChoice::Tracker(forge) => Some(forge),
        }
    }

    /// Returns where draft pull requests are opened, if they are wanted. That is the tracker itself
    /// if it hosts code, or else the forge that the remote is on, or else the first there is.
    fn code_host(&self) -> Option<&'static Forge> {
        if self.writeback != Some(WritebackChoice::DraftPr) {
            return None;
        }
        let mut candidates = self
            .tracker()
            .into_iter()
            .chain(self.remote_forge)
            .chain(Forge::all());
        candidates.find(|forge| forge.code_host.is_some())
    }
}

/// A script in the project that calls a bundled adapter. Users edit it to change what happens.
pub(super) struct AdapterScript(&'static Forge);

impl AdapterScript {
    /// Returns the path from the project's root.
    pub fn path(&self) -> String {
        format!(".loop/adapters/{}.sh", self.0.name)
    }

    pub fn text(&self) -> String {
        include_str!("adapter.sh").replace("TRACKER", self.0.name)
    }

    fn command(&self, arguments: &str) -> String {
        format!("bash {} {arguments}", self.path())
            .trim_end()
            .to_owned()
    }
}

/// Quotes `text` for the shell, unless it is one word without special characters.
fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ":._-".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

fn existing_document(root: &Path) -> Option<&'static str> {
    let mut documents = USUAL_DOCUMENTS.into_iter();
    documents.find(|document| root.join(document).is_file())
}

fn backlog_document(root: &Path) -> &'static str {
    existing_document(root).unwrap_or(USUAL_DOCUMENTS[0])
}

fn has_remote(root: &Path) -> bool {
    let remotes = Git::at(root).try_run(&["remote"]);
    matches!(remotes, Ok(Some(names)) if !names.is_empty())
}
