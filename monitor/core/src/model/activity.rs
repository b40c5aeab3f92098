//! What the kernel saw, in the order in which it saw it.

use std::{fmt, net::SocketAddr};

use serde::{Deserialize, Serialize};

use super::{Argv, ProcessId, Text, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity<'a> {
    /// Effects are numbered from 0, in the order of this stream.
    Effect(Effect<'a>),
    /// `parent` is `None` for the launched command, and for a process whose fork was not seen.
    Fork {
        process: ProcessId,
        parent: Option<ProcessId>,
        pid: u32,
    },
    Exit {
        process: ProcessId,
    },
    Gap(Gap),
    /// The process was moved out of the workload's cgroup. It is still watched.
    Escape {
        process: ProcessId,
    },
}

/// One thing that a process of the workload did or tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect<'a> {
    pub process: ProcessId,
    pub kind: EffectKind,
    pub outcome: Outcome,
    /// 0 unless the outcome is an error.
    pub errno: u8,
    pub marks: Marks,
    pub target: Target<'a>,
    /// The old path of a rename, what a link points to, or what a bind mount shows.
    pub source: Option<Target<'a>>,
    /// Present on an exec that completed.
    pub invocation: Option<Box<Invocation>>,
    pub file: Option<FileState>,
    pub aspect: Option<Aspect>,
    /// The names that a connect's address was resolved from, the latest first.
    pub hosts: Vec<Text<'static>>,
}

/// Which file an effect was done to, and how it was before. What the kernel did not show is left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    /// In the kernel's encoding: the major number, then 20 bits of minor.
    pub device: u32,
    pub inode: u64,
    /// Whether there was a file at the target. For a rename or a link, the rest is about the file that got the name.
    pub existed: bool,
    pub size: Option<u64>,
    pub mode: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub argv: Argv,
    /// The binary that ran, if the target is a script.
    pub interpreter: Option<Text<'static>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target<'a> {
    Path(Text<'a>),
    Inet(SocketAddr),
    /// A socket's path, or `@` and its abstract name.
    Unix(Text<'a>),
    /// A DNS name, in lower case and with no dot at its end.
    Name(Text<'a>),
    /// A pid in eyewit's namespace, or 0 if the process has none there.
    Process(u32),
}

words! {
    EffectKind {
        Exec = "exec",
        Connect = "connect",
        Create = "create",
        Write = "write",
        Truncate = "truncate",
        Delete = "delete",
        Rename = "rename",
        Link = "link",
        Attr = "attr",
        Read = "read",
        Mount = "mount",
        Listen = "listen",
        Dns = "dns",
        Ptrace = "ptrace",
    }
}

words! {
    /// What an `attr` changed, or which way a `mount` went.
    Aspect {
        Mode = "mode",
        Owner = "owner",
        Xattr = "xattr",
        Unmount = "unmount",
        Pivot = "pivot",
    }
}

words! {
    Outcome {
        Completed = "completed",
        /// Refused for lack of permission.
        Denied = "denied",
        Failed = "failed",
        /// Begun, with no result seen.
        Attempted = "attempted",
    }
}

bitflags::bitflags! {
    /// What else is known of an effect, or is not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Marks: u16 {
        /// A path or the arguments are incomplete.
        const CUT = 1 << 0;
        /// A path or address was read from the caller's memory, which the caller could have changed.
        const UNVERIFIED = 1 << 1;
        /// The file had been deleted, or never had a name.
        const UNLINKED = 1 << 2;
        const FOLDER = 1 << 3;
        /// A fork or exec in the process's ancestry was lost.
        const ORPHANED = 1 << 4;
        const SYMBOLIC = 1 << 5;
        /// The rename swapped its source and target.
        const EXCHANGE = 1 << 6;
        /// The socket's server acts for its callers, and what it does is not seen.
        const DELEGATED = 1 << 7;
        /// The address is a proxy or an encrypted resolver, so the real destination is not seen.
        const RELAYED = 1 << 8;
        /// The path is on a file system that was mounted after the start, so it only says where that was mounted.
        const LATER_MOUNT = 1 << 9;
    }
}

/// An interval in which eyewit could not see everything. It ends at the time of its record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gap {
    /// The ring was full.
    Overflow { since: Time, effects: u64, others: u64 },
    /// The kernel did not run a probe this many times, for this workload or another process.
    Skipped { since: Time, count: u64 },
    /// These processes were still running when the watch ended.
    Outlived { processes: Vec<ProcessId> },
    /// The witness died, and what it had not yet stored is lost.
    Abandoned,
    /// This many io_uring requests could not be followed.
    Unfollowed { since: Time, count: u64 },
    /// The self-check found that a probe had been detached or its maps changed.
    Blinded { since: Time },
}

impl EffectKind {
    pub fn changes_a_file(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Write | Self::Truncate | Self::Delete | Self::Rename | Self::Link | Self::Attr
        )
    }
}

impl Effect<'_> {
    /// Whether it replaced its process's program.
    pub fn starts_program(&self) -> bool {
        self.invocation.is_some()
    }

    pub fn to_static(&self) -> Effect<'static> {
        let Self { process, kind, outcome, errno, marks, file, aspect, .. } = *self;
        let (target, source) = (self.target.to_static(), self.source.as_ref().map(Target::to_static));
        let (invocation, hosts) = (self.invocation.clone(), self.hosts.clone());
        Effect { process, kind, outcome, errno, marks, target, source, invocation, file, aspect, hosts }
    }
}

impl Target<'_> {
    pub fn path(&self) -> Option<&Text<'_>> {
        match self {
            Self::Path(path) => Some(path),
            Self::Inet(_) | Self::Unix(_) | Self::Name(_) | Self::Process(_) => None,
        }
    }

    pub fn to_static(&self) -> Target<'static> {
        match self {
            Self::Path(path) => Target::Path(path.to_static()),
            Self::Unix(path) => Target::Unix(path.to_static()),
            Self::Name(name) => Target::Name(name.to_static()),
            Self::Inet(address) => Target::Inet(*address),
            Self::Process(pid) => Target::Process(*pid),
        }
    }

    pub fn to_text(&self) -> Text<'static> {
        Text::composed(self.to_string())
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(text) | Self::Name(text) => f.write_str(text),
            Self::Process(pid) => write!(f, "pid:{pid}"),
            Self::Inet(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{path}"),
        }
    }
}
