//! Which of the project's files a gate command runs, as opposed to the files it merely tests.

use std::collections::BTreeSet;

use crate::util::error::Result;
use crate::util::json::{self, Json};

const INTERPRETERS: [&str; 13] = [
    "sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl", "php", "pwsh", ".",
    "source",
];
const WRAPPERS: [&str; 16] = [
    "env", "exec", "time", "command", "timeout", "npx", "uv", "poetry", "pipenv", "run", "if",
    "then", "else", "do", "!", "{",
];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Words that mark a script as part of the checking, even when it is given arguments or called by another.
const CHECK_WORDS: [&str; 15] = [
    "run", "test", "tests", "check", "checks", "verify", "lint", "gate", "gates", "ci", "validate",
    "scripts", "tools", "gradlew", "mvnw",
];
const MOST_SCRIPTS: usize = 40;

/// Paths from the project's root.
#[derive(Default)]
pub struct FilesRun {
    pub scripts: BTreeSet<String>,
    /// Files that would be run in place of the real thing if they appeared.
    pub shadows: BTreeSet<String>,
    /// Names in package.json's `scripts`.
    pub package_scripts: BTreeSet<String>,
    followed: BTreeSet<String>,
}

type ReadBase<'a> = &'a dyn Fn(&str) -> Result<String>;

pub fn files_run_by(commands: &[String], read_base: ReadBase) -> Result<FilesRun> {
    let mut found = FilesRun::default();
    for command in commands {
        found.scan(command, true, read_base)?;
    }
    Ok(found)
}

fn is_check_name(path: &str) -> bool {
    path.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| CHECK_WORDS.contains(&word))
}

impl FilesRun {
    fn scan(&mut self, script: &str, is_gate: bool, read_base: ReadBase) -> Result<()> {
        let mut folder = String::new();
        for pipeline in script
            .replace("&&", "\n")
            .replace("||", "\n")
            .split(['\n', ';'])
        {
            let stages: Vec<&str> = pipeline.split('|').collect();
            for stage in &stages {
                let stage = stage
                    .trim()
                    .trim_start_matches(['@', '-', '('])
                    .trim_end_matches(')');
                let words = shlex::split(stage)
                    .unwrap_or_else(|| stage.split_whitespace().map(str::to_owned).collect());
                let is_preamble = |word: &&String| {
                    WRAPPERS.contains(&word.as_str())
                        || word.contains('=')
                        || word.starts_with(|c: char| c.is_ascii_digit())
                };
                let words: Vec<&str> = words
                    .iter()
                    .skip_while(is_preamble)
                    .map(String::as_str)
                    .take_while(|word| !word.contains(['>', '<']))
                    .collect();
                match words[..] {
                    ["cd", target] => {
                        folder = format!("{}/", within(&folder, target).trim_end_matches('/'))
                    }
                    // What is piped on is output under test, not a verdict.
                    [program, ref arguments @ ..] => self.command(
                        &folder,
                        program,
                        arguments,
                        is_gate && stages.len() == 1,
                        read_base,
                    )?,
                    [] => {}
                }
            }
        }
        Ok(())
    }

    fn command(
        &mut self,
        folder: &str,
        program: &str,
        arguments: &[&str],
        is_verdict: bool,
        read_base: ReadBase,
    ) -> Result<()> {
        let after = |flag: &str| {
            arguments
                .iter()
                .skip_while(|word| **word != flag)
                .nth(1)
                .copied()
        };
        let plain: Vec<&str> = arguments
            .iter()
            .copied()
            .filter(|word| !word.starts_with('-') && *word != "pipefail")
            .collect();
        let name = program.rsplit('/').next().unwrap_or(program);
        let recipes: &[&str] = match name {
            "make" | "gmake" | "$(MAKE)" => &["GNUmakefile", "makefile", "Makefile"],
            "just" => &["justfile", "Justfile", ".justfile"],
            "rake" => &["Rakefile"],
            "task" => &["Taskfile.yml", "Taskfile.yaml"],
            _ => &[],
        };
        if !recipes.is_empty() {
            let folder = after("-C").map_or_else(
                || folder.to_owned(),
                |inner| format!("{}/", within(folder, inner)),
            );
            for file in after("-f").as_ref().map_or(recipes, std::slice::from_ref) {
                self.shadows.insert(within(&folder, file));
                if self.scripts.insert(within(&folder, file)) || is_verdict {
                    let text = read_base(&within(&folder, file))?;
                    let lines = recipe_lines(&text, &plain).into_iter().chain(
                        text.lines()
                            .filter(|line| line.trim_start_matches('-').starts_with("include ")),
                    );
                    // A recipe that calls make again is followed once.
                    let lines: Vec<&str> = lines
                        .filter(|line| self.followed.insert(format!("{folder}{line}")))
                        .collect();
                    lines.iter().try_for_each(|line| {
                        self.scan(&format!("cd ./{folder}\n{line}"), is_verdict, read_base)
                    })?;
                }
            }
        } else if program == "include" {
            plain
                .iter()
                .try_for_each(|file| self.script(within(folder, file), read_base))?;
        } else if PACKAGE_MANAGERS.contains(&name) {
            let package =
                json::parse(&read_base(&within(folder, "package.json"))?).unwrap_or_default();
            let scripts = plain
                .iter()
                .map(|word| if *word == "t" { "test" } else { word })
                .flat_map(|word| ["", "pre", "post"].map(|stage| format!("{stage}{word}")));
            for script in scripts {
                if let (Some(Json::String(body)), true) = (
                    package["scripts"].get(&script),
                    self.package_scripts.insert(script.clone()),
                ) {
                    self.scan(
                        &format!(
                            "cd {}\n{body}",
                            if folder.is_empty() { "." } else { folder }
                        ),
                        is_verdict,
                        read_base,
                    )?;
                }
            }
        } else if let Some(module) = after("-m").filter(|_| name.starts_with("python")) {
            // Python looks in the current folder first.
            if [
                "pytest", "unittest", "nose2", "tox", "mypy", "ruff", "coverage",
            ]
            .contains(&module)
            {
                self.shadows.extend(
                    ["{}.py", "{}/__init__.py", "{}/__main__.py"]
                        .map(|form| within(folder, &form.replace("{}", module))),
                );
            }
        } else if let Some(inline) = after("-c").filter(|_| name.ends_with("sh")) {
            self.scan(inline, is_verdict, read_base)?;
        } else {
            let only_parses = arguments
                .first()
                .is_some_and(|flag| ["-n", "-c", "-l", "--check"].contains(flag));
            let (script, has_arguments) = match plain[..] {
                _ if only_parses && INTERPRETERS.contains(&name) => return Ok(()),
                [script, ref rest @ ..]
                    if INTERPRETERS.contains(&name)
                        || name.starts_with("python")
                        || program.starts_with('$') && !program.contains('/') =>
                {
                    (script, !rest.is_empty())
                }
                _ if program.contains('/') => (program, !arguments.is_empty()),
                _ => return Ok(()),
            };
            if is_check_name(script) || (is_verdict && !has_arguments) {
                self.script(within(folder, script), read_base)?;
            }
        }
        Ok(())
    }

    fn script(&mut self, path: String, read_base: ReadBase) -> Result<()> {
        if self.scripts.len() < MOST_SCRIPTS
            && !path.starts_with('/')
            && self.scripts.insert(path.clone())
        {
            self.scan(&read_base(&path)?, false, read_base)?;
        }
        Ok(())
    }
}

/// The commands of these targets, or of the first, and of all that they depend on.
fn recipe_lines<'a>(text: &'a str, targets: &[&str]) -> Vec<&'a str> {
    let mut rules: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        match (line.split_once(':'), rules.last_mut()) {
            (_, Some((.., commands))) if line.starts_with(['\t', ' ']) => {
                commands.push(line.trim())
            }
            (Some((names, needs)), _)
                if !needs.starts_with('=') && !line.starts_with(['.', '#']) =>
            {
                rules.push((names, needs, Vec::new()))
            }
            _ => {}
        }
    }
    let mut wanted: Vec<&str> = targets.to_vec();
    wanted.extend(
        rules
            .first()
            .filter(|_| targets.is_empty())
            .and_then(|(names, ..)| names.split_whitespace().next()),
    );
    let mut lines = Vec::new();
    while let Some(position) = rules
        .iter()
        .position(|(names, ..)| names.split_whitespace().any(|name| wanted.contains(&name)))
    {
        let (_, needs, commands) = rules.swap_remove(position);
        wanted.extend(needs.split_whitespace());
        lines.extend(commands);
    }
    lines
}

fn within(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.to_owned();
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::files_run_by;

    fn scripts(gate: &str) -> Vec<String> {
        let read = |path: &str| {
            Ok(match path {
                "Makefile" => "include rules.mk\nserve:\n\tsh serve.sh\ntest: unit\n\t@sh ci/all.sh\n\t./app.sh 1 2\nunit:\n\t$(PYTHON) suite.py\n",
                "web/package.json" => r#"{"scripts": {"test": "node run.js", "start": "node server.js"}}"#,
                "check.sh" => ". ./lib.sh\ngrep -q ok data.txt\n",
                _ => "",
            }
            .to_owned())
        };
        files_run_by(&[gate.to_owned()], &read)
            .unwrap()
            .scripts
            .into_iter()
            .collect()
    }

    #[test]
    fn a_gates_own_scripts_are_told_from_the_code_they_test() {
        assert_eq!(
            scripts("make test"),
            [
                "GNUmakefile",
                "Makefile",
                "ci/all.sh",
                "makefile",
                "rules.mk",
                "suite.py"
            ]
        );
        assert_eq!(scripts("cd web && CI=1 npm test"), ["web/run.js"]);
        assert_eq!(
            scripts("bash -euo pipefail check.sh --all >log"),
            ["check.sh"]
        );
        assert_eq!(
            scripts(
                "sh -n app.sh && python3 calc.py 2 3 && ./app.sh | grep -q 5 && grep -q x check.txt"
            ),
            [""; 0]
        );
    }
}
