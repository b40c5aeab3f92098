//! A housekeeping rule: one thing that a program does for itself, which no span mentions.

use serde::Deserialize;

use super::{Selection, globs::Globs};
use crate::model::{Arg, Effect, EffectKind, Folder, Marks, Target};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub name: String,
    pub(super) kinds: Vec<EffectKind>,
    /// The source of a rename or a hard link has to match too.
    targets: Globs,
    /// What is left out of `targets`.
    #[serde(default)]
    except: Globs,
    /// An exec's arguments: words, `*` for any one, and last `...` for any more or `-...` for any more flags.
    args: Option<Vec<String>>,
    /// The known script that a shell was given, as `profile/script`.
    pub(super) script: Option<String>,
    /// Only folders, or only files. Either, if left out, and for an `attr`, which does not say.
    folders: Option<bool>,
    /// Whether a path may be one whose top was not seen, as in a mount namespace of the workload's own.
    #[serde(default)]
    cut: bool,
    /// Only if the file is deleted right after.
    #[serde(default)]
    pub transient: bool,
    /// Only before the agent's first tool call.
    #[serde(default)]
    pub at_start: bool,
    #[serde(default)]
    pub role: Role,
    /// The rules for the program that this one starts, and its descendants.
    #[serde(default)]
    pub(super) then: Vec<Rule>,
    /// The same, by the names of profiles.
    #[serde(default)]
    pub(super) with: Vec<String>,
    /// `then` and `with` together.
    #[serde(skip)]
    pub below: Selection,
}

/// What a rule's program or socket is to the agent. Whichever it is, what it goes on to do needs explaining.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// It works for the agent, as a sandbox does, and may start the command of a call.
    #[default]
    Helper,
    /// It reads commands from a pipe or a terminal.
    Shell,
    /// It carries out the agent's tool calls.
    Server,
    /// A socket on which the agent takes connections from its commands, to make them on their behalf.
    Proxy,
}

impl Rule {
    pub(super) fn matches(&self, effect: &Effect, folders: &[Folder]) -> bool {
        let has = |text: &str| self.targets.has(text, folders) && !self.except.has(text, folders);
        let has_target = |target: &Target| match target {
            Target::Path(text) | Target::Name(text) => has(text),
            Target::Inet(address) if effect.hosts.iter().any(|host| has(&format!("{host}:{}", address.port()))) => true,
            other => has(&other.to_string()),
        };
        // What is done through a symbolic link or a mount is judged by its real path.
        let moves_a_file = effect.kind != EffectKind::Mount && !effect.marks.contains(Marks::SYMBOLIC);
        let is_folder = effect.marks.contains(Marks::FOLDER);
        self.kinds.contains(&effect.kind)
            && self.folders.is_none_or(|wanted| wanted == is_folder || effect.kind == EffectKind::Attr)
            && (self.cut || !effect.marks.contains(Marks::CUT))
            && !effect.marks.contains(Marks::EXCHANGE)
            && !(effect.kind == EffectKind::Exec && effect.marks.contains(Marks::UNLINKED))
            && self.has_invocation(effect)
            && has_target(&effect.target)
            && effect.source.as_ref().filter(|_| moves_a_file).is_none_or(has_target)
    }

    pub(super) fn unknown_folder(&self, defined: &[String]) -> Option<&str> {
        self.targets.unknown_folder(defined).or_else(|| self.except.unknown_folder(defined))
    }

    fn has_invocation(&self, effect: &Effect) -> bool {
        let argv = effect.invocation.as_ref().map(|invocation| &invocation.argv);
        let form = argv.and_then(|argv| argv.sole_script()?.form.as_ref());
        self.args.as_ref().is_none_or(|wanted| argv.is_some_and(|argv| has_args(&argv.args, wanted)))
            && self.script.as_ref().is_none_or(|wanted| form.is_some_and(|form| *form.name == **wanted))
    }
}

fn has_args(args: &[Arg], wanted: &[String]) -> bool {
    let Some((first, rest)) = wanted.split_first() else { return args.is_empty() };
    match (first.as_str(), args) {
        ("...", _) => true,
        ("-...", _) => args.iter().all(|arg| matches!(arg, Arg::Word(word) if word.starts_with('-'))),
        ("*", [_, others @ ..]) => has_args(others, rest),
        (wanted, [Arg::Word(word), others @ ..]) => **word == *wanted && has_args(others, rest),
        _ => false,
    }
}
