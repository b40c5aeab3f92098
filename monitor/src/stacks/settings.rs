//! The hooks, tool servers and model endpoints in a stack's own settings files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use eyewit_core::{
    parse::endpoint,
    profile::{Profile, SettingsFile},
    raw::{RawCommand, RawConfigured},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LARGEST_FILE_BYTES: u64 = 32 << 20;

/// It has no `Debug`, because a command can hold a password.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum Entry {
    Hook(String),
    Notifier(Vec<String>),
    Server(Vec<String>),
    RemoteServer(String),
    Model(String),
}

#[derive(Default)]
pub(super) struct Found {
    pub entries: Vec<Entry>,
    /// Whether the settings say where telemetry goes, or could not be read.
    pub may_set_telemetry: bool,
}

pub(super) fn read(profile: &Profile, folders: &[(String, PathBuf)], workspace: &Path) -> Found {
    let (mut found, workspace) = (Found::default(), workspace.to_string_lossy());
    for file in &profile.settings {
        let Some(path) = super::expand(&file.file, folders).filter(|path| path.exists()) else { continue };
        let Some(settings) = parse(&path) else {
            found.may_set_telemetry |= !file.telemetry.is_empty();
            continue;
        };
        let at = |paths| SettingsFile::values(paths, &settings, &workspace).into_iter();
        found.entries.extend(at(&file.hooks).filter_map(text).map(Entry::Hook));
        found.entries.extend(at(&file.notifiers).filter_map(words).map(Entry::Notifier));
        found.entries.extend(at(&file.servers).filter_map(server));
        found.entries.extend(at(&file.models).filter_map(text).map(Entry::Model));
        found.may_set_telemetry |= at(&file.telemetry).next().is_some();
    }
    found
}

fn parse(path: &Path) -> Option<Value> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE_BYTES)?;
    let text = fs::read_to_string(path).ok()?;
    match path.extension().is_some_and(|extension| extension == "toml") {
        true => toml::from_str(&text).ok(),
        false => serde_json::from_str(&text).ok(),
    }
}

fn server(value: &Value) -> Option<Entry> {
    match text(&value["command"]) {
        Some(program) => Some(Entry::Server([vec![program], words(&value["args"]).unwrap_or_default()].concat())),
        None => text(&value["url"]).or_else(|| text(&value["httpUrl"])).map(Entry::RemoteServer),
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn words(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(text).collect()
}

impl Entry {
    pub fn raw(&self) -> Option<RawConfigured> {
        Some(match self {
            Self::Hook(script) => RawConfigured::Hook(RawCommand::Script(script.clone())),
            Self::Notifier(words) => RawConfigured::Notifier(RawCommand::Argv(words.clone())),
            Self::Server(words) => RawConfigured::Server(RawCommand::Argv(words.clone())),
            Self::RemoteServer(url) => RawConfigured::RemoteServer(endpoint::from_url(url)?),
            Self::Model(url) => RawConfigured::Model(endpoint::from_url(url)?),
        })
    }
}
