//! One word of a script: its quotes, its expansions, and the scripts that it substitutes.

use super::lexer::{End, Lexer};

pub(super) struct Word {
    /// Without its quotes, and with expansions as they were written.
    pub text: String,
    pub offset: usize,
    /// Whether it has no quote, escape or `$` expansion, so that it can be a reserved word.
    pub bare: bool,
    /// Whether the shell passes `text` on as it is.
    pub literal: bool,
    /// Whether it has the form `NAME=…`.
    pub assigns: bool,
}

impl Lexer<'_> {
    pub(super) fn word(&mut self) -> Option<Word> {
        let (offset, source) = (self.offset(), self.rest);
        let mut word = Word { text: String::new(), offset, bare: true, literal: true, assigns: false };
        let mut in_brackets = false;
        loop {
            let start = self.rest;
            if self.eat("\\\n") {
                continue;
            } else if self.eat("<(") || self.eat(">(") {
                self.nested(|lexer| lexer.script(End::Parenthesis))?;
                self.keep_expansion(start, &mut word);
                continue;
            } else if start.starts_with([' ', '\t', '\n', '&', '|', ';', '<', '>', '(', ')']) {
                break;
            }
            let Some(c) = self.next_char() else { break };
            word.bare &= !matches!(c, '\\' | '\'' | '"');
            match c {
                '\\' => word.text.push(self.next_char().unwrap_or('\\')),
                '\'' => word.text.push_str(self.single_quoted()?),
                '"' => self.double_quoted(&mut word)?,
                '$' if self.eat("'") => {
                    self.escaped_until('\'')?;
                    self.keep_expansion(start, &mut word);
                }
                '$' | '`' => {
                    self.expansion(c, false)?;
                    self.keep_expansion(start, &mut word);
                }
                _ => {
                    in_brackets |= c == '[';
                    word.literal &= !match c {
                        '*' | '?' => true,
                        ']' => in_brackets,
                        '{' => !self.rest.starts_with('}'),
                        '}' => !word.text.ends_with('{'),
                        '~' => word.text.is_empty() || word.text.ends_with(['=', ':']),
                        _ => false,
                    };
                    word.text.push(c);
                }
            }
        }
        let source = &source[..source.len() - self.rest.len()];
        word.assigns = is_assignment(source);
        (!source.is_empty()).then_some(word)
    }

    /// Reads all that is left as the body of a here-document.
    pub(super) fn expanded_text(&mut self) -> Option<()> {
        while let Some(c) = self.next_char() {
            match c {
                '\\' => _ = self.next_char(),
                '$' | '`' => self.expansion(c, true)?,
                _ => {}
            }
        }
        Some(())
    }

    /// Reads `(…))`, which is arithmetic but for its first parenthesis.
    pub(super) fn arithmetic(&mut self) -> Option<()> {
        self.eat("(");
        self.enclosed(')', true)?;
        self.eat(")").then_some(())
    }

    fn keep_expansion(&self, start: &str, word: &mut Word) {
        word.text.push_str(&start[..start.len() - self.rest.len()]);
        (word.bare, word.literal) = (false, false);
    }

    fn single_quoted(&mut self) -> Option<&str> {
        let (inside, rest) = self.rest.split_once('\'')?;
        self.rest = rest;
        Some(inside)
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            let start = self.rest;
            match self.next_char()? {
                '"' => return Some(()),
                '\\' if self.eat("\n") => {}
                '\\' if self.rest.starts_with(['$', '`', '"', '\\']) => word.text.push(self.next_char()?),
                '$' if self.rest.starts_with(['"', ' ']) => word.text.push('$'),
                c @ ('$' | '`') => {
                    self.expansion(c, true)?;
                    self.keep_expansion(start, word);
                }
                c => word.text.push(c),
            }
        }
    }

    /// Reads what follows a `$` or a backquote. A variable's name is left to be read as text.
    fn expansion(&mut self, sign: char, quoted: bool) -> Option<()> {
        while self.eat("\\\n") {}
        self.nested(|lexer| {
            if sign == '`' {
                let script = lexer.escaped_until('`')?;
                lexer.over(&script).script(End::Text)?;
            } else if lexer.eat("(") {
                match lexer.arithmetic_follows() {
                    true => lexer.arithmetic()?,
                    false => _ = lexer.script(End::Parenthesis)?,
                }
            } else if lexer.eat("{") {
                lexer.enclosed('}', quoted)?;
            } else {
                lexer.eat("$");
            }
            Some(())
        })
    }

    /// Passes over the inside of `${…}`, of arithmetic or of quotes in those, and records the substitutions there.
    fn enclosed(&mut self, close: char, quoted: bool) -> Option<()> {
        loop {
            match self.next_char()? {
                c if c == close => return Some(()),
                '\\' => _ = self.next_char()?,
                '\'' if !quoted => _ = self.single_quoted()?,
                '"' => self.nested(|lexer| lexer.enclosed('"', true))?,
                '(' if close == ')' => self.nested(|lexer| lexer.enclosed(')', quoted))?,
                '<' | '>' if !quoted && self.eat("(") => _ = self.nested(|lexer| lexer.script(End::Parenthesis))?,
                c @ ('$' | '`') => self.expansion(c, quoted)?,
                _ => {}
            }
        }
    }

    /// The text before an unescaped `close`, unescaped as between backquotes.
    fn escaped_until(&mut self, close: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next_char()? {
                c if c == close => return Some(text),
                '\\' if self.rest.starts_with([close, '$', '\\']) => text.push(self.next_char()?),
                c => text.push(c),
            }
        }
    }
}

/// Whether a word starts with `NAME=`, `NAME+=` or `NAME[index]=`.
fn is_assignment(source: &str) -> bool {
    let rest = source.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let rest = rest.strip_prefix('[').and_then(|index| index.split_once(']')).map_or(rest, |(_, rest)| rest);
    source.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && (rest.starts_with('=') || rest.starts_with("+="))
}
