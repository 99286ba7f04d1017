//! Recognises a command that waits for changes and never exits, without running it.

use std::path::Path;

use super::calls::{Call, Task, calls_of};
use super::project_folder::ProjectFolder;

/// The commands that do nothing but run something again after each change.
const WATCHERS: [&str; 8] = [
    "nodemon",
    "watchexec",
    "entr",
    "ptw",
    "pytest-watch",
    "cargo watch",
    "dotnet watch",
    "tsx watch",
];
/// The commands that watch unless the variable `CI` is set.
const WATCH_OUTSIDE_CI: [&str; 4] = [
    "react-scripts test",
    "react-app-rewired test",
    "craco test",
    "rescripts test",
];
const WATCH_OPTIONS: [&str; 5] = [
    "--watch",
    "--watchAll",
    "--watch=true",
    "--watchAll=true",
    "--looponfail",
];
const EXIT_OPTIONS: [&str; 7] = [
    "--watch=false",
    "--watchAll=false",
    "--no-watch",
    "--no-watchAll",
    "--run",
    "--single-run",
    "--singleRun",
];

/// A test runner that a command starts in watch mode.
pub struct WatchMode {
    /// The runner with its arguments, such as `jest --watch`.
    pub runner: String,
    /// Whether it is sure to wait. Some runners wait only in some versions, or only on a terminal.
    pub is_certain: bool,
    /// The command in a form that exits, if one is known.
    pub exiting_command: Option<String>,
}

/// How a runner in watch mode can be made to exit.
#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    SetCi,
    AddOption(&'static str),
    RemoveOption,
    Unknown,
}

/// Returns the first runner in watch mode that a command in `folder` starts.
pub fn find_watch_mode(command: &str, folder: &Path) -> Option<WatchMode> {
    let calls = calls_of(command, folder);
    let (call, remedy) = calls.iter().find_map(|call| Some((call, remedy(call)?)))?;
    let exits = |changed: &String| {
        let calls = calls_of(changed, folder);
        calls.iter().all(|call| self::remedy(call).is_none())
    };
    Some(WatchMode {
        runner: call.words.join(" "),
        is_certain: remedy != Remedy::SetCi || call.program() != "vitest",
        exiting_command: apply(remedy, command, call, &calls, folder).filter(exits),
    })
}

/// Returns `None` if the call is not in watch mode.
fn remedy(call: &Call) -> Option<Remedy> {
    // The calls that a task makes are looked at by themselves, with the arguments that they get.
    if call.task.is_some() || call.has_any(&EXIT_OPTIONS) {
        return None;
    }
    let is_false = |pair: &[String]| pair[0].starts_with("--watch") && pair[1] == "false";
    if call.words.windows(2).any(is_false) || matches!(call.program(), "echo" | "printf") {
        return None;
    }
    let is_ci = call.variables.iter().any(|variable| {
        let value = variable.strip_prefix("CI=");
        value.is_some_and(|value| !matches!(value, "" | "false" | "0"))
    });
    let has_short_option = call.has_any(&["-w"]);
    let is_asked = call.has_any(&WATCH_OPTIONS)
        || has_short_option && matches!(call.program(), "vitest" | "mocha" | "ava" | "tsc");
    let is_any = |commands: &[&str]| commands.iter().any(|command| call.is(command));
    match call.program() {
        _ if is_any(&WATCHERS) => Some(Remedy::Unknown),
        "jest" if call.has_any(&["--watchAll"]) => Some(Remedy::AddOption("--watchAll=false")),
        "jest" if is_asked => Some(Remedy::AddOption("--watch=false")),
        "vitest" if is_asked || is_any(&["vitest watch", "vitest dev"]) => {
            Some(Remedy::AddOption("--run"))
        }
        "vitest" if !is_ci && !call.has_any(&["run"]) => Some(Remedy::SetCi),
        "ng" if call.is("ng test") && (is_asked || !is_set_to_run_once(&call.folder)) => {
            Some(Remedy::AddOption("--watch=false"))
        }
        "karma" if call.is("karma start") && is_set_to_keep_running(&call.folder) => {
            Some(Remedy::AddOption("--single-run"))
        }
        _ if is_asked => Some(Remedy::RemoveOption),
        _ if is_any(&WATCH_OUTSIDE_CI) && !is_ci => Some(Remedy::SetCi),
        _ => None,
    }
}

/// Returns whether the settings of an Angular project end `ng test` after one run.
fn is_set_to_run_once(folder: &Path) -> bool {
    has_setting(folder, "angular.json", "\"watch\":false")
        || has_setting(folder, "angular.json", "jest")
        || has_setting(folder, "karma.conf.js", "singleRun:true")
}

fn is_set_to_keep_running(folder: &Path) -> bool {
    has_setting(folder, "karma.conf.js", "singleRun:false")
}

fn has_setting(folder: &Path, file: &str, setting: &str) -> bool {
    let text = ProjectFolder(folder).read(file);
    text.is_some_and(|text| text.replace(' ', "").contains(setting))
}

/// Returns `command` with the remedy for `watcher`, which is one of its `calls`.
fn apply(
    remedy: Remedy,
    command: &str,
    watcher: &Call,
    calls: &[Call],
    folder: &Path,
) -> Option<String> {
    let command = command.trim();
    match remedy {
        Remedy::SetCi if command.contains(['&', ';', '|', '\n', '(']) => {
            Some(format!("export CI=true && {command}"))
        }
        Remedy::SetCi => Some(format!("CI=true {command}")),
        Remedy::AddOption(option) if watcher.gets_added_arguments => {
            let last = calls.iter().rfind(|call| call.depth == 0)?;
            let is_script = matches!(last.task, Some(Task::PackageScript(_)));
            if is_script && last.program() == "npm" && !last.has_any(&["--"]) {
                Some(format!("{command} -- {option}"))
            } else {
                Some(format!("{command} {option}"))
            }
        }
        Remedy::RemoveOption => {
            // The runner is then called without its script, which must therefore do nothing else.
            let program_count = calls.iter().filter(|call| call.task.is_none()).count();
            let is_alone = program_count == 1 && watcher.variables.is_empty();
            (is_alone && watcher.folder == folder).then(|| without_watch_option(watcher))?
        }
        Remedy::AddOption(_) | Remedy::Unknown => None,
    }
}

fn without_watch_option(call: &Call) -> Option<String> {
    let installed = format!("node_modules/.bin/{}", call.program());
    let is_installed = call.folder.join(&installed).exists();
    if !is_installed && !matches!(call.program(), "node" | "bun" | "deno") {
        return None;
    }
    let mut words = vec![if is_installed {
        &installed
    } else {
        call.program()
    }];
    let arguments = call.words.iter().skip(1).map(String::as_str);
    words.extend(arguments.filter(|word| *word != "-w" && !WATCH_OPTIONS.contains(word)));
    // The quotes are gone, so a word that the shell would treat differently without them is unsafe.
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@,".contains(c);
    let are_plain = words.iter().all(|word| word.chars().all(is_plain));
    are_plain.then(|| words.join(" "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{WatchMode, find_watch_mode};

    /// Looks at `gate` in a project whose `test` script is `script`.
    fn watch_mode(gate: &str, script: &str) -> Option<WatchMode> {
        let folder = tempfile::tempdir().unwrap();
        let scripts = json!({"test": script, "unit": "jest --watch", "self": "npm run self"});
        let package = json!({ "scripts": scripts }).to_string();
        std::fs::write(folder.path().join("package.json"), package).unwrap();
        std::fs::write(
            folder.path().join("Makefile"),
            "test: js\njs:\n\t@npm test\n",
        )
        .unwrap();
        find_watch_mode(gate, folder.path())
    }

    #[test]
    fn a_runner_in_watch_mode_gets_a_form_that_exits() {
        for (gate, script, expected) in [
            ("npm test", "react-scripts test", "CI=true npm test"),
            ("make test", "cross-env A=1 craco test", "CI=true make test"),
            ("a && npx vitest", "", "export CI=true && a && npx vitest"),
            ("npm test", "ng test", "npm test -- --watch=false"),
            (
                "yarn test",
                "a && jest --watchAll",
                "yarn test --watchAll=false",
            ),
            ("pnpm test", "pnpm run unit", "pnpm test --watch=false"),
            ("bun run test", "vitest watch", "bun run test --run"),
            ("npm test", "node --test --watch test/", "node --test test/"),
        ] {
            let found = watch_mode(gate, script).unwrap();
            assert_eq!(found.exiting_command.as_deref(), Some(expected));
        }
    }

    #[test]
    fn no_form_is_proposed_that_would_still_wait_or_would_check_less() {
        for (gate, script) in [
            ("make test", "jest --watch"),
            ("npm test", "jest --watch && eslint ."),
            ("npm test", "npm run unit"),
            ("npm test", "run-s unit"),
            ("npm test", "eslint . && node --test --watch"),
            ("cargo watch -x test", ""),
        ] {
            assert_eq!(watch_mode(gate, script).unwrap().exiting_command, None);
        }
    }

    #[test]
    fn a_runner_that_exits_is_not_named() {
        for (gate, script) in [
            ("npm test", "jest -w 2 --watchman"),
            ("npm test", "vitest run"),
            ("npm test -- --run", "vitest"),
            ("CI=1 npm test", "react-scripts test"),
            ("npm test", "ng test --watch false"),
            ("pytest -k watch", "jest --watch"),
            ("npm run self", ""),
        ] {
            assert!(watch_mode(gate, script).is_none(), "{gate}: {script}");
        }
    }
}
