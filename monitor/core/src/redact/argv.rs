//! Command lines and scripts: programs, flag names and known subcommands stay, and every other word is a pseudonym.

use super::{Redactor, pseudonym::Domain};
use crate::{
    model::{Arg, Argv, ClaimedPath, Command, Form, Part, Script, Text},
    parse::shell::{self, ParsedScript},
    raw::RawCommand,
};

/// The arguments after these share one pseudonym.
const ARGS_KEPT: usize = 32;
const PARTS_KEPT: usize = 32;
const OUTLINE_KEPT: usize = 8;

const SHELLS: [&[u8]; 7] = [b"sh", b"bash", b"dash", b"ash", b"zsh", b"ksh", b"mksh"];
/// Built-in commands that start programs of any name.
const EVALUATORS: [&[u8]; 7] = [b".", b"source", b"eval", b"exec", b"command", b"builtin", b"trap"];

/// Words that say what a program was asked to do, and nothing about whom for. In order, to be searched.
#[rustfmt::skip]
const SUBCOMMANDS: &[&str] = &[
    "add", "apply", "audit", "bench", "branch", "build", "check", "checkout", "cherry-pick", "ci", "clean", "clippy",
    "clone", "commit", "compose", "config", "cp", "create", "delete", "deploy", "describe", "destroy", "diff", "down",
    "download", "exec", "fetch", "fmt", "gc", "get", "grep", "init", "install", "lint", "list", "log", "login", "logs",
    "ls", "maintenance", "merge", "mv", "pip", "pipefail", "plan", "publish", "pull", "push", "pytest", "rebase", "remote",
    "remove", "reset", "restart", "restore", "rev-parse", "revert", "rm", "run", "show", "start", "stash", "status",
    "stop", "switch", "sync", "tag", "test", "uninstall", "up", "update", "upgrade", "venv", "version",
];

impl Redactor {
    pub(super) fn argv(&self, called: &[u8], args: &[impl AsRef<[u8]>]) -> Argv {
        let name = file_name(called);
        let is_shell = SHELLS.contains(&name);
        let (kept, rest) = args.split_at(args.len().min(ARGS_KEPT));
        let mut script_is_due = false;
        let mut redacted = Vec::with_capacity(kept.len());
        for arg in kept.iter().map(AsRef::as_ref) {
            let is_flag = arg.starts_with(b"-");
            redacted.push(match str::from_utf8(arg) {
                Ok(script) if script_is_due && !is_flag => Arg::Script(self.given_script(script)),
                _ => self.arg(arg),
            });
            script_is_due = is_shell && is_flag && (script_is_due || !arg.starts_with(b"--") && arg.contains(&b'c'));
        }
        if !rest.is_empty() {
            redacted.push(Arg::Value(self.pseudonyms.of(Domain::Words, rest.iter().map(AsRef::as_ref))));
        }
        Argv { name: self.short_name(name), args: redacted }
    }

    /// A command given as a list, its program first.
    pub(super) fn words(&self, words: &[impl AsRef<[u8]>]) -> Argv {
        match words {
            [program, args @ ..] => self.argv(program.as_ref(), args),
            [] => Argv { name: Text::default(), args: Vec::new() },
        }
    }

    /// `claimed` gives the file that a redirection names.
    pub(super) fn command(&self, raw: &RawCommand, claimed: &dyn Fn(&str) -> Option<ClaimedPath>) -> Command {
        let (text, parsed) = match raw {
            RawCommand::Script(script) => (script.as_str(), shell::parse(script)),
            RawCommand::Argv(words) => {
                let (commands, literal) = (vec![words.clone()], vec![true]);
                ("", Some(ParsedScript { commands, literal, outputs: Vec::new(), plain: true }))
            }
        };
        let script = self.script(text, parsed.as_ref());
        let Some(ParsedScript { commands, literal, outputs, .. }) = parsed else {
            return Command { script, parts: Vec::new(), outputs: Vec::new(), is_open_ended: true };
        };
        let runs_more = |words: &Vec<String>| program_of(words).is_none_or(|name| EVALUATORS.contains(&name));
        let parts = commands.iter().zip(literal).filter(|(words, _)| program_of(words).is_some()).take(PARTS_KEPT);
        let output = |output: &Option<String>| match output {
            Some(path) => claimed(path).map(Some),
            None => Some(None),
        };
        Command {
            script,
            parts: parts.map(|(words, is_literal)| Part { argv: self.words(words), is_literal }).collect(),
            outputs: outputs.iter().take(PARTS_KEPT).filter_map(output).collect(),
            is_open_ended: commands.len().max(outputs.len()) > PARTS_KEPT || commands.iter().any(runs_more),
        }
    }

    /// What a shell was given with `-c`.
    fn given_script(&self, text: &str) -> Script {
        let of = |text: &str| self.script(text, shell::parse(text).as_ref());
        let Some(known) = self.scripts.recognise(text) else { return of(text) };
        // A stack's own script is long, and says nothing about the call.
        let Script { digest, .. } = self.script(text, None);
        let (command, outline) =
            known.command.map(|command| of(&command)).map(|inner| (inner.digest, inner.outline)).unzip();
        let form = Form { name: Text::composed(known.name), command };
        Script { digest, outline: outline.unwrap_or_default(), form: Some(form) }
    }

    /// A plain command's digest is that of its words, however they were quoted. Any other script must match to the letter.
    fn script(&self, text: &str, parsed: Option<&ParsedScript>) -> Script {
        let commands = parsed.map_or(&[][..], |parsed| &parsed.commands);
        let digest = match commands {
            [words] if parsed.is_some_and(|parsed| parsed.plain) => {
                self.pseudonyms.of(Domain::Words, words.iter().map(String::as_bytes))
            }
            _ => self.pseudonyms.of(Domain::Script, [text.trim_ascii().as_bytes()]),
        };
        let programs = commands.iter().filter_map(|words| program_of(words));
        Script {
            digest,
            outline: programs.take(OUTLINE_KEPT).map(|program| self.short_name(program)).collect(),
            form: None,
        }
    }

    fn arg(&self, arg: &[u8]) -> Arg {
        let hidden = |value| self.pseudonyms.of_argument(value);
        let kept = |word| {
            let word = str::from_utf8(word).ok()?;
            let is_harmless = is_flag_name(word) && self.secrets.in_name(word).is_empty();
            (is_harmless || SUBCOMMANDS.binary_search(&word).is_ok()).then(|| Text::composed(word))
        };
        let setting = || {
            let (flag, value) = arg.split_at(arg.iter().position(|&byte| byte == b'=').filter(|_| arg[0] == b'-')?);
            Some(Arg::Setting(kept(flag)?, hidden(&value[1..])))
        };
        kept(arg).map(Arg::Word).or_else(setting).unwrap_or_else(|| Arg::Value(hidden(arg)))
    }
}

/// `-rf` and `--dry-run` are flags' names. `-phunter2` is a flag with its value.
fn is_flag_name(word: &str) -> bool {
    match word.as_bytes() {
        [b'-', b'-', name @ ..] => name.len() <= 40 && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'-')),
        [b'-', b'p', _, ..] => false,
        [b'-', letters @ ..] => letters.len() <= 3 && letters.iter().all(u8::is_ascii_alphabetic),
        _ => false,
    }
}

/// The name of the program that a command starts, unless its first word looks like anything else.
fn program_of(words: &[String]) -> Option<&[u8]> {
    let name = file_name(words.first()?.as_bytes());
    let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._+-[:".contains(byte));
    (is_plain && (1..=64).contains(&name.len())).then_some(name)
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

#[test]
fn subcommands_are_in_order() {
    assert!(SUBCOMMANDS.is_sorted());
}
