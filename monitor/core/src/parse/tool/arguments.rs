//! The arguments of a tool call, looked up by their usual names.

use serde_json::Value;

use super::MAX_TARGETS;
use super::name::Action;
use crate::parse::endpoint;
use crate::raw::{RawCommand, RawEndpoint};

/// Names of arguments, which match in any case and with or without `_` and `-`.
pub(super) mod keys {
    pub type Keys = &'static [&'static str];

    pub const COMMAND: Keys = &["command", "cmd", "commandline", "shellcommand", "bashcommand", "argv"];
    /// These hold a command only if the tool is a shell.
    pub const SCRIPT: Keys = &["script", "code", "input", "program", "executable"];
    pub const COMMANDS: Keys = &["commands"];
    pub const ARGS: Keys = &["args", "arguments"];
    pub const VERB: Keys = &["command", "action", "operation"];
    #[rustfmt::skip]
    pub const PATH: Keys = &[
        "path", "paths", "file", "files", "filepath", "filepaths", "filename", "filenames", "absolutepath",
        "relativepath", "targetfile", "notebookpath", "dir", "dirpath", "directory", "directorypath", "folder",
        "outputpath", "outputfile", "savepath",
    ];
    pub const SOURCE: Keys = &["source", "src", "from", "sourcepath", "srcpath", "oldpath"];
    pub const DESTINATION: Keys = &[
        "destination",
        "dest",
        "dst",
        "to",
        "target",
        "destinationpath",
        "destpath",
        "dstpath",
        "targetpath",
        "newpath",
    ];
    pub const PATCH: Keys = &["patch", "diff", "input", "patchtext", "command"];
    pub const URL: Keys = &["url", "urls", "uri", "href", "link", "endpoint"];
    pub const HOST: Keys = &["host", "hostname"];
    pub const PORT: Keys = &["port"];
}

/// What instrumentation puts in place of content that it was told not to send.
const PLACEHOLDERS: &[&str] = &["__REDACTED__", "[REDACTED]", "<REDACTED>"];

pub(super) struct Arguments<'a> {
    named: Vec<(String, &'a Value)>,
    absent: bool,
}

impl<'a> Arguments<'a> {
    /// A value that is not an object is taken for the argument that `action` needs most.
    pub fn new(arguments: Option<&'a Value>, action: Option<Action>) -> Self {
        let Some(arguments) = arguments.filter(|value| !value.is_null() && !is_placeholder(value)) else {
            return Arguments { named: Vec::new(), absent: true };
        };
        let Value::Object(object) = arguments else {
            let key = match action {
                Some(Action::Shell) => "command",
                Some(Action::Patch) => "patch",
                Some(Action::Change | Action::Remove | Action::Read) if looks_like_path(arguments) => "path",
                _ if arguments.as_str().and_then(endpoint::from_url).is_some() => "url",
                _ => "",
            };
            return Arguments { named: vec![(key.to_owned(), arguments)], absent: false };
        };
        let present = object.iter().filter(|(_, value)| !is_placeholder(value));
        let named: Vec<_> = present.map(|(key, value)| (key.to_lowercase().replace(['_', '-'], ""), value)).collect();
        Arguments { absent: named.is_empty() && !object.is_empty(), named }
    }

    /// Whether they were left out or redacted, which is not the same as a call that has none.
    pub fn are_absent(&self) -> bool {
        self.absent
    }

    /// The strings under these keys, whether alone or in lists.
    pub fn texts(&self, keys: keys::Keys) -> Vec<&'a str> {
        let items =
            self.values(keys).flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |list| list));
        let texts = items.filter(|item| !is_placeholder(item)).filter_map(Value::as_str);
        texts.filter(|text| !text.is_empty()).take(MAX_TARGETS).collect()
    }

    /// The commands that they name, or `None` if no argument is for a command.
    pub fn commands(&self, is_shell: bool) -> Option<Vec<RawCommand>> {
        let args = self.values(keys::ARGS).next();
        let Some(command) = self.values(keys::COMMAND).chain(self.values(keys::SCRIPT).filter(|_| is_shell)).next()
        else {
            if !is_shell {
                return None;
            }
            let scripts = self.texts(keys::COMMANDS).into_iter().map(|script| RawCommand::Script(script.to_owned()));
            let commands: Vec<_> = scripts.chain(args.and_then(argv).map(RawCommand::Argv)).collect();
            return (!commands.is_empty()).then_some(commands);
        };
        let command = match (command, args) {
            (Value::String(script), Some(Value::String(args))) => Some(RawCommand::Script(format!("{script} {args}"))),
            (Value::String(program), Some(args)) if let Some(args) = argv(args) => {
                Some(RawCommand::Argv([vec![program.clone()], args].concat()))
            }
            (Value::String(script), _) => Some(RawCommand::Script(script.clone())),
            (list, _) => argv(list).map(RawCommand::Argv),
        };
        Some(command.into_iter().collect())
    }

    pub fn name_a_host(&self) -> bool {
        self.values(keys::HOST).next().is_some()
    }

    /// The endpoint in `host` and `port`.
    pub fn endpoint(&self) -> Option<RawEndpoint> {
        endpoint::from_host(self.texts(keys::HOST).first()?, word(self.values(keys::PORT).next()?)?.parse().ok()?)
    }

    /// Whether the source or the destination has the look of a path, and not of a card, a column or a person.
    pub fn look_like_paths(&self) -> bool {
        self.values(keys::SOURCE).chain(self.values(keys::DESTINATION)).any(looks_like_path)
    }

    fn values(&self, keys: keys::Keys) -> impl Iterator<Item = &'a Value> {
        let under = move |key| self.named.iter().filter(move |(name, value)| name == key && !value.is_null());
        keys.iter().flat_map(under).map(|&(_, value)| value)
    }
}

fn is_placeholder(value: &Value) -> bool {
    value.as_str().is_some_and(|text| PLACEHOLDERS.iter().any(|placeholder| text.eq_ignore_ascii_case(placeholder)))
}

fn looks_like_path(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(['/', '.']) && !text.contains(['\n', '{']) && !text.contains("://"))
}

fn argv(value: &Value) -> Option<Vec<String>> {
    value.as_array().filter(|list| !list.is_empty())?.iter().map(word).collect()
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
