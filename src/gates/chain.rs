//! Takes a gate such as `cd api && lint && test` apart, so that each part can run by itself.

use crate::util::shell_syntax;

/// The programs that change the shell for the commands after them.
const SHELL_STATE_WORDS: [&str; 13] = [
    "cd", "pushd", "popd", "source", ".", "export", "unset", "set", "eval", "ulimit", "umask",
    "nvm", "conda",
];

/// Returns a command for each part of the chain, led by the earlier parts that set the shell up.
/// A command that is not a chain is its own only part.
pub fn separate_commands(command: &str) -> Vec<String> {
    let Some(parts) = shell_syntax::and_chain(command) else {
        return vec![command.to_owned()];
    };
    let mut setup = String::new();
    let mut commands = Vec::new();
    for part in parts.iter().map(|part| part.trim()) {
        if changes_shell_state(part) {
            setup += &format!("{part} && ");
        } else {
            commands.push(format!("{setup}{part}"));
        }
    }
    // A last part such as `source check.sh` is a check of its own.
    if parts
        .last()
        .is_some_and(|part| changes_shell_state(part.trim()))
    {
        commands.push(format!("{setup}true"));
    }
    commands
}

fn changes_shell_state(part: &str) -> bool {
    let words = shlex::split(part).unwrap_or_default();
    match words.iter().find(|word| !word.contains('=')) {
        Some(program) => SHELL_STATE_WORDS.contains(&program.as_str()),
        None => !words.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::separate_commands;

    #[test]
    fn each_part_keeps_the_folder_and_the_variables_of_the_chain() {
        assert_eq!(
            separate_commands("cd api && A=1 lint && B=2 && test -q"),
            ["cd api && A=1 lint", "cd api && B=2 && test -q"]
        );
    }

    #[test]
    fn a_command_with_other_operators_stays_whole() {
        assert_eq!(separate_commands("a && b || c"), ["a && b || c"]);
    }
}
