//! Cuts a script into words and operators, and takes out its comments, here-documents and arithmetic.

use super::{Found, MAX_DEPTH, Token, grammar};

/// Longest first.
const OPERATORS: &[&str] = &[
    ";;&", "<<<", "<<-", "&>>", "&&", "||", ";;", ";&", "|&", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "&", "|", ";",
    "<", ">", "(", ")", "\n",
];

/// How far to look for the `))` that tells arithmetic from a subshell within a subshell.
const ARITHMETIC_LOOKAHEAD_BYTES: usize = 1024;

/// What ends a script.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Text,
    Parenthesis,
}

pub(super) struct Lexer<'a> {
    pub rest: &'a str,
    /// The offset in the whole script at which `rest` ends.
    end_offset: usize,
    depth: usize,
    found: &'a mut Found,
}

/// A here-document whose body starts on the next line.
struct HereDocument {
    tag: String,
    strips_tabs: bool,
    expands: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, found: &'a mut Found) -> Self {
        Lexer { rest: text, end_offset: text.len(), depth: 0, found }
    }

    /// Reads a script, records its commands and gives its tokens.
    pub fn script(&mut self, end: End) -> Option<Vec<Token>> {
        let mut tokens: Vec<Token> = Vec::new();
        let mut documents = Vec::new();
        let (mut parentheses, mut cases) = (0_usize, 0_usize);
        loop {
            self.skip_blanks();
            if self.rest.is_empty() {
                (end == End::Text).then_some(())?;
                break;
            }
            self.found.tokens_left = self.found.tokens_left.checked_sub(1)?;
            let back = |n| tokens.iter().nth_back(n).and_then(Token::syntax);
            match self.operator() {
                // Within `case`, it ends a pattern.
                Some(")") if end == End::Parenthesis && parentheses == 0 && cases == 0 => break,
                Some("(") => {
                    let outline: &[_] = match self.arithmetic_follows() {
                        true if back(0) == Some("for") => &["(", "(", ";", ";", ")", ")"],
                        true => &["(", "(", ")", ")"],
                        false => &["("],
                    };
                    // brush would take `( (a) )` for arithmetic, and so hide `a`.
                    if back(0) == Some("(") {
                        tokens.push(Token::Operator("\n"));
                    }
                    tokens.extend(outline.iter().copied().map(Token::Operator));
                    match outline.len() {
                        1 => parentheses += 1,
                        _ => self.arithmetic()?,
                    }
                }
                Some(operator @ ("<<" | "<<-")) => {
                    self.skip_blanks();
                    let tag = self.word()?;
                    let (strips_tabs, expands) = (operator == "<<-", tag.bare);
                    documents.push(HereDocument { tag: tag.text.clone(), strips_tabs, expands });
                    tokens.extend([Token::Operator("<"), Token::Word(tag)]);
                }
                Some(operator) => {
                    match operator {
                        ")" => parentheses = parentheses.saturating_sub(1),
                        "\n" => documents.drain(..).try_for_each(|document| self.here_document(&document))?,
                        _ => {}
                    }
                    tokens.push(Token::Operator(operator));
                }
                None => {
                    let word = self.word()?;
                    if word.bare && word.text.bytes().all(|b| b.is_ascii_digit()) && self.rest.starts_with(['<', '>']) {
                        continue; // A descriptor's number, which brush would panic on if it were large.
                    }
                    let token = Token::Word(word);
                    match token.syntax() {
                        Some("in") if back(1) == Some("case") => cases += 1,
                        Some("esac") => cases = cases.saturating_sub(1),
                        _ => {}
                    }
                    tokens.push(token);
                }
            }
        }
        // brush takes exponential time over parentheses that never close.
        (parentheses == 0).then_some(())?;
        grammar::record_commands(&tokens, self.found)?;
        Some(tokens)
    }

    /// Runs `read` one level deeper. All recursion passes through here.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.depth < MAX_DEPTH).then_some(())?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// A lexer for `text`, which was taken from just before this point.
    pub fn over<'b>(&'b mut self, text: &'b str) -> Lexer<'b> {
        Lexer { rest: text, end_offset: self.offset(), depth: self.depth, found: self.found }
    }

    pub fn offset(&self) -> usize {
        self.end_offset - self.rest.len()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }

    fn operator(&mut self) -> Option<&'static str> {
        if self.rest.starts_with("<(") || self.rest.starts_with(">(") {
            return None;
        }
        OPERATORS.iter().copied().find(|operator| self.eat(operator))
    }

    /// After a `(`: whether a second follows, and the two close together.
    pub fn arithmetic_follows(&self) -> bool {
        let Some(inside) = self.rest.strip_prefix('(') else { return false };
        let mut bytes = inside.bytes().take(ARITHMETIC_LOOKAHEAD_BYTES);
        let mut open = 1;
        while open > 0 {
            match bytes.next() {
                Some(b'(') => open += 1,
                Some(b')') => open -= 1,
                Some(_) => {}
                None => return false,
            }
        }
        bytes.next() == Some(b')')
    }

    /// Passes over a body, which the end of the text also ends, and records the substitutions in it.
    fn here_document(&mut self, document: &HereDocument) -> Option<()> {
        let text = self.rest;
        let mut body_bytes = 0;
        let tag_line = text.split_inclusive('\n').find(|line| {
            let content = line.strip_suffix('\n').unwrap_or(line);
            let is_tag = document.tag == if document.strips_tabs { content.trim_start_matches('\t') } else { content };
            body_bytes += if is_tag { 0 } else { line.len() };
            is_tag
        });
        self.rest = &text[body_bytes + tag_line.map_or(0, str::len)..];
        if document.expands { self.over(&text[..body_bytes]).expanded_text() } else { Some(()) }
    }
}
