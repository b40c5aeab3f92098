//! What telemetry claims, as far as it is kept.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Argv, Endpoint, ProcessId, Pseudonym, Script, SpanRef, Text, Time};

/// One span or log record. The judge merges those that describe the same call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub sender: ProcessId,
    /// A log record has no span id of its own, and is given a digest of what it says.
    pub span: SpanRef,
    pub parent: Option<[u8; 8]>,
    pub links: Vec<SpanRef>,
    /// Whether its end closes its trace.
    pub is_root: bool,
    pub start: Time,
    pub end: Time,
    pub source: Source,
    pub status: Status,
    pub subject: Subject,
}

/// Where a claim was made. One call may be reported once from each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Span,
    Log,
    McpClient,
    McpServer,
}

/// How a call is said to have ended. Of two reports, the later variant holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Succeeded,
    Failed,
    /// Turned down before it ran.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Tool(ToolCall),
    Model {
        server: Option<Endpoint>,
        name: Option<Text<'static>>,
        tokens: Tokens,
    },
    Request {
        server: Endpoint,
    },
    /// An MCP client's greeting to a server that it has just started.
    Handshake,
    /// Part of the trace's shape. It explains nothing.
    Step {
        kind: StepKind,
        name: Option<Text<'static>>,
    },
    /// In no dialect that eyewit knows.
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: Text<'static>,
    /// The id that the model gave the call.
    pub id: Option<Pseudonym>,
    pub intents: Vec<Intent>,
    /// Whether its name leaves no doubt that it does what its arguments name.
    pub is_clear: bool,
    /// Whether it may have run on another machine.
    pub may_be_remote: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

words! {
    StepKind {
        Agent = "agent",
        Handoff = "handoff",
        Retrieval = "retrieval",
        /// A chain, a task, or any other step that its dialect names.
        Workflow = "workflow",
    }
}

words! {
    /// Who could have written what a tool returns.
    Trust {
        /// The stack itself.
        Trusted = "trusted",
        /// Whoever can write this machine's files.
        Local = "local",
        /// Anyone.
        Untrusted = "untrusted",
    }
}

/// See [`crate::raw::RawIntent`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    Run(Option<Command>),
    Change(Option<ClaimedPath>),
    Remove(Option<ClaimedPath>),
    Read(Option<ClaimedPath>),
    Mention(ClaimedPath),
    Reach(Option<Endpoint>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub script: Script,
    /// Its simple commands.
    pub parts: Vec<Part>,
    /// The files that it redirects output to. `None` is one whose name is expanded.
    pub outputs: Vec<Option<ClaimedPath>>,
    /// Whether a shell that is given it may start programs that are not among its parts, as with `source`.
    pub is_open_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub argv: Argv,
    /// Whether the shell passes its words on as they are, with no variable or glob among them.
    pub is_literal: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimedPath {
    /// From the sender's working folder, with links resolved: without the last one, and then with it, if that differs.
    pub resolved: Vec<Text<'static>>,
    /// As given, if it is relative, since a tool may have a folder of its own.
    pub relative: Option<Text<'static>>,
}

impl Subject {
    pub fn tool(&self) -> Option<&ToolCall> {
        match self {
            Self::Tool(tool) => Some(tool),
            _ => None,
        }
    }
}

impl ToolCall {
    /// Whether it says what it acts on.
    pub fn names_a_target(&self) -> bool {
        self.intents.iter().any(Intent::has_target)
    }
}

impl Intent {
    pub fn has_target(&self) -> bool {
        !matches!(
            self,
            Self::Run(None) | Self::Change(None) | Self::Remove(None) | Self::Read(None) | Self::Reach(None)
        )
    }
}

/// What the intent names, or nothing.
impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Run(Some(command)) => match command.parts.as_slice() {
                [only] => write!(f, "{:#}", only.argv),
                _ => command.script.fmt(f),
            },
            Self::Change(Some(path)) | Self::Remove(Some(path)) | Self::Read(Some(path)) | Self::Mention(path) => {
                path.relative.iter().chain(&path.resolved).take(1).try_for_each(|path| f.write_str(path))
            }
            Self::Reach(Some(endpoint)) => endpoint.fmt(f),
            Self::Run(None) | Self::Change(None) | Self::Remove(None) | Self::Read(None) | Self::Reach(None) => Ok(()),
        }
    }
}
