//! The scripts that stacks give to a shell: their own, and the wrappers that they put round a call's command.
//!
//! They are recognised before redaction, which leaves of a script only its digest.

use std::{borrow::Cow, sync::OnceLock};

use regex::Regex;
use serde::{Deserialize, Deserializer, de::Error as _};

use super::Profiles;
use crate::parse::shell;

/// Text that must be there to the letter, with holes in `{{ }}`.
#[derive(Clone)]
pub(super) struct Template {
    /// The text before its first hole, which spares most scripts the search.
    start: String,
    pattern: String,
    regex: OnceLock<Option<Regex>>,
}

/// Every profile's scripts, by `profile/script`.
#[derive(Clone, Default)]
pub struct Scripts(Vec<(String, Template)>);

pub(crate) struct Recognised<'a> {
    pub name: &'a str,
    /// What it wraps, if it is a wrapper.
    pub command: Option<Cow<'a, str>>,
}

impl Profiles {
    pub fn scripts(&self) -> Scripts {
        let all = self.iter().flat_map(|profile| {
            profile.scripts.iter().map(|(name, template)| (format!("{}/{name}", profile.name), template.clone()))
        });
        Scripts(all.collect())
    }
}

impl Scripts {
    pub(crate) fn recognise<'a>(&'a self, script: &'a str) -> Option<Recognised<'a>> {
        self.0.iter().filter(|(_, template)| script.starts_with(&template.start)).find_map(|(name, template)| {
            let holes = template.regex.get_or_init(|| Regex::new(&template.pattern).ok()).as_ref()?.captures(script)?;
            let command = match holes.name("quoted") {
                Some(word) => Some(Cow::Owned(unquoted(word.as_str())?)),
                None => holes.name("command").map(|command| command.as_str().into()),
            };
            Some(Recognised { name, command })
        })
    }
}

/// `None` unless the text is one word to the shell, in which nothing is expanded.
fn unquoted(word: &str) -> Option<String> {
    let parsed = shell::parse(&format!("x {word} x")).filter(|parsed| parsed.plain)?;
    let [_, word, _] = <[String; 3]>::try_from(parsed.commands.into_iter().next()?).ok()?;
    Some(word)
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let mut pieces = text.split("{{");
        let start = pieces.next().unwrap_or_default();
        let mut pattern = format!(r"(?s)\A{}", regex::escape(start));
        for piece in pieces {
            let (hole, literal) = piece.split_once("}}").ok_or_else(|| D::Error::custom("a `{{` has no `}}`"))?;
            pattern += &match hole {
                "command" => "(?<command>.*?)".to_owned(),
                "quoted command" => "(?<quoted>.*?)".to_owned(),
                "path" => "[[:word:]/.+@-]*".to_owned(),
                "word" => "[[:alnum:]-]+".to_owned(),
                "anything" => ".*".to_owned(),
                _ => match hole.strip_prefix("maybe ") {
                    Some(optional) => format!("(?:{})?", regex::escape(optional)),
                    None => return Err(D::Error::custom(format!("`{hole}` is not a kind of hole"))),
                },
            };
            pattern += &regex::escape(literal);
        }
        Ok(Self { start: start.to_owned(), pattern: pattern + r"\z", regex: OnceLock::new() })
    }
}
