//! What a tool call says that it does, told from the tool's name and arguments whatever the framework.
//!
//! An intent without a target covers any effect of its kind. So it is given only when the whole name leaves no doubt,
//! and no argument names the target.

mod arguments;
mod name;
mod patch;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::arguments::{Arguments, keys};
use self::name::{Action, Name};
use super::endpoint;
use crate::raw::RawIntent;

/// The most targets of one kind that are taken from one call.
const MAX_TARGETS: usize = 256;

/// The intents of one call. `arguments` is an object, or the value of a tool's only argument.
pub fn intents(name: &str, arguments: Option<&Value>) -> Vec<RawIntent> {
    let name = Name::read(name);
    let arguments = Arguments::new(arguments, name.action);
    let paths = arguments.texts(keys::PATH);

    // An editor's `command` is a verb, and not a script.
    let verb = arguments.texts(keys::VERB).first().and_then(|verb| name::editor_action(verb));
    let verb = verb.filter(|_| name.action != Some(Action::Shell) && (name.is_editor || !paths.is_empty()));
    let action = verb.or(name.action);
    if verb.is_none()
        && !name.is_foreign
        && action != Some(Action::Patch)
        && let Some(commands) = arguments.commands(action == Some(Action::Shell))
    {
        return commands.into_iter().map(|command| RawIntent::Run(Some(command))).collect();
    }

    let implied = name.is_clear || (name.is_usual && arguments.are_absent());
    let urls = arguments.texts(keys::URL);
    let mut intents = files(action, implied, &paths, &arguments);
    intents.extend(urls.iter().filter_map(|url| endpoint::from_url(url)).map(|url| RawIntent::Reach(Some(url))));
    intents.extend(arguments.endpoint().map(|endpoint| RawIntent::Reach(Some(endpoint))));
    match action {
        Some(Action::Shell | Action::Code) if implied => intents.insert(0, RawIntent::Run(None)),
        Some(Action::Reach | Action::Download) if implied && urls.is_empty() && !arguments.name_a_host() => {
            intents.push(RawIntent::Reach(None));
        }
        _ => {}
    }
    intents
}

/// Whether a tool of this name surely does what its arguments name, as `write_file` does and `summarise` may not.
pub fn is_clear(name: &str) -> bool {
    Name::read(name).is_clear
}

/// Whether a tool of this name looks inside the files of a folder.
pub fn searches(name: &str) -> bool {
    Name::read(name).searches
}

/// The intents on files. `implied` says whether the action holds even if no argument names a path.
fn files(action: Option<Action>, implied: bool, paths: &[&str], arguments: &Arguments) -> Vec<RawIntent> {
    let (sources, destinations) = (arguments.texts(keys::SOURCE), arguments.texts(keys::DESTINATION));
    let unnamed = implied && paths.is_empty() && sources.is_empty() && destinations.is_empty();
    let each = |intent: fn(Option<String>) -> RawIntent, groups: &[&[&str]]| -> Vec<RawIntent> {
        let named = groups.iter().copied().flatten().map(|&path| Some(path.to_owned()));
        named.chain(unnamed.then_some(None)).map(intent).collect()
    };
    let transfer = |from| {
        let (from_paths, to_paths) = if sources.is_empty() { (paths, &[][..]) } else { (&[][..], paths) };
        let mut intents = each(from, &[&sources, from_paths]);
        intents.extend(each(RawIntent::Change, &[&destinations, to_paths]));
        intents
    };
    match action {
        // Beside a path, `source` and `to` are more likely a cell's text or a line number.
        Some(Action::Change) if !paths.is_empty() => each(RawIntent::Change, &[paths]),
        Some(Action::Change) if implied => each(RawIntent::Change, &[&destinations]),
        Some(Action::Download) => each(RawIntent::Change, &[paths, &destinations]),
        Some(Action::Remove) => each(RawIntent::Remove, &[paths]),
        Some(Action::Read) => each(RawIntent::Read, &[paths]),
        Some(Action::Move) if implied || !paths.is_empty() || arguments.look_like_paths() => {
            transfer(RawIntent::Remove)
        }
        Some(Action::Copy) if implied || !paths.is_empty() || arguments.look_like_paths() => transfer(RawIntent::Read),
        Some(Action::Patch) => match arguments.texts(keys::PATCH).first().map(|text| patch::intents(text)) {
            Some(intents) if paths.is_empty() => intents,
            _ => each(RawIntent::Change, &[paths]),
        },
        _ => paths.iter().map(|&path| RawIntent::Mention(path.to_owned())).collect(),
    }
}
