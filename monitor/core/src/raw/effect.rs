//! What the kernel saw, and how the command was launched. Each is the model's type of that name, with its content.

use std::net::{IpAddr, SocketAddr};

use super::{RawCommand, RawEndpoint};
use crate::model::{Aspect, EffectKind, FileState, Hooks, Marks, Outcome, ProcessId};

pub struct RawEffect<'a> {
    pub process: ProcessId,
    pub kind: EffectKind,
    pub outcome: Outcome,
    pub errno: u8,
    pub marks: Marks,
    pub target: RawTarget<'a>,
    pub source: Option<&'a [u8]>,
    pub invocation: Option<RawInvocation<'a>>,
    pub file: Option<FileState>,
    pub aspect: Option<Aspect>,
    pub hosts: &'a [String],
}

impl<'a> RawEffect<'a> {
    /// One that completed, and of which nothing else is known.
    pub fn new(process: ProcessId, kind: EffectKind, target: RawTarget<'a>) -> Self {
        let (outcome, (errno, marks, source, invocation, file, aspect, hosts)) =
            (Outcome::Completed, Default::default());
        Self { process, kind, outcome, errno, marks, target, source, invocation, file, aspect, hosts }
    }
}

#[derive(Clone, Copy)]
pub enum RawTarget<'a> {
    Path(&'a [u8]),
    Inet(SocketAddr),
    Unix(&'a [u8]),
    Name(&'a [u8]),
    Process(u32),
}

pub struct RawInvocation<'a> {
    /// The path that was given to `execve`. Unlike the first argument, it cannot be made up.
    pub called: &'a [u8],
    /// The arguments after the program's name or, for a script, after the script's.
    pub args: Vec<&'a [u8]>,
    pub interpreter: Option<&'a [u8]>,
}

pub struct RawLaunch {
    pub command: Vec<Vec<u8>>,
    pub folder: Vec<u8>,
    pub uid: u32,
    pub workload: Vec<u8>,
    pub receiver: SocketAddr,
    pub resolvers: Vec<IpAddr>,
    pub search_domains: Vec<String>,
    pub host_name: String,
    pub model_endpoints: Vec<RawEndpoint>,
    pub proxies: Vec<RawEndpoint>,
    pub inherited_files: Vec<Vec<u8>>,
    pub hooks: Hooks,
    pub fallback: Option<String>,
    pub setup: RawSetup,
}

#[derive(Default)]
pub struct RawSetup {
    pub folders: Vec<(String, Vec<u8>)>,
    pub configured: Vec<(String, RawConfigured)>,
}

pub enum RawConfigured {
    Hook(RawCommand),
    Notifier(RawCommand),
    Server(RawCommand),
    RemoteServer(RawEndpoint),
    Model(RawEndpoint),
}
