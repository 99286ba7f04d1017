//! Finds syntax that bash has and a plain `sh`, such as dash, lacks.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::shell_syntax::{SimpleCommand, commands_of, pipefail_option};
use crate::util::shell_tokens::{Token, TokenKind, scan};

/// The commands that only bash has, each with what to write for `sh`.
const BASH_COMMANDS: [(&str, &str); 10] = [
    ("[[", "use `[ ... ]` or `case`"),
    ("source", "write `. ./FILE`"),
    ("function", "write `NAME() { ...; }`"),
    ("declare", "write `NAME=VALUE`"),
    ("typeset", "write `NAME=VALUE`"),
    ("let", "write `NAME=$((...))`"),
    ("pushd", "write `(cd FOLDER && ...)`"),
    ("shopt", "leave it out"),
    ("mapfile", "use `while read -r line`"),
    ("readarray", "use `while read -r line`"),
];
const ARRAY_FIX: &str = "keep the list in `set -- ...` and `\"$@\"`";

/// Matches `${a[0]}`, `${a/b/c}`, `${a^^}`, `${a,,}`, `${a:1}` and `${!a}`.
static BASH_EXPANSION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^\$\{(![A-Za-z_]|#?[A-Za-z0-9_]+([\[/^,]|:[0-9 $]))";
    Regex::new(pattern).expect("the pattern is valid")
});
/// Matches a word without quotes or variables that holds `{a,b}` or `{1..3}`.
static BRACE_EXPANSION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^[^'"`$\\@^]*\{[^'"`$\\{}]*(,|\.\.)[^'"`$\\{}]*\}"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A piece of a script that needs bash.
#[derive(Debug, PartialEq)]
pub(super) struct BashSyntax<'a> {
    /// The text as it is in the script.
    pub text: &'a str,
    /// Says how to do the same in `sh`.
    pub fix: &'static str,
}

/// Returns the bash syntax in a script, once for each fix.
pub(super) fn find(script: &str) -> Vec<BashSyntax<'_>> {
    let Some(scanned) = scan(script) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for tokens in std::iter::once(&scanned.tokens).chain(&scanned.substitutions) {
        found.extend(tokens.iter().filter_map(in_token));
        let pairs = tokens.array_windows();
        found.extend(pairs.filter_map(|[first, second]| in_pair(script, first, second)));
        found.extend(commands_of(script, tokens).iter().filter_map(in_command));
    }
    found.extend(scanned.expansions.into_iter().filter_map(in_expansion));

    let mut distinct: Vec<BashSyntax> = Vec::new();
    for syntax in found {
        if distinct.iter().all(|earlier| earlier.fix != syntax.fix) {
            distinct.push(syntax);
        }
    }
    distinct
}

fn in_token<'a>(token: &Token<'a>) -> Option<BashSyntax<'a>> {
    let (text, fix) = match token.text {
        "&>" => ("&>", "write `> FILE 2>&1`"),
        "&>>" => ("&>>", "write `>> FILE 2>&1`"),
        "|&" => ("|&", "write `2>&1 |`"),
        "<<<" => ("<<<", "write `printf '%s\\n' TEXT | COMMAND`"),
        word if word.starts_with("<(") || word.starts_with(">(") => {
            (&word[..2], "use a pipe or a temporary file")
        }
        word if BRACE_EXPANSION.is_match(word) => (word, "write each word in full"),
        _ => return None,
    };
    Some(BashSyntax { text, fix })
}

/// Looks at two tokens in a row, for `NAME=(` and `((`.
fn in_pair<'a>(script: &'a str, first: &Token, second: &Token) -> Option<BashSyntax<'a>> {
    if !second.is_operator("(") || first.end() != second.start {
        return None;
    }
    // Two subshells may also start with `((`, but then they seldom end together.
    let line = script[second.end()..].lines().next().unwrap_or_default();
    let is_arithmetic = line
        .find(')')
        .is_some_and(|end| line[end..].starts_with("))"));
    let fix = if first.kind == TokenKind::Word && first.text.ends_with('=') {
        ARRAY_FIX
    } else if first.is_operator("(") && is_arithmetic {
        "use `$((...))`, and `[ ... ]` to compare"
    } else {
        return None;
    };
    let text = &script[first.start..second.end()];
    Some(BashSyntax { text, fix })
}

fn in_command<'a>(command: &SimpleCommand<'a>) -> Option<BashSyntax<'a>> {
    let appends = |word: &&str| word.split('=').next().is_some_and(|it| it.ends_with('+'));
    if command.assignments.iter().any(appends) {
        let fix = "write `NAME=\"${NAME}more\"`";
        return Some(BashSyntax { text: "+=", fix });
    }
    // A word with no arguments may be a pattern of `case`.
    let [program, _, ..] = command.words.as_slice() else {
        return None;
    };
    let (text, fix) = match program.as_str() {
        "set" if pipefail_option(command).is_some() => {
            ("pipefail", "write the output to a file and use no pipe")
        }
        "[" | "test" if command.words.iter().any(|word| word == "==") => ("==", "write `=`"),
        name => *BASH_COMMANDS.iter().find(|(known, _)| *known == name)?,
    };
    Some(BashSyntax { text, fix })
}

fn in_expansion(text: &str) -> Option<BashSyntax<'_>> {
    if text.starts_with("$'") {
        let fix = "use `printf`";
        return Some(BashSyntax { text: "$'", fix });
    }
    let start = BASH_EXPANSION.find(text)?.as_str();
    let fix = if start.ends_with('[') {
        ARRAY_FIX
    } else {
        "use `sed`, `cut` or `tr`"
    };
    Some(BashSyntax { text, fix })
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn each_kind_of_bash_syntax_is_found() {
        for (script, expected) in [
            ("tests &> log", "&>"),
            ("a |& b", "|&"),
            ("if [[ -f a ]]; then b; fi", "[["),
            ("cd a && source env.sh", "source"),
            ("grep a <<< \"$b\"", "<<<"),
            ("diff <(a) b", "<("),
            ("files=(a b)", "files=("),
            ("a+=b", "+="),
            ("echo \"${a[@]}\"", "${a[@]}"),
            ("echo ${a//b/c}", "${a//b/c}"),
            ("echo ${a:0:7}", "${a:0:7}"),
            ("set -euo pipefail\na", "pipefail"),
            ("function a { b; }", "function"),
            ("((n > 1))", "(("),
            ("[ a == b ]", "=="),
            ("rm a.{o,c}", "a.{o,c}"),
            ("IFS=$'\\n'", "$'"),
            ("echo \"$(a &> b)\"", "&>"),
        ] {
            let texts: Vec<&str> = find(script).iter().map(|found| found.text).collect();
            assert_eq!(texts, [expected], "{script}");
        }
    }

    #[test]
    fn plain_sh_and_quoted_text_are_left_alone() {
        for script in [
            "bash -o pipefail -c 'source a; [[ -f b ]] &> c'",
            "echo \"a &> b <(c) {d,e}\" source function # [[ a ]]",
            "a > log 2>&1 & wait",
            "echo ${a:-1} ${a%/*} ${#a} ${a:+b} $((1 << 2)) \"a$'\"",
            "grep '[[:space:]]' a; ls [[:alpha:]]*",
            "case $a in b) c;; source) d;; esac",
            "((a) | b); c() { d; }; find . -exec e {} +",
            "cat <<END\nsource a &> b\nEND",
        ] {
            assert_eq!(find(script), [], "{script}");
        }
    }
}
