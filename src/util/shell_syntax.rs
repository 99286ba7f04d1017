//! Questions about the form of a shell command: its pipes, its `&&` and its programs.

use super::shell_tokens::{Token, TokenKind, scan, unquote};
use super::text;

/// The words that start a compound statement.
const COMPOUND_STARTS: [&str; 9] = [
    "if", "for", "while", "until", "case", "select", "function", "{", "[[",
];
/// The shell's own words that may stand before a command's program.
const LEADING_KEYWORDS: [&str; 10] = [
    "if", "then", "elif", "else", "while", "until", "do", "{", "!", "time",
];
/// The programs that only show, store or reshape their input, and exit 0 whatever it says.
const FILTERS: [&str; 23] = [
    "tail",
    "head",
    "tee",
    "cat",
    "less",
    "more",
    "sed",
    "awk",
    "sort",
    "uniq",
    "cut",
    "tr",
    "wc",
    "nl",
    "fold",
    "fmt",
    "column",
    "ts",
    "gzip",
    "true",
    "xcpretty",
    "xcbeautify",
    "go-junit-report",
];
/// The programs that only supply text, so that nobody depends on their exit code.
const TEXT_SOURCES: [&str; 6] = ["echo", "printf", "cat", "ls", "yes", "date"];

/// One program with its arguments, without the variables before it and without redirections.
#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand<'a> {
    /// The `NAME=VALUE` words before the program, as they were written.
    pub assignments: Vec<&'a str>,
    /// The program and its arguments, without their quotes.
    pub words: Vec<String>,
    /// The command as it was written, from its first assignment to its last redirection.
    pub text: &'a str,
    /// The operator after the command, unless the script ends there.
    pub terminator: Option<&'a str>,
}

impl SimpleCommand<'_> {
    /// Returns the program's name without its folder, which is empty if there is no program.
    pub fn program(&self) -> &str {
        let path = self.words.first().map_or("", String::as_str);
        path.rsplit('/').next().unwrap_or(path)
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn is_piped_on(&self) -> bool {
        matches!(self.terminator, Some("|" | "|&"))
    }
}

/// Returns the commands of a script in order, or `None` if a quote in it is never closed. Two
/// operators in a row, as in `(a) | b`, have a command without words between them.
pub fn simple_commands(script: &str) -> Option<Vec<SimpleCommand<'_>>> {
    Some(commands_of(script, &scan(script)?.tokens))
}

/// Groups some tokens of `script` into commands.
pub fn commands_of<'a>(script: &'a str, tokens: &[Token<'a>]) -> Vec<SimpleCommand<'a>> {
    let mut commands = Vec::new();
    for group in tokens.split_inclusive(|token| token.kind == TokenKind::Operator) {
        let command = command_of(script, group);
        // A line may be empty, or may go on after `&&` or `|`.
        if !command.text.is_empty() || command.terminator != Some("\n") {
            commands.push(command);
        }
    }
    commands
}

fn command_of<'a>(script: &'a str, tokens: &[Token<'a>]) -> SimpleCommand<'a> {
    let mut command = SimpleCommand::default();
    let mut start = None;
    let mut is_target = false;
    for token in tokens {
        let has_program = !command.words.is_empty();
        match token.kind {
            TokenKind::Operator => {
                command.terminator = Some(token.text);
                break;
            }
            TokenKind::Redirection => is_target = true,
            TokenKind::Word if is_target => is_target = false,
            TokenKind::Word if !has_program && LEADING_KEYWORDS.contains(&token.text) => continue,
            TokenKind::Word if !has_program && is_assignment(token.text) => {
                command.assignments.push(token.text);
            }
            TokenKind::Word => command.words.push(unquote(token.text)),
        }
        command.text = &script[*start.get_or_insert(token.start)..token.end()];
    }
    command
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| text::is_identifier(name.trim_end_matches('+')))
}

/// Returns the parts of a command that is nothing but two or more commands joined by `&&`. A part
/// may be a pipeline or a subshell.
pub fn and_chain(command: &str) -> Option<Vec<&str>> {
    let scanned = scan(command)?;
    if scanned.has_here_document {
        return None;
    }
    let mut tokens = scanned.tokens.as_slice();
    while let [before @ .., last] = tokens
        && last.is_operator("\n")
    {
        tokens = before;
    }

    let mut parts = Vec::new();
    let mut part: Option<std::ops::Range<usize>> = None;
    let mut open_subshells = 0_usize;
    let mut expects_command = true;
    for token in tokens {
        match (token.kind, token.text) {
            (TokenKind::Operator, "(") => open_subshells += 1,
            (TokenKind::Operator, ")") => open_subshells = open_subshells.checked_sub(1)?,
            _ if open_subshells > 0 => {}
            (TokenKind::Operator, "\n") if expects_command => continue,
            (TokenKind::Operator, "&&") => {
                parts.push(&command[part.take()?]);
                expects_command = true;
                continue;
            }
            (TokenKind::Operator, "|" | "|&") => {}
            (TokenKind::Operator, _) => return None,
            (_, word) if expects_command && COMPOUND_STARTS.contains(&word) => return None,
            _ => {}
        }
        expects_command = matches!(token.text, "|" | "|&" | "!" | "time");
        part = Some(part.map_or(token.start, |part| part.start)..token.end());
    }
    parts.push(&command[part?]);
    (parts.len() > 1 && open_subshells == 0).then_some(parts)
}

/// Returns a warning, with the fix, if a pipe makes a command for bash pass when it should fail.
pub fn pipe_that_hides_exit(command: &str) -> Option<String> {
    let filter = filter_that_hides_exit(command)?;
    Some(format!(
        "the pipe into `{filter}` in `{}` hides the exit code of the command before it, so a \
         failure counts as a pass; remove the pipe, or put `set -o pipefail;` first",
        text::subject_line(command)
    ))
}

/// Returns the program at the end of a pipe, if it exits 0 even when the command before it fails.
pub fn filter_that_hides_exit(script: &str) -> Option<String> {
    if script.contains("PIPESTATUS") {
        return None;
    }
    let commands = simple_commands(script)?;
    let mut has_pipefail = false;
    for pipeline in commands.split_inclusive(|command| !command.is_piped_on()) {
        let (last, earlier) = pipeline.split_last()?;
        if last.program() == "set" {
            has_pipefail = pipefail_option(last).unwrap_or(has_pipefail);
        }
        let can_fail = |command: &SimpleCommand| {
            !TEXT_SOURCES.contains(&command.program()) && !is_filter(command)
        };
        if !has_pipefail && is_filter(last) && earlier.iter().any(can_fail) {
            return Some(last.program().to_owned());
        }
        if pipefail_option(last) != Some(true)
            && let Some(filter) = inline_script(last).and_then(filter_that_hides_exit)
        {
            return Some(filter);
        }
    }
    None
}

/// Returns whether `set` or a shell is told to turn `pipefail` on or off, if it is told either.
pub fn pipefail_option(command: &SimpleCommand) -> Option<bool> {
    command.arguments().windows(2).find_map(|pair| {
        (pair[0].ends_with('o') && pair[1] == "pipefail").then(|| pair[0].starts_with('-'))
    })
}

/// Returns the script of a command such as `sh -c SCRIPT`.
pub fn inline_script<'a>(command: &'a SimpleCommand) -> Option<&'a str> {
    if !matches!(command.program(), "sh" | "bash" | "dash" | "zsh") {
        return None;
    }
    let takes_script = |word: &str| word.starts_with('-') && word.ends_with('c');
    let mut pairs = command.arguments().windows(2);
    let pair = pairs.find(|pair| takes_script(&pair[0]) && !pair[0].starts_with("--"))?;
    Some(&pair[1])
}

fn is_filter(command: &SimpleCommand) -> bool {
    let arguments = command.arguments();
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&&**word));
    let has_letter = |letter: char| {
        let is_short_option = |word: &&String| word.starts_with('-') && !word.starts_with("--");
        let mut options = arguments.iter().filter(is_short_option);
        options.any(|word| word.contains(letter))
    };
    // Some filters can be told to judge their input, and `grep -v` only drops lines.
    match command.program() {
        "grep" | "egrep" => has_letter('v') && !has_letter('q'),
        "awk" => !arguments.iter().any(|word| word.contains("exit")),
        "sort" => !has(&["-c", "-C", "--check"]),
        "go-junit-report" => !has(&["-set-exit-code", "--set-exit-code"]),
        program => FILTERS.contains(&program),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_into_a_filter_hides_the_exit_code() {
        for command in [
            "pytest | tail -3",
            "a | tee log && b",
            "pytest 2>&1 |\n  /usr/bin/tee log",
            "make |& grep -v warning",
            "(cd web && npm test) | cat",
            "{ a; b; } | tee log",
            "echo y | ./check | head",
            "set -o pipefail; set +o pipefail; a | tail",
            "a | tail # set -o pipefail",
            "set -o pipefail; sh -c 'a | tail'",
        ] {
            let warning = pipe_that_hides_exit(command);
            assert!(warning.is_some_and(|it| it.contains("pipe")), "{command}");
        }
    }

    #[test]
    fn other_pipes_give_no_warning() {
        for command in [
            "set -euo pipefail; pytest | tail -3",
            "bash -o pipefail -c 'pytest | tail'",
            "pytest | tee log; exit ${PIPESTATUS[0]}",
            "a || tail log",
            "./app | grep -q 5",
            "./app | sort | diff - expected",
            "./app | awk '$1 > 5 { exit 1 }'",
            "git ls-files | xargs shellcheck",
            "echo start | tee log && pytest",
            "pytest -k 'a | tail' \\| tail",
            "test \"$(./app | wc -l)\" = 3",
            "cat <<END\na | tail\nEND",
        ] {
            assert_eq!(pipe_that_hides_exit(command), None, "{command}");
        }
    }

    #[test]
    fn a_chain_is_split_at_its_own_ands() {
        let command = "A=1 a 'x && y' 2>&1 &&\n (b; c && d) | e && f $(g && h) # i && j\n";
        let parts = ["A=1 a 'x && y' 2>&1", "(b; c && d) | e", "f $(g && h)"];
        assert_eq!(and_chain(command).unwrap(), parts);
    }

    #[test]
    fn anything_else_at_the_top_level_is_no_chain() {
        for command in [
            "",
            "a",
            "(a && b)",
            "a &&",
            "&& a",
            "a && b || c",
            "a && b; c",
            "a && b &",
            "a && b\nc",
            "a && [[ b && c ]]",
            "a && if b && c; then d; fi",
            "a && b <<END\nc\nEND",
            "a && (b",
            "a && 'b",
        ] {
            assert_eq!(and_chain(command), None, "{command}");
        }
    }
}
