//! Picks the checks out of the shell scripts of one CI job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::cli::gate_commands::calls_of;
use crate::cli::init::known_checks;
use crate::util::shell_syntax::{SimpleCommand, commands_of};
use crate::util::shell_tokens::{Token, scan};

/// The variables that change what a check does, and that mean the same outside CI.
const KEPT_VARIABLES: [&str; 6] = [
    "DJANGO_SETTINGS_MODULE",
    "PYTHONPATH",
    "MYPYPATH",
    "NODE_ENV",
    "RAILS_ENV",
    "CGO_ENABLED",
];
/// With one of these, whether a command runs or counts depends on more than its own line.
const CONTROL_WORDS: [&str; 9] = [
    "if", "for", "while", "until", "case", "{", "!", "(", "pushd",
];

/// A check that CI runs.
pub(in crate::cli::init) struct CiCommand {
    /// The folder in which it runs, with no links or `..` in its path.
    pub folder: PathBuf,
    /// The `NAME=VALUE` words that go before it.
    pub assignments: Vec<String>,
    /// The program and its arguments.
    pub text: String,
}

/// What the earlier lines and the settings of a job have done to its shell.
#[derive(Clone)]
pub(super) struct ShellState {
    /// It is `None` if only CI knows the folder, or if the folder is not in the repository.
    folder: Option<PathBuf>,
    variables: BTreeMap<String, String>,
}

impl ShellState {
    pub fn at(top: &Path) -> Self {
        Self {
            folder: top.canonicalize().ok(),
            variables: BTreeMap::new(),
        }
    }

    /// Takes the folder that a job's settings name.
    pub fn start_in(&mut self, top: &Path, folder: &str) {
        // CircleCI's `~/project` only says where the repository is checked out.
        if !folder.starts_with('~') {
            self.folder = top.join(folder).canonicalize().ok();
        }
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        let is_plain = |c: char| c.is_alphanumeric() || "._-:/".contains(c);
        if KEPT_VARIABLES.contains(&name) && value.chars().all(is_plain) && !value.starts_with('/')
        {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Follows a script, and returns those of its commands that are clearly checks.
    pub fn read_script(&mut self, script: &str) -> Vec<CiCommand> {
        let scanned = scan(script).unwrap_or_default();
        let is_control = |token: &Token| CONTROL_WORDS.contains(&token.text);
        // What stands before the first such word is still sure to run.
        let plain = scanned.tokens.split(is_control).next().unwrap_or_default();
        let mut commands = commands_of(script, plain);
        if plain.len() < scanned.tokens.len() {
            commands.pop_if(|last| last.terminator.is_none());
        }

        let mut checks = Vec::new();
        let mut is_conditional = false;
        for (position, command) in commands.iter().enumerate() {
            let next = commands.get(position + 1).map(SimpleCommand::program);
            let counts = match command.terminator {
                Some("|" | "|&") => next == Some("tee"),
                terminator => !matches!(terminator, Some("||" | "&")),
            };
            match (command.program(), command.arguments()) {
                ("cd", arguments) => self.change_folder(arguments),
                ("export", settings) => {
                    for (name, value) in settings.iter().flat_map(|it| it.split_once('=')) {
                        self.set_variable(name, value);
                    }
                }
                _ if counts && !is_conditional => checks.extend(self.as_check(command)),
                _ => {}
            }
            is_conditional = command.is_piped_on() || command.terminator == Some("||");
        }
        checks
    }

    fn change_folder(&mut self, arguments: &[String]) {
        self.folder = match (&self.folder, arguments) {
            (Some(folder), [target]) => folder.join(target).canonicalize().ok(),
            _ => None,
        };
    }

    fn as_check(&self, command: &SimpleCommand) -> Option<CiCommand> {
        let folder = self.folder.clone()?;
        let lines: Vec<&str> = command.text.split("\\\n").map(str::trim).collect();
        let mut text = lines.join(" ").replace(" 2>&1", "");
        let leaves_project = |word: &str| {
            let value = word.rsplit('=').next().unwrap_or(word);
            let goes_up = value.split('/').any(|part| part == "..");
            value.starts_with(['/', '~']) || goes_up || word.contains("://")
        };
        let words = command.words.iter().map(String::as_str);
        let mut words = words.chain(command.assignments.iter().copied());
        // `uv run --with` installs a package that is not the project's own.
        if text.contains(['$', '`', '<', '>', '\n'])
            || words.any(|word| leaves_project(word) || word == "--with")
        {
            return None;
        }

        let calls = calls_of(&text, &folder);
        let first = calls.first().filter(|call| call.depth == 0)?;
        known_checks::known_tool(first).or_else(|| known_checks::named_task(first))?;
        let does_more = |call| known_checks::installs(call) || known_checks::publishes(call);
        if !known_checks::is_suitable(first) || calls.iter().any(does_more) {
            return None;
        }

        let variables = self.variables.iter();
        let mut assignments: Vec<String> = variables
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        for assignment in &command.assignments {
            text = text.strip_prefix(assignment)?.trim_start().to_owned();
            assignments.push((*assignment).to_owned());
        }
        Some(CiCommand {
            folder,
            assignments,
            text,
        })
    }
}
