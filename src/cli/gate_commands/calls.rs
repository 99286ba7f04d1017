//! Follows a command through the package scripts, recipes and shell scripts that it runs.
//!
//! This reads the files roughly and runs nothing, so a call may be missed.

use std::path::{Path, PathBuf};

use super::launchers::{program_name, skip_launchers};
use super::project_folder::ProjectFolder;
use super::recipes::RecipeFile;
use crate::util::shell_syntax::{self, SimpleCommand};

/// Scripts may call each other without end, so the search stops at these limits.
const MAX_DEPTH: usize = 8;
const MAX_CALLS: usize = 1000;
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// The options of package managers and of make that name the folder to work in.
const FOLDER_OPTIONS: [&str; 5] = ["-C", "--prefix", "--dir", "--cwd", "--directory"];
const OTHER_OPTIONS_WITH_VALUES: [&str; 4] = ["--filter", "-F", "--workspace", "-f"];
const ALL_PACKAGES_OPTIONS: [&str; 4] = ["-r", "--recursive", "--workspaces", "-ws"];

/// Something that the project itself defines and names.
#[derive(Debug, Clone, PartialEq)]
pub enum Task {
    PackageScript(String),
    Recipes(Vec<String>),
    /// A script in the project, by the path that the command gives.
    File(String),
}

/// One program that a command starts, directly or through the project's scripts.
#[derive(Debug, Clone)]
pub struct Call {
    pub folder: PathBuf,
    /// The program's name and its arguments, without launchers such as `npx` or `python -m`.
    pub words: Vec<String>,
    /// The `NAME=VALUE` settings that the commands on the way give to the program.
    pub variables: Vec<String>,
    pub task: Option<Task>,
    /// How many scripts lie between the command and this call.
    pub depth: usize,
    /// Whether arguments that are added to the end of the command would reach this call.
    pub gets_added_arguments: bool,
}

impl Call {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Returns the program and the arguments that are not options.
    pub fn operands(&self) -> Vec<&str> {
        let words = self.words.iter().map(String::as_str);
        words.filter(|word| !word.starts_with('-')).collect()
    }

    /// Returns whether the operands start with `command`, such as `cargo test`.
    pub fn is(&self, command: &str) -> bool {
        self.operands()
            .starts_with(&command.split(' ').collect::<Vec<_>>())
    }
}

/// Returns the calls of a command that runs in `folder`. The call of a task is followed by the
/// calls that the task makes.
pub fn calls_of(command: &str, folder: &Path) -> Vec<Call> {
    let mut follower = Follower::default();
    let context = CallContext {
        folder: folder.to_owned(),
        variables: Vec::new(),
        depth: 0,
        gets_added_arguments: true,
    };
    follower.follow_script(command, &[], context);
    follower.calls
}

/// What a command inherits from the commands before it and above it. [`Call`] explains the fields.
#[derive(Clone)]
struct CallContext {
    folder: PathBuf,
    variables: Vec<String>,
    depth: usize,
    gets_added_arguments: bool,
}

impl CallContext {
    /// Returns the context of a script that runs in `folder`, and gets no added arguments.
    fn nested(&self, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            variables: self.variables.clone(),
            depth: self.depth + 1,
            gets_added_arguments: false,
        }
    }
}

#[derive(Default)]
struct Follower {
    calls: Vec<Call>,
}

impl Follower {
    /// Follows each command of a script. The last one is also given `arguments`.
    fn follow_script(&mut self, script: &str, arguments: &[String], mut context: CallContext) {
        if context.depth > MAX_DEPTH || self.calls.len() > MAX_CALLS {
            return;
        }
        let mut commands = shell_syntax::simple_commands(script).unwrap_or_default();
        if let Some(last) = commands.last_mut() {
            last.words.extend_from_slice(arguments);
        }
        for (position, command) in commands.iter().enumerate() {
            match (command.program(), command.arguments()) {
                ("", _) => {}
                ("cd", [target]) => context.folder.push(target),
                ("export", variables) => context.variables.extend_from_slice(variables),
                _ => {
                    let mut own = context.clone();
                    own.gets_added_arguments &= position + 1 == commands.len();
                    self.follow_command(command, own);
                }
            }
        }
    }

    fn follow_command(&mut self, command: &SimpleCommand, mut context: CallContext) {
        let assignments = command.assignments.iter().map(ToString::to_string);
        context.variables.extend(assignments);
        if let Some(script) = shell_syntax::inline_script(command) {
            return self.follow_script(script, &[], context.nested(&context.folder));
        }
        let launched = skip_launchers(&command.words);
        context.variables.extend(launched.variables);
        let Some((path, arguments)) = launched.words.split_first() else {
            return;
        };
        match program_name(path) {
            manager if PACKAGE_MANAGERS.contains(&manager) => {
                self.follow_package_manager(launched.words, &context);
            }
            "make" | "just" => self.follow_recipes(launched.words, &context),
            "run-s" | "run-p" | "npm-run-all" => {
                for pattern in arguments {
                    self.follow_matching_scripts(pattern, &context);
                }
            }
            _ => self.follow_program(launched.words, &context),
        }
    }

    fn add(&mut self, words: &[String], task: Option<Task>, context: &CallContext) {
        let mut words = words.to_vec();
        if let Some(program) = words.first_mut() {
            *program = program_name(program).to_owned();
        }
        self.calls.push(Call {
            folder: context.folder.clone(),
            words,
            variables: context.variables.clone(),
            task,
            depth: context.depth,
            gets_added_arguments: context.gets_added_arguments,
        });
    }

    fn follow_program(&mut self, words: &[String], context: &CallContext) {
        let Some(path) = words.first() else {
            return;
        };
        let is_installed = path.starts_with('/') || path.contains("bin/") && path.contains("env");
        let is_own = !is_installed && !path.contains("node_modules/") && path.contains(['/', '.']);
        let text = ProjectFolder(&context.folder).read(path).filter(|_| is_own);
        self.add(
            words,
            text.as_ref().map(|_| Task::File(path.clone())),
            context,
        );
        if let Some(text) = text {
            let first_line = text.lines().next().unwrap_or_default();
            if path.ends_with(".sh") || first_line.starts_with("#!") && first_line.contains("sh") {
                self.follow_script(&text, &[], context.nested(&context.folder));
            }
        }
    }

    fn follow_recipes(&mut self, words: &[String], context: &CallContext) {
        let (folder, mut rest) = skip_options(&words[1..], &context.folder);
        let mut names = Vec::new();
        while let [name, after @ ..] = rest {
            if !name.contains('=') {
                names.push(name.clone());
            }
            rest = skip_options(after, &folder).1;
        }
        self.add(words, Some(Task::Recipes(names.clone())), context);
        let file = RecipeFile::read(program_name(&words[0]), ProjectFolder(&folder));
        for line in file.map(|file| file.commands(&names)).unwrap_or_default() {
            self.follow_script(&line, &[], context.nested(&folder));
        }
    }

    fn follow_package_manager(&mut self, words: &[String], context: &CallContext) {
        let manager = program_name(&words[0]);
        let (folder, rest) = skip_options(&words[1..], &context.folder);
        let (folder, rest) = match (manager, rest.first().map(String::as_str)) {
            (_, Some("run" | "run-script")) => skip_options(&rest[1..], &folder),
            ("npm", Some("test")) => (folder, rest),
            // The other verbs of npm are its own, and `bun test` is bun's own runner.
            ("npm", _) | ("bun", Some("test")) => return self.add(words, None, context),
            _ => (folder, rest),
        };
        let Some((name, arguments)) = rest.split_first() else {
            return self.add(words, None, context);
        };
        let before_separator = words.split(|word| word == "--").next().unwrap_or_default();
        let has_option = |options: &[&str]| {
            let mut names = before_separator.iter().flat_map(|it| it.split('=').next());
            names.any(|name| options.contains(&name))
        };
        let packages = if has_option(&ALL_PACKAGES_OPTIONS) {
            ProjectFolder(&folder).inner_packages()
        } else if has_option(&OTHER_OPTIONS_WITH_VALUES) {
            // Only the package manager knows which packages a filter selects.
            Vec::new()
        } else if manager == "npm" || package_script(&folder, name).is_some() {
            vec![folder]
        } else {
            // The others also start an installed program by its name, as in `pnpm vitest`.
            return self.add(rest, None, context);
        };
        self.add(words, Some(Task::PackageScript(name.clone())), context);

        // npm keeps for itself the options that stand before `--`.
        let arguments = match arguments.iter().position(|word| word == "--") {
            Some(separator) => &arguments[separator + 1..],
            None if manager == "npm" => &[],
            None => arguments,
        };
        for package in &packages {
            let mut inner = context.nested(package);
            inner.gets_added_arguments = context.gets_added_arguments && packages.len() == 1;
            self.follow_package_script(name, arguments, inner);
        }
    }

    /// Follows a script of a `package.json`, with the `pre` and `post` scripts around it.
    fn follow_package_script(&mut self, name: &str, arguments: &[String], context: CallContext) {
        let script = |prefix: &str| {
            package_script(&context.folder, &format!("{prefix}{name}")).unwrap_or_default()
        };
        let hook_context = CallContext {
            gets_added_arguments: false,
            ..context.clone()
        };
        self.follow_script(&script("pre"), &[], hook_context.clone());
        self.follow_script(&script(""), arguments, context.clone());
        self.follow_script(&script("post"), &[], hook_context);
    }

    /// Follows the scripts that an argument of `npm-run-all` names, such as `test:*`.
    fn follow_matching_scripts(&mut self, pattern: &str, context: &CallContext) {
        let package = ProjectFolder(&context.folder).read_json("package.json");
        let scripts = package.as_ref().and_then(|it| it["scripts"].as_object());
        for name in scripts.into_iter().flat_map(|scripts| scripts.keys()) {
            let is_match = match pattern.split_once('*') {
                Some((start, _)) => name.starts_with(start),
                None => name == pattern,
            };
            if is_match {
                let command = format!("npm run {name}");
                self.follow_script(&command, &[], context.nested(&context.folder));
            }
        }
    }
}

fn package_script(folder: &Path, name: &str) -> Option<String> {
    let package = ProjectFolder(folder).read_json("package.json")?;
    Some(package["scripts"][name].as_str()?.to_owned())
}

/// Returns the folder that the first options choose, and the words after those options.
fn skip_options<'a>(mut words: &'a [String], folder: &Path) -> (PathBuf, &'a [String]) {
    let mut folder = folder.to_owned();
    loop {
        words = match words {
            [option, value, rest @ ..] if FOLDER_OPTIONS.contains(&option.as_str()) => {
                folder.push(value);
                rest
            }
            [option, _, rest @ ..] if OTHER_OPTIONS_WITH_VALUES.contains(&option.as_str()) => rest,
            [word, rest @ ..] if word.starts_with('-') || word.parse::<u32>().is_ok() => rest,
            _ => return (folder, words),
        };
    }
}
