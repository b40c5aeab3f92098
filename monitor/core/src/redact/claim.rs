//! Spans and log records: names, hosts and paths stay, commands keep their outline, and ids become pseudonyms.

use super::{Redactor, pseudonym::Domain};
use crate::{
    model::{Claim, ClaimedPath, Intent, ProcessId, SpanRef, Subject, Time, ToolCall},
    parse::tool,
    raw::{RawIntent, RawSpan, RawSubject},
};

/// The kernel refuses a longer path, so a longer claim names nothing.
const CLAIMED_PATH_BYTES: usize = 4096;

/// What only the wiring knows of a span.
pub struct Provenance<'a> {
    pub sender: ProcessId,
    /// Puts a span's wall-clock start and end on the run's clock.
    pub times: &'a dyn Fn(u64, u64) -> (Time, Time),
    /// Gives [`ClaimedPath::resolved`] for a path as the sender spelled it.
    pub resolve: &'a dyn Fn(&str) -> Vec<Vec<u8>>,
}

impl Redactor {
    pub fn claim(&self, raw: &RawSpan, provenance: &Provenance) -> Claim {
        let short = |name: &Option<String>| name.as_ref().map(|name| self.short_name(name.as_bytes()));
        let subject = match &raw.subject {
            RawSubject::Tool { name, id, intents, may_be_remote } => Subject::Tool(ToolCall {
                name: self.short_name(name.as_bytes()),
                id: id.as_ref().map(|id| self.pseudonyms.of(Domain::Call, [id.as_bytes()])),
                intents: intents.iter().filter_map(|intent| self.intent(intent, provenance)).collect(),
                is_clear: tool::is_clear(name),
                may_be_remote: *may_be_remote,
            }),
            RawSubject::Model { server, name, tokens } => Subject::Model {
                server: server.as_ref().map(|at| self.endpoint(at)),
                name: short(name),
                tokens: *tokens,
            },
            RawSubject::Request { server } => Subject::Request { server: self.endpoint(server) },
            RawSubject::Handshake => Subject::Handshake,
            RawSubject::Step { kind, name } => Subject::Step { kind: *kind, name: short(name) },
            RawSubject::Other => Subject::Other,
        };
        let (start, end) = (provenance.times)(raw.start_unix_ns, raw.end_unix_ns);
        let span_id = raw.span_id.unwrap_or_else(|| self.record_id(raw, &subject));
        Claim {
            sender: provenance.sender,
            span: SpanRef { trace_id: raw.trace_id, span_id },
            parent: raw.parent,
            links: raw.links.clone(),
            is_root: raw.is_root,
            start,
            end,
            source: raw.source,
            status: raw.status,
            subject,
        }
    }

    /// The same for a log record that is sent twice, and for no other.
    fn record_id(&self, raw: &RawSpan, subject: &Subject) -> [u8; 8] {
        let said = format!("{} {} {:?} {subject:?}", raw.start_unix_ns, raw.end_unix_ns, raw.status);
        self.pseudonyms.of(Domain::Call, [said.as_bytes()]).0
    }

    fn intent(&self, raw: &RawIntent, provenance: &Provenance) -> Option<Intent> {
        // The outer `None` drops an intent that names no possible file, rather than let it stand for any file.
        let path = |path: &Option<String>| match path {
            Some(path) => self.claimed_path(path, provenance).map(Some),
            None => Some(None),
        };
        Some(match raw {
            RawIntent::Run(command) => Intent::Run(
                command.as_ref().map(|command| self.command(command, &|output| self.claimed_path(output, provenance))),
            ),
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
}
