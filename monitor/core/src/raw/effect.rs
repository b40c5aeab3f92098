//! What the kernel saw, and how the command was launched. Each is the model's type of that name, with its content.

use std::net::{IpAddr, SocketAddr};

use super::RawEndpoint;
use crate::model::{EffectKind, Marks, Outcome, ProcessId};

pub struct RawEffect<'a> {
    pub process: ProcessId,
    pub kind: EffectKind,
    pub outcome: Outcome,
    pub errno: u8,
    pub marks: Marks,
    pub target: RawTarget<'a>,
    pub source: Option<&'a [u8]>,
    pub invocation: Option<RawInvocation<'a>>,
}

#[derive(Clone, Copy)]
pub enum RawTarget<'a> {
    Path(&'a [u8]),
    Inet(SocketAddr),
    Unix(&'a [u8]),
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
    pub model_endpoints: Vec<RawEndpoint>,
    pub proxies: Vec<RawEndpoint>,
    pub inherited_files: Vec<Vec<u8>>,
}
