//! Finds the scripts in one CI file, and leaves out the jobs and steps that must not run here.
//!
//! CI services differ in how they nest jobs and steps, but they use much the same keys. So one walk
//! through the whole document serves for all of them.

use std::path::Path;

use super::script::{CiCommand, ShellState};
use crate::util::json::{self, Json, JsonMap};

/// The keys that hold commands, in the order in which one shell runs them.
const SCRIPT_KEYS: [&str; 6] = [
    "before_script",
    "script",
    "run",
    "bash",
    "command",
    "commands",
];
const FOLDER_KEYS: [&str; 3] = ["working-directory", "working_directory", "workingDirectory"];
const VARIABLE_KEYS: [&str; 3] = ["env", "variables", "environment"];
/// The keys that hold settings, or parts that do not run for each change.
const SKIPPED_KEYS: &str = "\
    on with env variables environment strategy defaults inputs parameters tags custom";
/// The keys of a job that needs other machines, or secrets.
const EXCLUDING_KEYS: [&str; 5] = ["services", "secrets", "id_tokens", "deployment", "release"];
const SECRET_MARKS: [&str; 4] = ["secrets.", "secrets[", "github.token", "from_secret"];
/// A job or a workflow with one of these in its name does something other than check.
const EXCLUDING_NAMES: [&str; 7] = [
    "deploy",
    "publish",
    "release",
    "nightly",
    "benchmark",
    "e2e",
    "downstream",
];
/// The events of GitHub Actions that stand for a change to the code.
const CHANGE_EVENTS: [&str; 4] = ["push", "pull_request", "merge_group", "workflow_call"];
/// Templates may extend each other in a circle, so one job takes no more than this many.
const MAX_TEMPLATES: usize = 16;

/// Returns the checks in a CI file of the repository at `top`.
pub(super) fn checks_in(document: &Json, top: &Path) -> Vec<CiCommand> {
    // A workflow's name often lists all that it does, as in "Test and release", so it is ignored.
    if !runs_on_changes(&document["on"]) || is_excluded(document) {
        return Vec::new();
    }
    let mut resolved = document.clone();
    for job in resolved
        .as_object_mut()
        .into_iter()
        .flat_map(JsonMap::values_mut)
    {
        if let Json::Object(keys) = job {
            let mut budget = MAX_TEMPLATES;
            *keys = with_templates(keys, document, &mut budget);
        }
    }
    let mut walk = Walk {
        top,
        commands: Vec::new(),
    };
    walk.visit_map(&resolved, ShellState::at(top));
    walk.commands
}

/// Returns a GitLab job together with the keys that it takes from the jobs that it `extends`.
fn with_templates(job: &JsonMap, document: &Json, budget: &mut usize) -> JsonMap {
    let mut whole = JsonMap::new();
    for name in job.get("extends").map(texts_in).unwrap_or_default() {
        if let Some(template) = document[name].as_object()
            && *budget > 0
        {
            *budget -= 1;
            whole.extend(with_templates(template, document, budget));
        }
    }
    whole.extend(job.clone());
    whole
}

fn runs_on_changes(events: &Json) -> bool {
    let is_for_tags = |filter: &Json| !filter["tags"].is_null() && filter["branches"].is_null();
    match events {
        Json::Null => true,
        Json::Object(filters) => CHANGE_EVENTS
            .iter()
            .any(|event| filters.get(*event).is_some_and(|it| !is_for_tags(it))),
        _ => json::to_texts(events)
            .iter()
            .any(|event| CHANGE_EVENTS.contains(&event.as_str())),
    }
}

struct Walk<'a> {
    top: &'a Path,
    commands: Vec<CiCommand>,
}

impl Walk<'_> {
    fn visit(&mut self, node: &Json, inherited: &ShellState) {
        match node {
            Json::Array(items) => items.iter().for_each(|item| self.visit(item, inherited)),
            Json::Object(_) if !has_excluding_name(node) && !is_excluded(node) => {
                self.visit_map(node, inherited.clone());
            }
            _ => {}
        }
    }

    fn visit_map(&mut self, map: &Json, mut shell: ShellState) {
        let settings = [&map["defaults"]["run"], map];
        for settings in settings {
            if let Some(folder) = FOLDER_KEYS.iter().find_map(|key| settings[key].as_str()) {
                shell.start_in(self.top, folder);
            }
        }
        for variables in VARIABLE_KEYS.iter().filter_map(|key| map[key].as_object()) {
            for (name, value) in variables {
                shell.set_variable(name, &json::to_text(value));
            }
        }

        let mut own_shell = shell.clone();
        for script in SCRIPT_KEYS.iter().flat_map(|key| texts_in(&map[key])) {
            self.commands.extend(own_shell.read_script(script));
        }
        for (key, value) in map.as_object().into_iter().flatten() {
            // In GitLab, a job whose name starts with a dot is only a template.
            let is_skipped = SKIPPED_KEYS.split(' ').any(|skipped| skipped == key);
            if !is_skipped && !key.starts_with('.') && !is_excluding_name(key) {
                self.visit(value, &shell);
            }
        }
    }
}

/// Returns a text, or the texts in a list. An anchor can put one list inside another.
fn texts_in(node: &Json) -> Vec<&str> {
    match node {
        Json::String(text) => vec![text],
        Json::Array(items) => items.iter().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

fn has_excluding_name(map: &Json) -> bool {
    let mut names = ["name", "stage"].iter().filter_map(|key| map[key].as_str());
    names.any(is_excluding_name)
}

fn is_excluding_name(name: &str) -> bool {
    // An expression such as `${{ matrix.release }}` is not part of the name.
    let name = name.split("${{").next().unwrap_or(name).to_lowercase();
    EXCLUDING_NAMES.iter().any(|word| name.contains(word))
}

/// Returns whether a workflow, a job or a step needs what only CI has, or is no check of a change.
fn is_excluded(map: &Json) -> bool {
    let has_secrets = VARIABLE_KEYS.iter().any(|key| {
        let text = map[key].to_string();
        SECRET_MARKS.iter().any(|mark| text.contains(mark))
    });
    // In GitHub and GitLab, `environment` names what is deployed to. Elsewhere it holds variables.
    let deploys = map["environment"].is_string() || !map["environment"]["name"].is_null();
    let is_optional =
        map["continue-on-error"] == true || map["allow_failure"] == true || map["when"] == "manual";
    // A job may itself be named `release`, and the jobs beside it are then still wanted.
    let is_job = ["steps", "script", "uses"]
        .iter()
        .any(|key| !map[key].is_null());
    let needs_ci = is_job && EXCLUDING_KEYS.iter().any(|key| !map[key].is_null());
    has_secrets || deploys || is_optional || needs_ci || is_for_other_machine(map)
}

fn is_for_other_machine(map: &Json) -> bool {
    let shell = map["shell"].as_str();
    let shell = shell.or(map["defaults"]["run"]["shell"].as_str());
    let has_other_shell = shell.is_some_and(|it| !it.starts_with("bash") && !it.starts_with("sh"));
    let condition = json::to_text(&map["if"]).to_lowercase();
    let is_unusual = [
        "== 'windows",
        "== 'macos",
        "failure()",
        "refs/tags",
        "== 'schedule'",
    ]
    .iter()
    .any(|part| condition.contains(part));
    let is_on_windows = map["runs-on"]
        .as_str()
        .is_some_and(|it| it.starts_with("windows"));
    has_other_shell || is_unusual || is_on_windows || map["if"] == false
}
