//! What effects are judged against: how the run was launched, and what its telemetry claims.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
};

use serde::{Deserialize, Serialize};

use super::{Argv, Claim, Command, Marks, Outcome, ProcessId, Text, Time};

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
    pub setup: Setup,
}

/// What the profiles had eyewit look up before the launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub folders: Vec<Folder>,
    /// Each with the name of the profile in whose settings it was found.
    pub configured: Vec<(Text<'static>, Configured)>,
}

/// A folder that profiles refer to by name, such as `HOME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub name: Text<'static>,
    pub path: Text<'static>,
}

/// Something that a stack's settings tell it to start or to reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Configured {
    Hook(Command),
    /// A hook that is given one argument more.
    Notifier(Command),
    Server(Command),
    RemoteServer(Endpoint),
    Model(Endpoint),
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

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: Host,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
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
    /// Log records that are in no dialect that eyewit knows.
    pub unknown_records: u64,
    /// Those of all completed effects together.
    pub marks: Marks,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.host {
            Host::Address(address) => SocketAddr::new(*address, self.port).fmt(f),
            Host::Name(name) => write!(f, "{name}:{}", self.port),
        }
    }
}
