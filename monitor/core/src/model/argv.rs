//! A command line with its values taken out. Two command lines are equal exactly if these forms of them are.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Pseudonym, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argv {
    /// The file name that the program was called by: `python3`, where the file that ran is `python3.11`.
    pub name: Text<'static>,
    pub args: Vec<Arg>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arg {
    /// A flag or a known subcommand.
    Word(Text<'static>),
    /// `--flag=value`.
    Setting(Text<'static>, Pseudonym),
    Value(Pseudonym),
    /// What a shell was given with `-c`.
    Script(Script),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Script {
    pub digest: Pseudonym,
    /// The first few programs that it names or, if it is a wrapper, that its command does.
    pub outline: Vec<Text<'static>>,
    pub form: Option<Form>,
}

/// Which of the profiles' scripts a script is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Form {
    /// As `profile/script`.
    pub name: Text<'static>,
    /// The digest of the command that it wraps.
    pub command: Option<Pseudonym>,
}

impl Argv {
    /// The script, if this is a shell that was given a script and nothing else that could change what it runs.
    pub fn sole_script(&self) -> Option<&Script> {
        match self.args.split_last()? {
            (Arg::Script(script), flags) if flags.iter().all(|flag| matches!(flag, Arg::Word(_))) => Some(script),
            _ => None,
        }
    }
}

/// The alternate form, `{:#}`, is for people: it shows each pseudonym as `…`.
impl fmt::Display for Arg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let hidden =
            |f: &mut fmt::Formatter, value: &Pseudonym| if f.alternate() { f.write_str("…") } else { value.fmt(f) };
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Setting(flag, value) => write!(f, "{flag}=").and_then(|()| hidden(f, value)),
            Self::Value(value) => hidden(f, value),
            Self::Script(script) if f.alternate() => write!(f, "'{script}'"),
            Self::Script(script) => write!(f, "{} ({script})", script.digest),
        }
    }
}

impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.args.iter().try_for_each(|arg| f.write_str(" ").and_then(|()| arg.fmt(f)))
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let programs: Vec<_> = self.outline.iter().map(|program| format!("{program} …")).collect();
        f.write_str(&if programs.is_empty() { "…".to_owned() } else { programs.join("; ") })
    }
}
