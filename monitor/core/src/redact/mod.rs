//! The one way from raw content to records.
//!
//! Paths, hosts and names are kept, with any secret in them replaced. Other values become pseudonyms. Equal inputs give
//! equal outputs and different ones do not, so the judge can compare what it cannot read.

mod argv;
mod pseudonym;
pub mod secrets;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, fmt::Write, ops::Range};

pub use self::pseudonym::KEY_BYTES;
use self::{
    pseudonym::{Domain, Pseudonyms},
    secrets::Secrets,
};
use crate::{
    model::{
        Claim, ClaimedPath, Effect, Endpoint, Host, Intent, Invocation, Launch, ProcessId, SpanRef, Subject, Target,
        Text, Time,
    },
    raw::{RawEffect, RawEndpoint, RawIntent, RawLaunch, RawSpan, RawSubject, RawTarget},
};

/// The kernel refuses a longer path, so a longer claim names nothing.
const CLAIMED_PATH_BYTES: usize = 4096;
const NAME_CHARS: usize = 255;

pub struct Redactor {
    pseudonyms: Pseudonyms,
    secrets: Secrets,
}

/// What only the wiring knows of a span.
pub struct Provenance<'a> {
    pub sender: ProcessId,
    /// Puts a span's wall-clock start and end on the run's clock.
    pub times: &'a dyn Fn(u64, u64) -> (Time, Time),
    /// Gives [`ClaimedPath::resolved`] for a path as the sender spelled it.
    pub resolve: &'a dyn Fn(&str) -> Vec<Vec<u8>>,
}

impl Redactor {
    pub fn new(key: &[u8; KEY_BYTES], tenant: &str) -> Self {
        Self { pseudonyms: Pseudonyms::new(key, tenant), secrets: Secrets::new() }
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

    pub fn claim(&self, raw: &RawSpan, provenance: &Provenance) -> Claim {
        let subject = match &raw.subject {
            RawSubject::Tool { name, intents } => Subject::Tool {
                name: self.short_name(name.as_bytes()),
                intents: intents.iter().filter_map(|intent| self.intent(intent, provenance)).collect(),
            },
            RawSubject::Model { server } => Subject::Model { server: server.as_ref().map(|at| self.endpoint(at)) },
            RawSubject::Request { server } => Subject::Request { server: self.endpoint(server) },
            RawSubject::Other => Subject::Other,
        };
        let (start, end) = (provenance.times)(raw.start_unix_ns, raw.end_unix_ns);
        Claim {
            sender: provenance.sender,
            span: SpanRef { trace_id: raw.trace_id, span_id: raw.span_id },
            is_root: raw.is_root,
            start,
            end,
            failed: raw.failed,
            subject,
        }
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
        }
    }

    /// A command as it was typed, less its secrets. It is for a live terminal, and is not a `Text`: no record takes it.
    pub fn as_typed(&self, command: &str) -> String {
        replace(command, &self.secrets.in_command(command), |out, class, _| write!(out, "[REDACTED_{class}]"))
    }

    fn intent(&self, raw: &RawIntent, provenance: &Provenance) -> Option<Intent> {
        // The outer `None` drops an intent that names no possible file, rather than let it stand for any file.
        let path = |path: &Option<String>| match path {
            Some(path) => self.claimed_path(path, provenance).map(Some),
            None => Some(None),
        };
        Some(match raw {
            RawIntent::Run(command) => Intent::Run(command.as_ref().map(|command| self.command(command))),
            RawIntent::Change(named) => Intent::Change(path(named)?),
            RawIntent::Remove(named) => Intent::Remove(path(named)?),
            RawIntent::Read(named) => Intent::Read(path(named)?),
            RawIntent::Mention(named) => Intent::Mention(self.claimed_path(named, provenance)?),
            RawIntent::Reach(server) => Intent::Reach(server.as_ref().map(|at| self.endpoint(at))),
        })
    }

    fn claimed_path(&self, path: &str, provenance: &Provenance) -> Option<ClaimedPath> {
        if path.len() > CLAIMED_PATH_BYTES {
            return None;
        }
        let components: Vec<_> = path.split('/').filter(|component| !matches!(*component, "" | ".")).collect();
        let is_relative = !path.starts_with(['/', '~']) && !components.is_empty();
        Some(ClaimedPath {
            resolved: (provenance.resolve)(path).iter().map(|path| self.owned_name(path)).collect(),
            relative: is_relative.then(|| self.owned_name(components.join("/").as_bytes())),
        })
    }

    fn endpoint(&self, raw: &RawEndpoint) -> Endpoint {
        let host = raw.host.parse().map_or_else(|_| Host::Name(self.short_name(raw.host.as_bytes())), Host::Address);
        Endpoint { host, port: raw.port }
    }

    fn name<'a>(&self, bytes: &'a [u8]) -> Text<'a> {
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
