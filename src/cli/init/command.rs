//! `loopcraft init`.

mod backlog;
mod detect;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{Exit, prompt};
use crate::config::{CONFIG_FILE, Config, RUBRICS_FOLDER, VAULT_FOLDER};
use crate::run::Project;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::{memory, view};
use detect::Proposal;

pub const IGNORED: &str = "journal/\nstate/\nmemory/.obsidian/workspace.json\n";

#[derive(Args)]
pub struct Init {
    /// Take the proposals without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    backlog: backlog::Backlog,
    /// Print what was done as JSON
    #[arg(long)]
    json: bool,
}

impl Init {
    pub fn execute(mut self) -> Result<Exit> {
        let root = root()?;
        let existing = files::read_text_if_present(&root.join(CONFIG_FILE))?
            .map(|text| Config::parse(&text))
            .transpose()?;
        let (mut wanted, is_set_up) = (Vec::new(), existing.is_some());
        let gates = match existing {
            Some(config) => {
                let keys = self.backlog.config(&root);
                let has_source = config.backlog.list.is_some() || config.backlog.file.is_some();
                if self.backlog.was_asked_for() {
                    view::err(format!(
                        "{CONFIG_FILE} is left as it is. {} these keys:\n{:#}",
                        if has_source {
                            "To change its backlog, give it"
                        } else {
                            "Add"
                        },
                        json!(keys)
                    ));
                }
                config.gates
            }
            None => {
                let proposal = self.agree(&root)?;
                wanted.push((
                    CONFIG_FILE.to_owned(),
                    config(&proposal, self.backlog.config(&root)),
                ));
                wanted.push((
                    format!("{RUBRICS_FOLDER}/code.md"),
                    include_str!("code.md").to_owned(),
                ));
                proposal.gates
            }
        };
        self.backlog.validate(&root)?;
        wanted.extend(self.backlog.scripts());
        let today = jiff::ZonedDateTime::now().date().to_string();
        wanted.extend([memory::INDEX, memory::STATE, memory::LEDGER].map(|name| {
            (
                format!("{VAULT_FOLDER}/{name}"),
                memory::blank(name, &today),
            )
        }));
        wanted.push((".loop/.gitignore".into(), IGNORED.into()));

        let (kept, created): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|(name, _)| root.join(name).symlink_metadata().is_ok());
        // The config goes last: until it is there, running `init` again finishes the job.
        created
            .iter()
            .rev()
            .try_for_each(|(name, text)| files::write_atomic(&root.join(name), text))?;
        for script in created
            .iter()
            .filter(|(_, text)| text.starts_with("#!"))
            .map(|(name, _)| root.join(name))
        {
            std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755))
                .cannot("write", &script)?;
        }
        let first = if is_set_up {
            "paste those keys into the config; "
        } else {
            ""
        };
        let backlog = self
            .backlog
            .finish(&root)
            .map(|step| format!("{first}{step}"));
        let notes = root.join(VAULT_FOLDER).join("notes");
        std::fs::create_dir_all(&notes).cannot("create", &notes)?;
        let names = |files: &[(String, String)]| {
            files
                .iter()
                .map(|(name, _)| name.clone())
                .collect::<Vec<_>>()
        };
        if self.json {
            view::out_json(
                &json!({"root": root, "created": names(&created), "kept": names(&kept), "gates": gates}),
            );
            return Ok(Exit::Done);
        }
        names(&created).iter().for_each(|name| {
            view::out(format!(
                "created {}",
                view::near(&root.join(name).to_string_lossy())
            ))
        });
        if created.is_empty() {
            view::out(format!(
                "{} is already set up; nothing was changed",
                root.join(".loop").display()
            ));
        }
        match gates.as_slice() {
            [] => view::out(format!(
                "gates:   none, so only the judge checks the work; add your test command to \"gates\" in {CONFIG_FILE}"
            )),
            gates => view::out(format!("gates:   {}", gates.join("\n         "))),
        }
        backlog
            .iter()
            .for_each(|step| view::out(format!("backlog: {step}; then `loopcraft run backlog`")));
        view::out("next:    loopcraft run task \"what you want done\"");
        Ok(Exit::Done)
    }

    fn agree(&mut self, root: &Path) -> Result<Proposal> {
        let mut proposal = detect::propose(root);
        if self.yes {
            return Ok(proposal);
        }
        if !crate::process::has_terminal() {
            let gates = if proposal.gates.is_empty() {
                "none were found".into()
            } else {
                proposal.gates.join("; ")
            };
            return Err(Error::untyped(
                "`init` asks its questions on a terminal, and there is none",
            )
            .hint(format!("Pass --yes to take the proposed gates: {gates}")));
        }
        let ask = |question: &str| {
            prompt::line(question).ok_or_else(|| Error::untyped("cancelled; nothing was written"))
        };
        view::err("Gates are commands that must pass before anything is committed.");
        for gate in std::mem::take(&mut proposal.gates) {
            if !ask(&format!("Use `{gate}`? [Y/n]"))?
                .to_lowercase()
                .starts_with('n')
            {
                proposal.gates.push(gate);
            }
        }
        while let Some(gate) =
            Some(ask("Another gate (Enter for none):")?).filter(|gate| !gate.is_empty())
        {
            proposal.gates.push(gate);
        }
        self.backlog.interview(root, &ask)?;
        Ok(proposal)
    }
}

/// The nearest folder that is a project already or has a build file, or else the top of the repository.
fn root() -> Result<PathBuf> {
    let here = std::env::current_dir().cannot("read", "the current folder")?;
    let project = Project::around(&here)?;
    if project.root.join(".loop").is_dir() {
        return Ok(project.root);
    }
    let is_inside = |folder: &&Path| folder.starts_with(project.top());
    Ok(here
        .ancestors()
        .take_while(is_inside)
        .find(|folder| detect::propose(folder).is_project)
        .unwrap_or(project.top())
        .to_owned())
}

fn config(proposal: &Proposal, backlog: crate::util::json::JsonMap) -> String {
    let mut config = json!({
        "gates": proposal.gates,
        "rubrics": [{"glob": "**/*", "rubric": "code"}],
        "maxRetries": Config::default().max_retries,
        "autonomy": {"commit": true},
    });
    if !proposal.setup.is_empty() {
        config["worktree"] = json!({"setup": proposal.setup.join(" && ")});
    }
    backlog
        .into_iter()
        .for_each(|(key, value)| config[key] = value);
    format!("{config:#}\n")
}
