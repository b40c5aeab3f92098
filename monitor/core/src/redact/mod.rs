//! The one way from raw content to records.
//!
//! Paths, hosts and names are kept, with any secret in them replaced. Other values become pseudonyms. Equal inputs give
//! equal outputs and different ones do not, so the judge can compare what it cannot read.

mod argv;
mod claim;
mod pseudonym;
pub mod secrets;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, fmt::Write, ops::Range};

pub use self::{claim::Provenance, pseudonym::KEY_BYTES};
use self::{
    pseudonym::{Domain, Pseudonyms},
    secrets::Secrets,
};
use crate::{
    model::{Configured, Effect, Endpoint, Folder, Host, Invocation, Launch, Setup, Target, Text},
    profile::Scripts,
    raw::{RawConfigured, RawEffect, RawEndpoint, RawLaunch, RawSetup, RawTarget},
};

const NAME_CHARS: usize = 255;

pub struct Redactor {
    pseudonyms: Pseudonyms,
    secrets: Secrets,
    scripts: Scripts,
}

impl Redactor {
    pub fn new(key: &[u8; KEY_BYTES], tenant: &str) -> Self {
        Self { pseudonyms: Pseudonyms::new(key, tenant), secrets: Secrets::new(), scripts: Scripts::default() }
    }

    /// Has it note which of the profiles' scripts a shell was given, which could not be told afterwards.
    #[must_use]
    pub fn recognising(self, scripts: Scripts) -> Self {
        Self { scripts, ..self }
    }

    pub fn effect<'a>(&self, raw: RawEffect<'a>) -> Effect<'a> {
        let RawEffect { process, kind, outcome, errno, marks, target, source, invocation, file, aspect, hosts } = raw;
        let target = match target {
            RawTarget::Path(path) => Target::Path(self.name(path)),
            RawTarget::Unix(path) => Target::Unix(self.name(path)),
            RawTarget::Inet(address) => Target::Inet(address),
            RawTarget::Name(name) => Target::Name(self.host(name)),
            RawTarget::Process(pid) => Target::Process(pid),
        };
        let invocation = invocation.map(|raw| {
            let interpreter = raw.interpreter.map(|path| self.owned_name(path));
            Box::new(Invocation { argv: self.argv(raw.called, &raw.args), interpreter })
        });
        let source = source.map(|path| Target::Path(self.name(path)));
        let hosts = hosts.iter().map(|host| self.host(host.as_bytes())).collect();
        Effect { process, kind, outcome, errno, marks, target, source, invocation, file, aspect, hosts }
    }

    pub fn launch(&self, raw: &RawLaunch) -> Launch {
        let endpoints = |all: &[RawEndpoint]| all.iter().map(|at| self.endpoint(at)).collect();
        Launch {
            command: self.words(&raw.command),
            folder: self.owned_name(&raw.folder),
            uid: raw.uid,
            workload: self.owned_name(&raw.workload),
            receiver: raw.receiver,
            resolvers: raw.resolvers.clone(),
            search_domains: raw.search_domains.iter().map(|domain| self.short_name(domain.as_bytes())).collect(),
            host_name: self.short_name(raw.host_name.as_bytes()),
            model_endpoints: endpoints(&raw.model_endpoints),
            proxies: endpoints(&raw.proxies),
            inherited_files: raw.inherited_files.iter().map(|path| self.owned_name(path)).collect(),
            hooks: raw.hooks,
            fallback: raw.fallback.as_ref().map(|cause| self.short_name(cause.as_bytes())),
            setup: self.setup(&raw.setup),
        }
    }

    /// A command as it was typed, less its secrets. It is for a live terminal, and is not a `Text`: no record takes it.
    pub fn as_typed(&self, command: &str) -> String {
        replace(command, &self.secrets.in_command(command), |out, class, _| write!(out, "[REDACTED_{class}]"))
    }

    fn setup(&self, raw: &RawSetup) -> Setup {
        let command = |raw| self.command(raw, &|_| None);
        let configured = raw.configured.iter().map(|(profile, raw)| {
            let configured = match raw {
                RawConfigured::Hook(raw) => Configured::Hook(command(raw)),
                RawConfigured::Notifier(raw) => Configured::Notifier(command(raw)),
                RawConfigured::Server(raw) => Configured::Server(command(raw)),
                RawConfigured::RemoteServer(raw) => Configured::RemoteServer(self.endpoint(raw)),
                RawConfigured::Model(raw) => Configured::Model(self.endpoint(raw)),
            };
            (self.short_name(profile.as_bytes()), configured)
        });
        let folders = raw.folders.iter();
        let folders =
            folders.map(|(name, path)| Folder { name: self.short_name(name.as_bytes()), path: self.owned_name(path) });
        Setup { folders: folders.collect(), configured: configured.collect() }
    }

    fn endpoint(&self, raw: &RawEndpoint) -> Endpoint {
        let host = raw.host.parse().map_or_else(|_| Host::Name(self.short_name(raw.host.as_bytes())), Host::Address);
        Endpoint { host, port: raw.port }
    }

    fn name<'a>(&self, bytes: &'a [u8]) -> Text<'a> {
        if let Some(text) = self.harmless(bytes) {
            return Text(Cow::Borrowed(text));
        }
        let text = decode(bytes);
        let found = self.secrets.in_name(&text);
        if found.is_empty() {
            return Text(text);
        }
        Text::composed(replace(&text, &found, |out, class, secret| {
            let digest = self.pseudonyms.of(Domain::Secret, [secret.as_bytes()]);
            write!(out, "[REDACTED_{class}:{}]", hex::encode(digest.0))
        }))
    }

    /// A quick answer for nearly all names: they need no decoding, and nothing in them could start a secret.
    fn harmless<'a>(&self, bytes: &'a [u8]) -> Option<&'a str> {
        let is_plain = memchr::memchr3(b'\\', b'=', b'@', bytes).is_none() && !self.secrets.has_token_prefix(bytes);
        is_plain.then(|| str::from_utf8(bytes).ok())?
    }

    /// Secrets are known by their case, so they are looked for before it is folded.
    fn host(&self, name: &[u8]) -> Text<'static> {
        let scrubbed = self.name(name);
        if scrubbed.contains("[REDACTED_") {
            scrubbed.to_static()
        } else {
            Text::composed(scrubbed.to_ascii_lowercase())
        }
    }

    fn owned_name(&self, bytes: &[u8]) -> Text<'static> {
        Text::composed(self.name(bytes).0)
    }

    /// Scrubs before it cuts, so that half a secret is not kept.
    fn short_name(&self, bytes: &[u8]) -> Text<'static> {
        Text::composed(self.name(bytes).chars().take(NAME_CHARS).collect::<String>())
    }
}

/// Writes bytes that are not UTF-8 as `\xNN`. A backslash is doubled, so that no two names come out alike.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\\') => Cow::Borrowed(text),
        _ => bytes
            .utf8_chunks()
            .map(|chunk| chunk.valid().replace('\\', r"\\") + &chunk.invalid().escape_ascii().to_string())
            .collect(),
    }
}

fn replace(
    text: &str,
    found: &[(Range<usize>, &str)],
    mark: impl Fn(&mut String, &str, &str) -> std::fmt::Result,
) -> String {
    let (mut out, mut from) = (String::with_capacity(text.len()), 0);
    for (range, class) in found {
        out.push_str(&text[from..range.start]);
        mark(&mut out, class, &text[range.clone()]).expect("a String takes any write");
        from = range.end;
    }
    out + &text[from..]
}
