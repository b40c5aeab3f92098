//! Switching a stack's telemetry on, with arguments, where that sends nothing new to anyone but eyewit.

use std::{ffi::OsString, net::SocketAddr};

use eyewit_core::profile;

use super::Surroundings;

#[derive(Default)]
pub struct Switch {
    variables: Vec<(String, String)>,
    arguments: Vec<String>,
    /// The settings that eyewit must leave to the user.
    pub withheld: Vec<String>,
}

impl Switch {
    pub(super) fn consider(&mut self, how: &profile::Switch, is_in_settings: bool, surroundings: &Surroundings) {
        let is_a_choice = |word: &str| how.unless.iter().any(|start| word.starts_with(start));
        let is_in_arguments = surroundings.command.iter().any(|word| is_a_choice(&word.to_string_lossy()));
        let is_in_variables = surroundings.variables.iter().any(|(name, _)| is_a_choice(name));
        if !(surroundings.is_relayed || is_in_settings || is_in_arguments || is_in_variables) {
            self.variables.extend(how.variables.clone());
            self.arguments.extend(how.arguments.clone());
        } else if how.variables.keys().any(|name| surroundings.variable(name).is_none())
            || !how.arguments.is_empty() && !is_in_arguments
        {
            self.withheld.push(how.advice.clone());
        }
    }

    pub fn variables(&self, receiver: SocketAddr) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().map(move |(name, value)| (name.clone(), filled(value, receiver)))
    }

    pub fn command(&self, command: &[OsString], receiver: SocketAddr) -> Vec<OsString> {
        let mut command = command.to_vec();
        command.splice(1..1, self.arguments.iter().map(|argument| filled(argument, receiver).into()));
        command
    }
}

fn filled(text: &str, receiver: SocketAddr) -> String {
    text.replace("$RECEIVER", &format!("http://{receiver}"))
}
