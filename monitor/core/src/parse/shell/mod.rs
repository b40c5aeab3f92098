//! The commands in a shell script.
//!
//! The grammar is brush-parser's. Its tokenizer and word parser are not used: on hostile input they panic, loop for
//! ever or take exponential time, and the word parser keeps what it was given in a cache. So [`lexer`] and [`word`]
//! read the text in one pass, and [`grammar`] shows brush only the script's shape, within limits.

mod grammar;
mod lexer;
#[cfg(test)]
mod tests;
mod word;

/// The kernel's limit on one argument, and so on the script of any `sh -c`.
const MAX_BYTES: usize = 128 * 1024;
/// How deep quotes, expansions and substitutions may nest.
const MAX_DEPTH: usize = 24;
/// How many words and operators a script may have, substitutions included.
const MAX_TOKENS: usize = 8192;

/// What a script would run.
#[cfg_attr(test, derive(Debug, PartialEq))]
pub struct ParsedScript {
    /// The words of every simple command, in the order in which their names appear, wherever they are nested.
    ///
    /// Quotes are removed, and an expansion or a glob is left as its source text. Assignments and redirections are
    /// left out.
    pub commands: Vec<Vec<String>>,
    /// For each command, whether the shell passes all its words on as they are.
    pub literal: Vec<bool>,
    /// The files that output is redirected to. `None` is one whose name is expanded.
    pub outputs: Vec<Option<String>>,
    /// Whether the script is one simple command of literal words, so that running those words is the same thing.
    pub plain: bool,
}

/// Parses a POSIX or bash script. `None` if it is malformed or past the limits.
pub fn parse(script: &str) -> Option<ParsedScript> {
    if script.len() > MAX_BYTES {
        return None;
    }
    let mut found = Found { commands: Vec::new(), outputs: Vec::new(), tokens_left: MAX_TOKENS };
    let tokens = lexer::Lexer::new(script, &mut found).script(lexer::End::Text)?;

    found.commands.sort_by_key(|command| command.offset);
    let literal = found.commands.iter().map(|command| command.literal).collect();
    let commands: Vec<_> = found.commands.into_iter().map(|command| command.words).collect();
    let others = || tokens.iter().filter(|token| !matches!(token, Token::Operator(";" | "\n")));
    let plain = matches!(&commands[..], [only] if only.len() == others().count())
        && others().all(|token| matches!(token, Token::Word(word) if word.literal));
    Some(ParsedScript { commands, literal, outputs: found.outputs, plain })
}

/// What a script and all its substitutions share.
struct Found {
    commands: Vec<Command>,
    outputs: Vec<Option<String>>,
    tokens_left: usize,
}

struct Command {
    offset: usize,
    words: Vec<String>,
    literal: bool,
}

enum Token {
    Operator(&'static str),
    Word(word::Word),
}

impl Token {
    /// Its text, if the grammar could take it for an operator or a reserved word.
    fn syntax(&self) -> Option<&str> {
        match self {
            Token::Operator(operator) => Some(operator),
            Token::Word(word) => word.bare.then_some(&word.text),
        }
    }
}
