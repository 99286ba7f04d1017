//! Finds the project's files that a gate command runs, as opposed to the files that it only tests.
//!
//! This reads shell scripts, Makefiles and `package.json` roughly, without running anything.

use std::collections::BTreeSet;

use super::edit::file_name;
use crate::util::error::Result;
use crate::util::json::{self, Json};

const INTERPRETERS: [&str; 13] = [
    "sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl", "php", "pwsh", ".",
    "source",
];
/// The options with which an interpreter only checks the syntax of a file.
const SYNTAX_CHECK_OPTIONS: [&str; 4] = ["-n", "-c", "-l", "--check"];
/// The words that may stand before the program in a command.
const WRAPPERS: [&str; 16] = [
    "env", "exec", "time", "command", "timeout", "npx", "uv", "poetry", "pipenv", "run", "if",
    "then", "else", "do", "!", "{",
];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const PYTHON_CHECK_MODULES: [&str; 7] = [
    "pytest", "unittest", "nose2", "tox", "mypy", "ruff", "coverage",
];
/// A script with one of these words in its path is part of the checking, even when it is given
/// arguments or is called by another script.
const CHECK_WORDS: [&str; 15] = [
    "run", "test", "tests", "check", "checks", "verify", "lint", "gate", "gates", "ci", "validate",
    "scripts", "tools", "gradlew", "mvnw",
];
const MAX_SCRIPTS: usize = 40;

/// The files that the gates run. Paths start at the project's root.
#[derive(Default)]
pub(super) struct GateFiles {
    pub scripts: BTreeSet<String>,
    /// The files that would be run in place of the real thing if they appeared.
    pub shadows: BTreeSet<String>,
    /// The names in the `scripts` of a `package.json`.
    pub package_scripts: BTreeSet<String>,
}

/// Returns the text of a file in the base, which is empty if there is no such file.
type ReadFromBase<'a> = &'a dyn Fn(&str) -> Result<String>;

pub(super) fn find_gate_files(commands: &[String], read: ReadFromBase) -> Result<GateFiles> {
    let mut scanner = GateScanner {
        read,
        found: GateFiles::default(),
        scanned_recipe_lines: BTreeSet::new(),
    };
    for command in commands {
        scanner.scan_shell(command, CommandRole::DecidesGate)?;
    }
    Ok(scanner.found)
}

#[derive(Clone, Copy, PartialEq)]
enum CommandRole {
    /// The command's exit status is the gate's.
    DecidesGate,
    /// The command is in a script or a pipeline, so it may be the code under test.
    Nested,
}

/// One program with its arguments.
struct SimpleCommand<'a> {
    /// The folder that it runs in. It is empty or ends in `/`.
    folder: &'a str,
    program: &'a str,
    arguments: &'a [String],
    role: CommandRole,
}

impl SimpleCommand<'_> {
    fn option_value(&self, option: &str) -> Option<&str> {
        let position = self.arguments.iter().position(|word| word == option)?;
        self.arguments.get(position + 1).map(String::as_str)
    }

    /// Returns the arguments that are not options.
    fn operands(&self) -> Vec<&str> {
        self.arguments
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-') && *word != "pipefail")
            .collect()
    }

    /// Returns the script that the command runs, if that script is part of the checking.
    fn check_script(&self) -> Option<&str> {
        let name = file_name(self.program);
        let is_interpreter = INTERPRETERS.contains(&name);
        let is_syntax_option = |word: &String| SYNTAX_CHECK_OPTIONS.contains(&word.as_str());
        if is_interpreter && self.arguments.first().is_some_and(is_syntax_option) {
            return None;
        }
        let is_variable = self.program.starts_with('$') && !self.program.contains('/');
        let takes_script = is_interpreter || name.starts_with("python") || is_variable;
        let (script, has_arguments) = match self.operands()[..] {
            [script, ref rest @ ..] if takes_script => (script, !rest.is_empty()),
            _ if self.program.contains('/') => (self.program, !self.arguments.is_empty()),
            _ => return None,
        };
        let is_the_gate = self.role == CommandRole::DecidesGate && !has_arguments;
        (has_check_word(script) || is_the_gate).then_some(script)
    }
}

/// Follows gate commands through the scripts and recipes that they call.
struct GateScanner<'a> {
    read: ReadFromBase<'a>,
    found: GateFiles,
    /// Each recipe line is scanned once, so that a recipe that calls make again does not loop.
    scanned_recipe_lines: BTreeSet<String>,
}

impl GateScanner<'_> {
    fn scan_shell(&mut self, script: &str, role: CommandRole) -> Result<()> {
        let mut folder = String::new();
        let script = script.replace("&&", "\n").replace("||", "\n");
        for pipeline in script.split(['\n', ';']) {
            // A program whose output is piped on is under test, and does not decide the gate.
            let role = if pipeline.contains('|') {
                CommandRole::Nested
            } else {
                role
            };
            for command in pipeline.split('|') {
                match &command_words(command)[..] {
                    [program, target] if program == "cd" => {
                        folder = format!("{}/", resolve(&folder, target).trim_end_matches('/'));
                    }
                    [program, arguments @ ..] => self.scan_command(&SimpleCommand {
                        folder: &folder,
                        program,
                        arguments,
                        role,
                    })?,
                    [] => {}
                }
            }
        }
        Ok(())
    }

    fn scan_command(&mut self, command: &SimpleCommand) -> Result<()> {
        let name = file_name(command.program);
        if let Some(default_files) = recipe_files(name) {
            self.scan_recipes(command, default_files)?;
        } else if command.program == "include" {
            for file in command.operands() {
                self.scan_script_file(resolve(command.folder, file))?;
            }
        } else if PACKAGE_MANAGERS.contains(&name) {
            self.scan_package_scripts(command)?;
        } else if name.starts_with("python")
            && let Some(module) = command.option_value("-m")
        {
            self.add_python_shadows(command.folder, module);
        } else if name.ends_with("sh")
            && let Some(inline) = command.option_value("-c")
        {
            self.scan_shell(inline, command.role)?;
        } else if let Some(script) = command.check_script() {
            self.scan_script_file(resolve(command.folder, script))?;
        }
        Ok(())
    }

    /// Follows a call of make, or of a tool like it.
    fn scan_recipes(&mut self, command: &SimpleCommand, default_files: &[&str]) -> Result<()> {
        let folder = match command.option_value("-C") {
            Some(inner) => format!("{}/", resolve(command.folder, inner)),
            None => command.folder.to_owned(),
        };
        let files = match command.option_value("-f") {
            Some(file) => vec![file],
            None => default_files.to_vec(),
        };
        for file in files {
            let path = resolve(&folder, file);
            self.found.shadows.insert(path.clone());
            let is_new = self.found.scripts.insert(path.clone());
            if !is_new && command.role == CommandRole::Nested {
                continue;
            }
            let text = (self.read)(&path)?;
            let is_include = |line: &&str| line.trim_start_matches('-').starts_with("include ");
            let mut lines = recipe_lines(&text, &command.operands());
            lines.extend(text.lines().filter(is_include));
            lines.retain(|line| self.scanned_recipe_lines.insert(format!("{folder}{line}")));
            for line in lines {
                self.scan_shell(&format!("cd ./{folder}\n{line}"), command.role)?;
            }
        }
        Ok(())
    }

    /// Follows a call of npm, or of a tool like it, with the `pre` and `post` scripts.
    fn scan_package_scripts(&mut self, command: &SimpleCommand) -> Result<()> {
        let text = (self.read)(&resolve(command.folder, "package.json"))?;
        let package = json::parse(&text).unwrap_or_default();
        let folder = match command.folder {
            "" => ".",
            folder => folder,
        };
        for operand in command.operands() {
            let operand = if operand == "t" { "test" } else { operand };
            for prefix in ["", "pre", "post"] {
                let name = format!("{prefix}{operand}");
                let body = package["scripts"].get(&name);
                let is_new = self.found.package_scripts.insert(name);
                if is_new && let Some(Json::String(body)) = body {
                    self.scan_shell(&format!("cd {folder}\n{body}"), command.role)?;
                }
            }
        }
        Ok(())
    }

    /// With `-m`, Python looks for the module in the current folder first.
    fn add_python_shadows(&mut self, folder: &str, module: &str) {
        if PYTHON_CHECK_MODULES.contains(&module) {
            for suffix in [".py", "/__init__.py", "/__main__.py"] {
                let path = resolve(folder, &format!("{module}{suffix}"));
                self.found.shadows.insert(path);
            }
        }
    }

    fn scan_script_file(&mut self, path: String) -> Result<()> {
        let scripts = &mut self.found.scripts;
        if scripts.len() < MAX_SCRIPTS && !path.starts_with('/') && scripts.insert(path.clone()) {
            self.scan_shell(&(self.read)(&path)?, CommandRole::Nested)?;
        }
        Ok(())
    }
}

/// Returns a command's program and arguments, without the wrappers, variables and numbers before
/// them and the redirections after them.
fn command_words(command: &str) -> Vec<String> {
    let command = command
        .trim()
        .trim_start_matches(['@', '-', '('])
        .trim_end_matches(')');
    let words = shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
    let is_before_program = |word: &String| {
        WRAPPERS.contains(&word.as_str())
            || word.contains('=')
            || word.starts_with(|c: char| c.is_ascii_digit())
    };
    words
        .into_iter()
        .skip_while(is_before_program)
        .take_while(|word| !word.contains(['>', '<']))
        .collect()
}

/// Returns the files in which `program` looks for recipes, if it is make or a tool like it.
fn recipe_files(program: &str) -> Option<&'static [&'static str]> {
    match program {
        "make" | "gmake" | "$(MAKE)" => Some(&["GNUmakefile", "makefile", "Makefile"]),
        "just" => Some(&["justfile", "Justfile", ".justfile"]),
        "rake" => Some(&["Rakefile"]),
        "task" => Some(&["Taskfile.yml", "Taskfile.yaml"]),
        _ => None,
    }
}

fn has_check_word(path: &str) -> bool {
    path.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| CHECK_WORDS.contains(&word))
}

/// A rule in a Makefile. The targets and the prerequisites are separated by spaces.
struct MakeRule<'a> {
    targets: &'a str,
    prerequisites: &'a str,
    commands: Vec<&'a str>,
}

fn parse_make_rules(text: &str) -> Vec<MakeRule<'_>> {
    let mut rules: Vec<MakeRule> = Vec::new();
    for line in text.lines() {
        if line.starts_with(['\t', ' '])
            && let Some(rule) = rules.last_mut()
        {
            rule.commands.push(line.trim());
        } else if let Some((targets, prerequisites)) = line.split_once(':')
            && !prerequisites.starts_with('=')
            && !line.starts_with(['.', '#'])
        {
            rules.push(MakeRule {
                targets,
                prerequisites,
                commands: Vec::new(),
            });
        }
    }
    rules
}

/// Returns the commands of `targets` and of all that they depend on. Without targets, it starts
/// from the first target in the file.
fn recipe_lines<'a>(text: &'a str, targets: &[&str]) -> Vec<&'a str> {
    let mut rules = parse_make_rules(text);
    let mut wanted = targets.to_vec();
    if wanted.is_empty()
        && let Some(first) = rules.first()
    {
        wanted.extend(first.targets.split_whitespace().next());
    }
    let mut lines = Vec::new();
    while let Some(position) = rules.iter().position(|rule| {
        let mut names = rule.targets.split_whitespace();
        names.any(|name| wanted.contains(&name))
    }) {
        let rule = rules.swap_remove(position);
        wanted.extend(rule.prerequisites.split_whitespace());
        lines.extend(rule.commands);
    }
    lines
}

/// Returns `path` as seen from `folder`, with `.` and `..` resolved.
fn resolve(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.to_owned();
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::find_gate_files;

    const MAKEFILE: &str = "\
        include rules.mk\n\
        serve:\n\tsh serve.sh\n\
        test: unit\n\t@sh ci/all.sh\n\t./app.sh 1 2\n\
        unit:\n\t$(PYTHON) suite.py\n";
    const PACKAGE: &str = r#"{"scripts": {"test": "node run.js", "start": "node server.js"}}"#;

    fn scripts(gate: &str) -> Vec<String> {
        let read = |path: &str| {
            let text = match path {
                "Makefile" => MAKEFILE,
                "web/package.json" => PACKAGE,
                "check.sh" => ". ./lib.sh\ngrep -q ok data.txt\n",
                _ => "",
            };
            Ok(text.to_owned())
        };
        let found = find_gate_files(&[gate.to_owned()], &read).unwrap();
        found.scripts.into_iter().collect()
    }

    #[test]
    fn make_is_followed_through_prerequisites_and_includes() {
        let expected = "GNUmakefile Makefile ci/all.sh makefile rules.mk suite.py";
        assert_eq!(scripts("make test").join(" "), expected);
    }

    #[test]
    fn a_package_script_is_followed_in_its_own_folder() {
        assert_eq!(scripts("cd web && CI=1 npm test"), ["web/run.js"]);
    }

    #[test]
    fn a_script_that_is_named_like_a_check_counts_even_with_arguments() {
        let gate = "bash -euo pipefail check.sh --all >log";
        assert_eq!(scripts(gate), ["check.sh"]);
    }

    #[test]
    fn the_code_under_test_is_not_a_gates_script() {
        let gate = "sh -n app.sh && python3 calc.py 2 3 && ./app.sh | grep -q 5 \
                    && grep -q x check.txt";
        assert!(scripts(gate).is_empty());
    }
}
