//! What effects are judged against: how the run was launched, and what its telemetry claims.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
};

use serde::{Deserialize, Serialize};

use super::{Argv, Outcome, ProcessId, Script, SpanRef, Text, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Context {
    /// Always the first.
    Launch(Box<Launch>),
    Sender(Sender),
    Claim(Claim),
    Settlement(Settlement),
    /// The last, unless the witness died.
    Ending(Ending),
}

/// What was fixed before the command started, and so is beyond its reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub command: Argv,
    pub folder: Text<'static>,
    pub uid: u32,
    /// The cgroup that the command was started in.
    pub workload: Text<'static>,
    pub receiver: SocketAddr,
    pub resolvers: Vec<IpAddr>,
    /// What the resolver's clients append to a name.
    pub search_domains: Vec<Text<'static>>,
    pub host_name: Text<'static>,
    pub model_endpoints: Vec<Endpoint>,
    pub proxies: Vec<Endpoint>,
    /// The files that the command was handed open, such as a redirected stdout.
    pub inherited_files: Vec<Text<'static>>,
    pub hooks: Hooks,
    /// Why the preferred hook set was not used, unless that was asked for.
    pub fallback: Option<Text<'static>>,
}

words! {
    /// Where in the kernel the probes sit.
    Hooks {
        Vfs = "vfs",
        Syscall = "syscall",
    }
}

impl Hooks {
    /// What the set cannot see. `docs/coverage.md` has the detail.
    pub fn blind_spots(self) -> [&'static str; 4] {
        let [first, second] = match self {
            Self::Vfs => ["calls that seccomp refuses", "a write's failure after it was allowed, as on a full disk"],
            Self::Syscall => [
                "which file a delete, rename, link or attr by name reached, so its path is marked unverified",
                "io_uring requests that skip their completion or use direct descriptors, which become a gap",
            ],
        };
        [
            first,
            second,
            "reads of paths that are not sensitive",
            "what happens behind a proxy, a container runtime or D-Bus",
        ]
    }
}

/// A process that the kernel saw deliver telemetry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub process: ProcessId,
    /// Nearest first.
    pub ancestors: Vec<ProcessId>,
    /// When it first connected to the receiver.
    pub since: Time,
}

/// One span, as far as it is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub sender: ProcessId,
    pub span: SpanRef,
    /// Whether its end closes its trace.
    pub is_root: bool,
    pub start: Time,
    pub end: Time,
    pub failed: bool,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Tool { name: Text<'static>, intents: Vec<Intent> },
    Model { server: Option<Endpoint> },
    Request { server: Endpoint },
    Other,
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
    pub parts: Vec<Argv>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimedPath {
    /// From the sender's working folder, with links resolved: without the last one, and then with it, if that differs.
    pub resolved: Vec<Text<'static>>,
    /// As given, if it is relative, since a tool may have a folder of its own.
    pub relative: Option<Text<'static>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: Host,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Host {
    Address(IpAddr),
    Name(Text<'static>),
}

/// The outcome of a connection that was stored as `attempted`, because its handshake was slow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub effect: u64,
    pub outcome: Outcome,
    pub errno: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// Telemetry requests that were malformed or too large.
    pub refused_requests: u64,
    /// Telemetry requests from processes outside the workload.
    pub foreign_requests: u64,
    pub relay_failures: u64,
}

impl Subject {
    pub fn tool(&self) -> Option<&Text<'static>> {
        match self {
            Self::Tool { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn intents(&self) -> &[Intent] {
        match self {
            Self::Tool { intents, .. } => intents,
            _ => &[],
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.host {
            Host::Address(address) => SocketAddr::new(*address, self.port).fmt(f),
            Host::Name(name) => write!(f, "{name}:{}", self.port),
        }
    }
}

/// What the intent names, or nothing.
impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Run(Some(command)) => match command.parts.as_slice() {
                [only] => write!(f, "{only:#}"),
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
