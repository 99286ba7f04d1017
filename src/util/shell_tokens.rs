//! Splits a shell command into words and operators, as bash would, without running anything.

/// Substitutions that are nested deeper than this end the scan, so that no input fills the stack.
const MAX_NESTING: usize = 40;
/// A longer operator stands before each shorter one that it starts with.
const CONTROL_OPERATORS: [&str; 10] = ["&&", "||", ";;", "|&", "|", "&", ";", "(", ")", "\n"];
const REDIRECTIONS: [&str; 12] = [
    "&>>", "&>", "<<<", "<<-", "<<", ">>", ">&", "<&", "<>", ">|", "<", ">",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TokenKind {
    Word,
    /// What stands between commands, such as `&&`, `|`, `(` or a newline.
    Operator,
    /// A redirection, with the number before it. The next word is its target.
    Redirection,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// The text as it was written, with its quotes.
    pub text: &'a str,
    /// The offset of the first byte in the script.
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_operator(&self, operator: &str) -> bool {
        self.kind == TokenKind::Operator && self.text == operator
    }
}

/// A script, split into tokens. Comments and the bodies of here-documents are left out.
#[derive(Debug, Default)]
pub struct ScannedScript<'a> {
    /// The script's own tokens. A substitution is part of the word that holds it.
    pub tokens: Vec<Token<'a>>,
    /// The tokens of each `$(...)` and `<(...)`, at any depth.
    pub substitutions: Vec<Vec<Token<'a>>>,
    /// The text of each `${...}` and `$'...'` that the shell expands.
    pub expansions: Vec<&'a str>,
    pub has_here_document: bool,
}

/// Scans a script. Returns `None` if a quote or a substitution is never closed.
pub fn scan(script: &str) -> Option<ScannedScript<'_>> {
    let mut scanner = Scanner {
        script,
        position: 0,
        nesting: 0,
        open_here_documents: Vec::new(),
        found: ScannedScript::default(),
    };
    scanner.found.tokens = scanner.read_tokens(ListEnd::EndOfScript)?;
    Some(scanner.found)
}

/// Returns a word without its quotes and escapes. Nothing in it is expanded.
pub fn unquote(word: &str) -> String {
    match shlex::split(word).as_deref() {
        Some([only]) => only.clone(),
        _ => word.to_owned(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ListEnd {
    EndOfScript,
    ClosingParenthesis,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    DoubleQuoted,
}

struct Scanner<'a> {
    script: &'a str,
    position: usize,
    nesting: usize,
    /// The delimiters of the here-documents whose bodies start on the next line.
    open_here_documents: Vec<String>,
    found: ScannedScript<'a>,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.script[self.position..]
    }

    /// Moves past `prefix` if the rest starts with it.
    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        if is_there {
            self.position += prefix.len();
        }
        is_there
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.position += next.len_utf8();
        Some(next)
    }

    fn read_tokens(&mut self, end: ListEnd) -> Option<Vec<Token<'a>>> {
        let mut tokens: Vec<Token> = Vec::new();
        let mut open_parentheses = 0_usize;
        loop {
            self.skip_blanks_and_comment();
            if self.rest().is_empty() {
                return (end == ListEnd::EndOfScript).then_some(tokens);
            }
            let token = self.read_token()?;
            if token.is_operator("(") {
                open_parentheses += 1;
            } else if token.is_operator(")") {
                if open_parentheses == 0 && end == ListEnd::ClosingParenthesis {
                    return Some(tokens);
                }
                open_parentheses = open_parentheses.saturating_sub(1);
            } else if token.is_operator("\n") {
                self.skip_here_documents();
            } else if tokens.last().is_some_and(starts_here_document) {
                self.found.has_here_document = true;
                self.open_here_documents.push(unquote(token.text));
            }
            tokens.push(token);
        }
    }

    fn skip_blanks_and_comment(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest().starts_with('#') {
            self.position += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.open_here_documents) {
            for line in self.rest().split_inclusive('\n') {
                self.position += line.len();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn read_token(&mut self) -> Option<Token<'a>> {
        let start = self.position;
        let kind = if self.eat_redirection() {
            TokenKind::Redirection
        } else if CONTROL_OPERATORS.iter().any(|operator| self.eat(operator)) {
            TokenKind::Operator
        } else {
            self.read_word()?;
            TokenKind::Word
        };
        let text = &self.script[start..self.position];
        Some(Token { kind, text, start })
    }

    fn eat_redirection(&mut self) -> bool {
        let after_number = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let number_length = self.rest().len() - after_number.len();
        let is_substitution = after_number.starts_with("<(") || after_number.starts_with(">(");
        let is_word_before_ampersand = number_length > 0 && after_number.starts_with('&');
        if is_substitution || is_word_before_ampersand {
            return false;
        }
        let found = REDIRECTIONS.iter().find(|it| after_number.starts_with(*it));
        if let Some(redirection) = found {
            self.position += number_length + redirection.len();
        }
        found.is_some()
    }

    fn read_word(&mut self) -> Option<()> {
        const WORD_ENDS: [char; 10] = [' ', '\t', '\n', '|', '&', ';', '(', ')', '<', '>'];
        loop {
            if self.eat("<(") || self.eat(">(") {
                self.read_nested(Self::read_substitution)?;
            } else if self.rest().is_empty() || self.rest().starts_with(WORD_ENDS) {
                return Some(());
            } else {
                self.read_piece(Quoting::Bare)?;
            }
        }
    }

    /// Reads one character of a word, or the whole quotation or expansion that starts there.
    fn read_piece(&mut self, quoting: Quoting) -> Option<()> {
        let start = self.position;
        let is_bare = quoting == Quoting::Bare;
        if self.eat("\\") {
            self.next_char();
        } else if self.eat("$((") {
            self.skip_arithmetic()?;
        } else if self.eat("$(") {
            self.read_nested(Self::read_substitution)?;
        } else if self.eat("${") {
            self.read_nested(|scanner| scanner.read_pieces_until("}", quoting))?;
            let expansion = &self.script[start..self.position];
            self.found.expansions.push(expansion);
        } else if self.eat("`") {
            self.skip_escaped_text('`')?;
        } else if self.eat("\"") {
            self.read_nested(|scanner| scanner.read_pieces_until("\"", Quoting::DoubleQuoted))?;
        } else if is_bare && self.eat("$'") {
            self.skip_escaped_text('\'')?;
            let expansion = &self.script[start..self.position];
            self.found.expansions.push(expansion);
        } else if is_bare && self.eat("'") {
            self.position += self.rest().find('\'')? + 1;
        } else {
            self.next_char()?;
        }
        Some(())
    }

    fn read_nested(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        if self.nesting == MAX_NESTING {
            return None;
        }
        self.nesting += 1;
        read(self)?;
        self.nesting -= 1;
        Some(())
    }

    fn read_substitution(&mut self) -> Option<()> {
        let tokens = self.read_tokens(ListEnd::ClosingParenthesis)?;
        self.found.substitutions.push(tokens);
        Some(())
    }

    fn read_pieces_until(&mut self, closer: &str, quoting: Quoting) -> Option<()> {
        while !self.eat(closer) {
            self.read_piece(quoting)?;
        }
        Some(())
    }

    /// Moves past the next `closer` that has no backslash before it.
    fn skip_escaped_text(&mut self, closer: char) -> Option<()> {
        loop {
            let next = self.next_char()?;
            if next == closer {
                return Some(());
            }
            if next == '\\' {
                self.next_char();
            }
        }
    }

    /// Moves past the `))` that closes `$((`. Between them, `<<` and `|` are arithmetic.
    fn skip_arithmetic(&mut self) -> Option<()> {
        let mut open_parentheses = 2_usize;
        while open_parentheses > 0 {
            match self.next_char()? {
                '(' => open_parentheses += 1,
                ')' => open_parentheses -= 1,
                _ => {}
            }
        }
        Some(())
    }
}

fn starts_here_document(token: &Token) -> bool {
    let operator = token.text.trim_start_matches(|c: char| c.is_ascii_digit());
    token.kind == TokenKind::Redirection && matches!(operator, "<<" | "<<-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(script: &str) -> Vec<&str> {
        let tokens = scan(script).unwrap().tokens;
        tokens.iter().map(|token| token.text).collect()
    }

    #[test]
    fn quotations_and_substitutions_are_part_of_their_word() {
        for word in [
            r#"é'a|b'"c;\"d"\&"#,
            r#""$(a ")" | b)""#,
            "$((1 << (2 | 3)))",
            "`a | b`",
            "${a:-b;c}",
            r"$'a\'|'",
            "<(a | b)",
            "a#b",
        ] {
            assert_eq!(texts(&format!("x {word}|y")), ["x", word, "|", "y"]);
        }
    }

    #[test]
    fn comments_and_here_documents_are_left_out() {
        let script = "a 2>&1 <<-'END' # it's | b\nit's | c\n\tEND\nd";
        assert_eq!(texts(script), ["a", "2>&", "1", "<<-", "'END'", "\n", "d"]);
    }

    #[test]
    fn what_is_never_closed_gives_no_tokens() {
        for script in ["a 'b", "a \"b", "a $(b", "a ${b", &"$(".repeat(100_000)] {
            assert!(scan(script).is_none());
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_makes_the_scan_panic(script in "[a1é '\"`$(){}<>|&;#\\\\\n-]{0,30}") {
            scan(&script);
        }
    }
}
