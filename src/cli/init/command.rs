//! Deciding which files `init` creates, creating them, and saying what was done.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::backlog::BacklogSetup;
use super::detect::{self, Proposal};
use super::sandbox::{describe_sandbox, offer_sandbox};
use super::scheduled::CiService;
use super::selection::{self, ChosenCommands, Confirmation};
use crate::cli::Exit;
use crate::config::{CONFIG_FILE, Config, RUBRICS_FOLDER, VAULT_FOLDER};
use crate::language::parse_config;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::util::json::JsonMap;
use crate::{memory, process, view};

/// The text of `.loop/.gitignore`.
pub const GITIGNORE_TEXT: &str = "journal/\nstate/\nmemory/.obsidian/workspace.json\n";

#[derive(Args)]
pub struct InitCommand {
    /// Take the proposals without asking
    #[arg(short, long)]
    yes: bool,
    /// Make runs confine their agents and commands
    #[arg(long)]
    sandbox: bool,
    #[command(flatten)]
    backlog: BacklogSetup,
    /// Write a scheduled job that runs the backlog, and a check that audits pull requests
    #[arg(long, value_name = "SERVICE")]
    ci: Option<CiService>,
    /// Print what was done as JSON
    #[arg(long)]
    json: bool,
}

/// A file that `init` creates unless it already exists.
struct InitialFile {
    /// The path from the project's root.
    path: String,
    text: String,
}

impl InitialFile {
    fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
        }
    }
}

impl InitCommand {
    pub fn execute(mut self) -> Result<Exit> {
        let root = choose_root()?;
        let existing_config = files::read_text_if_present(&root.join(CONFIG_FILE))?;
        // A mistake in the flags should show before the gates are tried, which takes a while.
        self.backlog.resolve(&root)?;
        let mut wanted = Vec::new();
        let mut advice = Vec::new();
        let gates = if let Some(text) = &existing_config {
            let config = parse_config(text)?;
            self.show_backlog_keys(&config, &root);
            if self.sandbox && !config.sandbox.is_on {
                view::eprint(format!(
                    "{CONFIG_FILE} is left as it is. Add this key: \"sandbox\": true"
                ));
            }
            config.gate_commands()
        } else {
            let commands = self.choose_commands(&root)?;
            let mut keys = self.backlog.config_keys(&root);
            if self.sandbox {
                keys.insert("sandbox".into(), true.into());
            }
            let config = config_text(&commands, keys);
            wanted.push(InitialFile::new(CONFIG_FILE, config));
            let rubric_path = format!("{RUBRICS_FOLDER}/code.md");
            wanted.push(InitialFile::new(rubric_path, include_str!("code.md")));
            advice = advice_on(&commands);
            advice.extend(self.sandbox.then(describe_sandbox));
            commands.gates
        };
        for script in self.backlog.scripts() {
            wanted.push(InitialFile::new(script.path(), script.text()));
        }
        let ci_files = self.ci.into_iter().flat_map(CiService::files);
        wanted.extend(ci_files.map(|(path, text)| InitialFile::new(path, text)));
        wanted.extend(vault_files());
        wanted.push(InitialFile::new(".loop/.gitignore", GITIGNORE_TEXT));

        let (kept, created): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|file| root.join(&file.path).symlink_metadata().is_ok());
        write_files(&root, &created)?;
        let backlog_steps = self.backlog.finish(&root);
        let notes = root.join(VAULT_FOLDER).join("notes");
        std::fs::create_dir_all(&notes).cannot("create", &notes)?;

        if self.json {
            view::print_json(&json!({
                "root": root,
                "created": paths_of(&created),
                "kept": paths_of(&kept),
                "gates": gates,
            }));
            return Ok(Exit::Done);
        }
        print_created(&root, &created);
        print_gates(&gates);
        advice.iter().for_each(view::print);
        if let Some(mut steps) = backlog_steps {
            if existing_config.is_some() {
                steps.insert_str(0, "paste those keys into the config; ");
            }
            view::print(format!("backlog: {steps}; then `loopcraft run backlog`"));
        }
        if let Some(service) = self.ci {
            view::print(format!("ci:      {}", service.steps()));
        }
        view::print("next:    loopcraft run task \"what you want done\"");
        Ok(Exit::Done)
    }

    /// Prints the keys that `--backlog` needs, since an existing config is never changed.
    fn show_backlog_keys(&self, config: &Config, root: &Path) {
        if !self.backlog.has_source() {
            return;
        }
        let has_backlog = config.backlog.list.is_some() || config.backlog.file.is_some();
        let instruction = if has_backlog {
            "To change its backlog, give it"
        } else {
            "Add"
        };
        let keys = json!(self.backlog.config_keys(root));
        view::eprint(format!(
            "{CONFIG_FILE} is left as it is. {instruction} these keys:\n{keys:#}"
        ));
    }

    /// Returns the commands for a new config. Without `--yes`, the user confirms each gate, and is
    /// also asked about the backlog and the sandbox.
    fn choose_commands(&mut self, root: &Path) -> Result<ChosenCommands> {
        let project = Project::at(root)?;
        let proposal = Proposal::gather(&project.root, project.top());
        if self.yes {
            return selection::choose(&project, proposal, Confirmation::TakeAll);
        }
        if !process::has_terminal() {
            return Err(no_terminal_error(&proposal));
        }
        let commands = selection::choose(&project, proposal, Confirmation::Ask)?;
        self.backlog.ask_for_missing(root)?;
        self.backlog.resolve(root)?;
        if !self.sandbox {
            self.sandbox = offer_sandbox()?;
        }
        Ok(commands)
    }
}

/// Returns the folder to set up. That is the nearest one that has `.loop/` already, or else the
/// nearest one with a build file, or else the top of the repository.
fn choose_root() -> Result<PathBuf> {
    let current_folder = std::env::current_dir().cannot("read", "the current folder")?;
    let project = Project::around(&current_folder)?;
    if project.root.join(".loop").is_dir() {
        return Ok(project.root);
    }
    let with_build_file = current_folder
        .ancestors()
        .take_while(|folder| folder.starts_with(project.top()))
        .find(|folder| detect::has_build_file(folder));
    Ok(with_build_file.unwrap_or(project.top()).to_owned())
}

fn no_terminal_error(proposal: &Proposal) -> Error {
    let candidates = proposal.untried_gates();
    let proposed_gates: Vec<&str> = candidates.iter().map(|it| it.command.as_str()).collect();
    let gates = if proposed_gates.is_empty() {
        "none were found".into()
    } else {
        proposed_gates.join("; ")
    };
    let message = "`init` asks its questions on a terminal, and there is none";
    Error::new(ErrorKind::Usage, message).hint(format!(
        "Pass --yes to try and take the proposed gates: {gates}"
    ))
}

/// Returns the lines that say what is still wrong with the gates.
fn advice_on(commands: &ChosenCommands) -> Vec<String> {
    let mut lines = Vec::new();
    for gate in &commands.red_gates {
        lines.push(format!("red:     {gate}"));
    }
    if !commands.red_gates.is_empty() {
        let rule =
            "A judge may excuse tests that fail already; any other failure blocks each task.";
        lines.push(format!("         {rule}"));
    }
    if commands.has_lost_tests {
        let how = commands
            .setup
            .as_ref()
            .map(|setup| format!(" with `{setup}`"));
        lines.push(format!(
            "tests:   they cannot run; install what is missing{}, delete {CONFIG_FILE}, and run \
             `loopcraft init` again",
            how.unwrap_or_default()
        ));
    }
    lines
}

fn config_text(commands: &ChosenCommands, other_keys: JsonMap) -> String {
    let mut config = json!({
        "gates": commands.gates,
        "rubrics": [{"glob": "**/*", "rubric": "code"}],
        "maxRetries": Config::default().max_retries,
        "autonomy": {"commit": true},
        "tests": {"known_failures": "judge"},
    });
    if commands.is_strict {
        config["tests"]["strict"] = true.into();
    }
    if let Some(setup) = &commands.setup {
        config["worktree"] = json!({"setup": setup});
    }
    for (key, value) in other_keys {
        config[key] = value;
    }
    format!("{config:#}\n")
}

fn vault_files() -> [InitialFile; 4] {
    let today = jiff::ZonedDateTime::now().date().to_string();
    [
        memory::INDEX_FILE,
        memory::STATE_FILE,
        memory::LEDGER_FILE,
        memory::ATTRIBUTES_FILE,
    ]
    .map(|name| {
        InitialFile::new(
            format!("{VAULT_FOLDER}/{name}"),
            memory::initial_contents(name, &today),
        )
    })
}

fn write_files(root: &Path, new_files: &[InitialFile]) -> Result<()> {
    // The config is first in the list, and is written last. Until it exists, running `init` again
    // finishes an interrupted job.
    for file in new_files.iter().rev() {
        files::write_atomic(&root.join(&file.path), &file.text)?;
    }
    for script in new_files.iter().filter(|file| file.text.starts_with("#!")) {
        let path = root.join(&script.path);
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).cannot("write", &path)?;
    }
    Ok(())
}

fn paths_of(files: &[InitialFile]) -> Vec<&str> {
    files.iter().map(|file| file.path.as_str()).collect()
}

fn print_created(root: &Path, created: &[InitialFile]) {
    for file in created {
        let path = view::relative_path(&root.join(&file.path).to_string_lossy());
        view::print(format!("created {path}"));
    }
    if created.is_empty() {
        view::print(format!(
            "{} is already set up; nothing was changed",
            root.join(".loop").display()
        ));
    }
}

fn print_gates(gates: &[String]) {
    if gates.is_empty() {
        view::print(format!(
            "gates:   none, so only the judge checks the work; \
             add your test command to \"gates\" in {CONFIG_FILE}"
        ));
    } else {
        view::print(format!("gates:   {}", gates.join("\n         ")));
    }
}
