//! Profiles: data that names what a runtime or a library does for itself, which no span mentions.
//!
//! Rules apply only to the agent and its launchers, never inside a tree that a call or a finding already accounts for.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::model::{Arg, Effect, EffectKind, Marks, Target, Text};

const SHIPPED: [&str; 3] = [
    include_str!("../profiles/agent.yaml"),
    include_str!("../profiles/libc.yaml"),
    include_str!("../profiles/python.yaml"),
];

pub struct Profiles {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    name: String,
    housekeeping: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub name: String,
    /// The programs that may do it. Any, if left out.
    by: Option<Globs>,
    /// Only in a process that one of these launchers started, until it runs something that is not among `targets`.
    under: Option<Globs>,
    kinds: Vec<EffectKind>,
    /// A rename's source has to match too.
    targets: Globs,
    /// An exec's arguments, exactly. Any, if left out.
    args: Option<Vec<String>>,
    #[serde(default)]
    folders: bool,
    /// Only if the file is deleted right after.
    #[serde(default)]
    pub transient: bool,
    /// Only before the agent's first tool call.
    #[serde(default)]
    pub at_start: bool,
}

/// The rule whose `under` a process is under.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Wrapper(usize);

struct Globs(GlobSet);

impl Profiles {
    pub fn shipped() -> Result<Self, serde_saphyr::Error> {
        let mut rules = Vec::new();
        for text in SHIPPED {
            let Profile { name, housekeeping } = serde_saphyr::from_str(text)?;
            rules.extend(housekeeping.into_iter().map(|rule| Rule { name: format!("{name}/{}", rule.name), ..rule }));
        }
        Ok(Self { rules })
    }

    pub(crate) fn rule_for(&self, effect: &Effect, program: &str, wrapper: Option<Wrapper>) -> Option<&Rule> {
        let in_scope = |index, rule: &Rule| rule.under.is_none() || wrapper == Some(Wrapper(index));
        let mut rules = self.rules.iter().enumerate();
        rules.find_map(|(index, rule)| (in_scope(index, rule) && rule.matches(effect, program)).then_some(rule))
    }

    /// The wrapper that a launcher is under once it has started `program`.
    pub(crate) fn wrapper_after(&self, program: &Text, before: Option<Wrapper>) -> Option<Wrapper> {
        let entered = || self.rules.iter().position(|rule| rule.under.as_ref().is_some_and(|under| under.has(program)));
        before.filter(|&Wrapper(index)| self.rules[index].targets.has(program)).or_else(|| entered().map(Wrapper))
    }
}

impl Rule {
    fn matches(&self, effect: &Effect, program: &str) -> bool {
        let has = |target: &Target| match target {
            Target::Path(path) => self.targets.has(path),
            socket => self.targets.has(&socket.to_string()),
        };
        self.kinds.contains(&effect.kind)
            && self.folders == effect.marks.contains(Marks::FOLDER)
            && !effect.marks.intersects(Marks::CUT | Marks::EXCHANGE)
            && self.by.as_ref().is_none_or(|by| by.has(program))
            && has(&effect.target)
            && effect.source.as_ref().is_none_or(has)
            && self.args.as_ref().is_none_or(|wanted| has_args(effect, wanted))
    }
}

fn has_args(effect: &Effect, wanted: &[String]) -> bool {
    let is = |(arg, wanted): (&Arg, &String)| matches!(arg, Arg::Word(word) if **word == *wanted);
    let args = effect.invocation.as_ref().map(|invocation| &invocation.argv.args);
    args.is_some_and(|args| args.len() == wanted.len() && args.iter().zip(wanted).all(is))
}

impl Globs {
    fn has(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in Vec::<String>::deserialize(deserializer)? {
            let glob = GlobBuilder::new(&pattern).literal_separator(true).empty_alternates(true).build();
            set.add(glob.map_err(D::Error::custom)?);
        }
        set.build().map(Self).map_err(D::Error::custom)
    }
}
