//! What telemetry says, in no particular dialect.

use crate::model::{Source, SpanRef, Status, StepKind, Tokens};

/// One finished span, or a log record that describes a call. See [`crate::model::Claim`].
pub struct RawSpan {
    pub trace_id: [u8; 16],
    /// `None` for a log record.
    pub span_id: Option<[u8; 8]>,
    pub parent: Option<[u8; 8]>,
    pub links: Vec<SpanRef>,
    /// Whether it has no parent in its own process, so that its end closes its trace there.
    pub is_root: bool,
    pub start_unix_ns: u64,
    pub end_unix_ns: u64,
    pub source: Source,
    pub status: Status,
    pub subject: RawSubject,
}

/// What a span is about.
pub enum RawSubject {
    Tool {
        name: String,
        id: Option<String>,
        intents: Vec<RawIntent>,
        may_be_remote: bool,
    },
    /// A call to a language or embedding model.
    Model {
        server: Option<RawEndpoint>,
        name: Option<String>,
        tokens: Tokens,
    },
    /// An HTTP, RPC or database client call.
    Request {
        server: RawEndpoint,
    },
    Handshake,
    Step {
        kind: StepKind,
        name: Option<String>,
    },
    Other,
}

/// One thing that a tool call says that it does. `None` means that its name implies this, but no argument says to what.
#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum RawIntent {
    Run(Option<RawCommand>),
    /// Creates, edits, or moves or copies to this path.
    Change(Option<String>),
    /// Deletes this path and all below it, or moves it away.
    Remove(Option<String>),
    Read(Option<String>),
    /// Names this path, but the tool's name does not say what it does there.
    Mention(String),
    Reach(Option<RawEndpoint>),
}

#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum RawCommand {
    Script(String),
    Argv(Vec<String>),
}

#[cfg_attr(test, derive(Debug, PartialEq))]
pub struct RawEndpoint {
    /// A name in lower case, or an IP address without brackets.
    pub host: String,
    pub port: u16,
}
