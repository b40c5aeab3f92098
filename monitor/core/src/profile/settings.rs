//! What a profile says about a launch: where the stack's settings are, and what switches its telemetry on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// One JSON or TOML file. Each list holds paths into it, such as `hooks/*/command`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    pub file: String,
    /// Scripts that the stack runs at certain moments.
    pub hooks: Vec<String>,
    /// Lists of words that it runs with one argument more.
    pub notifiers: Vec<String>,
    /// Tool servers: each has a `command` and `args`, or a `url`.
    pub servers: Vec<String>,
    /// URLs of models.
    pub models: Vec<String>,
    /// Settings whose presence means that the user has chosen where telemetry goes.
    pub telemetry: Vec<String>,
}

/// How to have a stack report its tool calls with their arguments. `$RECEIVER` stands for eyewit's URL.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub variables: BTreeMap<String, String>,
    /// Put right after the program.
    pub arguments: Vec<String>,
    /// The starts of variables' names and of arguments that mean that the user has chosen where telemetry goes.
    pub unless: Vec<String>,
    /// For the user, when eyewit cannot or must not do it.
    pub advice: String,
}

impl SettingsFile {
    /// The values at any of `paths`. A step `*` is every entry or element, and `$WORKSPACE` is that key.
    pub fn values<'v>(paths: &[String], settings: &'v Value, workspace: &str) -> Vec<&'v Value> {
        let step = |values: Vec<&'v Value>, key: &str| {
            let below = |value: &'v Value| match (key, value) {
                ("*", Value::Object(entries)) => entries.values().collect(),
                ("*", Value::Array(elements)) => elements.iter().collect(),
                _ => Vec::from_iter(value.get(if key == "$WORKSPACE" { workspace } else { key })),
            };
            values.into_iter().flat_map(below).collect()
        };
        paths.iter().flat_map(|path| path.split('/').fold(vec![settings], step)).collect()
    }
}
