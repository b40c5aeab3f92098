//! Profiles: data that describes a runtime or an agent stack. `docs/judging.md` gives the format.
//!
//! A process has the profiles that its program selects, so what the agent says about itself selects none. Their rules
//! never apply inside a tree that a call or a finding already accounts for.

mod globs;
mod rule;
mod script;
mod settings;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, ops::BitOr};

use serde::Deserialize;

use self::globs::Globs;
pub(crate) use self::rule::{Role, Rule};
pub use self::{
    script::Scripts,
    settings::{SettingsFile, Switch},
};
use crate::model::{Effect, EffectKind, Folder, Trust, Word};

macro_rules! shipped {
    ($($name:literal)*) => { [$(include_str!(concat!("../../profiles/", $name, ".yaml"))),*] };
}

const SHIPPED: &[&str] = &shipped! {
    "agent" "libc" "shell" "shell-startup" "text-tools" "bubblewrap" "git"
    "python" "pyenv" "uv" "node" "npm"
    "pydantic-ai" "langgraph" "openai-agents" "mcp" "vercel-ai" "codex" "gemini-cli" "claude-code"
};

pub struct Profiles {
    /// The profiles, and then one without a name for each rule's `then`.
    all: Vec<Profile>,
    /// By kind of effect.
    with_rules_for: Vec<Selection>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// The versions that it was tested with.
    pub tested: Vec<String>,
    /// The programs that select it. Any, if left out.
    programs: Option<Globs>,
    /// Whether it stays with a program that starts itself again.
    relaunches: bool,
    /// Variables that its patterns use, and the value of each if the launch environment has none.
    pub folders: BTreeMap<String, String>,
    /// Hosts that a model call may reach if the launch pins none.
    models: Vec<String>,
    tools: BTreeMap<String, Tool>,
    scripts: BTreeMap<String, script::Template>,
    pub settings: Vec<SettingsFile>,
    pub telemetry: Option<Switch>,
    housekeeping: Vec<Rule>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tool {
    pub kind: ToolKind,
    pub returns: Trust,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ToolKind {
    /// Starts a process.
    Shell,
    Change,
    Read,
    Web,
    /// Runs on another machine, though it may reach the server that it names.
    Remote,
    /// Stands for any tool of a tool server, and so covers what a server does.
    Served,
    /// Has no effect of its own, whatever its name and arguments suggest.
    None,
}

/// Some of the profiles, a bit for each.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Selection(u128);

/// What is wrong with one of the user's profiles.
#[derive(Debug)]
pub struct ProfileError {
    /// Its place among those that were given, if one alone is at fault.
    pub index: Option<usize>,
    pub message: String,
}

impl Profiles {
    /// The shipped profiles and the user's. One of the user's replaces any of the same name, and comes before the rest.
    pub fn with(own: &[String]) -> Result<Self, ProfileError> {
        let mut all = Vec::<Profile>::new();
        let texts = own.iter().enumerate().map(|(index, text)| (Some(index), text.as_str()));
        for (index, text) in texts.chain(SHIPPED.iter().map(|text| (None, *text))) {
            let fault = |message| ProfileError { index, message };
            let profile: Profile = serde_saphyr::from_str(text).map_err(|error| fault(error.to_string()))?;
            let is_taken = all.iter().any(|earlier| earlier.name == profile.name);
            if profile.name.is_empty() || is_taken && index.is_some() {
                return Err(fault("a profile needs a `name` of its own".to_owned()));
            }
            all.extend((!is_taken).then_some(profile));
        }
        let mut profiles = Self { all, with_rules_for: Vec::new() };
        profiles.link().map_err(|message| ProfileError { index: None, message })?;
        let having = |kind| profiles.those(|profile| profile.housekeeping.iter().any(|rule| rule.kinds.contains(kind)));
        profiles.with_rules_for = EffectKind::ALL.iter().map(having).collect();
        Ok(profiles)
    }

    /// Names the rules, and makes a profile of each `then`.
    fn link(&mut self) -> Result<(), String> {
        let folders: Vec<_> = self.all.iter().flat_map(|profile| profile.folders.keys().cloned()).collect();
        let mut owners: Vec<_> = self.all.iter().map(|profile| profile.name.clone()).collect();
        let mut index = 0;
        while index < self.all.len() {
            let (owner, mut rules) = (owners[index].clone(), std::mem::take(&mut self.all[index].housekeeping));
            for rule in &mut rules {
                rule.name = format!("{owner}/{}", rule.name);
                let lacks = |what: &str| format!("the rule {} uses {what}, which no profile defines", rule.name);
                if let Some(folder) = rule.unknown_folder(&folders) {
                    return Err(lacks(&format!("the folder ${folder}")));
                }
                if let Some(script) = rule.script.as_ref().filter(|script| !self.has_script(script)) {
                    return Err(lacks(&format!("the script {script}")));
                }
                for name in &rule.with {
                    rule.below = rule.below | self.named(name).ok_or_else(|| lacks(&format!("the profile {name}")))?;
                }
                if !rule.then.is_empty() {
                    rule.below = rule.below | Selection::only(self.all.len());
                    let (programs, housekeeping) = (Some(Globs::default()), std::mem::take(&mut rule.then));
                    self.all.push(Profile { programs, housekeeping, ..Profile::default() });
                    owners.push(owner.clone());
                }
            }
            self.all[index].housekeeping = rules;
            index += 1;
        }
        match self.all.len() <= u128::BITS as usize {
            true => Ok(()),
            false => Err(format!("there are more than {} profiles and `then` lists together", u128::BITS)),
        }
    }

    fn has_script(&self, name: &str) -> bool {
        let Some((owner, script)) = name.split_once('/') else { return false };
        self.all.iter().any(|profile| profile.name == owner && profile.scripts.contains_key(script))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.all.iter().filter(|profile| !profile.name.is_empty())
    }

    /// The profiles of a process that runs `program`.
    pub(crate) fn select(&self, program: &str, folders: &[Folder]) -> Selection {
        self.those(|profile| profile.programs.as_ref().is_none_or(|programs| programs.has(program, folders)))
    }

    /// Those of `before` that stay with a program that starts itself again.
    pub(crate) fn relaunched(&self, before: Selection) -> Selection {
        Selection(before.0 & self.those(|profile| profile.relaunches).0)
    }

    pub(crate) fn includes(&self, selection: Selection, name: &str) -> bool {
        self.within(selection).any(|profile| profile.name == name)
    }

    pub(crate) fn rule_for(&self, selection: Selection, effect: &Effect, folders: &[Folder]) -> Option<&Rule> {
        let selection = Selection(selection.0 & self.with_rules_for[effect.kind as usize].0);
        self.within(selection).flat_map(|profile| &profile.housekeeping).find(|rule| rule.matches(effect, folders))
    }

    pub(crate) fn tool(&self, selection: Selection, name: &str) -> Option<Tool> {
        self.within(selection).find_map(|profile| profile.tools.get(name).copied())
    }

    pub(crate) fn model_hosts(&self, selection: Selection) -> impl Iterator<Item = &str> {
        self.within(selection).flat_map(|profile| &profile.models).map(String::as_str)
    }

    fn named(&self, name: &str) -> Option<Selection> {
        self.all.iter().position(|profile| profile.name == name).map(Selection::only)
    }

    fn those(&self, is_wanted: impl Fn(&Profile) -> bool) -> Selection {
        let wanted = self.all.iter().enumerate().filter(|(_, profile)| is_wanted(profile));
        wanted.fold(Selection::default(), |all, (index, _)| all | Selection::only(index))
    }

    fn within(&self, Selection(mut bits): Selection) -> impl Iterator<Item = &Profile> {
        std::iter::from_fn(move || {
            let profile = self.all.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(profile)
        })
    }
}

impl Profile {
    /// Whether it is the profile of this program in particular.
    pub fn is_for(&self, program: &str) -> bool {
        self.programs.as_ref().is_some_and(|programs| programs.has(program, &[]))
    }
}

impl Selection {
    fn only(index: usize) -> Self {
        Self(1_u128.unbounded_shl(index as u32))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Selection {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
