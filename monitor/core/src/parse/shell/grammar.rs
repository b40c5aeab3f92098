//! Finds the simple commands among a script's tokens, with brush-parser's grammar.

use std::sync::Arc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};
use brush_parser::{ParserOptions, SourcePosition, SourceSpan};

use super::{Command, Found, Token};

/// The tokens at which brush recurses. Only a parser can tell how deep they nest, so their number is limited instead.
const OPENERS: &[&str] = &["(", "{", "!", "if", "for", "while", "until", "case", "coproc"];
const MAX_OPENERS: usize = 64;

/// No reserved word or test operator is longer than `function`.
const MAX_SYNTAX_BYTES: usize = 8;

/// Adds the simple commands in `tokens` to `found`. `None` if they are not a script, or would cost too much to parse.
pub(super) fn record_commands(tokens: &[Token], found: &mut Found) -> Option<()> {
    let openers = tokens.iter().filter_map(Token::syntax).filter(|text| OPENERS.contains(text));
    (openers.count() <= MAX_OPENERS).then_some(())?;

    // brush may read the last arm of a `case` twice, so each `case` can double the work on all that follows it.
    let mut readings = 1_usize;
    for token in tokens {
        readings *= if token.syntax() == Some("case") { 2 } else { 1 };
        found.tokens_left = found.tokens_left.checked_sub(readings - 1)?;
    }

    // brush would take `< (a)` for a process substitution, and read it twice. The shell refuses it.
    if tokens
        .array_windows()
        .any(|pair| matches!(pair, [Token::Operator(o), Token::Operator("(")] if o.contains(['<', '>'])))
    {
        return None;
    }

    let shape: Vec<_> = tokens.iter().enumerate().map(|(index, token)| stand_in(index, token)).collect();
    let program = brush_parser::parse_tokens(&shape, &ParserOptions::default()).ok()?;
    found.outputs.extend(tokens.array_windows().filter_map(output));
    let mut walk = Walk { tokens, commands: &mut found.commands };
    program.complete_commands.iter().for_each(|list| walk.list(list));
    Some(())
}

/// The file that a redirection writes. `>&2` names a descriptor instead.
fn output(pair: &[Token; 2]) -> Option<Option<String>> {
    let [Token::Operator(operator), Token::Word(word)] = pair else { return None };
    let is_descriptor = *operator == ">&" && word.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    (operator.contains('>') && !is_descriptor).then(|| word.literal.then(|| word.text.clone()))
}

/// A token of the same part of speech, whose position is the real one's index.
fn stand_in(index: usize, token: &Token) -> brush_parser::Token {
    let position = Arc::new(SourcePosition { index, line: 1, column: 1 });
    let span = SourceSpan { start: Arc::clone(&position), end: position };
    let text = match token {
        Token::Operator(operator) => return brush_parser::Token::Operator((*operator).to_owned(), span),
        Token::Word(word) if word.assigns => "x=",
        Token::Word(word) if word.bare && word.text.len() <= MAX_SYNTAX_BYTES => &word.text,
        Token::Word(_) => "x",
    };
    brush_parser::Token::Word(text.to_owned(), span)
}

struct Walk<'a> {
    tokens: &'a [Token],
    commands: &'a mut Vec<Command>,
}

impl Walk<'_> {
    fn list(&mut self, list: &ast::CompoundList) {
        for (_, pipeline) in list.0.iter().flat_map(|item| &item.0) {
            pipeline.seq.iter().for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &ast::Command) {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, _) => self.compound(compound),
            ast::Command::Function(function) => self.compound(&function.body.0),
            ast::Command::ExtendedTest(..) => {}
        }
    }

    fn compound(&mut self, compound: &Compound) {
        match compound {
            Compound::Arithmetic(_) => {}
            Compound::ArithmeticForClause(clause) => self.list(&clause.body.list),
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::CaseClause(clause) => clause.cases.iter().flat_map(|arm| &arm.cmd).for_each(|arm| self.list(arm)),
            Compound::Coprocess(coprocess) => self.command(&coprocess.body),
            Compound::ForClause(clause) => self.list(&clause.body.list),
            Compound::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|arm| arm.condition.iter().chain([&arm.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).for_each(|list| self.list(list));
            }
            Compound::Subshell(subshell) => self.list(&subshell.list),
            Compound::UntilClause(clause) | Compound::WhileClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) {
        let arguments = simple.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(word),
            Item::IoRedirect(_) | Item::ProcessSubstitution(..) => None,
        });
        let real = |word: &ast::Word| match self.tokens.get(word.loc.as_ref()?.start.index)? {
            Token::Word(word) => Some(word),
            Token::Operator(_) => None,
        };
        let words: Vec<_> = simple.word_or_name.iter().chain(arguments).filter_map(real).collect();
        if let Some(offset) = words.first().map(|name| name.offset) {
            let literal = words.iter().all(|word| word.literal);
            self.commands.push(Command {
                offset,
                words: words.iter().map(|word| word.text.clone()).collect(),
                literal,
            });
        }
    }
}
